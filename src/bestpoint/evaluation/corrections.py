"""The best correction for each slice of rows: a factor for amounts, and otherwise an offset."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bestpoint.errors import NoOptimumError
from bestpoint.evaluation.estimates import ROWS_FOR_INTERVALS, Z, mean_and_margin
from bestpoint.evaluation.scores import sample_rows
from bestpoint.evaluation.slices import Slices, by_size
from bestpoint.formula import Program
from bestpoint.inputs import Floats, Mask
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.functionals import Quantile
from bestpoint.observations import Observations, sum_by
from bestpoint.validation import Uncertainty, Validation

ROWS_ALWAYS_KEPT = 500  # in each slice
PROBED_ROWS = 200
CURVE_POINTS = 24
MAX_STEPS, MAX_GROWTH, CLOSE_ENOUGH = 10, 4.0, 0.02


def sample_slices(slices: Slices) -> Mask:
    """A repeatable random choice of rows, which thins the large slices only."""
    allowance = max(ROWS_FOR_INTERVALS // len(slices.names), ROWS_ALWAYS_KEPT) / slices.sums(None)
    draws = np.random.default_rng(0).random(len(slices.codes), np.float32)
    return draws < allowance.astype(np.float32)[slices.codes]


class Corrections:
    """Factors if `relative`, which leave out the predictions at or below zero; otherwise offsets."""

    def __init__(self, rows: Observations, slices: Slices, relative: bool) -> None:
        self.relative, self._count = relative, len(slices.names)
        self._chosen = np.flatnonzero(sample_slices(slices) & (rows.p > 0 if relative else True))
        self._rows, self._codes = rows[self._chosen], slices.codes[self._chosen]

    def best(self, metric: Metric) -> Floats:
        """NaN for a slice that has no best correction."""
        rows, found = self._rows, np.full(self._count, np.nan)
        if len(rows):
            sample = Sample.grouped(self._codes, rows.y, rows.weights, rows.p, rows.parameters)
            present = np.bincount(self._codes, minlength=self._count) > 0
            try:
                found[present] = metric.scale(sample) if self.relative else metric.shift(sample)
            except NoOptimumError:
                return found
        return found

    def apply(self, predictions: Floats, corrections: Floats) -> Floats:
        return predictions * corrections if self.relative else predictions + corrections

    @np.errstate(all="ignore")
    def interval(self, best: Floats, validation: Validation) -> tuple[Floats, Floats]:
        """The corrections at which the mean slope of the rows' own loss is within its margin of zero.

        For a mean this is Student's interval. A loss with no slope, such as a hit rate, has none.
        """
        rows, codes = self._rows, self._codes
        if not len(rows) or not has_slope(rows):
            return np.full(self._count, np.nan), np.full(self._count, np.nan)
        uncertainty = validation.uncertainty(self._chosen, slices=codes, count=self._count, new_groups=True)
        corrected = self.apply(rows.p, best[codes])
        spread = self._sums(abs(rows.y - corrected)) / self._sums(corrected if self.relative else 1)
        sizes = np.bincount(codes, minlength=self._count)
        has_margin = ~np.isnan(mean_and_margin(uncertainty, rows.y)[1])
        guess = np.where(has_margin, 2 * spread / np.sqrt(sizes), np.nan)

        def as_corrections(steps: Floats) -> Floats:
            return np.exp(steps) if self.relative else steps

        def end(side: int) -> Floats:
            def slope_in_margins(steps: Floats) -> Floats:
                moved = self.apply(corrected, as_corrections(side * steps)[codes])
                return side * self._slope_in_margins(uncertainty, moved)

            return self.apply(best, as_corrections(side * _step_to_one(slope_in_margins, guess)))

        return end(-1), end(1)

    def _slope_in_margins(self, uncertainty: Uncertainty, predictions: Floats) -> Floats:
        """The mean slope of the loss in the correction, in units of its margin."""
        rows = self._rows
        c = predictions / rows.unit
        slopes = rows.metric.loss.slope(y=rows.y / rows.unit, c=c, **rows.parameters)
        slopes = slopes * c if self.relative else slopes
        # A slice whose slopes overflow has passed the end of its interval, and must not spoil the others.
        is_finite = np.isfinite(slopes)
        mean, margin = mean_and_margin(uncertainty, np.where(is_finite, slopes, 0))
        if (odds := self._root_of_odds) is not None:
            # A few rows may all fall on one side, and show no spread. The level says what to expect.
            squares = self._sums(rows.w * np.square(slopes * np.where(slopes > 0, odds, 1 / odds)))
            margin = np.maximum(margin, Z * np.sqrt(squares) / self._sums(1))
        return np.where(self._sums(~is_finite) > 0, np.nan, np.where(mean == 0, 0, mean / margin))

    @cached_property
    def _root_of_odds(self) -> Floats | None:
        """Of an actual below its best prediction, where the metric rewards a quantile."""
        metric = self._rows.metric
        if isinstance(metric.functional, Quantile):
            return np.sqrt([metric.functional.tau / (1 - metric.functional.tau)])
        costs = metric.loss.unit_costs
        return costs and np.sqrt(Program(costs[0] / costs[1])(**self._rows.parameters))

    def _sums(self, values: Floats | Mask | float) -> Floats:
        return sum_by(self._codes, self._rows.w * values, self._count)


class Curves:
    """The best prediction as a function of the model's own, from narrow slices by size."""

    def __init__(self, rows: Observations, relative: bool, points: int = CURVE_POINTS) -> None:
        slices = by_size(rows.p, points)
        self._corrections = Corrections(rows, slices, relative)
        self._centres = slices.sums(rows.p) / slices.sums(None)

    def best(self, metric: Metric, predictions: Floats) -> Floats:
        """The slices' corrections are interpolated between their centres, and held beyond them."""
        found = self._corrections.best(metric)
        known = np.isfinite(found)
        if not known.any():
            return np.full(len(predictions), np.nan)
        return self._corrections.apply(
            predictions, np.interp(predictions, self._centres[known], found[known])
        )

    @np.errstate(all="ignore")
    def reliability_columns(self, validation: Validation) -> dict[str, Floats]:
        corrections = self._corrections
        best = corrections.best(validation.rows.metric)
        centres = np.where(corrections.relative & (self._centres <= 0), np.nan, self._centres)
        ends = zip(("best", "low", "high"), (best, *corrections.interval(best, validation)), strict=True)
        return {"prediction": self._centres} | {name: corrections.apply(centres, k) for name, k in ends}


