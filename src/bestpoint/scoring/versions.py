"""Forecast value added: what each version of a forecast gains over the one before it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import (
    Floats,
    Ints,
    Policy,
    Times,
    floats,
    read_times,
    require_aligned,
    select,
    table,
)
from bestpoint.inputs.calendar import Period, without_gaps, without_repeated_hour
from bestpoint.inputs.calendar.periods import SLACK
from bestpoint.inputs.labels import dense
from bestpoint.inputs.screening import argument_names, require_rows
from bestpoint.inputs.types import Column, Columns, Frame, RaiseOrSkip, ResultFrame
from bestpoint.metrics import Metric, MetricLike, specs
from bestpoint.metrics.catalog import FIGURES
from bestpoint.metrics.rows import select_columns
from bestpoint.questions import setting
from bestpoint.scoring.history import in_memory, in_order

NAIVE = "naive"
RESULTS = ("forecast", "value", "added_to_naive", "added_to_previous", "rows", "skipped")


def value_added(
    y_true: Column,
    versions: Columns,
    metric: MetricLike = "wape",
    *,
    naive: Column | None = None,
    groups: Columns | None = None,
    time: Column | None = None,
    issued: Column | None = None,
    by: Columns | None = None,
    sample_weight: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    data: Frame | None = None,
) -> ResultFrame:
    """What each version of a forecast adds to a naive forecast, and to the version before it.

    Every version is scored on the same rows: those that have an actual, a naive forecast and all versions.

    Parameters
    ----------
    y_true : array-like or str
        The actuals.
    versions : list of str, mapping, dataframe or array-like
        The forecasts in the order in which they are made, such as statistical, sales and final.
    metric : str, Metric or callable
        As in `score`, "accuracy" and "bias" included.
    naive : array-like or str, optional
        The naive forecast. By default it is the series' last actual that was known at the issue time, which
        needs `time`.
    groups : array-like, str or list, optional
        The columns that name a series, for the default naive forecast.
    time, issued : array-like or str, optional
        The period that a row is about, and when it was forecast; by default just before that period.
    by : array-like, str or list, optional
        Columns to break the result down by, such as your own lag. With `time` and `issued` the default is
        "lag", the number of periods between them; [] gives the whole.
    sample_weight, zeros
        As in `score`.
    data : dataframe, optional
        The frame whose columns the other arguments name. Those columns of a lazy frame are collected.

    Returns
    -------
    dataframe
        A row for each group of `by` and each "forecast", the naive one first. It has the score as "value",
        the gains "added_to_naive" and "added_to_previous" in the score's unit and positive where the version
        is better, and the counts of "rows" scored and "skipped".

    Examples
    --------
    >>> plan = {"y": [8, 8], "last": [4, 4], "model": [7, 7], "final": [10, 10]}
    >>> table = value_added("y", ["model", "final"], naive="last", data=plan)
    >>> table.select("forecast", "value", "added_to_naive", "added_to_previous").rows()
    [('last', 0.5, None, None), ('model', 0.125, 0.375, 0.375), ('final', 0.25, 0.25, -0.125)]
    """
    from bestpoint.engines.groups import as_frame, group_codes

    measure, policy = specs.measure(metric), Policy(zeros, "skip")
    data = in_memory(
        data, [y_true, versions, naive, groups, time, issued, by, sample_weight, measure.columns]
    )
    forecasts, series = table(versions, "version", data), table(groups, "group", data)
    if y_true is None or not forecasts:
        raise InputError("Both y_true and at least one version are needed.")
    keys = {} if isinstance(by, list | tuple) and not by else table(by, "group", data)
    ((actual, column),) = argument_names(data, y_true=y_true).items()
    y = floats(column, actual)
    others = {"naive": naive, "time": time, "issued": issued, "sample_weight": sample_weight}
    given = {name: select(data, other) for name, other in others.items() if other is not None}
    require_aligned({actual: column} | forecasts | series | keys | given)
    require_rows(len(y), {})
    if naive is None and time is None:
        raise InputError(
            f"The naive forecast is the last actual, unless you give one. That needs {setting('time')}."
        )
    if time is not None:
        names = {role: str(others[role]) if data is not None else role for role in ("time", "issued")}
        clock = without_gaps(read_times(given["time"], names["time"]), names["time"])
        made = None
        if issued is not None:
            issues = read_times(given["issued"], names["issued"], like=clock.reading)
            made = without_gaps(issues, names["issued"]).values
            keys = {"lag": _lags(clock, made)} if by is None else keys
        if naive is None:
            codes = group_codes(as_frame(series, data)) if series else np.zeros(len(y), dtype=np.intp)
            given["naive"] = _last_actuals(codes, clock, made, y, actual)
    first = naive if isinstance(naive, str) else NAIVE
    if taken := ({first} & set(forecasts)) | (set(RESULTS) & set(keys)):
        raise InputError(f"The result has its own {min(taken)!r}. Rename that column.")
    points = {name: floats(values, name) for name, values in {first: given["naive"], **forecasts}.items()}
    is_common = ~np.any([np.isnan(values) for values in points.values()], axis=0)
    weight = None if sample_weight is None else sample_weight if data is not None else "sample_weight"
    numbers = select_columns(measure, data) | points | {actual: np.where(is_common, y, np.nan)}
    numbers |= {} if weight is None else {str(weight): given["sample_weight"]}
    return _table(measure, policy, numbers, (actual, weight), list(points), keys, data)  # type: ignore[no-any-return]


def _table(
    measure: Metric,
    policy: Policy,
    numbers: Mapping[str, Any],
    actual_and_weight: tuple[str, Any],
    names: list[str],
    keys: Mapping[str, Any],
    data: Any,
) -> Any:
    """Score the forecasts `names` among `numbers`, and lay them out as a frame of the kind of `data`."""
    from bestpoint.engines.groups import as_frame, sum_by, with_numbers
    from bestpoint.engines.scores import finish_groups, memory_totals

    actual, weight = actual_and_weight
    count = len(numbers[actual])
    groups = as_frame(keys or {"forecast": np.zeros(count, dtype=int)}, data)
    scores = [
        finish_groups(
            measure, memory_totals(measure, numbers, (actual, name, weight), groups, policy), policy
        )
        for name in names
    ]
    found, (sizes,) = sum_by(groups, [None])
    values = np.column_stack([score.values for score in scores])
    figure = FIGURES.get(measure.name)
    faults = abs(values - figure.ideal) if figure and figure.measure is measure else values
    over_naive, over_previous = faults[:, :1] - faults, -np.diff(faults, axis=1, prepend=np.nan)
    over_naive[:, 0] = np.nan
    each = np.arange(len(found)).repeat(len(names))
    rows = scores[0].rows.astype(np.int64)[each]
    columns = [
        np.tile(names, len(found)),
        values,
        over_naive,
        over_previous,
        rows,
        sizes[each].astype(int) - rows,
    ]
    results = {name: np.ravel(column) for name, column in zip(RESULTS, columns, strict=True)}
    return with_numbers(found[each, :], **results).to_native()


def _lags(clock: Times, made: Floats) -> Ints:
    """The periods from each issue time to its row's time, a part of one counting as whole."""
    times = clock.values
    lags = np.ceil(Period.of(clock, made).between(made, times) - SLACK)
    return np.where(times > made, np.maximum(lags, 1), lags).astype(np.intp)


def _last_actuals(series: Ints, clock: Times, made: Floats | None, y: Floats, name: str) -> Floats:
    """For each row, its series' latest actual from before its own time that was known when it was `made`."""
    issues = series if made is None else series * len(y) + dense(made)[0]
    times = without_repeated_hour(clock, issues).values
    known = in_order(series, times, y, name)
    known = known[~np.isnan(y[known])]
    if not len(known):
        return np.full(len(y), np.nan)
    codes, distinct = dense(times)
    reach = codes if made is None else np.minimum(distinct.searchsorted(made, side="right"), codes)
    places = series * len(distinct) + codes
    known = known[places[known].argsort(kind="stable")]
    latest = places[known].searchsorted(series * len(distinct) + reach) - 1
    return np.where((latest >= 0) & (series[known[latest]] == series), y[known[latest]], np.nan)
