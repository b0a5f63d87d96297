"""Murphy curves: a model's mean elementary score at each threshold.

A row scores |V(y, threshold)| where the threshold lies between its actual and its prediction, V being the
metric's identification function. Every metric that rewards the same statistic is a mixture of these scores.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bestpoint.diagnostics.rows import Rows, outside
from bestpoint.errors import InputError, MetricError
from bestpoint.formula import Program
from bestpoint.inputs import Floats, Ints, floats
from bestpoint.metrics.functionals import Expectile, Huber, Mean, Quantile, RatioBalance, Root, Tilted
from bestpoint.parallel import BLOCK, blocks, map_blocks

THRESHOLDS = 500
ROWS_FOR_THRESHOLDS = 100_000
PROBED_ROWS, PROBED_STEPS = 200, 512


@np.errstate(all="ignore")
def murphy_columns(models: Mapping[str, Rows], thresholds: Any = None) -> dict[str, Any]:
    """`score` is the elementary score, and `loss` the same weighted so that its area is the mean loss."""
    every = list(models.values())
    for rows in every:
        _require_mixture(rows)
    at = default_thresholds(every) if thresholds is None else floats(thresholds, "thresholds")
    if not len(at) or not np.isfinite(at).all():
        raise InputError("thresholds must be one or more finite numbers.")
    distinct, places = np.unique(at, return_inverse=True)
    metric, first = every[0].metric, every[0]
    identify = Program(metric.functional.identification(metric.loss))
    # The literature weighs each side of a mean by one half, as it does for a median.
    convention = 0.5 if isinstance(metric.functional, Mean | Expectile | Huber) else 1.0
    scores = [convention * _curve(rows, identify, distinct)[places] for rows in every]
    nearby = at + 1e-6 * np.where(at == 0, 1, abs(at))
    mixture = np.nan_to_num(metric.loss.slope(y=nearby, c=at) / identify(y=nearby, c=at), nan=1) / convention
    mixture /= np.prod([np.average(term(y=first.y), weights=first.w) for term in metric.terms[1:]])
    return {
        "model": [name for name in models for _ in at],
        "threshold": np.tile(at, len(every)),
        "score": np.concatenate(scores),
        "loss": np.concatenate([score * mixture for score in scores]),
    }


def default_thresholds(models: Sequence[Rows]) -> Floats:
    """For few rows, both sides of every jump, which shows the curves exactly. For many, a grid."""
    few = [rows.thinned(ROWS_FOR_THRESHOLDS) for rows in models]
    columns = [few[0].y, *(rows.p for rows in few)]
    ends = [end(column) for rows in models for column in (rows.y, rows.p) for end in (np.min, np.max)]
    values = np.unique(np.concatenate([*columns, ends]))
    if len(values) <= 2 * THRESHOLDS:
        grid = np.append(values, values[1:] - 1e-9 * np.diff(values))
    else:  # evenly spread over the ranks, and more finely toward the tails
        levels = (1 - np.cos(np.linspace(0, np.pi, THRESHOLDS))) / 2
        grid = np.interp(levels * (len(values) - 1), np.arange(len(values)), values)
    accepted = grid[~outside(grid, models[0].metric.predictions)]
    return np.unique(accepted if len(accepted) else np.ones(1))


def _require_mixture(rows: Rows) -> None:
    """Refuse a loss that its slope does not add up to."""
    metric = rows.metric
    if isinstance(metric.functional, Tilted | Root | RatioBalance):
        return
    few = rows.thinned(PROBED_ROWS)
    edges = few.y[:, None] + (few.p - few.y)[:, None] * np.linspace(0, 1, PROBED_STEPS) ** 3
    slopes = metric.loss.slope(y=few.y[:, None], c=edges[:, 1:] / 2 + edges[:, :-1] / 2)
    areas, rises = (
        (slopes * np.diff(edges)).sum(axis=1),
        metric.loss(few.y, few.p) - metric.loss(few.y, few.y),
    )
    if np.nansum(abs(areas - rises)) > 0.02 * np.nansum(abs(rises)):
        raise MetricError(f"{metric.label} has no Murphy diagram: on these rows its loss moves in jumps.")


def _curve(rows: Rows, identify: Program, thresholds: Floats) -> Floats:
    functional = rows.metric.functional
    linear = isinstance(functional, Tilted | Expectile)
    link = functional.link.forward if isinstance(functional, Tilted) else np.positive

    @np.errstate(all="ignore")
    def total(block: slice) -> Floats:
        y, p = rows.y[block], rows.p[block]
        firsts, stops = thresholds.searchsorted(np.minimum(y, p)), thresholds.searchsorted(np.maximum(y, p))
        crossed = np.flatnonzero(firsts < stops)
        y, p, firsts, lasts = y[crossed], p[crossed], firsts[crossed], stops[crossed] - 1
        signed = np.sign(p - y) * (1 if rows.w is None else rows.w[block][crossed])
        if not linear:
            spans = lasts - firsts + 1
            places = np.arange(spans.sum()) + (firsts + spans - spans.cumsum()).repeat(spans)
            scores = identify(y=y.repeat(spans), c=thresholds[places]) * signed.repeat(spans)
            return np.bincount(places, scores, len(thresholds))  # type: ignore[return-value]
        farthest = thresholds[np.where(p > y, lasts, firsts)]
        heights = signed * identify(y=y, c=farthest)
        if isinstance(functional, Quantile):
            return _cover(firsts, lasts, heights, len(thresholds))
        slopes = np.nan_to_num(heights / (link(farthest) - link(y)))
        slope, offset = (_cover(firsts, lasts, part, len(thresholds)) for part in (slopes, slopes * link(y)))
        return np.maximum(slope * link(thresholds) - offset, 0)

    size = max(BLOCK, 16 * len(thresholds)) if linear else 1 + 8 * BLOCK // len(thresholds)

    def share_total(share: slice) -> Floats:
        return sum(map(total, blocks(share.stop, share.start, size)), np.zeros(len(thresholds)))

    totals = map_blocks(share_total, blocks(len(rows), size=max(size, len(rows) // 8 + 1)))
    return np.sum(totals, axis=0) / (len(rows) if rows.w is None else rows.w.sum())  # type: ignore[no-any-return]


def _cover(firsts: Ints, lasts: Ints, values: Floats, count: int) -> Floats:
    """At each place, the sum of the values whose range covers it.

    A running sum that adds at `firsts` and subtracts after `lasts` would lose small values to the rounding of
    large ones. So each range is split at its roundest binary place, and summed toward that from both ends.
    """
    levels = max(count - 1, 1).bit_length()
    size = 1 << levels
    level = np.frexp(firsts ^ lasts)[1].astype(np.intp) * size
    opens, closes = (
        np.bincount(level + ends, values, (levels + 1) * size).reshape(-1, size) for ends in (firsts, lasts)
    )
    covered = opens[0].astype(np.float64)
    for k in range(levels):
        covered += opens[k + 1].reshape(-1, 1 << k).cumsum(axis=1).ravel()
        covered += closes[k + 1][::-1].reshape(-1, 1 << k).cumsum(axis=1).ravel()[::-1]
    return covered[:count]  # type: ignore[no-any-return]
