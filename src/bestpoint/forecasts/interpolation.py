"""The law that runs through given quantiles."""

from functools import cached_property

import numpy as np
from scipy.special import erfcx, ndtr, ndtri, ndtri_exp

from bestpoint.forecasts.continuous import MARK_SCORES, Continuous
from bestpoint.forecasts.ratios import ratio_optima
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics.functionals import DataPoint, Mean, Quantile
from bestpoint.metrics.functionals.tilted import IDENTITY

# Each count up to here is an atom. Above, rounding hardly matters, though a hit rate feels it for longer.
SMALL_COUNTS, SMALL_COUNTS_FOR_HITS = 32, 128
TAIL = np.array([3.0, 4.5, 6.5, 10, 20, 21])  # normal scores that divide a tail into panels
INFINITE_SCORE = 1e3  # stands for an infinite normal score
ROOT_TWO_PI = np.sqrt(2 * np.pi)


class Interpolated(Continuous):
    """Straight pieces through the sorted `values`, one column for each forecast, and a tail on either side.

    The share `zero` of each law is an atom at 0, and `levels` are those of the rest. With `counts`,
    outcomes are rounded to whole numbers. This class is the linear CDF: t is the level, and tails are flat.
    """

    def __init__(self, task: Task, values: Floats, levels: Floats, zero: float, counts: bool) -> None:
        super().__init__(task, values.shape[1])
        self.values, self.levels, self.zero, self.counts = values, levels, zero, counts
        self.knots = self.from_level(levels)
        self.anchors = np.append(0, np.arange(len(levels)))  # the knot on which each piece hangs
        self.heights = self.height(values)
        inner = np.diff(self.heights, axis=0) / np.diff(self.knots)[:, None]
        first, last = self.tail_slopes(inner) if len(inner) else np.zeros((2, self.size))
        self.slopes = np.vstack([first, inner, last])

    def from_level(self, level: Floats) -> Floats:
        return level

    def to_level(self, t: Floats) -> Floats:
        return t.clip(0, 1)

    def density(self, t: Floats) -> Floats:
        return np.ones(t.shape)

    def centroids(self, bounds: Floats) -> Floats:
        """The mean of t between each two `bounds`."""
        return bounds[1:] / 2 + bounds[:-1] / 2

    def bounds(self) -> Floats:
        return np.r_[0, 0, self.knots, 1, 1]  # type: ignore[no-any-return]

    def height(self, y: Floats) -> Floats:
        """The scale of the outcome on which the pieces are straight."""
        return y

    def raised(self, y: Floats, rise: Floats) -> Floats:
        return y + rise

    def tail_slopes(self, inner: Floats) -> Floats:
        return np.zeros((2, self.size))

    def curve(self, t: Floats, rows: Ints) -> tuple[Floats, Floats]:
        piece = self.knots.searchsorted(t[len(t) // 2], side="right")  # a panel lies within one piece
        return self._outcome(t, piece, rows), self.density(t) * self._share[rows]

    def place(self, y: Floats, rows: Ints) -> Floats:
        piece = (self.values[:, None, rows] < y).sum(axis=0)
        anchor = self.anchors[piece]
        run = (self.height(y) - self.heights[anchor, rows]) / self.slopes[piece, rows]
        run = np.nan_to_num(run, nan=-INFINITE_SCORE).clip(-INFINITE_SCORE, INFINITE_SCORE)
        return self.knots[anchor] + run  # type: ignore[no-any-return]

    def edges(self) -> Floats:
        bounds = self.bounds()[:, None]
        return np.broadcast_to(np.clip(bounds, self._cuts[-1], bounds[-1]), (len(bounds), self.size))

    @cached_property
    def atoms(self) -> tuple[Floats, Floats]:
        masses = np.diff(self.to_level(self._cuts), axis=0, prepend=0) * self._share
        masses[0] = masses[0] + self.zero if self.task.metric.actuals.holds_zero else 0
        return np.indices(masses.shape, dtype=np.float64)[0], masses

    @cached_property
    def marks(self) -> Floats:
        return np.array([self._quantile(level) for level in ndtr(MARK_SCORES)])

    def landmarks(self) -> Floats:
        if not self.counts:
            return super().landmarks()
        counts = self.atoms[0].clip(np.floor(self.marks[0]), np.ceil(self.marks[-1]))
        return np.hstack([counts.T, np.rint(self.marks.T)])

    def optimum(self) -> Floats:
        match self.task.functional:
            case Quantile(beta=0, tau=tau) if not self.counts:
                zero = self.zero * self.task.metric.actuals.holds_zero
                return np.where(tau > zero, self._quantile((tau - zero) / (1 - zero)), 0)
            case Mean(beta=0, link=link) if link == IDENTITY and not self.counts:
                bounds = np.r_[
                    -INFINITE_SCORE, self.knots, INFINITE_SCORE
                ]  # a straight piece's mean lies at its centroid
                rises = self.slopes * (self.centroids(bounds) - self.knots[self.anchors])[:, None]
                return self._share * (np.diff(self.to_level(bounds)) @ (self.values[self.anchors] + rises))  # type: ignore[no-any-return]
        return super().optimum()

    @cached_property
    def _cuts(self) -> Floats:
        """The t up to which outcomes are 0, 1, 2 and so on. The continuous part begins at the last."""
        if not self.counts:
            return np.full((1, 1), -INFINITE_SCORE)
        last = SMALL_COUNTS_FOR_HITS if self.task.is_hit_rate else SMALL_COUNTS
        return self.place(np.arange(0.5, last + 1, dtype=np.float64)[:, None], np.arange(self.size))

    @cached_property
    def _share(self) -> Floats:
        """The factor on all mass off zero, which is all that is left where zeros are skipped."""
        if self.task.metric.actuals.holds_zero:
            return np.full(self.size, 1 - self.zero)
        return np.ones(self.size) / (1 - self.to_level(self._cuts[0]))

    def _quantile(self, level: Floats | float) -> Floats:
        t = self.from_level(np.array(level))
        near = self.knots[self.knots[:-1].searchsorted(t - 1e-12)]
        t = np.where(abs(t - near) < 1e-12, near, t)  # a given level returns its quantile to the last digit
        return self._outcome(t, self.knots.searchsorted(t, side="right"), np.arange(self.size))

    def _outcome(self, t: Floats, piece: Ints | np.intp, rows: Ints) -> Floats:
        anchor = self.anchors[piece]
        return self.raised(self.values[anchor, rows], self.slopes[piece, rows] * (t - self.knots[anchor]))


class Probit(Interpolated):
    """Outcomes against normal scores, with the outermost slopes continued. Exact for a normal law."""

    def from_level(self, level: Floats) -> Floats:
        return ndtri(level)  # type: ignore[no-any-return]

    def to_level(self, t: Floats) -> Floats:
        return ndtr(t)  # type: ignore[no-any-return]

    def density(self, t: Floats) -> Floats:
        return np.exp(-0.5 * t * t) / ROOT_TWO_PI  # type: ignore[no-any-return]

    def centroids(self, bounds: Floats) -> Floats:
        return -np.diff(self.density(bounds)) / np.diff(ndtr(bounds))  # type: ignore[no-any-return]

    def bounds(self) -> Floats:
        return np.union1d(self.knots, np.r_[-TAIL, TAIL])

    def tail_slopes(self, inner: Floats) -> Floats:
        return inner[[0, -1]]


class ProbitLog(Probit):
    """Log outcomes against normal scores. Exact for a lognormal law, and its moments have closed forms."""

    def height(self, y: Floats) -> Floats:
        return np.log(y)

    def raised(self, y: Floats, rise: Floats) -> Floats:
        return y * np.exp(rise)

    def tail_slopes(self, inner: Floats) -> Floats:
        """Capped, since one quantile near zero would otherwise drag MAPE's optimum to nothing."""
        ends = inner[[0, -1]]
        steep = np.flatnonzero(ends.max(axis=0) > 1)
        ends[:, steep] = np.minimum(ends[:, steep], np.maximum(1, np.median(inner[:, steep], axis=0)))
        return ends

    def optimum(self) -> Floats:
        match self.task.functional:
            case Quantile(beta=beta, tau=tau) if beta or self.counts:
                return self._tilted_quantile(beta, tau)
            case Mean(beta=beta, link=link) if link == IDENTITY:
                above, below = (self._tilted(power)[0].sum(axis=0) for power in (beta + 1, beta))
                return self.values[-1] * (above / below)  # type: ignore[no-any-return]
            case DataPoint() if self.task.metric.loss.degree == 0 and not self.counts:
                return self._ratio_optima()
        return super().optimum()

    def _ratio_optima(self) -> Floats:
        metric = self.task.metric

        def outcome(t: Floats, rows: Ints) -> Floats:
            return self._outcome(t, self.knots.searchsorted(t, side="right"), rows)

        zero = self.zero * metric.actuals.holds_zero
        points = ratio_optima(metric.loss, outcome, self.knots, self.size, zero)
        if len(left := np.flatnonzero(np.isnan(points))):
            rest = ProbitLog(self.task.take(left), self.values[:, left], self.levels, self.zero, self.counts)
            points[left] = Continuous.optimum(rest)
        return points

    def _tilted(self, beta: float) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean of (y / highest quantile) ** beta over each atom, and then over each piece.

        The tilt turns a piece into part of a normal curve about `centre`, of total area exp(`log_area`).
        Also returns these two, and the area from that curve's nearer end to the start of the piece,
        which is negative from the upper end. Mills' ratio keeps steep pieces from overflowing.
        """
        bounds = np.maximum(np.r_[-INFINITE_SCORE, self.knots, INFINITE_SCORE][:, None], self._cuts[-1])
        centre = beta * self.slopes + 0.0  # never -0, whose sign would put a flat piece on the wrong side
        offset = (
            beta * (self.heights - self.heights[-1])[self.anchors] - centre * self.knots[self.anchors, None]
        )
        offset += np.log(self._share)

        def from_end(z: Floats) -> Floats:
            area = np.exp(offset + z * (centre - z / 2)) * erfcx(abs(z - centre) * np.sqrt(0.5))
            return np.copysign(area / 2, centre - z)  # type: ignore[no-any-return]

        log_area, before = offset + centre * centre / 2, from_end(bounds[:-1])
        peaks = (bounds[:-1] <= centre) & (centre < bounds[1:])
        pieces = from_end(bounds[1:]) - before + np.where(peaks, np.exp(log_area), 0)
        pieces = np.where(bounds[1:] > bounds[:-1], pieces, 0)  # a piece that lies among the counts is gone
        values, masses = self.atoms
        lumps = np.where(masses > 0, masses * (values / self.values[-1]) ** beta, 0)
        return np.vstack([lumps, pieces]), centre, log_area, before

    def _tilted_quantile(self, beta: float, tau: float) -> Floats:
        parts, centre, log_area, before = self._tilted(beta)
        rows, running = np.arange(self.size), parts.cumsum(axis=0)
        target, lumps = tau * running[-1], len(parts) - len(centre)
        part = (running < target).sum(axis=0)
        piece = np.maximum(part - lumps, 0)
        start = before[piece, rows]
        area = abs(start + (target - running[part, rows] + parts[part, rows]))
        distance = ndtri_exp(np.minimum(np.log(area) - log_area[piece, rows], 0))
        z = centre[piece, rows] + np.where(np.signbit(start), -distance, distance)
        bounds = np.r_[-INFINITE_SCORE, self.knots, INFINITE_SCORE]
        y = np.where(part < lumps, part, self._outcome(z.clip(bounds[piece], bounds[piece + 1]), piece, rows))
        return np.where(np.isfinite(target), np.floor(y + 0.5) if self.counts else y, np.nan)
