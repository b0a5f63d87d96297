"""The times and issue times: which columns hold them, and how a dataset shows them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from bestpoint import roles
from bestpoint.errors import InputError, RowError
from bestpoint.files.layout.columns import Columns
from bestpoint.files.layout.hidden import CLOCKS, KEPT, LAG, MADE, SPELLED, WHEN
from bestpoint.files.layout.parts import PERIOD, Part
from bestpoint.files.layout.request import Request
from bestpoint.files.layout.times import Clock, as_series, as_times, read_clock
from bestpoint.files.options import ReadOptions
from bestpoint.inputs import read_times
from bestpoint.inputs.calendar import Period, on_even_weeks
from bestpoint.inputs.calendar.cells import counted_periods
from bestpoint.inputs.calendar.dates import YEARLESS_ORDERS, has_offset, is_date, plain_text
from bestpoint.inputs.calendar.reading import WEEKS
from bestpoint.questions import QuestionError, ask
from bestpoint.roles import matching_names, plain_name
from bestpoint.wording import free_name

MOST_LABELS = 10_000  # more are moments, which no report lists


def find_clocks(
    part: Part, request: Request, own: dict[str, str], taken: Sequence[str]
) -> dict[str, list[str]]:
    """For "time" and "issued", the named columns that the part has, or else obvious ones not yet `taken`."""
    found: dict[str, list[str]] = {}
    for role, patterns in (("issued", roles.ISSUED), ("time", roles.TIME)):
        asked = request.clocks[role]
        if role == "time" and part.has_periods_across:
            continue
        if asked and all(own.get(name) in part.columns for name in asked):
            found[role] = [own[name] for name in asked]
        elif request.detect or asked:  # another part may have the named column
            earlier = re.escape(plain_name(request.earlier_names.get(role, "").split(" + ")[-1])) or "$^ "
            used = [*(taken if role == "issued" else request.features), *found.get("issued", ())]
            free = [name for name in part.columns if name not in used]
            names = _obvious(part, free, [earlier, *patterns])
            if role == "time" and not names:
                names = _evenly_spaced(part, [name for name in free if name not in taken])
            found |= {role: names} if names else {}
    return found


def holds_dates(cells: pl.Series) -> bool:
    if cells.dtype.is_temporal():
        return cells.dtype not in (pl.Time, pl.Duration)
    return cells.dtype == pl.String and 2 * sum(map(is_date, cells)) > len(cells)


def _obvious(part: Part, free: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The first column with such a header and a time in it, after the year's column if it needs that."""
    years = [free[position] for position in matching_names(free, roles.YEAR)][:1]
    for pattern in patterns:
        for name in (free[position] for position in matching_names(free, [pattern])):
            cells = part.first_cells(name)
            if holds_dates(cells):
                return [name]
            if counts := counted_periods(cells.cast(pl.String, strict=False).drop_nulls().to_list()):
                lacks_year = not any(re.search("[0-9]{4}", text) for text in counts)
                return [*years * lacks_year, name]
    return []


def _evenly_spaced(part: Part, free: Sequence[str]) -> list[str]:
    """The one column that holds a run of the calendar's periods, whatever it is called."""
    found = []
    for name in (name for name in free if holds_dates(part.first_cells(name))):
        cells = part.table.column(pl.col(name).head(MOST_LABELS))
        try:
            period = Period.of(read_times(cells, name))
        except RowError:
            continue
        if period.length and not cells.has_nulls() and 2 < period.numbers[-1] < 1.5 * len(period.times):
            found.append(name)
    return [] if found[1:] else found


def read_clocks(
    found: Mapping[str, Sequence[str]],
    part: Part,
    columns: Columns,
    request: Request,
    options: ReadOptions,
    notes: list[str],
) -> dict[str, Clock]:
    """One that was not asked for must be complete. If it is not needed, it is passed over where it is not."""
    clocks = {}
    for role, names in found.items():
        try:
            clock = read_clock(columns, names, options, part.year)
            if not request.clocks[role]:
                _require_complete(columns, clock)
            clocks[role] = clock
        except InputError as error:
            if request.clocks[role] or (request.needs_time and isinstance(error, QuestionError)):
                raise
            if request.needs_time:
                raise ask(str(error), "detect", {False: "use only the columns that you name"}) from None
            notes.append(f'"{names[-1]}" was not used as the {role} column. {error}')
    if [clock.reading in YEARLESS_ORDERS for clock in clocks.values()] == [True, True]:
        made = clocks["issued"].when  # whose days may count from the year before
        clocks["issued"] = replace(clocks["issued"], when=made - 365 * (made - clocks["time"].when > 182))
    return clocks


