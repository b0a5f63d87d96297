"""Find the rows that repeat one outcome: an actual forecast at several horizons, or copied by a join."""

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense

TIES_OVER_CHANCE = 1.5  # how much more common than neighbouring values equal ones must be
MOST_UNEVEN = 2.0  # of the repeats' counts; round prices tie often too, but far less evenly
PREDICTION_BINS = 32


def find_outcomes(y: Floats, p: Floats, series: Ints, periods: Ints | None, *, across_periods: bool) -> Ints:
    """Number the outcomes from 0 up, in an order that depends on neither the unit nor the rows' order.

    Rows are one outcome if they have the same actual within some cell of rows. Whole numbers also tie by
    chance, so the cell is the widest one in which ties are clearly more common than chance makes them.
    With `across_periods`, an outcome may span neighbouring periods, as it does when they are the origins.
    """
    order = y.argsort()
    is_new = np.append(True, np.diff(y[order]) != 0)
    values = np.empty(len(y), dtype=np.intp)
    values[order] = is_new.cumsum() - 1
    if is_new.all():
        return values
    predictions = dense(p)[0]
    outcomes = _link_repeats(y, values, predictions, series, periods, across_periods)
    lowest = np.full(outcomes.max() + 1, np.iinfo(np.intp).max)
    np.minimum.at(lowest, outcomes, values * len(y) + predictions)
    numbers = np.empty_like(lowest)
    numbers[lowest.argsort()] = np.arange(len(lowest))
    return numbers[outcomes]


def _link_repeats(
    y: Floats, values: Ints, predictions: Ints, series: Ints, periods: Ints | None, across_periods: bool
) -> Ints:
    """`values` and `predictions` are the ranks of y and of p."""
    if periods is None or across_periods:
        similar = _combine(series, predictions * PREDICTION_BINS // (predictions.max() + 1))
        for cells in (series, similar):
            keys = _combine(cells, values)
            if _are_repeats(y, cells, keys):
                rows_alone = np.where(y == 0, predictions + 1, 0)  # zeros tie by chance however rare ties are
                keys = _combine(keys, rows_alone)
                return keys if periods is None else _split_at_gaps(keys, periods)
    if periods is not None:
        series = _combine(series, periods)
        if _are_repeats(y, series, keys := _combine(series, values)):
            return keys
    keys = _combine(cells := _combine(series, predictions), values)
    if not _exceed_chance(y, cells, keys):
        return np.arange(len(y))
    # Copies of a row share their prediction with no other actual.
    is_copy = np.bincount(cells)[cells] == np.bincount(keys)[keys]
    return dense(np.where(is_copy, keys, len(y) + np.arange(len(y))))[0]


def _combine(first: Ints, second: Ints) -> Ints:
    return dense(first * (second.max() + 1) + second)[0]


def _are_repeats(y: Floats, cells: Ints, keys: Ints) -> bool:
    counts = np.bincount(keys[y != 0])
    counts = counts[counts > 0]
    return bool(len(counts) * (counts @ counts) < MOST_UNEVEN * counts.sum() ** 2) and _exceed_chance(
        y, cells, keys
    )


def _exceed_chance(y: Floats, cells: Ints, keys: Ints) -> bool:
    """Whether pairs of equal values clearly outnumber pairs that are the smallest step apart."""
    counts = np.bincount(keys).astype(float)
    if counts.mean() > len(counts):  # so few values are levels, such as price tiers, that many rows reach
        return False
    cell, value = np.empty(len(counts), dtype=np.intp), np.empty(len(counts))
    cell[keys], value[keys] = cells, y
    same_cell = cell[1:] == cell[:-1]
    steps = np.diff(value)
    smallest = np.full(cell[-1] + 1, np.inf)
    np.minimum.at(smallest, cell[1:][same_cell], steps[same_cell])
    adjacent = same_cell & (steps < 1.5 * smallest[cell[1:]])
    neighbours = np.zeros(len(counts))
    neighbours[1:] += adjacent * counts[:-1] / 2
    neighbours[:-1] += adjacent * counts[1:] / 2
    counts[(value == 0) | (value == value.min())] = 0  # these have no smooth neighbourhood to compare with
    return bool(counts @ (counts - 1) > TIES_OVER_CHANCE * (counts @ neighbours))


def _split_at_gaps(keys: Ints, periods: Ints) -> Ints:
    """An equal value that comes back after a pause is another outcome."""
    width = periods.max() + 2
    codes, distinct = dense(keys * width + periods)
    return (np.cumsum(np.diff(distinct, prepend=-2) > 1) - 1)[codes]
