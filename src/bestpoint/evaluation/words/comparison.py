"""A comparison in words, from its tables of scores and tests. The best model comes first in each."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.errors import MetricError
from bestpoint.evaluation.decomposition import Decomposition
from bestpoint.evaluation.estimates import CONFIDENCE
from bestpoint.evaluation.scores import own_and_usual_metrics
from bestpoint.evaluation.words.details import decomposition_note
from bestpoint.evaluation.words.layout import Grid, Section
from bestpoint.evaluation.words.phrases import (
    ABSENT,
    UNSEEN,
    in_words,
    level,
    score_grid,
    scored,
    scored_apart,
)
from bestpoint.metrics import Metric
from bestpoint.observations import Observations
from bestpoint.wording import counted, percent

if TYPE_CHECKING:
    from polars import DataFrame


def verdict(metric: Metric, table: "DataFrame", tests: "DataFrame") -> str:
    best, second = table["model"][:2]
    if (chance := _p_value(tests, best, second, calibrated=False)) == 1:
        text = f"{best} and {second} tie on {metric.label} ({scored(metric, table['score'][0])})."
    else:
        lowest, next_lowest = scored_apart(metric, *table["score"][:2])
        text = f"{best} has the lowest {metric.label}, {lowest} against {next_lowest} for {second}"
        text += _confidence(chance)
    if not table["held_out"][0]:
        return text
    leader, runner_up = _ranking_after(table)[:2]
    if (chance := _p_value(tests, leader, runner_up, calibrated=True)) == 1:
        return f"{text} After calibration {leader} and {runner_up} tie."
    return f"{text} After calibration {leader} {'still ' * (leader == best)}leads{_confidence(chance)}"


def scores(rows: Observations, table: "DataFrame", tests: "DataFrame", horizon: int | None) -> Section:
    metric, held_out = rows.metric, table["held_out"][0]
    best, leader = table["model"][0], _ranking_after(table)[0]
    body = [
        [
            name,
            scored(metric, score),
            _chance(_p_value(tests, name, best, calibrated=False)),
            scored(metric, before),
            scored(metric, after),
            _chance(_p_value(tests, name, leader, calibrated=True)),
        ]
        for name, score, before, after in table.select("model", "score", "before", "after").iter_rows()
    ]
    skipped = ", ".join(f"{reason}: {count:,}" for reason, count in rows.skipped.items())
    words = f"{len(table)} models, compared on the same {counted(len(rows), 'row')}"
    words += f" (left out, {skipped}). " if skipped else ". "
    words += f"p is from {'the Diebold-Mariano' if horizon else 'a paired'} test against the best model. "
    if held_out:
        words += f"Before and after calibration are over {counted(held_out, 'row')}, {UNSEEN}."
    else:
        words += "These rows cannot be calibrated and scored apart."
    grid = Grid(["model", metric.label, "p", "before", "after", "p"], body)
    return Section("", [verdict(metric, table, tests), words, grid])


def decomposition(metric: Metric, table: "DataFrame", of_best: Decomposition) -> Section:
    title, note = f"Where the {metric.label} comes from", decomposition_note(metric, of_best)
    if of_best.refusal:
        return Section(title, [note])
    columns = table.select("model", "discrimination", "miscalibration", "implied_quantile")
    body = [
        [name, scored(metric, discrimination), scored(metric, miscalibration), level(quantile)]
        for name, discrimination, miscalibration, quantile in columns.iter_rows()
    ]
    words = (
        f"The best constant scores {scored(metric, of_best.uncertainty)}. Discrimination is taken off that, "
        "and miscalibration added. Both are measured on the rows that fitted them."
    )
    grid = Grid(["model", "discrimination", "miscalibration", "implied quantile"], body)
    return Section(title, [words, grid, note])


def other_metrics(rows: Observations, table: "DataFrame", below: float | MetricError) -> Section:
    """`below` is the share of thresholds at which the best model's Murphy curve is under the second's."""
    metrics = own_and_usual_metrics(rows)
    winners: dict[str, list[str]] = {}
    for metric in metrics:
        values = table[metric.label].to_numpy()
        if np.isfinite(values).any() and np.count_nonzero(values == np.nanmin(values)) == 1:
            winners.setdefault(table["model"][int(np.nanargmin(values))], []).append(metric.label)
    words = "; ".join(f"{name} is best on {in_words(labels)}" for name, labels in winners.items())
    curves = str(below) if isinstance(below, MetricError) else _dominance(rows.metric, table, below)
    parts: list[str | Grid] = [curves, score_grid(table, "model", metrics), words and f"{words}."]
    return Section("Does the ranking depend on the metric?", parts, "murphy")


def _dominance(metric: Metric, table: "DataFrame", below: float) -> str:
    best, second = table["model"][:2]
    if math.isnan(below):
        return f"The Murphy curves of {best} and {second} coincide."
    alike = f"that rewards the same statistic as {metric.label}"
    if below == 1:
        return (
            f"The Murphy curve of {best} never rises above that of {second}, so it wins "
            f"under every metric {alike}."
        )
    return (
        f"The Murphy curves cross: {best} is below {second} at {percent(min(below, 0.99))} of the thresholds "
        f"where they differ. So some metric {alike} would prefer {second}."
    )


def _ranking_after(table: "DataFrame") -> list[str]:
    return table.sort("after", maintain_order=True)["model"].to_list()


def _confidence(p_value: float) -> str:
    if math.isnan(p_value):
        return "."
    words = "a clear lead" if p_value < 1 - CONFIDENCE else "which could be chance"
    return f", {words} (p {'= ' * (p_value >= 0.001)}{_chance(p_value)})."


def _chance(p_value: float) -> str:
    if math.isnan(p_value):
        return ABSENT
    return "< 0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"


def _p_value(tests: "DataFrame", first: str, second: str, *, calibrated: bool) -> float:
    """NaN for a model against itself."""
    for model, against in ((first, second), (second, first)):
        if len(found := tests.filter(model=model, against=against, calibrated=calibrated)):
            return float(found["p_value"][0])
    return math.nan
