"""SciPy's continuous distributions as laws."""

from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr, ndtri

from bestpoint.forecasts.continuous import MARK_SCORES, Continuous
from bestpoint.forecasts.handles import Handle
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics.sample import Term

BODY = np.array([-4.0, -3, -2, -1, 0, 1, 2, 3, 4])  # normal scores that divide the body into panels
NEAREST, FARTHEST = np.log(1e-290), np.log(1e150)  # distances from an end of the support
CLOSEST_SHARE = 1e-10  # closer than this share to an end that is not zero, x has too few digits left


class Density(Continuous):
    """Laws whose supports, from `low` to `high` in x, have the same finite ends.

    t is the log distance from a finite end, the logit between two, and the arcsinh with none. On these
    scales a power-law tail, or a pole at an end, is a plain exponential decay.
    """

    def __init__(self, task: Task, handle: Handle, rows: Ints, support: Floats, ends: Floats) -> None:
        super().__init__(task, len(rows))
        self.handle, self.rows, self.ends = handle, rows, ends
        self.low, self.high = support
        self.loc, self.scale = handle.loc[rows], handle.scale[rows]
        self.finite = tuple(np.isfinite(support[:, 0]).tolist())

    def curve(self, t: Floats, rows: Ints) -> tuple[Floats, Floats]:
        x, y, slope = self._unfold(t, rows)
        return y, np.exp(self.handle.call("logpdf", self.rows[rows], x) + np.log(slope))

    def place(self, y: Floats, rows: Ints) -> Floats:
        if any(self.finite):
            first, last = self.ends[:, rows]
            return self._fold((y - first) / self.scale[rows], (last - y) / self.scale[rows])
        centre, width = self._body[:, rows]
        return np.arcsinh(((y - self.loc[rows]) / self.scale[rows] - centre) / width)  # type: ignore[no-any-return]

    def edges(self) -> Floats:
        first, last = self._limits
        body = self.place(self._quantiles(BODY), np.arange(self.size))
        body = np.sort(np.nan_to_num(body).clip(first + 1, last - 1), axis=0)
        steps = np.array([1e-3, 1e-2, 0.1, 1])[:, None]
        lower, upper = body[0] + (first + 1 - body[0]) * steps[::-1], body[-1] + (last - 1 - body[-1]) * steps
        before, after = np.where(self._open, self._limits, [lower[0], upper[-1]])
        return np.vstack([before, lower, body, upper, after])

    @cached_property
    def atoms(self) -> tuple[Floats, Floats]:
        """What lies between the last panel and a finite end."""
        x, y, _ = self._unfold(self._limits + np.array([[1], [-1]]), np.arange(self.size))
        masses = np.zeros(x.shape)
        for end, method in enumerate(("cdf", "sf")):
            if self.finite[end]:
                masses[end] = np.where(self._open[end], 0, self.handle.call(method, self.rows, x[end]))
        return y, masses

    @cached_property
    def marks(self) -> Floats:
        return self._quantiles(MARK_SCORES)

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        return np.where(self._is_whole[which], super().expect(term, at, which), np.nan)

    @cached_property
    def _is_whole(self) -> Mask:
        """Whether the panels found all of the probability. No answer is given from part of it."""
        found = np.bincount(self.quadrature.laws, self.quadrature.masses.sum(axis=0), self.size)
        return abs(found + self.atoms[1].sum(axis=0) - 1) < 1e-5  # type: ignore[no-any-return]

    @cached_property
    def _open(self) -> Mask:
        """The ends towards which a loss can grow without bound."""
        return np.isinf(self.ends) | ((self.ends == 0) & (not self.task.metric.actuals.holds_zero))  # type: ignore[no-any-return]

    @cached_property
    def _limits(self) -> Floats:
        span = self.high - self.low if all(self.finite) else 1
        nearest = np.maximum(NEAREST, np.log(CLOSEST_SHARE * abs(np.array([self.low, self.high])) / span))
        return np.where(np.isinf(self.ends), -FARTHEST, nearest) * np.array([[1], [-1]])  # type: ignore[no-any-return]

    @cached_property
    def _body(self) -> Floats:
        lower, centre, upper = self._spread(np.array([[0.1], [0.5], [0.9]]))
        return np.array([centre, upper - lower])

    def _quantiles(self, scores: Floats) -> Floats:
        """Those of a mixture's components stand for its own: they are quicker, and miss no narrow peak."""
        levels = ndtr(scores)[:, None]
        parts = [part.icdf(levels) for part in self.handle.components]
        x = np.sort(np.vstack(parts), axis=0) if parts else self._spread(levels)
        return self.loc + self.scale * x

    def _spread(self, levels: Floats) -> Floats:
        """The quantiles of x. They only guide the panels, so a normal's will do where SciPy finds none."""
        x = self.handle.quantiles(self.rows, levels)
        if np.isnan(x).any():
            mean, deviation = (self.handle.call(moment, self.rows) for moment in ("mean", "std"))
            x = np.where(np.isnan(x), (mean + deviation * ndtri(levels)).clip(self.low, self.high), x)
        return x

    def _fold(self, above_low: Floats, below_high: Floats) -> Floats:
        logs = np.log(np.maximum([above_low, below_high], 0))
        return (logs[0] if self.finite[0] else 0) - (logs[1] if self.finite[1] else 0)  # type: ignore[return-value]

    def _unfold(self, t: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """x, the outcome and dx / dt. Outcomes are measured from the nearer end, to keep their digits."""
        low, high, scale = self.low[rows], self.high[rows], self.scale[rows]
        first, last = self.ends[:, rows]
        match self.finite:
            case True, True:
                up, down, lower = (high - low) * expit(t), (high - low) * expit(-t), t < 0
                y = np.where(lower, first + scale * up, last - scale * down)
                return np.where(lower, low + up, high - down), y, up * (down / (high - low))
            case True, False:
                up = np.exp(t)
                return low + up, first + scale * up, up
            case False, True:
                down = np.exp(-t)
                return high - down, last - scale * down, down
        centre, width = self._body[:, rows]
        x = centre + width * np.sinh(t)
        return x, self.loc[rows] + scale * x, width * np.cosh(t)
