"""Rows that add up other rows, and would be counted twice."""

from collections.abc import Sequence

import polars as pl

_WORDS = (
    r"(?:grand |sub-? ?)?total[ei]?s?|totaal|sum|summe|gesamt(?:summe|ergebnis)?|ergebnis"
    r"|総?[合小総累集]\s?計|[合总小]计"
)
_ALONE = rf"(?i)^\W*(?:{_WORDS}|計|total general|total général)\W*$"
_WITHIN = rf"(?i)(?:^|\W)(?:{_WORDS}|average|mean)(?:\W|$)|計|平均"
_STEMS = ["tota", "sum", "gesamt", "ergebnis", "計", "计"]  # of `_WORDS`, and quicker to look for


def total_rows(labels: pl.DataFrame, numbers: Sequence[pl.Series]) -> pl.Series:
    """The positions of rows that look like totals. `labels` are the columns not read as numbers.

    A row does when a cell is just "Total"; or when it lacks a label that most rows have, and
    either says "total" somewhere or holds the sum of the rows above it.
    """
    found = [pl.Series([], dtype=pl.get_index_type())]
    for label in labels:
        cell = pl.first()
        stems = label.to_frame().lazy().select(cell.str.contains_any(_STEMS, ascii_case_insensitive=True))
        suspects = stems.collect().to_series().arg_true()
        found.append(suspects.filter(label.gather(suspects).str.contains(_ALONE)))
    usual = [label for label in labels if 0 < label.null_count() <= len(label) / 2]
    if usual:
        bare = pl.DataFrame(usual).select(pl.any_horizontal(pl.all().is_null())).to_series().arg_true()
        says_total = labels[bare].select(pl.any_horizontal(pl.all().str.contains(_WITHIN))).to_series()
        found += [bare.filter(says_total.fill_null(False)), bare.filter(_adds_up(numbers, bare))]
    return pl.concat(found).unique().sort()


def _adds_up(numbers: Sequence[pl.Series], bare: pl.Series) -> pl.Series:
    """Whether each `bare` row's numbers add up all the rows above, or those since the last bare row."""
    span = bare.cast(pl.Int64) - bare.cast(pl.Int64).shift(fill_value=-1)
    sums, filled = span > 2, span < 0
    for column in numbers:
        own = column.gather(bare)
        running = column.fill_null(0).scatter(bare, 0).cum_sum().gather(bare)
        since = running - running.shift(fill_value=0)
        close = ((own - since).abs() <= 1e-4 * own.abs()) | ((own - running).abs() <= 1e-4 * own.abs())
        sums, filled = sums & close.fill_null(True), filled | (own != 0).fill_null(False)
    return sums & filled
