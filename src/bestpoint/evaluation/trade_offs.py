"""The predictions calibrated for each metric, and scored on every one."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestpoint.evaluation.calibrating import CalibratedRows, fit_calibration
from bestpoint.evaluation.scores import own_and_usual_metrics, scores_by_label
from bestpoint.observations import Observations, sample_indices

TRADE_OFF_ROWS = 100_000
UNTUNED = "as given"


@np.errstate(all="ignore")
def trade_off_records(rows: Observations, own: CalibratedRows, relative: bool) -> list[dict[str, Any]]:
    """A record for the predictions as given and for each calibration, all on rows that no fit saw."""
    metrics = own_and_usual_metrics(rows)
    if len(rows) > TRADE_OFF_ROWS:
        usable = np.flatnonzero(own.is_tested | ~own.is_tested.any())
        chosen = usable[sample_indices(len(usable), TRADE_OFF_ROWS)]
        rows = rows[chosen]
        own = CalibratedRows(own.calibrator, own.before[chosen], own.after[chosen], own.is_tested[chosen])
    rows = replace(rows, positions=None, skipped={}, time_as_given=rows.time and rows.time.values)
    fits = {rows.metric.label: own}
    fits |= {other.label: fit_calibration(replace(rows, metric=other)) for other in metrics[1:]}
    fits = {label: fit for label, fit in fits.items() if fit.is_tested.any()}
    common = np.all([np.ones(len(rows), dtype=bool), *(fit.is_tested for fit in fits.values())], axis=0)
    if not common.any():
        fits, common = {}, ~common
    tested, records = rows[common], []
    actual = np.float64(tested.mean(tested.y))
    for label, values in ({UNTUNED: own.before} | {label: fit.after for label, fit in fits.items()}).items():
        excess = tested.mean(values[common]) - actual
        records.append(
            {"tuned_for": label}
            | scores_by_label(tested, values[common], metrics)
            | {"total_bias": float(excess / actual if relative else excess), "rows": len(tested)}
        )
    return records
