"""Turn the arguments of the public calls into a forecast and a task."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from bestpoint.errors import InputError
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.column_names import joined_name, split_series
from bestpoint.forecasts.ensembles import Ensemble
from bestpoint.forecasts.labelled import is_xarray, paired_with
from bestpoint.forecasts.libraries import from_darts, from_xarray, library_of, torch_to_scipy
from bestpoint.forecasts.task import Task
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Floats, Policy, Rule, floats, select
from bestpoint.inputs.screening import screen
from bestpoint.inputs.types import Values
from bestpoint.metrics import MetricLike, specs
from bestpoint.metrics.rows import column_rules, select_columns
from bestpoint.questions import setting
from bestpoint.wording import listed


class Distribution(Protocol):
    """A distribution of SciPy or torch."""

    def cdf(self, x: Any, /) -> Any: ...


ForecastLike: TypeAlias = Values | Forecast | Distribution
Axis: TypeAlias = int | str | Sequence[str] | None


def as_forecast(values: Any, sample_weight: Any = None, axis: Axis = None) -> Forecast:
    if isinstance(values, Forecast) or hasattr(values, "cdf"):
        if sample_weight is not None or axis is not None:
            raise InputError("sample_weight and axis are for samples, not for quantiles or distributions.")
        if isinstance(values, Forecast):
            return values
        from bestpoint.forecasts.distributions import as_distribution

        return as_distribution(torch_to_scipy(values) if "torch" in library_of(values) else values)
    if has_named_axis(values, axis):
        return from_xarray(values, sample_weight, axis)  # type: ignore[arg-type]
    if "darts" in library_of(values):
        if axis not in (None, 2, -1, "sample"):
            raise InputError("A TimeSeries keeps its samples on its last axis. Leave out axis=.")
        return from_darts(values, sample_weight)
    if isinstance(values, list | tuple) and values and "darts" in library_of(values[0]):
        raise InputError("Give one TimeSeries at a time.")
    if axis is None and is_table(values):
        raise InputError(
            "This table may hold many forecasts. Give axis=1 if each row is one, or pass the forecast of "
            "one of read_forecasts(table).models. To take all the values as one sample, use .to_numpy()."
        )
    if (
        axis in (1, -1)
        and is_table(values)
        and len(series := split_series([*map(joined_name, _names(values))])) > 1
    ):
        raise InputError(
            f"The columns hold samples of several series, {listed(list(series))}. Leave out axis= to get a "
            "point for each, or use .to_numpy() to pool them."
        )
    return Ensemble(values, sample_weight=sample_weight, axis=axis)  # type: ignore[arg-type]


def is_table(values: Any) -> bool:
    """Whether it is a `ForecastTable`, or a frame of several columns."""
    return hasattr(values, "with_points") or ("darts" not in library_of(values) and len(_names(values)) > 1)


def _names(frame: Any) -> list[Any]:
    """The names of a frame's columns; none for anything else."""
    if not hasattr(type(frame), "columns"):
        return []
    if hasattr(type(frame), "collect_schema"):  # a lazy frame warns when asked for its columns
        return list(frame.collect_schema().names())
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def has_named_axis(values: Any, axis: Axis) -> bool:
    return is_xarray(values) and not isinstance(axis, int | np.integer)


def as_task(
    forecast: Forecast, metric: MetricLike, policy: Policy, integer: bool, multiple_of: Any, data: Any
) -> Task:
    """`data` has a row for each forecast, with the columns that the metric and `multiple_of` name."""
    metric, steps = specs.metric(metric), None
    if integer or multiple_of is not None:
        name = multiple_of if isinstance(multiple_of, str) else "multiple_of"
        given = select(data, multiple_of) if isinstance(multiple_of, str) else multiple_of
        given = 1 if given is None else given
        steps = per_forecast(forecast, given, name)
        rules = [
            Rule(name, "is not a positive number", lambda x: ~np.isfinite(x) | (x <= 0), "Give a pack size.")
        ]
        if integer:
            rules.append(
                Rule(
                    name,
                    "is not a whole number",
                    lambda x: x % 1 != 0,
                    f"Leave out {setting('integer', True)}.",
                )
            )
        if np.ndim(given) == 0 and (broken := [rule for rule in rules if rule.breaks(steps[0])]):
            raise InputError(f"{setting('multiple_of', given)} {broken[0].problem}. {broken[0].advice}")
        screen({name: steps}, rules)
    columns = {
        name: per_forecast(forecast, given, name) for name, given in select_columns(metric, data).items()
    }
    if columns:
        advice = f"{metric.label} needs a valid number there for each forecast."
        screen(columns, [rule._replace(advice=advice) for rule in column_rules(metric, Policy())])
    return Task(metric, policy, integer, steps, {COLUMN + name: column for name, column in columns.items()})


def per_forecast(forecast: Forecast, given: Any, name: str) -> Floats:
    """One number for each forecast, in a flat array, from as many or from one for all."""
    values = floats(paired_with(forecast.labels, given, name), name, flat=False)
    if values.shape != forecast.shape and values.size != 1:
        raise InputError(
            f"{name} has shape {values.shape} but the forecasts have {forecast.shape}. "
            "Give one number, or one for each forecast."
        )
    return np.broadcast_to(values.reshape(-1), forecast.size)
