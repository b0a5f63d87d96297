"""What `calibrate` makes of the rows. Every gain in a report comes from here."""

from dataclasses import dataclass

import numpy as np

from bestpoint.calibration import Calibrator, fit_calibrator
from bestpoint.calibration.objective import Objective
from bestpoint.errors import BestpointError, InputError
from bestpoint.inputs import Floats, Mask
from bestpoint.observations import Observations


@dataclass(frozen=True, eq=False)
class CalibratedRows:
    """A calibrator and its figures for each row; or else the message with which `calibrate` refused the rows.

    `before` is the prediction, and among several the best single one. `after` comes from a fit that did not
    see the row. The calibrator's summary compares the two where `is_tested`.
    """

    calibrator: Calibrator | None
    before: Floats
    after: Floats
    is_tested: Mask
    refusal: str = ""

    @property
    def has_change(self) -> bool:
        """Whether the calibrator changes the predictions, and there are tested rows to show it on."""
        return self.calibrator is not None and self.calibrator.summary.changed and bool(self.is_tested.any())


def fit_calibration(rows: Observations, with_zeros: Observations | None = None) -> CalibratedRows:
    """`with_zeros` also has the rows that were skipped for a zero actual, which count toward the total."""
    try:
        return read_calibration(rows, fit_calibrator(rows, Objective(every_row=with_zeros)))
    except BestpointError as error:
        return _untested(rows, None, str(error))


def read_calibration(rows: Observations, calibrator: Calibrator) -> CalibratedRows:
    """The figures of a calibrator that was fitted to these rows. One that was loaded has only its summary."""
    if calibrator.metric != rows.metric:
        raise InputError(
            f"The calibrator is for {calibrator.metric.label}, but the report for {rows.metric.label}."
        )
    before, after, tested = calibrator.baseline, calibrator.held_out, calibrator.tested
    if before is None or after is None or tested is None:
        return _untested(rows, calibrator)
    if len(after) != (count := len(rows) + sum(rows.skipped.values())):
        raise InputError(
            f"The calibrator was fitted to {len(after):,} rows, but the report has {count:,}. "
            "Give calibrate and diagnose the same rows."
        )
    is_tested = np.zeros(len(after), dtype=bool)
    is_tested[tested] = True
    kept = slice(None) if rows.positions is None else rows.positions
    return CalibratedRows(calibrator, before[kept], after[kept], is_tested[kept])


def _untested(rows: Observations, calibrator: Calibrator | None, refusal: str = "") -> CalibratedRows:
    average = np.nanmean(list(rows.predictions.values()), axis=0)
    best = rows.predictions.get(calibrator.summary.baseline if calibrator else "", average)
    before = np.where(np.isnan(best), average, best)
    return CalibratedRows(calibrator, before, before, np.zeros(len(rows), dtype=bool), refusal)
