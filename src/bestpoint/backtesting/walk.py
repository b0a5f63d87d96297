"""Replay the past: in each period, fit and choose on what was known before it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.backtesting.periods import Step, steps
from bestpoint.backtesting.result import CALIBRATED, ENOUGH, Backtest, Period
from bestpoint.calibration import Calibrator, calibrate
from bestpoint.errors import InputError, NoOptimumError
from bestpoint.forecasts.arguments import as_forecast, as_task
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.solving import customary_points, finished, optima_with_warnings
from bestpoint.forecasts.task import Task
from bestpoint.inputs import (
    Floats,
    Ints,
    Labels,
    Mask,
    Policy,
    Rule,
    floats,
    labels,
    require_aligned,
    table,
)
from bestpoint.inputs.screening import is_nan, screen
from bestpoint.metrics import Metric, MetricLike
from bestpoint.metrics.scores import safe_units

CLEAR = 1  # standard errors by which a point must beat the optimum


def backtest(
    values: Any,
    y_true: Any,
    metric: MetricLike,
    *,
    time: Any = None,
    issued: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    axis: int | None = None,
    zeros: str = "raise",
    missing: str = "raise",
    integer: bool = False,
) -> Backtest:
    """Compare the mean, the median, the optimum and the calibrated optimum on outcomes, and use the best.

    The optimum is left only for a point that beats it by more than a standard error.

    `values` and the options are those of `optimum`. `y_true` has an outcome for each forecast, missing
    where it is not known yet. `time` is when each outcome falls, and `issued` when its forecast was made,
    which keeps outcomes that were not known then from being used. `groups` goes to `calibrate`.

    The result's `points` are the winner's, for every forecast. Its `score` is that of choosing and
    calibrating from earlier periods only, so no row in it was used to fit or to choose.
    """
    forecast = as_forecast(values, sample_weight, axis)
    task = as_task(forecast, metric, Policy(zeros, missing), integer, None, None)
    y = floats(y_true, "y_true", flat=len(forecast.shape) == 1)
    if y.shape != forecast.shape or not y.ndim:
        raise InputError(
            f"y_true has shape {y.shape} but the forecasts have {forecast.shape}. Give one outcome for each "
            "forecast, and name the members' axis of an ensemble with axis=."
        )
    times = {name: column for name, column in {"time": time, "issued": issued}.items() if column is not None}
    if any(isinstance(column, str) or not hasattr(column, "__len__") for column in times.values()):
        raise InputError("time and issued must hold one value for each forecast.")
    keys = table(groups, "group")
    require_aligned({"y_true": y_true if y.ndim == 1 else y.ravel(), **times, **keys})
    optimum = optima_with_warnings(forecast, task)
    known, skipped = _usable(y.ravel(), optimum, task.metric, task.policy)
    periods, clock = steps(known, time, issued)
    by_group = {name: labels(column, name) for name, column in keys.items()}
    return Replay(task, y.ravel(), optimum, by_group, clock).run(forecast, periods, skipped)


def _usable(y: Floats, optimum: Floats, metric: Metric, policy: Policy) -> tuple[Mask, dict[str, int]]:
    """The forecasts that can be scored, and how many cannot for each reason."""
    rules = [
        Rule("y_true", "is missing", is_nan, "", "no outcome"),
        Rule("point", "is missing", is_nan, "", "no forecast"),
        *policy.rules({"y_true": metric.actuals}, None, metric.label),
    ]
    if not metric.predictions.holds_zero:
        rules.append(Rule("point", "is zero", lambda x: x == 0, "", "forecast of zero"))
    return screen({"y_true": y, "point": optimum}, rules)


@dataclass(frozen=True)
class Replay:
    task: Task
    y: Floats
    optimum: Floats
    groups: Mapping[str, Labels]
    clock: Ints

    def run(self, forecast: Forecast, periods: list[Step], skipped: dict[str, int]) -> Backtest:
        points = {
            "optimum": self.optimum,
            **customary_points(forecast, self.task),
            CALIBRATED: self.optimum.copy(),
        }
        chosen, replayed = np.full(len(self.y), np.nan), []
        for start, rows, history in periods:
            points[CALIBRATED][rows] = self.calibrated(self.fitted(history), rows)
            pick = self.best(points, history)
            chosen[rows] = points[pick][rows]
            replayed.append(Period(start, len(rows), pick, self.scores(points, rows)))
        known = np.sort(np.concatenate([period.rows for period in periods]))
        winner = self.best(points, known)
        calibrator = self.fitted(known) if winner == CALIBRATED else None
        final = self.calibrated(calibrator, np.arange(len(self.y))) if calibrator else points[winner]
        return Backtest(
            metric=self.task.metric,
            winner=winner,
            points=final.reshape(forecast.shape),
            score=self.score(chosen, known),
            scores=self.scores(points, known),
            replayed=chosen.reshape(forecast.shape),
            periods=replayed,
            calibrator=calibrator,
            skipped=skipped,
        )

    def fitted(self, rows: Ints) -> Calibrator | None:
        if len(rows) < ENOUGH:
            return None
        time = self.clock[rows] if np.ptp(self.clock[rows]) else None
        try:
            return calibrate(
                self.y[rows], self.optimum[rows], self.task.metric, time=time, groups=self._of(rows)
            )
        except NoOptimumError:  # every outcome so far is zero
            return None

    def calibrated(self, calibrator: Calibrator | None, rows: Ints) -> Floats:
        points = self.optimum[rows]
        if calibrator is not None:
            present = ~np.isnan(points)
            points[present] = calibrator.predict(points[present], groups=self._of(rows[present]))
        if self.task.integer:
            at_least_one = (points > 0) & (
                self.task.needs_nonzero or not self.task.metric.predictions.holds_zero
            )
            points = np.where(at_least_one, np.maximum(np.rint(points), 1), np.rint(points))
        return points

    def best(self, points: Mapping[str, Floats], rows: Ints) -> str:
        """The best of the points that clearly beat the plain optimum, or else that."""
        if len(rows) < ENOUGH:
            return "optimum"
        plain = self._losses(self.optimum, rows)
        gains = {
            name: self._clear_gain(plain - self._losses(column, rows), rows)
            for name, column in points.items()
            if self._stays_in_domain(column)
        }
        name = max(gains, key=gains.__getitem__)
        return name if gains[name] > 1e-9 * abs(plain.mean()) else "optimum"

    def scores(self, points: Mapping[str, Floats], rows: Ints) -> dict[str, float]:
        return {name: self.score(column, rows) for name, column in points.items()}

    def score(self, points: Floats, rows: Ints) -> float:
        metric = self.task.metric
        terms = [self._losses(points, rows), *(term(y=self.y[rows] / self.unit) for term in metric.terms[1:])]
        return float(finished(metric, np.mean(terms, axis=1, keepdims=True), self.unit)[0])

    @cached_property
    def unit(self) -> float:
        return safe_units(self.task.metric, float(np.nanmax(abs(self.y))), 1.0)[0]

    @np.errstate(invalid="ignore")
    def _clear_gain(self, gains: Floats, rows: Ints) -> float:
        """The mean gain, or 0 if luck could explain it. Rows of one time may be lucky together."""
        gain = float(gains.mean())
        squares = (np.sum(parts**2) for parts in (gains - gain, np.bincount(self.clock[rows], gains - gain)))
        return gain if gain > CLEAR * np.sqrt(max(squares)) / len(rows) else 0.0

    def _stays_in_domain(self, points: Floats) -> bool:
        """A median of 0 is no prediction under MRE, even if only a future forecast has one."""
        domain, judged = self.task.metric.predictions, points[np.nan_to_num(self.optimum) != 0]
        return points is self.optimum or not len(judged) or domain.covers(judged.min(), judged.max())

    def _losses(self, points: Floats, rows: Ints) -> Floats:
        """Infinite where a point is outside the metric's domain."""
        metric, at = self.task.metric, points[rows]
        losses = metric.loss(self.y[rows] / self.unit, at / self.unit)
        return np.where(np.isnan(losses) | (at < metric.predictions.edge), np.inf, losses)

    def _of(self, rows: Ints) -> dict[str, Labels] | None:
        return {name: column[rows] for name, column in self.groups.items()} or None
