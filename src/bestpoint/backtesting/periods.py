"""Split the rows that have outcomes into periods, each with the rows that were known before it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import InputError
from bestpoint.inputs import Ints, Mask, ranks

PERIODS = 10
KINDS = str.maketrans("iuU", "ffO")  # kinds of array that can be compared


class Step(NamedTuple):
    """A period's first time, or None where rows are shuffled; its rows; and the rows known before it."""

    start: Any
    rows: Ints
    history: Ints


def steps(known: Mask, time: Any, issued: Any) -> tuple[list[Step], Ints]:
    """Periods of about equal size that never divide one time, and a number that sorts as each row's time.

    With no times that differ, the rows are shuffled and those numbers are all 0.
    """
    rows, clock = np.flatnonzero(known), np.zeros(len(known), dtype=np.intp)
    observed, made = _clocks(known, time, issued)
    if timed := bool(made.min() < made.max()):
        clock[rows] = np.unique(observed, return_inverse=True)[1]
    else:
        made = observed = np.random.default_rng(0).permutation(len(rows))
    starts = np.unique(np.sort(made)[np.arange(PERIODS) * len(rows) // PERIODS])
    if len(starts) == 1:  # nine rows in ten share the first time
        starts = np.unique(made)[:2]
    period = starts.searchsorted(made, side="right") - 1
    stamps = np.asarray(time if issued is None else issued)[rows] if timed else np.full(len(rows), None)
    return [
        Step(
            stamps[(made == start).argmax()],
            rows[period == number],
            rows[(made < start) & (observed <= start)],
        )
        for number, start in enumerate(starts)
    ], clock


def _clocks(known: Mask, time: Any, issued: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """When each outcome was observed and when each forecast was made, as numbers on one scale."""
    given = {name: column for name, column in (("time", time), ("issued", issued)) if column is not None}
    clocks = [ranks(column, name, known) for name, column in given.items()] or [np.zeros(known.sum())]
    if len(clocks) == 1:
        return clocks[0], clocks[0]
    observed, made = (np.asarray(column)[known] for column in given.values())
    if len({column.dtype.kind.translate(KINDS) for column in (observed, made)}) > 1:
        raise InputError("time and issued must be of one kind: both dates or both numbers.")
    both = ranks(np.concatenate([observed, made]))
    return both[: len(observed)], both[len(observed) :]
