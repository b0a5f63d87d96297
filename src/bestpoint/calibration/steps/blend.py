"""Blend: which mix of the predictions is closest?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bestpoint.calibration.replay import Replay, Term, combine
from bestpoint.calibration.scale import Scale, is_known, total
from bestpoint.calibration.steps.regression import robust_weights
from bestpoint.formula import variable
from bestpoint.inputs import Floats, Ints

PRIOR_ROWS = 300.0  # equal weights count as much as this many rows
REACH = 5.0  # in typical errors; a model this far from the blend has half its weight in that row
REWEIGHINGS = 2
ROUNDS = 3


class Blend(NamedTuple):
    """`value` is on the natural scale, the rest on the linear one. A gap is a model less the blend."""

    value: Term
    linear: Term
    gaps: list[Term]
    weights: list[float]


@dataclass(frozen=True)
class Mix:
    """Each model's weight, and its usual offset from the others. A value far past `reach` is ignored."""

    weights: Floats
    offsets: Floats
    reach: float

    def __call__(self, columns: list[Any]) -> Any:
        # The least weight is for a row that only models of no weight predict.
        weights = [
            np.where(is_known(x), max(w, 1e-9), 0)
            for x, w in zip(columns, self.weights.tolist(), strict=True)
        ]
        values = [
            np.where(is_known(x), x - offset, 0)
            for x, offset in zip(columns, self.offsets.tolist(), strict=True)
        ]
        mean = _weighted_mean(values, weights)
        for _ in range(REWEIGHINGS):
            distances = [np.minimum(abs(value - mean) / self.reach, 1e20) ** 2 for value in values]
            mean = _weighted_mean(values, [w / (1 + d**2) for w, d in zip(weights, distances, strict=True)])
        return mean


def blend(replay: Replay, scale: Scale, models: list[Term]) -> Blend:
    """Weights that are not negative and sum to 1, shrunk toward equal."""
    if len(models) == 1:
        return Blend(models[0], combine(scale.to_linear, models[0]), [], [1.0])
    linear = [combine(lambda p: np.where(is_known(p), scale.to_linear(p), p), model) for model in models]
    actuals = scale.to_linear(replay.rows.y)

    mixes = [
        _fit_mix(
            actuals[fit.sample],
            np.array([model.values[fit.own] for model in linear]),
            weights := replay.weights[fit.sample] * fit.recency,
            replay.effective_rows(fit, weights),
        )
        for fit in replay.fits
    ]
    inputs = {f"model{number}": model for number, model in enumerate(linear)}
    mixed = replay.term([mix([*map(variable, inputs)]) for mix in mixes], inputs)
    gaps = [combine(lambda u, mean: np.where(is_known(u), u - mean, 0), u, mixed) for u in linear]
    return Blend(combine(scale.from_linear, mixed), mixed, gaps, mixes[-1].weights.round(4).tolist())


def _weighted_mean(values: list[Any], weights: list[Any]) -> Any:
    return total([value * weight for value, weight in zip(values, weights, strict=True)]) / total(weights)


def _fit_mix(actuals: Floats, columns: Floats, weights: Floats, effective: float) -> Mix:
    known = ~np.isnan(columns)
    count = len(columns)
    middle = np.median(columns, axis=0) if known.all() else np.nanmedian(columns, axis=0)
    gaps = columns - middle
    offsets = np.array(
        [np.median(gap[has]) if has.any() else 0.0 for gap, has in zip(gaps, known, strict=True)]
    )
    errors = actuals - middle
    errors -= np.median(errors)
    typical = float(np.average(abs(errors), weights=weights)) or 1.0
    gaps = np.where(known, gaps - offsets[:, None], 0)
    shares, residuals = np.full(count, 1 / count), errors
    for _ in range(ROUNDS):
        w = robust_weights(residuals, weights)
        x = gaps - (gaps @ w)[:, None]
        noise = w @ residuals**2 + 1e-12 * typical**2
        prior = noise * PRIOR_ROWS / effective
        shares = _least_on_simplex(
            (x * w) @ x.T + prior * np.eye(count),
            (x * w) @ errors + prior / count,
            np.flatnonzero(known.any(axis=1)),
        )
        residuals = errors - shares @ gaps
        residuals -= w @ residuals
    return Mix(shares, offsets, REACH * typical)


def _least_on_simplex(products: Floats, targets: Floats, active: Ints) -> Floats:
    """The `active` shares s of sum 1 with the least s'Ps - 2 s't. The most negative goes, until none is."""
    while True:
        free, level = np.linalg.solve(
            products[np.ix_(active, active)], np.c_[targets[active], active * 0 + 1]
        ).T
        solved = free + level * (1 - free.sum()) / level.sum()
        if solved.min() >= 0:
            return np.bincount(active, solved, len(targets)).astype(float)
        active = np.delete(active, solved.argmin())
