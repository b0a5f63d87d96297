"""The scale on which errors add up: the logarithm for most amounts, and otherwise the values themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from bestpoint.formula import Expr
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, Sample

X = TypeVar("X", Floats, Expr)
LARGEST = float(np.finfo(float).max)
TINY = float(np.finfo(float).tiny)
NEGLIGIBLE = 1e-12  # a share that is lost in rounding
LEAST_FACTOR = 1e-3  # stands for a factor of zero, which has no logarithm
FEW = 0.05  # a share that is an exception: of refunds among amounts, or of the lowest or highest values


def is_known(x: Any) -> Any:
    """False for a missing value, in NumPy and in SQL."""
    return abs(x) <= LARGEST


@dataclass(frozen=True)
class Scale:
    """Errors are factors if it `multiplies`, and otherwise offsets. The methods take arrays or formulas.

    `lift` is added to amounts so that a zero has a logarithm, and `least` is the least sum that counts.
    """

    multiplies: bool
    unit: float
    lift: float = 0.0
    least: float = 0.0

    @classmethod
    def of(cls, metric: Metric, y: Floats, p: Floats) -> Self:
        """Factors, unless the values have either sign, or the errors are clearly likelier as offsets."""
        sizes = abs(y[y != 0])
        unit = float(np.median(sizes)) if len(sizes) else 1.0
        lift = 0.0 if y.min() > 0 else float(np.quantile(sizes, FEW)) if len(sizes) else unit
        factors, offsets = cls(True, unit, lift, lift or unit * NEGLIGIBLE), cls(False, unit)
        if metric.predictions.edge >= 0:
            return factors
        if np.mean(y < 0) > FEW or not p.max() > 0 < y.max() or ((y < 0) & (p < 0)).any():
            return offsets
        y, p = y[(y > 0) & (p > 0)], p[(y > 0) & (p > 0)]
        return (
            offsets
            if len(y) > 2 and factors._misfit(y, p) - offsets._misfit(y, p) > FEW + len(y) ** -0.5
            else factors
        )

    @np.errstate(all="ignore")
    def _misfit(self, y: Floats, p: Floats) -> float:
        """The mean negative log-likelihood of Laplace errors on this scale, around a straight line."""
        actuals, centres = self.to_linear(y), self.to_linear(p)
        centres -= centres.mean()
        errors = actuals - np.nan_to_num(centres @ actuals / (centres @ centres)) * centres
        stretch = actuals.mean() if self.multiplies else 0.0
        return float(np.log(np.mean(abs(errors - np.median(errors))) + NEGLIGIBLE) + stretch)

    def to_linear(self, x: Any) -> Any:
        if not self.multiplies:
            return np.minimum(np.maximum(x / self.unit, -1e100), 1e100)
        return np.log(np.maximum(x + self.lift if self.lift else x, self.least)) - float(np.log(self.unit))

    def from_linear(self, u: Any) -> Any:
        return np.exp(u + float(np.log(self.unit))) - self.lift if self.multiplies else u * self.unit

    def shifted(self, x: Any, shift: Any) -> Any:
        """`x` moved by `shift` on the linear scale. A positive amount stays positive."""
        if not self.multiplies:
            return x + shift * self.unit
        if not self.lift:
            return x * np.exp(shift)
        return np.maximum((x + self.lift) * np.exp(shift) - self.lift, x * LEAST_FACTOR)

    def position(self, x: Any) -> Any:
        """The scale of `best_steps` and `stepped`, which has no lift: a factor keeps a zero at zero."""
        return np.log(np.maximum(x, TINY)) if self.multiplies else x / self.unit

    def stepped(self, x: X, step: Any) -> X:
        return x * np.exp(step) if self.multiplies else x + step * self.unit  # type: ignore[no-any-return]

    def best_steps(self, metric: Metric, sample: Sample) -> Floats:
        """The metric's exact best change to the predictions of each run, or none where there is no best."""
        if self.multiplies:
            return np.log(np.maximum(np.nan_to_num(metric.scale(sample), nan=1.0), LEAST_FACTOR))
        return np.nan_to_num(metric.shift(sample)) / self.unit


def clip(x: X, low: Any, high: Any) -> X:
    return np.minimum(np.maximum(x, low), high)  # type: ignore[no-any-return]


def total(terms: Sequence[X]) -> X:
    """A sum by halves, which keeps a formula shallow."""
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0]


def mean_of(terms: Sequence[X]) -> X:
    return total(terms) / len(terms)
