"""A gradient and a usable curvature for any loss, for learners that have no built-in loss to match."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bestpoint.errors import InputError, MetricError
from bestpoint.formula import C, Program
from bestpoint.formula.analysis import derivative
from bestpoint.inputs import Domain, Floats
from bestpoint.learners.task import Scale, Task, slack, spread
from bestpoint.metrics.functionals import LOG
from bestpoint.metrics.functionals.tilted import IDENTITY

NEAR = 0.6  # the share of a typical error within which curvature stops growing
STEEP = 100  # the growth of a slope over a doubled error, past which a loss is steeper than any usual power
MOST_STEPS = 100  # of the longest safe length, to cross the targets' spread
LIMIT = 1e25  # boosters hold derivatives in float32


class Gradient:
    """The derivatives of a metric in a learner's outputs. It keeps no training rows.

    The true second derivative is zero or negative for many losses. The curvature here is that of the parabola
    with the loss's slope and its vertex at the actual, so a Newton step is a weighted mean of the errors: it
    is in the unit of the data, and it never passes the furthest actual.
    """

    def __init__(self, task: Task, scale: Scale | None = None) -> None:
        self.metric, self.policy, self.scale = task.metric, task.policy, scale or Scale()
        if is_flat(task):
            raise MetricError(
                f"{self.metric.label} has no slope to follow. Use MetricRegressor or CalibratedRegressor."
            )
        self._floor = task.floor
        self._stretch = Program(derivative(self.scale.link.inverse(C)))
        linked, best = self.scale.link.forward(task.y), max(task.best_constant, task.floor)
        self.spread = spread(linked, self.scale.link.forward(best), task.w)
        self._longest_step = _safe_distance(task, self.spread) if self.scale.link == IDENTITY else np.inf
        if self.spread > MOST_STEPS * self._longest_step:
            raise InputError(
                f"{self.metric.label} is too steep for a learner on targets that spread this widely. "
                "Check that its parameters are in the targets' unit, or use CalibratedRegressor."
            )
        self.start = float(self.scale.encode(np.array(best)))
        # Curvature shifts between rows as training goes on, so look at its start and near its end.
        ends = np.full(len(task.y), self.start), (linked + self._sizes(task.y) / 4) / self.scale.unit
        curvatures = [self._newton(task.y, outputs, task.row_weights)[1] for outputs in ends]
        curvatures = [rows for rows in curvatures if np.isfinite(rows.sum())]
        if not curvatures:
            raise InputError(
                f"{self.metric.label} is too large for a floating-point number on these targets."
            )
        self.slack = min(map(slack, curvatures))
        self._typical = min(float(rows.mean()) * slack(rows) for rows in curvatures) or 1.0

    def from_start(self) -> Self:
        """The same, for a learner whose output of 0 stands for the best constant."""
        moved = copy.copy(self)
        moved.scale = replace(self.scale, offset=self.scale.offset + self.scale.unit * self.start)
        moved.start = 0.0
        return moved

    def derivatives(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> tuple[Floats, Floats]:
        """The weighted gradient and curvature. No booster applies the weights to a custom objective."""
        y, outputs = np.asarray(y_true, np.float64), np.asarray(y_pred, np.float64)
        steps, curvature = self._newton(y, outputs, sample_weight)
        curvature = np.minimum(curvature, LIMIT * self._typical) / self._typical
        return -steps * curvature, curvature

    @np.errstate(all="ignore")
    def _newton(self, y: Floats, outputs: Floats, w: Floats | None) -> tuple[Floats, Floats]:
        """The step that each row asks for, and the curvature that weighs it."""
        link, unit = self.scale.link, self.scale.unit
        raw, actual = self.scale.offset + unit * outputs, link.forward(y)
        at = np.maximum(raw, self._floor) if link == IDENTITY else raw
        errors = at - actual
        sizes = self._sizes(y)
        w = np.ones(len(y)) if w is None else w
        typical = np.fmax(np.sum(np.fmin(abs(errors) / sizes, 1) * w) / w.sum(), 1e-6)
        reach = np.maximum(abs(errors), np.minimum(NEAR * typical * sizes, self._longest_step / 4))
        slope, outer = (
            self.metric.loss.slope(y=y, c=link.inverse(point)) * self._stretch(c=point)
            for point in (at, actual + np.copysign(reach, errors))
        )
        curvature = np.fmax(np.fmax(abs(slope), abs(outer)) / reach, abs(slope) / self._longest_step)
        steps = -np.where(np.isinf(curvature), errors, slope / curvature) / unit
        resting = (errors == 0) | (raw < at) & (slope > 0) | np.isnan(steps)
        skipped = np.isnan(curvature) | (w == 0) | (y == 0) & (not self.metric.actuals.holds_zero)
        return np.where(resting | skipped, 0, steps), np.where(skipped, 0, curvature * w)

    def _sizes(self, y: Floats) -> Floats | float:
        """A yardstick for each row's error. Where targets differ in size, so do their errors."""
        if self.scale.link != IDENTITY:
            return self.spread
        return np.where(y == 0, self.spread, np.minimum(abs(y), self.spread))


@np.errstate(all="ignore")
def _safe_distance(task: Task, spread: float) -> float:
    """The error past which the loss explodes, as an exponential does. A longer step could land there."""
    errors = spread * 2.0 ** np.arange(-30, 8, 0.5)
    y = np.full(len(errors), np.median(task.y))
    explodes = np.zeros(len(errors), dtype=bool)
    for side in (-1, 1):
        near, far = (abs(task.metric.loss.slope(y=y, c=y + side * size * errors)) for size in (1, 2))
        explodes |= (near > 0) & (far > STEEP * near) & (y + 2 * side * errors > task.metric.predictions.edge)
    # A pole or the edge of a dead zone is steep at one distance only.
    lasting = explodes[:-2] & explodes[1:-1] & explodes[2:]
    return float(errors[lasting.argmax()]) if lasting.any() else np.inf


def is_flat(task: Task) -> bool:
    """Whether the loss only steps, as a hit rate does."""
    reach = spread(task.y, float(task.y.mean()), None)
    slopes = [task.metric.loss.slope(y=task.y, c=task.y + size * reach) for size in (-1, 0.1, 1, 1e3)]
    return not np.nan_to_num(slopes).any()


def natural_scale(task: Task, *, log: bool = True) -> Scale:
    """The scale for a booster's trees to add on: the log where errors are relative and targets positive."""
    relative = task.metric.loss.degree == 0 or task.metric.predictions is Domain.POSITIVE
    link = LOG if log and task.link == IDENTITY and relative and task.y.min() > 0 else task.link
    linked = link.forward(task.y)
    return Scale(link, spread(linked, float(np.median(linked)), None), floor=task.floor)
