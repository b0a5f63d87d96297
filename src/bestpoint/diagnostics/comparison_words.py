"""A comparison in words."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.diagnostics.layout import Grid, Section
from bestpoint.diagnostics.margins import CONFIDENCE
from bestpoint.diagnostics.murphy import murphy_columns
from bestpoint.diagnostics.phrases import ABSENT, UNSEEN, extent, level, listed, score_grid, scored
from bestpoint.diagnostics.references import own_and_references
from bestpoint.errors import MetricError
from bestpoint.wording import counted, percent

if TYPE_CHECKING:
    from bestpoint.diagnostics.comparison import Comparison


def sections(report: "Comparison") -> list[Section]:
    facts = f"{len(report.ranking)} models, compared on the same {extent(report.data)}."
    return [
        Section("", [verdict(report), facts]),
        _scores(report),
        _decomposition(report),
        _other_metrics(report),
    ]


def verdict(report: "Comparison") -> str:
    metric, (best, second, *_) = report.metric, report.ranking
    scores = [scored(metric, report[name].score) for name in (best, second)]
    if report[best].score == report[second].score:
        text = f"{best} and {second} tie on {metric.label} ({scores[0]})."
    else:
        text = f"{best} has the lowest {metric.label}, {scores[0]} against {scores[1]} for {second}"
        text += _confidence(_p_value(report, best, second, calibrated=False))
    if not report.scores["held_out"][0]:
        return text
    leader, runner_up = _ranking_after(report)[:2]
    if (chance := _p_value(report, leader, runner_up, calibrated=True)) == 1:
        return f"{text} After calibration {leader} and {runner_up} tie."
    return f"{text} After calibration {leader} {'still ' * (leader == best)}leads{_confidence(chance)}"


def _ranking_after(report: "Comparison") -> list[str]:
    return report.scores.sort("after", maintain_order=True)["model"].to_list()


def _confidence(p_value: float) -> str:
    if math.isnan(p_value):
        return "."
    words = "a clear lead" if p_value < 1 - CONFIDENCE else "which could be chance"
    return f", {words} (p {'= ' * (p_value >= 0.001)}{_chance(p_value)})."


def _chance(p_value: float) -> str:
    if math.isnan(p_value):
        return ABSENT
    return "< 0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"


def _p_value(report: "Comparison", first: str, second: str, *, calibrated: bool) -> float:
    model, against = sorted((first, second), key=report.ranking.index)
    found = report.tests.filter(model=model, against=against, calibrated=calibrated)["p_value"]
    return float(found[0]) if len(found) else math.nan


def _scores(report: "Comparison") -> Section:
    metric, held_out = report.metric, report.scores["held_out"][0]
    best, leader = report.ranking[0], _ranking_after(report)[0]
    body = [
        [
            name,
            scored(metric, score),
            _chance(_p_value(report, name, best, calibrated=False)),
            scored(metric, before),
            scored(metric, after),
            _chance(_p_value(report, name, leader, calibrated=True)),
        ]
        for name, score, before, after in report.scores.select(
            "model", "score", "before", "after"
        ).iter_rows()
    ]
    words = "p is from the Diebold-Mariano test against the best model. "
    if held_out:
        words += f"Before and after are over {counted(held_out, 'row')}, {UNSEEN}."
    else:
        words += "These rows cannot be calibrated and scored apart."
    return Section(
        "Before and after calibration",
        [words, Grid(["model", metric.label, "p", "before", "after", "p"], body)],
    )


def _decomposition(report: "Comparison") -> Section:
    metric, first = report.metric, report[report.ranking[0]]
    title = f"Where the {metric.label} comes from"
    if math.isnan(first.uncertainty):
        return Section(title, [first.corp.note])
    body = [
        [
            model.name,
            scored(metric, model.discrimination),
            scored(metric, model.miscalibration),
            level(model.implied_quantile),
        ]
        for model in map(report.__getitem__, report.ranking)
    ]
    words = (
        f"The best constant scores {scored(metric, first.uncertainty)}. Discrimination is taken off that, "
        "and miscalibration added. Both are measured on the rows that fitted them."
    )
    grid = Grid(["model", "discrimination", "miscalibration", "implied quantile"], body)
    return Section(title, [words, grid, first.corp.note])


def _other_metrics(report: "Comparison") -> Section:
    metrics, table = own_and_references(report.data), report.by_metric
    winners: dict[str, list[str]] = {}
    for metric in metrics:
        if np.isfinite(scores := table[metric.label].to_numpy()).any():
            winners.setdefault(table["model"][int(np.nanargmin(scores))], []).append(metric.label)
    words = "; ".join(f"{name} is best on {listed(labels)}" for name, labels in winners.items())
    parts: list[str | Grid] = [_dominance(report), score_grid(table, "model", metrics), words and f"{words}."]
    return Section("Does the ranking depend on the metric?", parts, "murphy")


def _dominance(report: "Comparison") -> str:
    best, second = report.ranking[:2]
    try:
        curves = murphy_columns({name: report.models[name] for name in (best, second)})
    except MetricError as error:
        return str(error)
    ours, theirs = curves["score"].reshape(2, -1)
    differs = ~np.isclose(ours, theirs, rtol=1e-9, atol=0)
    if not differs.any():
        return f"The Murphy curves of {best} and {second} coincide."
    lower = np.mean((ours < theirs)[differs])
    kin = f"that rewards the same statistic as {report.metric.label}"
    if lower == 1:
        return (
            f"The Murphy curve of {best} never rises above that of {second}, so it wins "
            f"under every metric {kin}."
        )
    return (
        f"The Murphy curves cross: {best} is below {second} at {percent(min(lower, 0.99))} of the thresholds "
        f"where they differ. So some metric {kin} would prefer {second}."
    )
