"""Read the sheets of a workbook."""

import io
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bestpoint.errors import InputError
from bestpoint.files.headers import HEADER_WITHIN, column_names
from bestpoint.files.package import Package
from bestpoint.files.table import Page, Sheet, Table
from bestpoint.wording import listed

MOST_CELLS = 100_000_000


def open_workbook(name: str, content: bytes, chosen: Sequence[str]) -> list[Page]:
    """The `chosen` sheets, or else all that are visible and hold something."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [_own_spelling(name, book, title) for title in chosen] or [
            about.name
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
        sheets = [
            book.get_sheet_by_name(title, load_merged_cells=not _is_ods(content))
            for title in dict.fromkeys(titles)
        ]
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). Save it as xlsx, with no password."
        ) from None
    pages = []
    for sheet in sheets:
        place = f'{name}, sheet "{sheet.name}"' if len(book.sheet_names) > 1 else name
        if head := _texts(_rows(place, sheet, HEADER_WITHIN)):
            table = cache(partial(_table, place, content, sheet))
            pages.append(Page(place, sheet.name, head, table, workbook=name))
    if not pages:
        raise InputError(f"{name} is empty.")
    return pages


def _table(name: str, content: bytes, sheet: CalamineSheet, position: int) -> Table:
    rows = _rows(name, sheet)
    header, body = [cell_text(cell) for cell in rows[position]], rows[position + 1 :]
    columns = {
        column: [cell_text(row[i]) or None for row in body] for i, column in enumerate(column_names(header))
    }
    cells = list(columns.values())
    for (top, left), (bottom, _) in () if _is_ods(content) else sheet.merged_cell_ranges:
        if position < top < len(rows) and left < len(header):
            # A label merged down several rows belongs to each of them.
            span = slice(top - position - 1, bottom - position)
            cells[left][span] = cells[left][span][:1] * len(cells[left][span])
    frame = pl.LazyFrame(columns, schema=dict.fromkeys(columns, pl.String))
    package = Package.of(content)
    uncalculated = package.uncalculated(sheet.name) if package else {}
    own = Sheet(sheet.name, rows[: position + 1], body, content, uncalculated)
    return Table(name, frame, header, _texts(rows[:position]), sheet=own)


def _is_ods(content: bytes) -> bool:
    """An OpenDocument file starts with its type. Calamine cannot tell its merged cells."""
    return b"opendocument" in content[:100]


def cell_text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(cell)


def _texts(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows]


def _rows(name: str, sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    if sheet.total_height * sheet.total_width > MOST_CELLS:
        raise InputError(f"{name} spans more than {MOST_CELLS:,} cells. Save the table alone, or as CSV.")
    return list(sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True))


def _own_spelling(name: str, book: CalamineWorkbook, wanted: str) -> str:
    for title in book.sheet_names:
        if title.strip().casefold() == wanted.strip().casefold():
            return title
    raise InputError(f'{name} has no sheet "{wanted}". Its sheets are {listed(book.sheet_names)}.')
