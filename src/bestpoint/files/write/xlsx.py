"""Write a table as a new workbook of values. Text stays text: none becomes a formula, a link or a number."""

import datetime
import io
import math
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

import polars as pl
import xlsxwriter

from bestpoint.errors import InputError
from bestpoint.files.read.table import SHEET_ROWS, Frame, Table
from bestpoint.files.read.workbook import cell_text

SHEET_COLUMNS, LONGEST_TEXT = 16_384, 32_767
EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits
TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_xlsx(file: IO[bytes], table: Table, read: Frame) -> None:
    """The number columns of `read` are written as numbers, however a CSV spelled them."""
    top = len(table.titles) + 1
    if top + table.column(pl.len()).item() > SHEET_ROWS or len(table.header) > SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns. Write .csv or .parquet."
        )
    with _new_workbook(file) as book:
        sheet = book.add_worksheet(table.sheet.name[:31] if table.sheet else None)
        formats = {kind: book.add_format({"num_format": code}) for kind, code in TIME_FORMATS.items()}
        sheet.set_column(0, len(table.header) - 1, 14)
        sheet.freeze_panes(top, 0)
        for row, cells in enumerate(_rows(table, read)):
            for column, cell in enumerate(cells):
                if cell is None or cell == "":
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif _is_number(cell):
                    sheet.write_number(row, column, cell)
                elif type(cell) in formats and not getattr(cell, "tzinfo", None):
                    sheet.write_datetime(row, column, cell, formats[type(cell)])
                elif len(text := cell_text(cell)) <= LONGEST_TEXT:
                    sheet.write_string(row, column, text)
                else:
                    raise InputError(
                        f"A cell in row {row + 1} is too long for a sheet. Write .csv or .parquet."
                    )


@contextmanager
def _new_workbook(file: IO[bytes]) -> Iterator[Any]:
    """XlsxWriter leaves its zip and its scratch files open if the disk fills, so neither touches `file`."""
    content = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch})
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # closes the zip while `content` is open
            raise error.args[0] from None
    file.write(content.getbuffer())


def _is_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and abs(float(cell)) < EXACT_BELOW


def _rows(table: Table, read: Frame) -> Iterator[Sequence[Any]]:
    cells = table.cells.collect()
    if table.sheet:
        rows, top = table.sheet.typed_rows(), len(table.titles)
        yield from (*rows[:top], (*rows[top], *table.header[len(rows[top]) :]))
        for typed, row in zip(rows[top + 1 :], cells.iter_rows(), strict=False):
            yield (*typed, *row[len(typed) :])
        return
    yield from (*table.titles, table.header)
    numbers = read.lazy().collect().head(len(cells))
    columns = [_with_numbers(column, numbers) if table.csv else column.to_list() for column in cells]
    yield from zip(*columns, strict=True)


def _with_numbers(column: pl.Series, read: pl.DataFrame) -> list[Any]:
    """A CSV's column, as numbers where it was read so, or if every cell would still look as typed."""
    if column.dtype != pl.String:
        return column.to_list()
    if read.schema.get(column.name) == pl.Float64:
        numbers = read[column.name]
    elif (
        column.str.contains(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?$") & (column.str.len_bytes() < 12)
    ).all():
        numbers = column.cast(pl.Float64)
    else:
        return column.to_list()
    return [text if number is None else number for text, number in zip(column, numbers, strict=True)]
