"""Means and quantiles under the extra weight |y| ** beta, which most metrics reward."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bestpoint.formula import C, Expr, Y, node
from bestpoint.inputs import Floats
from bestpoint.kernels.monotone import heap_quantiles, pool_means
from bestpoint.kernels.scans import quantile_intervals
from bestpoint.metrics.functionals.search import Functional, relative_power, tilt
from bestpoint.metrics.loss import Loss
from bestpoint.metrics.sample import Sample
from bestpoint.parallel import BLOCK, blocks, map_blocks

BRACKET_FROM = 30_000  # rows; a smaller sample is quicker to sort whole


class Link(NamedTuple):
    """The scale on which a loss measures errors. Both directions run on arrays and on formulas."""

    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    name: str


def same(values: Any) -> Any:
    return values


IDENTITY = Link(same, same, "")
LOG = Link(np.log, np.exp, "log")
LOG1P = Link(np.log1p, np.expm1, "log1p")


@dataclass(frozen=True, kw_only=True)
class Tilted(Functional):
    beta: float = 0.0
    link: Link = IDENTITY

    def weights(self, sample: Sample) -> Floats:
        """Each row's weight times |y| ** beta, up to a factor for each run."""
        return sample.weighted(tilt(sample, sample.y, self.beta)) if self.beta else sample.weights

    def shift(self, loss: Loss, sample: Sample) -> Floats:
        if not loss.sees_only_error:
            return super().shift(loss, sample)
        assert sample.p is not None
        return replace(self, beta=0).solve(
            loss, Sample(sample.y - sample.p, self.weights(sample), sample.starts)
        )

    def _weigher(self, sample: Sample) -> Callable[[Any], tuple[Floats, Floats]]:
        """The values and weights of any rows of one long run, on a common scale."""
        reference = 1.0
        if self.beta:
            extreme = np.max if self.beta > 0 else np.min
            reference = float(
                extreme(map_blocks(lambda rows: extreme(abs(sample.y[rows])), blocks(len(sample.y))))
            )

        @np.errstate(all="ignore")
        def weigh(rows: Any) -> tuple[Floats, Floats]:
            y = sample.y[rows].astype(np.float64, copy=False)
            weights = relative_power(abs(y), reference, self.beta) if self.beta else np.ones(len(y))
            return y, weights if sample.w is None else np.multiply(weights, sample.w[rows], out=weights)

        return weigh

    def _tilted(self, expr: Expr) -> Expr:
        return expr * abs(Y) ** self.beta if self.beta else expr

    def _weighted(self, statistic: str) -> str:
        power = "y" if abs(self.beta) == 1 else f"y^{abs(self.beta):g}"
        return f"{statistic} weighted by {'1/' * (self.beta < 0)}{power}" if self.beta else statistic


