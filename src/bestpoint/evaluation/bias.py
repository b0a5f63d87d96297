"""Bias in slices of the rows: against the actual total, and against what the metric rewards."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.evaluation.corrections import Corrections, sample_slices
from bestpoint.evaluation.estimates import mean_and_margin
from bestpoint.evaluation.slices import Slices
from bestpoint.validation import Validation

if TYPE_CHECKING:
    from polars import DataFrame

GROUPS_SHOWN = 12


@np.errstate(all="ignore")
def bias_columns(validation: Validation, slices: Slices, relative: bool) -> dict[str, Any]:
    """Positive means too high. Biases are fractions if `relative`, and otherwise in the unit of the data."""
    rows = validation.rows
    corrections = Corrections(rows, slices, relative)
    best = corrections.best(rows.metric)
    least, most = corrections.interval(best, validation)
    bias, low, high = (1 / abs(end) - 1 if relative else -end for end in (best, most, least))

    weight = slices.sums(rows.weights)
    actual, predicted = (slices.sums(column * rows.w) / weight for column in (rows.y, rows.p))
    total = np.where(actual >= 0, predicted / actual - 1, np.nan) if relative else predicted - actual
    chosen = np.flatnonzero(sample_slices(slices))
    codes, y, p = slices.codes[chosen], rows.y[chosen], rows.p[chosen]
    uncertainty = validation.uncertainty(chosen, slices=codes, count=len(slices.names), new_groups=True)
    # The error of a ratio of totals is that of the residuals around the ratio.
    ratios = np.where(relative & np.isfinite(total), total + 1, 1)
    margin = mean_and_margin(uncertainty, p - ratios[codes] * y)[1] / (actual if relative else 1)
    return {
        "slice": slices.names,
        "rows": slices.sums(None),
        "actual": actual,
        "prediction": predicted,
        "bias": bias,
        "bias_low": low,
        "bias_high": high,
        "total_bias": total,
        "total_bias_low": total - margin,
        "total_bias_high": total + margin,
    }


@np.errstate(all="ignore")
def most_biased(table: "DataFrame", relative: bool) -> "DataFrame":
    """The slices whose totals are most clearly off, from high to low; or all, if they are few."""
    if len(table) <= GROUPS_SHOWN:
        return table
    low, high = table["total_bias_low"].to_numpy(), table["total_bias_high"].to_numpy()
    clearance = np.fmax(np.log1p(low), -np.log1p(high)) if relative else np.maximum(low, -high)
    # Intervals that hold zero come last, in order of their bias over their width.
    order = np.lexsort((-abs(high + low) / (high - low), -np.fmax(clearance, 0)))
    return table[order[:GROUPS_SHOWN]].sort("total_bias", descending=True)
