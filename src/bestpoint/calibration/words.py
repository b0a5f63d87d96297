"""Put a calibration's figures into sentences."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bestpoint.calibration.baseline import domain_bound
from bestpoint.calibration.columns import variables_of
from bestpoint.calibration.evaluating import evaluate
from bestpoint.calibration.figures import bias
from bestpoint.calibration.pipeline import FEWEST_ROWS, Calibration
from bestpoint.calibration.summary import Summary
from bestpoint.formula import Program
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, specs
from bestpoint.observations import Observations, sample_indices
from bestpoint.wording import aligned, counted, number, percent

SHOWN_ROWS = 2000
STEP_NAMES = {"level": "recent level", "sums": "sums", "total": "holding the total", "multiples": "rounding"}


class Written(NamedTuple):
    """Some of the given rows, skipped zeros too, with their predictions before and after."""

    rows: Observations
    before: Floats
    after: Floats


@np.errstate(all="ignore")
def describe(found: Calibration, summary: Summary) -> Summary:
    """The summary with its text."""
    metric = found.objective.sum_metric or found.replay.rows.metric
    notes = _notes(found, summary, metric)
    if not summary.changed:
        return replace(summary, headline=_no_change(found, summary, metric), notes=notes)
    objective, rows = found.objective, found.objective.every_row or found.replay.rows
    counts_totals = objective.max_bias is not None or (
        len(rows) > len(found.replay.rows) > 0 and not rows.y.all()
    )
    some = rows[sample_indices(len(rows), 250_000 if counts_totals else SHOWN_ROWS)]
    values = variables_of(some, timed=False)
    written = Written(
        some, *(evaluate(Program(x), values) for x in (found.baseline.best.formula, found.formula))
    )
    if counts_totals:
        summary = replace(
            summary, bias_before=bias(some, written.before), bias_after=bias(some, written.after)
        )
    is_plain = found.strength and objective.max_bias is None and not objective.levels and not summary.weights
    return replace(
        summary,
        headline=_headline(found, summary, metric),
        fix=" ".join(
            [
                _change(written, found.scale.multiplies and objective.method != "shift"),
                *_means(found, summary),
            ]
        ),
        reason=_reason(metric, written) if is_plain else "",
        cost=_cost(summary),
        notes=notes,
        table=_table(summary, metric),
    )


def _points(metric: Metric, difference: float) -> str:
    return number(100 * difference if metric.percent else difference, 2)


def _gain(metric: Metric, gain: float, error: float | None) -> str:
    margin = "" if error is None else f" +/- {_points(metric, error)}"
    return (
        f"{'gain' if gain >= 0 else 'loss'} {_points(metric, abs(gain))}{margin}{' points' * metric.percent}"
    )


def _headline(found: Calibration, summary: Summary, metric: Metric) -> str:
    before, after = summary.before, summary.after
    if before is None or after is None:
        return (
            f"{metric.label} cannot be measured on unseen rows: there are too few, or it overflows on them."
        )
    digits = next((k for k in (3, 4, 5) if metric.format(before, k) != metric.format(after, k)), 3)
    return (
        f"{metric.label} {metric.format(before, digits)} -> {metric.format(after, digits)} on "
        f"{'later ' * found.replay.goes_forward}rows not used for fitting "
        f"({_gain(metric, before - after, summary.uncertainty)}, {counted(summary.rows, 'row')})"
    )


def _refusal(found: Calibration, metric: Metric) -> str:
    """Why `auto` makes no fix of its own."""
    rows = found.replay.rows
    if found.is_hopeless and not rows.y.any():
        return "Every actual is zero, so any metric rewards forecasting nothing at all."
    if found.is_hopeless:
        return (
            f"{percent(rows.mean(rows.y == 0))} of the actuals are zero, so {metric.label} rewards "
            "forecasting nothing at all. RMSE or tweedie(1.5) suits such data, since both reward the mean."
        )
    if len(rows) < FEWEST_ROWS:
        return f"No reliable gain: it takes {FEWEST_ROWS} rows or more to test a fix."
    if found.judge is None and found.replay.goes_forward:
        return "No reliable gain: each forecast was made before any actual was known, so none can test a fix."
    return "No reliable gain."


def _no_change(found: Calibration, summary: Summary, metric: Metric) -> str:
    result = "Predictions left unchanged."
    if summary.baseline:
        result = f"The best single prediction, {summary.baseline}, is used unchanged."
    if found.objective.multiple is not None:
        result = "Predictions are only rounded to the nearest multiple."
    text = f"{_refusal(found, metric)} {result}" if summary.method == "auto" else result
    if summary.before is None:
        return text
    text += f"\n{metric.label} is {metric.format(summary.before)} on {counted(summary.rows, 'row')}."
    return (
        f"{text} The fix that was tested gave a {_gain(metric, *summary.declined)}."
        if any(summary.declined)
        else text
    )


def _change(written: Written, multiplies: bool) -> str:
    rows, before, after = written
    movable = before > 0
    adds = not multiplies or not movable.any()
    low, middle, high = np.quantile(
        after - before if adds else after[movable] / before[movable], [0.05, 0.5, 0.95]
    )
    digits = 3 if adds else int(np.clip(2 - np.log10(max(high - 1, 1 - low, 1e-3)), 3, 5))
    verb = "add" if adds else "multiply by"
    if adds and middle < 0:
        verb, low, middle, high = "subtract", -high, -middle, -low
    first, typical, last = (number(value, digits) for value in (low, middle, high))
    words = (
        f"{verb} {typical}."
        if first == last
        else f"{verb} about {typical} (from {first} to {last} for nine rows in ten)."
    )
    if not adds and not movable.all() and (raised := after[~movable]).max() > 0:
        share, value = rows.mean(~movable), number(float(np.median(raised)))
        words += f" Predictions of zero or less, {percent(share)} of all, become about {value}." * (
            share >= 0.005
        )
    return words


def _means(found: Calibration, summary: Summary) -> list[str]:
    """Sentences on what the change depends on."""
    rows, objective, used = found.replay.rows, found.objective, variables(found.formula)
    sentences = []
    if summary.weights and found.strength:
        ranked = sorted(summary.weights.items(), key=lambda pair: -pair[1])
        blend = ", ".join(f"{name} {percent(weight)}" for name, weight in ranked[:8] if weight >= 0.005)
        sentences.append(
            f"That is against {summary.baseline}, the best single prediction. The blend is {blend}."
        )
    if any(name.startswith("group:") for name in used):
        how = (
            ""
            if objective.method not in ("auto", "features")
            else ", from its latest errors"
            if rows.time
            else ", shrunk toward the shared one"
        )
        sentences.append(f"Each {' and '.join(rows.groups)} has its own correction{how}.")
    if rows.features and any(
        name.split(":", 1)[-1] in rows.features for name in used - {"p", "time", "issued"}
    ):
        sentences.append("The features set each row's correction.")
    if found.follows_level and found.strength:
        sentences.append("Its level follows the latest periods, because the bias has moved.")
    if 0 < summary.strength < 1:
        sentences.append(
            f"The evidence is moderate, so {percent(summary.strength)} of the tested change is made."
        )
    if objective.max_bias is not None:
        sentences.append(f"The total is held within {percent(objective.max_bias)} of the actual total.")
    if objective.multiple is not None:
        step = objective.multiple.value
        sentences.append(
            f"Each result is a multiple of {step.split(':', 1)[1] if isinstance(step, str) else f'{step:g}'}."
        )
    return sentences


def _reason(metric: Metric, written: Written) -> str:
    """Whether the model plainly predicts the mean or the median, where the metric rewards something else."""
    rows, before, after = written
    effective = rows.w.sum() ** 2 / (rows.w @ rows.w)
    now, wanted = (rows.mean(rows.y < c) + rows.mean(rows.y == c) / 2 for c in (before, after))
    if effective < 30 or abs(now - wanted) < 0.02:
        return ""
    noise, excess = 1 / np.sqrt(effective), bias(rows, before)
    rewarded = f"{metric.label} rewards predicting {'below' if wanted < now else 'above'} it."
    if abs(now - 0.5) < max(0.015, noise):
        return f"Your model predicts about the median; {rewarded}"
    if excess is not None and abs(excess) < max(0.015, noise / 2) and not metric.rewards_mean:
        return f"Your model predicts about the mean; {rewarded}"
    return ""


def _cost(summary: Summary) -> str:
    pairs = [(specs.metric(spec), scores) for spec, scores in summary.others.items()]
    words = ", ".join(f"{other.label} {' -> '.join(map(other.format, scores))}" for other, scores in pairs)
    words += "." * bool(words)
    before, after = summary.bias_before, summary.bias_after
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


def _notes(found: Calibration, summary: Summary, metric: Metric) -> list[str]:
    rows, notes = found.replay.rows, []
    if summary.changed and not found.strength:
        notes.append(f"{_refusal(found, metric)} Only the total is corrected.")
    if summary.changed and summary.rivals and summary.after is not None:
        single, average = (metric.format(score) for score in summary.rivals.values())
        notes.append(
            f"On the same rows the best single prediction scores {single} and the plain average {average}."
        )
    if len(summary.steps) > 1:
        steps = (
            f"{STEP_NAMES.get(step, step)} {_points(metric, gain)}" for step, gain in summary.steps.items()
        )
        notes.append(f"Gain by step: {', '.join(steps)}.")
    if summary.groups_worse is not None:
        most = ", ".join(f"{name} ({change:+.0%})" for name, change in summary.moved.items())
        worse = f"{percent(summary.groups_worse)} of the groups got worse on the rows tested."
        notes.append(f"Moved most: {most}. {worse}" if most else worse)
    if summary.left_out:
        notes.append(
            f"{counted(len(summary.left_out), 'row')} would own most of the loss, so the scores are "
            f"those of the others. The worst is {_name_row(rows, int(found.replay.scored[found.left_out[0]]))}."
        )
    notes += [f"Skipped {counted(count, 'row')} ({reason})." for reason, count in summary.skipped.items()]
    if len(rows.predictions) == 1 and (outside := int(np.sum(rows.p <= domain_bound(rows)))):
        notes.append(
            f"{metric.label} cannot score {counted(outside, 'prediction')} that "
            f"{'is' if outside == 1 else 'are'} not {metric.predictions}. "
            "In the score before the fix, each counts as the best value for the lowest predictions."
        )
    if rows.features and not any(
        name.split(":", 1)[-1] in rows.features for name in variables(found.formula) - {"p"}
    ):
        notes.append(
            "The features are not used: they gave no reliable gain, or there are too few rows to tell."
        )
    return notes


def _name_row(rows: Observations, row: int) -> str:
    """By its labels or, if it has none, by its position."""
    names = [str(column.texts[column.codes[row]]) for column in rows.groups.values()]
    names += rows.time_labels(np.array([row])) if rows.time else []
    position = row if rows.positions is None else rows.positions[row]
    return f"{', '.join(names) or f'at position {position:,}'}, with an actual of {rows.y[row]:g}"


def _table(summary: Summary, metric: Metric) -> str:
    tables = []
    if summary.levels:
        lines = [[name, *map(metric.format, scores)] for name, scores in summary.levels.items()]
        tables.append(aligned(["level", "before", "after"], lines))
    if len(summary.periods) > 1:
        lines = [
            [
                " to ".join(dict.fromkeys([period["from"], period["to"]])),
                f"{period['rows']:,}",
                *(metric.format(period[stage]) for stage in ("before", "after")),
            ]
            for period in summary.periods
        ]
        tables.append(aligned(["period", "rows", "before", "after"], lines))
    return "\n\n".join(tables)
