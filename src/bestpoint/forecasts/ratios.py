"""A shortcut for bounded losses of the ratio y / c, such as sMAPE, under laws that are not very wide.

Such a loss is smooth in log y on either side of c. A fixed Gauss rule that is cut at c therefore gives the
slope of the expected loss to about five digits, and the forecasts of a batch share its nodes.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics.loss import Loss
from bestpoint.metrics.roots import find_roots
from bestpoint.metrics.sample import Term
from bestpoint.parallel import blocks

BRACKET = ndtri([[0.1], [0.9]])  # normal scores between which the minimum is sought
WIDEST_RATIO = 100  # of the outcomes at the ends of the bracket
LAST_SCORE, WIDEST_PANEL = 5.0, 1.3  # in normal scores
NODES, WEIGHTS = (part[:, None] for part in np.polynomial.legendre.leggauss(3))
NUDGE = 1e-12  # moves an outcome that equals c to its own side, so the slope rises steadily through an atom
CACHED_VALUES = 1 << 15

Outcome = Callable[[Floats, Ints], Floats]  # (normal score, forecast) -> the outcome there


def ratio_optima(loss: Loss, outcome: Outcome, knots: Floats, size: int, zero: float) -> Floats:
    """The optimum of each of `size` laws; NaN where one is too wide, or may have several minima.

    `outcome` is positive, and smooth between the `knots`. A further share `zero` of each law lies at 0.
    """
    rule = _Rule(outcome, knots, size)
    lowest, highest = outcome(BRACKET, np.arange(size))
    rows = np.flatnonzero(highest < WIDEST_RATIO * lowest)
    low, high = BRACKET.repeat(len(rows), axis=1) + LAST_SCORE  # the solver's tolerance is relative
    scores = find_roots(lambda at, k: rule.mean(loss.slope, at - LAST_SCORE, rows[k]), low, high, 1e-6)
    rows, scores = rows[~np.isnan(scores)], scores[~np.isnan(scores)] - LAST_SCORE
    alone = _is_only_minimum(loss, rule, knots, scores, rows)
    rows, scores = rows[alone], scores[alone]
    points = np.full(size, np.nan)
    points[rows] = outcome(scores, rows)
    if zero:
        at_zero = zero * loss(0.0, 0.0) + (1 - zero) * loss(1.0, 0.0)
        at_point = zero * loss(0.0, 1.0) + (1 - zero) * rule.mean(loss.value, scores, rows)
        points[rows[at_zero <= at_point]] = 0
    return points


def _is_only_minimum(loss: Loss, rule: "_Rule", knots: Floats, scores: Floats, rows: Ints) -> Mask:
    """Whether the expected loss rises away from `scores` at every knot.

    As c passes an outcome, that outcome's slope jumps up. Elsewhere it falls no faster than the loss's
    greatest curvature. That bound settles most knots, and the slope is worked out for the others.
    """
    logs, step = np.linspace(-10, 10, 2000, retstep=True)
    changes = np.diff(loss.slope(y=np.exp(-logs), c=1.0))
    jump, curvature = changes.max(), -changes.min() / step
    passed = ndtr(knots)[:, None] - ndtr(scores)
    distance = abs(np.log(rule.outcome(knots[:, None], rows) / rule.outcome(scores, rows)))
    knot, k = np.nonzero(curvature * distance > jump * abs(passed))
    falls = rule.mean(loss.slope, knots[knot], rows[k]) * passed[knot, k] < -1e-9
    return ~np.isin(np.arange(len(rows)), k[falls])


class _Rule:
    """Gauss nodes in panels of normal scores, none of which crosses a knot."""

    def __init__(self, outcome: Outcome, knots: Floats, size: int) -> None:
        ends = np.unique(np.r_[min(knots[0], -LAST_SCORE) - NUDGE, knots, LAST_SCORE])
        places = np.append(0, np.ceil(np.diff(ends) / WIDEST_PANEL).cumsum())
        self.outcome, self.edges = outcome, np.interp(np.arange(places[-1] + 1), places, ends)
        scores, masses = (part.T.reshape(-1, 1) for part in _nodes(self.edges[:-1], self.edges[1:]))
        self.panels = np.arange(len(scores))[:, None] // len(NODES)
        self.y, self.masses = outcome(scores, np.arange(size)), masses[:, 0]

    def mean(self, term: Term, cuts: Floats, rows: Ints) -> Floats:
        """The mean of `term` at y / c and 1, where c is the outcome at each row's score in `cuts`."""
        panel = self.edges.searchsorted(cuts) - 1
        c = self.outcome(cuts, rows)
        means = np.zeros(len(rows))
        for low, high, side in ((self.edges[panel], cuts, -NUDGE), (cuts, self.edges[panel + 1], NUDGE)):
            scores, masses = _nodes(low, high)
            means += (term(y=self.outcome(scores, rows) * ((1 + side) / c), c=1.0) * masses).sum(axis=0)
        for part in blocks(len(rows), size=max(1, CACHED_VALUES // len(self.y))):
            sides = np.sign(self.panels - panel[part])
            ratios = self.y.take(rows[part], axis=1) * (1 + NUDGE * sides) / c[part]
            means[part] += np.einsum("i,ij,ij->j", self.masses, term(y=ratios, c=1.0), abs(sides) + 0.0)
        return means


def _nodes(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The scores of each panel's nodes, down the first axis, and the probability that each stands for."""
    scores = (low + high) / 2 + NODES * ((high - low) / 2)
    densities = WEIGHTS * np.exp(-0.5 * scores * scores)
    return scores, densities * ((ndtr(high) - ndtr(low)) / densities.sum(axis=0))
