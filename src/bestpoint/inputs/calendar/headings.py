"""Periods in a header cell or a file's name, where they may stand beside other words."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise

from bestpoint.inputs.calendar.dates import is_date, month_of, numbered_period, plain_text

FINE, QUARTERS, YEARS, NUMBERS = range(4)  # the kinds of period; days, weeks and months are fine
LAG_NUMBER = r"^[^0-9]*?[-+]?([0-9]{1,4})(?:\.0)?$"  # in a column of lags, whatever stands before it
LAG_LABEL = r"(?i)^(?:lag|horizon|ラグ|[hmntw])?[ _]?[-+]?[0-9]{1,3}$"  # such as 2, "Lag 2" or "M-2"
EDGES = " _-./:()[]\n"
_YEAR = r"(?:fy ?)?(?:19|20)[0-9]{2}(?:年度?)?|fy ?[0-9]{2}"
_COUNTED = r"(?:w|wk|week|kw|cw|m|month|p|period|q|h)[-. ]?[0-9]{1,2}|第?[0-9]{1,2}週"
_DIGITS = r"20[0-9]{2}(?:[0-4][0-9]|5[0-3])(?:[0-3][0-9])?|(?:0[1-9]|1[0-2])20[0-9]{2}"
_CUT = r"(?<![A-Za-zÀ-ÿ])(?=[A-Za-z])|(?<![0-9])(?=[0-9])|(?<=[0-9月週])(?![0-9])|\b|(?=_)"


@lru_cache(maxsize=4096)
def kind_of_period(text: str) -> int | None:
    """The kind of period that a whole text names, or None."""
    text = plain_text(text)
    if re.fullmatch(r"[0-9]{1,2}", text) or are_serials([text]):
        return NUMBERS
    if re.fullmatch(_YEAR, text):
        return YEARS
    is_week = re.search(r"(?<![0-9])20[0-9]{2}", text) and numbered_period(text, "week")
    if not (is_date(text) or month_of(text) or re.fullmatch(f"{_COUNTED}|{_DIGITS}", text) or is_week):
        return None
    return QUARTERS if re.search(r"(?<![a-z])(?:[qh]|qtr)(?![a-z])|半期", text) else FINE


@lru_cache(maxsize=4096)
def period_within(text: str, *, at_an_end: bool = False) -> tuple[str, str] | None:
    """The longest period in such as "Actual Jan" or "plan_2026-01_v2", and the words without it."""
    if len(text) > 80:
        return None
    cuts = sorted({0, len(text), *(cut.start() for cut in re.finditer(_CUT, text))})
    spans = [span for span in combinations(cuts, 2) if not at_an_end or span[0] == 0 or span[1] == len(text)]
    for start, end in sorted(spans, key=lambda span: -len(text[slice(*span)].strip(EDGES))):
        period = text[start:end].strip(EDGES)
        if kind_of_period(period) not in (None, NUMBERS):
            return period, f"{text[:start].strip(EDGES)} {text[end:].strip(EDGES)}".strip()
    return None


def stamp_of(*names: str) -> str | None:
    """A period shorter than a year in the first of the names that has one; with its year, if any has that."""
    found = [x[0] for x in map(period_within, names) if x and kind_of_period(x[0]) in (FINE, QUARTERS)]
    return max(found, key=lambda period: bool(re.search("[0-9]{4}", period)), default=None)


def year_within(name: str) -> str | None:
    found = re.search(r"(?i)(?:fy ?)?(?<![0-9])20[0-9]{2}(?![0-9])(?:年度)?", name)
    return found[0] if found else None


def are_serials(texts: Sequence[str]) -> bool:
    """Whether these are a spreadsheet's day numbers from about 2000 to 2050: dates that lost their format."""
    return bool(texts) and all(
        re.fullmatch(r"(?:3[5-9]|4[0-9]|5[0-4])[0-9]{3}(?:\.0)?", text) for text in texts
    )


def are_consecutive(periods: Sequence[str]) -> bool:
    """Whether bare numbers or years follow one another as periods do, and so are no row of data."""
    numbers = [int(re.sub(r"\.0$|[^0-9]", "", plain_text(period))) for period in periods]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if are_serials(periods):
        return len(periods) > 2 and (steps <= {28, 29, 30, 31} or steps == {7})
    return bool(steps) and steps <= {1, -11, -12, -51, -52}
