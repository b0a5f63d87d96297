"""Which statistic of the actuals a model predicts, on average over its rows."""

import math
from dataclasses import dataclass

import numpy as np

from bestpoint.evaluation.corrections import has_slope
from bestpoint.evaluation.estimates import ROWS_FOR_INTERVALS, UNKNOWN, Estimate, Z, mean_and_margin
from bestpoint.evaluation.scores import usual_metrics
from bestpoint.formula import Program
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics import Metric
from bestpoint.metrics.functionals import Tilted
from bestpoint.metrics.roots import find_roots
from bestpoint.observations import sample_indices
from bestpoint.validation import Validation

NEGLIGIBLE_LEAN = 0.02  # the 0.49 quantile is the median for any purpose, however many rows tell them apart


@dataclass(frozen=True)
class Implied:
    """The levels at which the predictions balance the actuals, and the metrics that they suit."""

    quantile: Estimate
    expectile: Estimate
    beta: Estimate
    left_out_of_beta: int | None  # predictions at or below zero; None if no ratio can be taken at all
    tied: float  # the share of rows predicted exactly
    suits: list[Metric]  # the closest first
    between: list[Metric]  # the nearest that reward lower and higher predictions, where there are any
    suits_own_metric: bool | None  # None if that has no slope to tell by


def find_implied(validation: Validation) -> Implied:
    rows = validation.rows
    chosen = sample_indices(len(rows), ROWS_FOR_INTERVALS)
    every = _Balance(validation, chosen)
    positive, left_out = None, None
    if rows.y.min() > 0 < every.rows.p.max():
        left_out = int(np.count_nonzero(rows.p <= 0))
        positive = _Balance(validation, np.arange(len(rows))[chosen][every.rows.p > 0]) if left_out else every

    def lean(metric: Metric) -> tuple[float, bool]:
        if positive and isinstance(metric.functional, Tilted) and metric.functional.beta:
            return positive.lean(metric, as_ratios=True)
        return every.lean(metric, as_ratios=False)

    leans = {other: lean(other) for other in usual_metrics(rows.y)}
    nearest = sorted(leans, key=lambda other: abs(leans[other][0]))
    return Implied(
        every.quantile_level(),
        every.expectile_level(),
        positive.beta() if positive else UNKNOWN,
        left_out,
        rows.mean(rows.y == rows.p),
        [other for other in nearest if leans[other][1]],
        [other for side in (1, -1) for other in [m for m in nearest if side * leans[m][0] > 0][:1]],
        (leans.get(rows.metric) or lean(rows.metric))[1] if has_slope(rows) else None,
    )


class _Balance:
    """How some rows' errors above the predictions weigh against those below."""

    def __init__(self, validation: Validation, chosen: Ints | slice) -> None:
        self.rows = validation.rows[chosen]
        self._uncertainty = validation.uncertainty(chosen, new_groups=True)

    def quantile_level(self) -> Estimate:
        """The share at or below the prediction. With ties, its interval reaches the share below it."""
        y, p = self.rows.y, self.rows.p
        return Estimate.between(self.rows.mean(y <= p), self._wilson(y < p, -1), self._wilson(y <= p, 1))

    def expectile_level(self) -> Estimate:
        errors = self.rows.p - self.rows.y
        share, margin = self._ratio(np.maximum(errors, 0), abs(errors))
        return Estimate.between(share, *np.clip([share - margin, share + margin], 0, 1))

    @np.errstate(all="ignore")
    def beta(self) -> Estimate:
        """The power of y / c that balances the rows above the prediction with those below it."""
        rows = self.rows
        logs = np.log(rows.y / rows.p)
        ends = np.array([logs.argmin(), logs.argmax()])
        if not logs[ends[0]] < 0 < logs[ends[1]]:
            return UNKNOWN
        sides = [(logs[side], rows.w[side]) for side in (logs > 0, logs < 0)]

        def imbalance(beta: Floats, _: object) -> Floats:
            above, below = (np.einsum("i,i", np.exp(beta[0] * values), w) for values, w in sides)
            return np.log([above / below])

        # At these powers the most extreme row of one side outweighs the whole other side.
        low, high = (1 + np.log(rows.w.sum() / rows.w[ends])) / logs[ends]
        beta = find_roots(imbalance, np.array([low]), np.array([high]), tolerance=1e-9)[0]
        terms = np.sign(logs) * np.exp(beta * logs)
        margin = mean_and_margin(self._uncertainty, terms)[1][0] / rows.mean(terms * logs)
        return Estimate.between(beta, beta - margin, beta + margin)

    @np.errstate(all="ignore")
    def lean(self, metric: Metric, *, as_ratios: bool) -> tuple[float, bool]:
        """The lean under a metric, from -1 (all too low) to 1 (all too high); and whether it could be none.

        Weighing by (y / c) ** beta and not y ** beta keeps the rows of one size from deciding alone.
        """
        rows, identify = self.rows, Program(metric.functional.identification(metric.loss))
        y, c = (rows.y / rows.p, np.ones(len(rows))) if as_ratios else (rows.y, rows.p)
        slopes = identify(y=y, c=c, **rows.parameters)
        sizes = abs(slopes)
        if not sizes.any():
            return 0.0, True
        highest, margin = self._ratio(slopes, sizes)
        # An exact hit may count for either side.
        just_below = identify(y=y, c=np.where(y == c, np.nextafter(c, -np.inf), c), **rows.parameters)
        lowest = np.float64(rows.mean(just_below)) / rows.mean(sizes)
        lean = float(np.nan_to_num(np.clip(0, lowest, highest), nan=1))
        return lean, abs(lean) <= NEGLIGIBLE_LEAN or abs(lean) <= margin

    @np.errstate(all="ignore")
    def _ratio(self, part: Floats, whole: Floats) -> tuple[float, float]:
        """The ratio of two means, and its margin."""
        total = np.float64(self.rows.mean(whole))
        ratio = self.rows.mean(part) / total
        return float(ratio), float(mean_and_margin(self._uncertainty, part - ratio * whole)[1][0] / total)

    def _wilson(self, hits: Mask, side: int) -> float:
        """One end of Wilson's interval, for as many independent rows as would give the share's error."""
        share, w = min(self.rows.mean(hits), 1.0), self.rows.w
        error = self._uncertainty.measure(hits.astype(float)).error[0]
        n = w.sum() ** 2 / np.square(w).sum()
        if 0 < share < 1 and 0 < error < math.inf:
            n = min(n, share * (1 - share) / error**2)
        reach = Z * math.sqrt(share * (1 - share) / n + (Z / (2 * n)) ** 2)
        return float(np.clip((share + Z**2 / (2 * n) + side * reach) / (1 + Z**2 / n), 0, 1))
