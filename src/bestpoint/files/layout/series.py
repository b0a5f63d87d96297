"""The columns that tell the series apart. Those that make the rows unique do, whatever their names."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from bestpoint import roles
from bestpoint.files.layout.clocks import holds_dates
from bestpoint.files.layout.hidden import MADE, WHEN
from bestpoint.files.layout.joining import count_distinct
from bestpoint.inputs.calendar.headings import LAG_LABEL, LAG_NUMBER
from bestpoint.questions import ask
from bestpoint.roles import is_obvious

MOST_ROWS = 2_000_000  # of a larger table, the first ones show its structure
LEFT_OVER = 0.02  # the share of the repeats that may remain, as of rows that were pasted twice


class Identity(NamedTuple):
    series: list[str]
    lag: str | None


def lag_numbers(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.String).str.extract(LAG_NUMBER).cast(pl.Int64)


def holds_lags(rows: pl.LazyFrame, name: str, pattern: str = LAG_NUMBER) -> bool:
    labels = pl.col(name).unique().cast(pl.String)
    return bool(rows.select(labels.str.contains(pattern).all(ignore_nulls=False)).collect().item())


def find_identity(rows: pl.LazyFrame, named: Identity, spare: Sequence[str], actual: str | None) -> Identity:
    """The `named` columns, and those of the `spare` ones without which a series would repeat its times.

    A column under whose labels the actual stays the same says when the forecasts were made.
    """
    rows, schema = rows.head(MOST_ROWS), rows.collect_schema()
    clocks = [name for name in (WHEN, MADE, named.lag) if name and name in schema]
    if WHEN not in schema:
        return named
    has_issue = len(clocks) > 1
    dated = [] if has_issue else [name for name in spare if _holds_issue_times(rows, name)]
    added = _making_unique(rows, named.series, clocks, spare, dated)
    for name in () if has_issue else added:
        if name in dated:
            problem = f'Each period comes once for each "{name}", which holds dates.'
            raise ask(problem, "issued", {name: "they say when each forecast was made"})
        series = [other for other in (*named.series, *added) if other != name]
        cells = [*series, WHEN]
        repeats_actual = actual and count_distinct(rows, [*cells, actual]) == count_distinct(rows, cells)
        if repeats_actual and holds_lags(rows, name, LAG_LABEL):
            return Identity(series, name)
    return Identity([*named.series, *added], named.lag)


def _holds_issue_times(rows: pl.LazyFrame, name: str) -> bool:
    """Dates of which there are about as many as periods, and not one for each row."""
    first = rows.select(pl.col(name).drop_nulls().head(20)).collect().to_series()
    return holds_dates(first) and count_distinct(rows, [name]) <= 5 * count_distinct(rows, [WHEN])


def _making_unique(
    rows: pl.LazyFrame,
    known: Sequence[str],
    clocks: Sequence[str],
    spare: Sequence[str],
    dated: Sequence[str],
) -> list[str]:
    """Columns that leave no repeats, the most telling first; or none, if no columns do.

    Each series that a column adds must last for two periods, or else a row's number or a flag would do.
    """
    total, added = rows.select(pl.len()).collect().item(), list[str]()
    cells = count_distinct(rows, [*known, *clocks])
    allowed = LEFT_OVER * (total - cells)
    spare = [name for name in spare if total > cells and _holds_labels(rows, name)]
    while total - cells > allowed:
        series, sizes = count_distinct(rows, [*known, *added]), {}
        for name in spare:
            more_cells, more_series = (count_distinct(rows, [*known, *added, name, *x]) for x in (clocks, ()))
            if more_cells - cells >= max(1, 0 if name in dated else 2 * (more_series - series)):
                sizes[name] = (more_cells, -more_series, not is_obvious([name], roles.DESCRIPTION))
        if not sizes:
            return []
        added.append(max(sizes, key=sizes.__getitem__))
        cells = sizes[added[-1]][0]
    return added


def _holds_labels(rows: pl.LazyFrame, name: str) -> bool:
    """Numbers with a fraction are measurements."""
    if rows.collect_schema()[name].is_nested():
        return False
    cells = pl.col(name).head(1000).cast(pl.String, strict=False)
    return not rows.select(cells.str.contains(r"^-?[0-9]+[.,][0-9]*[1-9]$").any()).collect().item()
