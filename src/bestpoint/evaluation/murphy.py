"""Murphy curves: a model's mean elementary score at each threshold.

A row scores |V(y, threshold)| where the threshold lies between its actual and its prediction, V being the
metric's identification function. Every metric that rewards the same statistic is a mixture of these scores.
"""

from typing import Any

import numpy as np

from bestpoint.errors import InputError, MetricError
from bestpoint.evaluation.scores import is_outside, sample_rows
from bestpoint.formula import Program
from bestpoint.inputs import Floats, Ints, floats
from bestpoint.inputs.types import Values
from bestpoint.metrics.functionals import Expectile, Huber, Mean, Quantile, RatioBalance, Root, Tilted
from bestpoint.observations import Observations, sample_indices, sum_by
from bestpoint.parallel import BLOCK, blocks, map_blocks

THRESHOLDS = 500
ROWS_FOR_THRESHOLDS = 100_000
PROBED_ROWS, PROBED_STEPS = 200, 512


@np.errstate(all="ignore")
def murphy_columns(rows: Observations, thresholds: Values | None = None) -> dict[str, Any]:
    """`score` is the elementary score, and `loss` the same weighted so that its area is the mean loss."""
    metric = rows.metric
    _require_mixture(rows)
    at = _default_thresholds(rows) if thresholds is None else floats(thresholds, "thresholds")
    if not len(at) or not np.isfinite(at).all():
        raise InputError("thresholds must be one or more finite numbers.")
    if metric.columns:  # each row then mixes the elementary scores in its own way
        identify, convention, mixture = metric.loss.slope, 1.0, np.ones(len(at))
    else:
        identify = Program(metric.functional.identification(metric.loss))
        # The literature weighs each side of a mean by one half, as it does for a median.
        convention = 0.5 if isinstance(metric.functional, Mean | Expectile | Huber) else 1.0
        nearby = at + 1e-6 * np.where(at == 0, 1, abs(at))
        mixture = np.nan_to_num(metric.loss.slope(y=nearby, c=at) / identify(y=nearby, c=at), nan=1)
    mixture /= convention * np.prod([rows.mean(term(y=rows.y)) for term in metric.terms[1:]])
    distinct, places = np.unique(at, return_inverse=True)
    scores = [convention * _curve(rows, p, identify, distinct)[places] for p in rows.predictions.values()]
    return {
        "model": [name for name in rows.predictions for _ in at],
        "threshold": np.tile(at, len(scores)),
        "score": np.concatenate(scores),
        "loss": np.concatenate([score * mixture for score in scores]),
    }


def share_below(rows: Observations) -> float:
    """Of the thresholds where two models' curves differ, the share where the first is lower; NaN for none."""
    first, second = murphy_columns(rows)["score"].reshape(2, -1)
    differs = ~np.isclose(first, second, rtol=1e-9, atol=0)
    return float(np.mean((first < second)[differs])) if differs.any() else np.nan


def _default_thresholds(rows: Observations) -> Floats:
    """For few rows, both sides of every jump, which shows the curves exactly. For many, a grid."""
    columns, few = [rows.y, *rows.predictions.values()], sample_indices(len(rows), ROWS_FOR_THRESHOLDS)
    values = np.unique(np.concatenate([np.append(x[few], [x.min(), x.max()]) for x in columns]))
    if len(values) <= 2 * THRESHOLDS:
        grid = np.append(values, values[1:] - 1e-9 * np.diff(values))
    else:  # evenly spread over the ranks, and more finely toward the tails
        levels = (1 - np.cos(np.linspace(0, np.pi, THRESHOLDS))) / 2
        grid = np.interp(levels * (len(values) - 1), np.arange(len(values)), values)
    accepted = grid[~is_outside(grid, rows.metric.predictions)]
    return np.unique(accepted if len(accepted) else np.ones(1))


def _require_mixture(rows: Observations) -> None:
    """Refuse a loss that its slope does not add up to."""
    metric = rows.metric
    if isinstance(metric.functional, Tilted | Root | RatioBalance):
        return
    few = sample_rows(rows, PROBED_ROWS)
    y, columns = few.y[:, None], {name: column[:, None] for name, column in few.parameters.items()}
    for p in few.predictions.values():
        edges = y + (p[:, None] - y) * np.linspace(0, 1, PROBED_STEPS) ** 3
        slopes = metric.loss.slope(y=y, c=edges[:, 1:] / 2 + edges[:, :-1] / 2, **columns)
        areas = (slopes * np.diff(edges)).sum(axis=1, keepdims=True)
        rises = metric.loss(y, p[:, None], **columns) - metric.loss(y, y, **columns)
        if np.nansum(abs(areas - rises)) > 0.02 * np.nansum(abs(rises)):
            raise MetricError(f"{metric.label} has no Murphy diagram: on these rows its loss moves in jumps.")


def _curve(rows: Observations, predictions: Floats, identify: Program, thresholds: Floats) -> Floats:
    functional = rows.metric.functional
    linear = isinstance(functional, Tilted | Expectile) and not rows.metric.columns
    link = functional.link.forward if isinstance(functional, Tilted) else np.positive

    @np.errstate(all="ignore")
    def total(block: slice) -> Floats:
        y, p = rows.y[block], predictions[block]
        firsts, stops = thresholds.searchsorted(np.minimum(y, p)), thresholds.searchsorted(np.maximum(y, p))
        crossed = np.flatnonzero(firsts < stops)
        y, p, firsts, lasts = y[crossed], p[crossed], firsts[crossed], stops[crossed] - 1
        signed = np.sign(p - y) * rows.w[block][crossed]
        if not linear:
            spans = lasts - firsts + 1
            places = np.arange(spans.sum()) + (firsts + spans - spans.cumsum()).repeat(spans)
            columns = {name: x[block][crossed].repeat(spans) for name, x in rows.parameters.items()}
            scores = identify(y=y.repeat(spans), c=thresholds[places], **columns) * signed.repeat(spans)
            return sum_by(places, scores, len(thresholds))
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
    return np.sum(totals, axis=0) / rows.w.sum()  # type: ignore[no-any-return]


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
