"""Actuals that may not be what they seem: zeros for the future, and blanks for no sales."""

from collections.abc import Sequence

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.hidden import SPELLED, WHEN, source_of
from bestpoint.files.joining import Place
from bestpoint.files.options import ReadOptions
from bestpoint.wording import counted

UNLIKELY = 0.01  # the chance of so many zeros in a row, below which they are questioned


def without_future_zeros(
    rows: pl.LazyFrame, actual: str, files: str, options: ReadOptions, notes: list[str]
) -> pl.LazyFrame:
    """A formula such as SUMIFS gives 0 for the periods that are still to come."""
    value, when = pl.col(actual).fill_nan(None), pl.col(WHEN)
    if options.trailing_zeros == "keep":
        return rows
    last = rows.select(when.filter(value != 0).max()).collect().to_series()
    if last.has_nulls():
        return rows
    is_late = when > pl.lit(last).first()
    label = pl.col(SPELLED if SPELLED in rows.collect_schema() else WHEN)
    found = rows.select(
        zeros=(value.is_not_null() & is_late).sum(),
        periods=when.filter(value.is_not_null() & is_late).n_unique(),
        usual_share=(value == 0).filter(~is_late).mean(),
    )
    zeros, periods, usual_share = found.collect().row(0)
    if not zeros or (options.trailing_zeros == "raise" and usual_share**zeros >= UNLIKELY):
        return rows
    first = rows.filter(is_late).select(label.sort_by(WHEN).first()).collect().item()
    start = str(first).removesuffix(" 00:00:00")
    which = f'every "{actual}" is 0 in the last {counted(periods, "period")}, from {start} on'
    if options.trailing_zeros == "raise":
        raise InputError(
            f"{files}: {which}. If that time is still to come, add --trailing-zeros future. "
            "If nothing was sold, add --trailing-zeros keep."
        )
    notes.append(f"Taken for the future: {which}.")
    return rows.with_columns(pl.when(~is_late.fill_null(False)).then(pl.col(actual)))


def with_past_blanks(
    rows: pl.LazyFrame,
    actual: str,
    pred: str,
    series: Sequence[str],
    options: ReadOptions,
    place: Place,
    notes: list[str],
) -> pl.LazyFrame:
    """A blank is past if its series has a later actual, or if most rows of its period have one."""
    is_blank, is_known = pl.col(actual).is_null() & pl.col(pred).is_not_null(), pl.col(actual).is_not_null()
    if options.blank_actuals == "unknown" or not rows.select(is_blank.any()).collect().item():
        return rows
    is_known = is_known & pl.col(actual).is_not_nan()
    if WHEN in rows.collect_schema():
        last = pl.when(is_known).then(pl.col(WHEN)).max()
        is_in_latest_rows = (is_known.cum_sum(reverse=True) == 0) & (
            pl.col(WHEN) == last
        )  # still being filled in
        is_past = (pl.col(WHEN) < (last.over(series) if series else last)) | (
            is_known.mean().over(WHEN) > 0.5
        )
        is_past &= ~is_in_latest_rows
        if options.blank_actuals == "zero":  # so is every blank up to the last actual of any series
            is_past = pl.col(WHEN) <= last
    else:
        is_past = pl.lit(options.blank_actuals == "zero")
    blanks = (
        rows.filter(is_blank & is_past)
        .select(pl.coalesce(source_of(actual), source_of(pred)))
        .collect()
        .to_series()
    )
    if blanks.is_empty():
        return rows
    which = f'"{actual}" is empty for {counted(len(blanks), "past forecast")}, first on {place(blanks[0])}'
    if options.blank_actuals == "raise":
        raise InputError(
            f"{which}. If that means that nothing was sold, add --blank-actuals zero. "
            "To leave such forecasts out, add --blank-actuals unknown."
        )
    notes.append(f"Counted as 0: {which}.")
    return rows.with_columns(pl.when(is_blank & is_past).then(0.0).otherwise(pl.col(actual)).alias(actual))
