"""Measure a finished calibration on its held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestpoint.calibration.judge import Judge, Level
from bestpoint.calibration.pipeline import Calibration
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.calibration.summary import Summary
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.metrics import specs
from bestpoint.observations import Observations, sample_indices, sum_by

OTHER_METRICS = ("mae", "rmse", "mape")
NAMED_GROUPS = 3
MOST_PERIODS = 6
INTERVALS = (0.5, 0.8, 0.9)
COVERAGE_ROWS = 5000  # for each fit


@np.errstate(all="ignore")
def measure(found: Calibration) -> Summary:
    """The summary's figures, with no text yet."""
    rows, objective, judge = found.replay.rows, found.objective, found.judge
    is_fixed = found.formula is not found.before.formula
    if found.strength:
        is_fixed = not found.tested_gain or bool(found.tested_gain.strength) or objective.max_bias is not None
    changed = is_fixed and objective.method != "none"
    several = len(rows.predictions) > 1
    tested = found.tested_gain
    left_out = found.left_out
    summary = Summary(
        (objective.sum_metric or rows.metric).spec,
        objective.method,
        changed,
        0 if judge is None else len(judge.chosen),
        skipped=dict(rows.skipped),
        strength=found.strength,
        declined=[*tested] if tested and not found.strength and np.isfinite(tested).all() else [],
        weights=dict(zip(rows.predictions, found.chain.weights, strict=True)) if several else {},
        baseline=found.baseline.name if several else "",
        left_out=(left_out if rows.positions is None else rows.positions[left_out]).tolist(),
    )
    if judge is None:
        return summary
    before, after = found.before.values, found.after.values
    first, second = judge.score(before), judge.score(after)
    gain = tested if tested and found.strength and objective.max_bias is None else judge.gain(before, after)
    if not np.isfinite([first, second]).all():
        return summary
    scored = found.replay.bare_rows(judge.chosen, before[judge.chosen])
    names = [sums.level.name for sums in objective.levels]
    summary = replace(
        summary,
        before=first,
        after=second,
        gain=first - second,
        uncertainty=gain.error if np.isfinite(gain.error) else None,
        bias_before=bias(scored, scored.p),
        bias_after=bias(scored, after[judge.chosen]),
        rivals={"best single": first, "average": judge.score(found.baseline.average.values)}
        if several
        else {},
        levels={
            name: [*pair]
            for name, *pair in zip(names, *map(judge.level_scores, (before, after)), strict=False)
        },
        coverage=_coverage(found, judge.chosen),
        periods=_periods(found, judge.chosen),
    )
    if changed:
        summary = replace(summary, others=other_scores(scored, after[judge.chosen]))
    if changed and found.strength:
        summary = replace(summary, steps=_steps(found, judge, first, second))
    if changed and rows.groups:
        grouping = Grouping.of(rows.groups)
        codes = grouping.codes[judge.chosen]
        falls = sum_by(codes, judge.falls(before, after))
        worse = np.count_nonzero(falls < 0) / np.count_nonzero(np.bincount(codes))
        summary = replace(
            summary, groups_worse=float(worse), moved=_moved(grouping, codes, scored, after[judge.chosen])
        )
    return summary


def bias(rows: Observations, predictions: Floats) -> float | None:
    """None where actuals of both signs cancel, and a share of their total would mean nothing."""
    actual = rows.mean(rows.y)
    share = rows.mean(predictions) / actual - 1 if abs(actual) > rows.mean(abs(rows.y)) / 2 else np.nan
    return share if np.isfinite(share) else None


def _steps(found: Calibration, judge: Judge, before: float, after: float) -> dict[str, float]:
    """A step whose values the metric cannot score yet is counted with the next."""
    scores = {step: judge.score(term.values) for step, term in found.chain.stages.items()}
    scores = {step: score for step, score in scores.items() if np.isfinite(score)}
    objective = found.objective
    last = (
        "multiples" if objective.multiple is not None else "total" if objective.max_bias is not None else None
    )
    scores[last or list(found.chain.stages)[-1]] = after
    return dict(zip(scores, (-np.diff([before, *scores.values()])).tolist(), strict=True))


def other_scores(rows: Observations, after: Floats) -> dict[str, list[float]]:
    found = {}
    for other in map(specs.metric, OTHER_METRICS):
        if other.functional != rows.metric.functional and other.actuals.covers(rows.y.min(), rows.y.max()):
            level = Level(replace(rows, metric=other, parameters={}), None, None)
            found[other.spec] = [level.score(rows.p), level.score(after)]
    return {spec: scores for spec, scores in found.items() if np.isfinite(scores).all()}


def _periods(found: Calibration, chosen: Ints) -> list[dict[str, Any]]:
    replay = found.replay
    if replay.validation.periods is None or any(sums.level.period for sums in found.objective.levels):
        return []
    periods, present = dense(replay.validation.periods[chosen])
    stretches = periods * min(MOST_PERIODS, len(present)) // len(present)
    records = []
    for stretch in range(stretches.max() + 1):
        inside = np.flatnonzero(stretches == stretch)
        judge = Judge(replay, found.objective, chosen[inside])
        ends = replay.rows.time_labels(chosen[inside[[periods[inside].argmin(), periods[inside].argmax()]]])
        before, after = judge.score(found.before.values), judge.score(found.after.values)
        if np.isfinite([before, after]).all():
            records.append(
                {"from": ends[0], "to": ends[1], "rows": len(inside), "before": before, "after": after}
            )
    return records


def _coverage(found: Calibration, chosen: Ints) -> dict[str, float]:
    replay, is_chosen = found.replay, np.zeros(len(found.replay.rows), dtype=bool)
    is_chosen[chosen] = True
    levels = (1 + np.array([*(-np.array(INTERVALS[::-1])), *INTERVALS])) / 2
    hits, weights = np.zeros(len(INTERVALS)), 0.0
    for fit, errors in zip(replay.fits, found.chain.errors, strict=True):
        rows = fit.test[is_chosen[fit.test]]
        if len(rows := rows[sample_indices(len(rows), COVERAGE_ROWS)]):
            ends = errors.quantiles(levels, found.chain.centre.values[rows], found.chain.spread.values[rows])
            y, w = replay.rows.y[rows, None], replay.rows.w[rows]
            hits += w @ ((ends[:, 2::-1] <= y) & (y <= ends[:, 3:]))
            weights += w.sum()
    return {f"{width:.0%}": float(hit / weights) for width, hit in zip(INTERVALS, hits, strict=True)}


def _moved(grouping: Grouping, codes: Ints, rows: Observations, after: Floats) -> dict[str, float]:
    sizes, moves = (sum_by(codes, rows.w * values) for values in (abs(rows.p), after - rows.p))
    shares = np.nan_to_num(np.divide(moves, sizes, out=np.zeros(len(sizes)), where=sizes > 0))
    most = np.argsort(-abs(shares), kind="stable")[:NAMED_GROUPS]
    return {
        "/".join(keys[k] or "(blank)" for keys in grouping.keys): float(shares[k]) for k in most if shares[k]
    }
