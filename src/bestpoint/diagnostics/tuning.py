"""Scores after calibration, always of predictions whose fit did not see their row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bestpoint.calibration import Calibrator, calibrate, out_of_fold
from bestpoint.diagnostics.references import own_and_references
from bestpoint.diagnostics.rows import Rows
from bestpoint.errors import BestpointError
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric

GROUPED_ROWS = 1_500_000  # calibrating groups holds many copies of each row
TRADE_OFF_ROWS = 100_000
UNTUNED = "as given"


def calibration(rows: Rows) -> Calibrator | str:
    """What `calibrate` makes of the rows, or why it refuses them."""
    some = rows.thinned(GROUPED_ROWS) if rows.groups else rows
    try:
        return calibrate(some.y, some.p, rows.metric, **some.context)
    except BestpointError as error:
        return str(error)


def calibrated(rows: Rows, metric: Metric) -> Floats:
    """NaN for a row that no fit could be made for."""
    try:
        return out_of_fold(rows.y, rows.p, metric, **rows.context)
    except BestpointError:
        return np.full(len(rows), np.nan)


def scores_by_label(rows: Rows, predictions: Floats, metrics: Sequence[Metric]) -> dict[str, float]:
    scores = dict.fromkeys([metric.label for metric in metrics], np.nan)
    for metric in metrics:
        try:
            scores[metric.label] = rows.score(predictions, metric)
        except BestpointError:  # too large for a float, or undefined on these rows
            continue
    return scores


@np.errstate(all="ignore")
def trade_off_records(rows: Rows) -> list[dict[str, Any]]:
    """Each metric's calibration under every metric, all on the same rows."""
    metrics, some = own_and_references(rows), rows.thinned(TRADE_OFF_ROWS)
    tuned = {metric.label: calibrated(some, metric) for metric in metrics}
    tuned = {UNTUNED: some.p} | {label: fit for label, fit in tuned.items() if not np.isnan(fit).all()}
    known = np.logical_and.reduce([~np.isnan(fit) for fit in tuned.values()])
    scored = some.take(known)
    actual = np.average(scored.y, weights=scored.w)
    records = []
    for label, fit in tuned.items():
        excess = np.average(fit[known], weights=scored.w) - actual
        records.append(
            {"tuned_for": label}
            | scores_by_label(scored, fit[known], metrics)
            | {"total_bias": float(excess / actual if rows.relative else excess), "rows": len(scored)}
        )
    return records
