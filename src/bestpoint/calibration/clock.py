"""The calendar of the rows: the length of a period, the seasons, and whether the rows form series."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bestpoint.calibration.scale import FEW
from bestpoint.formula import variable
from bestpoint.inputs import Ints
from bestpoint.inputs.calendar import Period
from bestpoint.observations import Observations
from bestpoint.validation import Validation

TIME, ISSUED = variable("time"), variable("issued")  # missing where the user gives none
TABLE_STEPS, SERIES_STEPS = 64, 333  # a batch is one period, or else one in this many of those so far


@dataclass(frozen=True)
class Clock:
    """Periods of length `period` count from the time `start`. `seasons` and the others are in periods.

    Attributes
    ----------
    is_series : bool
        Whether the rows follow series from period to period. If not, time only puts a table's rows in order.
    overlap : int
        For how many more periods an actual is repeated, as it is when `time` holds the forecasts' origins.
    pace : int
        The periods in a day where there are several, and otherwise 1. Half-lives count in these.
    """

    start: float
    period: float
    is_series: bool
    overlap: int
    seasons: tuple[int, ...] = ()
    pace: int = 1

    @classmethod
    def of(cls, rows: Observations, order: Ints) -> Self:
        """From the rows `order`, which is by time."""
        assert rows.time
        times, series = rows.time.values[order], np.count_nonzero(np.bincount(rows.series[order]))
        period = Period.of(
            replace(rows.time, values=times), rows.issued.values[order] if rows.issued else None
        )
        count = 1 + int(np.count_nonzero(np.diff(times)))
        rows_per_cell = len(order) / (series * count)
        overlap = 0 if rows.issued or rows_per_cell <= 1 else min(_overlap(rows, order), count - 1)
        is_series = bool(rows.issued or (rows_per_cell > FEW and (period.length or rows.groups)))
        if not (is_series and period.length):
            return cls(float(times[0]), period.step, is_series, overlap)
        # A season counts once the series are about half as long, which also bounds the size of its tables.
        seasons = tuple(length for length in period.seasons if series * length <= 2 * len(order))
        return cls(float(times[0]), period.length, True, overlap, seasons, max(round(1 / period.length), 1))

    def periods_between(self, start: Any, end: Any) -> Any:
        return np.floor((end - start) / self.period + 0.5)

    def lead(self, last: Any, time: Any) -> Any:
        """How far `time` lies after `last`: in periods, or for a table in batches."""
        if self.is_series:
            return self.periods_between(last, time)
        return (time - last) / np.maximum((last - self.start) / TABLE_STEPS, self.period)

    def batch_ends(self, periods: int) -> Ints:
        """After how many of these periods each batch ends. More periods only add to the list."""
        ends, longest = [0], self.pace if self.is_series else periods
        while (
            end := ends[-1] + max(1, min(longest, ends[-1] // TABLE_STEPS), ends[-1] // SERIES_STEPS)
        ) <= periods:
            ends.append(end)
        return np.array(ends)


def _overlap(rows: Observations, order: Ints) -> int:
    """As the latest rows of a few hundred series show it."""
    series = rows.series[order]
    found = Validation.of(rows[order[np.isin(series, series[-1000:])][-50_000:]])
    assert found.known is not None and found.periods is not None
    return int(np.quantile(found.known // 2 - found.periods, 1 - 2 * FEW))
