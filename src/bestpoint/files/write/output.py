"""Write new values into a copy of the file that held the forecasts, in its own layout."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.layout.columns import Columns
from bestpoint.files.layout.hidden import NO_COLUMN, locations, source_of
from bestpoint.files.layout.parts import Part
from bestpoint.files.read.package import Package
from bestpoint.files.read.table import Frame, Table
from bestpoint.files.write import patching
from bestpoint.files.write.additions import NewColumn, NewRows, new_columns, new_rows, scattered
from bestpoint.files.write.writing import (
    decimal_mark,
    opened,
    output_format,
    with_few_digits,
    write_copy,
    write_extended,
    write_table,
)
from bestpoint.files.write.xlsx import write_xlsx
from bestpoint.roles import plain_name
from bestpoint.wording import free_name, listed

if TYPE_CHECKING:
    from bestpoint.files.dataset import Dataset


@dataclass(frozen=True)
class Holder:
    """A part with forecasts, the "row" and "column" of each in `cells`, and the `values` for them."""

    part: Part
    source: Columns
    cells: pl.DataFrame
    values: pl.DataFrame
    is_own: pl.Series  # which of the dataset's rows these are

    @property
    def gets_rows(self) -> bool:
        return self.part.across is not None and not self.part.across.has_figure_headings

    def columns(self) -> list[NewColumn]:
        return [column for values in self.values for column in new_columns(self.part, self.cells, values)]

    def rows(self) -> list[NewRows]:
        return [new_rows(self.part, self.source, self.cells, values) for values in self.values]


def write_dataset(dataset: "Dataset", path: str, values: Frame) -> str:
    """Write the file, and return the sentence that says what it holds."""
    kind, parts = output_format(path), dataset.origin.parts
    taken = {name.casefold() for part, _ in parts.values() for name in (*part.names, *part.figures)}
    values = values.rename({name: free_name(name, taken) for name in values.collect_schema()})
    values = with_few_digits(path, values.lazy())
    names = values.collect_schema().names()
    added = f"the column{'s' * (len(names) > 1)} {listed(names)}"
    if isinstance(dataset.frame, pl.LazyFrame):  # Parquet, whose rows are the dataset's
        ((_, source),) = parts.values()
        write_extended(path, source, values)
        return f"Wrote {path}: your table, plus {added}."
    values = values.collect().cast(pl.Float64)
    holders, why = _holders(dataset, values), ""
    holder = holders[0]
    if kind == "xlsx":
        try:
            return f"Wrote {path}: {_write_workbook(path, holders)}."
        except patching.CannotKeep as error:
            why = f" It is a separate workbook of values, because {error}." if str(error) else ""
    if len(holders) > 1 or (holder.part.across and (kind != "csv" or not holder.part.page.typed_by_hand)):
        write_table(path, _as_typed(dataset, kind).hstack(values), holder.source)
        return f"Wrote {path}: a row for each forecast, with {added}.{why}"
    if holder.part.across:
        write_copy(path, _with_rows(holder) if holder.gets_rows else _with_columns(holder), holder.source)
        where = "in place of the forecasts" if holder.part.is_named_by_title else "added"
        return f"Wrote {path}: your table, with {listed(names)} {where}."
    # The figures of other parts come along, so that the one file can be scored.
    others = [
        name
        for name in (dataset.actual, *dataset.preds)
        if name and len(parts) > 1 and plain_name(name) not in map(plain_name, holder.part.figures)
    ]
    rows, height = holder.cells["row"], holder.part.table.column(pl.len()).item()
    beside = [*_as_typed(dataset, kind).select(others), *values]
    write_extended(
        path, holder.source, pl.DataFrame([scattered(height, rows, x.filter(holder.is_own)) for x in beside])
    )
    return f"Wrote {path}: your table, plus {added}.{why}"


def _as_typed(dataset: "Dataset", kind: str) -> pl.DataFrame:
    """The dataset's rows. In a CSV that has their decimal mark, the figures are the cells' own text."""
    frame, origin = dataset.frame.lazy().collect(), dataset.origin
    sources = [source for _, source in origin.parts.values()]
    marks = {decimal_mark(source) if source.table.typed_by_hand else None for source in sources}
    if kind != "csv" or len(marks) > 1 or None in marks:
        return frame
    for name in filter(None, [dataset.actual, *dataset.preds]):
        cells = locations(origin.cells.select(source_of(name)).collect().to_series()).with_row_index()
        texts = pl.Series(name, [None] * len(frame), pl.String)
        for (number, column), own in cells.filter(pl.col("column") != NO_COLUMN).group_by("part", "column"):
            typed = origin.parts[number][0].table.column(pl.nth(column))
            texts.scatter(own["index"], typed.gather(own["row"]))
        frame = frame.with_columns(texts)
    return frame


def _holders(dataset: "Dataset", values: pl.DataFrame) -> list[Holder]:
    origin = dataset.origin
    cells = locations(origin.cells.select(source_of(origin.pred)).collect().to_series())
    is_kept = cells["column"] != NO_COLUMN
    found = [
        Holder(part, source, cells.filter(own), values.filter(own), own)
        for number, (part, source) in origin.parts.items()
        if (own := is_kept & (cells["part"] == number)).any()
    ]
    if not found:
        raise InputError(f"{dataset.name} holds no forecasts.")
    return found


def _write_workbook(path: str, holders: Sequence[Holder]) -> str:
    package, is_own = _package(path, holders)
    added = []
    for holder in holders:
        part = holder.part
        if not is_own:
            part = replace(part, page=replace(part.page, title=package.titles[0]))
        if holder.gets_rows:
            added += [f'the sheet "{patching.add_sheet(package, part, rows)}"' for rows in holder.rows()]
        else:
            columns = holder.columns()
            patching.add_columns(package, part, columns)
            what = "columns for" if part.across else f"the column{'s' * (len(columns) > 1)}"
            added.append(f'{what} {listed(holder.values.columns)} on sheet "{part.page.title}"')
    with opened(path) as file:
        patching.save(package, file)
    return f"{'a copy of your workbook' if is_own else 'your table'}, plus {' and '.join(added)}"


def _package(path: str, holders: Sequence[Holder]) -> tuple[Package, bool]:
    """The workbook to add to, and whether it is the user's own."""
    table = holders[0].part.table
    if table.csv and holders[0].part.across and len(holders) == 1:
        content = io.BytesIO()
        write_xlsx(content, table, holders[0].source.frame)
        return Package(content.getvalue()), False
    books = {id(sheet.workbook) if (sheet := holder.part.table.sheet) else None for holder in holders}
    if table.sheet is None or len(books) > 1:
        raise patching.CannotKeep("the forecasts come from several files" if len(books) > 1 else "")
    package = Package.of(table.sheet.workbook)
    if package is None:
        raise patching.CannotKeep("formulas and formats can be kept only from xlsx")
    if package.related("", "/digital-signature/origin"):
        raise patching.CannotKeep("your workbook is signed")
    if package.has_macros != (Path(path).suffix.lower() == ".xlsm"):
        raise patching.CannotKeep("only a name that ends in .xlsm keeps a workbook with macros")
    return package, True


