"""Small pieces of wording that both kinds of report use."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.evaluation.words.layout import Grid
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric
from bestpoint.wording import number, percent

if TYPE_CHECKING:
    from polars import DataFrame

ABSENT, UNDEFINED = "-", "undefined"
UNSEEN = "each calibrated by a fit that did not see it"


def scored(metric: Metric, score: float) -> str:
    return metric.format(score) if math.isfinite(score) else UNDEFINED if score > 0 else ABSENT


def scored_apart(metric: Metric, first: float, second: float) -> tuple[str, str]:
    """Two scores with as many digits as it takes to tell them apart."""
    if not math.isfinite(first + second):
        return scored(metric, first), scored(metric, second)
    digits = next((k for k in range(3, 13) if metric.format(first, k) != metric.format(second, k)), 3)
    return metric.format(first, digits), metric.format(second, digits)


def amounts(values: Floats, digits: int = 4, sign: str = "") -> list[list[str]]:
    """The cells of a table, all with the decimals that give its largest value `digits` figures."""
    largest = abs(values[np.isfinite(values)]).max(initial=0) or 1
    decimals = max(digits - 1 - math.floor(math.log10(largest)), 0) * bool(np.nansum(values % 1))
    style = f"{sign}z,.{decimals}f" if 1e-4 <= largest < 1e15 else f"{sign}.{digits}g"
    return [[format(value, style) if math.isfinite(value) else ABSENT for value in line] for line in values]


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


def in_words(items: Sequence[str], joiner: str = "and") -> str:
    """A list such as "a, b and c"."""
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def score_grid(table: "DataFrame", corner: str, metrics: Sequence[Metric]) -> Grid:
    """A table whose first column names the lines, and which has a column for each metric."""
    body = [
        [line[table.columns[0]], *(scored(metric, line[metric.label]) for metric in metrics)]
        for line in table.iter_rows(named=True)
    ]
    return Grid([corner, *(metric.label for metric in metrics)], body)
