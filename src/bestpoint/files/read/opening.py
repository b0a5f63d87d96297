"""Open a file, a folder or standard input as pages. The content tells the format, not the name."""

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from bestpoint.errors import InputError
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.delimited import content, open_delimited
from bestpoint.files.read.headers import count_wanted, header_position
from bestpoint.files.read.parquet import ARROW, PARQUET, files_in, read_parquet
from bestpoint.files.read.table import Page, Table
from bestpoint.files.read.workbook import open_workbook
from bestpoint.questions import ask
from bestpoint.roles import Wanted

File = str | os.PathLike[str]
TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", *PARQUET, *ARROW)
WORKBOOK_STARTS, TYPED_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), (b"PAR1", b"ARRO")


class Source:
    """A file or folder, which is opened once however often it is read. "-" is standard input."""

    def __init__(self, file: File) -> None:
        self.path, self.name = Path(file), "standard input" if file == "-" else str(file)
        self._is_piped = file == "-"
        self._pages: dict[tuple[str | None, ...], list[Page]] = {}

    @cached_property
    def members(self) -> list["Source"]:
        """The tables in a folder, and none for a file."""
        found = files_in(self.path, TABLES) if self.path.is_dir() else []
        if self.path.is_dir() and not found:
            raise InputError(f"{self.name} is a folder with no CSV, workbook or Parquet file in it.")
        return list(map(Source, found))

    @cached_property
    def _content(self) -> Path | bytes:
        if self._is_piped:
            return sys.stdin.buffer.read()
        return self.path if self.path.is_file() or self.path.is_dir() else self.path.read_bytes()  # a pipe

    def pages(self, options: ReadOptions) -> list[Page]:
        """A workbook's visible or chosen sheets, or the one page of another file or a folder of Parquet."""
        key = (options.encoding, options.separator, *options.sheets)
        if key not in self._pages:
            self._pages[key] = self._open(options)
        return self._pages[key]

    def _open(self, options: ReadOptions) -> list[Page]:
        start = b"PAR1" if self.members else content(self._content, 4)
        if start in WORKBOOK_STARTS:
            return open_workbook(self.name, content(self._content), options.sheets)
        if start in TYPED_STARTS:
            table = read_parquet(self.name, self._content, is_arrow=start == b"ARRO")
            return [Page(self.name, self.path.stem, [table.header], lambda _: table, typed_by_hand=False)]
        return [open_delimited(self.name, self._content, options)]

    def table(self, wanted: Sequence[Wanted], options: ReadOptions) -> Table:
        """The one table whose header has the most of the `wanted` columns."""
        pages = self.pages(options)
        counts = [max((count_wanted(row, wanted) for row in page.head), default=0) for page in pages]
        page, *others = (page for page, count in zip(pages, counts, strict=True) if count == max(counts))
        if others:
            titles = [page.title for page in (page, *others)]
            raise ask(f"{self.name}: the table could be on several sheets.", "sheet", titles)
        return page.table(header_position(page.name, page.head, wanted))
