"""The CORP decomposition: score = miscalibration - discrimination + uncertainty."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from bestpoint.diagnostics.bias import Curves
from bestpoint.diagnostics.rows import Rows
from bestpoint.errors import BestpointError
from bestpoint.inputs import Domain, Floats
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.functionals import DataPoint, Functional, Tilted, Window
from bestpoint.metrics.monotone import by_prediction

EXACT_CELLS = 100_000_000  # rows times distinct actuals, which a non-convex metric's exact fit costs
SEARCHED_ROWS, BISECTED_ROWS = 100_000, 2_000_000
CURVE_POINTS = 48


@dataclass(frozen=True)
class Decomposition:
    """Scores on the same rows: as given, after the best monotone correction, and of the best constant."""

    score: float
    recalibrated: float
    uncertainty: float
    note: str = ""

    @property
    def miscalibration(self) -> float:
        return self.score - self.recalibrated

    @property
    def discrimination(self) -> float:
        return self.uncertainty - self.recalibrated

    @property
    def parts(self) -> dict[str, float]:
        names = ("miscalibration", "discrimination", "uncertainty", "score")
        return {name: getattr(self, name) for name in names}

    def squared(self) -> "Decomposition":
        """The classical decomposition, for a metric that takes a root."""
        score, recalibrated, uncertainty = self.score, self.recalibrated, self.uncertainty
        return Decomposition(score * score, recalibrated * recalibrated, uncertainty * uncertainty)


def decompose(rows: Rows, score: float) -> Decomposition:
    metric = rows.metric
    # The best value for a run of zero counts is the limit 0, at the very edge of the domain.
    traits: dict[str, Any] = {field.name: getattr(metric, field.name) for field in fields(metric)}
    traits["predictions"] = Domain.REAL
    lenient = Metric(**traits)
    try:
        constant = np.broadcast_to(metric.optimum(rows.y, rows.w), len(rows))
        uncertainty = rows.score(constant, lenient)
        sample = by_prediction(rows.y, rows.p, rows.w)[0]
        exact = _is_affordable(metric.functional, sample)
        fit = _exact_fit(metric, sample) if exact else _curve_fit(rows, sample)
        recalibrated = replace(rows, y=sample.y, w=sample.w).score(fit, lenient)
    except BestpointError as error:
        return Decomposition(score, math.nan, math.nan, f"There is no decomposition. {error}")
    note = (
        f"An exact monotone fit under {metric.label} is too slow for this many rows, so a monotone curve "
        "stands in for it. Miscalibration and discrimination are lower bounds."
    )
    # Changing nothing and predicting a constant are monotone corrections too.
    return Decomposition(score, min(recalibrated, score, uncertainty), uncertainty, "" if exact else note)


def _is_affordable(functional: Functional, sample: Sample) -> bool:
    rows = len(sample.y)
    if isinstance(functional, DataPoint | Window):
        return rows * len(np.unique(sample.y)) <= EXACT_CELLS
    if isinstance(functional, Tilted):
        return True
    return rows <= (SEARCHED_ROWS if type(functional) is Functional else BISECTED_ROWS)


def _exact_fit(metric: Metric, sample: Sample) -> Floats:
    levels = metric.isotonic(Sample(sample.y, sample.w, sample.starts))
    return levels if sample.runs == len(sample.y) else levels.repeat(sample.sizes)


def _curve_fit(rows: Rows, sample: Sample) -> Floats:
    assert sample.p is not None
    curve = Curves(rows, CURVE_POINTS).optimal(rows.metric, sample.p)
    return np.maximum.accumulate(curve.clip(rows.y.min(), rows.y.max()))
