"""The Diebold-Mariano test of whether two models' mean losses differ."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint.diagnostics.margins import Margins, critical
from bestpoint.diagnostics.rows import Rows
from bestpoint.inputs import Floats
from bestpoint.inputs.labels import dense


class DieboldMariano:
    """With a `horizon`, loss differences are correlated over fewer periods than that; rows are periods where
    there is no time. With none, they may be correlated within a stretch of time or a group."""

    def __init__(self, rows: Rows, horizon: int | None) -> None:
        self._w, self._horizon, self._margins = rows.w, horizon, Margins(rows)
        self._periods = None if rows.periods is None or horizon is None else dense(rows.periods)[0]

    @np.errstate(all="ignore")
    def __call__(self, first: Floats, second: Floats) -> tuple[float, float]:
        """The statistic, which is negative if the first losses are lower, and its two-sided p-value."""
        from scipy.special import stdtr

        differences = first - second
        if not differences.any():
            return 0.0, 1.0
        (mean,), (margin,), (freedom,) = self._margins.measure(differences)
        if self._horizon is None:
            statistic = mean / margin * critical(freedom)
        else:
            deviations = (differences - mean) * (1 if self._w is None else self._w)
            series = deviations if self._periods is None else np.bincount(self._periods, deviations)
            total = mean * (len(first) if self._w is None else self._w.sum())
            statistic, freedom = total / _error_of_sum(series, self._horizon), len(series) - 1
        return float(statistic), float(2 * stdtr(freedom, -abs(statistic)))


def _error_of_sum(deviations: NDArray[Any], horizon: int) -> float:
    """With the small-sample correction of Harvey, Leybourne and Newbold."""
    n = len(deviations)
    if n <= horizon:
        return math.nan
    lags = np.arange(horizon)
    products = np.array([(2 if lag else 1) * deviations[lag:] @ deviations[: n - lag] for lag in lags])
    variance = products.sum() if products.sum() > 0 else products @ (1 - lags / horizon)
    return float(np.sqrt(variance * n / (n + 1 - 2 * horizon + horizon * (horizon - 1) / n)))
