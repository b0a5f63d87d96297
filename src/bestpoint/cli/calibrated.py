"""Write a file again with its calibrated forecasts."""

from typing import TYPE_CHECKING

import polars as pl

from bestpoint.cli.printing import progress
from bestpoint.files.columns import Columns
from bestpoint.files.table import Frame
from bestpoint.files.writing import write_extended

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator

FORECAST = "forecast "  # apart from the file's names, since its forecasts may be called "calibrated"


def calibrated(calibrator: "Calibrator", frame: Frame, pred: str) -> Frame:
    """The one column "calibrated", row for row. `frame` has the calibrator's groups and features by name."""
    others = dict.fromkeys([*calibrator.columns.groups, *calibrator.columns.features])
    inputs = frame.select(*others, pl.col(pred).alias(FORECAST))
    result: Frame = calibrator.transform(inputs, FORECAST).select("calibrated")
    return result


def write_calibrated(output: str, columns: Columns, values: Frame) -> str:
    """Write the table, and return the sentence that says so."""
    with progress(f"Writing {output}", long=columns.table.streamed):
        (name,) = write_extended(output, columns, values)
    return f'Wrote {output}: your table, plus the column "{name}".'
