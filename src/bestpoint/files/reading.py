"""Open a file, a folder or standard input as a table. The content tells the format, not the name."""

import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.delimited import content, read_delimited
from bestpoint.files.headers import Wanted
from bestpoint.files.options import ReadOptions
from bestpoint.files.table import Table
from bestpoint.files.workbook import read_workbook

STREAM_ABOVE = 10_000_000  # rows of Parquet
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(file: str | Path, wanted: Sequence[Wanted] = (), options: ReadOptions | None = None) -> Table:
    """Read `file` ("-" for standard input). The `wanted` columns show which sheet and row hold the header."""
    options = options or ReadOptions()
    if str(file) == "-":
        return _read("standard input", sys.stdin.buffer.read(), wanted, options)
    path = Path(file)
    if path.is_dir():
        return _parquet(str(file), _parquet_files(path))
    source = path if path.is_file() else path.read_bytes()  # a pipe reads only once
    return _read(str(file), source, wanted, options)


def _read(name: str, source: Path | bytes, wanted: Sequence[Wanted], options: ReadOptions) -> Table:
    start = content(source, 4)
    if start in WORKBOOK_STARTS:
        return read_workbook(name, content(source), wanted, options.sheet)
    if start == b"PAR1":
        return _parquet(name, source)
    return read_delimited(name, source, wanted, options)


def _parquet_files(folder: Path) -> list[Path]:
    """The data files, without the markers and unfinished parts that Spark and others leave beside them."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".parquet", ".pq") and path.is_file()
        if not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"{folder} is a folder with no Parquet files in it. Name a file instead.")
    return files


def _parquet(name: str, source: Path | bytes | list[Path]) -> Table:
    try:
        cells = pl.scan_parquet(source, glob=False, hive_partitioning=isinstance(source, list))
        header, rows = cells.collect_schema().names(), cells.select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
    return Table(name, cells, header, streamed=rows > STREAM_ABOVE)
