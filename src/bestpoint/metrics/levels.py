"""The levels of `judged_at`: which rows are added up before they are scored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bestpoint.errors import InputError, warn
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Floats, Ints, Labels, Mask, cross, labels, ranks, read_times, select, table
from bestpoint.inputs.calendar import calendar_periods
from bestpoint.inputs.labels import dense
from bestpoint.metrics.sample import Columns
from bestpoint.questions import setting

LevelsLike = str | Sequence[str | Sequence[str]]
PERIODS = ("week", "month", "quarter", "year")
OWN_PERIOD = "time="  # before the name of a column that holds a coarser period
EXAMPLE = 'judged_at=[["item"], ["store", "month"], []]'


@dataclass(frozen=True)
class Level:
    """Rows are summed where they share `columns`, the time and the issue time.

    A `period` takes the place of the time. It is a column, or else one of `PERIODS` on the calendar.
    """

    columns: tuple[str, ...] = ()
    period: str | None = None

    @classmethod
    def parse(cls, names: str | Sequence[str]) -> Self:
        names = [names] if isinstance(names, str) else names
        if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
            raise InputError(f"A level is a list of the names of columns in data=, as in {EXAMPLE}.")
        periods = [name for name in names if name.lower() in PERIODS or name.startswith(OWN_PERIOD)]
        periods.sort(key=lambda name: name.startswith(OWN_PERIOD))
        period = periods[-1] if periods else None
        return cls(tuple(name for name in dict.fromkeys(names) if name != period), period)

    @property
    def names(self) -> list[str]:
        """The level as it was given, which `parse` reads back."""
        return [*self.columns, *([self.period] if self.period else [])]

    @property
    def name(self) -> str:
        return ", ".join(name.removeprefix(OWN_PERIOD) for name in self.names) or "total"

    def needed_columns(self, known: Collection[str]) -> list[str]:
        """The columns that it reads from a frame which has the `known` ones."""
        on_calendar = {name for name in self.names if name.lower() in PERIODS and name not in known}
        return [name.removeprefix(OWN_PERIOD) for name in self.names if name not in on_calendar]


def read_levels(judged_at: LevelsLike) -> tuple[Level, ...]:
    """The levels of a `judged_at` argument. A level of one column may be just its name."""
    given = [judged_at] if isinstance(judged_at, str) else judged_at
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"judged_at is a list of levels, where [] is the total, as in {EXAMPLE}.")
    if len(given) > 1 and all(isinstance(names, str) for names in given):
        raise InputError(
            f"judged_at={given!r} could be one level or several. "
            f"Write {[list(given)]} for one, or {[[name] for name in given]} for several."
        )
    levels = tuple(map(Level.parse, given))
    if len({level.name for level in levels}) < len(levels):
        raise InputError("judged_at has the same level twice. Give each once.")
    return levels


@dataclass(frozen=True, eq=False)
class Sums:
    """The sums of one level. `codes` numbers each row's sum from 0 up, and `examples` has a row of each."""

    level: Level
    codes: Ints
    examples: Ints

    def total(self, values: Floats | None) -> Floats:
        """Each sum of `values`. None counts the rows."""
        return np.bincount(self.codes, values).astype(np.float64, copy=False)

    def weights(self, w: Floats | None) -> Floats | None:
        """A sum weighs as much as its rows do on average, so equal weights are the same as none."""
        return None if w is None else self.total(w) / self.total(None)

    def differing(self, values: Any) -> Mask:
        """The rows whose value is not that of their sum's example."""
        return values != values[self.examples][self.codes]  # type: ignore[no-any-return]

    def parameters(self, columns: Columns) -> Columns:
        """A metric's columns for the sums. The rows of a sum must agree, since no mean of them is right."""
        for name, column in columns.items():
            if self.differing(column).any():
                raise InputError(
                    f"{name.removeprefix(COLUMN)} differs between rows that the level {self.level.names} "
                    "adds up, so their sum has no value for it. Drop that level, or use a metric like WAPE."
                )
        return {name: column[self.examples] for name, column in columns.items()}


def find_sums(
    levels: Sequence[Level],
    data: Any,
    time: Any,
    issued: Any,
    kept: Mask | slice,
    apart: Sequence[Labels] = (),
) -> list[Sums]:
    """The sums at each level, over the rows that are `kept`.

    `data` holds the levels' columns in memory. `time` and `issued` are the columns themselves, or None.
    `kept` is a mask, or `slice(0, rows)` for all. No sum spans two labels of a column in `apart`.
    """
    count = kept.stop if isinstance(kept, slice) else int(kept.sum())
    times = None if time is None else _time_labels(time, "time", kept)
    shared = [*apart, *([] if issued is None else [_time_labels(issued, "issued", kept)])]
    known = table(data, "column")
    names = dict.fromkeys(name for level in levels for name in level.needed_columns(known))
    if names and data is None:
        raise InputError(f"judged_at names the column {next(iter(names))!r}. Pass its frame as data=.")
    columns = {name: labels(select(data, name), name)[kept] for name in names}

    def key(name: str) -> Labels:
        own = name.removeprefix(OWN_PERIOD)
        return columns[own] if own in columns else _calendar_periods(name.lower(), time, kept)

    found = []
    for level in levels:
        keys = [*map(key, level.columns), *shared]
        if level.period:
            keys += _period_keys(key(level.period), times, level.period.startswith(OWN_PERIOD))
        elif times is not None:
            _warn_of_periods(level, keys, times)
            keys.append(times)
        found.append(Sums(level, *cross(keys or [Labels(np.zeros(count, dtype=np.intp), [None])])))
    return found


def _as_labels(values: Any) -> Labels:
    """Numbers as codes in rising order."""
    codes, distinct = dense(values)
    return Labels(codes, distinct.tolist())


def _time_labels(column: Any, argument: str, kept: Mask | slice) -> Labels:
    return _as_labels(ranks(column, str(getattr(column, "name", None) or argument), kept))


def _calendar_periods(period: str, time: Any, kept: Mask | slice) -> Labels:
    """Each row's week from Monday, month, quarter or year, on the clock of the column's own time zone."""
    times = None if time is None else read_times(time, str(getattr(time, "name", "time")), local=True)
    if times is None or not times.is_date:
        raise InputError(
            f"{setting('judged_at')} names {period!r}, which is no column. "
            f"To sum by the calendar, give dates as {setting('time')}."
        )
    return _as_labels(calendar_periods(times.values[kept], period))


def _stretches(column: Labels, times: Labels) -> Ints | None:
    """For each time, the number of its unbroken stretch of one value. None if a time has several values."""
    at_time = np.empty(len(times.values), dtype=np.intp)
    at_time[times.codes] = column.codes
    if (at_time[times.codes] != column.codes).any():
        return None
    return np.append(0, np.cumsum(at_time[1:] != at_time[:-1]))


def _period_keys(period: Labels, times: Labels | None, is_declared: bool) -> list[Labels]:
    """What replaces the time. Two Januaries stay apart, and a car's model "year" is just a column."""
    if times is None:
        return [period]
    stretches = _stretches(period, times)
    if stretches is not None:
        return [_as_labels(stretches[times.codes])]
    return [period] if is_declared else [period, times]


def _warn_of_periods(level: Level, keys: Sequence[Labels], times: Labels) -> None:
    for name, column in zip(level.columns, keys, strict=False):
        stretches = _stretches(column, times)
        if stretches is not None and 1 < stretches[-1] + 1 == len(column.values) < len(stretches):
            warn(
                f"The level {level.names} keeps each time apart. If {name} is a period to sum over, "
                f'write "{OWN_PERIOD}{name}" in its place.'
            )
