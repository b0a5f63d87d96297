"""A fix: a formula that multiplies predictions by a factor, or adds an offset to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add, mul
from typing import Any, Protocol

import numpy as np

from bestpoint.calibration.rows import Rows
from bestpoint.formula import Expr, Program, const, fold, node, variable, where
from bestpoint.inputs import Domain, Floats, Ints
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.functionals.tilted import same
from bestpoint.metrics.loss import P

ROW = variable("row")
TINY = float(np.finfo(float).tiny)
LEAST_FACTOR = 1e-6  # stands for a factor of zero on the log scale


@dataclass(frozen=True)
class Family:
    """Factors or offsets. Changes add up on the `linear` scale, which holds the values above `edge`."""

    apply: Callable[[Any, Any], Any]
    damp: Callable[[Any, Any], Any]
    neutral: float
    edge: float
    solve: Callable[[Metric, Sample], Floats]
    linear: Callable[[Any], Any]
    natural: Callable[[Any], Any]

    def best(self, metric: Metric, sample: Sample) -> Floats:
        """The best change for each run, or none where there is no best."""
        return np.nan_to_num(self.solve(metric, sample), nan=self.neutral)

    def steps(self, metric: Metric, sample: Sample) -> Floats:
        """The same on the linear scale."""
        changes = self.best(metric, sample)
        return self.linear(np.where(changes > self.edge, changes, LEAST_FACTOR))  # type: ignore[no-any-return]

    def damp_each(self, changes: Floats, strengths: Floats) -> Floats:
        """A factor of zero has no logarithm to shrink, so it shrinks on the natural scale."""
        shrinkable = changes > self.edge
        return np.where(shrinkable, self.damp(np.where(shrinkable, changes, 1), strengths), 1 - strengths)


FACTORS = Family(mul, pow, 1.0, 0.0, Metric.scale, lambda x: np.log(np.maximum(x, TINY)), np.exp)
OFFSETS = Family(add, mul, 0.0, -np.inf, Metric.shift, same, same)


class Draft(Protocol):
    """A term that is read by row number while fitting, which is quick, and by column once stored."""

    def __call__(self, index: Ints) -> Floats: ...

    def stored(self) -> Expr: ...


def drafted(draft: Draft) -> Expr:
    return Expr("call", (ROW,), draft)


@dataclass(frozen=True, eq=False)
class Fix:
    """`base` with `change` applied, kept at `least` or more. What is not above `bound` becomes `fallback`."""

    family: Family = FACTORS
    change: Expr | None = None
    base: Expr = P
    least: float | None = None
    bound: float = -np.inf
    fallback: float = 0.0
    remarks: tuple[str, ...] = ()
    by_group: bool = False
    by_features: bool = False
    is_restrained: bool = False  # it departs, for safety, from what is best on all the rows

    def then(self, change: Expr | float, *remarks: str) -> "Fix":
        joined = const(change) if self.change is None else self.family.apply(self.change, change)
        return replace(self, change=joined, remarks=tuple(dict.fromkeys(self.remarks + remarks)))

    def damped(self, strength: float, *remarks: str) -> "Fix":
        change = None if self.change is None or not strength else self.family.damp(self.change, strength)
        return replace(self, change=change, remarks=self.remarks + remarks, is_restrained=True)

    @property
    def unbounded(self) -> Expr:
        return self.base if self.change is None else self.family.apply(self.base, self.change)

    @cached_property
    def formula(self) -> Expr:
        value = self.unbounded if self.least is None else node("maximum", self.unbounded, self.least)
        return value if self.bound == -np.inf else where(value > self.bound, value, self.fallback)

    @cached_property
    def _program(self) -> Program:
        return Program(self.formula)

    def __call__(self, rows: Rows) -> Floats:
        return self._program(p=rows.p, row=rows.index)  # type: ignore[no-any-return]

    def correctable(self, rows: Rows) -> Rows:
        """The rows that a further change can correct, with this fix's values as their predictions."""
        current = replace(rows, p=Program(self.unbounded)(p=rows.p, row=rows.index))
        return current[current.p > self.family.edge]

    def levelled(self, metric: Metric, rows: Rows, *remarks: str) -> "Fix":
        """Followed by the one factor or offset that is best for `rows`."""
        rows = self.correctable(rows)
        if not len(rows):
            return self
        return self.then(self.family.best(metric, Sample.whole(rows.y, rows.w, rows.p))[0], *remarks)

    def stored(self, part: Expr | None = None) -> Expr:
        """The formula, or a `part` of it, in the user's columns."""

        def read(branch: Expr, args: list[Expr]) -> Expr:
            return (
                branch.value.stored() if branch.op == "call" else Expr(branch.op, tuple(args), branch.value)
            )

        return fold(self.formula if part is None else part, read)


def unchanged(metric: Metric, rows: Rows) -> Fix:
    """Predictions as they are. One that the metric cannot score gets the best value for the lowest ones."""
    bound = -TINY if metric.predictions is Domain.NONNEGATIVE else metric.predictions.edge
    if bound == -np.inf:
        return Fix()
    lowest = rows[rows.p <= max(bound, np.quantile(rows.p, 0.05, method="lower"))]
    best = metric.solve(Sample.whole(lowest.y, lowest.w))[0]
    smallest = rows.y[rows.y > 0].min() if rows.y.max() > 0 else max(abs(rows.p).max(), 1.0)
    return Fix(bound=bound, fallback=float(best if best > bound else smallest / 2))
