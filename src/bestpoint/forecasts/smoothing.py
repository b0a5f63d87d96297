"""A steadier law for a small ensemble."""

from typing import Any

import numpy as np

from bestpoint.forecasts.arguments import Axis, Distribution
from bestpoint.forecasts.points import expected_loss, optimum
from bestpoint.inputs.types import RaiseOrSkip, Values

NARROWEST = 1e-15  # equal members still need a valid shape


def fit_lognormal(
    values: Values, *, sample_weight: Values | None = None, axis: Axis = None, missing: RaiseOrSkip = "raise"
) -> Distribution:
    """The SciPy lognormal with the mean and variance of the members' logs, to pass to `optimum`.

    It helps with about 20 members or fewer whose law has one peak, and harms if it has two.

    Parameters
    ----------
    values : array-like
        Positive members.
    sample_weight, axis, missing
        As for `optimum`.

    Returns
    -------
    scipy.stats.lognorm
        Frozen, with parameters for each forecast.

    Examples
    --------
    >>> round(float(fit_lognormal([1, 10, 100]).median()), 6)
    10.0
    """
    from scipy import stats

    options: dict[str, Any] = {"sample_weight": sample_weight, "axis": axis, "missing": missing}
    median: Any = optimum(values, "squared_log_ratio", **options)
    variance = expected_loss(values, "squared_log_ratio", median, **options)
    return stats.lognorm(np.maximum(np.sqrt(variance), NARROWEST), scale=median)  # type: ignore[no-any-return]
