"""The scales of MASE and RMSSE."""

from numbers import Integral
from typing import Any

import numpy as np

from bestpoint.errors import InputError, warn
from bestpoint.inputs import Domain, Policy, floats, read_times, require_aligned, table
from bestpoint.inputs.calendar import without_gaps, without_repeated_hour
from bestpoint.inputs.screening import argument_names, screen
from bestpoint.inputs.types import Column, Columns, Frame, ResultFrame
from bestpoint.scoring.history import in_memory, in_order
from bestpoint.wording import counted

MOST_NAMED = 10


def naive_scales(
    y_true: Column, groups: Columns, *, time: Column | None = None, season: int = 1, data: Frame | None = None
) -> ResultFrame:
    """Each series' scale for MASE and RMSSE: the error of the naive forecast over its history.

    Parameters
    ----------
    y_true : array-like or str
        The actuals before the first forecast. A gap must be a row with a missing value, and is passed over.
    groups : array-like, str or list
        The columns that name a series.
    time : array-like or str, optional
        Puts each series in order. Without it, the rows are in order already.
    season : int
        The naive forecast is the actual this many rows earlier, such as 12 for monthly data.
    data : dataframe, optional
        The frame whose columns the other arguments name. Those columns of a lazy frame are collected.

    Returns
    -------
    dataframe
        The group columns, "mase_scale" and "rmsse_scale", to join onto the forecasts. It is of the same kind
        as `data`, and of Polars without it. A series that is constant, or no longer than a season, has no
        scale: it is left out, and a warning names it.

    Examples
    --------
    >>> naive_scales([1, 2, 9, 5, 7], ["a", "a", "a", "b", "b"]).rows()
    [('a', 4.0, 5.0), ('b', 2.0, 2.0)]
    """
    from bestpoint.engines.groups import as_frame, group_codes, with_numbers

    if not isinstance(season, Integral) or season < 1:
        raise InputError(f"season must be a whole number of periods, 1 or more, not {season!r}.")
    data = in_memory(data, [y_true, groups, time])
    keys, given = table(groups, "group", data), argument_names(data, y_true=y_true, time=time)
    if not keys or y_true is None:
        raise InputError("Both y_true and groups are needed.")
    actual, *clock = given
    y = floats(given[actual], actual)
    require_aligned(given | keys)
    screen({actual: y}, Policy(missing="skip").rules({actual: Domain.REAL}, None, "MASE"))
    frame = as_frame(keys, data)
    series = group_codes(frame)
    times = np.arange(len(y), dtype=float)
    if clock:
        read = without_gaps(read_times(given[clock[0]], clock[0]), clock[0])
        times = without_repeated_hour(read, series).values
    order = in_order(series, times, y, actual)
    unit = np.exp2(np.frexp(np.nanmax(abs(y)))[1] - 1)  # so that no square overflows or vanishes
    y, series = y[order] / unit, series[order]
    errors = abs(y[season:] - y[:-season])
    is_pair = (series[season:] == series[:-season]) & ~np.isnan(errors)
    errors, codes = errors[is_pair], series[season:][is_pair]
    examples = np.empty(series.max() + 1, dtype=np.intp)
    examples[series] = order
    total, squares, count = (np.bincount(codes, terms, len(examples)) for terms in (errors, errors**2, None))
    usable = total > 0
    if not usable.all():
        _report_unusable(frame[examples[~usable], :], season, is_every=not usable.any())
    mean, mean_square = total[usable] / count[usable], squares[usable] / count[usable]
    found = frame[examples[usable], :]
    return with_numbers(found, mase_scale=unit * mean, rmsse_scale=unit * np.sqrt(mean_square)).to_native()


def _report_unusable(series: Any, season: int, is_every: bool) -> None:
    cause = f"the history is too short, or the same as {counted(season, 'period')} earlier throughout"
    if is_every:
        raise InputError(f"No series has a scale: {cause}. Give more history, or use WAPE or MAE.")
    names = [" / ".join(map(str, row)) for row in series.head(MOST_NAMED).rows()]
    more = f" and {len(series) - MOST_NAMED:,} more" if len(series) > MOST_NAMED else ""
    message = f"Left out {len(series):,} series with no scale, since {cause}: {', '.join(names)}{more}."
    warn(message)
