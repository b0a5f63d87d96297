"""A robust ridge regression, which shrinks each source of a correction by the evidence for it."""

from collections.abc import Sequence

import numpy as np

from bestpoint.calibration.replay import Fit, Replay, Term
from bestpoint.calibration.scale import total
from bestpoint.calibration.steps.history import SeriesTerm
from bestpoint.formula import const
from bestpoint.inputs import Floats

PRIOR_ROWS = 50.0  # "no effect" counts as much as this many rows
OUTLIER = 2.0  # in mean absolute errors; a larger error pulls no harder
ROUNDS = 3


def robust_weights(residuals: Floats, weights: Floats) -> Floats:
    """Huber's weights, with which least squares resists outliers. They sum to 1."""
    sizes = abs(residuals)
    limit = OUTLIER * (sizes @ weights) / weights.sum()
    robust = weights * limit / np.maximum(sizes, limit) if limit > 0 else weights
    return robust / robust.sum()  # type: ignore[no-any-return]


def regress(replay: Replay, sources: Sequence[Term], target: Floats) -> Term:
    """The part of `target` that the sources explain. Its mean is zero: the point step sets the level."""

    def learn(fit: Fit) -> tuple[Floats, float]:
        x, y = np.array([source.values[fit.own] for source in sources]), target[fit.sample]
        weights = replay.weights[fit.sample] * fit.recency
        effective = replay.effective_rows(fit, weights)
        means = x.mean(axis=1)
        x -= means[:, None]
        residuals = y - np.median(y)
        for _ in range(ROUNDS):
            w = robust_weights(residuals, weights)
            weighted, shifts = x * w, x @ w
            products = weighted @ x.T - np.outer(shifts, shifts)
            penalty = (w @ residuals**2) * PRIOR_ROWS / effective + 1e-12 * (1 + products.trace())
            slopes = np.linalg.solve(products + penalty * np.eye(len(x)), weighted @ y - shifts * (w @ y))
            residuals = y - slopes @ x
            residuals -= w @ residuals
        return slopes, -float(slopes @ means)

    values = np.empty(len(replay.row_at))

    def fill(number: int) -> tuple[Floats, float]:
        slopes, intercept = learn(replay.fits[number])
        for places in replay.places(number):
            values[places] = intercept + slopes @ np.array([source.values[places] for source in sources])
        return slopes, intercept

    slopes, intercept = replay.for_each_fit(fill)[-1]
    pairs = list(zip(slopes.tolist(), sources, strict=True))
    parts = [slope * source.formula for slope, source in pairs if not isinstance(source, SeriesTerm)]
    if by_series := [(slope, source) for slope, source in pairs if isinstance(source, SeriesTerm)]:
        parts.append(SeriesTerm.weighted_sum(by_series))
    return Term(total([*parts, const(intercept)]), values)
