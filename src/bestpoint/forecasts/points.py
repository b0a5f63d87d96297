"""The public calls, for every kind of forecast."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import InputError, warn
from bestpoint.forecasts.arguments import Axis, ForecastLike, as_forecast, as_task, has_named_axis, is_table
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.labelled import paired_with
from bestpoint.forecasts.solving import expected_scores, optima_with_warnings
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Policy, floats
from bestpoint.inputs.screening import screen
from bestpoint.inputs.types import Column, Frame, RaiseOrSkip, ResultFrame, Values
from bestpoint.metrics import Metric, MetricLike, specs

if TYPE_CHECKING:
    from bestpoint.forecasts.tables import ForecastTable


def optimum(
    values: "ForecastLike | Frame | ForecastTable",
    metric: MetricLike,
    *,
    sample_weight: Values | None = None,
    axis: Axis = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    integer: bool = False,
    multiple_of: float | Column | None = None,
    data: Frame | None = None,
) -> float | Floats | ResultFrame:
    """The point with the least expected loss, for each forecast.

    Parameters
    ----------
    values : array-like, Quantiles, Ensemble, distribution, dataframe or ForecastTable
        A sample, or an array or tensor with members along `axis`; a darts TimeSeries of samples; a
        distribution of SciPy or torch; or a table in a layout that `read_forecasts` knows.
    metric : str, Metric or callable
        What the points are judged on.
    sample_weight : array-like, optional
        One weight for each member, or for each value.
    axis : int, str or list of str, optional
        Where the members of one forecast lie. Without it, a plain array is one sample, and an xarray's
        members are found by the name of their dimension.
    zeros : {"raise", "skip"}
        With "skip", answer for the non-zero outcomes where the metric is undefined at zero.
    missing : {"raise", "skip"}
        With "skip", leave out missing members or quantiles.
    integer : bool, default False
        Outcomes are counts: give the best whole number.
    multiple_of : float, array-like or str, optional
        Give the best multiple of this pack size: one number, one for each forecast, or a column of `data`.
    data : dataframe or mapping, optional
        A row for each forecast, with the columns that `metric` and `multiple_of` name.

    Returns
    -------
    float, ndarray, DataArray or dataframe
        A float for one forecast and an array for many, with its coordinates if the axis was named. A table
        gives a frame of each forecast's keys and "optimum".

    Examples
    --------
    >>> optimum([1, 10, 100], "mape"), optimum([1, 10, 100], "mae"), optimum([1, 10, 100], "mse")
    (1.0, 10.0, 37.0)
    >>> demand, items = [[3, 7, 8], [3, 7, 8]], {"margin": [1, 9]}
    >>> optimum(demand, "newsvendor(u=margin, o=1)", axis=1, multiple_of=6, data=items)
    array([ 6., 12.])
    """
    policy = Policy(zeros, missing)
    if axis is None and sample_weight is None and is_table(values):
        return _table_optima(values, specs.metric(metric), policy, integer, multiple_of, data)  # type: ignore[no-any-return]
    forecast = as_forecast(values, sample_weight, axis)
    task = as_task(forecast, metric, policy, integer, multiple_of, data)
    return _shaped(  # type: ignore[no-any-return]
        optima_with_warnings(forecast, task), forecast.shape, forecast, has_named_axis(values, axis)
    )


def expected_loss(
    values: ForecastLike,
    metric: MetricLike,
    at: float | Values | None = None,
    *,
    sample_weight: Values | None = None,
    axis: Axis = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    integer: bool = False,
    multiple_of: float | Column | None = None,
    data: Frame | None = None,
) -> float | Floats:
    """The score to expect from a prediction, if the forecast is right.

    Parameters
    ----------
    values, metric
        As for `optimum`.
    at : float or array-like, optional
        The predictions, which broadcast against the forecasts. By default, the optima.
    sample_weight, axis, zeros, missing, integer, multiple_of, data
        As for `optimum`.

    Returns
    -------
    float, ndarray or DataArray
        One score for each prediction. It is infinite where the expected loss does not converge.

    Examples
    --------
    >>> expected_loss([1, 10, 100], "mape"), round(expected_loss([1, 10, 100], "mape", at=10), 2)
    (0.63, 3.3)
    """
    forecast = as_forecast(values, sample_weight, axis)
    task = as_task(forecast, metric, Policy(zeros, missing), integer, multiple_of, data)
    if at is None:
        points = optima_with_warnings(forecast, task).reshape(forecast.shape)
    else:
        points = _checked_points(paired_with(forecast.labels, at, "at"), task)
    try:
        owners, points = np.broadcast_arrays(np.arange(forecast.size).reshape(forecast.shape), points)
    except ValueError:
        raise InputError(f"at has shape {points.shape}, but the forecasts have {forecast.shape}.") from None
    places = owners.argsort(axis=None, kind="stable").reshape(forecast.size, -1)
    scores = np.empty(points.size)
    scores[places] = expected_scores(forecast, task, points.ravel()[places])
    return _shaped(scores, points.shape, forecast, has_named_axis(values, axis))  # type: ignore[no-any-return]


def _table_optima(
    values: Any, metric: Metric, policy: Policy, integer: bool, multiple_of: Any, data: Frame | None
) -> Any:
    from bestpoint.forecasts.tables import ForecastTable

    if data is not None:
        raise InputError("A table of forecasts brings its own columns. Leave out data=.")
    table, points = values if isinstance(values, ForecastTable) else ForecastTable.from_frame(values), []
    for note in table.notes:
        warn(note)
    for model in table.models:
        data = table.parameters(model, metric, multiple_of)
        with table.errors_at_rows(model, data):
            task = as_task(model.forecast, metric, policy, integer, multiple_of, data)
            points.append(optima_with_warnings(model.forecast, task))
    return table.with_points(points)


def _checked_points(at: Any, task: Task) -> Floats:
    points, metric = floats(at, "at", flat=False), task.metric
    rules = task.policy.rules({"y": metric.actuals, "at": metric.predictions}, None, metric.label)
    screen({"at": points.ravel()}, [rule for rule in rules if rule.column == "at"])
    return points


def _shaped(flat: Floats, shape: tuple[int, ...], forecast: Forecast, labelled: bool) -> Any:
    if not shape:
        return float(flat[0])
    if labelled and shape == forecast.shape:
        return forecast.labels.copy(data=flat.reshape(shape))
    return flat.reshape(shape)
