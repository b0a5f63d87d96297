"""Test whether two models' mean losses differ."""

import math

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.observations import sum_by
from bestpoint.validation import Validation


class DifferenceTest:
    """The difference in mean loss on some rows, over its standard error.

    The error is that of every other gain. With a `horizon` it is Diebold and Mariano's instead: differences
    are correlated over fewer periods than that, and each row is a period where there is no time.
    """

    def __init__(self, validation: Validation, chosen: Ints | slice, horizon: int | None) -> None:
        self._uncertainty = validation.uncertainty(chosen, new_groups=True)
        self._weights, self._horizon = validation.rows.w[chosen], horizon
        self._periods = None if validation.periods is None else dense(validation.periods[chosen])[0]

    @np.errstate(all="ignore")
    def __call__(self, first: Floats, second: Floats) -> tuple[float, float]:
        """The statistic, which is negative if the first losses are lower, and its two-sided p-value."""
        size, error = self._uncertainty.gain(first, second)
        if size == 0:
            return 0.0, 1.0
        if not math.isfinite(size) or (self._horizon is None and math.isinf(error)):
            return math.nan, math.nan
        if self._horizon is None:
            statistic = float(np.float64(size) / error)
            return statistic, math.erfc(abs(statistic) / math.sqrt(2))
        from scipy.special import stdtr

        deviations = (first - second - size) * self._weights
        series = deviations if self._periods is None else sum_by(self._periods, deviations)
        statistic = float(size * self._weights.sum() / _error_of_sum(series, self._horizon))
        return statistic, float(2 * stdtr(len(series) - 1, -abs(statistic)))


def _error_of_sum(deviations: Floats, horizon: int) -> float:
    """With the small-sample correction of Harvey, Leybourne and Newbold."""
    n = len(deviations)
    if n <= horizon:
        return math.nan
    lags = np.arange(horizon)
    products = np.array([(2 if lag else 1) * deviations[lag:] @ deviations[: n - lag] for lag in lags])
    variance = products.sum() if products.sum() > 0 else products @ (1 - lags / horizon)
    return float(np.sqrt(variance * n / (n + 1 - 2 * horizon + horizon * (horizon - 1) / n)))
