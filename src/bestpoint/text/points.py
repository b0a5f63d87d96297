"""The best points of a file's forecasts, in words."""

import math
from typing import Any

import polars as pl

from bestpoint.forecasts.tables import ForecastTable
from bestpoint.metrics import Metric
from bestpoint.wording import aligned, counted, listed, number
from bestpoint.workflows.optimum import ModelPoints, Points

SHOWN_ROWS, SHOWN_COLUMNS = 5, 6


def points_text(result: Points) -> str:
    columns = _columns_used(result.forecasts, any(found.backtest for found in result.models))
    return f"{columns}\n" + "\n\n".join(_model_text(found, result.metric) for found in result.models)


def _model_text(found: ModelPoints, metric: Metric) -> str:
    of = f' for "{found.model.name}"' if found.model.name else ""
    head = f"Read {counted(len(found.points), 'forecast')}{of}, each of {found.model.forecast.describe()}."
    if found.expect is None:
        return f"{head}\n{found.backtest}"
    scores = ", ".join(
        f"{metric.format(score) if math.isfinite(score) else 'undefined'} at the {name}"
        for name, score in found.expect.items()
    )
    return f"{head}\nIf the forecasts are right, expect {metric.label} {scores}."


def _columns_used(table: ForecastTable, backtested: bool) -> str:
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
