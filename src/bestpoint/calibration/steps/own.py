"""Coefficients of their own for long series."""

from typing import NamedTuple

import numpy as np

from bestpoint.calibration.replay import REFIT_GROWTH, Replay
from bestpoint.calibration.scale import total
from bestpoint.calibration.steps.memory import Memory
from bestpoint.calibration.steps.regression import HALF_LIVES, PRIOR_ROWS, Regression, products, solve_ridge
from bestpoint.calibration.terms import Term
from bestpoint.formula.tables import Element
from bestpoint.inputs import Floats, Mask

LONG_SERIES = 250  # rows


class Own(NamedTuple):
    """What the series' own coefficients add to the shared ones, and which fits have any."""

    term: Term
    is_used: Mask


def fit_own(replay: Replay, series: Memory, regression: Regression, residuals: Floats) -> Own | None:
    """Regress the `residuals` of the learned rows on the same sources, series by series."""
    keys = series.keys[replay.learned]
    long = np.flatnonzero(np.bincount(keys) >= LONG_SERIES)
    if not len(long) or series.count == 1:
        return None
    fits = np.array(replay.checkpoints(REFIT_GROWTH**0.5))
    ends = replay.learned.searchsorted(replay.ends[np.append(0, fits)])
    order = keys.argsort(kind="stable")
    starts = keys[order].searchsorted(np.arange(series.count + 1))
    weights = 1 / np.maximum(abs(residuals), 1) * replay.for_originals[replay.learned]
    # For each long series, and last for any other: coefficients before the first checkpoint and after each.
    table = np.zeros((len(long) + 1, len(ends), len(regression.sources)))
    for slot, key in enumerate(long):
        rows = order[starts[key] : starts[key + 1]]
        known = rows.searchsorted(ends)
        lines = np.vstack([regression.lines[:-1, rows], residuals[rows]])
        sums = replay.accumulate(products(lines, weights[rows], known), HALF_LIVES[0])
        is_long = (known >= LONG_SERIES) & (known < ends)  # a series that is alone has the shared ones
        table[slot, is_long] = solve_ridge(sums[is_long], np.full(table.shape[2], 4 * PRIOR_ROWS))

    slots = np.full(series.count + 1, len(long))
    steps = fits.searchsorted(np.arange(replay.last + 1), "right")
    slots[long] = np.arange(len(long))
    index = slots[series.keys] * len(ends) + steps[replay.fits]
    slot_formula = Element(slots).of(series.position)
    columns = zip(
        table.transpose(2, 0, 1), (line for lines in regression.values for line in lines), strict=True
    )
    values = sum(slopes.ravel().take(index) * line for slopes, line in columns)
    pairs = zip(table[:, -1].T, regression.sources, strict=True)
    formula = total([Element(slopes).of(slot_formula) * source.value for slopes, source in pairs])
    return Own(Term.of(formula, np.asarray(values)), abs(table).sum(axis=(0, 2))[steps] > 0)
