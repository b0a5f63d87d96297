"""Measure an outcome on its held-out rows, and put it into words."""

import numpy as np

from bestpoint.calibration.fix import OFFSETS, Fix
from bestpoint.calibration.groups import Grouping
from bestpoint.calibration.judging import Judge
from bestpoint.calibration.rows import Rows
from bestpoint.calibration.selection import HeldOut
from bestpoint.calibration.summary import Summary
from bestpoint.calibration.task import Outcome, Task
from bestpoint.errors import InputError
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, specs
from bestpoint.wording import counted, number, percent

OTHER_METRICS = ("mae", "rmse", "mape")
NAMED_GROUPS = 3


@np.errstate(over="ignore", invalid="ignore")
def describe(task: Task, method: str, outcome: Outcome) -> Summary:
    metric, evidence, held = task.metric, task.evidence, outcome.held_out
    sample = task.cells.typical(5000)
    changed = method != "none" and not (outcome.refusal and outcome.fix.change is None)
    figures = _figures(metric, held, evidence.forward) if held else None
    before, after, uncertainty = figures or (None, None, None)
    rows = int(held.rows.counts.sum()) if held else 0
    biases = (
        [_bias(held.rows, values / task.share) for values in (held.raw, held.fixed)] if held else [None, None]
    )
    others = _others(metric, held) if held and changed else {}
    notes = [f"Skipped {counted(count, 'row')} ({reason})." for reason, count in evidence.skipped.items()]
    if outside := int(evidence.rows.counts[evidence.rows.p <= outcome.fix.bound].sum()):
        notes.append(
            f"{metric.label} cannot score {counted(outside, 'prediction')} "
            f"that {'is' if outside == 1 else 'are'} not {metric.predictions}. "
            f"The score before the fix counts each as about {number(outcome.fix.fallback)}."
        )
    if evidence.features and not outcome.fix.by_features:
        notes.append(
            "The features are not used: they gave no reliable gain, or there are too few rows to tell."
        )
    moved: dict[str, float] = {}
    worse = None
    if evidence.groups and changed and not outcome.fix.by_group:
        notes.insert(0, "The groups do not differ reliably, so all share one fix.")
    elif evidence.groups and changed and held:
        grouping = Grouping.of(evidence.groups)
        moved, worse = _moved(grouping, held.rows, outcome.fix), _share_worse(metric, grouping, held)
        most = ", ".join(f"{name} ({change:+.0%})" for name, change in moved.items())
        most = f"Moved most: {most}. " if moved else ""
        notes.insert(0, f"{most}{percent(worse)} of the groups got worse on the rows tested.")

    unseen = "later rows" if evidence.forward else "rows"
    if not changed:
        headline = f"{outcome.refusal} Predictions left unchanged.".strip()
        headline += (
            ""
            if before is None
            else f"\n{metric.label} is {metric.format(before)} on {counted(rows, 'row')}."
        )
    elif figures is None:
        headline = (
            f"{metric.label} cannot be measured on unseen rows: there are too few, or it overflows on them."
        )
    else:
        headline = _headline(metric, *figures, f"{unseen} not used for fitting", rows)
    if changed and outcome.refusal:
        notes.insert(0, f"{outcome.refusal} Only the total is corrected.")
    return Summary(
        metric=metric.spec,
        method=method,
        changed=changed,
        rows=rows,
        before=before,
        after=after,
        gain=None if figures is None else figures[0] - figures[1],
        uncertainty=uncertainty,
        bias_before=biases[0],
        bias_after=biases[1],
        others=others,
        moved=moved,
        groups_worse=worse,
        skipped=dict(evidence.skipped),
        headline=headline,
        fix=_fix_words(metric, sample, outcome.fix, task.max_bias is None and not outcome.fix.is_restrained)
        if changed
        else "",
        cost=_cost_words(others, *biases) if changed else "",
        notes=notes,
    )


def _figures(metric: Metric, held: HeldOut, forward: bool) -> tuple[float, float, float] | None:
    """The score before and after, and the standard error of their difference; None if they do not exist."""
    judge = Judge(metric, held.rows)
    before, after = judge.losses(held.raw), judge.losses(held.fixed)
    means, gain = (held.rows.mean(before), held.rows.mean(after)), judge.gain(before, after)
    error = max(gain.error, gain.error_by_fold * forward)  # rows of one time block may err together
    middle = sum(means) / 2
    try:
        return judge.score(means[0]), judge.score(means[1]), judge.score(middle + error) - judge.score(middle)
    except InputError:
        return None


def _headline(metric: Metric, before: float, after: float, error: float, where: str, rows: int) -> str:
    digits = next((k for k in (3, 4, 5) if metric.format(before, k) != metric.format(after, k)), 3)
    times, unit = (100, " points") if metric.percent else (1, "")
    change = f"{number(times * abs(before - after), 2)} +/- {number(times * error, 2)}{unit}"
    scores = f"{metric.label} {metric.format(before, digits)} -> {metric.format(after, digits)}"
    return f"{scores} on {where} ({'gain' if after <= before else 'loss'} {change}, {counted(rows, 'row')})"


