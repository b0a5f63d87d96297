"""The default method, which fits only what the data supports."""

from dataclasses import replace
from functools import partial

import numpy as np

from bestpoint.calibration import groups, maps
from bestpoint.calibration.cells import condensed
from bestpoint.calibration.curves import curves
from bestpoint.calibration.fix import FACTORS, OFFSETS, Fix
from bestpoint.calibration.judging import Judge
from bestpoint.calibration.limits import resist_drift, resist_few_rows, tempered
from bestpoint.calibration.rows import MILD, Rows
from bestpoint.calibration.selection import HeldOut, Stage
from bestpoint.calibration.task import Outcome, Task
from bestpoint.metrics import Metric, Sample
from bestpoint.wording import percent

# In standard errors. A useless fit's noise counts against it on held-out rows, so few pass by chance.
RELIABLE = 1.2
HARMFUL = 2.0
BLUR = 1e-3  # the share of the loss that cells can hide, and a fit to them could claim
FEWEST_ROWS, FEWEST_FOR_FEATURES = 5, 100
RECENT = (0.15, 0.05)  # half-lives, as shares of the time span


def auto(task: Task) -> Outcome:
    metric, evidence, cells = task.metric, task.evidence, task.cells
    start = task.procedure(cells)
    baseline = start.then(*task.total_limit(may_bend=False))
    if refusal := _hopeless(metric, cells):
        return Outcome(task.settled(baseline.fit()), baseline.held_out(), refusal)
    fits: list[Stage] = [partial(_shared, metric, evidence.forward, cells.y.min())]
    fits += [partial(_recent_level, metric)] * evidence.forward
    fits += [partial(groups.shrunk, metric, by, evidence.forward) for by in groups.groupings(evidence.groups)]
    fits = [partial(tempered, metric, stage) for stage in fits]
    limits: list[Stage] = [
        partial(resist_few_rows, metric),
        *[partial(resist_drift, metric)] * evidence.forward,
    ]
    limits += task.total_limit(may_bend=True)
    plain = start.then(*fits, *limits)
    held, kept = plain.held_out(), baseline.held_out()
    reliable = _beats(metric, held, kept, RELIABLE)
    if evidence.features and cells.counts.sum() >= FEWEST_FOR_FEATURES:
        start = start if task.sample is cells else task.procedure(task.sample)
        rich = start.then(*fits, partial(tempered, metric, task.features), *limits)
        tested = rich.by_quarters()
        raw = start.then(*task.total_limit(may_bend=False)).by_quarters()
        # Where a gain is already established, the features need only do no harm.
        if _beats(metric, tested, raw, 0 if reliable else RELIABLE) and not (
            reliable
            and _beats(metric, start.then(*fits, *limits).by_quarters(), tested, HARMFUL, steadily=True)
        ):
            fix = rich.fit()
            if fix.change is not None:
                return Outcome(task.settled(fix), tested)
    if reliable and (fix := plain.fit()).change is not None:
        return Outcome(task.settled(fix), held)
    return Outcome(task.settled(baseline.fit()), kept, "No reliable gain.")


def _beats(
    metric: Metric, held: HeldOut | None, rival: HeldOut | None, errors: float, steadily: bool = False
) -> bool:
    if held is None or rival is None:
        return False
    judge = Judge(metric, held.rows)
    few_rows = 1 + 8 / held.rows.effective  # widens the test as Student's t does
    rivals = judge.losses(rival.fixed)
    gain = judge.gain(rivals, judge.losses(held.fixed))
    blur = BLUR * held.rows.mean(rivals) if held.rows.are_cells else 0
    return gain.size > blur + errors * few_rows * max(gain.error, steadily * gain.error_by_fold)


def _shared(metric: Metric, forward: bool, lowest: float, rows: Rows, fix: Fix) -> list[Fix]:
    """The fixes that depend on the prediction alone."""
    rows = condensed(metric, rows.recent(MILD) if forward else rows)
    start = maps.lifted(rows, fix) if lowest >= 0 else replace(fix, family=OFFSETS)
    soft, sharp = curves(metric, rows, start)
    options = [
        soft,
        sharp,
        start.levelled(metric, rows),
        soft.damped(0.5, "It is halved, since more did not hold up."),
    ]
    if lowest < 0:
        return [*options, maps.scale(metric, rows, fix)]
    if fix.bound == -np.inf:
        options.append(maps.shift(metric, rows, replace(fix, least=0.0)))
    if lowest == 0 and fix.bound < 0:
        options.append(maps.stairs(metric, rows, replace(fix, least=0.0)))
    return options


def _recent_level(metric: Metric, rows: Rows, fix: Fix) -> list[Fix]:
    remark = "Its level follows the most recent rows, because the best level drifts."
    following = replace(fix, is_restrained=True)
    return [fix, *(following.levelled(metric, rows.recent(half_life), remark) for half_life in RECENT)]


def _hopeless(metric: Metric, rows: Rows) -> str:
    """Why no fix should be sought, if there is a reason."""
    if rows.counts.sum() < FEWEST_ROWS:
        return f"No reliable gain: it takes {FEWEST_ROWS} rows or more to test a fix."
    zeros = rows.mean(rows.y == 0)
    if not zeros or not rows.p.max() > 0:
        return ""
    forecast = rows[rows.p > 0]
    if zeros == 1:
        return "Every actual is zero, so any metric rewards forecasting nothing at all."
    if FACTORS.best(metric, Sample.whole(forecast.y, forecast.w, forecast.p))[0] != 0:
        return ""
    judge = Judge(metric, rows)
    nothing, stepped = (
        rows.mean(judge.losses(c)) for c in (0 * rows.p, maps.stairs(metric, rows, Fix())(rows))
    )
    if stepped < 0.9 * nothing:
        return ""
    return (
        f"{percent(zeros)} of the actuals are zero, so {metric.label} rewards forecasting nothing at all. "
        "RMSE or tweedie(1.5) suits such data, since both reward the mean."
    )
