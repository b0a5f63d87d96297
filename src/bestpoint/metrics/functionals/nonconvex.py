"""Bounded losses, whose totals have many local minima. These find the global one."""

from dataclasses import dataclass

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.scans import TIE, most_covered
from bestpoint.metrics.functionals.paths import best_path
from bestpoint.metrics.functionals.search import Functional
from bestpoint.metrics.loss import Loss
from bestpoint.metrics.sample import Sample


@dataclass(frozen=True)
class DataPoint(Functional):
    """A loss that is concave, on some scale, on either side of y. Then one of the values is optimal."""

    @property
    def words(self) -> str:
        return "the best of the observed values"

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        return sample.by_blocks(lambda part: _branch_and_bound(loss, part.distinct()))

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        return best_path(loss, sample, np.unique(sample.y))


def _branch_and_bound(loss: Loss, sample: Sample) -> Floats:
    """Halve stretches of sorted values, and drop each that cannot hold the minimum.

    Over a stretch, the loss of the rows outside it is concave and so least at an end; the rows inside add
    at least nothing. That bound is tight to second order, so only a few stretches outlive each halving.
    """
    y = sample.y
    totals, least = np.full(len(y), np.inf), np.full(sample.runs, np.inf)

    def evaluate(rows: Ints, runs: Ints) -> None:
        totals[rows] = sample.totals(loss.value, y[rows], runs)
        np.minimum.at(least, runs, totals[rows])

    runs, lows, highs = np.arange(sample.runs), sample.starts[:-1], sample.starts[1:] - 1
    evaluate(np.append(lows, highs), np.tile(runs, 2))
    while (wide := highs - lows > 1).any():
        runs, lows, highs = runs[wide], lows[wide], highs[wide]
        ends = np.append(lows, highs)
        outside = totals[ends] - sample.range_totals(
            loss.value, y[ends], np.tile(lows, 2), np.tile(highs + 1, 2)
        )
        open_ = outside.reshape(2, -1).min(axis=0) <= least[runs] * (1 + 10 * TIE)
        runs, lows, highs = runs[open_], lows[open_], highs[open_]
        middles = (lows + highs) // 2
        evaluate(middles, runs)
        runs, lows, highs = np.tile(runs, 2), np.append(lows, middles), np.append(middles, highs)
    return sample.reduce(np.minimum, np.where(totals <= sample.spread(least) * (1 + TIE), y, np.inf))


@dataclass(frozen=True)
class Window(Functional):
    """A hit rate: a row is hit by any c within `relative` * |y| + `absolute` of y."""

    relative: float = 0.0
    absolute: float = 0.0

    @property
    def words(self) -> str:
        return "the point that hits the most rows"

    def reach(self, y: Floats) -> Floats:
        """The half-width, of an array or a formula. The slack keeps 90 * 1.1 and 110 * 0.9 touching."""
        return self.relative * (1 + TIE) * abs(y) if self.relative else self.absolute * (1 + TIE)  # type: ignore[return-value]

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        def sweep(part: Sample) -> Floats:  # both ends rise with y, so one sort serves
            ordered = Sample(part.y, part.w, part.starts).sorted()
            y, reach, weights = ordered.y, self.reach(ordered.y), ordered.weights
            return most_covered(y - reach, weights, y + reach, weights, part.starts)

        return sample.by_blocks(sweep)

    def scale(self, loss: Loss, sample: Sample) -> Floats:
        assert sample.p is not None
        return _sweep(sample, sample.y / sample.p, self.reach(sample.y) / abs(sample.p))

    def shift(self, loss: Loss, sample: Sample) -> Floats:
        assert sample.p is not None
        return _sweep(sample, sample.y - sample.p, self.reach(sample.y))

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        reach = self.reach(sample.y)
        ends = np.unique(np.append(sample.y - reach, sample.y + reach))
        opens = np.unique(sample.y - reach)
        following = ends[np.minimum(ends.searchsorted(opens) + 1, len(ends) - 1)]
        # Any value can slide down to just past an opening and lose no hit. The window of a zero is one point.
        return best_path(loss, sample, np.union1d(opens / 2 + following / 2, sample.y[reach == 0]))


def _sweep(sample: Sample, centres: Floats, reach: Floats) -> Floats:
    opens, closes = (
        Sample(ends, sample.w, sample.starts).sorted() for ends in (centres - reach, centres + reach)
    )
    return most_covered(opens.y, opens.weights, closes.y, closes.weights, sample.starts)