def _bias(rows: Rows, predictions: Floats) -> float | None:
    """None where actuals of both signs cancel, and a share of their total would mean nothing."""
    total = rows.mean(rows.y)
    return rows.mean(predictions) / total - 1 if abs(total) > rows.mean(abs(rows.y)) / 2 else None


def _others(metric: Metric, held: HeldOut) -> dict[str, list[float]]:
    y = held.rows.y
    others = [other for other in map(specs.metric, OTHER_METRICS) if other.functional != metric.functional]
    judges = [Judge(other, held.rows) for other in others if other.actuals.covers(y.min(), y.max())]
    scores = {
        judge.metric.spec: [held.rows.mean(judge.losses(c)) for c in (held.raw, held.fixed)]
        for judge in judges
    }
    return {
        judge.metric.spec: list(map(judge.score, scores[judge.metric.spec]))
        for judge in judges
        if np.isfinite(scores[judge.metric.spec]).all()
    }


def _cost_words(others: dict[str, list[float]], before: float | None, after: float | None) -> str:
    pairs = [(specs.metric(spec), scores) for spec, scores in others.items()]
    words = ", ".join(f"{other.label} {' -> '.join(map(other.format, scores))}" for other, scores in pairs)
    words += "." * bool(words)
    if before is None or after is None:
        return words
    start, end = (
        f"{percent(abs(bias))} {'low' if bias < 0 else 'high'}" if abs(bias) >= 5e-4 else "right"
        for bias in (before, after)
    )
    if start == end:
        return f"{words} The total stays {end}.".strip()
    warning = ", so do not add these up" if abs(after) > max(0.05, abs(before)) else ""
    return f"{words} The total goes from {start} to {end}{warning}.".strip()


def _fix_words(metric: Metric, rows: Rows, fix: Fix, is_plain: bool) -> str:
    """The change in words, and the reason for it if it `is_plain`: what the metric asks, and nothing else."""
    fixed, positive = fix(rows), rows.p > 0
    adds = fix.family is OFFSETS or not positive.any()
    low, middle, high = np.quantile(
        fixed - rows.p if adds else fixed[positive] / rows.p[positive], [0.05, 0.5, 0.95]
    )
    digits = 3 if adds else int(np.clip(2 - np.log10(max(high - 1, 1 - low, 1e-9)), 3, 9))
    verb = "multiply by"
    if adds:
        verb, low, middle, high = (
            ("add", low, middle, high) if middle >= 0 else ("subtract", -high, -middle, -low)
        )
    first, typical, last = (number(value, digits) for value in (low, middle, high))
    words = (
        f"{verb} {typical}."
        if first == last
        else f"{verb} about {typical} (from {first} to {last} for nine rows in ten)."
    )
    return " ".join([words, *fix.remarks, _reason(metric, rows, fixed) if is_plain else ""]).strip()


def _reason(metric: Metric, rows: Rows, fixed: Floats) -> str:
    """Where the model's predictions stand among the actuals, against where the metric wants them."""
    if rows.effective < 30:
        return ""
    now, wanted = (rows.mean(rows.y < c) + rows.mean(rows.y == c) / 2 for c in (rows.p, fixed))
    if abs(now - wanted) < 0.02 or not 0.02 < now < 0.98:
        return ""
    side = "below" if wanted < now else "above"
    noise = 1 / np.sqrt(rows.effective)
    if abs(now - 0.5) < max(0.015, noise):
        return f"Your model predicts about the median; {metric.label} rewards predicting {side} it."
    if (bias := _bias(rows, rows.p)) is not None and abs(bias) < max(0.015, noise / 2):
        return f"Your model predicts about the mean; {metric.label} rewards predicting {side} it."
    return f"Your model is too high on {percent(now)} of rows; {metric.label} is best at {percent(wanted)}."


def _moved(grouping: Grouping, rows: Rows, fix: Fix) -> dict[str, float]:
    codes = grouping.codes[rows.index]
    sizes, moves = (np.bincount(codes, rows.w * values) for values in (abs(rows.p), fix(rows) - rows.p))
    shares = np.divide(moves, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    most = np.argsort(-abs(shares), kind="stable")[:NAMED_GROUPS]
    names = ["/".join(part or "(blank)" for part in key) for key in zip(*grouping.keys(most), strict=True)]
    return {name: float(share) for name, share in zip(names, shares[most], strict=True) if share}


def _share_worse(metric: Metric, grouping: Grouping, held: HeldOut) -> float:
    judge, codes = Judge(metric, held.rows), grouping.codes[held.rows.index]
    rises = np.bincount(codes, held.rows.w * (judge.losses(held.fixed) - judge.losses(held.raw)))
    return float(np.count_nonzero(rises > 0) / np.count_nonzero(np.bincount(codes)))
