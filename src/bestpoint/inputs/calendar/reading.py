"""The one reader of time columns, for Python and for files."""

import datetime
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint import roles
from bestpoint.errors import InputError, RowError
from bestpoint.inputs.calendar import dates as calendar
from bestpoint.inputs.columns import Floats, Ints, Mask
from bestpoint.inputs.labels import dense, labels
from bestpoint.questions import setting

YEARS = (1900, 2099)  # that a number such as 202601 may stand for
REGULAR_TIMES = 6  # fewer may be evenly spaced by chance
MICROSECONDS = 86_400e6  # in a day
ONE_WAY = "Write every time in the same way, such as 2026-01-31 or 2026-01."


WEEKS = ("weeks", "yyyyww", "wwyyyy", "yyyy.ww", "ww.yyyy")  # the readings of numbered weeks
MEANINGS = {
    "day-first": "the day comes before the month and the year",
    "month-first": "the month comes first, and the year last",
    "year-first": "the year comes first",
    "day-month": "they are a day and a month, with no year",
    "month-day": "they are a month and a day, with no year",
}


@dataclass(frozen=True)
class Times:
    """A time column as numbers that mean the same in every call.

    Attributes
    ----------
    values : ndarray of float64
        Days since 1970 in UTC where `is_date`, and the start for a period. Otherwise the number itself, a
        duration in days, or the position of an ordered category. NaN marks a gap.
    is_date : bool
        Whether the values are on the calendar.
    reading : str
        How the column was read, such as "day-first" or "weeks". Pass it as `like` for more of the same.
    """

    values: Floats
    is_date: bool
    reading: str = ""


def read_times(
    column: Any, name: str = "time", *, dates: str | None = None, like: str = "", local: bool = False
) -> Times:
    """Read dates, moments, calendar periods, numbers or ordered categories.

    Parameters
    ----------
    column : array-like
        One time for each row. Text such as "Q1 2026" and numbers such as 202601 are read as dates.
    name : str
        What messages call the column. Under a name such as "week", 202601 is a week.
    dates : str, optional
        One of `MEANINGS` or a `strptime` format, for text that could be misread.
    like : str
        The `reading` of an earlier column from the same source. It is used if it fits.
    local : bool
        Whether to give times with a zone as their own clock shows them, and not in UTC.

    Returns
    -------
    Times

    Examples
    --------
    >>> read_times(["Jan 1970", "1970-02", None]).values
    array([ 0., 31., nan])
    """
    if getattr(column, "ndim", 1) == 2 and column.shape[1] == 1:
        column = np.asarray(column)[:, 0]
    if getattr(column, "ndim", 1) != 1:
        raise InputError(f"{name} must be one column, but has shape {column.shape}.")
    if (positions := _category_positions(column)) is not None:
        return Times(positions, False)
    like = like or _unit_in(name)
    array = _plain_array(_on_local_clock(column) if local else column)
    if array is None or (dates and dates not in MEANINGS and array.dtype.kind in "fiu"):
        return _from_objects(column, name, dates, like, local)
    if array.dtype.kind in "mM":
        return Times(_days(array), array.dtype.kind == "M")
    return _from_numbers(array.astype(np.float64, copy=False), like)


def ranks(time: Any, name: str = "time", kept: Mask | slice = slice(None)) -> Floats:
    """The values of `read_times` for the rows that are `kept`, none of which may be a gap."""
    return without_gaps(read_times(time, name), name, kept).values


def without_gaps(times: Times, name: str, kept: Mask | slice = slice(None)) -> Times:
    values = times.values
    gaps = np.zeros(len(values), dtype=bool)
    gaps[kept] = ~np.isfinite(values[kept])
    if gaps.any():
        raise RowError(name, "is missing", int(gaps.sum()), int(gaps.argmax()), "Give every row a time.")
    return replace(times, values=values[kept])


def _unit_in(name: str) -> str:
    """The reading that a header such as "Fiscal Week" suggests."""
    units = {"weeks": roles.WEEK, "quarters": roles.QUARTER}
    return next((unit for unit, (word,) in units.items() if roles.is_obvious([name], [f".*(?:{word})"])), "")


