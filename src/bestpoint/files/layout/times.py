"""A table's cells as the calendar's times."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bestpoint.errors import RowError
from bestpoint.files.layout.columns import Columns, label_column, require_calculated
from bestpoint.files.layout.quantities import GAP
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.table import Table
from bestpoint.inputs import Times, read_times
from bestpoint.inputs.calendar.cells import CellReader
from bestpoint.inputs.calendar.headings import are_serials
from bestpoint.inputs.calendar.reading import MICROSECONDS
from bestpoint.questions import ask


@dataclass(frozen=True)
class Clock:
    """The times in the columns `names`: as dates or numbers, and as they are `spelled` if that is text."""

    names: Sequence[str]
    reading: str
    when: pl.Expr
    spelled: pl.Expr | None = None


def as_series(times: Times) -> pl.Series:
    """Dates, or numbers for times that are not on the calendar."""
    if not times.is_date:
        return pl.Series(times.values, nan_to_null=True)
    microseconds = pl.Series(np.rint(times.values * MICROSECONDS), nan_to_null=True)
    return microseconds.cast(pl.Int64).cast(pl.Datetime("us"))


def as_times(column: pl.Series, reading: str = "") -> Times:
    """The reverse of `as_series`."""
    return replace(read_times(column, like="numbers"), reading=reading)


def cell_reader(table: Table, options: ReadOptions) -> CellReader:
    return CellReader(options.dates, options.fiscal_start, bool(table.sheet and table.sheet.counts_from_1904))


@contextmanager
def errors_about(subject: str) -> Iterator[None]:
    """Reword a refusal of times that are not a column's."""
    try:
        yield
    except RowError as error:
        problem = f"{subject} {error.problem.removesuffix(',')}."
        advice = "" if error.answers else f" {error.advice}"
        raise ask(problem + advice, *error.answers or ("", ())) from None


def read_clock(read: Columns, names: Sequence[str], options: ReadOptions, year: str | None = None) -> Clock:
    """The times in one column, or in a year's and a period's."""
    table = read.table
    require_calculated(table, names)
    dtype, column = table.cells.collect_schema()[names[0]], pl.col(names[0])
    if len(names) == 1 and dtype.is_temporal():
        return Clock(names, "", column)
    is_stored = len(names) == 1 and dtype.is_numeric()
    is_stored = is_stored and not are_serials(list(map(str, table.column(column.head(1000).drop_nulls()))))
    if not is_stored:
        labels = [label_column(read, name, options).cast(pl.String) for name in names]
        column = pl.concat_str(labels, separator=" ") if names[1:] else labels[0]
        column = column if read.is_data is None or read.is_data.all() else pl.when(read.is_data).then(column)
    distinct = table.column(column.drop_nulls().unique(maintain_order=True))
    try:
        if is_stored:
            times = read_times(distinct.cast(pl.Float64), names[0], dates=options.dates)
        else:
            distinct = distinct.filter(~distinct.str.contains(GAP))
            times = cell_reader(table, options).column(distinct.to_list(), names, year)
    except RowError as error:
        rows = table.column((column == distinct[error.row or 0]).arg_true())
        error.row, error.count = rows[0], max(error.count, len(rows))
        raise table.refusal(error) from None
    if is_stored and not times.is_date:
        return Clock(names, times.reading, column)
    values = as_series(times)
    when = column.replace_strict(distinct, values, default=None, return_dtype=values.dtype)
    clock = Clock(names, times.reading, when, None if is_stored or names[1:] else column)
    return clock if table.streamed else replace(clock, when=pl.lit(table.column(when)))
