"""The sheets and files that hold the wanted figures, and how each is laid out."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

from bestpoint import roles
from bestpoint.files.layout.across import Across, find_across, find_items_across
from bestpoint.files.read.headers import column_names, count_wanted, header_position
from bestpoint.files.read.table import SHEET_ROWS, Page, Table
from bestpoint.inputs.calendar.headings import (
    LAG_LABEL,
    period_within,
    stamp_of,
    year_within,
)
from bestpoint.roles import Wanted, is_obvious, matching_names, plain_name

PERIOD = "period"  # what the column of times is called where the periods run across
ITEM = "item"  # and that of the items, where they do
MOST_FIGURES = 200  # that one column may name


@dataclass(frozen=True, eq=False)
class Part:
    """A page with its header found. A figure is a kind of number, such as the actuals or one forecast."""

    page: Page
    position: int
    across: Across | None = None
    amount: int | None = None  # the one column of numbers, where something else says what they are
    kind: int | None = None  # the column that says so for each row; without it, the page's title does
    figure: str | None = None  # in place of the title

    @classmethod
    def of(cls, page: Page, wanted: Sequence[Wanted], others: Sequence[Wanted]) -> "Part":
        """The reading with the most `wanted` figures. The `others` help to find the header."""
        long = cls(page, header_position(page.name, page.head, [*wanted, *others]))
        header = page.head[long.position]
        count = count_wanted(header, wanted)
        is_named = any(column.name and len(column.positions(header)) == 1 for column in wanted)
        items = find_items_across(page, long.position)
        is_plain = is_named or len(wanted[-1].positions(header)) == 1
        if items and (items.position > long.position or not is_plain):
            return cls(page, items.position, items)
        amounts = matching_names(header, roles.AMOUNT) or [long.names.index(name) for name in long.sizes]
        down = long
        if len(amounts) == 1 and count < len(wanted) and not is_obvious(header, [*roles.ACTUAL, *roles.PRED]):
            kind = _kind_column(long, wanted)
            down = long if kind is None else replace(long, amount=amounts[0], kind=kind)
            # The name of its one column of numbers may have been given for the same column in another file.
            is_free = not count or len(long.sizes) == 1
            is_titled = count_wanted([long.title], wanted) and (is_obvious(header, roles.TIME) or long.stamp)
            if is_free and is_titled and count_wanted(down.figures, wanted) < 2:
                return replace(long, amount=amounts[0])
        within = (long.position + 2 if count == len(wanted) else len(page.head)) if page.typed_by_hand else 1
        if across := find_across(page, wanted, within):
            wide = cls(page, across.position, across)
            found = count_wanted(across.figures(page), wanted)
            # One date below the header is a cell of data, whatever the page is called.
            is_data = wide.is_named_by_title and len(across.headings) < 2 and across.position > long.position
            if (found > count and not is_data) or (
                found == count and (not wide.is_named_by_title if count else len(across.headings) > 2)
            ):
                return wide
        return down

    def without_waterfall(self, wanted: Sequence[Wanted]) -> list["Part"]:
        """Two parts, if one column has "Actual" on some rows and a snapshot or lag on the others."""
        column = self.figure_column
        labels = [] if column is None else [name for name in self.figures if name not in self.columns]
        actuals = [labels[position] for position in wanted[-1].positions(labels)] if wanted[1:] else []
        dated = {label: stamp for label in labels if (stamp := stamp_of(label))}
        issues = [label for label in labels if label in dated or re.match(LAG_LABEL, label)]
        others = [label for label in labels if label not in issues]
        has_forecast = wanted[0].name or wanted[0].positions(others)
        if has_forecast or len(actuals) != 1 or len(issues) < max(2, len(others)):
            return [self]
        table = self.only_rows_of(issues, self.keys)
        table = replace(table, cells=table.cells.with_columns(pl.nth(column or 0).replace(dated)))
        across = self.across and replace(self.across, figure_column=None)
        page = replace(self.page, table=lambda _: table)
        return [self, replace(self, page=page, across=across, kind=None, figure="Forecast")]

    def only_rows_of(self, figures: Sequence[str], keys: Sequence[str]) -> Table:
        """The table with no numbers for other figures, and with an item's labels on all its rows."""
        is_wanted = pl.lit(self.figure_of_row.is_in(figures))
        numbers = [
            self.names[column] for column in (self.across.headings if self.across else [self.amount or 0])
        ]
        cells = self.table.cells.with_columns(pl.when(is_wanted).then(pl.col(name)) for name in numbers)
        if keys and self.page.typed_by_hand:
            items = [key for key in keys if is_obvious([key], roles.SERIES)] or keys
            is_labelled = pl.any_horizontal(pl.col(items).str.contains(r"\S")).fill_null(False)
            labelled_row = pl.when(is_labelled).then(pl.int_range(pl.len())).fill_null(strategy="forward")
            cells = cells.with_columns(
                pl.col(key).replace("", None).fill_null(pl.col(key).gather(labelled_row)) for key in keys
            )
        return replace(self.table, cells=cells.collect().lazy())

    @property
    def has_periods_across(self) -> bool:
        return self.across is not None and not self.across.are_items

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
            return [self.title]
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

    def first_cells(self, name: str) -> pl.Series:
        return self.table.column(pl.col(name).head(SHEET_ROWS).drop_nulls().head(20))

    def holds_numbers(self, name: str) -> bool:
        """Whether a column does, if only further down, as the forecasts beside a long history do."""
        return name in self.sizes or _size_of(name, self.first_cells(name).to_list()) is not None

    @cached_property
    def sizes(self) -> dict[str, float]:
        """The columns whose first cells are mostly amounts, each with the logarithm of a typical one."""
        rows: Sequence[Sequence[Any]] = self.page.head[self.position + 1 :]
        rows = rows if self.page.typed_by_hand else self.table.cells.head(50).collect().rows()
        sizes = map(_size_of, self.names, zip_longest(*rows))
        return {name: size for name, size in zip(self.names, sizes, strict=False) if size is not None}

    @cached_property
    def stamp(self) -> str | None:
        """The month, or other period shorter than a year, in the name of the sheet or file."""
        file = Path(self.page.workbook or self.page.name)
        folder = file.parent.name if year_within(file.parent.name) else ""  # as in 2026/01.csv
        return stamp_of(self.page.title, file.stem, f"{folder} {file.stem}")

    @property
    def title(self) -> str:
        """The page's caption without its period."""
        return self.figure or (period_within(self.page.caption) or ("", ""))[1] or self.page.caption

    @property
    def year(self) -> str | None:
        return year_within(self.page.caption)

    @property
    def layout(self) -> str:
        if self.figure_column is not None:
            shape = "periods across" if self.across else "a row for each number"
            return f'{shape}, figures named in "{self.names[self.figure_column]}"'
        if self.across is None:
            return "a row for each forecast"
        if self.across.are_items:
            return "items across"
        return "periods across" + (", figures named in the header" if self.across.has_figure_headings else "")


