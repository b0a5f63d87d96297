"""Convex losses whose optimum is the root of an identification function."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bestpoint.formula import C, Expr, Program, Y, node, where
from bestpoint.formula.analysis import derivative
from bestpoint.inputs import Floats
from bestpoint.kernels.scans import ratio_balances
from bestpoint.metrics.functionals.paths import split_by_slope
from bestpoint.metrics.functionals.search import Functional
from bestpoint.metrics.functionals.tilted import Quantile
from bestpoint.metrics.loss import Loss, RowProgram
from bestpoint.metrics.roots import find_roots
from bestpoint.metrics.sample import Sample, Term
from bestpoint.parallel import BLOCK

TRIALS, TRIAL_ROWS = 8, 2000  # the small samples whose roots bracket that of a long one


@dataclass(frozen=True)
class Root(Functional):
    """A convex loss of the error alone. Subclasses give `rising`, its identification function."""

    @property
    def rising(self) -> Expr:
        raise NotImplementedError

    @cached_property
    def _rising(self) -> Program:
        return RowProgram(self.rising)

    def for_columns(self, loss: Loss) -> Functional:
        return RowRoot(derivative(loss.formula))

    def identification(self, loss: Loss) -> Expr:
        return self.rising

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        return sample.by_blocks(lambda part: _balance(self._rising, part, part.y))

    def shift(self, loss: Loss, sample: Sample) -> Floats:
        return self.solve(loss, sample.errors())

    def search(self, loss: Loss, sample: Sample, hits: Floats) -> Floats:
        """Reached only for a factor c, in which the loss is convex too."""
        return _balance(lambda p, c, **row: p * self._rising(c=c * p, **row), sample, hits)

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        return split_by_slope(self._rising, sample)


@dataclass(frozen=True, eq=False)
class RowRoot(Root):
    """A `Root` whose identification function reads columns, so that no closed form applies."""

    formula: Expr

    @property
    def words(self) -> str:
        return "where the rows' slopes balance"

    @property
    def rising(self) -> Expr:
        return self.formula


def _balance(rising: Term, sample: Sample, hits: Floats) -> Floats:
    """The c at which `rising` sums to zero. It lies among the values that hit a row exactly."""

    def roots(low: Floats, high: Floats) -> Floats:
        return find_roots(lambda at, runs: sample.totals(rising, at, runs), low, high)

    if sample.runs == 1 and len(hits) > 2 * BLOCK:  # small trials give a bracket that saves many passes
        rows = np.random.default_rng(0).integers(len(hits), size=TRIALS * TRIAL_ROWS)
        trials = _balance(rising, sample.take(rows, np.arange(TRIALS + 1) * TRIAL_ROWS), hits[rows])
        found = roots(trials.min(keepdims=True), trials.max(keepdims=True))
        if not np.isnan(found[0]):
            return found
    low, high = sample.reduce(np.minimum, hits), sample.reduce(np.maximum, hits)
    found = roots(low, high)
    return np.where(np.isnan(found), low / 2 + high / 2, found)  # the ends differ by rounding alone


@dataclass(frozen=True)
class Expectile(Root):
    tau: float

    @property
    def words(self) -> str:
        return f"{self.tau:.4g} expectile"

    @property
    def rising(self) -> Expr:
        return (C - Y) + (1 - 2 * self.tau) * abs(C - Y)


@dataclass(frozen=True)
class Huber(Root):
    delta: float

    @property
    def words(self) -> str:
        return "between the mean and the median"

    @property
    def rising(self) -> Expr:
        return node("clip", C - Y, -self.delta, self.delta)

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        low, high = Quantile().intervals(sample)
        return np.where(high - low >= 2 * self.delta, low / 2 + high / 2, super().solve(loss, sample))


@dataclass(frozen=True)
class LogCosh(Root):
    @property
    def words(self) -> str:
        return "between the mean and the median"

    @property
    def rising(self) -> Expr:
        return node("tanh", C - Y)

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        roots = super().solve(loss, sample)
        low, high = Quantile().intervals(sample)
        wide = np.flatnonzero(high - low > 2)
        if len(wide):
            # Across a wide median interval tanh rounds to +-1 and the ones cancel, so balance what is left.
            halves = Sample(
                sample.y, sample.w, sample.starts, sample.spread(high / 2 - low / 2) + 0 * sample.y
            )
            inside = np.nextafter(low[wide], np.inf), np.nextafter(high[wide], -np.inf)
            exact = find_roots(lambda at, runs: halves.totals(_tanh_remainder, at, wide[runs]), *inside)
            roots[wide] = np.where(np.isnan(exact), roots[wide], exact)
        return roots


def _tanh_remainder(y: Floats, p: Floats, c: Floats) -> Floats:
    """tanh(c - y) - sign(c - y), magnified by exp(2 p) / 2 to keep it from underflowing."""
    return np.sign(y - c) * np.exp(np.minimum(2 * (p - abs(y - c)), 600)) / (1 + np.exp(-2 * abs(y - c)))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Exponential(Root):
    """The mean on the scale exp(-a y)."""

    a: float

    @property
    def words(self) -> str:
        return "-log(mean of exp(-a y)) / a"

    @property
    def rising(self) -> Expr:
        return node("expm1", self.a * (C - Y)) / self.a

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        edge = sample.reduce(np.minimum if self.a > 0 else np.maximum, sample.y)
        weight = sample.run_weights
        mean = sample.totals(lambda y, p, c: np.exp(self.a * (c - y)), edge) / weight
        logs = np.log(mean)
        near_one = np.flatnonzero(mean > 0.5)
        logs[near_one] = np.log1p(
            self.a * sample.totals(self._rising, edge[near_one], near_one) / weight[near_one]
        )
        return edge - logs / self.a  # type: ignore[no-any-return]


@dataclass(frozen=True)
class RatioBalance(Functional):
    """Minimises max(y / c, c / y)."""

    @property
    def words(self) -> str:
        return "where the ratios above and below balance"

    def identification(self, loss: Loss) -> Expr:
        return where(Y <= C, C / Y, -Y / C)

    def solve(self, loss: Loss, sample: Sample) -> Floats:
        def balance(part: Sample) -> Floats:
            ordered = part.sorted()
            return ratio_balances(ordered.y, ordered.compact_weights, ordered.starts)

        return sample.by_blocks(balance)

    def isotonic(self, loss: Loss, sample: Sample) -> Floats:
        return split_by_slope(Program(self.identification(loss)), sample)
