"""The day that one piece of text names: a date, a month, a quarter or a week, as people type them."""

import datetime
import re
import unicodedata
import zoneinfo
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile

EPOCH = datetime.date(1970, 1, 1).toordinal()
SECONDS_PER_DAY = 86_400
JAPANESE_FISCAL_START = 4
LEAP_YEAR = 2000  # in which a day with no year is placed
ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}  # the year before each one's first

_MONTH_NAMES = (
    "jan january januar janvier janv jän jänner enero ene gennaio gen janeiro januari sty styczeń янв январь",
    "feb february februar février févr fév febrero febbraio fevereiro fev februari lut luty фев февр февраль",
    "mar march märz mär mrz mars marzo março maart mrt marzec мар март",
    "apr april avril avr abril abr aprile kwi kwiecień апр апрель",
    "may mai mayo maggio mag maio mei maj май",
    "jun june juni juin junio giugno giu junho cze czerwiec июн июнь",
    "jul july juli juillet juil julio luglio lug julho lip lipiec июл июль",
    "aug august août agosto ago augustus sie sierpień авг август",
    "sep sept september septembre septiembre settembre set setembro wrz wrzesień сен сент сентябрь",
    "oct october oktober okt octobre octubre ottobre ott outubro out paź październik окт октябрь",
    "nov november novembre noviembre novembro lis listopad ноя нояб ноябрь",
    "dec december dezember dez décembre déc diciembre dic dicembre dezembro gru grudzień дек декабрь",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}

_EQUIVALENTS = str.maketrans("−년월일", "-年月日")
_CLOCK = re.compile(
    r"[ t]?(?<![0-9])([01]?[0-9]|2[0-4]):([0-5][0-9])(?::([0-6][0-9](?:\.[0-9]+)?))?"
    r" ?([ap]m)? ?(?:z|utc|gmt)? ?(?:([+-])([0-9]{1,2}):?([0-9]{2})?)?$"
)
_ORNAMENTS = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |\([月火水木金土日]\)"
    r"|(?<=[0-9])(?:st|nd|rd|th)\b|(?<=月)[度分]"
)
_YEAR = r"(?:fy|cy)?-?(?P<year>[0-9]{4}|[0-9]{2})(?:-?度)?"
_UNITS = {"q|qtr|t|四半期": "quarter", "h|半期": "half", "w|wk|cw|kw|week|週": "week", "m|p|period": "period"}

# Each layout of a date, with Y for four digits, y for two, m and d for one or two, and b for a month's name.
_CLEAR_LAYOUTS = ("Ymd", "Ym", "mY", "dbY", "bdY", "Ybd", "bY", "Yb", "dby", "bdy", "by")
ORDERS = {
    "day-first": (*_CLEAR_LAYOUTS, "dmY", "dmy"),
    "month-first": (*_CLEAR_LAYOUTS, "mdY", "mdy", "my"),
    "year-first": (*_CLEAR_LAYOUTS, "ymd", "ym", "yb"),
}
YEARLESS_ORDERS = {"day-month": ("db", "dm"), "month-day": ("bd", "md")}
_FIELDS = {
    "Y": "(?P<year>[0-9]{4})",
    "y": "(?P<year>[0-9]{2})",
    "m": "(?P<month>[0-9]{1,2})",
    "b": r"(?P<month>[^\W\d]+)",
    "d": "(?P<day>[0-9]{1,2})",
}
_DATES = {
    order: [re.compile("-".join(_FIELDS[field] for field in layout)) for layout in layouts]
    for order, layouts in (ORDERS | YEARLESS_ORDERS).items()
}
_PERIODS = [
    (re.compile(pattern.format(year=_YEAR, unit=f"(?:{units})", part="(?P<part>[0-9]{1,2})")), unit)
    for units, unit in _UNITS.items()
    for pattern in (
        "{year}-{unit}-{part}",
        "{unit}-{part}-{year}",
        "{year}-?第?-{part}-{unit}",
        "{part}-{unit}-{year}",
    )
]


def plain_text(text: str) -> str:
    """Text as the other functions take it: in lower case, with ASCII digits and single plain spaces."""
    if not text.isascii():
        text = re.sub("[\u200b-\u200f\ufeff]", "", unicodedata.normalize("NFKC", text)).translate(
            _EQUIVALENTS
        )
    return " ".join(text.replace("\0", "").lower().split())


def day_of(text: str, order: str, local: bool = False) -> float | None:
    """Days since 1970 at which the date, moment or named period starts: in UTC, or on the `local` clock."""
    clock = _CLOCK.search(text)
    day = _whole_day(text[: clock.start()] if clock else text, order)
    return day + _seconds(clock, local) / SECONDS_PER_DAY if clock and day is not None else day


def is_date(text: str) -> bool:
    """Whether a cell is a date that could not as well be an amount, as 12.5 could."""
    text = starts_of([plain_text(text)])[0]
    is_amount = re.fullmatch(r"[-+(]?[0-9]*(?:[., '][0-9]{3})*(?:[.,][0-9]*)?[-)]?", text)
    return not is_amount and any(day_of(text, order) is not None for order in _DATES)


def has_offset(text: str) -> bool:
    return bool((clock := _CLOCK.search(text)) and clock[5])


def names_a_week(text: str) -> bool:
    return any(unit == "week" and pattern.fullmatch(_dashed(text)) for pattern, unit in _PERIODS)