_AMOUNT = r"[^\w]{0,3}([0-9]+(?:[, ][0-9]{3})*)(?:[.,][0-9]+)*(?:e[-+]?[0-9]+)?\D{0,4}"


def _size_of(name: str, cells: Sequence[Any]) -> float | None:
    texts = [text for cell in cells if cell is not None and (text := str(cell).strip())]
    digits = [re.sub(r"\D", "", match[1]) for text in texts if (match := re.fullmatch(_AMOUNT, text))]
    are_amounts = 2 * len(digits) > len(texts) and not is_obvious([name], roles.LABELS)
    return median(math.log1p(float(whole[:15])) for whole in digits) if are_amounts else None


def _kind_column(part: Part, wanted: Sequence[Wanted]) -> int | None:
    """The column that says which figure each row holds. Under any other header, one such word is chance."""
    if part.table.streamed:  # its rows could not be paired in parts
        return None
    for position, (name, dtype) in enumerate(part.table.cells.collect_schema().items()):
        if dtype in (pl.String, pl.Categorical, pl.Enum):
            labels = part.table.column(pl.col(name).drop_nulls().unique().head(MOST_FIGURES + 1)).to_list()
            says_so = is_obvious([name], [*roles.KIND, *roles.ISSUED])
            needed = 0 if is_obvious([name], roles.FIGURE) else 1 if says_so else 2
            if 0 < len(labels) <= MOST_FIGURES and count_wanted(labels, wanted) >= needed:
                return position
    return None


def choose_parts(parts: Sequence[Part], wanted: Sequence[Wanted]) -> list[Part]:
    """The sheets that hold the most of the wanted figures, and then those that hold most of the rest."""
    parts = [part for part in parts if part.across or part.sizes] or parts  # the others are prose
    chosen: list[Part] = []
    missing = list(wanted)
    while missing:
        held = [[column for column in missing if column.positions(part.figures)] for part in parts]
        if not (most := max(held, key=len)):
            break
        chosen += [part for part, columns in zip(parts, held, strict=True) if columns == most]
        missing = [column for column in missing if column not in most]
    return [part for part in parts if part in chosen] or list(parts)
