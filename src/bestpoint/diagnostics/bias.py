"""Bias in slices of the rows: against what the metric rewards, and against the actual total."""

from typing import Any

import numpy as np

from bestpoint.diagnostics.corrections import Corrections
from bestpoint.diagnostics.margins import Margins
from bestpoint.diagnostics.rows import Rows
from bestpoint.diagnostics.slices import Slices, by_size
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric

CURVE_POINTS = 24


@np.errstate(all="ignore")
def bias_columns(rows: Rows, slices: Slices) -> dict[str, Any]:
    """Positive means too high. Biases are fractions for amounts, and otherwise in the unit of the data."""
    corrections = Corrections(rows, slices)
    best = corrections.best(rows.metric)
    least, most = corrections.interval(best)
    del corrections
    bias, low, high = (1 / abs(end) - 1 if rows.relative else -end for end in (best, most, least))
    margins = Margins(rows, slices.codes, len(slices.names))
    actual, predicted = margins.mean(rows.y), margins.mean(rows.p)
    if rows.relative:
        total = predicted / actual - 1
        margin = margins.margin(rows.p - margins.each(total + 1) * rows.y) / actual
    else:
        total, margin = predicted - actual, margins.margin(rows.p - rows.y)
    return {
        "slice": slices.names,
        "rows": margins.sizes,
        "actual": actual,
        "prediction": predicted,
        "bias": bias,
        "bias_low": low,
        "bias_high": high,
        "total_bias": total,
        "total_bias_low": total - margin,
        "total_bias_high": total + margin,
    }


class Curves:
    """The best prediction as a function of the model's own, from narrow slices by size."""

    def __init__(self, rows: Rows, points: int = CURVE_POINTS) -> None:
        self._rows = rows
        slices = by_size(rows, points)
        self.corrections = Corrections(rows, slices)
        self.centres = np.bincount(slices.codes, rows.p) / np.bincount(slices.codes)

    def at(self, predictions: Floats, corrections: Floats) -> Floats:
        """The slices' `corrections`, interpolated between their centres and held beyond them."""
        known = np.isfinite(corrections)
        if not known.any():
            return np.full(len(predictions), np.nan)
        return self.corrections.apply(
            predictions, np.interp(predictions, self.centres[known], corrections[known])
        )

    def optimal(self, metric: Metric, predictions: Floats) -> Floats:
        return self.at(predictions, self.corrections.best(metric))

    @np.errstate(all="ignore")
    def reliability_columns(self) -> dict[str, Floats]:
        best = self.corrections.best(self._rows.metric)
        centres = np.where(self._rows.relative & (self.centres <= 0), np.nan, self.centres)
        ends = zip(("best", "low", "high"), (best, *self.corrections.interval(best)), strict=True)
        return {"prediction": self.centres} | {name: self.corrections.apply(centres, k) for name, k in ends}
