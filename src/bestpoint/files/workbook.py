"""Read a sheet of an Excel workbook."""

import io
from collections.abc import Sequence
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
from bestpoint.files.headers import HEADER_WITHIN, Wanted, column_names, count_wanted, header_position
from bestpoint.files.table import Sheet, Table
from bestpoint.wording import listed

MOST_CELLS = 100_000_000


def read_workbook(name: str, content: bytes, wanted: Sequence[Wanted], sheet_name: str | None) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _named(name, book, sheet_name) if sheet_name else _holding(name, book, wanted)
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). Save it as xlsx, with no password."
        ) from None
    if len(book.sheet_names) > 1:
        name = f'{name}, sheet "{sheet.name}"'
    rows = _rows(name, sheet)
    position = header_position(name, _texts(rows[:HEADER_WITHIN]), wanted)
    header, body = [cell_text(cell) for cell in rows[position]], rows[position + 1 :]
    columns = {
        column: [cell_text(row[i]) or None for row in body] for i, column in enumerate(column_names(header))
    }
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top > position and left == right and top < len(rows) and left < len(header):
            # A label merged down several rows belongs to each of them.
            cells, first = list(columns.values())[left], top - position - 1
            span = slice(first, first + bottom - top + 1)
            cells[span] = [cells[first]] * len(cells[span])
    frame = pl.LazyFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Table(
        name, frame, header, _texts(rows[:position]), sheet=Sheet(sheet.name, rows[: position + 1], body)
    )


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


def _named(name: str, book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for title in book.sheet_names:
        if title.strip().casefold() == wanted.strip().casefold():
            return book.get_sheet_by_name(title, load_merged_cells=True)
    raise InputError(f'{name} has no sheet "{wanted}". Its sheets are {listed(book.sheet_names)}.')


def _holding(name: str, book: CalamineWorkbook, wanted: Sequence[Wanted]) -> CalamineSheet:
    """The one visible sheet whose header has the most wanted names."""
    found: dict[str, int] = {}
    sheets: dict[str, CalamineSheet] = {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = sheets[about.name] = book.get_sheet_by_name(about.name, load_merged_cells=True)
            if head := _texts(_rows(name, sheet, HEADER_WITHIN)):
                found[about.name] = max(count_wanted(row, wanted) for row in head)
    if not found:
        raise InputError(f"{name} is empty.")
    best = [title for title, count in found.items() if count == max(found.values())]
    if len(best) > 1:
        raise InputError(f"{name}: the table could be on sheet {listed(best)}. Choose one with --sheet NAME.")
    return sheets[best[0]]
