"""The CORP decomposition: score = miscalibration - discrimination + uncertainty."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from bestpoint.errors import BestpointError
from bestpoint.evaluation.corrections import Curves
from bestpoint.evaluation.scores import are_amounts, score
from bestpoint.inputs import Domain, Floats
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.functionals import DataPoint, Functional, Tilted, Window
from bestpoint.metrics.monotone import by_prediction
from bestpoint.observations import Observations

EXACT_CELLS = 100_000_000  # rows times distinct actuals, which a non-convex metric's exact fit costs
SEARCHED_ROWS, BISECTED_ROWS = 100_000, 2_000_000
CURVE_POINTS = 48


@dataclass(frozen=True)
class Decomposition:
    """Scores on the same rows: as given, after the best monotone correction, and of the best constant."""

    score: float
    recalibrated: float
    uncertainty: float
    is_exact: bool = True  # False where a monotone curve stands in for a fit that would be too slow
    refusal: str = ""  # the error that says why the metric has no optimum, if it has none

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


def decompose(rows: Observations, given_score: float) -> Decomposition:
    metric = rows.metric
    # The best value for a run of zero counts is the limit 0, at the very edge of the domain.
    traits: dict[str, Any] = {field.name: getattr(metric, field.name) for field in fields(metric)}
    traits["predictions"] = Domain.REAL
    lenient = replace(rows, metric=Metric(**traits))
    try:
        constant = metric.optimum(rows.y, rows.weights, rows.parameters)
        uncertainty = score(lenient, np.broadcast_to(constant, len(rows)))
        sample = by_prediction(rows.y, rows.p, rows.weights, rows.parameters)[0]
        is_exact = _is_affordable(metric.functional, sample)
        fit = _exact_fit(metric, sample) if is_exact else _curve_fit(rows, sample)
        recalibrated = score(replace(lenient, y=sample.y, weights=sample.w, parameters=sample.columns), fit)
    except BestpointError as error:
        return Decomposition(given_score, math.nan, math.nan, refusal=str(error))
    # Changing nothing and predicting a constant are monotone corrections too.
    return Decomposition(given_score, min(recalibrated, given_score, uncertainty), uncertainty, is_exact)


def _is_affordable(functional: Functional, sample: Sample) -> bool:
    rows = len(sample.y)
    if isinstance(functional, DataPoint | Window):
        return rows * len(np.unique(sample.y)) <= EXACT_CELLS
    if isinstance(functional, Tilted):
        return True
    return rows <= (SEARCHED_ROWS if type(functional) is Functional else BISECTED_ROWS)


def _exact_fit(metric: Metric, sample: Sample) -> Floats:
    levels = metric.isotonic(replace(sample, p=None))
    return levels if sample.runs == len(sample.y) else levels.repeat(sample.sizes)


def _curve_fit(rows: Observations, sample: Sample) -> Floats:
    assert sample.p is not None
    curve = Curves(rows, are_amounts(rows), CURVE_POINTS).best(rows.metric, sample.p)
    return np.maximum.accumulate(curve.clip(rows.y.min(), rows.y.max()))
