"""Small pieces of wording that both kinds of report use."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bestpoint.diagnostics.layout import Grid
from bestpoint.diagnostics.rows import Rows
from bestpoint.metrics import Metric
from bestpoint.wording import counted, number, percent

if TYPE_CHECKING:
    from polars import DataFrame

ABSENT, UNDEFINED = "-", "undefined"
UNSEEN = "each calibrated by a fit that did not see it"


def scored(metric: Metric, score: float) -> str:
    return metric.format(score) if math.isfinite(score) else UNDEFINED if score > 0 else ABSENT


def level(value: float) -> str:
    return ABSENT if math.isnan(value) else f"{value:z.2f}"


def signed(value: float, relative: bool) -> str:
    if not math.isfinite(value):
        return ABSENT if math.isnan(value) else f"{value:+}"
    if relative and abs(value) < 0.0005:
        return "0%"
    share = percent(value) if abs(value) < 1e6 else f"{number(100 * value)}%"
    return ("+" if value > 0 else "") + (share if relative else number(value))


def span(low: str, high: str) -> str:
    return ABSENT if ABSENT in (low, high) else f"{low} to {high}"


def listed(items: Sequence[str], joiner: str = "and") -> str:
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def extent(rows: Rows) -> str:
    """How many rows there are, and how many were left out."""
    skipped = ", ".join(f"{reason}: {count:,}" for reason, count in rows.skipped.items())
    return counted(len(rows), "row") + (f" (left out, {skipped})" if skipped else "")


def score_grid(table: "DataFrame", corner: str, metrics: Sequence[Metric]) -> Grid:
    """A table whose first column names the lines, and which has a column for each metric."""
    body = [
        [line[table.columns[0]], *(scored(metric, line[metric.label]) for metric in metrics)]
        for line in table.iter_rows(named=True)
    ]
    return Grid([corner, *(metric.label for metric in metrics)], body)
