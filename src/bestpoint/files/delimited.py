"""Read CSV and TSV."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import chardet
import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.headers import HEADER_WITHIN, Wanted, column_names, header_position
from bestpoint.files.options import ReadOptions
from bestpoint.files.table import CsvStyle, Table

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252")
HEAD_BYTES = 4_000_000


def read_delimited(name: str, source: Path | bytes, wanted: Sequence[Wanted], options: ReadOptions) -> Table:
    head = content(source, HEAD_BYTES)
    encoding = _encoding(head, options)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
        if not encoding.startswith("utf-8") or re.search(r"\r[^\n]", text):  # Polars reads neither
            source = re.sub(r"\r(?!\n)", "\n", content(source).decode(encoding)).encode()
        return _table(name, source, text, _style(text, encoding, options), wanted)
    except UnicodeError:
        raise InputError(
            f"{name} is not a workbook, a Parquet file or {encoding} text. "
            "If it is text, name its encoding, as in --encoding cp1252 or --encoding cp932."
        ) from None


def _table(name: str, source: Path | bytes, head: str, style: CsvStyle, wanted: Sequence[Wanted]) -> Table:
    ends, rows = [], []
    for end, row in islice(_records(name, head, style), HEADER_WITHIN):
        ends.append(end)
        rows.append(row)
    position = header_position(name, rows, wanted)
    header, body = rows[position], [row for row in rows[position + 1 :] if any(row)]
    if body and all(row[len(header) :] == [""] for row in body):  # a separator closes every row
        header = [*header, ""]
    try:
        cells = pl.read_csv(
            source,
            has_header=False,
            skip_lines=ends[position],
            separator=style.separator,
            quote_char=style.quote,
            schema=dict.fromkeys(column_names(header), pl.String),
            missing_columns="insert",
            raise_if_empty=False,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        raise _malformed(name, content(source).decode(), style, ends[position], len(header)) from None
    return Table(name, cells.lazy(), header, rows[:position], csv=style)


def content(source: Path | bytes, size: int | None = None) -> bytes:
    if isinstance(source, bytes):
        return source[:size]
    with source.open("rb") as file:
        return file.read(size)


def _encoding(head: bytes, options: ReadOptions) -> str:
    name = options.encoding
    if not name:
        found = chardet.detect(
            head, max_bytes=HEAD_BYTES, include_encodings=ENCODINGS, no_match_encoding="cp932"
        )
        name = found["encoding"]
    if name is None or name == "ascii":
        return "utf-8"
    try:
        "".encode(name)
    except LookupError:
        raise InputError(f'--encoding "{name}" is not known. Examples: utf-8, cp932, cp1252.') from None
    return codecs.lookup(name).name


def _style(head: str, encoding: str, options: ReadOptions) -> CsvStyle:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sample = "".join(islice(io.StringIO(head[:50_000], newline=None), HEADER_WITHIN)).replace("\0", "")
    # Only what spreadsheets and databases write, the usual first. With no quoting, 5" pipe is plain text.
    dialects = [
        SimpleDialect(mark, quote, "") for quote in ('"', "") for mark in options.separator or ",;\t|"
    ]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    dialect = max(dialects, key=lambda dialect: scores[dialect].Q or 0)
    line_end = re.search(r"\r\n|\r|\n", head)
    return CsvStyle(
        str(dialect.delimiter), encoding, line_end[0] if line_end else "\n", dialect.quotechar or None
    )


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
                f"Quote a cell that holds {style.separator!r}, or name the right separator with --separator."
            )
        start = end
    return InputError(f"{name} cannot be read as CSV. Open it in a spreadsheet and save it again.")
