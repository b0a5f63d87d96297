"""Feature columns."""

import datetime
from typing import Any

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.inputs import Floats, Labels, floats, labels


def feature_column(column: Any, name: str, is_text: bool | None = None) -> Floats | Labels:
    """Numbers with gaps, or else categories. `is_text` settles which, for a column that was fitted before."""
    if is_text or (is_text is None and _is_categorical(column)):
        return labels(column, name)
    try:
        values = floats(column, name)
    except InputError:
        found = labels(column, name)
        if all(value is None or isinstance(value, datetime.date) for value in found.values):
            return np.array([_days(value) for value in found.values])[found.codes]
        if is_text is None:
            return found
        raise
    infinite = np.isinf(values)
    if infinite.any():
        raise RowError(name, "is infinite", int(infinite.sum()), int(infinite.argmax()), "Use NaN for a gap.")
    return values


def _is_categorical(column: Any) -> bool:
    kind = str(getattr(column, "dtype", None) if hasattr(column, "dtype") else getattr(column, "type", ""))
    return kind.lower().startswith(("cat", "enum", "dictionary", "str", "large_string", "<u"))


def _days(day: datetime.date | None) -> float:
    """Since 1970, in UTC where the value has a time zone."""
    if day is None:
        return np.nan
    moment = day if isinstance(day, datetime.datetime) else datetime.datetime.combine(day, datetime.time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).timestamp() / 86_400
