"""Whole numbers and packs."""

import numpy as np

from bestpoint.calibration.distribution import POSITION
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import total
from bestpoint.calibration.steps.outcomes import Outcomes
from bestpoint.formula import Expr, const, node, substitute, where
from bestpoint.metrics import Metric
from bestpoint.metrics.loss import P

OUTCOMES = 24  # equally likely ones, over which a multiple's loss is averaged


def nearest_multiple(metric: Metric, value: Expr, step: Expr, bounds: tuple[float, float]) -> Expr:
    return _allowed(metric, node("floor", value / step + 0.5) * step, step, bounds)


def _allowed(metric: Metric, multiple: Expr, step: Expr, bounds: tuple[float, float]) -> Expr:
    """The next multiple inward, for one that rounding took past a bound or out of the metric's domain."""
    low, high = bounds
    if high < np.inf:
        multiple = where(multiple > high, multiple - step, multiple)
    if low > -np.inf:
        multiple = where(multiple < low, multiple + step, multiple)
    edge = metric.predictions.edge
    return multiple if edge == -np.inf else where(multiple > edge, multiple, multiple + step)


def best_multiple(replay: Replay, outcomes: Outcomes, value: Expr) -> Expr:
    """Of the two multiples around `value`, the one with the least expected loss."""
    metric, step, bounds = replay.rows.metric, replay.objective.multiple, replay.objective.bounds
    assert step is not None
    below = node("floor", P / step) * step
    below, above = (_allowed(metric, x, step, bounds) for x in (below, below + step))
    formulas = []
    for errors in outcomes.errors:
        likely = errors.formulas([const((k + 0.5) / OUTCOMES) for k in range(OUTCOMES)], POSITION)
        high, low = (
            total([substitute(metric.loss.formula, y=y, c=c) for y in likely]) for c in (above, below)
        )
        formulas.append(where(high < low, above, below))
    inputs = {"p": value, **outcomes.position._asdict(), **replay.columns}
    return replay.refitted(formulas, inputs, nearest_multiple(metric, P, step, bounds))
