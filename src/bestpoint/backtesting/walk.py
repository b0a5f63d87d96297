"""Replay the past: in each period, fit and choose on what was known before it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bestpoint.backtesting.periods import Step, steps
from bestpoint.backtesting.result import CALIBRATED, ENOUGH, Backtest, Period
from bestpoint.calibration import Calibrator, calibrate
from bestpoint.errors import InputError, NoOptimumError
from bestpoint.forecasts.base import Forecast, Task
from bestpoint.forecasts.points import announced, as_forecast
from bestpoint.forecasts.solving import customary_points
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
from bestpoint.metrics import Metric, MetricLike, specs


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

    `values` and the options are those of `optimum`. `y_true` has an outcome for each forecast, missing
    where it is not known yet. `time` is when each outcome falls, and `issued` when its forecast was made,
    which keeps outcomes that were not known then from being used. `groups` goes to `calibrate`.

    The result's `points` are the winner's, for every forecast. Its `score` is that of choosing and
    calibrating from earlier periods only, so no row in it was used to fit or to choose.
    """
    forecast = as_forecast(values, sample_weight, axis)
    task = Task(specs.metric(metric), Policy(zeros, missing), integer)
    y = floats(y_true, "y_true", flat=len(forecast.shape) == 1)
    if y.shape != forecast.shape or not y.ndim:
        raise InputError(
            f"y_true has shape {y.shape} but the forecasts have {forecast.shape}. Give one outcome for each "
            "forecast, and name the members' axis of an ensemble with axis=."
        )
    times = {name: column for name, column in {"time": time, "issued": issued}.items() if column is not None}
    keys = table(groups, "group")
    require_aligned({"y_true": y_true if y.ndim == 1 else y.ravel(), **times, **keys})
    optimum = announced(forecast, task)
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
        """A tie goes to the first, so to the plain optimum."""
        if len(rows) < ENOUGH:
            return "optimum"
        allowed = {name: column for name, column in points.items() if self._stays_in_domain(column)}
        losses = {name: self._mean_loss(column, rows) for name, column in allowed.items()}
        least = min(losses.values())
        return next(name for name, loss in losses.items() if loss <= least + 1e-9 * abs(least))

    def scores(self, points: Mapping[str, Floats], rows: Ints) -> dict[str, float]:
        return {name: self.score(column, rows) for name, column in points.items()}

    def score(self, points: Floats, rows: Ints) -> float:
        metric = self.task.metric
        divisors = [term(y=self.y[rows]).mean() or np.nan for term in metric.terms[1:]]
        return float(metric.finish(self._mean_loss(points, rows), *divisors))

    def _stays_in_domain(self, points: Floats) -> bool:
        """A median of 0 is no prediction under MRE, even if only a future forecast has one."""
        domain, judged = self.task.metric.predictions, points[np.nan_to_num(self.optimum) != 0]
        return points is self.optimum or not len(judged) or domain.covers(judged.min(), judged.max())

    def _mean_loss(self, points: Floats, rows: Ints) -> float:
        """Infinite where a point is outside the metric's domain."""
        metric, at = self.task.metric, points[rows]
        losses = metric.loss(self.y[rows], at)
        return float(np.where(np.isnan(losses) | (at < metric.predictions.edge), np.inf, losses).mean())

    def _of(self, rows: Ints) -> dict[str, Labels] | None:
        return {name: column[rows] for name, column in self.groups.items()} or None
