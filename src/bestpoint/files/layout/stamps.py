"""Files or sheets whose names hold a period: the one that their rows are about, or their snapshot's."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.layout.clocks import issued_before, period_of
from bestpoint.files.layout.hidden import CLOCKS, MADE, WHEN, source_of
from bestpoint.files.layout.joining import Rows, count_repeats, stack
from bestpoint.files.layout.parts import PERIOD, Part
from bestpoint.files.layout.request import Request
from bestpoint.files.layout.times import Clock, as_series, as_times, cell_reader, errors_about
from bestpoint.files.options import ReadOptions

SNAPSHOT = "snapshot"


def with_stamps(
    pieces: Sequence[Rows], parts: Sequence[Part], request: Request, options: ReadOptions
) -> tuple[list[Rows], dict[str, Clock]]:
    """A name gives the time to a piece with none, or the issue time where the forecasts' times overlap."""
    stamps = list(dict.fromkeys(part.stamp for part in parts if part.stamp))
    was_fitted_so = {PERIOD, SNAPSHOT} & set(request.earlier_names.values())  # then one name is enough
    if not request.detect or len(stamps) < (1 if was_fitted_so else 2):
        return list(pieces), {}
    forecasts = [piece for piece in pieces if request.preds[0] in piece.figures and piece.times == [WHEN]]
    are_snapshots = forecasts and (
        SNAPSHOT in request.earlier_names.values() or _tell_one_history(forecasts, request.actual)
    )
    uses = {
        number: "issued" if WHEN in piece.times else "time"
        for number, (piece, part) in enumerate(zip(pieces, parts, strict=True))
        if part.stamp and (WHEN not in piece.times or (are_snapshots and piece in forecasts))
    }
    if not uses:
        return list(pieces), {}
    with errors_about("The name of a file or sheet"):
        times = cell_reader(parts[0].table, options).column(stamps, [PERIOD])
    stamped, clocks, values = list(pieces), {}, as_series(times)
    for number, role in uses.items():
        stamp, (when, spelled) = str(parts[number].stamp), CLOCKS[role]
        columns = {when: pl.lit(values[stamps.index(stamp)], values.dtype), spelled: pl.lit(stamp)}
        stamped[number] = replace(pieces[number], frame=pieces[number].frame.with_columns(**columns))
        clocks[role] = Clock([PERIOD if role == "time" else SNAPSHOT], times.reading, columns[when])
    return stamped, clocks


def _tell_one_history(pieces: Sequence[Rows], actual: str | None) -> bool:
    """Whether they share periods, and mostly agree on those actuals. Two regions' files would not."""
    if not count_repeats(pieces):
        return False
    whole = stack(pieces)
    if actual not in whole.figures:
        return True
    value = pl.col(str(actual))
    # A zero may stand for a period that is still to come.
    cells = whole.frame.filter(value.is_not_nan(), value != 0).group_by(*whole.keys, WHEN)
    repeated = cells.agg(rows=pl.len(), agree=value.n_unique() < pl.len()).filter(pl.col("rows") > 1)
    return bool(repeated.select(pl.col("agree").mean().fill_null(1) >= 0.5).collect().item())


def merged_snapshots(rows: Rows, request: Request, reading: str, notes: list[str]) -> Rows:
    """Snapshots in which each forecast has the latest actual, and a past forecast is counted once."""
    frame, cell = rows.frame.collect().lazy(), [*rows.keys, WHEN]
    schema = frame.collect_schema()
    if schema[WHEN].is_temporal() != schema[MADE].is_temporal():
        raise InputError(f"{rows.name}: give both the periods and the names of the files their years.")
    if request.actual in rows.figures:
        actual = pl.col(str(request.actual))
        latest = pl.when(actual.is_not_null()).then(MADE)
        # Where no snapshot has the actual, each row keeps its own empty cell.
        for column in (pl.col(source_of(str(request.actual))), actual):
            frame = frame.with_columns(
                column.filter(latest == latest.max()).first().over(cell).fill_null(column)
            )
    when, made = (as_times(times).values for times in frame.select(WHEN, MADE).collect())
    has_forecast = pl.col(request.preds[0]).is_not_null()
    age = pl.lit(pl.Series(period_of(frame, reading).between(when, made)))
    is_first = pl.col(MADE) == pl.col(MADE).filter(has_forecast).min().over(cell)
    is_open = has_forecast & age.is_between(0, 1, closed="left")
    forecasts_own_period = frame.select(is_open.any()).collect().item()
    frame = frame.filter((age < 1) | is_first.fill_null(False) | ~has_forecast)
    if forecasts_own_period:
        notes.append("Each snapshot forecasts its own period, so it counts as made in the one before.")
        frame = issued_before(frame, MADE, pl.lit(1), reading)
    return replace(rows, frame=frame.collect().lazy())
