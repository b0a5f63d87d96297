"""A forecast hub's folder, which has a file for each model and round."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl

from bestpoint.files.layout.level_headers import join_header
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.opening import Source
from bestpoint.files.read.parquet import PARQUET
from bestpoint.files.read.table import CsvStyle, Table
from bestpoint.roles import Wanted

HUB_FOLDERS = ("model-output", "data-processed")


@dataclass(frozen=True)
class _Stacked(Table):
    """The rows of several files, one after another."""

    parts: Sequence[tuple[int, Table]] = ()  # each with the position of its first row

    def place(self, position: int) -> str:
        first, part = next(part for part in reversed(self.parts) if part[0] <= position)
        return f"{part.place(position - first)} of {part.name}"


def read_hub_folder(source: Source, wanted: Sequence[Wanted], options: ReadOptions) -> Table | None:
    """A hub's files as one table, with the model that only their names tell. None for anything else."""
    folder = next((source.path / name for name in HUB_FOLDERS if (source.path / name).is_dir()), source.path)
    members = [member for member in source.members if member.path.is_relative_to(folder)]
    paths = [member.path for member in members]
    models = list(map(_model_of, paths))
    if not any(models) and all(path.suffix.lower() in PARQUET for path in paths):
        return None
    # Files that are not named as a hub's still keep their forecasts apart.
    column = "model_id" if all(models) else "file"
    names = models if all(models) else [path.relative_to(folder).as_posix() for path in paths]
    tables = [join_header(member.table(wanted, options)) for member in members]
    frames = [
        table.cells.select(
            *[pl.lit(name).alias(column)] * (column not in table.names), pl.all().cast(pl.String)
        ).collect()
        for table, name in zip(tables, names, strict=True)
    ]
    cells, firsts = pl.concat(frames, how="diagonal"), accumulate(map(len, frames), initial=0)
    style = tables[0].csv or CsvStyle()
    return _Stacked(
        str(folder), cells.lazy(), cells.columns, csv=style, parts=list(zip(firsts, tables, strict=False))
    )


def _model_of(path: Path) -> str | None:
    """A hub calls a file ROUND-MODEL, where the round is usually a date, and its folder MODEL."""
    stem = re.sub(r"\.(?:snappy|gzip|gz|brotli|zstd|lz4|lzo|bz2)$", "", path.stem)
    if stem.endswith(f"-{path.parent.name}"):
        return path.parent.name
    match = re.fullmatch(r"\d{4}-\d\d-\d\d-(.*[^\W\d].*)", stem)
    return match[1] if match else None
