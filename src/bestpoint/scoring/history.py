"""The actuals of each series in order of time, from which naive forecasts are made."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bestpoint.engines import as_lazy, column_names
from bestpoint.errors import RowError
from bestpoint.inputs import Floats, Ints, cross, labels


def in_memory(data: Any, arguments: Sequence[Any]) -> Any:
    """`data` itself; or, if it is lazy, the columns that the `arguments` name."""
    frame = as_lazy(data)
    if frame is None:
        return data
    from bestpoint.engines.frames import collect, derive

    names = {name: name for argument in arguments for name in column_names(frame, argument)}
    return collect(derive(frame, names, {})).to_native()


def series_codes(keys: Mapping[str, Any], rows: int) -> Ints:
    """Each row's series. Without keys, all rows are one."""
    if not keys:
        return np.zeros(rows, dtype=np.intp)
    return cross([labels(column, name) for name, column in keys.items()])[0]


def in_order(series: Ints, times: Floats, y: Floats, name: str) -> Ints:
    """One row for each series and time, sorted so. Rows that repeat a time must repeat its actual."""
    order = np.lexsort((np.isnan(y), times, series))
    is_first = np.append(True, (np.diff(series[order]) != 0) | (np.diff(times[order]) != 0))[: len(order)]
    firsts: Ints = order[is_first]
    differing = order[(y[order] != y[firsts][is_first.cumsum() - 1]) & ~np.isnan(y[order])]
    if len(differing):
        problem = "differs from another row of the same series and time"
        advice = "Give groups= every column that tells the series apart."
        raise RowError(name, problem, len(differing), int(differing.min()), advice)
    return firsts
