"""Rows that add up other rows, and would be counted twice."""

import polars as pl

from bestpoint.files.table import SHEET_ROWS, mapped

_WORDS = (
    r"(?:grand |sub-? ?)?total[ei]?s?|totaal|sum|summe|gesamt(?:summe|ergebnis)?|ergebnis"
    r"|[合小総累集]\s?計|総合計|[合总小]计"
)
_ALONE = rf"(?i)^\W*(?:{_WORDS}|計|total general|total général)\W*$"
_WITHIN = rf"(?i)(?:^|\W)(?:{_WORDS}|average|mean)(?:\W|$)|計|平均"
_STEMS = ["tota", "sum", "gesamt", "ergebnis", "計", "计"]  # of `_ALONE`, and quicker to look for
ENDS = 200_000  # rows
ROUNDING = 1e-3  # how far a total that was rounded for display may be from its rows' sum


def total_rows(labels: pl.DataFrame, numbers: pl.DataFrame) -> pl.Series:
    """The positions of rows that look like totals. `labels` are the columns not read as numbers."""
    filled = numbers.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    found = [_last_row(numbers, filled)]
    for label in labels:
        if label.has_nulls():
            found.append(_unlabelled(labels, numbers, (label.is_null() & filled).arg_true()))
    # A table too long for a spreadsheet comes from a program, which puts totals all through it or at one end.
    is_long = len(labels) > SHEET_ROWS
    ends = pl.concat([labels.head(ENDS), labels.tail(ENDS)])
    if not is_long or any(map(len, found)) or any(len(_called_total(label)) for label in ends):
        found += map(_called_total, labels)
    rows = pl.concat(found).unique().sort()
    return rows.filter(filled.gather(rows))


def _called_total(label: pl.Series) -> pl.Series:
    """Cells that say "Total" and nothing else."""
    suspects = mapped(label, pl.first().str.contains_any(_STEMS, ascii_case_insensitive=True)).arg_true()
    return suspects.filter(label.gather(suspects).str.contains(_ALONE))


def _unlabelled(labels: pl.DataFrame, numbers: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """Of the `rows` where one column is empty, those that say "total" somewhere or hold a sum.

    They must be most of the rows, or else the column is just optional, and "Colgate Total" is a product.
    """
    if rows.is_empty() or len(rows) > 0.6 * len(labels):
        return rows.clear()
    says = labels[rows].select(pl.any_horizontal(pl.all().str.contains(_WITHIN))).to_series().fill_null(False)
    totals = rows.filter(says | _adds_up(numbers, rows))
    return totals if 2 * len(totals) >= len(rows) else rows.clear()


def _last_row(numbers: pl.DataFrame, filled: pl.Series) -> pl.Series:
    """The last row, whatever it is called, if it holds the sums of two columns and of several rows."""
    last = filled.arg_true().tail(1)
    if numbers.width < 2 or last.is_empty() or last[0] < 5:
        return last.clear()
    sums = (
        own and abs(column.sum() - 2 * own) <= ROUNDING * abs(own)
        for column, own in zip(numbers, numbers.row(last[0]), strict=True)
    )
    return last if all(sums) else last.clear()


def _adds_up(numbers: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """Whether each of `rows` holds the sums of all the other rows above, or of those since the last."""
    span = rows.cast(pl.Int64) - rows.cast(pl.Int64).shift(fill_value=-1)
    sums, nonzero = rows >= 2, span < 0
    for column in numbers:
        own = column.gather(rows)
        running = column.fill_null(0).scatter(rows, 0).cum_sum().gather(rows)
        since = running - running.shift(fill_value=0)
        slack = ROUNDING * own.abs()
        close = ((own - running).abs() <= slack) | ((span > 2) & ((own - since).abs() <= slack))
        sums, nonzero = sums & close.fill_null(True), nonzero | (own != 0).fill_null(False)
    return sums & nonzero
