"""Read CSV and TSV."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.headers import HEADER_WITHIN, column_names
from bestpoint.files.read.table import CsvStyle, Page, Table
from bestpoint.questions import ask, setting

OTHER_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp932", "cp1252"]  # what Excel saves, beside UTF-8
LOOK_ALIKES = ["cp1250", "cp1254", "euc_kr"]  # whose text often gives clean but wrong letters in those
SCRIPTS = {
    "cp1252": "Western European",
    "cp932": "Japanese",
    "cp1250": "Central European",
    "cp1254": "Turkish",
    "euc_kr": "Korean",
}
MOST_GARBLE = 0.15  # on charset-normalizer's scale, where clean text has 0
HEAD_BYTES = 4_000_000
# Polars 1 fills short rows unasked.
_SHORT_ROWS: dict[str, Any] = {} if pl.__version__.startswith("1.") else {"missing_columns": "insert"}


def open_delimited(name: str, source: Path | bytes, options: ReadOptions) -> Page:
    start = content(source, HEAD_BYTES)
    encoding = _known(options.encoding) if options.encoding else _sure_encoding(name, start)
    with _decoding(name, encoding):
        text = codecs.getincrementaldecoder(encoding)().decode(start).removeprefix("\ufeff")
        if not encoding.startswith("utf-8") or re.search(r"\r[^\n]", text):  # Polars reads neither
            source = re.sub(r"\r(?!\n)", "\n", content(source).decode(encoding)).encode()
    style = _style(text, encoding, options)
    records = list(islice(_records(name, text, style), HEADER_WITHIN))
    ends, head = [end for end, _ in records], [row for _, row in records]

    @cache
    def table(position: int) -> Table:
        with _decoding(name, encoding):
            return _table(name, source, style, head, position, ends[position])

    return Page(name, Path(name).stem, head, table)


@contextmanager
def _decoding(name: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _encoding_needed(name, encoding) from None


def _encoding_needed(name: str, tried: str, fitting: Sequence[str] = ()) -> InputError:
    """The encodings that are `fitting` come first. Others are offered only where nothing fits."""
    choices = {
        code: script for code, script in SCRIPTS.items() if code in (fitting or SCRIPTS) and code != tried
    }
    return ask(
        f"{name} is not a workbook, a Parquet file or {tried} text. Which encoding has it?",
        "encoding",
        choices,
    )


def _table(
    name: str, source: Path | bytes, style: CsvStyle, rows: list[list[str]], position: int, lines: int
) -> Table:
    header, body = rows[position], [row for row in rows[position + 1 :] if any(row)]
    if body and all(row[len(header) :] == [""] for row in body):  # a separator closes every row
        header = [*header, ""]
    try:
        cells = pl.read_csv(
            source,
            has_header=False,
            skip_lines=lines,
            separator=style.separator,
            quote_char=style.quote,
            schema=dict.fromkeys(column_names(header), pl.String),
            **_SHORT_ROWS,
            raise_if_empty=False,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        raise _malformed(name, content(source).decode(), style, lines, len(header)) from None
    if len(rows) == position + 1 < HEADER_WITHIN:  # Polars 1 would not skip a last line
        cells = cells.clear()
    return Table(name, cells.lazy(), header, rows[:position], csv=style)


def content(source: Path | bytes, size: int | None = None) -> bytes:
    if isinstance(source, bytes):
        return source[:size]
    with source.open("rb") as file:
        return file.read(size)


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"{setting('encoding', encoding)} is not known. Try utf-8, cp932 or cp1252."
        ) from None
    return codecs.lookup(encoding).name


def _sure_encoding(name: str, start: bytes) -> str:
    """UTF-8 if the bytes fit it, which is never chance. Otherwise the only one that gives clean text."""
    if len(start) == HEAD_BYTES:  # the last letter may be cut in two
        start = start[: start.rfind(b"\n") // 2 * 2]
    if start.decode(errors="ignore").encode() == start and start.count(0) <= len(start) // 4:
        return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-8"
    from charset_normalizer import from_bytes

    # A low threshold would drop an encoding for its worst stretch, such as a run of one short name.
    matches = from_bytes(start, cp_isolation=[*OTHER_ENCODINGS, *LOOK_ALIKES], threshold=1)
    readings = [match for match in matches if match.bom or match.chaos < MOST_GARBLE]
    found = [encoding for reading in readings for encoding in reading.could_be_from_charset]
    usual = [encoding for encoding in OTHER_ENCODINGS if encoding in found]
    if len(readings) != 1 or not usual:
        raise _encoding_needed(
            name, "UTF-8", [encoding for encoding in found if usual and encoding in SCRIPTS]
        )
    return _known(usual[0])


def _style(head: str, encoding: str, options: ReadOptions) -> CsvStyle:
    """The separator is the one that cuts the most lines into rows of one width."""
    lines = list(islice(io.StringIO(head[:200_000], newline=None), HEADER_WITHIN))

    def regularity(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            widths.update(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    separator = max(options.separator or ",;\t|", key=regularity)
    # Where no cell starts with a quote mark, 5" pipe is plain text.
    has_quoted_cell = re.search(rf'(?:^|{re.escape(separator)})"', head, re.M)
    line_end = re.search(r"\r\n|\r|\n", head)
    quote = '"' if has_quoted_cell or '"' not in head else None
    return CsvStyle(separator, encoding, line_end[0] if line_end else "\n", quote)


def _records(name: str, text: str, style: CsvStyle) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of the line that it ends on."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=style.separator, quotechar=style.quote)
    end = 0
    try:
        for row in reader:
            end = reader.line_num
            yield end, row
    except csv.Error:
        raise InputError(f"{name}: a cell on line {end + 1} does not end. Is a quote mark missing?") from None


def _malformed(name: str, text: str, style: CsvStyle, header_end: int, width: int) -> InputError:
    """Name the line that Polars could not split, which its own message does not."""
    lines = text.split("\n")
    separator = re.escape(style.separator)
    quoted_cell = re.compile(rf'(?:^|(?<={separator}))"(?:[^"]|"")*"(?={separator}|\r?$)')
    start = 0
    for end, row in _records(name, text, style):
        if end > header_end and style.quote and '"' in quoted_cell.sub("", "\n".join(lines[start:end])):
            return InputError(
                f"{name}: line {start + 1} has a quote mark that does not enclose a whole cell. "
                "Remove it, or open the file in a spreadsheet and save it again."
            )
        if end > header_end and len(row) > width:
            return InputError(
                f"{name}: line {start + 1} has {len(row)} cells, and the header has {width}. "
                f"Quote a cell that holds {style.separator!r}, "
                f"or name the right one with {setting('separator')}."
            )
        start = end
    return InputError(f"{name} cannot be read as CSV. Open it in a spreadsheet and save it again.")
