"""A file's table, with every cell as it was typed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from bestpoint.errors import Answers, InputError, RowError
from bestpoint.questions import ask
from bestpoint.roles import Wanted
from bestpoint.wording import counted, listed

Frame = pl.DataFrame | pl.LazyFrame
SHEET_ROWS = 1_048_576


@dataclass(frozen=True)
class CsvStyle:
    separator: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"
    quote: str | None = '"'


@dataclass(frozen=True)
class Sheet:
    """What a worksheet knows beyond its cells' text."""

    name: str
    typed_rows: Callable[[], Sequence[Sequence[Any]]]  # from the sheet's first, each cell in its own type
    numbers: pl.DataFrame  # of the same rows: those stored as numbers, and NaN where a merged cell goes on
    workbook: bytes = field(repr=False)  # the whole file
    formulas: Mapping[int, str | None]  # by column that has any: the first, if none has a stored result
    counts_from_1904: bool


@dataclass(frozen=True)
class Table:
    """`cells` holds every row below the header, empty ones too. They are all text, except in Parquet."""

    name: str
    cells: pl.LazyFrame
    header: Sequence[str]
    titles: Sequence[Sequence[str]] = ()  # the rows above the header
    csv: CsvStyle | None = None
    sheet: Sheet | None = None
    streamed: bool = False  # too large to hold in memory

    @property
    def names(self) -> list[str]:
        """The header made fit for a frame: trimmed, with no blank and no repeat."""
        return self.cells.collect_schema().names()

    @property
    def typed_by_hand(self) -> bool:
        return self.csv is not None or self.sheet is not None

    def find(self, wanted: Wanted) -> str:
        """The name in `cells` of a column that the user has named."""
        if len(wanted.positions(self.header)) > 1:
            raise InputError(f'{self.name} has several columns "{wanted.name}". Rename all but one.')
        return str(wanted.find(self.names, self.described))

    @property
    def described(self) -> str:
        """Its name, with an encoding that may have garbled it."""
        is_plain = self.csv is None or self.csv.encoding.startswith("utf")
        return self.name if is_plain or not self.csv else f"{self.name} (read as {self.csv.encoding})"

    def column(self, expression: pl.Expr) -> pl.Series:
        return self.cells.select(expression).collect().to_series()

    def place(self, position: int) -> str:
        """Where a person finds the row at this position of `cells`."""
        if not self.typed_by_hand:
            return f"row {position + 1}"
        row = len(self.titles) + 2 + position
        if self.sheet:
            return f"row {row}"
        row += sum(cell.count("\n") for cells in (*self.titles, self.header) for cell in cells)
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n").sum())
        return f"line {row + self.cells.head(position).select(breaks).collect().item()}"

    def describe(self, error: RowError) -> str:
        """Reword an error about positions of `cells` for someone who is looking at the file."""
        where = "" if error.row is None else f" on {self.place(error.row)}"
        if error.count > 1 or not where:
            rows = counted(error.count, "row")
            where = f" in {rows}, first{where}" if where else f" in {rows}"
        advice = "" if error.answers else error.advice
        subject = f'column "{error.column.strip()}"' if error.column else "a value"
        return f"{self.name}: {subject} {error.problem}{where}. {advice}".rstrip()

    def refusal(self, error: RowError) -> InputError:
        return ask(self.describe(error), *error.answers or ("", ()))


@dataclass(frozen=True, eq=False)
class Page:
    """A sheet, or a file that has no sheets, before its header is known."""

    name: str
    title: str  # the sheet's name, or else the file's without its ending
    head: Sequence[Sequence[str]]  # the first rows
    table: Callable[[int], Table]  # the table whose header is that row of `head`
    typed_by_hand: bool = True
    workbook: str | None = None  # the name of a sheet's file

    @property
    def caption(self) -> str:
        """Its title; or its file's, for a workbook's only sheet if that has a name such as "Sheet1"."""
        is_unnamed = self.name == self.workbook and re.fullmatch(r"\D+1", self.title)
        return Path(self.name).stem if is_unnamed else self.title


def names_of(pages: Sequence[Page]) -> str:
    """Several pages in few words, naming each workbook once."""
    files: dict[str, list[Page]] = {}
    for page in pages:
        files.setdefault(page.workbook or page.name, []).append(page)
    if len(files) > 3:
        return f"{len(files)} files, {pages[0].name} to {pages[-1].name}"
    return " and ".join(
        f"{file}, sheets {listed([page.title for page in own])}" if own[1:] else own[0].name
        for file, own in files.items()
    )


def mapped(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression in `pl.first()` over one column. Unlike a method of the series, it uses every core."""
    return column.to_frame().lazy().select(expression).collect().to_series()


def cell_error(text: pl.Series, faulty: pl.Series, problem: str, advice: str | Answers) -> RowError:
    """The error for the `faulty` cells of a column. `{}` in `problem` stands for the first of them."""
    positions = faulty.arg_true()
    cell = " ".join(str(text[positions[0]]).split())
    shown = cell if len(cell) <= 40 else cell[:37] + "..."
    way_out = (advice, None) if isinstance(advice, str) else ("", advice)
    return RowError(text.name, problem.format(f'"{shown}"'), len(positions), positions[0], *way_out)
