"""Whole numbers and packs."""

from bestpoint.calibration.distribution import Errors
from bestpoint.calibration.scale import LARGEST, total
from bestpoint.formula import Expr, const, node, substitute, where
from bestpoint.metrics import Metric

OUTCOMES = 24  # equally likely ones, over which a multiple's loss is averaged


def nearest_multiple(metric: Metric, value: Expr, step: Expr) -> Expr:
    nearest = node("floor", value / step + 0.5) * step
    return where(nearest > max(metric.predictions.edge, -LARGEST), nearest, nearest + step)


def best_multiple(
    metric: Metric, errors: Errors, value: Expr, step: Expr, centre: Expr, spread: Expr
) -> Expr:
    """Of the two multiples around `value`, the one with the least expected loss."""
    below = node("floor", value / step) * step
    above = below + step
    outcomes = errors.formulas([const((k + 0.5) / OUTCOMES) for k in range(OUTCOMES)], centre, spread)
    high, low = (total([substitute(metric.loss.formula, y=y, c=c) for y in outcomes]) for c in (above, below))
    return where((high < low) | (below <= max(metric.predictions.edge, -LARGEST)), above, below)
