"""The best points for a file of quantiles or samples."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from bestpoint.errors import InputError
from bestpoint.evaluation.backtesting import Backtest, backtest
from bestpoint.files.forecasts import errors_with_line_numbers, read_forecast_file
from bestpoint.files.layout.columns import Columns
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.opening import File, Source
from bestpoint.files.write.writing import check_outputs, with_few_digits, write_table
from bestpoint.forecasts.arguments import as_task
from bestpoint.forecasts.layouts import Roles
from bestpoint.forecasts.models import ModelForecasts
from bestpoint.forecasts.solving import expected_scores_of_all, optima_with_warnings
from bestpoint.forecasts.tables import ForecastTable, as_roles
from bestpoint.inputs import Floats, Policy
from bestpoint.metrics import Metric, MetricLike, specs
from bestpoint.questions import taken_from, with_all_questions
from bestpoint.roles import Wanted, as_list
from bestpoint.workflows.reading import Progress, Setting, unseen


@dataclass(frozen=True)
class ModelPoints:
    """Outcomes give a `backtest`. Without any, there are only the scores that the forecasts `expect`."""

    model: ModelForecasts
    points: Floats
    backtest: Backtest | None = None
    expect: dict[str, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.name or None,
            "forecasts": len(self.points),
            "used": self.backtest.winner if self.backtest else "optimum",
            "expected": self.expect,
            "backtest": self.backtest and self.backtest.to_dict(),
        }


@dataclass(frozen=True)
class Points:
    """What `optimum_file` found, which describes the fields."""

    forecasts: ForecastTable
    metric: Metric
    models: list[ModelPoints]
    table: pl.DataFrame


def optimum_file(
    file: File,
    *,
    metric: MetricLike,
    integer: bool = False,
    multiple_of: float | str | None = None,
    groups: str | Sequence[str] = (),
    backtest: bool = True,
    output: File | None = None,
    progress: Progress = unseen,
    **settings: Setting,
) -> Points:
    """Turn quantiles or samples into the best point for each forecast: `bestpoint optimum`.

    Parameters
    ----------
    file : str or path
        A file, or a forecast hub's folder.
    metric, integer, multiple_of
        As for `optimum`.
    groups : str or list of str
        Columns by whose values the backtest may calibrate.
    backtest : bool
        Whether to choose the kind of point by the outcomes, if there are any.
    output, progress
        As for `calibrate_file`.
    **settings
        `zeros`, and the keywords of `read_forecasts` and of `ReadOptions`.

    Returns
    -------
    Points
        Its `table` has each forecast's keys and its point. Each of its `models` has a `backtest`, or else
        the scores to `expect`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "draws.csv")
    >>> _ = path.write_text("item,draw1,draw2,draw3\\na,1,10,100\\n")
    >>> optimum_file(path, metric="mae").table.rows()
    [('a', 10.0)]
    """
    loss, source = specs.metric(metric), Source(file)
    check_outputs([file], output)
    numbers = [name for name in (*loss.columns, multiple_of) if isinstance(name, str)]

    def solve(
        zeros: Any = "raise", time: Any = (), **given: Any
    ) -> tuple[ForecastTable, Columns, list[ModelPoints]]:
        roles = as_roles(**taken_from(given, [field.name for field in fields(Roles)]))
        joining, options = taken_from(given, ["interpolation", "nonnegative"]), ReadOptions(**given)
        with progress("Reading", False):
            table, read = read_forecast_file(
                source, roles, joining, options, numbers=numbers, time=as_list(time), read_clocks=backtest
            )
        by = [read.table.find(Wanted("groups", name)) for name in as_list(groups)]
        if table.actual in by:
            raise InputError(f'"{table.actual}" holds the outcomes, so it cannot also be a group.')
        with progress("Finding the best points", read.table.streamed), errors_with_line_numbers(read.table):
            task = loss, Policy(zeros, options.missing), integer, multiple_of
            return table, read, [_best_points(table, model, *task, by, backtest) for model in table.models]

    forecasts, columns, models = with_all_questions(solve, settings)
    if columns.table.typed_by_hand:  # keys are written as they were typed
        typed = columns.table.cells.select(forecasts.keys).collect()
        forecasts = replace(forecasts, frame=nw.from_native(forecasts.frame.to_native().with_columns(typed)))
    table = forecasts.with_points([found.points for found in models])
    points = table.to_series(-1).fill_nan(None)
    is_whole = integer or (multiple_of is not None and (points % 1 == 0).all())
    table = table.with_columns(points.cast(pl.Int64) if is_whole else points)
    if output:
        write_table(os.fspath(output), table.with_columns(with_few_digits(output, table[:, -1:])), columns)
    return Points(forecasts, loss, models, table)


def _best_points(
    table: ForecastTable,
    model: ModelForecasts,
    metric: Metric,
    policy: Policy,
    integer: bool,
    multiple_of: float | str | None,
    by: Sequence[str],
    backtested: bool,
) -> ModelPoints:
    data, known = table.parameters(model, metric, multiple_of), table.outcomes(model) if backtested else {}
    with table.errors_at_rows(model, data):
        if not known or np.isnan(known["y_true"]).all():
            task = as_task(model.forecast, metric, policy, integer, multiple_of, data)
            points = optima_with_warnings(model.forecast, task)
            return ModelPoints(model, points, expect=expected_scores_of_all(model.forecast, task, points))
        tested = backtest(
            model.forecast,
            metric=metric,
            groups={name: table.frame[name][model.first_rows].to_native() for name in by} or None,
            zeros=policy.zeros,
            missing=policy.missing,
            integer=integer,
            multiple_of=multiple_of,
            data=data,
            **known,
        )
    return ModelPoints(model, tested.points, tested)