def starts_of(texts: Sequence[str]) -> Sequence[str]:
    """The starts, if all the texts are spans such as 2026-01-05/2026-01-11 or 2026-01-31 10:00-11:00."""
    if spans := _match_all(r"(.{8,}?)(?: - | to | ?[–~〜] ?|/(?=[0-9]{4}-))(.{8,})", texts):
        return [span[1] for span in spans]
    if spans := _match_all(r"(.+[ t]([0-9]{1,2}):([0-9]{2}))( ?[-–~〜] ?)([0-9]{1,2}):([0-9]{2})", texts):
        # An offset from UTC looks the same, but a place has two of those at most.
        minutes = {(60 * (int(x[5]) - int(x[2])) + int(x[6]) - int(x[3])) % (24 * 60) for x in spans}
        ends = {span.group(5, 6) for span in spans}
        if (
            spans[0][4] != "-"
            or len(ends) > 2
            or (len(minutes) == 1 and (len(ends) > 1 or 0 < max(minutes) <= 60))
        ):
            return [span[1] for span in spans]
    return texts


def _match_all(pattern: str, texts: Sequence[str]) -> list[re.Match[str]]:
    found = list(takewhile(bool, map(re.compile(pattern).fullmatch, texts)))
    return found if len(found) == len(texts) else []  # type: ignore[return-value]


def numbered_period(text: str, unit: str) -> float | None:
    """The start of a quarter or week that is given as a year and a bare number, such as 16.2026."""
    found = re.fullmatch(r"([0-9]{4})[-./: ]([0-9]{1,2})|([0-9]{1,2})[-./ ]([0-9]{4})", text)
    return found and period_start(int(found[1] or found[4]), unit, int(found[2] or found[3]))


def month_of(text: str) -> int | None:
    """The number of a month that is named with no year."""
    found = re.fullmatch(r"(1[0-2]|0?[1-9])月度?", text)
    return int(found[1]) if found else MONTHS.get(text.rstrip("."))


def period_start(year: int, unit: str, part: int) -> float | None:
    if unit == "week":
        return _week_start(year, part) if 0 <= part <= 54 and 1 < year < 9999 else None
    if unit == "period" and 12 < part <= 16:  # accounts may close a year in extra periods
        return _days(datetime.date, year, 12, part)
    return _days(datetime.date, year, 1 + (part - 1) * {"half": 6, "quarter": 3, "period": 1}[unit], 1)


def _week_start(year: int, week: int) -> float:
    """The Monday of an ISO week. A week that only another numbering has lies just before the next year."""
    first, following = (datetime.date.fromisocalendar(x, 1, 1).toordinal() - EPOCH for x in (year, year + 1))
    if week == 0:
        return first - 1
    monday = first + 7 * (week - 1)
    return monday if monday < following else following - 3 + (week - 53)


@lru_cache(maxsize=4096)  # many moments share a day
def _whole_day(text: str, order: str) -> float | None:
    dashed = _dashed(text)
    if fiscal := re.fullmatch(r"([0-9]{4})-度-([0-9]{1,2})", dashed):
        year, month = map(int, fiscal.groups())
        return _days(datetime.date, year + (month < JAPANESE_FISCAL_START), month, 1)
    if iso := re.fullmatch(r"([0-9]{4})-w-([0-9]{2})-?([1-7])", dashed):
        return _days(datetime.date.fromisocalendar, *map(int, iso.groups()))
    for pattern in _DATES[order]:
        if found := pattern.fullmatch(dashed):
            name, day = found["month"], int(found.groupdict().get("day", 1))
            month = int(name) if name.isdecimal() else MONTHS.get(name, 0)
            year = _year(found["year"]) if order in ORDERS else LEAP_YEAR
            if (days := _days(datetime.date, year, month, day)) is not None:
                return days
    for pattern, unit in _PERIODS:
        if found := pattern.fullmatch(dashed):
            return period_start(_year(found["year"]), unit, int(found["part"]))
    return None


def _dashed(text: str) -> str:
    """The numbers and words of a date with a dash between them, and an era's year as the common one."""
    if era := re.match(rf"({'|'.join(ERAS)}) ?(元|[0-9]{{1,2}})", text):
        text = f"{ERAS[era[1]] + int(era[2].replace('元', '1'))}{text[era.end() :]}"
    parts = re.findall(r"[0-9]+|[^-/.,:'_ 年月日0-9]+", _ORNAMENTS.sub("", text))
    return "-".join(parts)


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 70 else 1900)


def _days(make: Callable[[int, int, int], datetime.date], *parts: int) -> float | None:
    try:
        return make(*parts).toordinal() - EPOCH
    except ValueError:
        return None


def _seconds(clock: re.Match[str], local: bool) -> float:
    """Seconds from midnight."""
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return 60 * (60 * hours + int(minute) - (0 if local else offset)) + float(second or 0)


def zone_with_offset(offset: str) -> str:
    """The name of a zone that is always at such as +05:30, or else UTC."""
    wanted = datetime.datetime.strptime(offset, "%z").utcoffset()
    days = [datetime.datetime(year, month, 1) for year in range(2000, 2040, 4) for month in (1, 7)]
    names = sorted(zoneinfo.available_timezones(), key=lambda name: (not name.startswith("Etc/"), name))
    return next(
        (name for name in names if all(zoneinfo.ZoneInfo(name).utcoffset(day) == wanted for day in days)),
        "UTC",
    )


def pandas_periods(frequency: str) -> tuple[datetime.date, int, str] | None:
    """For such as "Q-MAR": the day on which period 0 starts, and a period's length in "mo" or "d"."""
    kind, _, last = frequency.partition("-")  # the month or weekday on which the year or week ends
    if kind == "W":
        return (
            datetime.date(1969, 12, 22 + ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].index(last)),
            7,
            "d",
        )
    month = MONTHS.get(last.lower(), 12)
    first = datetime.date(1969 + month // 12, month % 12 + 1, 1)
    return {"Y": (first, 12, "mo"), "Q": (first, 3, "mo"), "M": (first, 1, "mo"), "D": (first, 1, "d")}.get(
        kind
    )
