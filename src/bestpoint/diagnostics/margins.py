"""Margins of error for weighted means, allowing for rows that move together."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from bestpoint.diagnostics.rows import Rows
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.metrics.scores import SAFE

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
FEWEST_CLUSTERS = 5
FEWEST_STRETCHES = 8
MANY_GROUPS = 30  # fewer are fixed kinds, such as regions; this many are a sample, such as items


class Estimate(float):
    """A number with the ends of its 95% interval, `low` and `high`."""

    low: float
    high: float

    @classmethod
    def between(cls, value: float, low: float, high: float) -> Self:
        estimate = cls(value)
        estimate.low, estimate.high = float(low), float(high)
        return estimate


UNKNOWN = Estimate.between(math.nan, math.nan, math.nan)


def critical(freedom: Any) -> Any:
    """Student's t for the interval; NaN with no degrees of freedom."""
    from scipy.special import stdtrit

    distinct, where = np.unique(freedom, return_inverse=True)
    return stdtrit(distinct, (1 + CONFIDENCE) / 2)[where]


def clusterings(rows: Rows) -> list[Ints]:
    """The ways in which errors may move together: within a stretch of time, and within a group."""
    found = [column.codes for column in rows.groups.values() if len(column.values) >= MANY_GROUPS]
    if rows.periods is not None:
        offsets = rows.periods - rows.periods.min()
        count = int(offsets.max()) + 1
        found.append(offsets * max(FEWEST_STRETCHES, math.isqrt(count)) // count)
    return found


class Margins:
    """The mean of any row values and its error, for each slice in `codes` or for all rows as one."""

    def __init__(self, rows: Rows, codes: Ints | None = None, count: int = 1) -> None:
        self._w, self._codes, self._count = rows.w, codes, count
        self.sizes = np.array([len(rows)]) if codes is None else np.bincount(codes, minlength=count)
        self._weight = self.sizes if rows.w is None else self._sums(rows.w)
        self._critical = critical(self.sizes - 1)
        cells = [self._cells(clusters) for clusters in clusterings(rows)]
        self._clusterings = [cell for cell in cells if cell[2].max() >= FEWEST_CLUSTERS]

    @property
    def clustered(self) -> bool:
        return bool(self._clusterings)

    @np.errstate(all="ignore")
    def mean(self, values: Any) -> Floats:
        return self._sums(values if self._w is None else values * self._w) / self._weight

    def each(self, values: Floats) -> Floats:
        """One value for each row, or one that broadcasts, from one for each slice."""
        return values if self._codes is None else values[self._codes]

    def margin(self, values: Any) -> Floats:
        """Half the width of the mean's interval."""
        return self.measure(values)[1]

    @np.errstate(all="ignore")
    def around_zero(self, values: Floats) -> Floats:
        """The margin if the rows are independent and their mean is known to be zero."""
        squares = np.square(values if self._w is None else values * self._w)
        return Z * np.sqrt(self._sums(squares)) / self._weight

    @np.errstate(all="ignore")
    def measure(self, values: Any) -> tuple[Floats, Floats, Ints]:
        """The mean, its margin and the degrees of freedom. Clusters can only widen the margin."""
        mean = self.mean(values)
        deviations = values - self.each(mean)
        if self._w is not None:
            deviations *= self._w
        size = max(deviations.max(), -deviations.min())
        unit = size if size > SAFE or 0 < size < 1 / SAFE else 1.0
        if unit != 1:
            deviations /= unit
        squares = self._sums(np.square(deviations))
        widest, units = self._critical * np.sqrt(squares * self.sizes / (self.sizes - 1)), self.sizes
        for cells, owners, counts, factor in self._clusterings:
            sums = np.bincount(cells, deviations, len(owners))
            margin = factor * np.sqrt(np.bincount(owners, sums**2, self._count) * counts / (counts - 1))
            wider = (counts >= FEWEST_CLUSTERS) & (margin > widest)
            widest, units = np.where(wider, margin, widest), np.where(wider, counts, units)
        return mean, widest * unit / self._weight, units - 1

    def _sums(self, values: Any) -> Floats:
        if self._codes is None:
            return values.sum(keepdims=True)  # type: ignore[no-any-return]
        return np.bincount(self._codes, values, self._count)  # type: ignore[return-value]

    def _cells(self, clusters: Ints) -> Sequence[Any]:
        """Each row's cell, each cell's slice, and each slice's number of cells with its critical value."""
        width = int(clusters.max()) + 1
        cells, keys = dense(clusters if self._codes is None else self._codes * width + clusters)
        counts = np.bincount(keys // width, minlength=self._count)
        return cells.astype(np.int32), keys // width, counts, critical(counts - 1)
