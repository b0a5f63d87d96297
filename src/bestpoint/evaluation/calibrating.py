"""What `calibrate` makes of the rows. Every gain in a report comes from here."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bestpoint.calibration import Calibrator, calibrate, out_of_fold
from bestpoint.errors import BestpointError, InputError
from bestpoint.inputs import Floats, Mask
from bestpoint.inputs.labels import dense
from bestpoint.observations import Observations


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibrator, or else the message with which `calibrate` refused the rows.

    `held_out` has each row's value from a fit that did not see it, and `is_tested` marks the rows that the
    calibrator's summary is measured on.
    """

    calibrator: Calibrator | None
    held_out: Floats
    is_tested: Mask
    refusal: str = ""

    @property
    def is_changed(self) -> bool:
        return self.calibrator is not None and self.calibrator.summary.changed


def fit_calibration(rows: Observations, calibrator: Calibrator | None = None) -> Calibration:
    """Calibrate the rows, unless `calibrator` was fitted to them already."""
    time = dense(rows.time.values)[0] if rows.time and np.ptp(rows.time.values) else None
    options: dict[str, Any] = {
        "groups": dict(rows.groups) or None,
        "time": time,
        "sample_weight": rows.weights,
    }
    try:
        if len(rows.predictions) > 1:
            raise InputError("calibrate takes one prediction.")
        calibrator = calibrator or calibrate(rows.y, rows.p, rows.metric, **options)
        held_out = out_of_fold(rows.y, rows.p, rows.metric, **options)
    except BestpointError as error:
        return Calibration(None, np.full(len(rows), np.nan), np.zeros(len(rows), dtype=bool), str(error))
    return Calibration(calibrator, np.where(np.isnan(held_out), rows.p, held_out), ~np.isnan(held_out))
