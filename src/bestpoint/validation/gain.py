"""The standard error of a mean over rows, and the one test of whether a gain is real."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense

# In standard errors. A useless fit's noise counts against it on held-out rows, so few pass by chance.
RELIABLE = 1.3
MOST_MEMORY = 0.7  # the correlation of neighbouring stretches of time
FEWEST_TO_COMPARE = 5  # fewer periods can all be net falls by chance, whatever their size
ROUNDING = 1e-12  # a smaller share of the loss is no gain


class MeanWithError(NamedTuple):
    """For each slice. `error` is widened where units are few, so mean +/- 1.96 error is a 95% interval."""

    mean: Floats
    error: Floats


class Gain(NamedTuple):
    """A fall in the mean loss, with its standard error."""

    size: float
    error: float

    @property
    def is_clear(self) -> bool:
        """Whether it may be claimed."""
        return self.size > RELIABLE * self.error


class Uncertainty:
    """The jackknife's standard error of a weighted mean, over whichever kind of unit makes it largest.

    The units are outcomes, stretches of time, and any `groups`. Get one from `Validation.uncertainty`.
    """

    def __init__(
        self,
        weights: Floats | None,
        outcomes: Ints,
        stretches: Ints | None = None,
        groups: Sequence[Ints] = (),
        slices: Ints | None = None,
        count: int = 1,
    ) -> None:
        self._weights = np.ones(len(outcomes)) if weights is None else weights
        self._slices, self._count = slices, count
        self._weight = _sum_by(slices, self._weights, count)
        self._outcomes, *self._groups = (
            _Units(codes, slices, count, self._weights) for codes in (outcomes, *groups)
        )
        self._stretches = None if stretches is None else _Units(stretches, slices, count, self._weights)

    @np.errstate(all="ignore")
    def measure(self, values: Floats, exposure: Floats | None = None) -> MeanWithError:
        """The mean of `values`. The error is infinite for a slice with a single outcome.

        That one stretch of time had more `exposure` than another is not counted as noise.
        """
        unit = max(values.max(), -values.min()) or 1.0
        weighted, weight = values / unit * self._weights, self._weight
        sums = _sum_by(self._slices, weighted, self._count)
        errors = [np.nan_to_num(self._outcomes.error(weighted), nan=np.inf)]
        errors += [units.error(weighted) for units in self._groups]
        if self._stretches is not None:
            errors.append(self._stretches.error(weighted, exposure, in_order=True))
        return MeanWithError(sums / weight * unit, np.fmax.reduce(errors) / weight * unit)

    @np.errstate(all="ignore")
    def gain(self, before: Floats, after: Floats) -> Gain:
        """From the losses `before` to those `after`."""
        falls = before - after
        if not np.isfinite(falls).all():
            return Gain(np.inf if np.isfinite(after).all() else -np.inf, 0.0)
        return self.gain_of(falls, before @ self._weights / self._weights.sum())

    def gain_of(self, falls: Floats, score: float) -> Gain:
        """From each row's fall in a loss whose mean was `score`.

        A period in which the predictions changed more has more to gain or lose, which is no noise. So the
        periods are compared by the share of their rises and falls that was a net fall.
        """
        (size,), (error,) = self.measure(falls, abs(falls)) if falls.any() else ([0.0], [0.0])
        return Gain(0.0, 0.0) if abs(size) <= ROUNDING * abs(score) else Gain(float(size), float(error))


class _Units:
    """Rows in units that are independent of each other, within each slice."""

    def __init__(self, codes: Ints, slices: Ints | None, count: int, weights: Floats) -> None:
        width = int(codes.max()) + 1
        self._units, keys = dense(codes if slices is None else slices * width + codes)
        self._owners, self._count, self._weights = keys // width, count, weights

    def error(self, values: Floats, exposure: Floats | None = None, *, in_order: bool = False) -> Floats:
        """The error of each slice's total, if `values` go with weight times exposure. NaN for one unit."""
        shares, factor = self._by_weight
        if exposure is not None and len(shares) >= FEWEST_TO_COMPARE:
            shares, factor = self._shares(self._weights * exposure)
        totals = _sum_by(self._units, values, len(shares))
        left_out = (totals - shares * self._by_slice(totals)[self._owners]) / (1 - shares)
        variance = self._by_slice(left_out**2)
        if in_order:  # neighbours that err together, as under overlapping horizons, tell less
            products = np.append(left_out[1:] * left_out[:-1] * (np.diff(self._owners) == 0), 0)
            memory = np.nan_to_num(self._by_slice(products) / variance).clip(0, MOST_MEMORY)
            variance *= (1 + memory) / (1 - memory)
        return factor * np.sqrt(np.nan_to_num(variance, nan=np.inf))

    @cached_property
    def _by_weight(self) -> tuple[Floats, Floats]:
        return self._shares(self._weights)

    def _shares(self, sizes: Floats) -> tuple[Floats, Floats]:
        """Each unit's share of its slice; and for each slice, what its jackknife's root is multiplied by."""
        shares = _sum_by(self._units, sizes, len(self._owners))
        shares /= self._by_slice(shares)[self._owners]
        units = self._by_slice(np.sign(shares))
        freedom = np.maximum(1 / self._by_slice(shares**2) - 1, 1)
        return shares, np.where(units > 1, widening(freedom) * np.sqrt((units - 1) / units), np.nan)

    def _by_slice(self, of_units: Floats) -> Floats:
        return _sum_by(self._owners, of_units, self._count)


def widening(freedom: Floats) -> Floats:
    """Student's 97.5% quantile over the normal's."""
    return 1 + 1.21 / freedom + 1.44 / freedom**2 + 1.3 / freedom**3


def _sum_by(codes: Ints | None, values: Floats, count: int) -> Floats:
    if codes is None or count == 1:
        return values.sum(keepdims=True)  # type: ignore[no-any-return]
    return np.bincount(codes, values, count)  # type: ignore[return-value]
