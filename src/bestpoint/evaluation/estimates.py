"""A number with its interval."""

import math
from statistics import NormalDist
from typing import Self

import numpy as np

from bestpoint.inputs import Floats
from bestpoint.validation import Uncertainty

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
ROWS_FOR_INTERVALS = 500_000  # more would narrow intervals that are already too thin to see


class Estimate(float):
    """A float that also has the ends of its 95% interval.

    Attributes
    ----------
    low, high : float

    Examples
    --------
    >>> level = Estimate.between(0.56, 0.55, 0.58)
    >>> level.low < level < level.high
    True
    """

    low: float
    high: float

    @classmethod
    def between(cls, value: float, low: float, high: float) -> Self:
        """The estimate `value`, with an interval from `low` to `high`."""
        estimate = cls(value)
        estimate.low, estimate.high = float(low), float(high)
        return estimate


UNKNOWN = Estimate.between(math.nan, math.nan, math.nan)


def mean_and_margin(uncertainty: Uncertainty, values: Floats) -> tuple[Floats, Floats]:
    """Each slice's mean, and half the width of its interval: NaN for a slice with a single outcome."""
    mean, error = uncertainty.measure(values)
    return mean, np.where(np.isinf(error), np.nan, Z * error)
