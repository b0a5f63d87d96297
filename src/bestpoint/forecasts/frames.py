"""Forecasts in long form: one row for each member, or for each quantile."""

from typing import Any

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts.base import Forecast, Task
from bestpoint.forecasts.ensembles import Ragged
from bestpoint.forecasts.points import announced
from bestpoint.forecasts.quantiles import Quantiles, as_levels, refusals
from bestpoint.inputs import Floats, Ints, Policy, cross, labels, numbers, require_aligned, table
from bestpoint.inputs.screening import argument_names, require_rows, screen
from bestpoint.metrics import MetricLike, specs

MOST_CELLS = 100  # in the table of forecasts by levels, for each row given


def optimum_by(
    values: Any,
    metric: MetricLike,
    groups: Any,
    *,
    levels: Any = None,
    sample_weight: Any = None,
    zeros: str = "raise",
    missing: str = "raise",
    integer: bool = False,
    data: Any = None,
) -> Any:
    """The optimum of each group of rows: a frame of the group columns and "optimum", sorted by group.

    A group's rows are its members, however many; or, with the column `levels`, its quantiles. The frame is
    of the same kind as `data`, collected if that is lazy, and of Polars without `data`.

    >>> optimum_by([1, 10, 100, 5, 7], "mae", ["a", "a", "a", "b", "b"]).rows()
    [('a', 10.0), ('b', 6.0)]
    """
    import narwhals.stable.v2 as nw

    from bestpoint.engines import as_lazy, column_names
    from bestpoint.engines.groups import as_frame

    task = Task(specs.metric(metric), Policy(zeros, missing), integer)
    if levels is not None and sample_weight is not None:
        raise InputError("sample_weight is for members, not for quantiles.")
    if (lazy := as_lazy(data)) is not None:
        names = (column_names(lazy, given) for given in (groups, values, levels, sample_weight))
        data = lazy.select(*dict.fromkeys(name for some in names for name in some)).collect().to_native()
    keys = table(groups, "group", data)
    if not keys or "optimum" in keys:
        raise InputError('groups must be one or more columns, none of them called "optimum".')
    given = argument_names(data, values=values, levels=levels, sample_weight=sample_weight)
    columns = {name: numbers(column, name) for name, column in given.items()}
    require_aligned(keys | given)
    require_rows(len(next(iter(columns.values()))), {})
    codes, examples = cross([labels(column, name) for name, column in keys.items()])
    forecast: Forecast = Ragged(codes, columns) if levels is None else LongQuantiles(codes, columns)
    found = as_frame(keys, data)[examples, :]
    points = nw.new_series("optimum", announced(forecast, task), backend=found.implementation)
    found = nw.maybe_reset_index(found).with_columns(points).sort(*keys, nulls_last=True)
    return nw.maybe_reset_index(found).to_native()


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
        screen({self.name: self.values.ravel()[self.cells]}, refusals(self.name, task))

    def given_at(self, row: int) -> int:
        return int((self.cells // len(self.levels) == row).argmax())
