"""The sheets and files that hold the wanted figures, and how each is laid out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from bestpoint.files import roles
from bestpoint.files.across import Across, find_across
from bestpoint.files.headers import (
    Wanted,
    column_names,
    count_wanted,
    header_position,
    is_obvious,
    plain_name,
)
from bestpoint.files.table import Page, Table

PERIOD = "period"  # what the column of times is called where the periods run across


@dataclass(frozen=True, eq=False)
class Part:
    """A page with its header found. A figure is a kind of number, such as the actuals or one forecast."""

    page: Page
    position: int
    across: Across | None = None
    amount: int | None = None  # the one column of numbers, where the page's title says what they are

    @classmethod
    def of(cls, page: Page, wanted: Sequence[Wanted], others: Sequence[Wanted]) -> "Part":
        """The reading with the most `wanted` figures. The `others` help to find the header."""
        long = cls(page, header_position(page.name, page.head, [*wanted, *others]))
        header = page.head[long.position]
        count = count_wanted(header, wanted)
        amounts = Wanted("", None, roles.AMOUNT).positions(header)
        if (
            not count
            and len(amounts) == 1
            and is_obvious(header, roles.TIME)
            and count_wanted([_without_year(page.title)], wanted)
        ):
            return cls(page, long.position, amount=amounts[0])
        within = (long.position + 2 if count else len(page.head)) if page.typed_by_hand else 1
        if across := find_across(page, wanted, within):
            wide = cls(page, across.position, across)
            found = count_wanted(across.figures(page), wanted)
            if found > count or (
                found == count and (not wide.is_named_by_title if count else len(across.headings) > 2)
            ):
                return wide
        return long

    @property
    def table(self) -> Table:
        return self.page.table(self.position)

    @property
    def is_named_by_title(self) -> bool:
        if self.across is None:
            return self.amount is not None
        return self.across.figure_column is None and not self.across.has_figure_headings

    @cached_property
    def names(self) -> list[str]:
        """Those of `table`, without reading it."""
        header = self.page.head[self.position]
        return column_names(header) if self.page.typed_by_hand else list(header)

    @cached_property
    def figures(self) -> list[str]:
        if self.is_named_by_title:
            return [_without_year(self.page.title)]
        if self.across is None:
            return self.names
        if self.across.figure_column is None:
            return self.across.figures(self.page)
        return self.figure_of_row.drop_nulls().unique(maintain_order=True).to_list()

    @cached_property
    def figure_of_row(self) -> pl.Series:
        """The figure column, with one spelling for names that differ only in case or spacing."""
        assert self.across and self.across.figure_column is not None
        names = self.table.column(pl.nth(self.across.figure_column).cast(pl.String))
        distinct = names.drop_nulls().unique(maintain_order=True).to_list()
        firsts = {plain_name(name): name.strip() or None for name in reversed(distinct)}
        return names.replace(distinct, [firsts[plain_name(name)] for name in distinct])

    @cached_property
    def columns(self) -> list[str]:
        """The columns that say something about a whole row."""
        taken = {self.amount} if self.across is None else {*self.across.headings, self.across.figure_column}
        return [name for position, name in enumerate(self.names) if position not in taken]

    @property
    def keys(self) -> list[str]:
        """The columns that may tell the rows apart. Right of the first period stand totals and remarks."""
        end = min(self.across.headings) if self.across else len(self.names)
        return [name for name in self.names[:end] if name in self.columns]

    def holds_words(self, name: str) -> bool:
        position = self.names.index(name)
        cells = [cell for row in self.page.head[self.position + 1 :] for cell in row[position : position + 1]]
        return any(cells) and not any(re.match(r"\W*\d", cell) for cell in cells)

    @property
    def year(self) -> str | None:
        """The year in the page's title."""
        found = re.search(_YEAR, self.page.title)
        return found[0] if found else None

    @property
    def layout(self) -> str:
        if self.across is None:
            return "a row for each forecast"
        if self.across.figure_column is not None:
            return f'periods across, figures named in "{self.names[self.across.figure_column]}"'
        return "periods across" + (", figures named in the header" if self.across.has_figure_headings else "")


_YEAR = r"(?i)(?:fy ?)?(?<![0-9])20[0-9]{2}(?![0-9])(?:年度)?"


def _without_year(title: str) -> str:
    return re.sub(_YEAR, "", title).strip(" _-年") or title


def choose_parts(parts: Sequence[Part], wanted: Sequence[Wanted]) -> list[Part]:
    """The sheets that hold the most of the wanted figures, and then those that hold most of the rest."""
    chosen: list[Part] = []
    missing = list(wanted)
    while missing:
        held = [[column for column in missing if column.positions(part.figures)] for part in parts]
        if not (most := max(held, key=len)):
            break
        chosen += [part for part, columns in zip(parts, held, strict=True) if columns == most]
        missing = [column for column in missing if column not in most]
    return [part for part in parts if part in chosen] or list(parts)
