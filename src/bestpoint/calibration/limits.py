"""Limits on a fix: on the bias of its total, and on how far a few rows or old rows may pull it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bestpoint.calibration.fix import FACTORS, OFFSETS, Fix
from bestpoint.calibration.judging import Gain, Judge
from bestpoint.calibration.rows import Rows
from bestpoint.calibration.selection import Stage
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Metric
from bestpoint.metrics.roots import find_roots
from bestpoint.wording import percent

FEW = 0.005  # the share of rows that counts as a few
BEARABLE = 1.005  # how much worse a fix may make the score of all other rows
CLEAR, MATERIAL = 2.0, 0.04  # a harm of this many standard errors, and this share of the loss
STRENGTHS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.0)
TILTS = (0.02, -0.02, 0.05, -0.05, 0.1, -0.1, 0.15, 0.2, 0.3, 0.45)


def tempered(metric: Metric, stage: Stage, rows: Rows, fix: Fix) -> list[Fix]:
    """Run `stage` with no row pulling more than sqrt(n) times as hard as the average one."""
    unit = Judge(metric, rows).unit
    start = fix.damped(0)(rows) / unit
    with np.errstate(all="ignore"):
        pulls = np.nan_to_num(abs(metric.loss.slope(y=rows.y / unit, c=start) * start), posinf=0)
    cap = np.sqrt(rows.effective) * rows.mean(pulls)
    return stage(rows.weighted(cap / np.maximum(pulls, cap)) if 0 < cap < pulls.max() else rows, fix)


def resist_few_rows(metric: Metric, rows: Rows, fix: Fix) -> list[Fix]:
    """Weaken a fix until it does little harm should the rows with the largest losses not recur."""
    judge = Judge(metric, rows)
    before = judge.losses(fix.damped(0)(rows))
    few = int(np.ceil(FEW * rows.counts.sum()))
    worst = np.argpartition(-before, min(few, len(rows) - 1))[:few]
    worst = worst[np.argsort(-before[worst])]
    others = np.ones(len(rows), dtype=bool)
    others[worst[rows.counts[worst].cumsum() <= few]] = False

    def is_bearable(weakened: Fix) -> bool:
        after = judge.losses(weakened(rows))
        # A fix that follows a drift loses on the rows as a whole, and the few are not to blame for that.
        if not rows.mean(after) < rows.mean(before):
            return True
        return rows.mean(after * others) <= rows.mean(before * others) * BEARABLE ** (2 if metric.root else 1)

    if is_bearable(fix):
        return [fix]
    return [_weakened(fix, is_bearable, "a few rows own much of the loss and may not recur")]


def resist_drift(metric: Metric, rows: Rows, fix: Fix) -> list[Fix]:
    """Weaken a fix until it no longer clearly harms the latest time block."""
    judge = Judge(metric, rows[rows.fold == rows.fold.max()])
    before = judge.losses(fix.damped(0)(judge.rows))

    def harm(weakened: Fix) -> Gain:
        return judge.gain(judge.losses(weakened(judge.rows)), before)

    whole = harm(fix)
    if not (whole.exceeds(CLEAR) and whole.size > MATERIAL * judge.rows.mean(before)):
        return [fix]
    return [
        _weakened(
            fix, lambda weaker: not harm(weaker).exceeds(0.5), "the latest rows no longer show the bias"
        )
    ]


def _weakened(fix: Fix, is_safe: Callable[[Fix], bool], reason: str) -> Fix:
    """The strongest part of `fix` that is safe, or else none of it."""
    options = [fix.damped(strength, f"It is weakened, because {reason}.") for strength in STRENGTHS]
    return next(filter(is_safe, options), options[-1])


def bound_total(
    metric: Metric, max_bias: float, share: float, may_bend: bool, rows: Rows, fix: Fix
) -> list[Fix]:
    """Move a fix just far enough that its total is within `max_bias` of the actual total.

    These rows hold `share` of the predicted total. If it `may_bend`,
    large and small predictions move by different shares, whichever costs least.
    """
    actual = rows.mean(rows.y) * share
    allowed = abs(actual) * max_bias * (1 - 1e-9)
    total = rows.mean(fix(rows))
    if abs(total - actual) <= allowed:
        return [fix]
    target = actual + np.sign(total - actual) * allowed
    if total * target <= 0 and fix.family is FACTORS:  # no factor moves a total off zero
        fix = replace(fix, change=None)
    remark = f"The total is held within {percent(max_bias)} of the actual total."
    pivot = float(np.median(abs(rows.p))) or 1.0
    bends = [((abs(fix.base) + pivot / 100) / pivot) ** tilt for tilt in TILTS]
    shapes = [fix, *(fix.then(bend) for bend in bends if may_bend and fix.family is FACTORS)]
    fixes = [moved for shape in shapes if (moved := _moved(shape, rows, target, remark))]
    if not fixes:
        shifted = _moved(replace(fix, family=OFFSETS, change=None), rows, target, remark)
        if shifted is None:
            raise InputError(f"No fix within the domain of {metric.label} brings the total within max_bias.")
        return [shifted]
    judge = Judge(metric, rows)
    return [min(fixes, key=lambda moved: rows.mean(judge.losses(moved(rows))))]


def _moved(fix: Fix, rows: Rows, target: float, remark: str) -> Fix | None:
    """`fix` with one more factor or offset, which gives the mean `target`."""

    def excess(change: Floats, _: Ints) -> Floats:
        return np.array([direction * (rows.mean(fix.then(change[0])(rows)) - target)])

    current = fix(rows)
    total = rows.mean(current)
    if fix.family is FACTORS:
        if total * target <= 0:
            return None
        direction, low, high = np.sign(total), target / total / 100, target / total * 100
    else:
        direction, low, high = (
            1.0,
            target - current.max(),
            target - min(current.min(), rows.p.min()) + abs(target),
        )
    change = find_roots(excess, np.array([low]), np.array([high]))[0]
    return None if np.isnan(change) else fix.then(change, remark)
