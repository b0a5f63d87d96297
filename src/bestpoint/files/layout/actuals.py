"""Figures that are not what they seem: zeros for the future, blanks for no sales, overwritten forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bestpoint.files.layout.hidden import MADE, SPELLED, WHEN, source_of
from bestpoint.files.layout.joining import Place
from bestpoint.files.options import ReadOptions
from bestpoint.inputs.screening import are_zeros_unlikely
from bestpoint.questions import ask, setting
from bestpoint.wording import counted


@dataclass(frozen=True)
class Actuals:
    """Asks about the column `actual`, unless `options` has the answer. In it, NaN is a cell such as NA."""

    actual: str
    preds: Sequence[str]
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
        rows = rows.with_columns(pl.col(self.actual).fill_nan(None))
        if WHEN in rows.collect_schema() and self.options.closed_periods != "keep":
            for pred in self.preds:
                rows = self._without_closed_periods(rows, pred)
        return rows

    def _without_closed_periods(self, rows: pl.LazyFrame, pred: str) -> pl.LazyFrame:
        """Planning systems overwrite the forecasts of a period with its actuals once it is closed."""
        clocks = [name for name in (WHEN, MADE) if name in rows.collect_schema()]
        is_equal, is_telling = pl.col(pred) == pl.col(self.actual), pl.col(self.actual) != 0
        periods = (
            rows.filter(is_equal.is_not_null())
            .group_by(clocks)
            .agg(
                rows=pl.len(),
                equal=is_equal.all(),
                telling=is_telling.sum(),
                hits=(is_equal & is_telling).sum(),
            )
            .sort(clocks)
            .collect()
        )
        closed = _beyond_chance(periods)
        if closed.is_empty():
            return rows
        which = (
            f'"{pred}" equals "{self.actual}" on every row of {counted(closed[WHEN].n_unique(), "period")}'
        )
        if len(closed) == len(periods):
            problem = f"{self.files}: {which}, which is all of the past. Were the forecasts overwritten?"
            raise ask(problem, "closed_periods", {"keep": "no, they really were exact"})
        self.notes.append(
            f"Left out: {counted(int(closed['rows'].sum()), 'row')} with no real forecast, since {which}. "
            f"To count them, give {setting('closed_periods', 'keep')}."
        )
        is_closed = pl.struct(clocks).is_in(closed.select(pl.struct(clocks)).to_series().implode())
        # Where that goes on to the last forecast, it is the future's actuals that were filled in.
        last = rows.drop_nulls(pred).select(pl.col(WHEN).max()).collect().item()
        is_future = (
            MADE not in clocks and periods.tail(len(closed)).equals(closed) and closed[WHEN][-1] == last
        )
        return rows.with_columns(pl.when(~is_closed).then(pl.col(self.actual if is_future else pred)))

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
            choices = {"future": "that time is still to come", "keep": "nothing was sold"}
            raise ask(f"{self.files}: {which}.", "trailing_zeros", choices)
        self.notes.append(f"Taken for the future: {which}.")
        return rows.with_columns(pl.when(~is_late).then(pl.col(self.actual)))

    def _with_past_blanks(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        actual = pl.col(self.actual)
        is_blank = actual.is_null() & pl.col(self.preds[0]).is_not_null()
        if not rows.select(is_blank.any()).collect().item():
            return rows
        is_blank &= self._is_past() if WHEN in rows.collect_schema() else self.options.blank_actuals == "zero"
        blanks = (
            rows.filter(is_blank)
            .select(pl.coalesce(source_of(self.actual), source_of(self.preds[0])))
            .collect()
        )
        if blanks.is_empty():
            return rows
        count, first = counted(len(blanks), "past forecast"), self.place(blanks.item(0, 0))
        which = f'"{self.actual}" is empty for {count}, first on {first}'
        if self.options.blank_actuals == "raise":
            choices = {"unknown": "leave such forecasts out", "zero": "nothing was sold"}
            raise ask(f"{which}.", "blank_actuals", choices)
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


def _beyond_chance(periods: pl.DataFrame) -> pl.DataFrame:
    """The periods with only exact forecasts, if chance, as the other periods show it, cannot explain them.

    The first or last periods in a row are judged together, and so are those that had ended at their issue.
    """
    equal = pl.col("equal")
    hits, telling = periods.filter(~equal).select(pl.col("hits", "telling").sum()).row(0)
    is_comparable = MADE in periods and periods[MADE].dtype == periods[WHEN].dtype
    has_ended = pl.col(WHEN) <= pl.col(MADE) if is_comparable else pl.lit(False)
    runs = [has_ended, (~equal).cum_sum() == 0, (~equal).cum_sum(reverse=True) == 0]
    evidence = pl.max_horizontal(
        "telling", *(pl.when(run).then(pl.col("telling").filter(equal & run).sum()) for run in runs)
    )
    chance = len(periods) * pl.lit((hits + 1) / (telling + 2)).pow(evidence)
    return periods.filter(equal & (chance < 0.01))
