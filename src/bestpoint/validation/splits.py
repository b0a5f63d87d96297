"""Split rows so that a forecast is tested only by a fit that could not have known its outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.observations import Observations
from bestpoint.validation.gain import Uncertainty
from bestpoint.validation.outcomes import find_outcomes

FOLDS = 4
TIME_BLOCKS = 8
MOST_STRETCHES = 32  # errors are taken to be related within a stretch of this share of the periods
MANY_GROUPS = 30  # fewer are fixed kinds, such as regions; this many are a sample, such as items


class Split(NamedTuple):
    """The rows to learn from, and the rows to test on."""

    train: Ints
    test: Ints


@dataclass(frozen=True, eq=False)
class Validation:
    """Which rows are one outcome and, with time, what was known when.

    Attributes
    ----------
    outcomes : ndarray of int
        Equal for rows that repeat one outcome.
    periods : ndarray of int or None
        The period that each row is about, numbered in order from 0.
    known, issued : ndarray of int or None
        Ticks of one clock. Row j's actual was available for row i's forecast if known[j] <= issued[i].
    """

    rows: Observations
    outcomes: Ints
    periods: Ints | None = None
    known: Ints | None = None
    issued: Ints | None = None

    @classmethod
    def of(cls, rows: Observations) -> Self:
        """Read the outcomes and the clock from the rows."""
        p = next(iter(rows.predictions.values()))
        if rows.time is None:
            return cls(rows, find_outcomes(rows.y, p, rows.series, None, across_periods=False))
        periods, times = number_times(rows.time.values)
        outcomes = find_outcomes(rows.y, p, rows.series, periods, across_periods=rows.issued is None)
        # Even ticks are the periods, and odd ticks the moments between them.
        issued = 2 * periods_known(rows, periods, times) - 1
        last_repeat = np.zeros(outcomes.max() + 1, dtype=np.intp)
        np.maximum.at(last_repeat, outcomes, periods)
        return cls(rows, outcomes, periods, 2 * last_repeat[outcomes], issued)

    @cached_property
    def repeats(self) -> Ints:
        """For each row, the number of rows that have its outcome."""
        return np.bincount(self.outcomes)[self.outcomes]

    def splits(self, count: int | None = None) -> list[Split]:
        """Random folds of outcomes; or with time, blocks of issue, each with what was known at its start.

        A block never divides one time of issue. One for which nothing was known yet is left out.
        """
        if self.known is None or self.issued is None:
            count = count or FOLDS
            fold = (np.random.default_rng(0).permutation(self.outcomes.max() + 1) % count)[self.outcomes]
            found = [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
        else:
            count, earliest = count or TIME_BLOCKS, self.issued.min()
            rows_so_far = np.bincount(self.issued - earliest).cumsum()
            starts = earliest + rows_so_far.searchsorted(np.arange(count) * len(self.rows) // count, "right")
            starts = np.unique(np.maximum(starts, self.known.min())).tolist()
            found = [
                Split(
                    np.flatnonzero(self.known <= start),
                    np.flatnonzero((self.issued >= start) & (self.issued < stop)),
                )
                for start, stop in zip(starts, [*starts[1:], np.inf], strict=True)
            ]
        return [split for split in found if len(split.train) and len(split.test)]

    def uncertainty(
        self,
        rows: Ints | slice = slice(None),
        *,
        slices: Ints | None = None,
        count: int = 1,
        new_groups: bool = False,
    ) -> Uncertainty:
        """The uncertainty of means over some `rows`, or over each of `count` `slices` of them.

        It is about more periods of the same groups or, with `new_groups`, about other groups of their kind.
        """
        stretches = None
        if self.periods is not None:
            periods, present = dense(self.periods[rows])
            stretches = periods * min(MOST_STRETCHES, len(present)) // len(present)
        groups = [
            column.codes[rows]
            for column in self.rows.groups.values()
            if new_groups and len(column.values) >= MANY_GROUPS
        ]
        weights = None if self.rows.weights is None else self.rows.weights[rows]
        return Uncertainty(weights, self.outcomes[rows], stretches, groups, slices, count)


def periods_known(rows: Observations, periods: Ints, times: Floats) -> Ints:
    """For each row, how many periods were known at its issue.

    They are those dated up to it, but none that the same issue still forecasts, as a snapshot does its month.
    """
    if rows.issued is None:
        return periods
    origins, stamps = number_times(rows.issued.values)
    known = times.searchsorted(stamps, side="right")
    is_open = periods < known[origins]
    np.minimum.at(known, origins[is_open], periods[is_open])
    return known[origins]


def number_times(times: Floats) -> tuple[Ints, Floats]:
    """Codes in order of time, and the distinct times. Whole days need no sort."""
    whole = times.astype(np.int64) if abs(times).max() < 2**62 else None
    codes, distinct = dense(whole if whole is not None and (whole == times).all() else times)
    return codes, distinct.astype(float)
