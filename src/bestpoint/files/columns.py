"""The columns that a command needs, as numbers, labels and times, row for row with the file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files.options import ReadOptions
from bestpoint.files.periods import as_dates, times_of
from bestpoint.files.quantities import Quantities
from bestpoint.files.table import Frame, Table, cell_error
from bestpoint.inputs import read_times

# These look like a space, or like nothing.
_ODD_SPACES = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}


@dataclass(frozen=True)
class Columns:
    """`frame` has a row for each of the table's. A row that is not data, such as a total, has no numbers."""

    table: Table
    frame: Frame  # lazy when the table is streamed
    decimal: str | None = None  # the mark that the file uses, if it shows one
    notes: Sequence[str] = ()
    is_data: pl.Series | None = None  # whether each row of a CSV or workbook has any of the numbers
    expressions: Mapping[str, pl.Expr] = field(default_factory=dict)  # that make `frame` of the table's cells

    def beside(self, columns: Mapping[str, pl.Expr]) -> pl.LazyFrame:
        """`frame` with more columns. For a streamed table they may read its cells."""
        if self.table.streamed:
            return self.table.cells.select(**self.expressions, **columns)
        return self.frame.lazy().with_columns(**columns)


def read_columns(
    table: Table,
    options: ReadOptions,
    *,
    numbers: Sequence[str],
    gaps: Sequence[str] = (),
    rates: Sequence[str] = (),
    labels: Sequence[str] = (),
    categories: Sequence[str] = (),
    features: Sequence[str] = (),
    time: Sequence[str] = (),
    totals_within: Sequence[str] = (),
) -> Columns:
    """Read columns by their `table.names`.

    `numbers` must be numbers or blank; in those also named in `gaps`, NA and its like count as blank.
    Those also named in `rates`, such as prices, are not added up in a total. Each value of the columns
    `totals_within`, such as each month, may have totals of its own.
    `labels` say which group a row is in. `categories` are text too, and may be empty anywhere.
    `features` become numbers if they can and categories if not. The `time` columns, such as year and month,
    are read together into the column `time_name(time)`.
    """
    _require_calculated(table, [*numbers, *labels, *categories, *features])
    columns = {name: _category(table, name) for name in (*categories, *features)}
    try:
        quantities = Quantities(table, options, numbers, gaps, rates, totals_within)
        is_data = quantities.is_data if table.typed_by_hand else None
        read = Columns(table, table.cells, quantities.mark, quantities.notes, is_data)
        columns |= {name: label_column(read, name, options) for name in labels} | quantities.columns
        for name in features:
            if name not in (*numbers, *labels) and (feature := quantities.feature(name)) is not None:
                columns[name] = feature
    except RowError as error:
        raise table.refusal(error) from None
    if time:
        columns[time_name(time)] = time_column(read, time, options)
    frame = table.cells.select(column.alias(name) for name, column in columns.items())
    return replace(read, frame=frame if table.streamed else frame.collect(), expressions=columns)


def time_name(time: Sequence[str]) -> str:
    """A name apart from the file's own, since the same column may be a group or a feature too."""
    return " + ".join(time) + " "


def _require_calculated(table: Table, names: Sequence[str]) -> None:
    for position, cell in table.sheet.uncalculated.items() if table.sheet else ():
        if position < len(table.header) and table.names[position] in names:
            raise InputError(
                f'{table.name}: the formulas in column "{table.names[position]}", first in {cell}, have no '
                "stored results. Open the workbook in a spreadsheet program, let it calculate, and save it."
            )


def _category(table: Table, name: str) -> pl.Expr:
    cell = pl.col(name)
    if not table.typed_by_hand:
        return cell
    tidy = cell.str.normalize("NFC").str.replace_many(_ODD_SPACES).str.strip_chars().replace("", None)
    distinct = table.cells.select(cell.unique()).collect()  # are few, and mostly need nothing
    return cell if distinct.select(tidy).equals(distinct) else tidy


def label_column(read: Columns, name: str, options: ReadOptions) -> pl.Expr:
    """A pivot table names each group on its first row only, and so does a CSV saved from merged cells."""
    table = read.table
    if read.is_data is None or options.empty_labels == "keep":
        return _category(table, name)
    label = table.column(_category(table, name))
    if options.empty_labels == "above":
        return pl.lit(label.fill_null(strategy="forward"))
    if label.has_nulls():
        in_data = label.filter(read.is_data)
        if in_data.head(1).count() and in_data.null_count() >= max(2, len(in_data) / 2):
            advice = (
                "Use the label above with --empty-labels above, or leave them empty with --empty-labels keep."
            )
            raise table.refusal(cell_error(label, label.is_null() & read.is_data, "is empty", advice))
    return pl.lit(label)


def time_column(
    read: Columns, names: Sequence[str], options: ReadOptions, year: str | None = None
) -> pl.Expr:
    """The columns `names` as dates, or as numbers. Periods with no year of their own are in `year`."""
    table = read.table
    _require_calculated(table, names)
    dtype = table.cells.collect_schema()[names[0]]
    if len(names) == 1 and (dtype.is_temporal() or dtype.is_numeric()):
        return _stored_time(table, names[0])
    text = pl.concat_str([label_column(read, name, options).cast(pl.String) for name in names], separator=" ")
    text = text if read.is_data is None or read.is_data.all() else pl.when(read.is_data).then(text)
    text = text.alias(time_name(names).strip())
    distinct = table.column(text.drop_nulls().unique(maintain_order=True))
    try:
        times = times_of(distinct, names, options)
        if year and not times.dtype.is_temporal():
            with suppress(RowError):
                times = times_of(f"{year} " + distinct, ["year", *names], options)
    except RowError as error:
        rows = table.column((text == distinct[error.row or 0]).arg_true())
        error.column, error.row, error.count = distinct.name, rows[0], max(error.count, len(rows))
        raise table.refusal(error) from None
    return text.replace_strict(distinct, times, default=None, return_dtype=times.dtype)


def _stored_time(table: Table, name: str) -> pl.Expr:
    """A column of Parquet as it is, unless its numbers spell dates, as 202601 does."""
    column = pl.col(name)
    if table.cells.collect_schema()[name].is_temporal():
        return column
    distinct = table.column(column.drop_nulls().unique())
    times = read_times(distinct.cast(pl.Float64), name)
    return column.replace_strict(distinct, as_dates(times.values), default=None) if times.is_date else column
