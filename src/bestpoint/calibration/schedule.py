"""Which rows each fit may learn from, and which it serves: forward in time, or by folds."""

from typing import NamedTuple

import numpy as np

from bestpoint.calibration.clock import TABLE_STEPS, Clock
from bestpoint.inputs import Floats, Ints, Mask

BATCH_ROWS = 2500  # of one batch, are enough for a regression
COPIED_SHARE = 0.15


class Schedule(NamedTuple):
    """Rows in batches, and the fits that learn from them. The last fit serves new rows.

    With time, a batch is one period or a few, and fit k knows the batches before k. A row is served by the
    latest fit that existed at its issue. Without time, a batch is a fold, and fit k knows all but batch k.

    Attributes
    ----------
    source : ndarray of int
        Each row's position among those that were given. With time, some are there twice.
    is_original : ndarray of bool
        False for such a copy, which remembers less than was known at its issue.
    probes : ndarray of int
        For each original, a copy that is only served, as if it lay `ahead` of its series' last actual.
    ends : ndarray of int
        Batch k is the rows from ends[k] to ends[k + 1]. Rows after the last batch are only served.
    fits : ndarray of int
        The fit that serves each row.
    seen, ticks : ndarray of int
        With time, row i may remember the first seen[i] rows, and a last entry is for new rows. Memories
        fade at each new tick.
    """

    source: Ints
    is_original: Mask
    probes: Ints
    ends: Ints
    fits: Ints
    seen: Ints = np.arange(0)
    ticks: Ints = np.arange(0)


def evenly(count: int, step: float = 5**0.5 / 2 - 0.5) -> Floats:
    """Numbers from 0 to 1 of which every stretch, and every n-th one, is spread evenly."""
    multiples = np.arange(1, count + 1) * step
    return multiples - np.floor(multiples)  # type: ignore[no-any-return]


def by_folds(order: Ints, folds: Ints) -> Schedule:
    """For the rows `order`, whose `folds` rise."""
    ends = folds.searchsorted(np.arange(folds[-1] + 2))
    return Schedule(order, np.ones(len(order), dtype=bool), order[:0], ends, folds)


def forward(clock: Clock, order: Ints, times: Floats, known: Ints, ahead: Floats) -> Schedule:
    """For the rows `order`, whose `times` rise. The first known[i] of them were known at row i's issue."""
    starts = np.concatenate([[0], np.flatnonzero(np.diff(times)) + 1, [len(order)]])
    sizes, count = np.diff(starts), len(starts) - 1
    periods, issues = np.arange(count).repeat(sizes), starts.searchsorted(known)

    # A copy remembers less than its original, which shows how fast the lessons of the past fade.
    copied = np.flatnonzero(evenly(len(order)) < (COPIED_SHARE * np.minimum(BATCH_ROWS / sizes, 1))[periods])
    delays = (TABLE_STEPS / 2 * clock.pace) ** evenly(len(copied), 2**0.5)
    delays *= 1 if clock.is_series else np.maximum(issues[copied] / TABLE_STEPS, 1)
    delays = np.minimum(delays.astype(np.intp), issues[copied] - 1)
    copied, delays = copied[delays > 0], delays[delays > 0]
    places = np.insert(np.arange(len(order)), copied + 1, copied)
    remembered, issues = np.insert(issues, copied + 1, issues[copied] - delays), issues[places]
    is_original = np.diff(places, prepend=-1) > 0
    starts = np.append(np.flatnonzero(is_original), len(places))[starts]

    probes = np.arange(len(places), len(places) + len(order) * bool(len(ahead)))
    if len(ahead):
        leads = ahead[(evenly(len(order), 3**0.5) * len(ahead)).astype(np.intp)]
        early = np.unique(times).searchsorted(times - clock.period * (leads - 0.5))
        remembered = np.append(remembered, np.minimum(early, periods))
        issues = np.append(issues, periods)
        places = np.append(places, np.arange(len(order)))
        is_original = np.pad(is_original, (0, len(order)))

    ends = clock.batch_ends(count - clock.overlap)
    usable, ticks = np.maximum(np.arange(count + 1) - clock.overlap, 0), np.arange(count)
    fits = ends.searchsorted(usable, side="right") - 1
    if not clock.is_series:
        # A table's new rows seldom follow at once, so its level is taken from a batch or two earlier.
        usable = ends[ends.searchsorted(usable - 1.5 * usable // TABLE_STEPS, side="right") - 1]
        ticks = ends.searchsorted(ticks, side="right")
    seen = starts[usable][np.append(remembered, count)]
    return Schedule(
        order[places], is_original, probes, starts[ends], fits[issues], seen, ticks[periods[places]]
    )
