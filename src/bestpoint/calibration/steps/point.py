"""Point: what does the metric reward, at this centre and this spread?"""

from dataclasses import replace
from typing import Any

import numpy as np

from bestpoint.calibration.baseline import best_for_lowest
from bestpoint.calibration.replay import Fit, Replay, Term, effective_outcomes
from bestpoint.calibration.scale import Scale, clip
from bestpoint.calibration.steps.curves import ROWS_PER_KNOT, local_steps, monotone_steps, with_values
from bestpoint.formula import Expr, substitute, variable, where
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.loss import P
from bestpoint.observations import Observations

CURVE_KNOTS = (2, 4, 8, 16, 32)
INDEX_KNOTS = (2, 3, 5, 9)
INDEX = variable("index")
MOST_PULL = 2.0
CAP_ROUNDS = 30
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
            repeats = replay.validation.repeats[fit.sample][above]
            by_index, point = _fit_point(
                scale, rows[above], repeats, index.values[fit.own][above] if index else None
            )
        return by_index, where(cut < P, point, lowest) if scale.multiplies else point

    inputs = {"p": centre, "index": index or centre}
    by_index, points = zip(*replay.for_each_fit(lambda k: learn(replay.fits[k])), strict=True)
    return replay.term(by_index, inputs) if index else centre, replay.term(points, inputs)


def _fit_point(scale: Scale, rows: Observations, repeats: Ints, x: Floats | None) -> tuple[Expr, Expr]:
    """The shape is fitted knot by knot, where one outcome weighs more, and so with less room for any."""
    outcomes = effective_outcomes(rows.w, repeats)
    local = cap_influence(rows, repeats, min(outcomes, max(ROWS_PER_KNOT, outcomes / CURVE_KNOTS[-1])))
    by_index = P
    if x is not None:
        steps = local_steps(scale, local, x, INDEX_KNOTS, outcomes)
        steps = Interp(steps.xs, steps.ys - local.mean(steps(x)))  # the curve sets the level
        by_index, local = (
            scale.stepped(P, steps.of(INDEX)),
            with_values(local, scale.stepped(local.p, steps(x))),
        )
    curve = monotone_steps(scale, local, [CURVE_KNOTS], outcomes)
    if local.weights is not rows.weights:
        rows = with_values(
            cap_influence(rows, repeats, outcomes), scale.stepped(local.p, curve(scale.position(local.p)))
        )
        rest = scale.best_steps(rows.metric, Sample.whole(rows.y, rows.w, rows.p, rows.parameters))
        curve = Interp(curve.xs, curve.ys + rest)
    return by_index, scale.stepped(by_index, curve.of(scale.position(by_index)))


def cap_influence(rows: Observations, repeats: Ints, among: float) -> Observations:
    """Lower the weights until no outcome pulls over MOST_PULL * sqrt(`among`) times as hard as the mean."""
    y, c = rows.y / rows.unit, rows.p / rows.unit
    with np.errstate(all="ignore"):
        slopes = rows.metric.loss.slope(y=y, c=c, **rows.parameters)
        pulls = repeats * rows.w * np.nan_to_num(abs(slopes * c), posinf=0)
    most = MOST_PULL * np.sqrt(among) / max(np.sum((pulls > 0) / repeats), 1)
    # The cap is a share of a total that it lowers itself, so it is found by iteration.
    cap = np.inf
    for _ in range(CAP_ROUNDS):
        cap, last = most * np.sum(np.minimum(pulls, cap) / repeats), cap
        if not 0.99 * last > cap < pulls.max():
            break
    return replace(rows, weights=rows.w * cap / np.maximum(pulls, cap)) if 0 < cap < pulls.max() else rows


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
