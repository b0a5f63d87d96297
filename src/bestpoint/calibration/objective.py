"""What a calibration aims at, beyond the metric itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bestpoint.formula import Expr
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Metric
from bestpoint.metrics.levels import Sums
from bestpoint.observations import Observations


@dataclass(frozen=True, eq=False)
class Objective:
    """The options of `calibrate`, read and checked.

    Attributes
    ----------
    multiple : Expr or None
        A number or a column, of which every prediction is a multiple.
    per : ndarray of int or None
        Each row's series, where the series' own scores are averaged.
    levels : sequence of Sums
        The sums on which `sum_metric` is judged. Empty where the rows themselves are.
    every_row : Observations or None
        All rows that count in a total, where the fit has fewer: a sample, or none with a zero actual.
    unsampled : Observations or None
        The rows of which the fit has a sample. A named method's last fit takes them all.
    ahead : ndarray
        Further leads at which to measure the gain, in periods.
    together : ndarray of int or None
        A number for each row's label, where the rows of a label stay on one side of a split.
    outcomes : ndarray of int or None
        Without time, equal for rows that repeat one outcome.
    skips_zeros : bool
        Whether zero actuals may have been left out, so that the lowest one seen is no limit.
    engine_means : callable or None
        For rows on an engine, the mean of a formula (with or without their times) and of the actuals.
    """

    method: str = "auto"
    max_bias: float | None = None
    multiple: Expr | None = None
    per: Ints | None = None
    levels: Sequence[Sums] = ()
    sum_metric: Metric | None = None
    every_row: Observations | None = None
    unsampled: Observations | None = None
    ahead: Floats = field(default_factory=lambda: np.empty(0))
    together: Ints | None = None
    outcomes: Ints | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    skips_zeros: bool = False
    engine_means: Callable[[Expr, bool], tuple[float, float]] | None = None

    def keeps_total(self, metric: Metric) -> bool:
        """Whether the fitted rows' total must be unbiased, as it is when single rows' means are wanted."""
        is_own_choice = self.method in ("auto", "features") and not self.levels and self.multiple is None
        return is_own_choice and metric.rewards_mean
