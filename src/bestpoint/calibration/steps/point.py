"""Point: what does the metric reward, at this centre and this spread?"""

from dataclasses import replace
from typing import Any

import numpy as np

from bestpoint.calibration.baseline import best_for_lowest
from bestpoint.calibration.replay import Fit, Replay, Term
from bestpoint.calibration.scale import Scale, clip
from bestpoint.calibration.steps.curves import local_steps, monotone_steps, with_values
from bestpoint.formula import Expr, substitute, variable, where
from bestpoint.formula.tables import Interp
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.loss import P
from bestpoint.observations import Observations

CURVE_KNOTS = (2, 4, 8, 16, 32)
INDEX_KNOTS = (2, 3, 5, 9)
INDEX = variable("index")
MOST_PULL = 2.0
TYPICAL_STEP = 0.2  # on the linear scale, for a look at how the loss rises around a prediction


def best_point(
    replay: Replay, metric: Metric, scale: Scale, centre: Term, index: Term | None
) -> tuple[Term, Term]:
    """The metric's exact best step along an `index` such as the spread; and with the best curve after it."""

    def learn(fit: Fit) -> tuple[Expr, Expr]:
        # A mean's fit counts all periods alike, which keeps the total of the fitted rows unbiased.
        recency = 1.0 if metric.rewards_mean else fit.recency
        rows = replace(replay.rows_to_fit(fit.sample, centre.values[fit.own], recency), metric=metric)
        cut, lowest = _lowest_amount(rows) if scale.multiplies else (-np.inf, 0.0)
        by_index = point = P
        if (above := rows.p > cut).any():
            rows = cap_influence(rows[above])
            if index:
                x = index.values[fit.own][above]
                steps = local_steps(scale, rows, x, INDEX_KNOTS)
                steps = Interp(steps.xs, steps.ys - rows.mean(steps(x)))  # the curve sets the level
                by_index, rows = (
                    scale.stepped(P, steps.of(INDEX)),
                    with_values(rows, scale.stepped(rows.p, steps(x))),
                )
            point = scale.stepped(
                by_index, monotone_steps(scale, rows, [CURVE_KNOTS]).of(scale.position(by_index))
            )
        return by_index, where(cut < P, point, lowest) if scale.multiplies else point

    inputs = {"p": centre, "index": index or centre}
    by_index, points = zip(*replay.for_each_fit(lambda k: learn(replay.fits[k])), strict=True)
    return replay.term(by_index, inputs) if index else centre, replay.term(points, inputs)


def cap_influence(rows: Observations) -> Observations:
    """Lower the weights until no row pulls more than MOST_PULL * sqrt(n) times as hard as the average one."""
    y, c = rows.y / rows.unit, rows.p / rows.unit
    with np.errstate(all="ignore"):
        pulls = rows.w * np.nan_to_num(abs(rows.metric.loss.slope(y=y, c=c, **rows.parameters) * c), posinf=0)
    ordered = np.sort(pulls[pulls > 0])[::-1]
    # If the k hardest are cut to the cap, it is its share of a total that includes them.
    room = np.sqrt(len(ordered)) / MOST_PULL - np.arange(len(ordered))
    caps = ordered[::-1].cumsum()[::-1][room > 0] / room[room > 0]
    fits = np.flatnonzero(caps >= ordered[: len(caps)])
    if not len(fits) or not fits[0]:
        return rows
    return replace(rows, weights=rows.w * caps[fits[0]] / np.maximum(pulls, caps[fits[0]]))


def _lowest_amount(rows: Observations) -> tuple[float, float]:
    """A cut, and the one value for all amounts predicted at or below it, which no factor could give them."""
    metric, has_zeros = rows.metric, np.mean(rows.y == 0) > 0
    if not (has_zeros and metric.predictions.holds_zero):
        return 0.0, best_for_lowest(rows, 0.0)
    ordered = rows[rows.p.argsort()]
    savings = np.cumsum(
        ordered.w * (ordered.losses(np.maximum(ordered.p, 0)) - ordered.losses(0 * ordered.p))
    )
    savings[:-1][np.diff(ordered.p) == 0] = 0
    below = ordered[: int(np.nan_to_num(savings).argmax()) + 1]
    below = below if savings.max() > 0 and _best_constant(below) <= 0 else rows[rows.p <= 0]
    return (max(float(below.p.max()), 0.0), max(_best_constant(below), 0.0)) if len(below) else (0.0, 0.0)


def _best_constant(rows: Observations) -> float:
    return float(np.nan_to_num(rows.metric.solve(Sample.whole(rows.y, rows.w, None, rows.parameters))[0]))


def cost_level(replay: Replay, scale: Scale, centre: Term) -> Term | None:
    """The share of a row's cost that comes from falling short, where columns make it differ by row."""
    metric = replay.rows.metric
    if metric.as_weighted() is not None:
        return None

    def share(loss: Any, centre: Any) -> Any:
        near = np.maximum(centre, scale.unit / 10) if scale.multiplies else centre
        gap = scale.stepped(near, TYPICAL_STEP) - near
        short, over = loss(near + gap, near), loss(near, near + gap)
        return clip(np.where(short + over > 0, short / (short + over), 0.5), 1e-3, 1 - 1e-3)

    formula = share(lambda y, c: substitute(metric.loss.formula, y=y, c=c), P)
    return replay.term([formula] * len(replay.fits), {"p": centre, **replay.parameters})
