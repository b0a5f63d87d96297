"""Point: what does the metric reward, at this centre and this spread?"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import LEAST_FACTOR, NEGLIGIBLE, Scale, clip
from bestpoint.calibration.steps.curves import (
    ROWS_PER_KNOT,
    effective_outcomes,
    monotone_steps,
    refine_steps,
    with_values,
)
from bestpoint.calibration.terms import Refit, Term, reader_of
from bestpoint.formula import Expr, maximum, substitute, variable, where
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.loss import P
from bestpoint.observations import Observations

CURVE_KNOTS = (2, 4, 8, 16, 32)
INDEX_KNOTS = (2, 3, 5, 9)
INDEX = variable("index")
MOST_PULL = 2.0
CAP_ROUNDS = 30
TYPICAL_STEP = 0.2  # on the linear scale, for a look at how the loss rises around a prediction
NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / 32) for k in range(32)])  # equally likely errors
SIGMAS = np.geomspace(0.02, 1.5, 16)


def best_point(
    replay: Replay, metric: Metric, centre: Expr, index: Expr | None, counted: Mask, *, is_spread: bool = True
) -> Term:
    """The metric's exact best step along an `index` such as the spread, and the best curve after it.

    Only the `counted` rows are learned from.
    """
    scale, inputs = replay.scale, {"p": centre} | ({} if index is None else {"index": index})
    # Series differ in spread more than rows do, and their own errors show it more surely than trees.
    is_lognormal = is_spread and scale.multiplies and bool(replay.rows.groups)
    read = reader_of([*inputs.values()])

    def learn(refit: Refit) -> Expr:
        if not len(sample := refit.sample[counted[refit.sample]]):
            return P
        # A mean's fit counts all periods alike, which keeps the total of the fitted rows unbiased.
        weights = replay.weights[sample] * (1.0 if metric.rewards_mean else replay.recency(sample))
        p, *x = read(sample, refit)
        rows = replace(replay.bare_rows(sample, p, weights), metric=metric)
        ramp = _ramp_from_zero(rows) if scale.multiplies else None
        point, above = P, p > (ramp.xs[0] if ramp else 0 if scale.multiplies else -np.inf)
        if above.any():
            repeats = replay.repeats(sample)[above]
            point = _fit_point(scale, rows[above], repeats, x[0][above] if x else None, is_lognormal)
        return point if ramp is None else point * ramp.of(P)

    return replay.refitted(replay.for_each_refit(learn), inputs, P)


def _fit_point(scale: Scale, rows: Observations, repeats: Ints, x: Floats | None, is_lognormal: bool) -> Expr:
    """The shape is fitted knot by knot, where one outcome weighs more, and so with less room for any."""
    outcomes = effective_outcomes(rows.w, repeats)
    local = cap_influence(rows, repeats, min(outcomes, max(ROWS_PER_KNOT, outcomes / CURVE_KNOTS[-1])))
    by_index = P
    if x is not None:
        first = _lognormal_steps(scale, local, x) if is_lognormal else Interp(x[:1], np.zeros(1))
        steps = refine_steps(first, scale, local, x, INDEX_KNOTS, outcomes)
        steps = Interp(steps.xs, steps.ys - local.mean(steps(x)))  # the curve sets the level
        by_index = scale.stepped(P, steps.of(INDEX))
        local = with_values(local, scale.stepped(local.p, steps(x)))
    curve = monotone_steps(scale, local, [CURVE_KNOTS], outcomes)
    if local.weights is not rows.weights:
        rows = with_values(
            cap_influence(rows, repeats, outcomes), scale.stepped(local.p, curve(scale.position(local.p)))
        )
        rest = scale.best_steps(rows.metric, Sample.whole(rows.y, rows.w, rows.p, rows.parameters))
        curve = Interp(curve.xs, curve.ys + rest)
    return scale.stepped(by_index, curve.of(scale.position(by_index)))


def _lognormal_steps(scale: Scale, rows: Observations, spreads: Floats) -> Interp:
    """The best step at each spread if errors were lognormal. It carries on where the rows are too few.

    It never raises a prediction, since the widest spreads come from actuals that fell, as in a stock-out.
    """
    errors = (scale.to_linear(rows.y) - scale.to_linear(rows.p)) / np.exp(spreads)
    sigma_at_zero = np.median(abs(errors)) / np.median(abs(NORMAL)) + NEGLIGIBLE
    p = np.full(len(SIGMAS) * len(NORMAL), np.median(rows.p))
    y = scale.shifted(p, np.outer(SIGMAS, NORMAL).ravel())
    parameters = {name: np.full(len(p), np.median(column)) for name, column in rows.parameters.items()}
    sample = Sample.grouped(np.arange(len(SIGMAS)).repeat(len(NORMAL)), y, np.ones(len(p)), p, parameters)
    return Interp(np.log(SIGMAS / sigma_at_zero), scale.best_steps(rows.metric, sample).clip(max=0))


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


def _ramp_from_zero(rows: Observations) -> Interp | None:
    """A factor that rises from 0 to 1, where zero is best for all the lowest predictions."""
    if rows.y.all() or not rows.metric.predictions.holds_zero:
        return None
    ordered = rows[rows.p.argsort()]
    savings = np.cumsum(ordered.w * (ordered.losses(ordered.p) - ordered.losses(0 * ordered.p)))
    savings[:-1][np.diff(ordered.p) == 0] = 0
    count = int(np.nan_to_num(savings).argmax()) + 1
    if not savings[count - 1] > 0 or _best_constant(ordered[:count]) > 0:
        return None
    cut = ordered.p[count - 1]
    return Interp(np.array([cut, max(ordered.p[min(count, len(rows) - 1)], 1.1 * cut)]), np.array([0.0, 1.0]))


def _best_constant(rows: Observations) -> float:
    return float(np.nan_to_num(rows.metric.solve(Sample.whole(rows.y, rows.w, None, rows.parameters))[0]))


def cost_level(replay: Replay, centre: Expr) -> Expr | None:
    """The share of a row's cost that comes from falling short, where columns make it differ by row."""
    metric, scale = replay.rows.metric, replay.scale
    if metric.as_weighted() is not None:
        return None

    near = maximum(centre, scale.unit / 10) if scale.multiplies else centre
    far = scale.stepped(near, TYPICAL_STEP)
    loss = substitute(metric.loss.formula, **replay.columns)
    short, over = substitute(loss, y=far, c=near), substitute(loss, y=near, c=far)
    return clip(where(short + over > 0, short / (short + over), 0.5), LEAST_FACTOR, 1 - LEAST_FACTOR)
