"""The periods that times stand for: their length, their seasons, and how to count and step by them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bestpoint.inputs.calendar.reading import WEEKS, Times
from bestpoint.inputs.columns import Floats, Ints

MONTH = 30.4375  # days
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
# The usual periods in days, each with its name and the number of them in its seasons.
USUAL = {
    1.0: ("day", (7, 364)),
    7.0: ("week", (52,)),
    MONTH: ("month", (12,)),
    3 * MONTH: ("quarter", (4,)),
    12 * MONTH: ("year", ()),
}
SLACK = 0.1  # the share by which periods of one kind differ in length, as months do


@dataclass(frozen=True)
class Period:
    """The period of a set of times.

    Attributes
    ----------
    times : ndarray
        The distinct times, in order.
    step : float
        The usual distance between neighbours.
    length : float or None
        In days, if the step is that of a period on the calendar: a month, say, or a part of a day.
    name : str or None
        Such as "week", from a day up.
    seasons : tuple of int
        The number of periods in each of its seasons.
    is_numbered_weeks : bool
        Whether the times were written as weeks, which need not be ISO's.
    """

    times: Floats
    step: float
    length: float | None = None
    name: str | None = None
    seasons: tuple[int, ...] = ()
    is_numbered_weeks: bool = False

    @classmethod
    def of(cls, times: Times, issued: Floats | None = None) -> Self:
        """The period of the `times`. One time alone has none, so then the times of issue show it."""
        distinct = np.unique(times.values)
        if len(distinct) == 1 and issued is not None:
            distinct = np.unique(issued if issued.min() < issued.max() else np.append(issued, distinct))
        distinct = distinct[~np.isnan(distinct)]
        if times.reading in WEEKS:
            return cls(distinct, 7.0, 7.0, *USUAL[7.0], is_numbered_weeks=True)
        step = _usual_step(np.diff(distinct))
        daily = round(min(1 / step, 24 * 60))
        usual = USUAL | ({1 / daily: (None, (daily, 7 * daily))} if daily > 1 else {})
        for length, (name, seasons) in usual.items():
            if times.is_date and len(distinct) > 1 and abs(step / length - 1) < SLACK:
                return cls(distinct, step, length, name, seasons)
        return cls(distinct, step)

    @property
    def numbers(self) -> Floats:
        """The number of each of `times`, from 0. A period that is left out keeps its number."""
        steps = np.maximum(np.rint(np.diff(self.times) / (self.length or self.step)), 1)
        if self.is_numbered_weeks:  # a year of 52 weeks may be one to which ISO gives 53
            steps[(steps == 2) & _is_iso_week_53(self.times[:-1] + 7)] = 1
        return np.append(0, steps.cumsum())

    def between(self, start: Floats, end: Floats) -> Floats:
        """The periods from each start to its end, with a fraction."""
        times, numbers = self._covering(
            min(np.nanmin(start), np.nanmin(end)), max(np.nanmax(start), np.nanmax(end))
        )
        return np.interp(end, times, numbers) - np.interp(start, times, numbers)

    def before(self, ends: Floats, counts: Floats | int) -> Floats:
        """The times that lie `counts` periods before the `ends`."""
        reach = (np.nanmax(np.abs(counts)) + 1) * self.step * (1 + SLACK)
        times, numbers = self._covering(np.nanmin(ends) - reach, np.nanmax(ends) + reach)
        return np.interp(np.interp(ends, times, numbers) - counts, numbers, times)

    def _covering(self, low: float, high: float) -> tuple[Floats, Floats]:
        """The `times` and their numbers, continued to reach from `low` to `high`."""
        first, last, numbers, length = self.times[0], self.times[-1], self.numbers, self.length or self.step
        early, late = (np.ceil(max(reach, 0) / length) + 1 for reach in (first - low, high - last))
        if self.name in MONTHS_IN:
            before, after = np.arange(-early, 0), np.arange(1, late + 1)
            starts, ends = self._months_from(first, before), self._months_from(last, after)
        else:
            before, after = np.array([-early]), np.array([late])
            starts, ends = first + length * before, last + length * after
        return np.concatenate([starts, self.times, ends]), np.concatenate(
            [before, numbers, numbers[-1] + after]
        )

    def _months_from(self, time: float, counts: Floats) -> Floats:
        """The same day in other months; or their last days, if the times are the last days of theirs."""
        past_end = float((_months(self.times) != _months(self.times + 1)).all())
        month = _months(np.array([time + past_end]))
        others = month + counts.astype(np.int64) * MONTHS_IN[str(self.name)]
        return time + _first_days(others) - _first_days(month)


def _usual_step(steps: Floats) -> float:
    """The median, unless the shortest steps are common: then the longer ones are periods left out."""
    if not len(steps):
        return 1.0
    shortest = steps[steps < 1.2 * steps.min()]
    multiples = steps / np.median(shortest)
    are_gaps = (
        4 * len(shortest) >= len(steps) and (abs(multiples - np.rint(multiples)) < SLACK * multiples).all()
    )
    return float(np.median(shortest if are_gaps and 2 * len(shortest) <= len(steps) else steps))


def _months(days: Floats) -> Ints:
    return np.floor(days).astype("M8[D]").astype("M8[M]").astype(np.intp)


def _first_days(months: Ints) -> Floats:
    return months.astype("M8[M]").astype("M8[D]").astype(np.float64)


def _is_iso_week_53(mondays: Floats) -> np.ndarray:
    thursdays = (mondays + 3).astype("M8[D]")
    return (thursdays - thursdays.astype("M8[Y]")).astype(int) >= 52 * 7  # type: ignore[no-any-return]


def calendar_periods(days: Floats, name: str) -> Ints:
    """The number of each day's week from Monday, month, quarter or year."""
    if name == "week":
        return (np.floor(days).astype(np.intp) + 3) // 7  # 1970 began on a Thursday
    return _months(days) // MONTHS_IN[name]


