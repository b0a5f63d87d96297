"""A diagnosis in words."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.diagnostics.corrections import has_slope
from bestpoint.diagnostics.layout import Grid, Section
from bestpoint.diagnostics.phrases import (
    UNDEFINED,
    UNSEEN,
    extent,
    level,
    listed,
    score_grid,
    scored,
    signed,
    span,
)
from bestpoint.diagnostics.references import own_and_references
from bestpoint.diagnostics.rows import outside
from bestpoint.diagnostics.slices import MISSING
from bestpoint.diagnostics.verdict import statistic, verdict
from bestpoint.wording import counted, number, percent

if TYPE_CHECKING:
    from polars import DataFrame

    from bestpoint.calibration import Calibrator
    from bestpoint.diagnostics.diagnosis import Diagnosis

GROUPS_SHOWN, WORST_SHOWN = 12, 5
MANY_TIES = 0.02


def sections(report: "Diagnosis", calibrator: "Calibrator | None") -> list[Section]:
    return [
        _opening(report, calibrator),
        _implied(report),
        _decomposition(report),
        *_biases(report),
        _worst(report),
        _trade_offs(report),
    ]


def _opening(report: "Diagnosis", calibrator: "Calibrator | None") -> Section:
    metric, rows = report.metric, report.data
    facts = f"{metric.label} is {scored(metric, report.score)} over {extent(rows)}."
    if math.isinf(report.score):
        refused = counted(int(outside(rows.p, metric.predictions).sum()), "row")
        facts += f" It needs predictions that are {metric.predictions}, which fails in {refused}."
    parts = [verdict(report, calibrator), facts]
    if calibrator:
        summary = calibrator.summary
        fix = summary.fix.partition(" Your model ")[0]  # the verdict has said what it predicts
        tagged = [("Fix", fix), ("Cost", summary.cost), *(("Note", note) for note in summary.notes)]
        headline = summary.headline.partition("\n")[0]  # a second line repeats the score
        parts += [headline, *(f"{tag}: {text}" for tag, text in tagged if text)]
    return Section("", parts)


def _implied(report: "Diagnosis") -> Section:
    found = report.findings
    if found.suits:
        suits = f"These predictions suit {listed([metric.label for metric in found.suits], 'or')}."
    else:
        levels = {"pinball": found.quantile - found.tied / 2, "expectile": found.expectile}
        fitting = [f"{name}({value:.2f})" for name, value in levels.items() if 0.005 < value < 0.995]
        suits = "These predictions suit none of the usual metrics."
        if len(found.between) == 2:
            suits = f"These predictions lie between {listed(list(map(statistic, found.between)))}."
        suits += f" They suit {listed(fitting, 'or')}." if fitting else ""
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
    return Section(
        "What the model predicts",
        [
            f"{suits} This holds on average: a biased mean looks the same as a sound quantile.",
            Grid(["implied", "how to read it", "value", "95% interval"], body, names=2),
            ties if found.tied > MANY_TIES else "",
            *found.notes,
        ],
        "curves",
    )


def _decomposition(report: "Diagnosis") -> Section:
    title, metric, corp = f"Where the {report.metric.label} comes from", report.metric, report.corp
    if math.isnan(corp.uncertainty):
        return Section(title, [corp.note])
    lines = {
        "uncertainty": ("  uncertainty", "the score of the best constant"),
        "discrimination": ("- discrimination", "what the model's ranking of rows saves"),
        "miscalibration": ("+ miscalibration", "what its levels lose"),
        "score": ("= score", ""),
    }
    header = ["", "", metric.label]
    body = [[*line, scored(metric, corp.parts[k])] for k, line in lines.items()]
    squares = corp.squared().parts
    if metric.root and 0 < squares["score"] < math.inf:
        header.append("squared")
        body = [[*line, number(squares[k])] for line, k in zip(body, lines, strict=True)]
    caution = (
        "Miscalibration is measured on the rows that fitted it, so it overstates what one correction for "
        "all rows can gain. The gain at the top is measured on other rows."
    )
    return Section(title, [caution, Grid(header, body, names=2), corp.note], "reliability")


def _biases(report: "Diagnosis") -> list[Section]:
    total = "total" if report.data.relative else "mean"
    key = (
        f'Plus is too high. "bias" compares with what {report.metric.label} rewards most, '
        f'and "{total}" with the {total} of the actuals.'
    )
    if not has_slope(report.data):
        key += f" A bias under {report.metric.label} has no interval, since that loss moves in jumps."
    found = [
        Section("Bias by size of prediction", [key, _bias(report, report.bias_by_size, "prediction")], "size")
    ]
    for name in report.data.groups:
        assert report.bias_by_group is not None
        table = report.bias_by_group.filter(by=name)
        low, high = table["bias_low"].to_numpy(), table["bias_high"].to_numpy()
        clear, tested = np.sum((low > 0) | (high < 0)), counted(int(np.sum(low <= high)), "group")
        words = f"The bias is clear in {clear:,} of {tested} with an interval; chance alone gives 1 in 20."
        words *= bool(np.any(low <= high))
        words += f" These {GROUPS_SHOWN} are the most clearly biased." if len(table) > GROUPS_SHOWN else ""
        found.append(
            Section(
                f"Bias by {name}",
                [words, _bias(report, most_biased(table, report.data.relative), name)],
                f"group:{name}",
            )
        )
    if report.bias_by_time is not None:
        found.append(Section("Bias over time", ["", _bias(report, report.bias_by_time, "time")], "time"))
    return found


@np.errstate(all="ignore")
def most_biased(table: "DataFrame", relative: bool, most: int = GROUPS_SHOWN) -> "DataFrame":
    """The slices whose intervals keep farthest from zero, from high to low; or all, if they are few."""
    if len(table) <= most:
        return table
    low, high = table["bias_low"].to_numpy(), table["bias_high"].to_numpy()
    clearance = np.maximum(np.log1p(low), -np.log1p(high)) if relative else np.maximum(low, -high)
    return table[np.argsort(-clearance, kind="stable")[:most]].sort("bias", descending=True)


def _bias(report: "Diagnosis", table: "DataFrame", name: str) -> Grid:
    relative = report.data.relative
    body = []
    for line in table.iter_rows(named=True):
        body.append([line["slice"], f"{line['rows']:,}"])
        for stem in ("bias", "total_bias"):
            value, low, high = (signed(line[stem + end], relative) for end in ("", "_low", "_high"))
            body[-1] += ["best is 0" if line[stem] == math.inf and stem == "bias" else value, span(low, high)]
    return Grid([name, "rows", "bias", "95% interval", "total" if relative else "mean", "95% interval"], body)


def _worst(report: "Diagnosis") -> Section:
    if report.worst.note:
        return Section("The worst rows", [report.worst.note])
    shares = [
        f"the worst {'row' if count == 1 else counted(count, 'row')} {_share(share)}"
        for count, _, share in report.concentration.iter_rows()
    ]
    table = report.worst_rows.head(WORST_SHOWN)
    names = table.columns[4:]
    body = [
        [
            *(MISSING if label is None else label for label in labels),
            number(y, 4),
            number(p, 4),
            _share(share),
        ]
        for _, y, p, share, *labels in table.iter_rows()
    ]
    grid = Grid([*names, "actual", "prediction", "share of loss"], body, len(names))
    return Section("The worst rows", [f"Shares of the whole loss: {listed(shares)}.", grid])


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else percent(share)


def _trade_offs(report: "Diagnosis") -> Section:
    title = "Tuned for one metric, scored on another"
    table, relative = report.trade_offs, report.data.relative
    if len(table) == 1:
        return Section(title, ["These rows are too few to calibrate on some and score on others."])
    grid = score_grid(table, "tuned for", own_and_references(report.data))
    body = [
        [*line, signed(bias, relative)] for line, bias in zip(grid.body, table["total_bias"], strict=True)
    ]
    words = f"Scores of {counted(table['rows'][0], 'row')}, {UNSEEN}."
    if any(UNDEFINED in line[1:] for line in body):
        words += " A score is undefined where its metric does not accept every prediction."
    return Section(title, [words, Grid([*grid.header, "total" if relative else "mean"], body)])
