"""Write a table as CSV, xlsx or Parquet, whole or not at all."""

import codecs
import csv
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeVar

import polars as pl
import polars.selectors as cs

from bestpoint.errors import InputError
from bestpoint.files.layout.columns import Columns
from bestpoint.files.read.opening import File
from bestpoint.files.read.table import CsvStyle, Frame, Table
from bestpoint.saving import replacing
from bestpoint.wording import free_name

AnyFrame = TypeVar("AnyFrame", pl.DataFrame, pl.LazyFrame)
FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def output_format(path: File) -> str:
    """csv, xlsx or parquet. Standard output, "-", takes CSV, and so does a name with no ending."""
    suffix = Path(path).suffix.lower() or ".csv"
    if suffix not in FORMATS:
        raise InputError(f"Cannot write {path}. End its name in .csv, .tsv, .xlsx or .parquet.")
    return FORMATS[suffix]


def check_outputs(inputs: Sequence[File], table: File | None, *others: File | None) -> None:
    """Refuse to write where that would fail or harm the `inputs`. The `table` may go to standard output."""
    if table is not None:
        output_format(table)
    taken = [Path(name).resolve() for name in inputs]
    for name in filter(None, [None if table == "-" else table, *others]):
        path = Path(name).resolve()
        if name == "-" or path.is_dir():
            raise InputError(f'Cannot write "{name}". Give the name of a file.')
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {name}: there is no folder {Path(name).parent}.")
        if any(path.is_relative_to(x) or (path.exists() and x.exists() and path.samefile(x)) for x in taken):
            raise InputError(
                f"Writing {name} would change a file or folder that this run uses. Choose another name."
            )
        taken.append(path)


def write_extended(path: str | Path, source: Columns, added: Frame) -> list[str]:
    """Write the source's table as it was typed, with the columns of `added` beside it, row for row.

    Return the added columns' names. One that the table already has gets a number, so that nothing is lost.
    """
    table, taken = source.table, {name.casefold() for name in source.table.names}
    names = {name: free_name(name, taken) for name in added.collect_schema().names()}
    cells = table.cells
    if table.typed_by_hand and output_format(path) == "parquet":
        cells = cells.with_columns(_whole_number_columns(source))
    cells = pl.concat([cells, added.lazy().rename(names)], how="horizontal")
    write_copy(path, replace(table, cells=cells, header=[*table.header, *names.values()]), source)
    return list(names.values())


def write_copy(path: str | Path, table: Table, source: Columns) -> None:
    """Write `table`, which is that of `source` with more in it, without the empty rows at its end."""
    if table.typed_by_hand:
        filled = table.column(pl.any_horizontal(pl.all().is_not_null())).arg_true()
        table = replace(table, cells=table.cells.head(filled[-1] + 1 if len(filled) else 0))
    _write(path, table, source, is_copy=True)


def with_few_digits(path: File, values: AnyFrame) -> AnyFrame:
    """Computed values as they are written. A CSV shows every digit that it holds, so there they get seven."""
    if output_format(path) != "csv":
        return values
    value = cs.float()
    return values.with_columns(
        pl.when(value.abs() < 1e4).then(value.round_sig_figs(7)).otherwise(value.round(3))
    )


def decimal_mark(source: Columns) -> str:
    """The mark for new numbers in a CSV that is made from `source`."""
    style = source.table.csv
    return "." if source.table.sheet else source.decimal or ("," if style and style.separator == ";" else ".")


def write_table(path: str | Path, frame: Frame, like: Columns) -> None:
    """Write a new table. As CSV it has the separator, decimal mark and encoding of the file that was read."""
    names = frame.collect_schema().names()
    _write(
        path, Table(str(path), frame.lazy(), names, csv=like.table.csv), replace(like, frame=pl.DataFrame())
    )


def _whole_number_columns(source: Columns) -> list[pl.Series]:
    """The columns that were read as numbers, unless that would lose a cell such as "n/a"."""
    read = source.frame.lazy().collect()
    numbers = [read[name] for name in source.table.names if read.schema.get(name) == pl.Float64]
    return [
        column for column in numbers if column.count() == source.table.column(pl.col(column.name)).count()
    ]


def _write(path: str | Path, table: Table, source: Columns, *, is_copy: bool = False) -> None:
    kind = output_format(path)
    if Path(path).suffix.lower() == ".xlsm":
        raise InputError(f"Cannot write {path}, since no macros are kept. End its name in .xlsx.")
    with opened(path) as file:
        if kind == "parquet":
            table.cells.sink_parquet(file)
        elif kind == "xlsx":
            from bestpoint.files.write.xlsx import write_xlsx

            write_xlsx(file, table, source.frame)
        else:
            _write_csv(
                file, table, _csv_style(Path(path), table), decimal_mark(source), is_copy and bool(table.csv)
            )


@contextmanager
def opened(path: str | Path) -> Iterator[IO[bytes]]:
    if str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as draft, draft.open("wb") as file:
            try:
                yield file
            except pl.exceptions.PolarsError as error:  # which is what Polars makes of a full disk
                if code := re.search(r"os error ([0-9]+)", str(error)):
                    raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
                raise


def _csv_style(path: Path, table: Table) -> CsvStyle:
    # Excel takes a CSV for UTF-8 only when it starts with a byte order mark.
    style = table.csv or CsvStyle(encoding="utf-8-sig" if table.sheet and str(path) != "-" else "utf-8")
    if path.suffix.lower() == ".tsv":
        return replace(style, separator="\t")
    return style


def _write_csv(file: IO[bytes], table: Table, style: CsvStyle, mark: str, is_from_csv: bool) -> None:
    text = codecs.getwriter(style.encoding)(file)
    head = csv.writer(text, delimiter=style.separator, lineterminator=style.line_end)
    cells, titles = table.cells, [*table.titles, table.header]
    if not is_from_csv:
        cells = cells.with_columns(_as_text(cs.string(include_categorical=True).cast(pl.String)))
        lines = (pl.DataFrame({"cell": row}, {"cell": pl.String}) for row in titles)
        titles = [row.select(_as_text(pl.first())).to_series().to_list() for row in lines]
    if mark == ",":
        cells = cells.with_columns(cs.float().cast(pl.String).str.replace(".", ",", literal=True))
    head.writerows(titles)
    dialect: dict[str, Any] = {"separator": style.separator, "line_terminator": style.line_end}
    if table.streamed:  # from Parquet, and so in UTF-8
        file.flush()
        cells.sink_csv(file, include_header=False, **dialect)
        return
    for batch in cells.collect().iter_slices(500_000):
        text.write(batch.write_csv(include_header=False, **dialect))


def _as_text(cell: pl.Expr) -> pl.Expr:
    """An apostrophe before text that a spreadsheet would run as a formula. A signed number stays."""
    is_number = cell.str.contains(r"^[+-][0-9.,]*(?:e[+-]?[0-9]+)?%?$")
    is_formula = cell.str.contains(r"^[\t\r]|^\s*[=+\-@]") & ~is_number
    return pl.when(is_formula).then(cell.str.replace("^", "'")).otherwise(cell)
