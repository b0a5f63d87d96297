"""Outcomes: how were the errors distributed, at each centre and spread?"""

from functools import cached_property

import numpy as np

from bestpoint.calibration.distribution import (
    POSITION,
    Distribution,
    Errors,
    Position,
    grid_shares,
    knot_shares,
)
from bestpoint.calibration.limits import Limits
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, LARGEST, TINY
from bestpoint.calibration.steps.curves import effective_outcomes, rising
from bestpoint.calibration.terms import Refit, formulas_of, values_of
from bestpoint.formula import Expr, variable
from bestpoint.inputs import Floats

LEVELS = np.array([0.1, 1, 5, 10, 20, 30, *range(50, 951, 25), 970, 980, 990, 995, 999, 999.9]) / 1000
KNOTS_PER_ROOT = 1 / 6  # of the number of outcomes


class Outcomes:
    """The errors of each refit of a replay, around a `position` and within that refit's `limits`."""

    def __init__(self, replay: Replay, position: Position, limits: Limits) -> None:
        self._replay, self.position, self._limits = replay, position, limits

    @cached_property
    def errors(self) -> list[Errors]:
        return self._replay.for_each_refit(self._errors_of)

    def quantile_inside(self, level: Expr) -> Expr:
        """At a level that differs by row, for a prediction within the known range."""
        inside = Position(*POSITION[:2])
        formulas = [one.formulas([variable("level")], inside)[0] for one in self.errors]
        return self._replay.refitted(
            formulas,
            {"level": level, **self.position._asdict()},
            self._replay.scale.from_linear(inside.centre),
        )

    @property
    def for_new_rows(self) -> Distribution:
        return Distribution(Position(*formulas_of(self.position)), self.errors[-1])

    def _errors_of(self, refit: Refit) -> Errors:
        replay, scale, sample = self._replay, self._replay.scale, refit.sample
        # Hindsight would hide the shocks that series share.
        is_series = bool(replay.clock and replay.clock.is_series)
        centres, spreads, factors = values_of(self.position[:3], sample, None if is_series else refit)
        y, weights = replay.rows.y[sample], replay.rows.w[sample] * replay.recency(sample)
        is_whole = bool((y == np.floor(y)).all() and len(y) > 1)
        raw = scale.to_linear(y) - centres
        order = (raw / np.exp(spreads)).argsort()
        order = order[factors[order] > 0] if factors.any() else order
        y, weights, raw, centres, spreads = (x[order] for x in (y, weights, raw, centres, spreads))
        errors = raw / np.exp(spreads)
        outcomes = effective_outcomes(weights, replay.repeats(sample)[order])

        count = int(max(np.sqrt(outcomes) * KNOTS_PER_ROOT, 1))
        # A table's knots lie closer together where errors are large, since those rows own a quantile's loss.
        sizes = np.exp(centres + spreads - np.max(centres + spreads))
        sizes = sizes if scale.multiplies and not is_series else None
        spread_knots = _place_knots(spreads, min(count // 4, 4), sizes)
        knots = _place_knots(centres, int(count / np.sqrt(len(spread_knots))), sizes)
        shares = grid_shares(centres, knots, spreads, spread_knots).T * weights
        table = np.array([_quantiles(errors, line) for line in shares])
        if len(knots) > 1:  # far in a tail, a point has too few rows, and borrows from all of its spread
            pooled = [_quantiles(errors, line) for line in knot_shares(spreads, spread_knots).T * weights]
            beyond = np.outer(shares.sum(axis=1) * outcomes / weights.sum(), np.minimum(LEVELS, 1 - LEVELS))
            table = np.sort((beyond * table + np.tile(pooled, (len(knots), 1))) / (beyond + 1))
        if len(spread_knots) == 1:  # then no quantile has a reason to fall as the centre rises
            offsets = knots[:, None] / np.exp(spread_knots)
            table = np.sort(rising(table + offsets) - offsets)

        zero_knots = _place_knots(centres, count if scale.multiplies and y.min() <= 0 else 1)
        shares = knot_shares(centres, zero_knots).T * weights
        zeros = shares @ (y <= 0) / np.maximum(shares.sum(axis=1), TINY) * scale.multiplies
        reach = np.array([-LARGEST, LARGEST])
        if scale.multiplies:  # a wide spread times a long tail would give factors far beyond any seen
            (given,) = values_of([scale.to_linear(self._limits.inside)], sample[order])
            seen = np.sort(np.append(raw, scale.to_linear(y) - given))
            reach = _quantiles(seen, np.ones(len(seen)))[[0, -1]]
        lowest, highest = self._limits.ranges[refit.number]
        return Errors(
            scale, knots, LEVELS, table, zeros, lowest, is_whole, zero_knots, highest, spread_knots, reach
        )


def _quantiles(errors: Floats, weights: Floats) -> Floats:
    """Of rising errors. The k-th of n is at the level k / (n + 1), and beyond them a tail is exponential."""
    errors, weights = errors[weights > 0], weights[weights > 0]
    if not len(errors):
        return np.zeros(len(LEVELS))
    one = weights @ weights / weights.sum()
    levels = (weights.cumsum() + (one - weights) / 2) / (weights.sum() + one)
    found: Floats = np.interp(LEVELS, levels, errors)
    for sign, end, last, tail in ((-1, 0, levels[0], LEVELS), (1, -1, 1 - levels[-1], 1 - LEVELS)):
        inner = min(max(4 * last, 2 * FEW), 0.5)
        size = abs(errors[end] - np.interp(0.5 + sign * (0.5 - inner), levels, errors)) / max(
            np.log(inner / last), 1
        )
        found += sign * size * np.log(np.maximum(last / tail, 1))
    return found


def _place_knots(values: Floats, count: int, weights: Floats | None = None) -> Floats:
    """At evenly spaced quantiles of the values."""
    levels = (np.arange(max(count, 1)) + 0.5) / max(count, 1)
    return np.unique(np.quantile(values, levels, weights=weights, method="inverted_cdf"))