def _require_complete(columns: Columns, clock: Clock) -> None:
    is_data = pl.lit(True) if columns.is_data is None else pl.lit(columns.is_data)
    if len(gaps := columns.table.column((clock.when.is_null() & is_data).arg_true())):
        error = RowError(clock.names[-1], "is empty", len(gaps), gaps[0], "Give every row a time.")
        raise columns.table.refusal(error)


def _distinct(frame: pl.LazyFrame, name: str) -> pl.Series:
    return frame.select(pl.col(name).drop_nulls().unique()).collect().to_series()


def period_of(frame: pl.LazyFrame, reading: str) -> Period:
    return Period.of(as_times(_distinct(frame, WHEN), reading))


def issued_before(frame: pl.LazyFrame, start: str, lag: pl.Expr, reading: str) -> pl.LazyFrame:
    """The frame with issue times that lie `lag` periods before its column `start`."""
    period, frame = period_of(frame, reading), frame.with_columns(lag.alias(LAG))
    if len(period.times) < 2 and not period.length:
        return frame
    pairs = frame.select(start, LAG).drop_nulls().unique().collect()
    times = as_times(pairs[start])
    made = as_series(replace(times, values=period.before(times.values, pairs[LAG].to_numpy())))
    if zone := getattr(pairs[start].dtype, "time_zone", None):
        made = made.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    issues = pairs.lazy().with_columns(made.alias(KEPT))
    joined = frame.join(issues, on=[start, LAG], how="left", maintain_order="left")
    return joined.drop(MADE, strict=False).rename({KEPT: MADE})


def with_named_times(
    frame: pl.LazyFrame, clocks: Mapping[str, Clock], labels: Sequence[str], request: Request, is_lazy: bool
) -> tuple[pl.LazyFrame, str | None, str | None]:
    """The frame with its time and issue time under the user's names, and those names."""
    schema, found = frame.collect_schema(), dict.fromkeys(CLOCKS)
    figures = [request.actual, *request.preds] if request.actual else []
    are_alike = WHEN in schema and MADE in schema and schema[MADE].is_temporal() == schema[WHEN].is_temporal()
    is_used = {"time": request.detect, "issued": request.detect and are_alike}
    taken = {name.casefold() for name in schema}
    keeps_labels = not is_lazy
    for role, (when, spelled) in CLOCKS.items():
        if when not in schema or not (is_used[role] or request.clocks[role]):
            continue
        name = " + ".join(clocks[role].names) if role in clocks else free_name(role, taken)
        keeps_labels = keeps_labels and _reads_the_same(frame, name, when, spelled, figures)
        if role == "time" and not keeps_labels:
            frame = _on_even_weeks(frame, clocks[role].reading)
        if name in labels and name in schema and not keeps_labels:  # the labels stay as they were typed
            name += " "
        frame, found[role] = frame.with_columns(pl.col(spelled if keeps_labels else when).alias(name)), name
    if PERIOD in labels and PERIOD not in frame.collect_schema() and SPELLED in schema:
        frame = frame.with_columns(pl.col(SPELLED).alias(PERIOD))
    return frame, found["time"], found["issued"]


def _on_even_weeks(frame: pl.LazyFrame, reading: str) -> pl.LazyFrame:
    """Dates do not tell that they were numbered weeks, so the calendar has to space them now."""
    names = [name for name in (WHEN, MADE) if reading in WEEKS and name in frame.collect_schema()]
    old = [_distinct(frame, name) for name in names]
    new = map(as_series, on_even_weeks(*map(as_times, old, [reading, ""])))
    return frame.with_columns(pl.col(x.name).replace(x, y) for x, y in zip(old, new, strict=True))


def _reads_the_same(frame: pl.LazyFrame, name: str, when: str, spelled: str, figures: Sequence[str]) -> bool:
    """Whether the file's own labels for its periods, which reports then show, need no setting to be read.

    Months with no year are read by the order of the rows, so the rows that have each figure are tried too.
    """
    if spelled not in frame.collect_schema():
        return False
    for rows in (frame, *(frame.drop_nulls(figures[: count + 1]) for count in range(len(figures)))):
        pairs = rows.select(when, spelled).drop_nulls(when).unique(maintain_order=True).collect()
        if pairs.is_empty() or pairs[spelled].has_nulls() or pairs[when].n_unique() < len(pairs):
            return False
        if len(pairs) >= MOST_LABELS:  # only the labels tell the local time
            return has_offset(plain_text(pairs[spelled][0]))
        try:
            times = read_times(pairs[spelled], name)
        except InputError:
            return False
        if times.reading in YEARLESS_ORDERS or not as_series(times).equals(pairs[when]):
            return False
    return True
