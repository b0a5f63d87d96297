"""The columns that a command needs, as numbers and labels, row for row with the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files.layout.quantities import Quantities
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.table import Frame, Table, cell_error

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
    totals_within: Sequence[str] = (),
) -> Columns:
    """Read columns by their `table.names`.

    `numbers` must be numbers or blank; in those also named in `gaps`, NA and its like count as blank.
    Those also named in `rates`, such as prices, are not added up in a total. Each value of the columns
    `totals_within`, such as each month, may have totals of its own.
    `labels` say which group a row is in. `categories` are text too, and may be empty anywhere.
    `features` become numbers if they can and categories if not.
    """
    require_calculated(table, [*numbers, *labels, *categories, *features])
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
    frame = table.cells.select(column.alias(name) for name, column in columns.items())
    return replace(read, frame=frame if table.streamed else frame.collect(), expressions=columns)


def require_calculated(table: Table, names: Sequence[str]) -> None:
    for position, cell in table.sheet.formulas.items() if table.sheet else ():
        if cell and position < len(table.header) and table.names[position] in names:
            raise InputError(
                f'{table.name}: the formulas in column "{table.names[position]}", first in {cell}, have no '
                "stored results. Open the workbook in a spreadsheet program, let it calculate, and save it."
            )


def tidy_label(table: Table, name: str) -> pl.Expr:
    cell = pl.col(name)
    if not table.typed_by_hand:
        return cell
    return cell.str.normalize("NFC").str.replace_many(_ODD_SPACES).str.strip_chars().replace("", None)


def _category(table: Table, name: str) -> pl.Expr:
    cell, tidy = pl.col(name), tidy_label(table, name)
    if not table.typed_by_hand:
        return cell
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
            answers = ("empty_labels", {"above": "use the label above", "keep": "leave them empty"})
            raise table.refusal(cell_error(label, label.is_null() & read.is_data, "is empty", answers))
    return pl.lit(label)
