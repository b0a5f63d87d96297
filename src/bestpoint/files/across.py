"""Headers in which the periods run across the columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bestpoint.files import roles
from bestpoint.files.headers import Wanted, count_wanted, is_obvious
from bestpoint.files.periods import is_serial
from bestpoint.files.table import Page
from bestpoint.inputs import calendar

HEADER_ROWS = 3  # such as a year, a month and a figure
FINE, QUARTERS, YEARS, NUMBERS = range(4)  # kinds of period, of which the first that occurs is read
_EDGES = " _-./:()[]\n"
_YEAR = r"(?:fy ?)?(?:19|20)[0-9]{2}(?:年度?)?|fy ?[0-9]{2}"
_COUNTED = r"(?:w|wk|week|kw|cw|m|month|p|period|q|h)[-. ]?[0-9]{1,2}|第?[0-9]{1,2}週"


class Cell(NamedTuple):
    """A header cell. One that is merged, or followed by blanks, stands for several columns."""

    row: int
    column: int
    text: str


@dataclass(frozen=True)
class Heading:
    """What the header says of one column. `figure`, such as "Actual", is in the cell `named_in`."""

    period: str
    year: str | None
    cells: tuple[Cell, ...]
    figure: str | None = None
    named_in: Cell | None = None


@dataclass(frozen=True)
class Across:
    """The figures are named by the `headings`, by the `figure_column`, or else by the page's title."""

    position: int
    headings: dict[int, Heading]
    figure_column: int | None = None

    @property
    def has_figure_headings(self) -> bool:
        return next(iter(self.headings.values())).figure is not None

    def header(self, page: Page) -> list[str]:
        """The last header row, with the names of labels that stand in an upper one, as merged cells do."""
        first, header = min(self.headings), list(page.head[self.position])
        top = min(cell.row for cell in self.headings[first].cells if cell.column >= first)
        for row in reversed(page.head[top : self.position]):
            for column, cell in enumerate(row[:first]):
                header[column] = header[column] or cell
        return header

    def figures(self, page: Page) -> list[str]:
        """The figures' names, as far as the first rows show them."""
        if self.figure_column is not None:
            rows = page.head[self.position + 1 :]
            names = [
                cell.strip() for row in rows for cell in row[self.figure_column : self.figure_column + 1]
            ]
        else:
            names = [heading.figure or page.title for heading in self.headings.values()]
        return list(dict.fromkeys(filter(None, names)))


def find_across(page: Page, wanted: Sequence[Wanted], within: int) -> Across | None:
    """The header among the first `within` rows with the most `wanted` figures, then the most periods."""
    readings = (
        across for position in range(min(within, len(page.head))) for across in _readings(page, position)
    )
    return max(
        readings,
        key=lambda across: (count_wanted(across.figures(page), wanted), len(across.headings)),
        default=None,
    )


def _readings(page: Page, position: int) -> Iterator[Across]:
    headings = _period_headings(page.head, position)
    if not headings or (
        position and not any(map(any, page.head[position + 1 :]))
    ):  # a last row heads nothing
        return
    first = min(headings)
    named = {
        column: heading
        for column, heading in headings.items()
        if heading.named_in and heading.named_in.column >= first
    }
    if len(named) > len({heading.figure for heading in named.values()}):
        yield Across(position, named)
    if all(heading.named_in is None or heading.named_in.row < position for heading in headings.values()):
        bare = {column: replace(heading, figure=None, named_in=None) for column, heading in headings.items()}
        yield from (Across(position, bare, column) for column in reversed(range(1, first)))
        if not is_obvious(page.head[position][:first], roles.FIGURE):
            yield Across(position, bare)
        yield Across(position, bare, 0)


def _period_headings(head: Sequence[Sequence[str]], position: int) -> dict[int, Heading]:
    """The columns of the finest periods. A quarter or year among months holds their total."""
    above = [
        list(_spread(head[row], row, len(head[position])))
        for row in range(max(0, position + 1 - HEADER_ROWS), position)
    ]
    below = next((row for row in head[position + 1 :] if any(row)), ())
    found: dict[int, dict[int, Heading]] = {}
    for column, text in enumerate(head[position]):
        cells = [*filter(None, (row[column] for row in above)), Cell(position, column, text.strip())]
        is_above_times = column < len(below) and _is_date(
            below[column]
        )  # then this row is no header of theirs
        if text.strip() and not is_above_times and (heading := _heading(cells)):
            found.setdefault(_coarseness(heading.period) or 0, {})[column] = heading
    for coarseness, headings in sorted(found.items()):
        periods = list(dict.fromkeys(heading.period for heading in headings.values()))
        if coarseness < YEARS or _are_evenly_spaced(periods):  # bare numbers may be a row of data
            return headings
    return {}


