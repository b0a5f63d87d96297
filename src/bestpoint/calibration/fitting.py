"""`calibrate`: from a user's arguments to a Calibrator."""

from numbers import Real
from typing import Any

import numpy as np

from bestpoint.calibration.auto import auto
from bestpoint.calibration.calibrator import Calibrator
from bestpoint.calibration.columns import Columns
from bestpoint.calibration.describing import describe
from bestpoint.calibration.gathering import gather
from bestpoint.calibration.named import MAPS, named
from bestpoint.calibration.rows import Evidence
from bestpoint.calibration.task import Outcome, Task
from bestpoint.engines import as_lazy
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Labels, Policy
from bestpoint.inputs.screening import ZERO_ACTUAL
from bestpoint.metrics import Metric, MetricLike, specs

METHODS = ("auto", *MAPS)


def calibrate(
    y_true: Any,
    y_pred: Any,
    metric: MetricLike,
    *,
    method: str = "auto",
    X: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    max_bias: float | None = None,
    zeros: str = "raise",
    missing: str = "raise",
    data: Any = None,
) -> Calibrator:
    """Learn the best predictions for `metric` from a model's predictions on rows that it was not trained on.

    `method="auto"` validates, blends and shrinks, and changes nothing without a reliable gain. The others
    (none, scale, shift, power, curve, isotonic, features) are fitted exactly as asked. `X` holds features,
    `groups` one or more label columns, and `time` one sortable value per row, which makes validation go
    forward. `max_bias=0.03` keeps the total within 3% of the actual total. With `data`, give column names;
    a lazy frame of Polars, DuckDB, Dask or Spark is summarised on its engine.

    >>> calibrate([1, 10, 100], [10, 10, 10], "mse", method="scale").predict([10])
    array([37.])
    """
    judged = specs.metric(metric)
    check_options(method, X is not None, max_bias)
    policy = Policy(zeros, missing)
    frame = as_lazy(data)

    def evidence_for(judge: Metric, time: Any) -> Evidence:
        if frame is None:
            return gather(y_true, y_pred, judge, X, groups, time, sample_weight, policy, data)[0]
        from bestpoint.calibration.lazy import gather_lazy

        given = (y_true, y_pred, sample_weight)
        return gather_lazy(frame, given, judge, X, groups, time, policy, stepped=method == "isotonic")

    evidence = evidence_for(judged, time)
    whole = evidence_for(specs.metric("mae"), None) if ZERO_ACTUAL in evidence.skipped else None
    task = Task(judged, evidence, max_bias, whole=whole)
    outcome = _run(task, method)
    pred = y_pred if data is not None else getattr(y_pred, "name", None)
    text = tuple(name for name, column in evidence.features.items() if isinstance(column, Labels))
    columns = Columns(
        pred if pred and isinstance(pred, str) else None,
        tuple(evidence.groups),
        tuple(evidence.features),
        text,
    )
    return Calibrator(judged, outcome.fix.stored(), columns, describe(task, method, outcome))


def out_of_fold(
    y_true: Any,
    y_pred: Any,
    metric: MetricLike,
    *,
    method: str = "auto",
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
) -> Floats:
    """Each row's calibrated prediction from a fit that did not see it. NaN for the earliest rows in time."""
    judged = specs.metric(metric)
    check_options(method, False, None)
    evidence, kept = gather(y_true, y_pred, judged, None, groups, time, sample_weight, Policy(), None)
    held = _run(Task(judged, evidence, by_row=True), method).held_out
    predictions = np.full(len(y_true), np.nan)
    if held:
        predictions[np.arange(len(y_true))[kept][held.rows.index]] = held.fixed
    return predictions


def _run(task: Task, method: str) -> Outcome:
    return auto(task) if method == "auto" else named(task, method)


def check_options(method: str, has_features: bool, max_bias: float | None) -> None:
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose one of: {', '.join(METHODS)}.")
    if method != "auto" and has_features != (method == "features"):
        raise InputError(
            f'method="{method}" does not use X=. Leave it out, or use method="auto".'
            if has_features
            else 'method="features" needs X=.'
        )
    if max_bias is not None and not (isinstance(max_bias, Real) and 0 <= max_bias < 1):
        raise InputError(f"max_bias is a share from 0 to below 1, such as 0.03 for 3%, not {max_bias!r}.")
    if max_bias is not None and method == "none":
        raise InputError('method="none" changes nothing, so it cannot keep max_bias.')
