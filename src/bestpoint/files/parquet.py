"""Read a Parquet file, or a folder of them."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.table import Table
from bestpoint.inputs.calendar import MONTHS

PARQUET = (".parquet", ".pq")
STREAM_ABOVE = 10_000_000  # rows
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# What pandas' period number 0 starts on, and the length of a period.
_PERIODS = {
    "Y": "1970-01-01 12mo",
    "Q": "1970-01-01 3mo",
    "M": "1970-01-01 1mo",
    "W": "1969-12-22 7d",
    "D": "1970-01-01 1d",
}


def read_parquet(name: str, source: Path | bytes) -> Table:
    # Polars knows zones by name only, and would stop at an offset such as +05:30, even in an unused column.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    files = _data_files(source) if isinstance(source, Path) and source.is_dir() else None
    try:
        folders = {"hive_schema": _partition_types(files)} if files else {}
        cells = pl.scan_parquet(files or source, glob=False, hive_partitioning=bool(files), **folders)  # type: ignore[arg-type]
        schema = cells.collect_schema()
        cells = cells.with_columns(_plain(name, column, dtype) for column, dtype in schema.items())
        rows = cells.select(pl.len()).collect().item()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        advice = " A column of pandas periods needs Polars 2." if "pandas.period" in str(error) else ""
        raise InputError(f"{name} cannot be read as Parquet: {str(error).splitlines()[0]}{advice}") from None
    return Table(name, cells, schema.names(), streamed=rows > STREAM_ABOVE)


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The data files, without the markers and unfinished parts that Spark and others leave beside them."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes and path.is_file()
        if not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]


def _data_files(folder: Path) -> list[Path]:
    files = files_in(folder, PARQUET)
    if not files:
        raise InputError(f"{folder} is a folder with no Parquet files in it. Name a file instead.")
    return files


def _partition_types(files: list[Path]) -> dict[str, Any] | None:
    """Folders such as store=7 hold numbers or dates only if that changes no name, as it would 007."""
    values: dict[str, set[str]] = {}
    for part in dict.fromkeys(part for path in files for part in path.parent.parts):
        column, is_partition, value = part.partition("=")
        if is_partition:
            values.setdefault(column, set()).update({unquote(value)} - {NO_PARTITION})
    types = {r"0|-?[1-9][0-9]{0,17}": pl.Int64, r"[0-9]{4}-[0-9]{2}-[0-9]{2}": pl.Date, r"(?s).*": pl.String}
    return {
        column: next(
            dtype for shape, dtype in types.items() if all(re.fullmatch(shape, text) for text in texts)
        )
        for column, texts in values.items()
    } or None


def _plain(file: str, name: str, dtype: Any) -> pl.Expr:
    """A column in a type that Polars can work with: a fixed offset as UTC, and a period as its first day."""
    column = pl.col(name)
    if re.match("[+-]", getattr(dtype, "time_zone", None) or ""):
        return column.dt.convert_time_zone("UTC")
    if type(dtype).__name__ != "Extension" or dtype.ext_name() != "pandas.period":
        return column
    frequency = json.loads(dtype.ext_metadata())["freq"]
    kind, _, last = frequency.partition("-")
    if kind not in _PERIODS:
        raise InputError(f'{file}: column "{name}" holds periods of {frequency}. Save it as dates instead.')
    origin, count, unit = re.split(r" (\d+)", _PERIODS[kind])
    steps = column.ext.storage() * int(count) + _shift(kind, last)
    return pl.lit(origin).str.to_date().dt.offset_by(pl.format("{}" + unit, steps)).alias(name)


def _shift(kind: str, last: str) -> int:
    """The months or days by which periods start earlier or later when the year or week ends on `last`."""
    if kind == "W":
        return ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].index(last)
    return MONTHS[last.lower()] - 12 if last else 0
