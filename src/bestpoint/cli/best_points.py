"""Find the points of a file's forecasts, and tell of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

import bestpoint as bp
from bestpoint.forecasts.arguments import as_task
from bestpoint.forecasts.models import ModelForecasts
from bestpoint.forecasts.solving import expected_scores_of_all, optima_with_warnings
from bestpoint.forecasts.tables import ForecastTable
from bestpoint.inputs import Floats, Policy
from bestpoint.metrics import Metric
from bestpoint.wording import aligned, counted, listed, number

if TYPE_CHECKING:
    from bestpoint.evaluation.backtesting import Backtest

SHOWN_ROWS, SHOWN_COLUMNS = 5, 6


@dataclass(frozen=True)
class Result:
    """Outcomes give a `backtest`. Without any, there are only the scores that the forecasts `expect`."""

    model: ModelForecasts
    metric: Metric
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
        of = f' for "{self.model.name}"' if self.model.name else ""
        head = f"Read {counted(len(self.points), 'forecast')}{of}, each of {self.model.forecast.describe()}."
        if self.expect is None:
            return f"{head}\n{self.backtest}"
        scores = ", ".join(
            f"{self.metric.format(score) if math.isfinite(score) else 'undefined'} at the {name}"
            for name, score in self.expect.items()
        )
        return f"{head}\nIf the forecasts are right, expect {self.metric.label} {scores}."


def best_points(
    table: ForecastTable,
    model: ModelForecasts,
    metric: Metric,
    policy: Policy,
    integer: bool,
    multiple_of: float | str | None,
    by: Sequence[str],
    backtested: bool,
) -> Result:
    data, known = table.parameters(model, metric, multiple_of), table.outcomes(model) if backtested else {}
    with table.errors_at_rows(model, data):
        if not known or np.isnan(known["y_true"]).all():
            task = as_task(model.forecast, metric, policy, integer, multiple_of, data)
            points = optima_with_warnings(model.forecast, task)
            return Result(model, metric, points, expect=expected_scores_of_all(model.forecast, task, points))
        tested = bp.backtest(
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
    return Result(model, metric, tested.points, tested)


def columns_used(table: ForecastTable, backtested: bool) -> str:
    """The columns that were taken for keys, outcomes and times."""
    roles = {"keys": table.keys}
    if backtested and table.actual:
        roles |= {"outcomes": [table.actual]} | {role: [name.strip()] for role, name in table.clocks.items()}
    parts = [f"{role} {listed(names, SHOWN_COLUMNS)}" for role, names in roles.items() if names]
    return f"Columns: {'; '.join(parts)}." if parts else "No column is a key."


def preview(table: pl.DataFrame) -> str:
    def shown(cell: Any) -> str:
        return "" if cell is None else number(cell, 4) if isinstance(cell, float) else str(cell)

    names = [*table.columns[:-1][: SHOWN_COLUMNS - 1], table.columns[-1]]
    rows = [list(map(shown, row)) for row in table[names].head(SHOWN_ROWS).iter_rows()]
    more = f"\n... and {counted(len(table) - SHOWN_ROWS, 'more row')}" if len(table) > SHOWN_ROWS else ""
    return aligned(names, rows, text_columns=len(names) - 1) + more