def _with_columns(holder: Holder) -> Table:
    table, columns = holder.part.table, holder.columns()
    head = [[*row, *[""] * (len(table.header) - len(row))] for row in (*table.titles, table.header)]
    for number, row in enumerate(head):
        cells = [column.headings.get(number, "") for column in columns]
        row += [row[cell] if isinstance(cell, int) else cell for cell in cells]
    values = (column.values.alias(f"\0{number}") for number, column in enumerate(columns))
    return replace(table, cells=table.cells.with_columns(values), titles=head[:-1], header=head[-1])


def _with_rows(holder: Holder) -> Table:
    """Each new row below its forecast's; or in its place, where no column could say which figure it is."""
    part, table = holder.part, holder.part.table
    assert part.across
    figure, mark = part.across.figure_column, decimal_mark(holder.source)
    cells = table.cells.collect().with_row_index("\0row")
    blocks = [] if figure is None else [cells]
    for new in holder.rows():
        texts = {
            part.names[column]: own.cast(pl.String).str.replace(".", mark, literal=True)
            for column, own in new.values.items()
        }
        named = {} if figure is None else {part.names[figure]: pl.lit(new.name)}
        blocks.append(cells[new.rows].select("\0row", *part.keys, **texts, **named))
    if figure is None and len(blocks) > 1:
        raise InputError("A CSV in this layout has room for one figure. Write .xlsx or .parquet.")
    rows = pl.concat([cells.clear(), *blocks], how="diagonal").sort("\0row", maintain_order=True)
    return replace(table, cells=rows.drop("\0row").lazy())
