"""Replay the past: in each period, fit and choose on what was known before it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bestpoint.calibration import Calibrator, fit_calibrator
from bestpoint.calibration.columns import variables_of
from bestpoint.calibration.objective import Objective
from bestpoint.errors import InputError, NoOptimumError
from bestpoint.evaluation.backtesting.result import CALIBRATED, FEWEST_OUTCOMES, Backtest, Period
from bestpoint.forecasts.arguments import Axis, ForecastLike, as_forecast, as_task
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.labelled import paired_with
from bestpoint.forecasts.solving import customary_points, optima_with_warnings, scores_from_means
from bestpoint.forecasts.task import Task
from bestpoint.formula import const, variable
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import (
    Floats,
    Ints,
    Policy,
    Rule,
    Times,
    floats,
    labels,
    read_times,
    require_aligned,
    table,
)
from bestpoint.inputs.screening import is_nan, screen
from bestpoint.inputs.types import Column, Columns, Frame, RaiseOrSkip, Values
from bestpoint.metrics import MetricLike
from bestpoint.observations import Observations
from bestpoint.observations.reading import pair_clocks
from bestpoint.validation import Split, Validation

PERIODS = 10


def backtest(
    values: ForecastLike,
    y_true: Values,
    metric: MetricLike,
    *,
    time: Values | None = None,
    issued: Values | None = None,
    groups: Columns | None = None,
    sample_weight: Values | None = None,
    axis: Axis = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    integer: bool = False,
    multiple_of: float | Column | None = None,
    data: Frame | None = None,
) -> Backtest:
    """Compare the mean, the median, the optimum and the calibrated optimum on outcomes, and use the best.

    The optimum is left only for a point whose gain over it passes the test that `calibrate` uses.

    Parameters
    ----------
    values : array-like, Quantiles, Ensemble or distribution
        The forecasts, as for `optimum`.
    y_true : array-like
        The outcome of each forecast; missing where it is not known yet.
    metric : str, Metric or callable
        What the points are judged on.
    time, issued : array-like, optional
        When each outcome falls, and when its forecast was made. Only outcomes known by then are used to fit
        or to choose. A forecast that lacks either is not scored.
    groups : array-like or dataframe, optional
        Passed to `calibrate`.
    sample_weight, axis, zeros, missing, integer, multiple_of, data
        As for `optimum`.

    Returns
    -------
    Backtest
        The winner, its points for every forecast, and a score on rows not used to fit or to choose.

    Examples
    --------
    >>> result = backtest([[1, 1, 10]] * 40, [1.0, 1.2] * 20, "rmse", axis=1)
    >>> result.winner, round(result.scores["median"], 2), round(result.scores["optimum"], 2)
    ('median', 0.14, 2.9)
    """
    forecast = as_forecast(values, sample_weight, axis)
    task = as_task(forecast, metric, Policy(zeros, missing), integer, multiple_of, data)
    clocks = {name: column for name, column in {"time": time, "issued": issued}.items() if column is not None}
    everything = _all_rows(forecast, task, y_true, clocks, table(groups, "group"))
    points = {"optimum": optima_with_warnings(forecast, task)}
    everything, objective = _with_packs(
        replace(everything, predictions=dict(points)), task.steps, multiple_of
    )
    validation, splits = _forward_splits(_scorable(everything, task.policy))
    points |= customary_points(forecast, task)
    result = _Replay(everything, objective, validation).run(points, splits)
    return replace(
        result, points=result.points.reshape(forecast.shape), replayed=result.replayed.reshape(forecast.shape)
    )


def _all_rows(
    forecast: Forecast, task: Task, y_true: Any, clocks: dict[str, Any], groups: dict[str, Any]
) -> Observations:
    """A row for each forecast, whether or not it has an outcome and a time."""
    y = floats(paired_with(forecast.labels, y_true, "y_true"), "y_true", flat=len(forecast.shape) == 1)
    if y.shape != forecast.shape or not y.ndim:
        raise InputError(
            f"y_true has shape {y.shape} but the forecasts have {forecast.shape}. Give one outcome for each "
            "forecast, and name the members' axis of an ensemble with axis=."
        )
    if any(isinstance(column, str) or not hasattr(column, "__len__") for column in clocks.values()):
        raise InputError("time and issued must hold one value for each forecast.")
    require_aligned({"y_true": y_true if y.ndim == 1 else y.ravel(), **clocks, **groups})
    found: list[Times] = []
    for name, column in clocks.items():
        found.append(read_times(column, name, like=found[0].reading if found else ""))
    time, issued = pair_clocks(found)
    return Observations(
        task.metric,
        y.ravel(),
        {},
        groups={name: labels(column, name) for name, column in groups.items()},
        parameters=task.columns,
        time=time,
        issued=issued,
        time_as_given=clocks.get("issued", clocks.get("time")),
    )


def _with_packs(rows: Observations, steps: Floats | None, multiple_of: Any) -> tuple[Observations, Objective]:
    """What makes a calibrator give multiples of `steps`: one number, or a column of the rows."""
    if steps is None or not np.ptp(steps):
        return rows, Objective(multiple=None if steps is None else const(float(steps[0])))
    name = COLUMN + (multiple_of if isinstance(multiple_of, str) else "multiple_of")
    return replace(rows, parameters={**rows.parameters, name: steps}), Objective(multiple=variable(name))


def _scorable(rows: Observations, policy: Policy) -> Observations:
    """The forecasts that can be scored. Its `skipped` counts the others."""
    metric = rows.metric
    clocks = {name: times.values for name, times in (("time", rows.time), ("issued", rows.issued)) if times}
    rules = [
        Rule("y_true", "is missing", is_nan, "", "no outcome"),
        Rule("point", "is missing", is_nan, "", "no forecast"),
        *(Rule(name, "is missing", is_nan, "", "no time") for name in clocks),
        *policy.rules({"y_true": metric.actuals}, None, metric.label),
    ]
    if not metric.predictions.holds_zero:
        rules.append(Rule("point", "is zero", lambda x: x == 0, "", "forecast of zero"))
    kept, skipped = screen({"y_true": rows.y, "point": rows.p, **clocks}, rules)
    return replace(rows[kept], skipped=skipped)


def _forward_splits(rows: Observations) -> tuple[Validation, list[Split]]:
    """Periods that hold every row once, each with the rows known before it. The first knows none.

    Where nothing was known before any forecast was made, random parts stand in for periods.
    """
    validation = Validation.of(rows)
    splits = validation.splits(PERIODS) if rows.time else []
    if not splits:
        validation = Validation.of(replace(rows, time=None, issued=None))
        parts = [split.test for split in validation.splits(PERIODS)]
        splits = [Split(np.sort(np.concatenate(parts[:k])), parts[k]) for k in range(1, len(parts))]
    is_first = np.ones(len(rows), dtype=bool)
    for split in splits:
        is_first[split.test] = False
    first = np.flatnonzero(is_first)
    return validation, [Split(first[:0], first), *splits] if len(first) else splits


@dataclass(frozen=True)
class _Replay:
    """Points have an entry for each of `everything`. Splits number the rows that `validation` holds."""

    everything: Observations
    objective: Objective
    validation: Validation

    def run(self, points: dict[str, Floats], splits: list[Split]) -> Backtest:
        rows, optimum = self.validation.rows, points["optimum"]
        assert rows.positions is not None
        points = points | {CALIBRATED: optimum.copy()}
        replayed, periods = np.full(len(optimum), np.nan), []
        for known, tested in splits:
            places = rows.positions[tested]
            points[CALIBRATED][places] = self._calibrated(self._fit(known), places)
            pick = self._choose(points, known)
            replayed[places] = points[pick][places]
            periods.append(Period(self._start(tested), len(tested), pick, self._scores(points, tested)))
        scored = np.arange(len(rows))
        winner = self._choose(points, scored)
        calibrator = self._fit(scored) if winner == CALIBRATED else None
        return Backtest(
            metric=self.everything.metric,
            winner=winner,
            points=self._calibrated(calibrator, np.arange(len(optimum))) if calibrator else points[winner],
            score=self._scores({"replayed": replayed}, scored)["replayed"],
            scores=self._scores(points, scored),
            replayed=replayed,
            periods=periods,
            calibrator=calibrator,
            skipped=rows.skipped,
        )

    def _start(self, tested: Ints) -> str | None:
        """When the first of these forecasts was made, as the user wrote it."""
        rows = self.validation.rows
        clock = rows.issued or rows.time
        return rows.time_labels(tested[[clock.values[tested].argmin()]])[0] if clock else None

    def _fit(self, known: Ints) -> Calibrator | None:
        if len(known) < FEWEST_OUTCOMES:
            return None
        try:
            return fit_calibrator(self.validation.rows[known], self.objective)
        except NoOptimumError:  # every outcome so far is zero
            return None

    def _calibrated(self, calibrator: Calibrator | None, places: Ints) -> Floats:
        points = self.everything.p[places]
        if calibrator is not None:
            present = ~np.isnan(points)
            (points[present],) = calibrator.predictor(variables_of(self.everything[places[present]]))
        return points

    def _choose(self, points: Mapping[str, Floats], known: Ints) -> str:
        """Of the points that reliably beat the optimum on the `known` rows, the best; or else the optimum."""
        if len(known) < FEWEST_OUTCOMES:
            return "optimum"
        rows, uncertainty = self.validation.rows[known], self.validation.uncertainty(known)
        before = _losses(rows, points["optimum"])
        gains = {
            name: uncertainty.gain(before, _losses(rows, column))
            for name, column in points.items()
            if self._stays_in_domain(column)
        }
        reliable = {name: gain.size for name, gain in gains.items() if gain.is_clear}
        return max(reliable, key=reliable.__getitem__, default="optimum")

    def _stays_in_domain(self, points: Floats) -> bool:
        """A median of 0 is no prediction under MRE, even if only a future forecast has one."""
        judged = points[np.nan_to_num(self.everything.p) != 0]
        return not len(judged) or self.everything.metric.predictions.covers(judged.min(), judged.max())

    def _scores(self, points: Mapping[str, Floats], tested: Ints) -> dict[str, float]:
        """NaN where a period's divisor is zero."""
        rows, metric = self.validation.rows[tested], self.everything.metric
        losses = [_losses(rows, column).mean() for column in points.values()]
        divisors = [[term(y=rows.y / rows.unit).mean()] * len(points) for term in metric.terms[1:]]
        scores = scores_from_means(metric, np.array([losses, *divisors]), rows.unit)
        return dict(zip(points, scores.tolist(), strict=True))


def _losses(rows: Observations, points: Floats) -> Floats:
    """Infinite where a point is outside the metric's domain."""
    at = points[rows.positions]
    losses = rows.losses(at)
    return np.where(np.isnan(losses) | (at < rows.metric.predictions.edge), np.inf, losses)
