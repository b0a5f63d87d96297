"""Score arrays."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import InputError
from bestpoint.inputs import Domain, Policy, numbers, require_aligned
from bestpoint.inputs.screening import pair_rules, require_rows, screen
from bestpoint.metrics.definition import Metric
from bestpoint.parallel import blocks, map_blocks

SAFE = 1e60  # magnitudes beyond this, or below its inverse, are rescaled before any power is taken
_least, _most, _sum = np.minimum.reduce, np.maximum.reduce, np.add.reduce


class Score(float):
    """A score: a float that also tells what it was taken over.

    Attributes
    ----------
    rows : int
        How many rows were scored.
    skipped : mapping of str to int
        How many were left out, for each reason.
    levels : mapping of str to Score
        With `judged_at`, the score at each level. Its `rows` counts that level's sums.
    targets : mapping of str to Score
        With several targets, the score of each.

    Examples
    --------
    >>> import bestpoint as bp
    >>> score = bp.score([0, 10], [1, 12], "mape", zeros="skip")
    >>> score, score.rows, score.skipped
    (0.2, 1, {'zero actual': 1})
    """

    rows: int
    skipped: Mapping[str, int]
    levels: Mapping[str, "Score"] = MappingProxyType({})
    targets: Mapping[str, "Score"] = MappingProxyType({})

    @classmethod
    def over(cls, value: float, rows: int, skipped: Mapping[str, int]) -> Self:
        score = cls(value)
        score.rows, score.skipped = rows, skipped
        return score


def score_columns(metric: Metric, given: Mapping[str, Any], policy: Policy) -> Score:
    """Score named columns, in the order actual, prediction, weight. Clean input is read only once."""
    columns = [numbers(column, name) for name, column in given.items()]
    require_aligned(given)
    require_rows(len(columns[0]), {})
    if len(columns) == 2 and metric.total_reveals_bad_rows:
        sums = _sweep(metric, columns, with_extremes=False)[0]
        if min(sums) > 1 / SAFE and sum(sums) < SAFE:
            return Score.over(finish(metric, sums), len(columns[0]), {})
    sums, lows, highs = _sweep(metric, columns)
    skipped: dict[str, int] = {}
    if not all(map(Domain.covers, (*metric.domains, Domain.POSITIVE), lows, highs)):
        rules = pair_rules(list(given), metric.domains, metric.label, policy)
        kept, skipped = screen(dict(zip(given, columns, strict=True)), rules)
        if skipped:
            columns = [column.compress(kept) for column in columns]
            sums, lows, highs = _sweep(metric, columns)
    unit, weight_unit = safe_units(
        metric, max(highs[0], highs[1], -lows[0], -lows[1]), highs[-1] if highs[2:] else 1
    )
    if unit != 1 or weight_unit != 1:
        sums = _sweep(metric, columns, (unit, unit, weight_unit))[0]
    return Score.over(finish(metric, sums, unit), len(columns[0]), skipped)


def safe_units(metric: Metric, largest: float, heaviest: float) -> tuple[float, float]:
    """What to divide the values and the weights by, so that no sum overflows or vanishes."""
    ordinary = not metric.loss.degree or largest == 0 or 1 / SAFE < largest < SAFE
    return 1.0 if ordinary else largest, 1.0 if 1 / SAFE < heaviest < SAFE else heaviest


def finish(metric: Metric, sums: list[float], unit: float = 1.0) -> float:
    """The score from the weighted sums of the metric's terms and, last, the total weight."""
    value = float(metric.finish(*[total / sums[-1] for total in sums[:-1]]))
    if unit != 1 and metric.divisor is None and metric.loss.degree:
        with np.errstate(all="ignore"):
            half = np.power(unit, metric.loss.degree / (4 if metric.root else 2))
            value = float(value * half * half) if value else 0.0
    if not math.isfinite(value):
        cause = (
            "is undefined on some rows" if math.isnan(value) else "is too large for a floating-point number"
        )
        raise InputError(f"{metric.label} {cause}. Check the values against its formula, {metric.formula}.")
    return value


def _sweep(
    metric: Metric, columns: list[NDArray[Any]], units: tuple[float, ...] = (), with_extremes: bool = True
) -> tuple[list[float], list[float], list[float]]:
    """The sums that `finish` takes, and if asked each column's least and greatest value, in one pass."""

    @np.errstate(all="ignore")
    def measure(rows: slice) -> tuple[list[float], list[float], list[float]]:
        block = [np.ascontiguousarray(column[rows], dtype=np.float64) for column in columns]
        y, c, *w = map(np.divide, block, units) if units else block
        values = [term(y=y, c=c) for term in metric.terms]
        sums = [float(np.einsum("i,i", value, w[0]) if w else np.einsum("i->", value)) for value in values]
        sums.append(float(_sum(w[0])) if w else len(y))
        watched = block if with_extremes else []
        return sums, [float(_least(part)) for part in watched], [float(_most(part)) for part in watched]

    parts = map_blocks(measure, blocks(len(columns[0])))
    if len(parts) == 1:
        return parts[0]
    sums, lows, highs = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        return _sum(sums).tolist(), _least(lows).tolist(), _most(highs).tolist()
