"""The best correction for each slice of rows: a factor for amounts, and otherwise an offset."""

import math
from collections.abc import Callable

import numpy as np

from bestpoint.diagnostics.margins import Margins
from bestpoint.diagnostics.rows import Rows
from bestpoint.diagnostics.slices import Slices
from bestpoint.errors import NoOptimumError
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.functionals import Quantile
from bestpoint.parallel import blocks

MOST_ROWS = 1_000_000  # over all slices; more would narrow intervals that are already too thin to see
ROWS_ALWAYS_KEPT = 500  # in each slice
PROBED_ROWS = 200
MAX_STEPS, MAX_GROWTH, CLOSE_ENOUGH = 10, 4.0, 0.02


class Corrections:
    def __init__(self, rows: Rows, slices: Slices) -> None:
        self.relative, self._count = rows.relative, len(slices.names)
        usable = rows.p > 0 if self.relative else np.ones(len(rows), dtype=bool)
        allowance = max(MOST_ROWS // self._count, ROWS_ALWAYS_KEPT) / np.bincount(slices.codes)
        if allowance.min() < 1:
            usable &= np.random.default_rng(0).random(len(rows), np.float32) < allowance[slices.codes]
        self._rows, self._codes = rows.take(usable), slices.codes[usable]

    def best(self, metric: Metric) -> Floats:
        """NaN for a slice that has no best correction."""
        rows, found = self._rows, np.full(self._count, np.nan)
        if len(rows):
            sample = Sample.grouped(self._codes, rows.y, rows.w, rows.p)
            present = np.bincount(self._codes, minlength=self._count) > 0
            try:
                found[present] = metric.scale(sample) if self.relative else metric.shift(sample)
            except NoOptimumError:
                return found
        return found

    def apply(self, predictions: Floats, corrections: Floats) -> Floats:
        return predictions * corrections if self.relative else predictions + corrections

    @np.errstate(all="ignore")
    def interval(self, best: Floats) -> tuple[Floats, Floats]:
        """The corrections at which the mean slope of the rows' own loss is within its margin of zero.

        For a mean this is Student's interval. A loss with no slope, such as a hit rate, has none.
        """
        rows, unknown = self._rows, np.full(self._count, np.nan)
        if not len(rows) or not has_slope(rows):
            return unknown, unknown
        margins = Margins(rows, self._codes, self._count)
        corrected = self.apply(rows.p, margins.each(best))
        spread = margins.mean(abs(rows.y - corrected)) / (margins.mean(corrected) if self.relative else 1)
        guess = np.where(margins.sizes > 1, 2 * spread / np.sqrt(margins.sizes), np.nan)

        def move(steps: Floats) -> Floats:
            return np.exp(steps) if self.relative else steps

        def reach(side: int) -> Floats:
            def used(steps: Floats) -> Floats:
                return side * self._pull(margins, self.apply(corrected, margins.each(move(side * steps))))

            return self.apply(best, move(side * _step_to_one(used, guess)))

        return reach(-1), reach(1)

    def _pull(self, margins: Margins, predictions: Floats) -> Floats:
        """The mean slope of the loss in the correction, in units of its margin."""
        rows, functional = self._rows, self._rows.metric.functional
        slopes = np.empty(len(rows))
        for block in blocks(len(rows)):
            c = predictions[block] / rows.unit
            slopes[block] = rows.metric.loss.slope(y=rows.y[block] / rows.unit, c=c) * (
                c if self.relative else 1
            )
        mean, margin, _ = margins.measure(slopes)
        if isinstance(functional, Quantile):
            # A few rows may all fall on one side, and show no spread. The level says what to expect.
            odds = math.sqrt(functional.tau / (1 - functional.tau))
            slopes *= np.where(slopes > 0, odds, 1 / odds)
            margin = np.maximum(margin, margins.around_zero(slopes))
        return np.where(mean == 0, 0, mean / margin)


def has_slope(rows: Rows) -> bool:
    y = rows.thinned(PROBED_ROWS).y
    return bool(np.any(rows.metric.loss.slope(y=y, c=y + abs(y) / 3 + (y == 0))))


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
