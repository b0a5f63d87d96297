"""Score predictions, wherever they are held."""

from typing import Any

from bestpoint.inputs import Policy
from bestpoint.inputs.screening import paired
from bestpoint.metrics import MetricLike, specs
from bestpoint.metrics.scores import Score, score_columns


def score(
    y_true: Any,
    y_pred: Any,
    metric: MetricLike,
    *,
    sample_weight: Any = None,
    zeros: str = "raise",
    missing: str = "raise",
    data: Any = None,
) -> Score:
    """The weighted mean loss, as a fraction and not a percentage. Lower is better.

    `zeros="skip"` leaves out zero actuals where the metric is undefined for them, and `missing="skip"` rows
    with a missing value. The result is a float that also has `.rows` and `.skipped`.

    >>> score([10, 20], [12, 15], "mape")
    0.225
    """
    return score_columns(
        specs.metric(metric), paired(y_true, y_pred, sample_weight, data), Policy(zeros, missing)
    )
