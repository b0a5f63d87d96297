"""The actuals of each series in order of time, from which naive forecasts are made."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bestpoint.engines import as_lazy, column_names
from bestpoint.errors import RowError
from bestpoint.inputs import Floats, Ints
from bestpoint.questions import setting


def in_memory(data: Any, arguments: Sequence[Any]) -> Any:
    """`data` itself; or, if it is lazy, the columns that the `arguments` name."""
    frame = as_lazy(data)
    if frame is None:
        return data
    from bestpoint.engines.frames import collect, derive

    names = {name: name for argument in arguments for name in column_names(frame, argument)}
    return collect(derive(frame, names, {})).to_native()


def in_order(series: Ints, times: Floats, y: Floats, name: str) -> Ints:
    """One row for each series and time, series by series. Rows that repeat a time must repeat its actual."""
    if np.where(series[1:] == series[:-1], times[1:] > times[:-1], True).all():
        is_start = np.append(True, series[1:] != series[:-1])
        if np.count_nonzero(is_start) == series.max() + 1:  # each series is in one piece, and in order
            return np.arange(len(y))
    order = np.lexsort((np.isnan(y), times, series))
    is_first = np.append(True, (np.diff(series[order]) != 0) | (np.diff(times[order]) != 0))
    firsts: Ints = order[is_first]
    differing = order[(y[order] != y[firsts][is_first.cumsum() - 1]) & ~np.isnan(y[order])]
    if len(differing):
        problem = "differs from another row of the same series and time"
        advice = f"Give {setting('groups')} every column that tells the series apart."
        raise RowError(name, problem, len(differing), int(differing.min()), advice)
    return firsts
