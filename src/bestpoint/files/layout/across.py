"""Headers in which the periods, or the items, run across the columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bestpoint import roles
from bestpoint.files.read.headers import count_wanted
from bestpoint.files.read.table import Page
from bestpoint.inputs.calendar.dates import is_date
from bestpoint.inputs.calendar.headings import EDGES, YEARS, are_consecutive, kind_of_period, period_within
from bestpoint.roles import Wanted, is_obvious

TIME_COLUMNS = 3  # such as a year, a week and an issue time
HEADER_ROWS = 4  # such as a year, a week, a date and a figure


class Cell(NamedTuple):
    """A header cell. One that is merged, or followed by blanks, stands for several columns."""

    row: int
    column: int
    text: str


@dataclass(frozen=True)
class Heading:
    """What the header says of one column. `figure`, such as "Actual", is in the cell `named_in`."""

    label: str  # the period or the item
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
    are_items: bool = False

    @property
    def has_figure_headings(self) -> bool:
        return next(iter(self.headings.values())).figure is not None

    def rank(self, page: Page, wanted: Sequence[Wanted]) -> tuple[int, ...]:
        """Its `wanted` figures, its columns and its distinct periods; and whether it names the labels."""
        periods = {(heading.label, heading.year) for heading in self.headings.values()}
        has_labels = is_obvious(page.head[self.position], [*roles.SERIES, *roles.FIGURE])
        return count_wanted(self.figures(page), wanted), len(self.headings), len(periods), has_labels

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
    """The best header among the first `within` rows."""
    best: Across | None = None
    best_rank: tuple[int, ...] = ()
    for position in range(min(within, len(page.head))):
        if best and best_rank[0] == len(wanted) and position > best.position + HEADER_ROWS:
            break
        for across in _readings(page, position):
            if (rank := across.rank(page, wanted)) > best_rank:
                best, best_rank = across, rank
    return best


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


def find_items_across(page: Page, position: int) -> Across | None:
    """A header on or below the row `position` with an actual and a forecast for each of several items."""
    for row in range(position, min(position + 2, len(page.head))):
        columns = {
            column: cells[-2:]
            for column, cells in _header_cells(page.head, row)
            if _has_letters(cells[-1].text)
        }
        found = Counter(
            item
            for cells in columns.values()
            if (item := roles.item_in(cells[-1].text) or roles.item_in(" ".join(cell.text for cell in cells)))
        )
        has_time = is_obvious(page.head[row], roles.TIME)  # then P1 and P2 are no periods
        items = [
            item for item, count in found.items() if count > 1 and (has_time or kind_of_period(item) is None)
        ]
        items.sort(key=len, reverse=True)
        headings = {column: x for column, cells in columns.items() if (x := _item_heading(cells, items))}
        # Beside more columns than a time needs, they are more likely kinds of quantity than items.
        if len(items) > 1 and headings and 0 < min(headings) <= TIME_COLUMNS:
            return Across(row, headings, are_items=True)
    return None


def _item_heading(cells: Sequence[Cell], items: Sequence[str]) -> Heading | None:
    """From one cell such as "Tea Actual", or from two that stand one above the other."""
    own = cells[-1]
    for item in items:
        others = [cell for cell in cells if cell.text != item]
        if len(cells) == 2 and len(others) == 1:
            return Heading(item, None, tuple(cells), others[0].text, others[0])
        name = own.text.strip(EDGES)
        if item != name and (name.startswith(item) or name.endswith(item)):
            return Heading(item, None, (own,), name.replace(item, "", 1).strip(EDGES), own)
    return None


def _header_cells(head: Sequence[Sequence[str]], position: int) -> Iterator[tuple[int, list[Cell]]]:
    """Each filled column of a row, with the cells that stand over it and then its own."""
    rows = range(max(0, position + 1 - HEADER_ROWS), position)
    above = [list(_spread(head[row], row, len(head[position]))) for row in rows]
    for column, text in enumerate(head[position]):
        if text.strip():
            yield (
                column,
                [*filter(None, (row[column] for row in above)), Cell(position, column, text.strip())],
            )


def _period_headings(head: Sequence[Sequence[str]], position: int) -> dict[int, Heading]:
    """The columns of the finest periods. A quarter or year among months holds their total."""
    below = next((row for row in head[position + 1 :] if any(row)), ())
    found: dict[int, dict[int, Heading]] = {}
    for column, cells in _header_cells(head, position):
        is_above_times = column < len(below) and is_date(below[column])  # then it is no header of theirs
        if not is_above_times and (heading := _heading(cells)):
            found.setdefault(kind_of_period(heading.label) or 0, {})[column] = heading
    for kind, headings in sorted(found.items()):
        periods = dict.fromkeys((heading.label, heading.year) for heading in headings.values())
        if kind < YEARS or are_consecutive([period for period, _ in periods]):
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
    within = period_within(own.text, at_an_end=True)
    if kind_of_period(own.text) is not None:
        named_in = next((cell for cell in reversed(above) if kind_of_period(cell.text) is None), None)
        period, figure = own.text, named_in and named_in.text
    elif within and _has_letters(within[1]):
        (period, figure), named_in = within, own
    elif above and kind_of_period(above[-1].text) is not None and _has_letters(own.text):
        period, figure, named_in = above[-1].text, own.text, own
    else:
        return None
    years = [cell.text for cell in above if kind_of_period(cell.text) == YEARS and cell.text != period]
    return Heading(period, years[-1] if years else None, tuple(cells), figure, named_in)


def _has_letters(text: str) -> bool:
    return bool(re.search(r"[^\W\d]", text))
