"""The columns that `calibrate` and `apply` add to a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from bestpoint.files.dataset import Dataset
from bestpoint.files.read.table import Frame
from bestpoint.inputs import Floats, read_times
from bestpoint.inputs.calendar import Period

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
    with dataset.rows(pl.lit(True)) as rows:
        values: Frame = calibrator.transform(rows.with_columns(**clocks), dataset.pred, name=RESULT).select(
            RESULT
        )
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
    columns = [_spread(dataset, dataset.has_forecast, own) for own in quantiles.T]
    if learned is not None and calibrator.held_out is not None:
        past = calibrator.held_out_quantiles(levels).T
        columns = [
            _spread(dataset, learned, own).fill_null(new) for own, new in zip(past, columns, strict=True)
        ]
    named = (column.alias(f"q{100 * level:g}") for level, column in zip(levels, columns, strict=True))
    return values.lazy().collect().with_columns(named)


def calibrated_targets(
    calibrators: Mapping[str, "Calibrator"], dataset: Dataset, levels: Sequence[float]
) -> Frame:
    """The same for several targets, each of which has one of the dataset's forecasts."""
    frames = [
        calibrated(calibrator, replace(dataset, preds=[pred]), levels)
        .lazy()
        .select(pl.all().name.suffix(f"_{target}"))
        for (target, calibrator), pred in zip(calibrators.items(), dataset.preds, strict=True)
    ]
    return pl.concat(frames, how="horizontal").collect()


def periods_ahead(dataset: Dataset) -> Floats | None:
    """For each period that has only forecasts, how far it lies after the last one that has an actual."""
    assert dataset.time
    known = (
        dataset.frame.lazy()
        .filter(dataset.has_forecast)
        .group_by(dataset.time, maintain_order=True)
        .agg(dataset.has_outcome.any().alias(RESULT))
    )
    stamps, has_actual = known.drop_nulls().collect()
    times = read_times(stamps, dataset.time)
    past = times.values[has_actual.to_numpy()]
    leads = np.unique(np.rint(Period.of(times).between(np.full(len(stamps), past.max()), times.values)))
    return leads[leads >= 1] if (leads > 1).any() and len(past) > 1 else None


def _spread(dataset: Dataset, condition: pl.Expr, values: np.ndarray) -> pl.Series:
    """The `values` in the rows that meet `condition`, and null in the others."""
    is_given = dataset.frame.lazy().select(condition).collect().to_series().to_numpy()
    every = np.full(len(is_given), np.nan)
    every[is_given] = values
    return pl.Series(every, nan_to_null=True)
