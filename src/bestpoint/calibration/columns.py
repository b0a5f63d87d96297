"""The columns that a calibrator reads."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.inputs import Floats, Labels, floats, labels

LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True)
class Columns:
    """`text_features` are those of `features` that hold categories."""

    pred: str | None = None
    groups: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    text_features: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, dict[str, str]]:
        """Under each keyword of `predict`, the formula's variables with the columns that they stand for."""
        features = {feature_variable(name, name in self.text_features): name for name in self.features}
        return {"groups": {group_variable(name): name for name in self.groups}, "X": features}


def group_variable(name: str) -> str:
    return f"group:{name}"


def feature_variable(name: str, is_text: bool) -> str:
    return f"{'text' if is_text else 'number'}:{name}"


def as_variables(
    groups: Mapping[str, Labels], features: Mapping[str, Floats | Labels]
) -> dict[str, Floats | Labels]:
    """Columns under the names by which a calibrator's formula reads them."""
    named = {feature_variable(name, isinstance(column, Labels)): column for name, column in features.items()}
    return named | {group_variable(name): column for name, column in groups.items()}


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
