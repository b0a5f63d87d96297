"""Score any predictions of the rows, under their own metric or the usual ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bestpoint.errors import BestpointError
from bestpoint.inputs import Domain, Floats, Mask
from bestpoint.inputs.screening import is_clean
from bestpoint.metrics import Metric, specs
from bestpoint.observations import Observations, sample_indices

FOR_ANY = ("rmse", "mae")
FOR_POSITIVE = ("rmspe", "mape", "mre")
MOSTLY = 0.9


def is_outside(values: Floats, domain: Domain) -> Mask:
    return np.where(values == 0, not domain.holds_zero, values <= domain.edge)


def row_losses(rows: Observations, predictions: Floats) -> Floats:
    """Each row's loss, infinite where the metric does not accept the prediction."""
    losses = rows.losses(predictions)
    if not is_clean(predictions, rows.metric.predictions):
        losses[is_outside(predictions, rows.metric.predictions)] = math.inf
    return losses


def score(rows: Observations, predictions: Floats) -> float:
    """Infinite if the metric does not accept every prediction."""
    domain = rows.metric.predictions
    if not is_clean(predictions, domain) and is_outside(predictions, domain).any():
        return math.inf
    return rows.score_of(rows.mean(rows.losses(predictions)))


def scores_by_label(rows: Observations, predictions: Floats, metrics: Sequence[Metric]) -> dict[str, float]:
    """NaN for a score that is too large for a float, or undefined on these rows."""
    scores = {}
    for metric in metrics:
        try:
            scores[metric.label] = score(replace(rows, metric=metric), predictions)
        except BestpointError:
            scores[metric.label] = math.nan
    return scores


def usual_metrics(actuals: Floats) -> list[Metric]:
    """Those of the five that make sense for these actuals: percentages need them all positive."""
    return [specs.metric(name) for name in FOR_ANY + FOR_POSITIVE * bool(actuals.min() > 0)]


def own_and_usual_metrics(rows: Observations) -> list[Metric]:
    """The user's metric first. It stands in for a usual one that rewards the same statistic."""
    others = [other for other in usual_metrics(rows.y) if other.functional != rows.metric.functional]
    return [rows.metric, *others]


def are_amounts(rows: Observations) -> bool:
    """Whether a ratio says more than a difference. A few refunds among sales do not change that."""
    if rows.metric.predictions.edge == 0:
        return True
    y, p = rows.y, rows.p
    has_total = y.sum() > abs(y).sum() / 2 and p.max() > 0
    return bool(has_total and min(np.mean(y >= 0), np.mean(p >= 0)) >= MOSTLY)


def sample_rows(rows: Observations, most: int) -> Observations:
    """A repeatable random choice of at most `most` rows, in their order."""
    return rows[sample_indices(len(rows), most)]
