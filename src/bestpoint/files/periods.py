"""A table's times: one column, or a year and a month that may be fiscal."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from bestpoint.errors import InputError
from bestpoint.files import roles
from bestpoint.files.headers import is_obvious
from bestpoint.files.options import ReadOptions
from bestpoint.files.quantities import GAP
from bestpoint.inputs import Floats, read_times
from bestpoint.inputs.calendar import JAPANESE_FISCAL_START, month_of, plain_text
from bestpoint.inputs.times import TimeError

MICROSECONDS_PER_DAY = 86_400e6
PERIODS_PER_YEAR = (4.0, 12.0, 13.0, 52.0, 53.0)
SERIAL_OF_1970 = 25_569
_YEAR = r"(?:fy ?)?(?P<year>(?:19|20)[0-9]{2}|(?<=fy)[0-9]{2})(?:\.0)?(?:年度?)?"
_PART = r"(?P<part>[^-/ ]+?)(?:\.0)?"


def times_of(text: pl.Series, names: Sequence[str], options: ReadOptions) -> pl.Series:
    """Dates, or numbers for times not on the calendar. `text` joins the cells of the columns `names`."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    known = distinct.filter(~distinct.str.contains(GAP))
    spelled = _on_the_calendar(known, names, options)
    if spelled is not None or len(known) < len(distinct):
        text = text.replace_strict(known, known if spelled is None else spelled, default=None)
    try:
        times = read_times(text, text.name, dates=options.dates)
    except TimeError as error:
        if error.readings:
            error.advice = f"Say which is meant with --dates {' or --dates '.join(error.readings)}."
        else:
            error.advice += " Or give the dates' format, as in --dates %d.%m.%Y."
        raise
    if not times.is_date and times.reading == "numbers" and is_serial(known.to_list()):
        return as_dates(times.values - SERIAL_OF_1970)
    return as_dates(times.values) if times.is_date else pl.Series(times.values, nan_to_null=True)


def counted_on(numbers: pl.Series) -> pl.Series:
    """Period numbers that start again at 1 with a new year, as 51, 52, 1, 2 do, as one rising count."""
    distinct = numbers.unique(maintain_order=True)
    count = pl.int_range(len(distinct), eager=True) + distinct[0]
    is_next = (distinct.diff() == 1) | ((distinct == 1) & distinct.shift().is_in(PERIODS_PER_YEAR))
    return numbers.replace(distinct, count) if is_next[1:].all() else numbers


def is_serial(texts: Sequence[str]) -> bool:
    """Whether these are a spreadsheet's day numbers from about 2000 to 2050: dates that lost their format."""
    return bool(texts) and all(
        re.fullmatch(r"(?:3[6-9]|4[0-9]|5[0-4])[0-9]{3}(?:\.0)?", text) for text in texts
    )


def as_dates(days: Floats) -> pl.Series:
    microseconds = pl.Series(np.rint(days * MICROSECONDS_PER_DAY), nan_to_null=True)
    return microseconds.cast(pl.Int64).cast(pl.Datetime("us"))


def issue_times(when: pl.Expr, lag: pl.Expr, distinct: pl.Series, least_lag: float) -> pl.Expr:
    """The time `lag` periods before `when`, whose `distinct` values show how long a period is.

    Where lags count from 0, lag 0 was made before its own period ended, and so a period earlier.
    """
    periods = (lag + (least_lag < 1)).cast(pl.Int64)
    step = distinct.sort().diff().min()
    if distinct.dtype.is_numeric():
        return when - periods * step
    if (days := step.total_seconds() / 86_400) < 28:  # type: ignore[union-attr]
        return when - periods * pl.lit(step)
    return when.dt.offset_by(pl.format("{}mo", -periods * round(days / 30)))


def _on_the_calendar(texts: pl.Series, names: Sequence[str], options: ReadOptions) -> list[str] | None:
    """The texts as calendar periods, where only the headers or the order of rows tell which they are."""
    if options.dates or not 0 < len(texts) <= 10_000:
        return None
    plain = [plain_text(text) for text in texts]
    if len(names) == 1 and is_obvious(names, roles.MONTH) and all(map(str.isdecimal, plain)):
        is_fiscal = set(np.diff([int(text) for text in plain])) == {1, -11}
        return [f"{text}月" for text in plain] if is_fiscal else None
    if len(names) != 2 and not plain[0].startswith("fy"):
        return None
    found = [
        re.fullmatch(f"{_YEAR}[-/ ]+{_PART}", text) or re.fullmatch(f"{_PART} {_YEAR}", text)
        for text in plain
    ]
    pairs = [
        (int(match["year"]) % 2000 + 2000 if len(match["year"]) == 2 else int(match["year"]), match["part"])
        for match in found
        if match
    ]
    if len(pairs) < len(plain):
        return None
    for unit, patterns in (("W", roles.WEEK), ("Q", roles.QUARTER)):
        if is_obvious(names, patterns) and all(part.isdecimal() for _, part in pairs):
            return [f"{year}-{unit}{part}" for year, part in pairs]
    months = [(year, month_of(part) or month_of(f"{part.lstrip('0')}月") or 0) for year, part in pairs]
    if not all(month for _, month in months):
        return None
    is_fiscal = is_obvious(names, roles.FISCAL_YEAR) or bool(re.search("fy|年度", plain[0]))
    start = options.fiscal_start or _first_month(
        months, names, is_fiscal, "年度" in "".join([*names, plain[0]])
    )
    return [f"{year + (month < start)}-{month}" for year, month in months]


def _first_month(
    months: Sequence[tuple[int, int]], names: Sequence[str], is_fiscal: bool, is_japanese: bool
) -> int:
    """The month in which a year begins, from the pairs of year and month in the order in which they occur."""

    def steps(start: int, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
        return np.diff([12 * year + (month - start) % 12 for year, month in pairs])

    def unbroken(start: int) -> bool:
        return bool(
            (steps(start, sorted(set(months), key=lambda pair: (pair[0], (pair[1] - start) % 12))) == 1).all()
        )

    in_order = [start for start in range(1, 13) if set(steps(start, months)) in ({1}, {-1})]
    if in_order and 1 not in in_order:
        return JAPANESE_FISCAL_START if JAPANESE_FISCAL_START in in_order else in_order[-1]
    if is_japanese:
        return 1 if unbroken(1) and not unbroken(JAPANESE_FISCAL_START) else JAPANESE_FISCAL_START
    if not is_fiscal or (steps(1, months) > 0).all() or not is_obvious(names, roles.MONTH):
        return 1
    raise InputError(
        f'"{names[0]}" and "{names[-1]}" hold a fiscal year and a month, and the rows do not show when that '
        "year begins. Give its first month, as in --fiscal-start 4. If month 1 comes first, give 1."
    )