def _on_local_clock(column: Any) -> Any:
    import narwhals.stable.v2 as nw

    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and getattr(series.dtype, "time_zone", None):
        return series.dt.replace_time_zone(None).to_native()
    return column


def _category_positions(column: Any) -> Floats | None:
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "ordered", False):  # pandas categories in a declared order
        codes = np.asarray(getattr(column, "cat", column).codes)
        return np.where(codes < 0, np.nan, codes).astype(np.float64)
    if type(dtype).__name__ == "Enum":  # the same in Polars
        return np.asarray(column.to_physical(), dtype=np.float64)
    return None


def _plain_array(column: Any) -> NDArray[Any] | None:
    """The column as NumPy's numbers, moments in UTC or durations, if that needs no Python for each row."""
    kind = type(getattr(column, "dtype", None)).__name__
    if kind == "PeriodDtype":
        column = getattr(column, "array", column).to_timestamp()
    elif kind == "DatetimeTZDtype":
        column = getattr(column, "array", column).tz_convert(None)
    if isinstance(column, list | tuple | range) or np.asarray(column[:0]).dtype.kind not in "fiumM":
        return None
    array = np.asarray(column)
    return array if array.dtype.kind in "fiumM" else None


def _days(array: NDArray[Any]) -> Floats:
    if array.dtype.kind == "M":
        if np.datetime_data(array.dtype)[0] in ("Y", "M"):  # these have no fixed length in days
            array = array.astype("M8[D]")
        array = array - np.datetime64(0, "D")
    return array / np.timedelta64(1, "D")  # type: ignore[no-any-return]


def _from_numbers(numbers: Floats, like: str) -> Times:
    """The numbers themselves, unless every one spells a date in the same way."""
    plain = Times(numbers, False, "numbers")
    gaps = np.isnan(numbers)
    known = numbers[~gaps] if gaps.any() else numbers
    if like == "numbers" or not len(known) or known.min() < 1 or known.max() >= 1e8:
        return plain
    likely = {"weeks": WEEKS, "quarters": ("yyyyqq",)}.get(like, (like,))
    for reading in sorted(_SPELLINGS, key=lambda reading: reading not in likely):
        scale, spell = _SPELLINGS[reading]
        if any(spell(round(number * scale)) is None for number in known[:20].tolist()):
            continue  # which spares ordinary numbers a pass over every row
        whole = np.rint(known * scale)
        if np.abs(whole - known * scale).max() > 1e-6:
            continue
        codes, distinct = dense(whole.astype(np.int64))
        days = np.array([spell(number) for number in distinct.tolist()], dtype=np.float64)
        if not np.isnan(days).any() and (reading in likely or _is_plausible(distinct, days, reading)):
            values = np.full(len(numbers), np.nan)
            values[~gaps] = days[codes]
            return Times(values, True, reading)
    return plain


def _period(year: int, unit: str, part: int) -> float | None:
    fits = (
        YEARS[0] <= year <= YEARS[1]
        and part in {"week": range(55), "quarter": range(1, 5), "period": range(1, 13)}[unit]
    )
    return calendar.period_start(year, unit, part) if fits else None


def _day(number: int) -> float | None:
    year, month, day = number // 10_000, number // 100 % 100, number % 100
    return calendar.day_of(f"{year}-{month}-{day}", "year-first") if YEARS[0] <= year <= YEARS[1] else None


