"""Write a file again with its calibrated forecasts."""

from typing import TYPE_CHECKING

import polars as pl

from bestpoint.files.table import Frame

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator

FORECAST = "forecast "  # apart from the file's names, since its forecasts may be called "calibrated"


def calibrated(calibrator: "Calibrator", frame: Frame, pred: str) -> Frame:
    """The one column "calibrated", row for row. `frame` has the calibrator's groups and features by name."""
    others = dict.fromkeys([*calibrator.columns.groups, *calibrator.columns.features])
    inputs = frame.select(*others, pl.col(pred).alias(FORECAST))
    result: Frame = calibrator.transform(inputs, FORECAST).select("calibrated")
    return result
