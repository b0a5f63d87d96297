"""New values in the layout of a part: as more columns, or as copies of the forecasts' rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from bestpoint.files.layout.columns import Columns
from bestpoint.files.layout.parts import Part


@dataclass(frozen=True)
class NewColumn:
    """A column that is formatted as the column `like` is."""

    like: int
    headings: dict[int, str | int]  # by header row: a text, or the column whose cell is repeated
    values: pl.Series  # one for each row below the header


@dataclass(frozen=True)
class NewRows:
    """Copies of the `rows` below the header, with other `values` in the periods' columns."""

    name: str
    rows: list[int]
    values: dict[int, pl.Series]  # by column, with one for each of `rows`
    has_label: dict[int, list[bool]]  # the same for whether a key has a label, which may stand in a row above


def new_columns(part: Part, cells: pl.DataFrame, values: pl.Series) -> Iterator[NewColumn]:
    """One for each column of forecasts. `cells` has the "row" and "column" of each value's forecast."""
    height = part.table.column(pl.len()).item()
    for like, rows, own in _by_column(cells, values):
        headings: dict[int, str | int] = {part.position: values.name}
        if part.across:
            heading = part.across.headings[like]
            assert heading.named_in and heading.figure
            headings = {
                cell.row: cell.column for cell in heading.cells if cell.column >= min(part.across.headings)
            }
            headings[heading.named_in.row] = heading.named_in.text.replace(heading.figure, values.name, 1)
        yield NewColumn(like, headings, scattered(height, rows, own))


def new_rows(part: Part, source: Columns, cells: pl.DataFrame, values: pl.Series) -> NewRows:
    assert part.across
    rows = cells["row"].unique().sort()
    columns = {
        like: scattered(len(rows), rows.search_sorted(at), own) for like, at, own in _by_column(cells, values)
    }
    blank = pl.repeat(None, len(rows), dtype=pl.Float64, eager=True)
    read = source.frame.lazy().collect()
    has_label = {
        part.names.index(key): read[key].gather(rows).is_not_null().to_list()
        for key in part.keys
        if key in read
    }
    return NewRows(
        values.name, rows.to_list(), dict.fromkeys(part.across.headings, blank) | columns, has_label
    )


def _by_column(cells: pl.DataFrame, values: pl.Series) -> Iterator[tuple[int, pl.Series, pl.Series]]:
    for group in cells.with_columns(value=values).sort("column").partition_by("column", maintain_order=True):
        yield group["column"][0], group["row"], group["value"]


def scattered(height: int, rows: pl.Series, values: pl.Series) -> pl.Series:
    return values.clear(height).scatter(rows, values)
