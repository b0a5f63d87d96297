"""Forecasts in long form: one row for each member, or for each quantile."""

from numbers import Number
from typing import Any

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts.arguments import as_task
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.ensembles import Ragged
from bestpoint.forecasts.quantiles import Quantiles, as_levels, quantile_rules
from bestpoint.forecasts.solving import optima_with_warnings
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints, Policy, cross, floats, labels, numbers, require_aligned, table
from bestpoint.inputs.screening import argument_names, require_rows, screen
from bestpoint.inputs.types import Column, Columns, Frame, RaiseOrSkip, ResultFrame
from bestpoint.metrics import MetricLike, specs
from bestpoint.metrics.rows import select_columns
from bestpoint.wording import counted

MOST_CELLS = 100  # in the table of forecasts by levels, for each row given


def optimum_by(
    values: Column,
    metric: MetricLike,
    groups: Columns,
    *,
    levels: Column | None = None,
    sample_weight: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    integer: bool = False,
    multiple_of: float | Column | None = None,
    data: Frame | None = None,
) -> ResultFrame:
    """The optimum of each group of rows, which are its members or its quantiles.

    Parameters
    ----------
    values : array-like or str
        A member or a quantile in each row. Groups may differ in size.
    metric : str, Metric or callable
        What the points are judged on. A column that it names must be constant within each group.
    groups : array-like, str, or a list of them
        The columns that identify a forecast.
    levels : array-like or str, optional
        The level of each row's quantile. Without it, the rows are members.
    sample_weight : array-like or str, optional
        The weight of each member.
    zeros, missing, integer
        As for `optimum`.
    multiple_of : float, array-like or str, optional
        Give the best multiple of this pack size: a number, or a column that is constant within each group.
    data : dataframe, optional
        The frame whose columns the other arguments name. A lazy one is collected.

    Returns
    -------
    dataframe
        The group columns and "optimum", sorted by group. It is of the same kind as `data`, or else of Polars.

    Examples
    --------
    >>> optimum_by([1, 10, 100, 5, 7], "mae", ["a", "a", "a", "b", "b"]).rows()
    [('a', 10.0), ('b', 6.0)]
    """
    import narwhals.stable.v2 as nw

    from bestpoint.engines import as_lazy, column_names
    from bestpoint.engines.groups import as_frame

    metric = specs.metric(metric)
    packs = None if isinstance(multiple_of, Number) else multiple_of
    if levels is not None and sample_weight is not None:
        raise InputError("sample_weight is for members, not for quantiles.")
    if (lazy := as_lazy(data)) is not None:
        names = (
            column_names(lazy, given)
            for given in (groups, values, levels, sample_weight, packs, [*metric.columns])
        )
        data = lazy.select(*dict.fromkeys(name for some in names for name in some)).collect().to_native()
    keys = table(groups, "group", data)
    if not keys or "optimum" in keys:
        raise InputError('groups must be one or more columns, none of them called "optimum".')
    given = argument_names(data, values=values, levels=levels, sample_weight=sample_weight)
    columns = {name: numbers(column, name) for name, column in given.items()}
    further = select_columns(metric, data) | argument_names(data, multiple_of=packs)
    require_aligned(keys | given | further)
    require_rows(len(next(iter(columns.values()))), {})
    codes, examples = cross([labels(column, name) for name, column in keys.items()])
    forecast: Forecast = Ragged(codes, columns) if levels is None else LongQuantiles(codes, columns)
    each = {name: one_per_forecast(floats(column, name), codes, name) for name, column in further.items()}
    if packs is not None:
        multiple_of = "multiple_of" if data is None else str(packs)
    task = as_task(forecast, metric, Policy(zeros, missing), integer, multiple_of, each)
    found = as_frame(keys, data)[examples, :]
    points = nw.new_series("optimum", optima_with_warnings(forecast, task), backend=found.implementation)
    found = nw.maybe_reset_index(found).with_columns(points).sort(*keys, nulls_last=True)
    return nw.maybe_reset_index(found).to_native()  # type: ignore[no-any-return]


def one_per_forecast(column: Floats, codes: Ints, name: str) -> Floats:
    """The value that all the rows of each forecast share."""
    shared = np.empty(codes.max() + 1)
    shared[codes[::-1]] = column[::-1]
    differs = (column != shared[codes]) & ~(np.isnan(column) & np.isnan(shared[codes]))
    if differs.any():
        problem, advice = "differs within one forecast", "Is a key column left out?"
        raise RowError(name, problem, int(differs.sum()), int(differs.argmax()), advice)
    return shared


class LongQuantiles(Quantiles):
    """`columns` are the values and then their levels. Forecasts need not share their levels."""

    def __init__(self, codes: Ints, columns: dict[str, Floats], **options: Any) -> None:
        (self.name, values), (level_name, levels) = columns.items()
        outside = ~((levels >= 0) & (levels <= 1))
        if outside.any():
            advice = "A level is a share, such as 0.9."
            raise RowError(
                level_name, "is not between 0 and 1", int(outside.sum()), int(outside.argmax()), advice
            )
        by_level = labels(as_levels(levels, level_name), level_name)
        shape = int(codes.max()) + 1, len(by_level.values)
        if shape[0] * shape[1] > MOST_CELLS * len(codes):
            raise InputError(f"{level_name} has {shape[1]:,} different values, too many for quantile levels.")
        self.cells = codes * shape[1] + by_level.codes
        repeated = np.bincount(self.cells)[self.cells] > 1
        if repeated.any():
            advice = "Each forecast needs keys of its own. Is a key column left out?"
            problem = "repeats a level of the same forecast"
            raise RowError(level_name, problem, int(repeated.sum()), int(repeated.argmax()), advice)
        wide = np.full(shape, np.nan)
        wide.flat[self.cells] = values
        super().__init__(wide, by_level.values, **options)

    def check(self, task: Task) -> None:
        screen({self.name: self.values.ravel()[self.cells]}, quantile_rules(self.name, task))

    def remarks(self, points: Floats, task: Task) -> list[str]:
        single = int(np.count_nonzero(np.bincount(self.cells // len(self.levels)) == 1))
        remark = f"There is a single quantile in {counted(single, 'forecast')}, which is taken as certain. "
        return super().remarks(points, task) + [remark + "Is a key mistyped?"] * bool(single)

    def given_at(self, row: int) -> int:
        return int((self.cells // len(self.levels) == row).argmax())
