"""The sentence that a diagnosis opens with."""

import math
from typing import TYPE_CHECKING

from bestpoint.diagnostics.phrases import listed
from bestpoint.metrics import Metric
from bestpoint.metrics.functionals import Tilted
from bestpoint.wording import percent

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator
    from bestpoint.diagnostics.diagnosis import Diagnosis

CLEAR_SUITS = 2  # more than this many fit only when the rows cannot tell them apart


def verdict(report: "Diagnosis", calibrator: "Calibrator | None") -> str:
    """What the metric costs, and then what `calibrator` gains if that is another figure."""
    if report.findings.tied == 1:
        return "Every prediction equals its actual."
    text, saving = _cost_of_metric(report), _saving(calibrator)
    if not saving or saving == _saving(report.ungrouped) or math.isinf(report.score):
        return text
    means = f"With a fix for each {listed(list(report.data.groups))}," if report.data.groups else "The chosen"
    return f"{text} {means} calibration lowers {report.metric.label} by {saving}."


def _cost_of_metric(report: "Diagnosis") -> str:
    label, found, plain = report.metric.label, report.findings, report.ungrouped
    unclear = len(found.suits) > CLEAR_SUITS
    subject = f"Your model predicts {_predicted(report)}"
    if unclear:
        subject = "These rows cannot tell which statistic your model predicts"
    if isinstance(plain, str):
        return f"{subject}. It cannot be calibrated. {plain}"
    if math.isinf(report.score):
        return f"{subject}. {label} is undefined for some of its predictions, which calibration repairs."
    if plain.summary.gain is None:
        return f"{subject}. There are too few rows to measure what calibrating for {label} would gain."
    fix = "One fix for all rows" if report.data.groups else "Calibration"
    if not (saving := _saving(plain)):
        return f"{subject}. {fix} brings no reliable gain in {label}."
    if unclear or found.on_target is None:
        return f"{subject}. {fix} lowers {label} by {saving}."
    if found.on_target:
        return f"{subject}, which suits {label} on average. {fix} still lowers it by {saving}."
    return f"{subject}, you are judged on {label}, and that costs you {saving}."


def _saving(calibrator: "Calibrator | str | None") -> str:
    """The gain as a share of the score; empty unless it stands clear of its own uncertainty."""
    if calibrator is None or isinstance(calibrator, str):
        return ""
    summary = calibrator.summary
    if not (
        summary.changed and summary.before and summary.gain and summary.gain > (summary.uncertainty or 0)
    ):
        return ""
    return percent(summary.gain / abs(summary.before))


def _predicted(report: "Diagnosis") -> str:
    found = report.findings
    if found.suits:
        return listed([statistic(metric) for metric in found.suits], "or")
    if float(found.quantile) in (0, 1) and not found.tied:
        return f"{'above' if found.quantile else 'below'} every actual"
    return f"the {min(max(found.quantile - found.tied / 2, 0.01), 0.99):.2f} quantile"


def statistic(metric: Metric) -> str:
    assert isinstance(metric.functional, Tilted)
    return f"{metric.label}'s optimum" if metric.functional.beta else f"the {metric.functional.words}"