@dataclass(frozen=True)
class Mean(Tilted):
    @property
    def words(self) -> str:
        return self._weighted(f"mean on the {self.link.name} scale" if self.link.name else "mean")

    def identification(self, loss: Loss) -> Expr:
        return self._tilted(self.link.forward(C) - self.link.forward(Y))

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        return sample.by_blocks(self._means)

    @np.errstate(invalid="ignore")
    def _means(self, sample: Sample) -> Floats:
        if sample.runs == 1:
            weigh = self._weigher(sample)

            def sums(rows: slice) -> Floats:
                y, weights = weigh(rows)
                return np.array([[np.einsum("i,i", self.link.forward(y), weights)], [weights.sum()]])

            total, weight = sum(map_blocks(sums, blocks(len(sample.y))), np.zeros((2, 1)))
        else:
            weights = self.weights(sample)
            total, weight = (
                sample.reduce(np.add, weights * self.link.forward(sample.y)),
                sample.reduce(np.add, weights),
            )
        return self.link.inverse(total / weight)  # type: ignore[no-any-return]

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        weights = self.weights(Sample.whole(sample.y, sample.w))
        return self.link.inverse(pool_means(self.link.forward(sample.y), weights, sample.starts))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Quantile(Tilted):
    tau: float = 0.5

    @property
    def words(self) -> str:
        return self._weighted("median" if self.tau == 0.5 else f"{self.tau:.4g} quantile")

    def identification(self, loss: Loss) -> Expr:
        return self._tilted(node("less_equal", Y, C) - self.tau)

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        low, high = self.intervals(sample)
        return np.where((high == 0) & (self.beta > 0), np.nan, low / 2 + high / 2)  # zeros have no weight

    def intervals(self, sample: Sample) -> Floats:
        """The lowest and the highest minimiser of each run, as two rows."""
        return sample.by_blocks(lambda part: self._bracket(part) if _is_long(part) else self._scan(part))

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        return heap_quantiles(
            sample.y, self.weights(Sample.whole(sample.y, sample.w)), sample.starts, np.array([self.tau])
        )

    def _scan(self, sample: Sample) -> Floats:
        ordered = Sample(sample.y.astype(np.float64, copy=False), sample.w, sample.starts).sorted()
        return quantile_intervals(ordered.y, self.weights(ordered), ordered.starts, np.array([self.tau]))

    def _bracket(self, sample: Sample) -> Floats:
        """Guess a bracket from a few rows, and sort only what lies inside it."""
        weigh = self._weigher(sample)
        rows = len(sample.y)
        y, weights = weigh(np.random.default_rng(0).integers(rows, size=min(int(rows ** (2 / 3)), BLOCK)))
        order = y.argsort()
        with np.errstate(invalid="ignore"):
            shares = weights / weights.sum()
        margin = 4.5 * np.sqrt(
            np.sum((shares[order] * (np.where(shares[order].cumsum() < self.tau, 1, 0) - self.tau)) ** 2)
        )
        margin += 2 / len(y)
        levels, values = shares[order].cumsum(), np.concatenate([[-np.inf], y[order], [np.inf]])
        while margin < 1:
            low = values[levels.searchsorted(self.tau - margin)]
            high = values[min(levels.searchsorted(self.tau + margin) + 2, len(y) + 1)]
            parts = map_blocks(lambda block: _condense(*weigh(block), low, high), blocks(rows))  # noqa: B023
            inside, inside_weights = map(np.concatenate, zip(*parts, strict=True))
            del parts
            ends = Quantile(self.tau)._scan(Sample.whole(inside, inside_weights))
            if np.isfinite(ends).all():
                return ends
            margin *= 4
        return self._scan(sample)


@dataclass(frozen=True)
class RowQuantile(Functional):
    """A loss that is linear on either side of y, with costs from columns: each row has its own level.

    A run's optimum is then one weighted quantile. Costs that are not positive are left to the search.
    """

    @property
    def words(self) -> str:
        return "quantile at each row's own level"

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        return sample.by_blocks(lambda part: self._solve_block(loss, part))

    def _solve_block(self, loss: Loss, sample: Sample) -> Floats:
        weighted, levels = _as_quantiles(loss, sample)
        if levels is None:
            return super().solve(loss, sample)
        if _is_long(sample):
            return Quantile(levels[0]).solve(loss, weighted)
        ordered = weighted.sorted()
        low, high = quantile_intervals(ordered.y, ordered.weights, ordered.starts, levels)
        return low / 2 + high / 2  # type: ignore[no-any-return]

    def shift(self, loss: Loss, sample: Sample) -> Floats:
        return self.solve(loss, sample.errors())

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        weighted, levels = _as_quantiles(loss, sample)
        if levels is None:
            return super().isotonic(loss, sample)
        return heap_quantiles(weighted.y, weighted.weights, weighted.starts, levels)


def _as_quantiles(loss: Loss, sample: Sample) -> tuple[Sample, Floats | None]:
    """The rows weighted by the sum of their two costs, and each run's level if all costs are positive."""
    short, over = (sample.weighted(loss(y, 1 - y, **sample.columns)) for y in (1.0, 0.0))
    weighted = Sample(sample.y, short + over, sample.starts)
    if not (short.min() > 0 and over.min() > 0):
        return weighted, None
    return weighted, sample.reduce(np.add, short) / sample.reduce(np.add, weighted.weights)


def _is_long(sample: Sample) -> bool:
    return sample.runs == 1 and len(sample.y) >= BRACKET_FROM


def _condense(y: Floats, weights: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """The rows strictly inside a bracket, with one row each for all below, at either end of, and above it."""
    below, above = y < low, y > high
    within = np.flatnonzero(below == above)
    values, kept = y[within], weights[within]
    at_low, at_high = values == low, (values == high) & (high > low)
    lumps = [
        np.einsum("i,i", weights, below),
        kept[at_low].sum(),
        kept[at_high].sum(),
        np.einsum("i,i", weights, above),
    ]
    strictly = at_low == at_high
    return np.append(values[strictly], [-np.inf, low, high, np.inf]), np.append(kept[strictly], lumps)
