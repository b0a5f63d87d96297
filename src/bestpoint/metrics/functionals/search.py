"""The general functional: a search that assumes nothing about the loss. The others refine it."""

from dataclasses import dataclass, replace

import numpy as np

from bestpoint.errors import NoOptimumError
from bestpoint.formula import Expr
from bestpoint.formula.analysis import derivative
from bestpoint.inputs import Floats
from bestpoint.metrics.functionals.paths import best_path, split_by_slope
from bestpoint.metrics.loss import Loss
from bestpoint.metrics.roots import find_roots
from bestpoint.metrics.sample import Sample

GRID_WORK = 400_000  # losses to spend on one round of a grid, within the bounds below
GRID_POINTS = (16, 1024)
PATH_WORK = 50_000_000  # losses to spend on the candidates of a monotone fit
ROUNDING = 4e-15  # totals within this share of each other are tied
OUTWARD = np.array([1e-2, 1, 1e2, 1e6])  # how far beyond the data to look, in multiples of its size


@dataclass(frozen=True)
class Functional:
    """Each method takes a sample and answers for every run in it."""

    @property
    def words(self) -> str:
        """What the optimum is, for a reader."""
        return "found by search"

    def identification(self, loss: Loss) -> Expr:
        """V(y, c), whose weighted sum turns from negative to positive at the optimum."""
        return derivative(loss.formula)

    def for_columns(self, loss: Loss) -> "Functional":
        """A functional that stays exact when this one's parameters differ from row to row."""
        return Functional()

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        """The c with the least total loss."""
        return self.search(loss, sample, sample.y)

    def scale(self, loss: Loss, sample: Sample) -> Floats:
        """The k for which k * p has the least total loss. No p is zero."""
        assert sample.p is not None
        ratios = sample.y / sample.p
        if loss.degree is None or sample.p.min() < 0:
            return self.search(loss.of_factor, sample, ratios)
        weights = sample.weighted(tilt(sample, sample.p, loss.degree)) if loss.degree else sample.w
        return self.solve(loss, replace(sample, y=ratios, w=weights, p=None))

    def shift(self, loss: Loss, sample: Sample) -> Floats:
        """The b for which p + b has the least total loss."""
        assert sample.p is not None
        return self.search(loss.of_offset, sample, sample.y - sample.p)

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        """The non-decreasing values with the least total loss.

        Splitting by slope is exact for a convex loss, and the best path is exact among its candidates.
        """
        values = np.unique(sample.y)
        count = int(np.clip(PATH_WORK // len(sample.y), 32, 2 * len(values) - 1))
        candidates = np.interp(np.linspace(0, len(values) - 1, count), np.arange(len(values)), values)
        fits = [split_by_slope(loss.slope, sample), best_path(loss, sample, candidates)]
        fits += [np.maximum.accumulate(self._solve_levels(loss, sample, fit)) for fit in fits]
        return min(fits, key=lambda fit: np.nan_to_num(sample.totals(loss.value, fit).sum(), nan=np.inf))

    def _solve_levels(self, loss: Loss, sample: Sample, fit: Floats) -> Floats:
        edges = np.flatnonzero(np.diff(fit, prepend=-np.inf, append=np.inf))
        return self.solve(loss, replace(sample, starts=sample.starts[edges])).repeat(np.diff(edges))

    def search(self, loss: Loss, sample: Sample, hits: Floats) -> Floats:
        """Minimise over c by ever finer grids, then the slope's root. `hits` has each row's perfect c."""
        points = int(np.clip(GRID_WORK // len(hits), *GRID_POINTS))
        ordered = Sample(hits, None, sample.starts).sorted().y
        steps = np.linspace(0, 1, min(points, sample.sizes.max()))
        grid = ordered[sample.starts[:-1, None] + np.rint(steps * (sample.sizes[:, None] - 1)).astype(int)]
        first, last = grid[:, :1], grid[:, -1:]
        span = np.maximum(abs(first), abs(last)) + ((first == 0) & (last == 0))
        between = grid[:, 1:] / 2 + grid[:, :-1] / 2 if grid.shape[1] < points else grid[:, :0]
        decades = np.geomspace(1e-9, 0.5, min(points // 4, 128))  # a minimum can lie far below every hit
        outside = [first - span * OUTWARD, first / (1 + OUTWARD), last * decades, last + span * OUTWARD]
        low, best, high, level_until = _narrow(loss, sample, np.sort(np.hstack([grid, between, *outside])))
        middle = np.where(level_until - best > 1e-9 * abs(best), best / 2 + level_until / 2, np.nan)
        if np.isinf(high - low).any():
            raise NoOptimumError(
                "The loss has no minimum: it keeps falling, or is undefined, far from the data."
            )
        for _ in range(2):
            finer = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, min(points // 2, 65))
            below, best, above, _ = _narrow(loss, sample, np.sort(np.column_stack([finer, best])))
            low, high = np.maximum(low, below), np.minimum(high, above)
        roots = find_roots(lambda at, runs: sample.totals(loss.slope, at, runs), low, high)
        least = sample.totals(loss.value, best)
        for point in (roots, middle):
            as_good = sample.totals(loss.value, point) <= least + ROUNDING * abs(least)
            best = np.where(as_good & ~np.isnan(point), point, best)
        return best


def _narrow(loss: Loss, sample: Sample, grid: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The lowest best point in each sorted row of `grid`, between its neighbours; and how far it ties."""
    runs = np.arange(sample.runs)
    totals = sample.totals(loss.value, grid.ravel(), runs.repeat(grid.shape[1])).reshape(grid.shape)
    totals[np.isnan(totals)] = np.inf
    least = totals.min(axis=1, keepdims=True)
    tied = totals <= least + ROUNDING * abs(least)
    best = grid[runs, tied.argmax(axis=1), None]
    worse_from = np.where(~tied & (grid > best), grid, np.inf).min(axis=1, keepdims=True)
    level_until = np.where(grid < worse_from, grid, -np.inf).max(axis=1)
    low = np.where(grid < best, grid, -np.inf).max(axis=1)
    return low, best[:, 0], np.where(grid > best, grid, np.inf).min(axis=1), level_until


@np.errstate(all="ignore")
def tilt(sample: Sample, values: Floats, power: float) -> Floats:
    """|values| ** power, relative to each run's largest such term so that it cannot overflow."""
    sizes = abs(values)
    return relative_power(
        sizes, sample.spread(sample.reduce(np.maximum if power > 0 else np.minimum, sizes)), power
    )


def relative_power(sizes: Floats, reference: Floats | float, power: float) -> Floats:
    """(sizes / reference) ** power, written over `sizes`."""
    top, bottom = (sizes, reference) if power > 0 else (reference, sizes)
    np.divide(top, bottom, out=sizes)
    if abs(power) != 1:
        sizes **= abs(power)
    return sizes