def on_even_weeks(*clocks: Times) -> list[Times]:
    """Numbered weeks, and the issue times beside them, seven days apart also where a year turns.

    Fiscal weeks, a spreadsheet's and those of %W have years of other lengths than ISO's. The latest weeks
    stay where they are, so that the weeks of later files follow them.
    """
    if not clocks or clocks[0].reading not in WEEKS:
        return list(clocks)
    weeks = np.concatenate([clock.values for clock in clocks if clock.reading in WEEKS])
    period = Period.of(replace(clocks[0], values=weeks))
    if len(period.times) < 2:
        return list(clocks)
    last, numbers = period.times[-1], period.numbers
    shifts = last - (last - period.times[0]) % 7 - 7 * (numbers[-1] - numbers) - period.times
    return [
        replace(clock, values=clock.values + np.interp(clock.values, period.times, shifts))
        for clock in clocks
    ]


def without_repeated_hour(times: Times, series: Ints) -> Times:
    """Local times in which the second pass through an hour, as summer time ends, comes after the first.

    An hour counts as such if it is in the night, and the only one within months that a series has twice.
    """
    values = times.values
    is_night = np.flatnonzero((values + 1 / 24) % 1 < 5 / 24)
    if not times.is_date or not (values % 1).any():
        return times
    rows = is_night if values[0] <= values[-1] else is_night[::-1]
    rows = rows[np.lexsort((values[rows], series[rows]))]
    again = rows[1:][(np.diff(values[rows]) == 0) & (np.diff(series[rows]) == 0)]
    hours = np.unique(np.floor(values[again] * 24 + 1e-6))
    if not len(again) or (np.diff(hours) < 24 * 180).any():
        return times
    ends = (np.floor(values[again] * 24 + 1e-6) + 1) / 24
    moved = values.copy()
    moved[again] = ends - (ends - values[again]) / 120  # into the last half minute of the hour
    return replace(times, values=moved)
