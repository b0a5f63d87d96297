"""Headers in which pandas has put the variable, the level and the side on separate rows, as sktime's are."""

import re
from dataclasses import replace

import polars as pl

from bestpoint.files.read.headers import column_names
from bestpoint.files.read.table import Table
from bestpoint.forecasts.column_names import joined_name

SIDES = ("lower", "upper")
SHARE = re.compile(r"0?[.,]\d+")


def join_header(table: Table) -> Table:
    """The table with one name for each column, such as sales_0.9_lower."""
    if not table.typed_by_hand:
        names = column_names([joined_name(name) for name in table.names])
        return replace(
            table, cells=table.cells.rename(dict(zip(table.names, names, strict=True))), header=names
        )
    width, above = len(table.names), len(table.titles) + 1
    top = [*table.titles, table.header, *table.cells.head(4).collect().rows()]
    rows = [[(cell or "").strip() for cell in (*row, *[""] * width)[:width]] for row in top]
    first = next((position for position, row in enumerate(rows) if any(row[1:])), 0)
    if not (header := _stacked_header(rows[first:])):
        return table
    end, names = first + len(header), [joined_name(parts) for parts in zip(*header, strict=True)]
    schema = dict.fromkeys(column_names(names), pl.String)
    lost = pl.LazyFrame([[cell or None for cell in row] for row in rows[end:above]], schema, orient="row")
    cells = table.cells.slice(max(0, end - above)).rename(dict(zip(table.names, schema, strict=True)))
    return replace(table, cells=pl.concat([lost, cells]), header=names, titles=rows[: end - 1])


def _stacked_header(rows: list[list[str]]) -> list[list[str]]:
    """The rows of the header, if it has variables over their levels; or else none."""
    variables, levels, below, *rest = *rows, *[[""] * len(rows[0])] * 3
    filled = [k for k, cell in enumerate(levels) if SHARE.fullmatch(cell) or below[k] in SIDES]
    if not filled or len({variables[k] for k in filled} - {""}) == len(filled) or not variables[filled[0]]:
        return []
    if any(levels[k] and (k or variables[k]) for k in range(len(levels)) if k not in filled):
        return []
    header = [variables, levels]
    if all(below[k] in SIDES for k in filled):
        header, below = [*header, below], rest[0]
    # A merged cell holds its text in the first of its columns.
    for row in header:
        for k in filled[1:]:
            row[k] = row[k] or row[k - 1]
    is_index_names = any(below) and not any(below[k] for k in filled)
    return [*header, below] if is_index_names else header
