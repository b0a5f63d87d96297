"""The sentence on what a model predicts, and what that costs."""

import math

from bestpoint.evaluation.calibrating import CalibratedRows
from bestpoint.evaluation.implied import Implied
from bestpoint.evaluation.words.phrases import in_words
from bestpoint.metrics import Metric
from bestpoint.metrics.functionals import Tilted
from bestpoint.observations import Observations
from bestpoint.wording import percent

CLEAR_SUITS = 2  # more than this many fit only when the rows cannot tell them apart


def verdict(rows: Observations, found: Implied, calibration: CalibratedRows, score: float) -> str:
    """Whether there is a gain, and its size, are the calibrator's own findings."""
    if found.tied == 1:
        return "Every prediction equals its actual."
    label, is_clear = rows.metric.label, len(found.suits) <= CLEAR_SUITS
    best_single = calibration.calibrator.summary.baseline if calibration.calibrator else ""
    model = f"model {best_single}" if best_single else "your model"
    subject = f"These rows cannot tell which statistic {model} predicts"
    if is_clear:
        subject = f"{model[0].upper()}{model[1:]} predicts {_predicted(found)}"
    if calibration.calibrator is None:
        return f"{subject}. It cannot be calibrated. {calibration.refusal}"
    summary = calibration.calibrator.summary
    if math.isinf(score):
        return f"{subject}. {label} is undefined for some of its predictions, which calibration repairs."
    if summary.gain is None:
        return f"{subject}. There are too few rows to measure what calibrating for {label} would gain."
    if not summary.changed:
        return f"{subject}. Calibration brings no reliable gain in {label}."
    share = (
        percent(abs(summary.gain / summary.before)) if summary.before else rows.metric.format(-summary.gain)
    )
    if summary.gain <= 0:
        return f"{subject}. The chosen calibration raises {label} by {share}."
    # The metric is blamed for the gain only where nothing else could have brought it.
    if best_single:
        return f"{subject}. Blending and calibration lower {label} by {share}."
    if (
        rows.groups
        or calibration.calibrator.columns.features
        or not is_clear
        or found.suits_own_metric is None
    ):
        return f"{subject}. Calibration lowers {label} by {share}."
    if found.suits_own_metric:
        return f"{subject}, which suits {label} on average. Calibration still lowers it by {share}."
    return f"{subject}, you are judged on {label}, and that costs you {share}."


def _predicted(found: Implied) -> str:
    if found.suits:
        return in_words([statistic(metric) for metric in found.suits], "or")
    if float(found.quantile) in (0, 1) and not found.tied:
        return f"{'above' if found.quantile else 'below'} every actual"
    return f"the {min(max(found.quantile - found.tied / 2, 0.01), 0.99):.2f} quantile"


def statistic(metric: Metric) -> str:
    """What one of the usual metrics rewards."""
    assert isinstance(metric.functional, Tilted)
    return f"what {metric.label} rewards" if metric.functional.beta else f"the {metric.functional.words}"
