"""Measure a finished calibration on its held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestpoint.calibration.basis import SAMPLE_ROWS
from bestpoint.calibration.judge import Judge, Level
from bestpoint.calibration.pipeline import Calibration
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.calibration.summary import Summary
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.metrics import specs
from bestpoint.observations import Observations, sample_indices, sum_by
from bestpoint.validation.gain import RELIABLE, Gain

OTHER_METRICS = ("mae", "rmse", "mape")
NAMED_GROUPS = 3
MOST_PERIODS = 6
INTERVALS = (0.5, 0.8, 0.9, 0.98)
# The tested fits had fewer rows than the last. With groups or features that leaves this share of a gain open.
LEARNING = 0.06


@np.errstate(all="ignore")
def measure(found: Calibration) -> Summary:
    """The summary's figures, with no text yet."""
    rows, objective, tested = found.rows, found.objective, found.tested
    several, is_auto = len(rows.predictions) > 1, objective.method == "auto"
    is_fixed = found.chain.strength > 0 and not (several and is_auto and found.chain.lead <= RELIABLE)
    summary = Summary(
        (objective.sum_metric or rows.metric).spec,
        objective.method,
        (is_fixed or objective.max_bias is not None) and objective.method != "none",
        len(tested),
        skipped=dict(rows.skipped),
        strength=found.chain.strength,
        weights=dict(zip(rows.predictions, found.chain.weights, strict=True)) if several else {},
        baseline=list(rows.predictions)[found.chain.best] if several else "",
        left_out=(found.left_out if rows.positions is None else rows.positions[found.left_out]).tolist(),
    )
    if not len(tested):
        return summary
    judge = Judge(rows, objective, tested)
    values = {name: x[tested] for name, x in found.values.items()}
    before, after = values["before"], values["after"]
    first, second = judge.score(before), judge.score(after)
    if not np.isfinite([first, second]).all():
        return summary
    # With no time to order them, a group's rows learn from each other, and so err together.
    uncertainty = found.validation.uncertainty(tested, new_groups=not rows.time)

    def gain(falls: Floats) -> Gain:
        size, error = uncertainty.gain_of(falls * (judge.rows.w.sum() / judge.rows.w), first)
        error = np.inf if found.tested_periods == 1 else error  # its gain may be that period's luck
        return Gain(size, float(np.hypot(error, LEARNING * size * bool(rows.groups or rows.features))))

    falls, whole = judge.falls(before, after), gain(judge.falls(before, values["challenger"]))
    # Where the change is now made in full and was not all along, the gain to come may be that of all of it.
    error = np.hypot(
        gain(falls).error, (whole.size - first + second) * (found.chain.strength == 1 and bool(rows.time))
    )
    is_declined = not (found.chain.strength or found.chain.rewards_nothing) and np.isfinite(whole).all()
    scored = replace(judge.rows, metric=rows.metric, predictions={"p": before})
    names = [sums.level.name for sums in objective.levels]
    summary = replace(
        summary,
        before=first,
        after=second,
        gain=first - second,
        uncertainty=float(error) if np.isfinite(error) else None,
        declined=[*whole] if is_declined else [],
        whole_gain=whole.size if np.isfinite(whole.size) else None,
        ahead={
            "from": objective.ahead.min().item(),
            "to": objective.ahead.max().item(),
            "before": first,
            "after": judge.score(values["ahead"]),
        }
        if "ahead" in values
        else {},
        bias_before=bias(scored, before),
        bias_after=bias(scored, after),
        rivals={"best single": first} | {x: judge.score(values[x]) for x in ("average", "median")}
        if several
        else {},
        levels={
            name: [*pair]
            for name, *pair in zip(
                names, *map(judge.level_scores, (before, after) if names else ()), strict=False
            )
        },
        coverage=_coverage(found),
        periods=_periods(found),
    )
    if summary.changed:
        summary = replace(summary, others=other_scores(scored, after))
    if summary.changed and found.chain.strength:
        summary = replace(
            summary,
            steps=_steps(
                found, {step: judge.score(values[step]) for step in found.chain.stages}, first, second
            ),
        )
    if summary.changed and rows.groups:
        grouping = Grouping.of(rows.groups)
        codes = grouping.codes[tested]
        worse = np.count_nonzero(sum_by(codes, falls) < 0) / np.count_nonzero(np.bincount(codes))
        summary = replace(summary, groups_worse=float(worse), moved=_moved(grouping, codes, scored, after))
    return summary


