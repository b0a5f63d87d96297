"""Actuals that may not be what they seem: zeros for the future, and blanks for no sales."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.hidden import SPELLED, WHEN, source_of
from bestpoint.files.joining import Place
from bestpoint.files.options import ReadOptions
from bestpoint.inputs.screening import are_zeros_unlikely
from bestpoint.wording import counted


@dataclass(frozen=True)
class Questions:
    """Asks about the column `actual`, unless `options` has the answer. In it, NaN is a cell such as NA."""

    actual: str
    pred: str
    series: Sequence[str]
    options: ReadOptions
    files: str
    place: Place
    notes: list[str]

    def settle(self, rows: pl.LazyFrame, may_be_blank: bool) -> pl.LazyFrame:
        if WHEN in rows.collect_schema() and self.options.trailing_zeros != "keep":
            rows = self._without_future_zeros(rows)
        if may_be_blank and self.options.blank_actuals != "unknown":
            rows = self._with_past_blanks(rows)
        return rows.with_columns(pl.col(self.actual).fill_nan(None))

    def _without_future_zeros(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """A formula such as SUMIFS gives 0 for the periods that are still to come."""
        value, when = pl.col(self.actual).fill_nan(None), pl.col(WHEN)
        last = rows.filter(value != 0).select(when.max()).collect().to_series()
        is_late, asks = (when > pl.lit(last).first()).fill_null(False), self.options.trailing_zeros == "raise"
        label = pl.col(SPELLED if SPELLED in rows.collect_schema() else WHEN)
        late = rows.filter(is_late, value == 0).select(
            pl.len(), periods=when.n_unique(), first=label.sort_by(when).first()
        )
        zeros, periods, first = late.collect().row(0)
        if not zeros or (
            asks
            and not are_zeros_unlikely(
                rows.filter(~is_late).select((value == 0).mean()).collect().item(), zeros
            )
        ):
            return rows
        span = "period" if periods == 1 else f"{periods:,} periods"
        start = str(first).removesuffix(" 00:00:00")
        which = f'every "{self.actual}" is 0 in the last {span}, from {start} on'
        if asks:
            raise InputError(
                f"{self.files}: {which}. If that time is still to come, add --trailing-zeros future. "
                "If nothing was sold, add --trailing-zeros keep."
            )
        self.notes.append(f"Taken for the future: {which}.")
        return rows.with_columns(pl.when(~is_late).then(pl.col(self.actual)))

    def _with_past_blanks(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        actual = pl.col(self.actual)
        is_blank = actual.is_null() & pl.col(self.pred).is_not_null()
        if not rows.select(is_blank.any()).collect().item():
            return rows
        is_blank &= self._is_past() if WHEN in rows.collect_schema() else self.options.blank_actuals == "zero"
        blanks = (
            rows.filter(is_blank).select(pl.coalesce(source_of(self.actual), source_of(self.pred))).collect()
        )
        if blanks.is_empty():
            return rows
        count, first = counted(len(blanks), "past forecast"), self.place(blanks.item(0, 0))
        which = f'"{self.actual}" is empty for {count}, first on {first}'
        if self.options.blank_actuals == "raise":
            raise InputError(
                f"{which}. If that means that nothing was sold, add --blank-actuals zero. "
                "To leave such forecasts out, add --blank-actuals unknown."
            )
        self.notes.append(f"Counted as 0: {which}.")
        return rows.with_columns(pl.when(is_blank).then(0.0).otherwise(actual).alias(self.actual))

    def _is_past(self) -> pl.Expr:
        """Whether a row's series has a later actual, or most rows of its period have one."""
        is_known, when = pl.col(self.actual).is_not_nan().fill_null(False), pl.col(WHEN)
        last = pl.when(is_known).then(when).max()
        if self.options.blank_actuals == "zero":  # then so is every blank up to the last actual of any series
            return when <= last
        is_being_filled_in = (is_known.cum_sum(reverse=True) == 0) & (when == last)
        has_later = when < (last.over(self.series) if self.series else last)
        return (has_later | (is_known.mean().over(WHEN) > 0.5)) & ~is_being_filled_in
