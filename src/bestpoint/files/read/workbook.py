"""Read the sheets of a workbook."""

import datetime
import io
import math
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

import polars as pl
from lxml import etree
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bestpoint.errors import InputError
from bestpoint.files.read.headers import HEADER_WITHIN, column_names
from bestpoint.files.read.package import Package
from bestpoint.files.read.sheet_xml import NO_CELLS, SheetXml, column_letters, corners
from bestpoint.files.read.table import Page, Sheet, Table
from bestpoint.wording import listed

MOST_CELLS = 100_000_000
SPARSE_CELLS, SPARSEST = 2_000_000, 20  # a sheet that spans more cells must have one in so many filled
BATCH = 200_000  # cells that are Python's objects at a time


def open_workbook(name: str, content: bytes, chosen: Sequence[str]) -> list[Page]:
    """The `chosen` sheets, or else all that are visible and hold something."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [_own_spelling(name, book, title) for title in chosen] or [
            about.name
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
        pages = [_page(name, book, content, title) for title in dict.fromkeys(titles)]
    except (CalamineError, zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError) as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). Save it as xlsx, with no password."
        ) from None
    if not any(page.head for page in pages):
        raise InputError(f"{name} is empty.")
    return [page for page in pages if page.head]


def _page(file: str, book: CalamineWorkbook, content: bytes, title: str) -> Page:
    name = f'{file}, sheet "{title}"' if len(book.sheet_names) > 1 else file
    package = Package.of(content)
    formulas = _formulas(name, package, title) if package else {}
    is_1904 = bool(package and package.is_set("workbookPr", "date1904"))
    sheet = book.get_sheet_by_name(title, load_merged_cells=not _is_ods(content))
    if sheet.total_height * sheet.total_width > MOST_CELLS:
        raise InputError(f"{name} spans more than {MOST_CELLS:,} cells. Save the table alone, or as CSV.")
    texts, numbers = _cells(sheet)
    merged = [] if _is_ods(content) else sheet.merged_cell_ranges or []
    head = [[cell or "" for cell in row] for row in texts.head(HEADER_WITHIN).rows()]

    def typed_rows() -> list[list[Any]]:
        return book.get_sheet_by_name(title, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True
        )

    @cache
    def table(position: int) -> Table:
        cells, stored = texts.get_columns(), numbers.get_columns()
        spans: dict[
            int, dict[int, int]
        ] = {}  # by column, the first row of the merged cell that each row is in
        for (top, left), (bottom, _) in merged:
            if position < top < len(texts) and left < texts.width:
                spans.setdefault(left, {}).update(
                    dict.fromkeys(range(top + 1, min(bottom + 1, len(texts))), top)
                )
        for column, tops in spans.items():  # a merged label belongs to each of its rows, and an amount to one
            if tops:
                cells[column] = (
                    cells[column].clone().scatter(list(tops), cells[column].gather(list(tops.values())))
                )
                stored[column] = stored[column].clone().scatter(list(tops), math.nan)
        frame = pl.DataFrame(dict(zip(column_names(head[position]), cells, strict=True))).slice(position + 1)
        own = Sheet(title, typed_rows, pl.DataFrame(stored), content, formulas, is_1904)
        return Table(name, frame.lazy(), head[position], head[:position], sheet=own)

    return Page(name, title, head, table, workbook=file)


def _formulas(name: str, package: Package, title: str) -> dict[int, str | None]:
    """For each column with formulas, the first if they have never been calculated.

    Libraries that write formulas store nothing or 0 as the result, and ask for a calculation on opening.
    """
    sheet = package.sheet(title)
    _require_compact(name, sheet)
    placeholders = ["", "0"] if package.is_set("calcPr", "fullCalcOnLoad") else [""]
    is_pending = pl.col("result").is_in(placeholders) & ~pl.col("xml").str.contains('t="str"', literal=True)
    columns = sheet.formulas().group_by("column").agg(pl.col("row").min(), is_pending.all())
    return {
        column: f"{column_letters(column)}{row}" if pending else None
        for column, row, pending in columns.rows()
    }


def _require_compact(name: str, sheet: SheetXml) -> None:
    """Calamine sets memory aside for every cell up to the last filled one, which must not lie far off."""
    stated = sheet.root.find("{*}dimension")
    right, bottom = corners(stated.get("ref"))[1] if stated is not None else (0, 0)
    if bottom > 1 and (right + 1) * bottom <= max(SPARSE_CELLS, sheet.size // 10):
        return
    is_filled = pl.col("xml").str.contains(f"<{sheet.prefix}(?:v|is|f)[ >]")
    cells = pl.concat(
        [NO_CELLS.drop("xml"), *(block.filter(is_filled).drop("xml") for block in sheet.blocks())]
    )
    span = cells.select(pl.col("row").max() * (pl.col("column").max() + 1)).item() or 0
    if span > min(MOST_CELLS, max(SPARSE_CELLS, SPARSEST * len(cells))):
        distance = pl.max_horizontal((pl.all() + 1) / (pl.all().median() + 1))
        row, column = cells.row(cells.select(distance.arg_max()).item())
        raise InputError(
            f"{name} spans {span:,} cells, of which {len(cells):,} are filled. "
            f"Delete the cells that lie far from the table, such as {column_letters(column)}{row}."
        )


def _cells(sheet: CalamineSheet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every cell from A1 on as text, and those that are stored as numbers."""
    if sheet.end is None:
        return pl.DataFrame(), pl.DataFrame()
    rows, width = sheet.iter_rows(preserve_errors=True, empty_as_none=True), sheet.end[1] + 1
    texts, numbers = list[pl.DataFrame](), list[pl.DataFrame]()
    # The header comes in a short batch, so that the columns of the others mostly hold one type.
    while batch := list(islice(rows, 1 + BATCH // width if texts else HEADER_WITHIN)):
        columns = [(None,) * len(batch)] * (width - len(batch[0])) + list(zip(*batch, strict=True))
        read = {str(position): _column(cells) for position, cells in enumerate(columns)}
        texts.append(pl.DataFrame({name: text for name, (text, _) in read.items()}))
        numbers.append(pl.DataFrame({name: number for name, (_, number) in read.items()}))
    return pl.concat(texts, rechunk=True), pl.concat(numbers, rechunk=True)


def _column(cells: Sequence[Any]) -> tuple[pl.Series, pl.Series]:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {float}:
        numbers = pl.Series(cells, dtype=pl.Float64)
        return numbers.cast(pl.String).str.strip_suffix(".0"), numbers
    if kinds == {datetime.date}:
        texts: Sequence[Any] | pl.Series = pl.Series(cells, dtype=pl.Date).cast(pl.String)
    else:
        texts = cells if kinds == {str} else [cell if cell is None else cell_text(cell) for cell in cells]
    stored = (
        [cell if type(cell) in (int, float) else None for cell in cells]
        if kinds & {int, float}
        else [None] * len(cells)
    )
    return pl.Series(texts, dtype=pl.String).replace("", None), pl.Series(stored, dtype=pl.Float64)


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


def _own_spelling(name: str, book: CalamineWorkbook, wanted: str) -> str:
    for title in book.sheet_names:
        if title.strip().casefold() == wanted.strip().casefold():
            return title
    raise InputError(f'{name} has no sheet "{wanted}". Its sheets are {listed(book.sheet_names)}.')
