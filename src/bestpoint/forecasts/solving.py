"""Work through any forecast in batches, and say what there is to know about the answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bestpoint.errors import InputError, NoOptimumError
from bestpoint.forecasts.base import Forecast, Law, OnlyZero, Task
from bestpoint.inputs import Floats, Ints
from bestpoint.parallel import map_blocks
from bestpoint.wording import counted


class Optima(NamedTuple):
    """One point for each forecast, in a flat array."""

    points: Floats
    remarks: list[str]


def optima(forecast: Forecast, task: Task) -> Optima:
    points, answered = np.full(forecast.size, np.nan), np.zeros(forecast.size, dtype=bool)
    only_zero: list[int] = []

    def solve(rows: Ints, law: Law) -> None:
        found = law.optimum(task)
        points[rows], answered[rows] = _whole(law, task, found) if task.integer else found, True
        if isinstance(law, OnlyZero):
            only_zero.append(len(rows))

    _visit(forecast, task, solve)
    failed = answered & ~np.isfinite(points)
    if failed.any():
        first = int(failed.argmax())
        where = f" for {counted(int(failed.sum()), 'forecast')}, first at position {first}" * bool(
            forecast.shape
        )
        raise NoOptimumError(f"{task.metric.label} has no optimum{where}. {forecast.why_not(first, task)}")
    if not answered.any():
        raise InputError("Every forecast is empty: its values are all missing, or all have zero weight.")
    remarks = forecast.remarks(points)
    if empty := forecast.size - int(np.count_nonzero(answered)):
        remarks.append(f"No value is left in {counted(empty, 'forecast')}, whose point is therefore missing.")
    if only_zero:
        remarks.append(
            f"Every value is zero in {counted(sum(only_zero), 'forecast')}. {task.metric.label} cannot rank "
            f"points there, so the point is {int(task.integer)}."
        )
    if task.metric.divisor is not None and 2 * np.count_nonzero(points == 0) > forecast.size:
        remarks.append(
            f"{task.metric.label} rewards predicting 0 where the outcome is mostly zero, which is of no use "
            "for planning. RMSE suits such data."
        )
    return Optima(points, remarks)


def expected_scores(forecast: Forecast, task: Task, points: Floats) -> Floats:
    """The score to expect from each forecast's row of `points`."""
    metric, scores = task.metric, np.full(points.shape, np.nan)

    def score(rows: Ints, law: Law) -> None:
        if isinstance(law, OnlyZero):
            return
        at, which = points[rows].ravel(), np.arange(len(rows)).repeat(points.shape[1])
        divisors = [law.expect(term, at, which) for term in metric.terms[1:]]
        with np.errstate(invalid="ignore"):
            found = metric.finish(law.risk(metric, at, which), *(np.where(d, d, np.nan) for d in divisors))
        scores[rows] = np.where(np.isnan(at), np.nan, found).reshape(len(rows), -1)

    _visit(forecast, task, score)
    return scores


def _visit(forecast: Forecast, task: Task, work: Callable[[Ints, Law], None]) -> None:
    def visit(batch: slice) -> None:
        for rows, law in forecast.laws(batch, task):
            if len(rows):
                work(rows, law)

    map_blocks(visit, forecast.batches(task))


def _whole(law: Law, task: Task, points: Floats) -> Floats:
    """The best whole numbers. Under a convex loss they are next to the optima."""
    which = np.flatnonzero(np.isfinite(points) & (points != np.floor(points)))
    if len(which):
        near = points[which, None]
        if not task.is_convex:
            near = np.hstack([near, law.landmarks(task)[which]])
        points[which] = law.best_of(task.metric, np.hstack([np.floor(near), np.ceil(near)]), which)
    return points + 0.0  # never -0
