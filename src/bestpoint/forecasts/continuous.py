"""The numeric route: the optimum of any loss under a law that has a density, and perhaps some atoms."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from bestpoint.forecasts.base import Law
from bestpoint.forecasts.ensembles import Members
from bestpoint.forecasts.quadrature import Quadrature
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Sample
from bestpoint.metrics.functionals import DataPoint, Huber
from bestpoint.metrics.roots import find_roots
from bestpoint.metrics.sample import Term
from bestpoint.parallel import blocks

CACHED_INTEGRALS = 512  # integrals, whose nodes then fit in the cache
NEGLIGIBLE_MASS = 1e-9  # a node with less mass does not help to find where to start
SLOPE_STEP = 1e-4  # of the law's width: the step over which the expected loss gives its slope
MAX_STRIDES = 100
TOLERANCE = 1e-8  # of a root's bracket
ROUNDING = 1e-14  # a smaller share of the expected loss is no gain
MARK_SCORES = np.linspace(-2.4, 2.4, 13)
Rising = Callable[[Floats, Ints], Floats]


class Continuous(Law):
    """Outcomes that rise with some variable t. In each array, the last axis runs over the forecasts."""

    @abstractmethod
    def curve(self, t: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The outcome at `t`, and the density of `t`."""

    @abstractmethod
    def place(self, y: Floats, rows: Ints) -> Floats:
        """The t at which the outcome reaches `y`."""

    @abstractmethod
    def edges(self) -> Floats:
        """The t that bound the first panels; see `Quadrature`."""

    @property
    @abstractmethod
    def atoms(self) -> tuple[Floats, Floats]:
        """Outcomes outside the panels, and their probabilities."""

    @property
    @abstractmethod
    def marks(self) -> Floats:
        """Rising outcomes across each law, such as its quantiles at the normal scores `MARK_SCORES`."""

    @cached_property
    def quadrature(self) -> Quadrature:
        return Quadrature(self.curve, self.edges().T)

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        values, masses = self.atoms

        def mean(c: Floats, rows: Ints) -> Floats:
            kinks = self.place(self._kinks(c, rows), rows)
            losses = term(y=values[:, rows], c=c, **self.task.columns_at(rows))
            lumps = np.where(masses[:, rows] > 0, losses * masses[:, rows], 0)
            return self.quadrature.integrate(
                lambda y, k: term(y=y, c=c[k], **self.task.columns_at(rows[k])), rows, kinks, lumps
            )

        return np.concatenate(
            [at[:0], *(mean(at[part], which[part]) for part in blocks(len(at), size=CACHED_INTEGRALS))]
        )

    def landmarks(self) -> Floats:
        if not self.task.is_hit_rate:
            return self.marks.T
        # The best window can have an atom at its very end.
        reach = self.task.reach(self.marks, np.arange(self.size)) * (1 - 1e-9)
        return np.vstack([self.marks - reach, self.marks, self.marks + reach]).T

    def optimum(self) -> Floats:
        """Solve on the nodes as on a sample, which finds the right valley, and then descend it exactly."""
        metric, rows = self.task.metric, np.arange(self.size)
        start = Members(self.task, self._nodes()).optimum()
        if self.task.is_convex:
            identification = self.task.identification
            return _crossing(lambda c, k: self.expect(identification, c, k), start, *self._scales(start))
        if not isinstance(metric.functional, DataPoint):  # a loss with jumps can slip between the nodes
            start = self._better(start, self.best_of(self.landmarks(), rows))
        width, room = self._scales(start)

        def slope(c: Floats, k: Ints) -> Floats:
            step = SLOPE_STEP * np.minimum(width[k], c - start[k] + room[k])
            return self.risk(c + step, k) - self.risk(c - step, k)

        best = self._better(start, _crossing(slope, start, width, room))
        # An infinite expected loss can vanish at one useless point, as MAPE's does at 0.
        return np.where(np.isfinite(self.risk(best, rows) + self.risk(self.marks[-1], rows)), best, np.nan)

    def _better(self, held: Floats, rival: Floats) -> Floats:
        before, after = (self.risk(points, np.arange(self.size)) for points in (held, rival))
        return np.where(after + ROUNDING * abs(after) < before, rival, held)

    def _nodes(self) -> Sample:
        values, masses = self.atoms
        laws = np.broadcast_to(self.quadrature.laws, self.quadrature.y.shape), np.indices(values.shape)[1]
        codes, y, w = (
            np.append(nodes.T, atoms.T)
            for nodes, atoms in (laws, (self.quadrature.y, values), (self.quadrature.masses, masses))
        )
        return Sample.grouped(codes[w > NEGLIGIBLE_MASS], y[w > NEGLIGIBLE_MASS], w[w > NEGLIGIBLE_MASS])

    def _scales(self, start: Floats) -> tuple[Floats, Floats]:
        """The width of each law, and the room below `start` within which its optimum must lie."""
        lowest = np.where((self.marks[0] >= 0) & (start > 0), 0, self.task.metric.predictions.edge)
        lower, upper = self.marks[[len(self.marks) // 3, 2 * len(self.marks) // 3]]
        widths = [upper - lower, abs(upper) + abs(start), abs(self.marks).max(axis=0)]  # an atom has no width
        return np.select([width > 0 for width in widths], widths, 1.0), start - lowest

    def _kinks(self, c: Floats, rows: Ints) -> Floats:
        """The outcomes at which the loss is known not to be smooth. The quadrature finds any others."""
        if self.task.is_hit_rate:
            margin, at_one = self.task.reach(np.array([0 * c, 0 * c + 1]), rows)
            share = at_one - margin
            return np.array([(c - margin) / (1 + share), (c + margin) / (1 - share)])
        if isinstance(huber := self.task.functional, Huber):
            return np.array([c - huber.delta, c + huber.delta])
        return c[None]


def _crossing(rising: Rising, start: Floats, width: Floats, room: Floats) -> Floats:
    """Where `rising` turns positive, found by ever longer strides from `start`. NaN if it never does."""
    side = np.sign(rising(start, np.arange(len(start))))
    near, far, stride = start.copy(), start.copy(), np.minimum(width, room) / 16
    going = np.flatnonzero(abs(side) == 1)
    for _ in range(MAX_STRIDES):
        if not len(going):
            break
        down = np.where(np.isinf(room), start - stride, (start - room) + room / (1 + stride / room))
        near[going], far[going] = far[going], np.where(side > 0, down, start + stride)[going]
        going, stride = going[np.sign(rising(far[going], going)) == side[going]], 4 * stride
    # What stays positive all the way down to the edge is level there but for rounding.
    side[going[(side[going] > 0) & np.isfinite(room[going])]] = 0
    found = np.where(side == 0, start, np.nan)
    rows = np.flatnonzero((near != far) & (side != 0))
    low, high, ones = np.minimum(near, far)[rows], np.maximum(near, far)[rows], np.ones(len(rows))

    def between(share: Floats, k: Ints | slice) -> Floats:
        """From 1 to 2 across the bracket, so that the tolerance is a share of it even at a root of 0."""
        return (2 - share) * low[k] + (share - 1) * high[k]

    shares = find_roots(lambda share, k: rising(between(share, k), rows[k]), ones, 2 * ones, TOLERANCE)
    found[rows] = between(shares, slice(None))
    return found