def has_slope(rows: Observations) -> bool:
    few = sample_rows(rows, PROBED_ROWS)
    y = few.y
    return bool(np.any(rows.metric.loss.slope(y=y, c=y + abs(y) / 3 + (y == 0), **few.parameters)))


def _step_to_one(rising: Callable[[Floats], Floats], guess: Floats) -> Floats:
    """Where functions that rise from 0 about in proportion reach 1; infinite for one that never does."""
    step, inside, beyond = guess, np.zeros(len(guess)), np.full(len(guess), np.inf)
    for _ in range(MAX_STEPS):
        value = np.nan_to_num(rising(step), nan=np.inf)
        settled = (abs(value - 1) < CLOSE_ENOUGH) | ~(step > 0)
        if settled.all():
            break
        inside, beyond = np.where(value < 1, step, inside), np.where(value < 1, beyond, step)
        proposal = step / value.clip(1 / MAX_GROWTH, MAX_GROWTH)
        # A function in steps would stall the proposals, so these must keep clear of the bracket's ends.
        room = np.where(beyond < np.inf, (beyond - inside) / 8, 0)
        proposal = np.where(beyond < np.inf, proposal, np.maximum(proposal, 1.25 * step))
        step = np.where(settled, step, proposal.clip(inside + room, beyond - 2 * room))
    return np.where(settled, step, beyond)
