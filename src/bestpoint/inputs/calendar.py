"""The day that one piece of text names: a date, a month, a quarter or a week, as people type them."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

EPOCH = datetime.date(1970, 1, 1).toordinal()
SECONDS_PER_DAY = 86_400
JAPANESE_FISCAL_START = 4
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
    r" ?([ap]m)? ?(?:z|utc|([+-])([0-9]{2}):?([0-9]{2})?)?$"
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
_FIELDS = {
    "Y": "(?P<year>[0-9]{4})",
    "y": "(?P<year>[0-9]{2})",
    "m": "(?P<month>[0-9]{1,2})",
    "b": r"(?P<month>[^\W\d]+)",
    "d": "(?P<day>[0-9]{1,2})",
}
_DATES = {
    order: [re.compile("-".join(_FIELDS[field] for field in layout)) for layout in layouts]
    for order, layouts in ORDERS.items()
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


def day_of(text: str, order: str) -> float | None:
    """Days since 1970 in UTC at which the date, moment or named period starts."""
    clock = _CLOCK.search(text)
    day = _whole_day(text[: clock.start()] if clock else text, order)
    return day + _seconds(clock) / SECONDS_PER_DAY if clock and day is not None else day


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
        return (
            _days(datetime.date.fromisocalendar, year, 1, 1, plus=7 * (part - 1)) if 0 <= part <= 53 else None
        )
    if unit == "period" and 12 < part <= 16:  # accounts may close a year in extra periods
        return _days(datetime.date, year, 12, part)
    return _days(datetime.date, year, 1 + (part - 1) * {"half": 6, "quarter": 3, "period": 1}[unit], 1)


@lru_cache(maxsize=4096)  # many moments share a day
def _whole_day(text: str, order: str) -> float | None:
    dashed = _dashed(text)
    if fiscal := re.fullmatch(r"([0-9]{4})-度-([0-9]{1,2})", dashed):
        year, month = map(int, fiscal.groups())
        return _days(datetime.date, year + (month < JAPANESE_FISCAL_START), month, 1)
    for pattern in _DATES[order]:
        if found := pattern.fullmatch(dashed):
            name, day = found["month"], int(found.groupdict().get("day", 1))
            month = int(name) if name.isdecimal() else MONTHS.get(name, 0)
            if (days := _days(datetime.date, _year(found["year"]), month, day)) is not None:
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


def _days(make: Callable[[int, int, int], datetime.date], *parts: int, plus: int = 0) -> float | None:
    try:
        return make(*parts).toordinal() - EPOCH + plus
    except ValueError:
        return None


def _seconds(clock: re.Match[str]) -> float:
    """Seconds from midnight in UTC."""
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return 60 * (60 * hours + int(minute) - offset) + float(second or 0)
