"""Compare two sets of predictions on the same rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bestpoint.calibration.rows import Rows
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric
from bestpoint.metrics.scores import finish, safe_units


class Gain(NamedTuple):
    """A fall in the mean loss, with its standard error if rows are independent, and if only folds are."""

    size: float
    error: float = 0.0
    error_by_fold: float = 0.0

    def exceeds(self, errors: float) -> bool:
        return self.size > errors * self.error


@dataclass(frozen=True, eq=False)
class Judge:
    metric: Metric
    rows: Rows

    @cached_property
    def unit(self) -> float:
        return safe_units(self.metric, float(abs(self.rows.y).max()), 1)[0]

    def losses(self, predictions: Floats) -> Floats:
        if self.unit == 1:
            return self.metric.loss(self.rows.y, predictions)
        return self.metric.loss(self.rows.y / self.unit, predictions / self.unit)

    def score(self, mean_loss: float) -> float:
        divisors = [self.rows.mean(term(y=self.rows.y / self.unit)) for term in self.metric.terms[1:]]
        return finish(self.metric, [mean_loss, *divisors, 1.0], self.unit)

    @np.errstate(all="ignore")
    def gain(self, before: Floats, after: Floats) -> Gain:
        """From the losses `before` to those `after`."""
        rows, falls = self.rows, before - after
        size = rows.mean(falls)
        if not np.isfinite(size):
            return Gain(np.inf if size > 0 else -np.inf)
        if abs(size) <= 1e-12 * abs(rows.mean(before)):
            return Gain(0.0)
        spread = abs(falls - size).max() or 1.0
        deviations, total = (falls - size) / spread, rows.w.sum()
        by_row = np.einsum("i,i", rows.squares, deviations**2) / max(1 - 1 / rows.effective, 1e-9)
        folds = np.bincount(rows.fold, rows.w * deviations)
        by_fold = np.sum(folds**2) / max(1 - 1 / max(int(np.count_nonzero(folds)), 1), 0.5)
        return Gain(size, *(float(np.sqrt(variance) / total * spread) for variance in (by_row, by_fold)))
