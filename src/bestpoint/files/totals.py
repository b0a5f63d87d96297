"""Rows that add up other rows, and would be counted twice."""

import polars as pl

from bestpoint.files.table import mapped

_WORDS = (
    r"(?:grand |sub-? ?)?total[ei]?s?|totaal|sum|summe|gesamt(?:summe|ergebnis)?|ergebnis"
    r"|[合小総累集]\s?計|総合計|[合总小]计"
)
_ALONE = rf"(?i)^\W*(?:{_WORDS}|計|total general|total général)\W*$"
_WITHIN = rf"(?i)(?:^|\W)(?:{_WORDS}|average|mean)(?:\W|$)|計|计|平均"
_AVERAGE = r"(?i)^\W*(?:average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|平均値?)\W*$"
_STEMS = ["tota", "sum", "gesamt", "ergebnis", "計", "计"]  # of `_ALONE`, and quicker to look for
FOOTER = 3  # rows
ROUNDING = 1e-3  # how far a total that was rounded for display may be from its rows' sum


def total_rows(labels: pl.DataFrame, numbers: pl.DataFrame) -> pl.Series:
    """The positions of rows that look like totals. `labels` are the columns not read as numbers."""
    filled = numbers.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    data = filled.arg_true()
    found = [_outer_sums(numbers, data)]
    for label in labels:
        found += [_called_total(label, numbers), _called_average(label, data.tail(FOOTER))]
        if label.has_nulls():
            found.append(_unlabelled(labels, numbers, (label.is_null() & filled).arg_true()))
    rows = pl.concat(found).unique().sort()
    return rows.filter(filled.gather(rows))


def _called_total(label: pl.Series, numbers: pl.DataFrame) -> pl.Series:
    """Cells that say "Total" and nothing else; and such as "Total North", if most of those hold a sum."""
    rows = mapped(label, pl.first().str.contains_any(_STEMS, ascii_case_insensitive=True)).arg_true()
    rows = rows.filter(label.gather(rows).str.contains(_WITHIN))
    alone = label.gather(rows).str.contains(_ALONE)
    if alone.all():
        return rows
    totals = alone | _adds_up(numbers, rows)
    return rows.filter(totals if 2 * totals.sum() > len(rows) else alone)


def _called_average(label: pl.Series, footer: pl.Series) -> pl.Series:
    """A cell of the `footer` rows that says "Average". Where others say so too, it is a grade."""
    rows = footer.filter(label.gather(footer).str.contains(_AVERAGE))
    return rows if len(rows) and label.str.contains(_AVERAGE).sum() == 1 else rows.clear()


def _unlabelled(labels: pl.DataFrame, numbers: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """Of the `rows` where one column is empty, those that say "total" somewhere or hold a sum.

    They must be most of the rows, or else the column is just optional, and "Colgate Total" is a product.
    """
    if rows.is_empty() or len(rows) > 0.6 * len(labels):
        return rows.clear()
    says = labels[rows].select(pl.any_horizontal(pl.all().str.contains(_WITHIN))).to_series().fill_null(False)
    totals = rows.filter(says | _adds_up(numbers, rows))
    return totals if 2 * len(totals) >= len(rows) else rows.clear()


def _outer_sums(numbers: pl.DataFrame, data: pl.Series) -> pl.Series:
    """The first or last of the `data` rows, under any name, if it sums two columns and several rows."""
    if numbers.width < 2 or len(data) <= 5:
        return data.clear()
    ends = data.gather([0, len(data) - 1])
    for column in numbers:
        own = column.gather(ends)
        ends = ends.filter((own != 0) & ((column.sum() - 2 * own).abs() <= ROUNDING * own.abs()))
    return ends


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
