"""Columns that describe rows: numbers, dates or categories."""

from typing import Any, Literal

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.inputs.calendar import read_times
from bestpoint.inputs.columns import Floats, floats, unwrap_tensor
from bestpoint.inputs.labels import Labels, labels

FeatureKind = Literal["number", "date", "text"]
CATEGORY_TYPES = ("cat", "enum", "dictionary", "str", "large_string", "<u")
DATE_TYPES = ("date", "timestamp", "period")


def feature_kind(column: Any, name: str) -> FeatureKind:
    """What a feature holds. Keep it from fitting, and read later rows with it."""
    column = unwrap_tensor(column)
    type_name = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    if isinstance(column, Labels) or type_name.startswith(CATEGORY_TYPES):
        return "text"
    if type_name.startswith(DATE_TYPES):
        return "date"
    try:
        floats(column, name)
    except InputError:
        return "date" if labels(column, name).kind == "date" else "text"
    return "number"


def read_feature(column: Any, name: str, kind: FeatureKind) -> Floats | Labels:
    """A feature as categories, as numbers, or as days since 1970 in UTC. A gap in the last two is NaN."""
    if kind == "text":
        return labels(column, name)
    if kind == "date":
        times = read_times(column, name, like="yyyymmdd")
        if not times.is_date and not np.isnan(times.values).all():
            raise InputError(f"{name} was fitted as dates, but does not hold dates. Convert it to dates.")
        return times.values
    values = floats(column, name)
    infinite = np.isinf(values)
    if infinite.any():
        raise RowError(name, "is infinite", int(infinite.sum()), int(infinite.argmax()), "Use NaN for a gap.")
    return values
