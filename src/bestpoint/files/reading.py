"""Open a file, a folder or standard input as tables. The content tells the format, not the name."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from bestpoint.errors import InputError
from bestpoint.files.delimited import content, open_delimited
from bestpoint.files.headers import Wanted, count_wanted, header_position
from bestpoint.files.options import ReadOptions
from bestpoint.files.parquet import read_parquet
from bestpoint.files.table import Page, Table
from bestpoint.files.workbook import open_workbook
from bestpoint.wording import listed

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_pages(file: str | os.PathLike[str], options: ReadOptions) -> list[Page]:
    """A workbook's visible or chosen sheets, or the one page of another file. "-" is standard input."""
    path, name = Path(file), str(file)
    source: Path | bytes = path
    if name == "-":
        name, source = "standard input", sys.stdin.buffer.read()
    elif not path.is_dir() and not path.is_file():  # a pipe reads only once
        source = path.read_bytes()
    start = b"PAR1" if source is path and path.is_dir() else content(source, 4)
    if start in WORKBOOK_STARTS:
        return open_workbook(name, content(source), options.sheets)
    if start == b"PAR1":
        table = read_parquet(name, source)
        return [Page(name, path.stem, [table.header], lambda _: table, typed_by_hand=False)]
    return [open_delimited(name, source, options)]


def read_table(
    file: str | os.PathLike[str], wanted: Sequence[Wanted] = (), options: ReadOptions | None = None
) -> Table:
    """The one table in `file` whose header has the most of the `wanted` columns."""
    pages = open_pages(file, options or ReadOptions())
    counts = [max((count_wanted(row, wanted) for row in page.head), default=0) for page in pages]
    page, *others = (page for page, count in zip(pages, counts, strict=True) if count == max(counts))
    if others:
        sheets = listed([page.title for page in (page, *others)])
        raise InputError(f"{file}: the table could be on sheet {sheets}. Choose one with --sheet NAME.")
    return page.table(header_position(page.name, page.head, wanted))
