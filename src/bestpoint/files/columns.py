"""The columns that a command needs, as numbers, labels and times, row for row with the file."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files.options import ReadOptions
from bestpoint.files.quantities import Quantities
from bestpoint.files.table import Frame, Table, cell_error
from bestpoint.inputs import read_times


@dataclass(frozen=True)
class Columns:
    """`frame` has a row for each of the table's. A row that is not data, such as a total, has no numbers."""

    table: Table
    frame: Frame  # lazy when the table is streamed
    decimal: str | None = None  # the mark that the file uses, if it shows one
    notes: Sequence[str] = ()


def read_columns(
    table: Table,
    options: ReadOptions,
    *,
    numbers: Sequence[str],
    gaps: Sequence[str] = (),
    labels: Sequence[str] = (),
    categories: Sequence[str] = (),
    features: Sequence[str] = (),
    time: Sequence[str] = (),
) -> Columns:
    """Read columns by their `table.names`.

    `numbers` must be numbers or blank; in those also named in `gaps`, NA and its like count as blank.
    `labels` say which group a row is in. `categories` are text too, and may be empty anywhere.
    `features` become numbers if they can and categories if not. The `time` columns, such as year and month,
    are read together into the column `time_name(time)`.
    """
    columns = {name: _category(table, name) for name in (*categories, *features)}
    try:
        quantities = Quantities(table, options, numbers, gaps)
        columns |= {name: _label(table, name, options, quantities) for name in labels} | quantities.columns
        for name in features:
            if name not in (*numbers, *labels) and (feature := quantities.feature(name)) is not None:
                columns[name] = feature
        if time:
            columns[time_name(time)] = _time(table, time, options, quantities)
    except RowError as error:
        raise table.refusal(error) from None
    frame = table.cells.select(column.alias(name) for name, column in columns.items())
    return Columns(table, frame if table.streamed else frame.collect(), quantities.mark, quantities.notes)


def time_name(time: Sequence[str]) -> str:
    """A name apart from the file's own, since the same column may be a group or a feature too."""
    return " + ".join(time) + " "


def _category(table: Table, name: str) -> pl.Expr:
    if table.typed_by_hand:
        return pl.col(name).str.normalize("NFC").str.strip_chars().replace("", None)
    return pl.col(name)


def _label(table: Table, name: str, options: ReadOptions, quantities: Quantities) -> pl.Expr:
    """A pivot table names each group on its first row only, and so does a CSV saved from merged cells."""
    if not table.typed_by_hand or options.empty_labels == "keep":
        return _category(table, name)
    label = table.column(_category(table, name))
    if options.empty_labels == "above":
        return pl.lit(label.fill_null(strategy="forward"))
    if label.has_nulls():
        in_data = label.filter(quantities.is_data)
        if in_data.head(1).count() and in_data.null_count() >= max(2, len(in_data) / 2):
            advice = (
                "Use the label above with --empty-labels above, or leave them empty with --empty-labels keep."
            )
            raise cell_error(label, label.is_null() & quantities.is_data, "is empty", advice)
    return pl.lit(label)


def _time(table: Table, names: Sequence[str], options: ReadOptions, quantities: Quantities) -> pl.Expr:
    dtype = table.cells.collect_schema()[names[0]]
    if len(names) == 1 and (dtype.is_numeric() or dtype.is_temporal()):
        return pl.col(names[0])
    parts = [_label(table, name, options, quantities).cast(pl.String) for name in names]
    text = pl.concat_str(parts, separator=" ")
    text = text.alias(time_name(names).strip())
    if not table.streamed:
        return pl.lit(_times(quantities.in_data_rows(table.column(text)), options.dates))
    distinct = table.column(text.unique()).sort()
    try:
        return text.replace_strict(distinct, _times(distinct, options.dates))
    except RowError as error:  # its count and position are among the distinct values, so they are left out
        problem = error.problem.removesuffix(",")
        raise InputError(f'{table.name}: column "{error.column}" {problem}. {error.advice}') from None


def _times(text: pl.Series, dates: str | None) -> pl.Series:
    times = read_times(text, text.name, dates=dates)
    values = pl.Series(times.values, nan_to_null=True)
    return (values * 86_400e6).round().cast(pl.Int64).cast(pl.Datetime("us")) if times.is_date else values