def _spread(row: Sequence[str], number: int, width: int) -> Iterator[Cell | None]:
    cell = None
    for column in range(width):
        if column < len(row) and row[column].strip():
            cell = Cell(number, column, row[column].strip())
        yield cell


def _heading(cells: Sequence[Cell]) -> Heading | None:
    *above, own = cells
    if _coarseness(own.text) is not None:
        named_in = next((cell for cell in reversed(above) if _coarseness(cell.text) is None), None)
        period, figure = own.text, named_in and named_in.text
    elif split := _split(own.text):
        (figure, period), named_in = split, own
    elif above and _coarseness(above[-1].text) is not None and re.search(r"[^\W\d]", own.text):
        period, figure, named_in = above[-1].text, own.text, own
    else:
        return None
    years = [
        cell.text
        for cell in above
        if re.fullmatch(_YEAR, calendar.plain_text(cell.text)) and cell.text != period
    ]
    return Heading(
        period, years[-1] if years and not _is_date(period) else None, tuple(cells), figure, named_in
    )


@lru_cache(maxsize=4096)
def _split(text: str) -> tuple[str, str] | None:
    """The figure and the period in such as "Actual Jan" or "2026年1月実績". The longest period wins."""
    if len(text) > 60 or not re.search(r"[^\W\d]", text):
        return None
    cuts = [
        cut.start()
        for cut in re.finditer(
            r"(?<![A-Za-zÀ-ÿ])(?=[A-Za-z])|(?<![0-9])(?=[0-9])|(?<=[0-9月週])(?![0-9])|\b|(?=_)", text
        )
    ]
    halves = [(text[:cut].strip(_EDGES), text[cut:].strip(_EDGES)) for cut in cuts]
    for figure, period in sorted([*halves, *(pair[::-1] for pair in halves)], key=lambda pair: -len(pair[1])):
        if re.search(r"[^\W\d]", figure) and _coarseness(period) not in (None, NUMBERS):
            return figure, period
    return None


@lru_cache(maxsize=4096)
def _coarseness(text: str) -> int | None:
    """The kind of period that a header names, or None. Days, weeks and months are `FINE`."""
    text = calendar.plain_text(text)
    if re.fullmatch(r"[0-9]{1,2}", text) or is_serial([text]):
        return NUMBERS
    if re.fullmatch(_YEAR, text):
        return YEARS
    is_period = (
        _is_date(text)
        or calendar.month_of(text)
        or re.fullmatch(
            _COUNTED + r"|20[0-9]{2}(?:[0-4][0-9]|5[0-3])(?:[0-3][0-9])?|(?:0[1-9]|1[0-2])20[0-9]{2}", text
        )
        or (re.search(r"(?<![0-9])20[0-9]{2}", text) and calendar.numbered_period(text, "week"))
    )
    if not is_period:
        return None
    return QUARTERS if re.search(r"(?<![a-z])(?:[qh]|qtr)(?![a-z])|半期", text) else FINE


def _is_date(text: str) -> bool:
    """Whether the text is a date that could not as well be an amount, as 12.5 could."""
    text = calendar.plain_text(text)
    is_amount = re.fullmatch(r"[-+(]?[0-9]*(?:[., '][0-9]{3})*(?:[.,][0-9]*)?[-)]?", text)
    return not is_amount and any(calendar.day_of(text, order) is not None for order in calendar.ORDERS)


def _are_evenly_spaced(periods: Sequence[str]) -> bool:
    numbers = [int(re.sub(r"\.0$|[^0-9]", "", calendar.plain_text(period))) for period in periods]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if is_serial(periods):
        return len(periods) > 2 and (steps <= {28, 29, 30, 31} or steps == {7})
    return bool(steps) and steps <= {1, -11}
