"""The public calls, for every kind of forecast."""

import warnings
from typing import Any

import numpy as np

from bestpoint.errors import BestpointWarning, InputError
from bestpoint.forecasts.base import Forecast, Task
from bestpoint.forecasts.ensembles import Ensemble
from bestpoint.forecasts.solving import expected_scores, optima
from bestpoint.inputs import Floats, Policy, floats
from bestpoint.inputs.screening import screen
from bestpoint.metrics import MetricLike, specs


def optimum(
    values: Any,
    metric: MetricLike,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    zeros: str = "raise",
    missing: str = "raise",
    integer: bool = False,
) -> Any:
    """The point with the least expected loss: a float for one forecast, an array for many.

    `values` is a sample, an array with ensemble members along `axis`, `Quantiles`, or a SciPy distribution.
    `sample_weight` weighs the values or the members. `zeros="skip"` answers for the non-zero part where the
    metric is undefined at zero, `missing="skip"` leaves out missing values, and `integer=True` gives the
    best whole number.

    >>> optimum([1, 10, 100], "mape"), optimum([1, 10, 100], "mae"), optimum([1, 10, 100], "mse")
    (1.0, 10.0, 37.0)
    """
    forecast = as_forecast(values, sample_weight, axis)
    points = announced(forecast, Task(specs.metric(metric), Policy(zeros, missing), integer))
    return _shaped(points, forecast.shape)


def expected_loss(
    values: Any,
    metric: MetricLike,
    at: Any = None,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    zeros: str = "raise",
    missing: str = "raise",
    integer: bool = False,
) -> Any:
    """The score to expect from predicting `at`, or the optimum, if the forecast is right.

    `at` broadcasts against the forecasts. The other arguments are those of `optimum`.

    >>> expected_loss([1, 10, 100], "mape"), expected_loss([1, 10, 100], "mape", at=10)
    (0.63, 3.3000000000000003)
    """
    forecast = as_forecast(values, sample_weight, axis)
    task = Task(specs.metric(metric), Policy(zeros, missing), integer)
    points = announced(forecast, task).reshape(forecast.shape) if at is None else _checked_points(at, task)
    try:
        owners, points = np.broadcast_arrays(np.arange(forecast.size).reshape(forecast.shape), points)
    except ValueError:
        raise InputError(f"at has shape {points.shape}, but the forecasts have {forecast.shape}.") from None
    places = owners.argsort(axis=None, kind="stable").reshape(forecast.size, -1)
    scores = np.empty(points.size)
    scores[places] = expected_scores(forecast, task, points.ravel()[places])
    return _shaped(scores, points.shape)


def as_forecast(values: Any, sample_weight: Any = None, axis: int | None = None) -> Forecast:
    if not isinstance(values, Forecast) and not hasattr(values, "cdf"):
        return Ensemble(values, sample_weight, axis)
    if sample_weight is not None or axis is not None:
        raise InputError("sample_weight and axis are for samples, not for quantiles or distributions.")
    if isinstance(values, Forecast):
        return values
    from bestpoint.forecasts.distributions import as_distribution

    return as_distribution(values)


def announced(forecast: Forecast, task: Task) -> Floats:
    """The optima, with each remark on them issued as a warning at the user's call."""
    points, remarks = optima(forecast, task)
    for remark in remarks:
        warnings.warn(remark, BestpointWarning, stacklevel=3)
    return points


def _checked_points(at: Any, task: Task) -> Floats:
    points, metric = floats(at, "at", flat=False), task.metric
    rules = task.policy.rules({"y": metric.actuals, "at": metric.predictions}, None, metric.label)
    screen({"at": points.ravel()}, [rule for rule in rules if rule.column == "at"])
    return points


def _shaped(flat: Floats, shape: tuple[int, ...]) -> Any:
    return flat.reshape(shape) if shape else float(flat[0])
