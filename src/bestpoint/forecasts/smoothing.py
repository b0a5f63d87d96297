"""A steadier law for a small ensemble."""

from typing import Any

import numpy as np

from bestpoint.forecasts.points import expected_loss, optimum

NARROWEST = 1e-15  # equal members still need a valid shape


def fit_lognormal(
    values: Any, *, sample_weight: Any = None, axis: int | None = None, missing: str = "raise"
) -> Any:
    """The SciPy lognormal with the mean and variance of the members' logs, to pass to `optimum`.

    It helps with about 20 members or fewer whose law has one peak, and harms if it has two.
    """
    from scipy import stats

    options: dict[str, Any] = {"sample_weight": sample_weight, "axis": axis, "missing": missing}
    median = optimum(values, "squared_log_ratio", **options)
    variance = expected_loss(values, "squared_log_ratio", median, **options)
    return stats.lognorm(np.maximum(np.sqrt(variance), NARROWEST), scale=median)
