"""Periods whose year stands apart from them, and may be fiscal."""

import re
from collections.abc import Sequence

import numpy as np

from bestpoint import roles
from bestpoint.inputs.calendar.dates import JAPANESE_FISCAL_START, month_of, plain_text
from bestpoint.inputs.columns import Floats
from bestpoint.questions import ask
from bestpoint.roles import is_obvious

PERIODS_PER_YEAR = (4, 12, 13, 52, 53)
_YEAR = r"(?:fy ?)?(?P<year>(?:19|20)[0-9]{2}|(?<=fy)[0-9]{2})(?:\.0)?(?:年度?)?"
_PART = r"(?P<part>[^-/ ]+?)(?:\.0)?"


def counted_on(numbers: Floats) -> Floats:
    """Period numbers that start again at 1 with a new year, as 51, 52, 1, 2 do, as one rising count."""
    distinct = np.array(list(dict.fromkeys(numbers)))
    is_next = (np.diff(distinct) == 1) | ((distinct[1:] == 1) & np.isin(distinct[:-1], PERIODS_PER_YEAR))
    if not is_next.all():
        return numbers
    counts = dict(zip(distinct, distinct[0] + np.arange(len(distinct)), strict=True))
    return np.array([counts.get(number, number) for number in numbers])


def in_own_years(days: Floats) -> Floats:
    """A header's days, of which one may stand under its week's year, as 29 December does."""
    distinct = list(dict.fromkeys(days))
    for before, day, after in zip(distinct, distinct[1:], distinct[2:], strict=False):
        if 364 <= abs(day - (before + after) / 2) <= 367:
            days = np.where(days == day, (before + after) / 2, days)
    return days


def on_the_calendar(texts: Sequence[str], names: Sequence[str], first_month: int | None) -> list[str] | None:
    """Distinct texts as calendar periods, where only their columns' `names` or their order tells which."""
    if not 0 < len(texts) <= 10_000:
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
    start = first_month or _first_month(months, names, is_fiscal, "年度" in "".join([*names, plain[0]]))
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
    raise ask(
        f'"{names[0]}" and "{names[-1]}" hold a fiscal year and a month, and the rows do not show when that '
        "year begins.",
        "fiscal_start",
        {month: f"it begins with month {month}" for month in dict.fromkeys([months[0][1], 1, 4, 7, 10])},
    )
