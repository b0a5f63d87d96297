"""The scale on which errors add up: the logarithm for amounts, and otherwise the values themselves."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, Sample
from bestpoint.observations import Observations, sample_indices

LARGEST = float(np.finfo(float).max)
TINY = float(np.finfo(float).tiny)
MOST_REFUNDS = 0.05  # amounts may hold this share of negative actuals
LIFT_QUANTILE = 0.05  # of the actuals that are not zero
LEAST_FACTOR = 1e-3  # stands for a factor of zero, which has no logarithm


def is_known(x: Any) -> Any:
    """False for a missing value, in NumPy and in SQL."""
    return abs(x) <= LARGEST


@dataclass(frozen=True)
class Scale:
    """Amounts are corrected by factors, and other values by offsets. The methods take arrays or formulas.

    `lift` is added to amounts so that a zero has a logarithm, and `least` is the least sum that counts.
    """

    multiplies: bool
    unit: float
    lift: float = 0.0
    least: float = 0.0

    @classmethod
    def of(cls, rows: Observations) -> Self:
        y = rows.y[sample_indices(len(rows), 50_000)]
        sizes = abs(y[y != 0])
        unit = float(np.median(sizes)) if len(sizes) else 1.0
        positive = np.concatenate([p[p > 0][:50_000] for p in rows.predictions.values()])
        is_amount = np.mean(y < 0) <= MOST_REFUNDS and len(positive) > 0 and y.max() > 0
        if not is_amount and rows.metric.predictions.edge < 0:
            return cls(False, unit)
        if rows.y.min() > 0:
            return cls(
                True, unit, 0.0, float(min(rows.y.min(), np.quantile(np.append(positive, unit), 0.01))) / 2
            )
        lift = float(np.quantile(sizes, LIFT_QUANTILE)) if len(sizes) else unit
        return cls(True, unit, lift, lift)

    def to_linear(self, x: Any) -> Any:
        if not self.multiplies:
            return np.minimum(np.maximum(x / self.unit, -1e100), 1e100)
        return np.log(np.maximum(x + self.lift if self.lift else x, self.least)) - float(np.log(self.unit))

    def from_linear(self, u: Any) -> Any:
        return np.exp(u + float(np.log(self.unit))) - self.lift if self.multiplies else u * self.unit

    def shifted(self, x: Any, shift: Any) -> Any:
        """`x` moved by `shift` on the linear scale."""
        if not self.multiplies:
            return x + shift * self.unit
        return (np.maximum(x, 0) + self.lift) * np.exp(shift) - self.lift if self.lift else x * np.exp(shift)

    def position(self, x: Any) -> Any:
        """The scale of `best_steps` and `stepped`, which has no lift: a factor keeps a zero at zero."""
        return np.log(np.maximum(x, TINY)) if self.multiplies else x / self.unit

    def stepped(self, x: Any, step: Any) -> Any:
        return x * np.exp(step) if self.multiplies else x + step * self.unit

    def best_steps(self, metric: Metric, sample: Sample) -> Floats:
        """The metric's exact best change to the predictions of each run, or none where there is no best."""
        if self.multiplies:
            return np.log(np.maximum(np.nan_to_num(metric.scale(sample), nan=1.0), LEAST_FACTOR))
        return np.nan_to_num(metric.shift(sample)) / self.unit

    def movable(self, rows: Observations) -> Observations:
        """The rows whose prediction a step can move."""
        return rows[rows.p > 0] if self.multiplies and not (rows.p > 0).all() else rows


def clip(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


def total(terms: list[Any]) -> Any:
    """A sum by halves, which keeps a formula shallow."""
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0]
