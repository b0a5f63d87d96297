"""The time column as people type it: dates, months, quarters, weeks and period numbers."""

import re

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.numbers import tidy
from bestpoint.files.table import cell_error, mapped

# Dates are compared with these after `_dashed`.
_PLAIN = (
    "%Y-%m-%d",
    "%Y-%m",
    "%m-%Y",
    "%d-%b-%Y",
    "%b-%d-%Y",
    "%Y-%b-%d",
    "%b-%Y",
    "%Y-%b",
    "%d-%b-%y",
    "%b-%d-%y",
)
_ORDERS = {
    "day-first": ("%d-%m-%Y", "%d-%m-%y"),
    "month-first": ("%m-%d-%Y", "%m-%d-%y", "%m-%y"),
    "year-first": ("%y-%m-%d", "%y-%m", "%y-%b"),
}
_MONTHS = {
    "jan": "january|januar|janvier|janv|jän|enero|ene",
    "feb": "february|februar|février|févr|febrero",
    "mar": "march|märz|mär|mrz|mars|marzo",
    "apr": "april|avril|avr|abril|abr",
    "may": "mai|mayo",
    "jun": "june|juni|juin|junio",
    "jul": "july|juli|juillet|juil|julio",
    "aug": "august|août|agosto|ago",
    "sep": "september|septembre|septiembre|sept",
    "oct": "october|oktober|okt|octobre|octubre",
    "nov": "november|novembre|noviembre",
    "dec": "december|dezember|dez|décembre|déc|diciembre|dic",
}
_CLOCK = (
    r"[ t]?(?<hour>[01]?[0-9]|2[0-4]):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|(?<sign>[+-])(?<zone>[0-9]{2}):?(?<rest>[0-9]{2})?)?$"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |\([月火水木金土日]\)"
_OWN_FORMAT = "Or give the dates' format, as in --dates %d.%m.%Y."


def read_times(text: pl.Series, dates: str | None = None) -> pl.Series:
    """A value for each cell that sorts in time order: a date, or a number for what is not one."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    spelled = distinct.to_frame().select(tidy(pl.first())).to_series()
    distinct, spelled = distinct.filter(spelled != ""), spelled.filter(spelled != "")
    readings = _readings(spelled, dates)
    complete = {order: times for order, times in readings.items() if not times.null_count()}
    if not complete:
        nearest = min(readings.values(), key=pl.Series.null_count)
        advice = f"Write every time in the same way, such as 2026-01-31 or 2026-01. {_OWN_FORMAT}"
        faulty = text.is_in(distinct.filter(nearest.is_null()).implode())
        raise cell_error(text, faulty, "has a time that cannot be put in order with the others, {},", advice)
    (order, times), *others = complete.items()
    for other_order, other in others:
        if (differ := times != other).any():
            advice = f"Say which is meant with --dates {order} or --dates {other_order}."
            faulty = text.is_in(distinct.filter(differ).implode())
            raise cell_error(text, faulty, "has a date that can be read in two ways, {},", advice)
    return text.replace_strict(distinct, times, default=None, return_dtype=times.dtype)


def _readings(spelled: pl.Series, dates: str | None) -> dict[str, pl.Series]:
    """Each way to read the cells, with null for those that it cannot read."""
    if dates and dates not in _ORDERS:
        return {dates: _formatted(spelled, dates)}
    lower = spelled.str.to_lowercase()
    if lower.str.contains(":", literal=True).any():  # a time of day, which no period has
        return _dates(lower, dates)
    periods = {"periods": _periods(lower)}
    return _dates(lower, dates) | periods if periods["periods"].has_nulls() else periods


def _formatted(text: pl.Series, pattern: str) -> pl.Series:
    try:
        if "%" in pattern:
            return mapped(text, _parsed(pl.first(), pattern))
    except pl.exceptions.PolarsError:
        pass
    raise InputError(f'--dates "{pattern}" is not {", ".join(_ORDERS)}, or a format such as %d.%m.%Y.')


def _periods(text: pl.Series) -> pl.Series:
    """Numbers for cells that all count in one way: 7, week 7, 2026-W07, Q3 2026, or a month's name."""
    cell, number = pl.first(), r"[+-]?[0-9]+"
    unit = r"q|h|w|wk|cw|kw|week|m|p"
    year = r"(?:fy ?)?(?<year>[0-9]{4}|[0-9]{2})"
    ways = [cell.str.extract(rf"^({number})(?:[.,]0)?$").cast(pl.Float64)]
    for pattern in (
        rf"^{year}(?:年度?)?[-/ ]?(?:{unit}|第) ?(?<part>[0-9]{{1,2}})(?:四半期|週)?$",
        rf"^(?:{unit}) ?(?<part>[0-9]{{1,2}})[-/ ']+{year}$",
        rf"^{year}(?:年度?)?[-/ ]?(?<part>[1-4])q$",
        rf"^(?<part>[1-4])q[-/ ']?{year}$",
    ):
        parts = cell.str.extract_groups(pattern).struct
        years = parts.field("year").cast(pl.Float64)
        ways.append(
            pl.when(years < 100).then(years + 2000).otherwise(years) * 100
            + parts.field("part").cast(pl.Float64)
        )
    # A bare point may part a year from its month, and 2026.10 comes after 2026.9.
    if not text.str.contains(r"^[0-9]{1,2}\.[0-9]{4}$|^[0-9]{4}\.(?:0?[1-9]|1[0-2])$").all():
        ways.append(cell.cast(pl.Float64, strict=False))
    month = _dashed(cell).replace_strict(list(_MONTHS), range(1, 13), default=None, return_dtype=pl.Float64)
    month = month.fill_null(cell.str.extract(r"^([0-9]{1,2})月$").cast(pl.Float64))
    label = cell.str.replace(r"[0-9]+", "")
    counted = cell.str.extract(r"^[\p{L}_#]*[-. ]?([0-9]+)[年期週日]?度?$").cast(pl.Float64)
    counted = pl.when(label == label.first(), ~_dashed(label).is_in(list(_MONTHS))).then(counted)
    # With no year, April before March may be a fiscal year or a shuffled calendar one.
    ways += [counted, pl.when(month == month.cum_max()).then(month)]
    nearest = text.clear(len(text)).cast(pl.Float64)
    for way in ways:
        found = text.to_frame().select(pl.when(way.is_finite()).then(way)).to_series()
        if not found.null_count():
            return found
        nearest = min(nearest, found, key=pl.Series.null_count)
    return nearest


def _dashed(cell: pl.Expr) -> pl.Expr:
    """Dates with a dash between their parts, and the month's name in three English letters."""
    cell = cell.str.replace(_WEEKDAY, "").str.replace(r"([0-9])(?:st|nd|rd|th)\b", "${1}")
    cell = cell.str.replace_all(r"[-/.,' 年月日]+", "-").str.strip_chars("-")
    cell = cell.str.replace(r"([0-9])([a-z])", "${1}-${2}").str.replace(r"([a-z])([0-9])", "${1}-${2}")
    for month, spellings in _MONTHS.items():
        cell = cell.str.replace(rf"\b(?:{spellings})\b", month)
    return cell


def _dates(text: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """The cells' dates and times in the given order of day, month and year, or else in each."""
    dashed = pl.col("dashed")
    month = _strictly(dashed, "%b-%y")
    # Jan-26 is a month. Jan-01, Jan-02, Jan-03 are more likely days, of a year that is not given.
    month = pl.when(month.dt.year().n_unique() <= 2 * month.dt.month().n_unique()).then(month)
    readings = {
        name: pl.coalesce(*(_strictly(dashed, pattern) for pattern in (*_PLAIN, *_ORDERS[name])), month)
        for name in ([order] if order else _ORDERS)
    }
    cells = pl.DataFrame({"day": mapped(text, pl.first().str.replace(_CLOCK, ""))})
    days = cells.unique().with_columns(dashed=_dashed(pl.col("day"))).select("day", **readings)
    dates, clock = cells.join(days, on="day", how="left", maintain_order="left"), _time_of_day(text)
    return {name: dates[name] + clock for name in readings}


def _time_of_day(text: pl.Series) -> pl.Series:
    """The time since midnight in UTC, or 0 where a cell has none."""
    hour, minute, second, zone, rest = (
        pl.col(part).cast(pl.Float64).fill_null(0) for part in ("hour", "minute", "second", "zone", "rest")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    offset = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (60 * zone + rest)
    seconds = 60 * (60 * hour + minute - offset) + second
    parts = mapped(text, pl.first().str.extract_groups(_CLOCK)).struct.unnest()
    return parts.select(pl.duration(microseconds=(1e6 * seconds).round().cast(pl.Int64))).to_series()


def _strictly(dashed: pl.Expr, pattern: str) -> pl.Expr:
    """Parse only cells that have the digits that `pattern` names, so that 1-2-26 is not in the year 1."""
    shape = pattern.replace("%Y", "[0-9]{4}").replace("%y", "[0-9]{2}").replace("%b", "[a-z]{3}")
    shape = shape.replace("%m", "[0-9]{1,2}").replace("%d", "[0-9]{1,2}")
    return _parsed(pl.when(dashed.str.contains(f"^{shape}$")).then(dashed), pattern)


def _parsed(cell: pl.Expr, pattern: str) -> pl.Expr:
    if re.search("%[mbB]", pattern) and not re.search("%-?[de]", pattern):  # a month is its first day
        cell, pattern = cell + " 01", pattern + " %d"
    return cell.str.to_datetime(pattern, strict=False)
