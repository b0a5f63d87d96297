"""The columns that go along with the user's while parts are joined. No header has such a name."""

from typing import Any

import polars as pl

WHEN, SPELLED = "\0when", "\0spelled"  # a row's time as a date or number, and as the file spells it
MADE, MADE_SPELLED = "\0made", "\0made spelled"  # the same for its issue time
CLOCKS = {"time": (WHEN, SPELLED), "issued": (MADE, MADE_SPELLED)}
KEPT, LAG = "\0kept", "\0lag"
_ROWS, _COLUMNS = 2**36, 2**16
NO_COLUMN = _COLUMNS - 1  # where a period has no column for a figure


def source_of(figure: str) -> str:
    """The column that tells, as one number, which cell each value of a figure came from."""
    return f"\0source of {figure}"


def cell_ids(part: int, column: int) -> pl.Expr:
    return (part * _ROWS + pl.int_range(pl.len(), dtype=pl.Int64)) * _COLUMNS + column


def locate(cell: Any) -> tuple[Any, Any, Any]:
    """The part, row and column of a cell's id, or of a whole column of them."""
    return cell // _COLUMNS // _ROWS, cell // _COLUMNS % _ROWS, cell % _COLUMNS


def locations(cells: pl.Series) -> pl.DataFrame:
    return pl.DataFrame(locate(cells), ["part", "row", "column"])
