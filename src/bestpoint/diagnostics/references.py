"""The familiar metrics beside which a report sets the user's own."""

from bestpoint.diagnostics.rows import Rows
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, metric

FOR_ANY = ("rmse", "mae")
FOR_POSITIVE = ("rmspe", "mape", "mre")


def usual_metrics(actuals: Floats) -> list[Metric]:
    """Those of the five that make sense for these actuals: percentages need them all positive."""
    return [metric(name) for name in FOR_ANY + FOR_POSITIVE * bool(actuals.min() > 0)]


def own_and_references(rows: Rows) -> list[Metric]:
    """The user's metric first. It stands in for a reference that rewards the same statistic."""
    return [
        rows.metric,
        *(other for other in usual_metrics(rows.y) if other.functional != rows.metric.functional),
    ]
