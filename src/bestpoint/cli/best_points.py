"""The points of a forecast file: finding them, telling of them, and laying them out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

import bestpoint as bp
from bestpoint.cli.forecast_file import ForecastFile, Model, placed
from bestpoint.cli.printing import progress
from bestpoint.files.writing import free_name
from bestpoint.forecasts.arguments import as_task
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.forecasts.solving import customary_points, expected_scores, optima_with_warnings
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats
from bestpoint.wording import aligned, counted, number

if TYPE_CHECKING:
    from bestpoint.backtesting import Backtest

SHOWN_ROWS, SHOWN_COLUMNS = 5, 6
INTEGRATED = 50_000  # quantile forecasts; the expected score of more is estimated from this many


@dataclass(frozen=True)
class Result:
    """Outcomes give a `backtest`. Without any, there are only the scores that the forecasts `expect`."""

    model: Model
    task: Task
    points: Floats
    backtest: "Backtest | None" = None
    expect: dict[str, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.name or None,
            "forecasts": len(self.points),
            "used": self.backtest.winner if self.backtest else "optimum",
            "expected": self.expect,
            "backtest": self.backtest and self.backtest.to_dict(),
        }

    def __str__(self) -> str:
        of = f" by {self.model.name}" if self.model.name else ""
        head = f"Read {counted(len(self.points), 'forecast')}{of}, each of {self.model.words}."
        if self.expect is None:
            return f"{head}\n{self.backtest}"
        metric = self.task.metric
        scores = ", ".join(
            f"{metric.format(score) if math.isfinite(score) else 'undefined'} at the {name}"
            for name, score in self.expect.items()
        )
        return f"{head}\nIf the forecasts are right, expect {metric.label} {scores}."


def best_points(file: ForecastFile, model: Model, task: Task) -> Result:
    task = as_task(model.forecast, task.metric, task.policy, task.integer, None, None)
    table, firsts = file.columns.table, model.firsts
    known: dict[str, Any] = {role: column[firsts] for role, column in file.known.items()}
    with progress("Finding the best points", long=table.streamed):
        if not known or not known["y_true"].count():
            with placed(table, model.rows):
                points = optima_with_warnings(model.forecast, task)
            return Result(model, task, points, expect=_expected(model, task, points))
        names = {role: column.name for role, column in known.items()}
        with placed(table, model.rows, firsts, **names):
            tested = bp.backtest(
                model.forecast,
                metric=task.metric,
                groups={name: column[firsts] for name, column in file.groups.items()} or None,
                zeros=task.policy.zeros,
                missing=task.policy.missing,
                integer=task.integer,
                **known,
            )
    return Result(model, task, tested.points, tested)


def _expected(model: Model, task: Task, optima: Floats) -> dict[str, float]:
    """The score of all forecasts together, at the optimum and at the customary points."""
    forecast = model.forecast
    if isinstance(forecast, Quantiles) and forecast.size > INTEGRATED:
        rows = np.random.default_rng(0).choice(np.flatnonzero(~np.isnan(optima)), INTEGRATED)
        forecast = Quantiles(forecast.values[rows], forecast.levels, interpolation=forecast.interpolation)
        optima, task = optima[rows], replace(task.take(rows), policy=replace(task.policy, missing="skip"))
    points = {"optimum": optima, **customary_points(forecast, task)}
    scores = expected_scores(forecast, task, np.column_stack(list(points.values())), pooled=True)
    return dict(zip(points, scores.tolist(), strict=True))


def stacked(file: ForecastFile, results: Sequence[Result]) -> pl.DataFrame:
    """A row for each forecast: its keys as typed, its model if there are several, and its point."""
    table, frame = file.columns.table, file.columns.frame.lazy().collect()
    keys = table.cells.select(file.keys).collect() if table.typed_by_hand else frame[file.keys]
    kept = [*keys, *([frame[file.actual]] if file.actual else [])]
    taken = {column.name.casefold() for column in kept}

    def block(result: Result) -> pl.DataFrame:
        points = pl.Series(free_name("optimum", taken), result.points).fill_nan(None)
        model = pl.Series(free_name("model", taken), [result.model.name] * len(points))
        added = [*[model] * (len(results) > 1), points.cast(pl.Int64) if result.task.integer else points]
        return pl.DataFrame([*(column[result.model.firsts] for column in kept), *added])

    return pl.concat(map(block, results))


def preview(table: pl.DataFrame) -> str:
    def shown(cell: Any) -> str:
        return "" if cell is None else number(cell, 4) if isinstance(cell, float) else str(cell)

    names = [*table.columns[:-1][: SHOWN_COLUMNS - 1], table.columns[-1]]
    rows = [list(map(shown, row)) for row in table[names].head(SHOWN_ROWS).iter_rows()]
    more = f"\n... and {counted(len(table) - SHOWN_ROWS, 'more row')}" if len(table) > SHOWN_ROWS else ""
    return aligned(names, rows, text_columns=len(names) - 1) + more
