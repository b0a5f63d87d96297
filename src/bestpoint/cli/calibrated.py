"""The columns that `calibrate` and `apply` add to a file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from bestpoint.files.dataset import Dataset
from bestpoint.files.table import Frame

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator

NAME = "calibrated"
RESULT = "\0result"  # apart from the file's names, since its forecasts may be called "calibrated"


def calibrated(
    calibrator: "Calibrator", dataset: Dataset, levels: Sequence[float] = (), learned: pl.Expr | None = None
) -> Frame:
    """The calibrated values and the quantiles at `levels`, row for row with the dataset.

    The rows that the calibrator `learned` from get the value of a fit that did not see them.
    """
    fitted = calibrator.columns.clocks
    clocks = {fitted[role]: pl.col(name) for role in fitted if (name := getattr(dataset, role))}
    preds = dataset.preds if dataset.preds[1:] else dataset.preds[0]
    with dataset.rows(pl.lit(True)) as rows:
        values: Frame = calibrator.transform(rows.with_columns(**clocks), preds, name=RESULT).select(RESULT)
    if learned is not None and calibrator.held_out is not None:
        held_out = _spread(dataset, learned, calibrator.held_out)
        values = values.select(pl.lit(held_out).fill_null(pl.col(RESULT)).alias(RESULT))
    values = values.rename({RESULT: NAME})
    if not levels:
        return values
    with dataset.rows(dataset.has_forecast) as rows:
        data = rows.lazy().with_columns(**clocks).collect()
        given = (
            dict(zip(calibrator.columns.preds, data[dataset.preds], strict=False)) or data[dataset.preds[0]]
        )
        quantiles = calibrator.quantiles(given, levels, data=data)
    columns = (
        _spread(dataset, dataset.has_forecast, own).alias(f"q{100 * level:g}")
        for level, own in zip(levels, quantiles.T, strict=True)
    )
    return values.lazy().collect().with_columns(columns)


def _spread(dataset: Dataset, condition: pl.Expr, values: np.ndarray) -> pl.Series:
    """The `values` in the rows that meet `condition`, and null in the others."""
    is_given = dataset.frame.lazy().select(condition).collect().to_series().to_numpy()
    every = np.full(len(is_given), np.nan)
    every[is_given] = values
    return pl.Series(every, nan_to_null=True)
