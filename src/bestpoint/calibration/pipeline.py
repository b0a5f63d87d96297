"""One calibration: fit the steps, test them against the predictions as given, and keep what holds up."""

from dataclasses import dataclass

import numpy as np

from bestpoint.calibration.baseline import Baseline, read_baseline
from bestpoint.calibration.chain import Chain, fit_chain
from bestpoint.calibration.finishing import Finisher
from bestpoint.calibration.judge import Judge, rows_that_own_the_loss
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Replay, Term, combine
from bestpoint.calibration.scale import Scale
from bestpoint.calibration.steps.clock import Clock
from bestpoint.calibration.totals import Totals
from bestpoint.formula import Expr
from bestpoint.inputs import Ints
from bestpoint.metrics import Sample
from bestpoint.observations import Observations
from bestpoint.validation import Gain, Validation

FEWEST_ROWS = 5
BETTER_THAN_NOTHING = 0.9  # of the score of forecasting zero throughout


@dataclass(frozen=True, eq=False)
class Calibration:
    """`before` and `after` are what the summary compares, and `formula` is what new rows get.

    `tested_gain` is the figure that `auto` decided by, and `strength` the share of its change that it makes.
    The `judge` scores the tested rows but for those `left_out`, and is None if no row could be tested.
    """

    replay: Replay
    objective: Objective
    scale: Scale
    baseline: Baseline
    chain: Chain
    judge: Judge | None
    left_out: Ints
    before: Term
    after: Term
    formula: Expr
    tested_gain: Gain | None
    strength: float
    rewards_nothing: bool


def run_calibration(rows: Observations, objective: Objective) -> Calibration:
    replay, scale = Replay(_validation(rows, objective)), Scale.of(rows)
    clock = Clock.of(rows.time) if rows.time else None
    baseline = read_baseline(replay, objective)
    # One row that owns the loss would set the fix, and hide the others' gain. To a mean it matters.
    left_out = np.arange(0)
    if objective.method == "auto" and not objective.levels and not rows.metric.rewards_mean:
        left_out = rows_that_own_the_loss(replay, baseline.best)
        replay.ignore(left_out)
    if objective.per is not None and not objective.levels:
        (by_series,) = Judge(replay, objective, replay.fits[-1].train).levels
        replay.emphasise(by_series.emphasis(replay.held_out(baseline.best)))

    # Fit. The fallback is what is left if the steps gain nothing.
    chain = fit_chain(replay, objective, scale, clock, baseline.models)
    finisher = Finisher(replay, objective, scale, clock, chain)
    point, fallback = chain.point, baseline.best
    if objective.max_bias is not None:
        totals = Totals(replay, objective, scale, objective.max_bias)
        point, fallback = (totals.hold_in_each_fit(term, chain.mean) for term in (point, fallback))
    before, after = finisher.round_to_nearest(baseline.best), finisher.finish(point)
    otherwise = before if fallback is baseline.best else finisher.round_to_nearest(fallback)

    # Test.
    judge = (
        Judge(replay, objective, np.setdiff1d(replay.scored, left_out, assume_unique=True))
        if replay.splits
        else None
    )
    gain, strength, rewards_nothing = None, 1.0, False
    if objective.method == "auto":
        rewards_nothing = not objective.levels and _rewards_nothing(replay, judge, baseline.best, after)
        if judge and len(rows) >= FEWEST_ROWS and not rewards_nothing:
            gain = judge.gain(otherwise.values, after.values)
        strength = gain.strength if gain else 0.0
        if gain and len(baseline.models) > 1:
            # Picking one of several models is a bet too, so here the better result needs no clear lead.
            strength = gain.strength_of_lead

    # Keep as much of the change as the test supports.
    formula = after.formula
    if not strength:
        point, after, formula = fallback, otherwise, otherwise.formula
    elif strength < 1:
        point = combine(lambda old, new: old + strength * (new - old), fallback, point)
        formula = finisher.finish(point).formula
    if objective.max_bias is not None or (strength and objective.keeps_total(rows.metric)):
        formula = finisher.hold_total(point)
    return Calibration(
        replay,
        objective,
        scale,
        baseline,
        chain,
        judge,
        left_out,
        before,
        after,
        formula,
        gain,
        strength,
        rewards_nothing,
    )


def _validation(rows: Observations, objective: Objective) -> Validation:
    """A sum is one outcome. Time keeps its rows on one side of a split, and else the coarsest level must."""
    if rows.time or not objective.levels:
        return Validation.of(rows)
    return Validation(rows, min(objective.levels, key=lambda sums: len(sums.examples)).codes)


def _rewards_nothing(replay: Replay, judge: Judge | None, given: Term, calibrated: Term) -> bool:
    """Whether the best factor is zero, and the calibration is then little better than forecasting nothing."""
    y, p = replay.rows.y, replay.held_out(given)
    if y.all() or p.max() <= 0 or judge is None:
        return False
    if not y.any():
        return True
    rows = replay.bare_rows(np.flatnonzero(p > 0), p[p > 0])
    if rows.metric.scale(Sample.whole(rows.y, rows.weights, rows.p, rows.parameters))[0] != 0:
        return False
    return not judge.score(calibrated.values) < BETTER_THAN_NOTHING * judge.score(0 * y)