def bias(rows: Observations, predictions: Floats) -> float | None:
    """None where actuals of both signs cancel, and a share of their total would mean nothing."""
    actual = rows.mean(rows.y)
    share = rows.mean(predictions) / actual - 1 if abs(actual) > rows.mean(abs(rows.y)) / 2 else np.nan
    return share if np.isfinite(share) else None


def _steps(found: Calibration, scores: dict[str, float], before: float, after: float) -> dict[str, float]:
    """A step whose values the metric cannot score yet is counted with the next."""
    scores = {step: score for step, score in scores.items() if np.isfinite(score)}
    objective = found.objective
    last = (
        "multiples" if objective.multiple is not None else "total" if objective.max_bias is not None else None
    )
    scores[last or [*found.chain.stages][-1]] = after
    return dict(zip(scores, (-np.diff([before, *scores.values()])).tolist(), strict=True))


def other_scores(rows: Observations, after: Floats) -> dict[str, list[float]]:
    found = {}
    for other in map(specs.metric, OTHER_METRICS):
        if other.functional != rows.metric.functional and other.actuals.covers(rows.y.min(), rows.y.max()):
            level = Level(replace(rows, metric=other, parameters={}), None, None)
            found[other.spec] = [level.score(rows.p), level.score(after)]
    return {spec: scores for spec, scores in found.items() if np.isfinite(scores).all()}


def _periods(found: Calibration) -> list[dict[str, Any]]:
    if found.validation.periods is None or any(sums.level.period for sums in found.objective.levels):
        return []
    periods, present = dense(found.validation.periods[found.tested])
    stretches = periods * min(MOST_PERIODS, len(present)) // len(present)
    records = []
    for stretch in range(stretches.max() + 1):
        inside = np.flatnonzero(stretches == stretch)
        judge = Judge(found.rows, found.objective, found.tested[inside])
        ends = found.rows.time_labels(judge.chosen[[periods[inside].argmin(), periods[inside].argmax()]])
        before, after = (judge.score(found.values[name][judge.chosen]) for name in ("before", "after"))
        if np.isfinite([before, after]).all():
            records.append(
                {"from": ends[0], "to": ends[1], "rows": len(inside), "before": before, "after": after}
            )
    return records


def _coverage(found: Calibration) -> dict[str, float]:
    rows = found.tested[sample_indices(len(found.tested), SAMPLE_ROWS)]
    widths = np.array(INTERVALS)
    lows, highs = np.split(found.past.quantiles(np.append(1 - widths, 1 + widths) / 2, rows), 2, axis=1)
    y, w = found.rows.y[rows, None], found.rows.w[rows]
    return dict(
        zip(
            map("{:.0%}".format, INTERVALS),
            (w @ ((lows <= y) & (y <= highs)) / w.sum()).tolist(),
            strict=True,
        )
    )


def _moved(grouping: Grouping, codes: Ints, rows: Observations, after: Floats) -> dict[str, float]:
    sizes, moves = (sum_by(codes, rows.w * values) for values in (abs(rows.p), after - rows.p))
    shares = np.nan_to_num(np.divide(moves, sizes, out=np.zeros(len(sizes)), where=sizes > 0))
    most = np.argsort(-abs(shares), kind="stable")[:NAMED_GROUPS]
    return {
        "/".join(keys[k] or "(blank)" for keys in grouping.keys): float(shares[k]) for k in most if shares[k]
    }
