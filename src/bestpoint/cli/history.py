"""Actuals and forecasts from a file, ready for the library."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl

from bestpoint.cli.source import Source
from bestpoint.errors import InputError, RowError
from bestpoint.files.columns import Columns, time_name
from bestpoint.files.headers import Wanted
from bestpoint.files.table import Frame
from bestpoint.wording import counted

_AMOUNT = (
    "(?:sales|demand|qty|quantity|units|volume|values?|amount|revenue|販売|売上|需要|出荷|[数量値金額])*"
)
_ACTUAL = "(?:actuals?|observed|ytrue|実績|実測)"
_PRED = "(?:forecasts?|forecasted|fcst|pred|predicted|predictions?|ypred|yhat|予測|予想)"
OBVIOUS_ACTUAL = (_ACTUAL, _AMOUNT + _ACTUAL + _AMOUNT, "y")
OBVIOUS_PRED = (_PRED, _AMOUNT + _PRED + _AMOUNT)


@dataclass(frozen=True)
class History:
    """The names are those of the columns in `columns.frame`, and in the frame that `known` yields."""

    columns: Columns
    actual: str
    preds: list[str]
    by: list[str]
    features: list[str]
    time: str | None
    weight: str | None

    @contextmanager
    def known(self, *preds: str) -> Iterator[Frame]:
        """The rows that have an actual and all of `preds`. Use them as `data` inside the block."""
        with rows_where(self.columns, pl.all_horizontal(pl.col(self.actual, *preds).is_not_null())) as rows:
            if rows.lazy().head(1).collect().is_empty():
                both = " and ".join(f'"{name}"' for name in (self.actual, *preds))
                raise InputError(f"{self.columns.table.name}: no row has a number for both {both}.")
            yield rows

    def context(self, zeros: str, missing: str, rows: Frame) -> dict[str, Any]:
        """The keywords that `calibrate`, `diagnose` and `compare` share."""
        columns = {"groups": self.by or None, "time": self.time, "sample_weight": self.weight}
        return {**columns, "zeros": zeros, "missing": missing, "data": rows}

    def blanks(self, *preds: str) -> dict[str, int]:
        """How many rows `known` leaves out, by reason. Rows with neither number are not counted."""
        actual, pred = pl.col(self.actual).is_not_null(), pl.all_horizontal(pl.col(preds).is_not_null())
        reasons = {"no actual": (pred & ~actual).sum(), "no forecast": (actual & ~pred).sum()}
        counts = self.columns.frame.lazy().select(**reasons).collect().row(0, named=True)
        return {reason: count for reason, count in counts.items() if count}


def read_history(
    source: Source,
    actual: str | None,
    preds: Sequence[str | None] | None,
    *,
    by: Sequence[str] | None = None,
    time: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    weight: str | None = None,
) -> History:
    """Read the columns that the options name. Unnamed actuals and forecasts are found by their headers."""
    wanted = [
        [Wanted("--actual", actual, OBVIOUS_ACTUAL)],
        [Wanted("--pred", pred, OBVIOUS_PRED) for pred in preds or [None]],
        [Wanted("--weight", name) for name in [weight] if name is not None],
        [Wanted("--by", name) for name in by or ()],
        [Wanted("--time", name) for name in time or ()],
        [Wanted("--feature", name) for name in features or ()],
    ]
    table = source.table([column for role in wanted for column in role])
    actuals, pred_names, weights, groups, times, feature_names = (
        list(dict.fromkeys(table.find(column) for column in role)) for role in wanted
    )
    if actuals[0] in (*pred_names, *groups, *times, *feature_names):
        raise InputError(
            f'"{actuals[0]}" holds the actuals, which are not known when a forecast is made. '
            "It cannot also be given to --pred, --by, --time or --feature."
        )
    numbers = [*actuals, *pred_names, *weights]
    columns = source.columns(
        table, numbers=numbers, gaps=actuals, labels=groups, features=feature_names, time=times
    )
    time_column = time_name(times) if times else None
    return History(
        columns, actuals[0], pred_names, groups, feature_names, time_column, next(iter(weights), None)
    )


@contextmanager
def rows_where(columns: Columns, condition: pl.Expr) -> Iterator[Frame]:
    """Some of the rows. A `RowError` about them, raised in the block, is reworded with the file's line."""
    try:
        yield columns.frame.filter(condition)
    except RowError as error:
        if error.row is not None:
            positions = columns.frame.lazy().select(kept=condition).with_row_index().filter("kept")
            error.row = positions.slice(error.row, 1).collect().item(0, 0)
        raise columns.table.refusal(error) from None


def left_out(skipped: Mapping[str, int]) -> str:
    """Counts by reason in words: "72 rows (no actual), 1 row (zero actual)"."""
    return ", ".join(f"{counted(count, 'row')} ({reason})" for reason, count in skipped.items())
