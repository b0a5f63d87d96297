"""The statistician's sections of a diagnosis."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.evaluation.bias import GROUPS_SHOWN, most_biased
from bestpoint.evaluation.calibrating import CalibratedRows
from bestpoint.evaluation.decomposition import Decomposition
from bestpoint.evaluation.implied import Implied
from bestpoint.evaluation.scores import is_outside, own_and_usual_metrics
from bestpoint.evaluation.trade_offs import TRADE_OFF_ROWS
from bestpoint.evaluation.words.layout import Grid, Section
from bestpoint.evaluation.words.phrases import (
    UNDEFINED,
    UNSEEN,
    in_words,
    level,
    score_grid,
    scored,
    signed,
    span,
)
from bestpoint.evaluation.words.verdict import statistic
from bestpoint.metrics import Metric
from bestpoint.observations import Observations
from bestpoint.wording import counted, number, percent

if TYPE_CHECKING:
    from polars import DataFrame

MANY_TIES = 0.02


def calibration(fit: CalibratedRows) -> list[Section]:
    if fit.calibrator is None:
        return []
    summary = fit.calibrator.summary
    tagged = [("Fix", summary.fix), ("Cost", summary.cost), *(("Note", note) for note in summary.notes)]
    parts = [f"{tag}: {text}" for tag, text in tagged if text]
    # The first page gives a gain in its own words. Why there is none is said here.
    return [Section("What calibration does", parts if summary.changed else [summary.headline, *parts])]


def implied(verdict: str, found: Implied) -> Section:
    if found.suits:
        suits = f"These predictions suit {in_words([metric.label for metric in found.suits], 'or')}."
    else:
        levels = {"pinball": found.quantile - found.tied / 2, "expectile": found.expectile}
        fitting = [f"{name}({value:.2f})" for name, value in levels.items() if 0.005 < value < 0.995]
        suits = "These predictions suit none of the usual metrics."
        if len(found.between) == 2:
            suits = f"These predictions lie between {in_words(list(map(statistic, found.between)))}."
        suits += f" They suit {in_words(fitting, 'or')}." if fitting else ""
    readings = {
        "quantile level": (found.quantile, "0.5 is the median, for MAE"),
        "expectile level": (found.expectile, "0.5 is the mean, for RMSE"),
        "beta": (found.beta, "-1 is for MAPE, 0 for MAE, 1 for MRE"),
    }
    body = [
        [name, reading, level(value), span(level(value.low), level(value.high))]
        for name, (value, reading) in readings.items()
    ]
    ties = (
        f"{percent(found.tied)} of the actuals equal their prediction, which widens the quantile's interval."
    )
    parts: list[str | Grid] = [
        verdict,
        f"{suits} This holds on average: a biased mean looks the same as a sound quantile.",
        Grid(["implied", "how to read it", "value", "95% interval"], body, names=2),
        ties * (found.tied > MANY_TIES),
        _beta_note(found),
    ]
    return Section("What the model predicts", parts, "curves")


def decomposition(rows: Observations, found: Decomposition) -> Section:
    metric = rows.metric
    title, note = f"Where the {metric.label} comes from", decomposition_note(metric, found)
    if found.refusal:
        return Section(title, [note])
    lines = {
        "uncertainty": ("uncertainty", "the score of the best constant"),
        "discrimination": ("less discrimination", "what the model's ranking of rows saves"),
        "miscalibration": ("plus miscalibration", "what its levels lose"),
        "score": ("is the score", f"on all {counted(len(rows), 'row')}"),
    }
    header = ["", "", metric.label]
    body = [[*line, scored(metric, found.parts[k])] for k, line in lines.items()]
    squares = found.squared().parts
    if metric.root and 0 < squares["score"] < math.inf:
        header.append("squared")
        body = [[*line, number(squares[k])] for line, k in zip(body, lines, strict=True)]
    caution = (
        "Miscalibration is measured on the rows that fitted it, so it overstates what one correction for "
        "all rows can gain. The gain at the top is measured on other rows."
    )
    if math.isinf(found.score):
        refused = counted(int(is_outside(rows.p, metric.predictions).sum()), "row")
        caution += (
            f" {metric.label} needs predictions that are {metric.predictions}, which fails in {refused}."
        )
    return Section(title, [caution, Grid(header, body, names=2), note], "reliability")


def biases(
    metric: Metric,
    by_size: "DataFrame",
    by_group: "DataFrame | None",
    by_time: "DataFrame | None",
    relative: bool,
    has_slope: bool,
) -> list[Section]:
    meaning = "the predicted total over the actual total, less 1" if relative else "the mean error"
    key = f'Bias is {meaning}. "Over best" compares with what {metric.label} rewards most. Plus is too high.'
    key += (
        "" if has_slope else f" The latter has no interval, since the loss of {metric.label} moves in jumps."
    )
    found = [
        Section("Bias by size of prediction", [key, _bias_grid(by_size, "prediction", relative)], "size")
    ]
    for table in [] if by_group is None else by_group.partition_by("by", maintain_order=True):
        name, low, high = (
            table["by"][0],
            table["total_bias_low"].to_numpy(),
            table["total_bias_high"].to_numpy(),
        )
        clear, tested = np.sum((low > 0) | (high < 0)), int(np.sum(low <= high))
        words = f"The bias is clear in {clear:,} of {counted(tested, 'group')} with an interval; "
        words = f"{words}chance alone gives 1 in 20." * bool(tested)
        words += f" These {GROUPS_SHOWN} are the most clearly biased." * (len(table) > GROUPS_SHOWN)
        grid = _bias_grid(most_biased(table, relative), name, relative)
        found.append(Section(f"Bias by {name}", [words.strip(), grid], f"group:{name}"))
    if by_time is not None:
        found.append(Section("Bias over time", [_bias_grid(by_time, "time", relative)], "time"))
    return found


def trade_offs(rows: Observations, table: "DataFrame", relative: bool) -> Section:
    title = "Tuned for one metric, scored on another"
    if len(table) == 1:
        return Section(title, ["These rows are too few to calibrate on some and score on others."])
    if table.drop("tuned_for").n_unique() == 1:
        return Section(
            title, ["Calibrating for any of the usual metrics leaves the predictions as they are."]
        )
    grid = score_grid(table, "tuned for", own_and_usual_metrics(rows))
    body = [
        [*line, signed(bias, relative)] for line, bias in zip(grid.body, table["total_bias"], strict=True)
    ]
    words = f"Scores of {counted(table['rows'][0], 'row')}, {UNSEEN}."
    if len(rows) > TRADE_OFF_ROWS:
        words += f" The other metrics are tuned on a sample of {TRADE_OFF_ROWS:,} rows."
    if any(UNDEFINED in line[1:] for line in body):
        words += " A score is undefined where its metric does not accept every prediction."
    return Section(title, [words, Grid([*grid.header, "bias"], body)])


def notes(metric: Metric, found: Implied, parts: Decomposition) -> list[str]:
    """Why a figure is missing or approximate."""
    return list(filter(None, [_beta_note(found), decomposition_note(metric, parts)]))


def decomposition_note(metric: Metric, found: Decomposition) -> str:
    if found.refusal:
        return f"There is no decomposition. {found.refusal}"
    return (
        f"An exact monotone fit under {metric.label} is too slow for this many rows, so a monotone curve "
        "stands in for it. Miscalibration and discrimination are lower bounds."
    ) * (not found.is_exact)


def _beta_note(found: Implied) -> str:
    if found.left_out_of_beta is None:
        return "There is no beta, which needs positive actuals and predictions."
    if math.isnan(found.beta):
        return "There is no beta, which needs errors on both sides."
    left_out = found.left_out_of_beta
    return f"Beta leaves out the predictions at or below zero ({left_out:,})." * bool(left_out)


def _bias_grid(table: "DataFrame", name: str, relative: bool) -> Grid:
    body = []
    for line in table.iter_rows(named=True):
        body.append([line["slice"], f"{line['rows']:,}"])
        for stem, infinite in (("total_bias", "actual is 0"), ("bias", "best is 0")):
            value, low, high = (signed(line[stem + end], relative) for end in ("", "_low", "_high"))
            body[-1] += [infinite if line[stem] == math.inf else value, span(low, high)]
    return Grid([name, "rows", "bias", "95% interval", "over best", "95% interval"], body)
