"""Put a calibration's figures into sentences."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bestpoint.calibration.basis import FEWEST_ROWS
from bestpoint.calibration.change import Change, measure_change
from bestpoint.calibration.named import MAPS
from bestpoint.calibration.pipeline import Calibration
from bestpoint.calibration.summary import Summary
from bestpoint.formula.text import COLUMN
from bestpoint.metrics import Metric, specs
from bestpoint.observations import Observations
from bestpoint.wording import aligned, counted, number, percent

MOST_MODELS = 8  # named in the text
STEP_NAMES = {
    "blend": "blending",
    "centre": "correcting each row's bias",
    "spread": "allowing for spread",
    "point": "aiming at the metric",
    "sums": "aiming at the sums",
    "total": "holding the total",
    "multiples": "rounding",
}


def describe(found: Calibration, summary: Summary) -> Summary:
    """The summary with its text."""
    metric = found.objective.sum_metric or found.rows.metric
    notes = _notes(found, summary, metric)
    if not summary.changed:
        return replace(
            summary, headline=_no_change(found, summary, metric) + _best_average(summary, metric), notes=notes
        )
    change = measure_change(found)
    if change.others:
        summary = replace(summary, others=change.others)
    if change.biases:
        summary = replace(summary, bias_before=change.biases[0], bias_after=change.biases[1])
    if found.rows.features and not change.by_features:
        notes.append("The features are not used: they gave no reliable gain, or the rows are too few.")
    reason = f"Your model predicts about the {change.predicts}; "
    reason += f"{metric.label} rewards predicting {change.rewarded} it."
    return replace(
        summary,
        headline=_ahead(summary, metric) + _headline(found, summary, metric) + _best_average(summary, metric),
        fix=" ".join([*_blend(summary), *_sizes(change), *_sources(found, summary, change)]),
        reason=reason if change.predicts else "",
        cost=_cost(summary),
        notes=notes,
        table=_table(summary, metric),
    )


def _points(metric: Metric, difference: float) -> str:
    return number(100 * difference if metric.percent else difference, 2)


def _gain(metric: Metric, gain: float, error: float | None, link: str = " ") -> str:
    margin = "" if error is None else f" +/- {_points(metric, error)}"
    kind, unit = "gain" if gain >= 0 else "loss", " points" if metric.percent else ""
    return f"{kind}{link}{_points(metric, abs(gain))}{margin}{unit}"


def _headline(found: Calibration, summary: Summary, metric: Metric) -> str:
    before, after = summary.before, summary.after
    if before is None or after is None:
        return (
            f"{metric.label} cannot be measured on unseen rows: there are too few, or it overflows on them."
        )
    digits = next((k for k in (3, 4, 5) if metric.format(before, k) != metric.format(after, k)), 3)
    return (
        f"{metric.label} {metric.format(before, digits)} -> {metric.format(after, digits)} on "
        f"{'later ' * bool(found.rows.time)}rows not used for fitting "
        f"({_gain(metric, before - after, summary.uncertainty)}, {counted(summary.rows, 'row')})"
    )


def _ahead(summary: Summary, metric: Metric) -> str:
    if not (ahead := summary.ahead):
        return ""
    leads = " to ".join(dict.fromkeys(f"{ahead[end]:g}" for end in ("from", "to")))
    scores = " -> ".join(metric.format(ahead[stage]) for stage in ("before", "after"))
    return f"Forecasting {leads} periods ahead, expect {metric.label} {scores}. One period ahead:\n"


def _best_average(summary: Summary, metric: Metric) -> str:
    if not summary.rivals:
        return ""
    is_timed = bool(summary.periods)
    best = (
        f"the best prediction at each time, which now is {summary.baseline}" if is_timed else summary.baseline
    )
    name = min(("average", "median"), key=summary.rivals.__getitem__)
    first = f"The first score is that of {best}.\n" if summary.changed or is_timed else ""
    return f"\n{first}The plain {name} of the predictions scores {metric.format(summary.rivals[name])}."


def _refusal(found: Calibration, metric: Metric) -> str:
    """Why `auto` makes no fix of its own."""
    rows = found.rows
    if found.chain.rewards_nothing and not rows.y.any():
        return "Every actual is zero, so any metric rewards forecasting nothing at all."
    if found.chain.rewards_nothing:
        return (
            f"{percent(rows.mean(rows.y == 0))} of the actuals are zero, so {metric.label} rewards "
            "forecasting nothing at all. RMSE or tweedie(1.5) suits such data, since both reward the mean."
        )
    if len(rows) < FEWEST_ROWS:
        return f"No reliable gain: it takes {FEWEST_ROWS} rows or more to test a fix."
    if not len(found.tested) and bool(found.rows.time):
        return "No reliable gain: each forecast was made before any actual was known, so none can test a fix."
    if not len(found.tested) and found.objective.levels:
        return "No reliable gain: a single total cannot test a fix. Give time, for a total in each period."
    if found.tested_periods == 1:
        return "No reliable gain: only one period could be tested, which cannot show that a gain lasts."
    return "No reliable gain."


def _no_change(found: Calibration, summary: Summary, metric: Metric) -> str:
    result = "Predictions left unchanged."
    if summary.strength and summary.baseline:
        return _unclaimed_blend(summary, metric)
    if summary.baseline:
        result = f"The best single prediction, {summary.baseline}, is used unchanged."
    if found.objective.multiple is not None:
        subject = (
            f"The best single prediction, {summary.baseline}, is" if summary.baseline else "Predictions are"
        )
        result = f"{subject} only rounded to the nearest multiple."
    text = f"{_refusal(found, metric)} {result}" if summary.method == "auto" else result
    if summary.before is None:
        return text
    text += f"\n{metric.label} is {metric.format(summary.before)} on {counted(summary.rows, 'row')}."
    if any(summary.declined):
        gain, error = summary.declined
        text += f" The fix that was tested gave a {_gain(metric, gain, error, ' of ')}."
    return text


def _unclaimed_blend(summary: Summary, metric: Metric) -> str:
    text = f"No reliable gain over the best single prediction, {summary.baseline}"
    part = "" if summary.strength == 1 else f"{percent(summary.strength)} of "
    why = f"Picking one is a bet too, so {part}the calibrated blend is used."
    if summary.method == "none":
        text = f"Against the best single prediction, {summary.baseline}"
        why = "The predictions are only blended."
    if summary.before is None or summary.after is None:
        return f"{why} There are too few rows to test that.\n{next(_blend(summary))}"
    scores = f"{metric.label} {metric.format(summary.before)} -> {metric.format(summary.after)}"
    gain = _gain(metric, summary.before - summary.after, summary.uncertainty)
    return f"{text}: {scores} ({gain}).\n{why}\n{next(_blend(summary))}"


def _blend(summary: Summary) -> Iterator[str]:
    if summary.weights and summary.strength:
        ranked = sorted(summary.weights.items(), key=lambda pair: -pair[1])[:MOST_MODELS]
        yield f"The blend is {', '.join(f'{name} {percent(w)}' for name, w in ranked if w >= 0.005)}."
    if summary.baseline:
        yield f"Against {summary.baseline}, the best single prediction, the result is to"


def _sizes(change: Change) -> Iterator[str]:
    low, middle, high = change.sizes
    verb, digits = "add", 3
    if not change.adds:
        verb, digits = "multiply by", int(np.clip(2 - np.log10(max(high - 1, 1 - low, 1e-3)), 3, 5))
    elif middle < 0:
        verb, low, middle, high = "subtract", -high, -middle, -low
    first, typical, last = (number(value, digits) for value in (low, middle, high))
    if first != last:
        yield f"{verb} about {typical} (from {first} to {last} for nine rows in ten)."
    elif not change.adds and typical == number(1, digits):
        yield "keep positive predictions about as they are."
    else:
        yield f"{verb} {typical}."
    if change.unmovable >= 0.005 and change.raised_to > 0:
        share, value = percent(change.unmovable), number(change.raised_to)
        yield f"Predictions of zero or less, {share} of all, become about {value}."


def _sources(found: Calibration, summary: Summary, change: Change) -> Iterator[str]:
    """Sentences on what the change depends on."""
    rows, objective = found.rows, found.objective
    if change.by_group:
        how = ", from its errors so far" if rows.time else ", shrunk toward the shared one"
        how = "" if objective.method in MAPS else how
        yield f"Each {' and '.join(rows.groups)} has its own correction{how}."
    if change.by_features:
        yield "The features set each row's correction."
    if 0 < summary.strength < 1:
        yield f"The evidence is moderate, so {percent(summary.strength)} of the tested change is made."
    if objective.max_bias is not None:
        yield f"The total is held within {percent(objective.max_bias)} of the actual total."
    if (step := objective.multiple) is not None:
        size = f"{step.value:g}" if step.op == "const" else step.value.removeprefix(COLUMN)
        yield "Each result is a whole number." if size == "1" else f"Each result is a multiple of {size}."


def _cost(summary: Summary) -> str:
    pairs = [(specs.metric(spec), scores) for spec, scores in summary.others.items()]
    words = ", ".join(f"{other.label} {' -> '.join(map(other.format, scores))}" for other, scores in pairs)
    words += "." * bool(words)
    before, after = summary.bias_before, summary.bias_after
    if before is None or after is None:
        return words
    start, end = (
        f"{percent(abs(bias))} {'low' if bias < 0 else 'high'}" if abs(bias) >= 5e-4 else "unbiased"
        for bias in (before, after)
    )
    if start == end:
        return f"{words} The total stays {end}.".strip()
    warning = ", so do not add these up" if abs(after) > max(0.05, abs(before)) else ""
    return f"{words} The total goes from {start} to {end}{warning}.".strip()


def _notes(found: Calibration, summary: Summary, metric: Metric) -> list[str]:
    rows, notes = found.rows, []
    if summary.changed and not found.chain.strength:
        notes.append(f"{_refusal(found, metric)} Only the total is corrected.")
    if (
        summary.changed
        and found.chain.strength == 1
        and (summary.whole_gain or 0) > 1.25 * max(summary.gain or 0, 0)
    ):
        whole = _gain(metric, summary.whole_gain or 0, None, " of ")
        notes.append(
            f"On some of the rows tested, the fix was not trusted yet. All of it would have given a {whole}."
        )
    steps = {step: gain for step, gain in summary.steps.items() if abs(gain) >= 0.02 * abs(summary.gain or 0)}
    if len(steps) > 1:
        gains = (f"{STEP_NAMES[step]} {_points(metric, gain)}" for step, gain in steps.items())
        notes.append(f"Gain by step, in order{' and in points' * metric.percent}: {', '.join(gains)}.")
    if summary.groups_worse is not None:
        most = ", ".join(f"{name} ({change:+.0%})" for name, change in summary.moved.items())
        worse = f"{percent(summary.groups_worse)} of the groups got worse on the rows tested."
        notes.append(f"Moved most: {most}. {worse}" if most else worse)
    if summary.left_out:
        worst = _name_row(rows, int(found.left_out[0]))
        notes.append(
            f"{counted(len(summary.left_out), 'row')} would own most of the loss, so the fix and the scores "
            f"are those of the others. The worst is {worst}."
        )
    notes += [f"Skipped {counted(count, 'row')} ({reason})." for reason, count in summary.skipped.items()]
    if len(rows.predictions) == 1 and (outside := int(np.sum(~metric.predictions.holds(rows.p)))):
        notes.append(
            f"{metric.label} cannot score {counted(outside, 'prediction')} that "
            f"{'is' if outside == 1 else 'are'} not {metric.predictions}. "
            "The scores are those of the other rows."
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
