"""Work through any forecast in batches, and say what there is to know about the answers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bestpoint.errors import InputError, NoOptimumError, warn
from bestpoint.forecasts.base import Forecast, Law, OnlyZero, in_unit
from bestpoint.forecasts.multiples import best_multiples
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Metric, specs
from bestpoint.metrics.scores import SAFE, finish, safe_units
from bestpoint.parallel import map_blocks
from bestpoint.wording import counted

MOST_INTEGRATED = 50_000  # quantile forecasts; the expected score of more is estimated from this many


class Optima(NamedTuple):
    """One point for each forecast, in a flat array."""

    points: Floats
    remarks: list[str]


class Unanswered(NoOptimumError):
    """Some of many forecasts have no optimum. `row` is where the first of them was given."""

    def __init__(self, label: str, count: int, row: int, reason: str) -> None:
        super().__init__(label, count, row, reason)
        self.label, self.count, self.row, self.reason = label, count, row, reason

    def worded(self, place: str) -> str:
        return (
            f"{self.label} has no optimum for {counted(self.count, 'forecast')}, first {place}. {self.reason}"
        )

    def __str__(self) -> str:
        return self.worded(f"at position {self.row}")


def optima(forecast: Forecast, task: Task) -> Optima:
    points, answered = np.full(forecast.size, np.nan), np.zeros(forecast.size, dtype=bool)
    only_zero: list[int] = []

    def solve(rows: Ints, law: Law) -> None:
        points[rows], answered[rows] = best_multiples(law, law.optimum()), True
        if isinstance(law, OnlyZero):
            only_zero.append(len(rows))

    _visit(forecast, task.without_factor(), solve)
    failed = answered & ~np.isfinite(points)
    if failed.any():
        first = int(failed.argmax())
        label, reason = task.metric.label, forecast.why_not(first, task)
        if not forecast.shape:
            raise NoOptimumError(f"{label} has no optimum. {reason}")
        raise Unanswered(label, int(failed.sum()), forecast.given_at(first), reason)
    if not answered.any():
        raise InputError("Every forecast is empty: its values are all missing, or all have zero weight.")
    remarks = forecast.remarks(points, task)
    if empty := forecast.size - int(np.count_nonzero(answered)):
        remarks.append(f"No value is left in {counted(empty, 'forecast')}, whose point is therefore missing.")
    if only_zero:
        remarks.append(
            f"Every value is zero in {counted(sum(only_zero), 'forecast')}. {task.metric.label} cannot rank "
            f"points there, so it is taken as a certain {int(task.integer)}."
        )
    if task.metric.divisor is not None and 2 * np.count_nonzero(points == 0) > forecast.size:
        remarks.append(
            f"{task.metric.label} rewards predicting 0 where the outcome is mostly zero, which is of no use "
            "for planning. RMSE suits such data."
        )
    return Optima(points, remarks)


def optima_with_warnings(forecast: Forecast, task: Task) -> Floats:
    """The optima, with each remark on them issued as a warning at the user's call."""
    points, remarks = optima(forecast, task)
    for remark in remarks:
        warn(remark)
    return points


def customary_points(forecast: Forecast, task: Task) -> dict[str, Floats]:
    """What forecasters hand in whatever the metric: the median, and the mean if there is one."""
    points = {"median": optima(forecast, replace(task, metric=specs.metric("mae"), columns={})).points}
    with suppress(NoOptimumError):
        points["mean"] = optima(forecast, replace(task, metric=specs.metric("mse"), columns={})).points
    return points


def expected_scores_of_all(forecast: Forecast, task: Task, optimum: Floats) -> dict[str, float]:
    """The score to expect over all forecasts together, at their `optimum` and at the customary points."""
    if isinstance(forecast, Quantiles) and forecast.size > MOST_INTEGRATED:
        rows = np.random.default_rng(0).choice(np.flatnonzero(~np.isnan(optimum)), MOST_INTEGRATED)
        values = forecast.values.reshape(forecast.size, -1)[rows]
        forecast = Quantiles(values, forecast.levels, interpolation=forecast.interpolation)
        optimum, task = optimum[rows], replace(task.take(rows), policy=replace(task.policy, missing="skip"))
    points = {"optimum": optimum, **customary_points(forecast, task)}
    scores = expected_scores(forecast, task, np.column_stack(list(points.values())), pooled=True)
    return dict(zip(points, scores.tolist(), strict=True))


def expected_scores(forecast: Forecast, task: Task, points: Floats, *, pooled: bool = False) -> Floats:
    """The score to expect at each forecast's row of `points`; if `pooled`, that of all forecasts together."""
    metric, unit = task.metric, 1.0
    means = _expected_terms(forecast, task, points, unit)
    if metric.loss.degree and not 1 / SAFE < np.nanmax(abs(means[0]), initial=0) < SAFE:
        sizes = [np.nanmax(abs(points), initial=0)]
        _visit(forecast, task, lambda _, law: sizes.append(np.nanmax(abs(law.landmarks()), initial=0)))
        unit = safe_units(metric, max(sizes), 1.0)[0]
        means = means if unit == 1 else _expected_terms(forecast, task, points, unit)
    if pooled:
        scored = means[:, ~np.isnan(means[0, :, 0])]
        means = scored.mean(axis=1) if scored.size else means[:, 0]
    return scores_from_means(metric, means, unit)


def scores_from_means(metric: Metric, means: Floats, unit: float) -> Floats:
    """Scores from the `means` of the metric's terms, in `unit`s. NaN where the divisor is zero."""
    scores: Floats = metric.finish(means[0], *np.where(means[1:], means[1:], np.nan))
    if unit != 1:
        finite = np.isfinite(scores)
        scores[finite] = [finish(metric, [*terms, 1.0], unit) for terms in means[:, finite].T.tolist()]
    return scores


def _expected_terms(forecast: Forecast, task: Task, points: Floats, unit: float) -> Floats:
    means = np.full((len(task.metric.terms), *points.shape), np.nan)

    def expect(rows: Ints, law: Law) -> None:
        if not isinstance(law, OnlyZero):
            at, which = points[rows].ravel(), np.arange(len(rows)).repeat(points.shape[1])
            divisors = (law.expect(in_unit(term, unit), at, which) for term in task.metric.terms[1:])
            terms = [law.risk(at, which, unit), *divisors]
            means[:, rows] = np.where(np.isnan(at), np.nan, terms).reshape(len(terms), len(rows), -1)

    _visit(forecast, task, expect)
    return means


def _visit(forecast: Forecast, task: Task, work: Callable[[Ints, Law], None]) -> None:
    @np.errstate(all="ignore")  # laws go to the ends of the floats, and answer NaN where that fails
    def visit(batch: slice) -> None:
        for rows, law in forecast.laws(batch, task):
            if len(rows):
                work(rows, law)

    map_blocks(visit, forecast.batches(task))
