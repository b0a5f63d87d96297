"""Read a Parquet file, or a folder of them."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.read.table import Table
from bestpoint.inputs.calendar.dates import pandas_periods, zone_with_offset

PARQUET, ARROW = (".parquet", ".pq"), (".arrow", ".feather")
STREAM_ABOVE = 10_000_000  # rows
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(name: str, source: Path | bytes, is_arrow: bool) -> Table:
    # Polars knows zones by name only, and would stop at an offset such as +05:30, even in an unused column.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    files = files_in(source, PARQUET) if isinstance(source, Path) and source.is_dir() else None
    try:
        folders = {"hive_schema": _partition_types(files)} if files else {}
        cells = (
            pl.read_ipc(source).lazy()
            if is_arrow
            else pl.scan_parquet(files or source, glob=False, hive_partitioning=bool(files), **folders)  # type: ignore[arg-type]
        )
        schema = cells.collect_schema()
        cells = cells.with_columns(_plain(name, column, dtype) for column, dtype in schema.items())
        rows = cells.select(pl.len()).collect().item()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        advice = " A column of pandas periods needs Polars 2." if "pandas.period" in str(error) else ""
        raise InputError(f"{name} cannot be read as Parquet: {str(error).splitlines()[0]}{advice}") from None
    return Table(name, cells, schema.names(), streamed=rows > STREAM_ABOVE)


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The data files, without the markers and unfinished parts that Spark and Excel leave beside them."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes and path.is_file()
        if not any(part.startswith(("_", ".", "~$")) for part in path.relative_to(folder).parts)
    ]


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
    """A column in a type that Polars can work with: an offset as a named zone, a period as its first day."""
    column = pl.col(name)
    if re.match("[+-]", zone := getattr(dtype, "time_zone", None) or ""):
        return column.dt.convert_time_zone(zone_with_offset(zone))
    if type(dtype).__name__ != "Extension" or dtype.ext_name() != "pandas.period":
        return column
    frequency = json.loads(dtype.ext_metadata())["freq"]
    if not (periods := pandas_periods(frequency)):
        raise InputError(f'{file}: column "{name}" holds periods of {frequency}. Save it as dates instead.')
    first, length, unit = periods
    return pl.lit(first).dt.offset_by(pl.format("{}" + unit, column.ext.storage() * length)).alias(name)