# How a number may spell a date: what makes it whole, and the day that the whole number stands for.
_SPELLINGS: dict[str, tuple[int, Callable[[int], float | None]]] = {
    "yyyymmdd": (1, _day),
    "yyyymm": (1, lambda number: _period(number // 100, "period", number % 100)),
    "yyyyww": (1, lambda number: _period(number // 100, "week", number % 100)),
    "yyyyqq": (1, lambda number: _period(number // 100, "quarter", number % 100)),
    "mmyyyy": (1, lambda number: _period(number % 10_000, "period", number // 10_000)),
    "wwyyyy": (1, lambda number: _period(number % 10_000, "week", number // 10_000)),
    "yyyy.mm": (100, lambda number: _period(number // 100, "period", number % 100)),
    "yyyy.ww": (100, lambda number: _period(number // 100, "week", number % 100)),
    "mm.yyyy": (10_000, lambda number: _period(number % 10_000, "period", number // 10_000)),
    "ww.yyyy": (10_000, lambda number: _period(number % 10_000, "week", number // 10_000)),
}


def _is_plausible(numbers: Ints, days: Floats, reading: str) -> bool:
    """Whether numbers are dates unasked. 12001, 12002 and 12003 are more likely a count than Januaries."""
    if reading == "yyyy.ww":  # 2025.25 is more likely a year with a fraction
        return False
    if reading.startswith("yyyy"):
        return len(numbers) > 1 or numbers[0] % 100 > 0
    months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
    return numbers[0] >= 10_000 and len(set(months // 12)) <= 2 * len(set(months % 12))


def _from_objects(column: Any, name: str, dates: str | None, like: str, local: bool) -> Times:
    """Read each distinct value once, as text, in the order in which they first occur."""
    found = labels(column, name)
    firsts = np.full(len(found.values), len(found))
    firsts[found.codes[::-1]] = np.arange(len(found))[::-1]
    spelled = {
        code: text
        for code in np.argsort(firsts).tolist()
        if firsts[code] < len(found) and (text := _text(found.values[code]))
    }

    def by_row(values: NDArray[Any], gap: float) -> NDArray[Any]:
        by_code = np.full(len(found.values), gap)
        by_code[list(spelled)] = values
        return by_code[found.codes]

    def refusal(faulty: Mask, readings: Sequence[str]) -> RowError:
        rows = np.flatnonzero(by_row(faulty, False))
        shown = " ".join(str(found.values[found.codes[rows[0]]]).split())[:40]
        if not readings:
            problem = f'has a time that cannot be put in order with the others, "{shown}",'
            return RowError(name, problem, len(rows), int(rows[0]), ONE_WAY)
        problem, advice = f'has a date that can be read in two ways, "{shown}",', "Convert it to dates first."
        choices = {reading: MEANINGS[reading] for reading in readings}
        return RowError(name, problem, len(rows), int(rows[0]), advice, ("dates", choices))

    texts = calendar.starts_of(list(spelled.values()))
    times = _choose(_readings(texts, dates, like, local), like, refusal)
    is_weeks = times.is_date and texts and calendar.names_a_week(texts[0])
    return Times(by_row(times.values, np.nan), times.is_date, "weeks" if is_weeks else times.reading)


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # A pandas Period has a start.
    return "" if value is None else calendar.plain_text(str(getattr(value, "start_time", value)))


def _readings(texts: Sequence[str], dates: str | None, like: str, local: bool) -> Iterator[list[Times]]:
    """Ways to read the texts, the likeliest first, with NaN where one fails. Those in one list are rivals."""

    def each(read: Callable[[str], float | None], reading: str, is_date: bool = True) -> Times:
        values = np.array([read(text) for text in texts], dtype=np.float64)
        # Rounded to microseconds, a moment is the same number from text as from a column of dates.
        return Times(np.rint(values * MICROSECONDS) / MICROSECONDS if is_date else values, is_date, reading)

    def in_order(order: str) -> Times:
        times = each(lambda text: calendar.day_of(text, order, local), order)
        return times if order in calendar.ORDERS else _run_on(times)

    def all_match(pattern: str) -> bool:
        return all(map(re.compile(pattern).fullmatch, texts))

    if dates in calendar.YEARLESS_ORDERS:
        yield [in_order(dates)]
    elif dates and dates not in calendar.ORDERS:
        times = each(_format_reader(dates, local), "weeks" if _counts_weeks(dates) else dates)
        yield [times if re.search("%[YyGcx]", dates) else _run_on(times)]
        return
    if all_match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*"):  # the order is clear, and there may be very many
        dates = "year-first"
    if like == "weeks":
        yield [each(lambda text: calendar.numbered_period(text, "week"), like)]
    if like == "quarters" or (not like and all_match(r"[0-9]{4}:0?[1-4]")):
        yield [each(lambda text: calendar.numbered_period(text, "quarter"), "quarters")]
    numbers = each(_number, "numbers", is_date=False)
    # A point may part a year from its month, and 2026.10 comes after 2026.9.
    if like == "numbers" or not all_match(r"[0-9]{1,2}\.[0-9]{4}|[0-9]{4}\.[0-9]{1,2}"):
        yield [numbers if np.isnan(numbers.values).any() else _from_numbers(numbers.values, like)]
    rivals = list(map(in_order, [dates] if dates in calendar.ORDERS else calendar.ORDERS))
    if dates not in calendar.ORDERS and all_match(r"(?:[0-9]{1,2}|\D+)\D+[0-9]{1,2}\D?|[0-9]{1,2}\D+"):
        rivals = _with_or_without_year(rivals, list(map(in_order, calendar.YEARLESS_ORDERS)), like)
    yield rivals
    if dates in ("day-first", "month-first"):
        yield [in_order("day-month" if dates == "day-first" else "month-day")]
    if all_match(r"[0-9]{4}\.(?:0|25|5|75)0?"):  # years with a fraction
        yield [numbers]
    yield [each(lambda text: calendar.numbered_period(text, "week"), "weeks")]
    yield [numbers]
    yield [_months(each(calendar.month_of, "months", is_date=False))]
    word = re.sub("[0-9]+", "", texts[0])
    if word.strip("-. ") not in calendar.MONTHS and word != "月":
        yield [each(lambda text: _counted(text, word), "numbers", is_date=False)]


def _with_or_without_year(dated: list[Times], yearless: list[Times], like: str) -> list[Times]:
    """The likely readings of such as Jan-05, whose number is a year if it moves slower than the month."""
    fitting, days = ([x for x in side if not np.isnan(x.values).any()] for side in (dated, yearless))
    if not (fitting and days):
        return days or dated
    if like in (times.reading for times in days):
        return days
    if months := [times for times in fitting if _is_run_of_months(times.values)]:
        return months
    is_yearly = any(
        _is_regular(times.values, 2) and np.ptp(times.values) < 367 * len(times.values) for times in fitting
    )
    regular = [times for times in days if _is_regular(times.values, 3)]
    return regular if regular and not is_yearly else [*days, *fitting]


def _is_run_of_months(days: Floats) -> bool:
    """Whether the times lie within a year, fill a few years, or follow one another within a quarter."""
    years = np.ptp(days) / 365 if len(days) else 0
    return bool(years < 1 or years <= min(15, len(days) / 2) or (abs(np.diff(days)) <= 92).all())


def _run_on(times: Times) -> Times:
    """Days with no year as a count of days. The year turns in the longest stretch that has none of them."""
    days = times.values - datetime.date(calendar.LEAP_YEAR, 1, 1).toordinal() + calendar.EPOCH
    if not len(days) or np.isnan(days).any():
        return Times(days, False, times.reading)
    is_after_february = days >= 60
    usual = days - is_after_february

    def gaps(days: Floats, year: int) -> tuple[Floats, Floats]:
        distinct = np.unique(days)
        return distinct, np.diff(distinct, prepend=distinct[-1] - year)

    # It is a leap year if it has 29 February, or if that spaces the days more evenly.
    is_leap = 59 in np.floor(days) or len(set(gaps(days, 366)[1])) < len(set(gaps(usual, 365)[1]))
    days, year = (days, 366) if is_leap else (usual, 365)
    distinct, before = gaps(days, year)
    first = (
        distinct[before.argmax()] if before.max() > 4 * np.median(before) else days[0 if _rises(days) else -1]
    )
    return Times(days + year * (days < first), False, times.reading)


def _rises(values: Floats) -> bool:
    return len(values) < 2 or bool(np.median(np.diff(values)) > 0)


def _choose(
    readings: Iterator[list[Times]], like: str, refusal: Callable[[Mask, Sequence[str]], RowError]
) -> Times:
    """The first reading that fits every text. Rivals that disagree are refused, unless one stands out."""
    unread = []
    for rivals in readings:
        unread += [np.isnan(times.values) for times in rivals]
        complete = [times for times in rivals if not np.isnan(times.values).any()]
        complete = [times for times in complete if times.reading == like] or complete
        complete = [
            times
            for times in complete
            if len({x.is_date for x in complete}) == 1 < len(complete) and _is_regular(times.values)
        ] or complete
        if not complete:
            continue
        first, *others = _first_days_of_months(complete) or complete
        for other in others:
            if (differ := first.values != other.values).any():
                raise refusal(differ, [times.reading for times in complete])
        return Times(first.values, first.is_date) if others else first
    raise refusal(min(unread, key=np.count_nonzero), [])


def _first_days_of_months(rivals: Sequence[Times]) -> list[Times]:
    """The reading that makes months of 01/01, 01/02 and 01/03, since as days they come in the same order."""
    days = rivals[0].values
    if (
        sum(times.is_date for times in rivals) < max(2, len(rivals))
        or len(days) < 3
        or any((times.values.argsort() != days.argsort()).any() for times in rivals)
    ):
        return []
    return [
        times
        for times in rivals
        if (times.values == times.values.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(int)).all()
    ]


def _is_regular(days: Floats, fewest: int = REGULAR_TIMES) -> bool:
    """Whether the times are evenly spaced, as months are, allowing for one that is left out."""
    steps = np.diff(np.unique(days))
    return len(steps) + 1 >= fewest and bool(steps.max() <= 2.25 * steps.min())


def _number(text: str) -> float | None:
    whole = re.fullmatch(r"([+-]?[0-9]+),0", text)
    try:
        number = float(whole[1] if whole else text.replace("_", " "))
    except ValueError:
        return None
    return number if np.isfinite(number) else None


def _counted(text: str, word: str) -> float | None:
    """The number in such as "week 7" or "d_1913", if the rest is `word`."""
    found = re.fullmatch(r"((?:[^\W\d]|#)*[-. ]?)([0-9]{1,15})([年期週日]?度?)", text)
    return float(found[2]) if found and found[1] + found[3] == word else None


def _months(times: Times) -> Times:
    """Months with no year must come in the calendar's order, or one after another as in a fiscal year."""
    months = times.values
    steps = np.diff(months)
    if np.isin(steps, (1, -11)).all():
        return Times(months[0] + np.arange(len(months)), False, times.reading)
    return Times(np.where(months == np.fmax.accumulate(months), months, np.nan), False, times.reading)


def _counts_weeks(pattern: str) -> bool:
    return bool(re.search("%[WUV]", pattern)) and not re.search("%[aAuwdj]", pattern)


def _format_reader(pattern: str, local: bool) -> Callable[[str], float | None]:
    # `strptime` passes over a week that has no weekday, and refuses 29 February with no year.
    added = {"%a": "Sun" if "%U" in pattern else "Mon"} if _counts_weeks(pattern) else {}
    added |= {} if re.search("%[YyGcx]", pattern) else {"%Y": str(calendar.LEAP_YEAR)}
    whole = " ".join([pattern.replace("%Y", "%G") if "%V" in pattern else pattern, *added])
    try:
        example = datetime.datetime(2001, 2, 3, tzinfo=datetime.UTC)
        valid = example.strftime(pattern) != pattern and bool(
            datetime.datetime.strptime(example.strftime(whole), whole)
        )
    except (ValueError, re.error):
        valid = False
    if not valid:
        raise InputError(
            f"{setting('dates', pattern)} is not {', '.join(MEANINGS)}, or a format such as %d.%m.%Y."
        )

    def read(text: str) -> float | None:
        try:
            moment = datetime.datetime.strptime(" ".join([text.upper(), *added.values()]), whole)
            if "%a" in added and "%V" not in pattern:  # week 0 starts with its year, and not in the last one
                moment = max(moment, datetime.datetime.strptime(text.upper(), pattern))
        except ValueError:
            return None
        zone = datetime.UTC if local or not moment.tzinfo else moment.tzinfo
        return moment.replace(tzinfo=zone).timestamp() / calendar.SECONDS_PER_DAY

    return read
