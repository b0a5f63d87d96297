"""Bounded losses, whose totals have many local minima. These find the global one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint.formula import Expr, Y
from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.scans import TIE, most_covered
from bestpoint.metrics.functionals.paths import best_path
from bestpoint.metrics.functionals.search import Functional
from bestpoint.metrics.loss import Loss, RowProgram
from bestpoint.metrics.sample import Sample


@dataclass(frozen=True)
class DataPoint(Functional):
    """A loss that is concave, on some scale, on either side of y. Then one of the values is optimal."""

    @property
    def words(self) -> str:
        return "the best of the observed values"

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        return sample.by_blocks(lambda part: _branch_and_bound(loss, part.merged()))

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        return best_path(loss, sample, np.unique(sample.y))


def _branch_and_bound(loss: Loss, sample: Sample) -> Floats:
    """Halve stretches of sorted values, and drop each that cannot hold the minimum.

    Over a stretch, the loss of the rows outside it is concave and so least at an end; the rows inside add
    at least nothing. That bound is tight to second order, so only a few stretches outlive each halving.
    """
    y = sample.y
    least = np.full(sample.runs, np.inf)
    tried = []

    def evaluate(rows: Ints, runs: Ints) -> Floats:
        totals = sample.totals(loss.value, y[rows], runs)
        np.minimum.at(least, runs, totals)
        tried.append((runs, y[rows], totals))
        return totals

    runs, ends = np.arange(sample.runs), np.array([sample.starts[:-1], sample.starts[1:] - 1])
    totals = evaluate(ends.ravel(), np.tile(runs, 2)).reshape(2, -1)
    while (wide := (ends[1] - ends[0] > 1) & (y[ends[1]] > y[ends[0]])).any():
        runs, ends, totals = runs[wide], ends[:, wide], totals[:, wide]
        inside = sample.range_totals(
            loss.value, y[ends.ravel()], np.tile(ends[0], 2), np.tile(ends[1] + 1, 2)
        )
        open_ = (totals - inside.reshape(2, -1)).min(axis=0) <= least[runs] * (1 + 10 * TIE)
        runs, ends, totals = runs[open_], ends[:, open_], totals[:, open_]
        middles = ends.sum(axis=0) // 2
        ends, totals = _halves(ends, middles), _halves(totals, evaluate(middles, runs))
        runs = np.tile(runs, 2)
    best = np.full(sample.runs, np.inf)
    for runs, values, totals in tried:
        np.minimum.at(best, runs, np.where(totals <= least[runs] * (1 + TIE), values, np.inf))
    return best


def _halves(ends: NDArray[Any], middles: NDArray[Any]) -> NDArray[Any]:
    return np.array([np.append(ends[0], middles), np.append(middles, ends[1])])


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
        return self.relative * (1 + TIE) * abs(y) if self._is_relative else self.absolute * (1 + TIE)  # type: ignore[return-value]

    @property
    def _is_relative(self) -> bool:
        return isinstance(self.relative, Expr) or self.relative > 0

    def _reaches(self, sample: Sample) -> Floats:
        return self.reach(sample.y)

    def for_columns(self, loss: Loss) -> Functional:
        return RowWindow(half_width=self.reach(Y))  # type: ignore[arg-type]

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        def sweep(part: Sample) -> Floats:  # both ends rise with y, so one sort serves
            ordered = Sample(part.y, part.w, part.starts).sorted()
            ends = (ordered.y, ordered.compact_weights)
            return most_covered(
                *ends, *ends, part.starts, self.relative * (1 + TIE), self.absolute * (1 + TIE)
            )

        return sample.by_blocks(sweep)

    def scale(self, loss: Loss, sample: Sample) -> Floats:
        assert sample.p is not None
        return _sweep(sample, sample.y / sample.p, self._reaches(sample) / abs(sample.p))

    def shift(self, loss: Loss, sample: Sample) -> Floats:
        assert sample.p is not None
        return _sweep(sample, sample.y - sample.p, self._reaches(sample))

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        reach = self._reaches(sample)
        ends = np.unique(np.append(sample.y - reach, sample.y + reach))
        opens = np.unique(sample.y - reach)
        following = ends[np.minimum(ends.searchsorted(opens) + 1, len(ends) - 1)]
        # Any value can slide down to just past an opening and lose no hit. The window of a zero is one point.
        return best_path(loss, sample, np.union1d(opens / 2 + following / 2, sample.y[reach == 0]))


@dataclass(frozen=True, eq=False, kw_only=True)
class RowWindow(Window):
    """A hit rate whose window reads columns."""

    half_width: Expr

    def _reaches(self, sample: Sample) -> Floats:
        return RowProgram(self.half_width)(y=sample.y, **sample.columns)  # type: ignore[no-any-return]

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        return _sweep(sample, sample.y, self._reaches(sample))


def _sweep(sample: Sample, centres: Floats, reach: Floats) -> Floats:
    opens, closes = (
        Sample(ends, sample.w, sample.starts).sorted() for ends in (centres - reach, centres + reach)
    )
    return most_covered(
        opens.y, opens.compact_weights, closes.y, closes.compact_weights, sample.starts, 0.0, 0.0
    )
