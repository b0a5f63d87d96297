"""The sheets and files that hold the wanted figures, and how each is laid out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
)
from bestpoint.files.table import Page, Table
from bestpoint.header_words import matching_names, plain_name

PERIOD = "period"  # what the column of times is called where the periods run across
MOST_FIGURES = 200  # that one column may name


@dataclass(frozen=True, eq=False)
class Part:
    """A page with its header found. A figure is a kind of number, such as the actuals or one forecast."""

    page: Page
    position: int
    across: Across | None = None
    amount: int | None = None  # the one column of numbers, where something else says what they are
    kind: int | None = None  # the column that says so for each row; without it, the page's title does

    @classmethod
    def of(cls, page: Page, wanted: Sequence[Wanted], others: Sequence[Wanted]) -> "Part":
        """The reading with the most `wanted` figures. The `others` help to find the header."""
        long = cls(page, header_position(page.name, page.head, [*wanted, *others]))
        header = page.head[long.position]
        count = count_wanted(header, wanted)
        amounts = matching_names(header, roles.AMOUNT)
        down = long
        if len(amounts) == 1 and count < len(wanted) and not is_obvious(header, [*roles.ACTUAL, *roles.PRED]):
            kind = _kind_column(long, wanted)
            down = long if kind is None else replace(long, amount=amounts[0], kind=kind)
        if (
            not count
            and len(amounts) == 1
            and is_obvious(header, roles.TIME)
            and count_wanted([_without_year(page.title)], wanted)
            and count_wanted(down.figures, wanted) < 2
        ):
            return replace(long, amount=amounts[0])
        within = (long.position + 2 if count else len(page.head)) if page.typed_by_hand else 1
        if across := find_across(page, wanted, within):
            wide = cls(page, across.position, across)
            found = count_wanted(across.figures(page), wanted)
            if found > count or (
                found == count and (not wide.is_named_by_title if count else len(across.headings) > 2)
            ):
                return wide
        return down

    @cached_property
    def table(self) -> Table:
        table = self.page.table(self.position)
        if self.across is None:
            return table
        return replace(table, cells=table.cells.rename(dict(zip(table.names, self.names, strict=False))))

    @property
    def figure_column(self) -> int | None:
        """The column that names each row's figure."""
        return self.across.figure_column if self.across else self.kind

    @property
    def is_named_by_title(self) -> bool:
        if self.across is None:
            return self.amount is not None and self.kind is None
        return self.across.figure_column is None and not self.across.has_figure_headings

    @cached_property
    def names(self) -> list[str]:
        """Those of `table`, without reading it."""
        header = self.across.header(self.page) if self.across else self.page.head[self.position]
        return column_names(header) if self.page.typed_by_hand else list(header)

    @cached_property
    def figures(self) -> list[str]:
        if self.is_named_by_title:
            return [_without_year(self.page.title)]
        if self.figure_column is None:
            return self.across.figures(self.page) if self.across else self.names
        named = self.figure_of_row.drop_nulls().unique(maintain_order=True).to_list()
        return named if self.across else [*named, *self.columns]

    @cached_property
    def figure_of_row(self) -> pl.Series:
        """The figure column, with one spelling for names that differ only in case or spacing."""
        assert self.figure_column is not None
        names = self.table.column(pl.nth(self.figure_column).cast(pl.String))
        distinct = names.drop_nulls().unique(maintain_order=True).to_list()
        firsts = {plain_name(name): name.strip() or None for name in reversed(distinct)}
        return names.replace(distinct, [firsts[plain_name(name)] for name in distinct])

    @cached_property
    def columns(self) -> list[str]:
        """The columns that say something about a whole row."""
        taken = {self.amount, self.figure_column, *(self.across.headings if self.across else ())}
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
        if self.figure_column is not None:
            shape = "periods across" if self.across else "a row for each number"
            return f'{shape}, figures named in "{self.names[self.figure_column]}"'
        if self.across is None:
            return "a row for each forecast"
        return "periods across" + (", figures named in the header" if self.across.has_figure_headings else "")


_YEAR = r"(?i)(?:fy ?)?(?<![0-9])20[0-9]{2}(?![0-9])(?:年度)?"


def _without_year(title: str) -> str:
    return re.sub(_YEAR, "", title).strip(" _-年") or title


def _kind_column(part: Part, wanted: Sequence[Wanted]) -> int | None:
    """The column that says which figure each row holds. Under any other header, one such word is chance."""
    if part.table.streamed:  # its rows could not be paired in parts
        return None
    for position, (name, dtype) in enumerate(part.table.cells.collect_schema().items()):
        if dtype in (pl.String, pl.Categorical, pl.Enum):
            labels = part.table.column(pl.col(name).drop_nulls().unique().head(MOST_FIGURES + 1)).to_list()
            needed = 0 if is_obvious([name], roles.FIGURE) else 1 if is_obvious([name], roles.KIND) else 2
            if 0 < len(labels) <= MOST_FIGURES and count_wanted(labels, wanted) >= needed:
                return position
    return None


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
