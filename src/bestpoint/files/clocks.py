"""The times and issue times: which columns hold them, and how a dataset shows them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files import roles
from bestpoint.files.columns import Columns, label_column, time_column
from bestpoint.files.hidden import MADE, MADE_SPELLED, SPELLED, WHEN
from bestpoint.files.options import ReadOptions
from bestpoint.files.parts import PERIOD, Part
from bestpoint.files.periods import as_dates, issue_times
from bestpoint.files.request import Request
from bestpoint.header_words import matching_names, plain_name
from bestpoint.inputs import read_times
from bestpoint.inputs.calendar import ORDERS, day_of, month_of, plain_text
from bestpoint.wording import free_name

_COUNT = r"\D{0,7}[0-9]+(?:\.0|[-./:]\D?[0-9]{2}|\.20[0-9]{1,2}|[月週]度?)?"  # such as 7, W07 or 16.2026
MOST_LABELS = 10_000  # more are moments, which no report lists
_HIDDEN = {"time": (WHEN, SPELLED), "issued": (MADE, MADE_SPELLED)}


@dataclass(frozen=True)
class Clock:
    """The part's columns `names`, read into the hidden `columns`."""

    names: Sequence[str]
    columns: dict[str, pl.Expr]


@dataclass(frozen=True)
class ClockColumns:
    """The columns for the roles "time" and "issued". Those of the roles in `unasked` were obvious."""

    part: Part
    names: dict[str, list[str]]
    unasked: set[str]
    are_needed: bool

    @property
    def time_columns(self) -> list[str]:
        return self.names.get("time", [])

    def read(self, columns: Columns, options: ReadOptions, notes: list[str]) -> dict[str, Clock]:
        clocks = {}
        for role, names in self.names.items():
            when, spelled = _HIDDEN[role]
            try:
                read = {when: time_column(columns, names, options, self.part.year)}
                if not columns.table.streamed:  # read once, and keep the file's own labels
                    if columns.table.cells.collect_schema()[names[0]] == pl.String and not names[1:]:
                        read[spelled] = label_column(columns, names[0], options)
                    read = {name: pl.lit(columns.table.column(column)) for name, column in read.items()}
                if role in self.unasked:
                    _require_complete(columns, names, read[when])
                clocks[role] = Clock(names, read)
            except InputError as error:
                if role not in self.unasked:
                    raise
                if self.are_needed:
                    raise InputError(f"{error} To do without that column, add --no-detect.") from None
                notes.append(f'"{names[-1]}" was not used as the {role} column. {error}')
        return clocks


def find_clocks(part: Part, request: Request, own: dict[str, str], taken: Sequence[str]) -> ClockColumns:
    """The named columns that the part has, or else the obvious ones that are not `taken`."""
    asked = {"time": request.time, "issued": [request.issued] if request.issued else []}
    names, unasked = {}, set()
    for role, patterns in (("issued", roles.ISSUED), ("time", roles.TIME)):
        if role == "time" and part.across:
            continue
        if asked[role] and all(own.get(name) in part.columns for name in asked[role]):
            names[role] = [own[name] for name in asked[role]]
        elif request.detect or asked[role]:  # another part may have the named column
            earlier = (request.earlier_names.get(role) or "").split(" + ")[-1]
            free = [
                name
                for name in part.columns
                if name not in (*(taken if role == "issued" else request.features), *names.get("issued", ()))
            ]
            if found := _obvious(part, free, [re.escape(plain_name(earlier)) or "$^ ", *patterns]):
                names[role] = found
                unasked.add(role)
    return ClockColumns(part, names, unasked, request.needs_time)


def _obvious(part: Part, free: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The first column with such a header and a time in it, after the year's column if it needs that."""
    years = [free[position] for position in matching_names(free, roles.YEAR)][:1]
    for pattern in patterns:
        for name in (free[position] for position in matching_names(free, [pattern])):
            cells = part.table.column(pl.col(name).drop_nulls().head(20))
            if cells.dtype.is_temporal() and cells.dtype not in (pl.Time, pl.Duration):
                return [name]
            texts = [plain_text(text) for text in cells.cast(pl.String, strict=False).drop_nulls()]
            if any(len(text) > 5 and day_of(text, order) is not None for text in texts for order in ORDERS):
                return [name]
            counts = [text for text in texts if month_of(text) or re.fullmatch(_COUNT, text)]
            if 2 * len(counts) > len(texts):
                lacks_year = not any(re.search("[0-9]{4}", text) for text in counts)
                return [*years * lacks_year, name]
    return []


def _require_complete(columns: Columns, names: Sequence[str], when: pl.Expr) -> None:
    is_data = pl.lit(True) if columns.is_data is None else pl.lit(columns.is_data)
    gaps = columns.table.column((when.is_null() & is_data).arg_true())
    if len(gaps):
        raise columns.table.refusal(
            RowError(names[-1], "is empty", len(gaps), gaps[0], "Give every row a time.")
        )


def with_issue_times(frame: pl.LazyFrame, lag: Sequence[str]) -> tuple[pl.LazyFrame, list[str]]:
    """A column of lags such as 2 or "Lag 2" gives the issue times, where the file has none."""
    schema = frame.collect_schema()
    if not lag or lag[0] not in schema:
        return frame, []
    periods = (
        pl.col(lag[0]).cast(pl.String).str.extract(r"^[\p{L} ]*[-+]?([0-9]{1,4})(?:\.0)?$").cast(pl.Int64)
    )
    if frame.select(periods.has_nulls()).collect().item():
        return frame, []
    if WHEN in schema and MADE not in schema:
        distinct = frame.select(pl.col(WHEN).drop_nulls().unique()).collect().to_series()
        if len(distinct) > 1:
            least = frame.select(periods.min()).collect().item()
            frame = frame.with_columns(issue_times(pl.col(WHEN), periods, distinct, least).alias(MADE))
    return frame, list(lag)


def with_named_times(
    frame: pl.LazyFrame, clocks: dict[str, str], labels: Sequence[str], request: Request, is_lazy: bool
) -> tuple[pl.LazyFrame, str | None, str | None]:
    """The frame with its time and issue time under the user's names, and those names."""
    schema = frame.collect_schema()
    taken = {name.casefold() for name in schema}
    figures = [request.actual, *request.preds] if request.actual else []
    found: dict[str, str | None] = {"time": None, "issued": None}
    for role, (when, spelled) in _HIDDEN.items():
        is_asked = bool(getattr(request, role))
        if when not in schema or (role == "time" and not (request.detect or is_asked)):
            continue
        if (
            role == "issued"
            and not is_asked
            and (not found["time"] or schema[MADE].is_temporal() != schema[WHEN].is_temporal())
        ):
            continue
        name = clocks.get(role) or free_name("issued", taken)
        column = (
            spelled
            if spelled in schema and not is_lazy and _reads_the_same(frame, when, spelled, figures)
            else when
        )
        if name in labels and name in schema and column == when:  # the labels stay as they were typed
            name += " "
        frame, found[role] = frame.with_columns(pl.col(column).alias(name)), name
    if PERIOD in labels and PERIOD not in frame.collect_schema() and SPELLED in schema:
        frame = frame.with_columns(pl.col(SPELLED).alias(PERIOD))
    return frame, found["time"], found["issued"]


def _reads_the_same(frame: pl.LazyFrame, when: str, spelled: str, figures: Sequence[str]) -> bool:
    """Whether the file's own labels for its periods, which reports then show, need no option to be read.

    Months with no year are read by the order of the rows, so the rows that have each figure are tried too.
    """
    for rows in (frame, *(frame.drop_nulls(figures[: count + 1]) for count in range(len(figures)))):
        pairs = (
            rows.select(when, spelled)
            .drop_nulls(when)
            .unique(maintain_order=True)
            .head(MOST_LABELS)
            .collect()
        )
        if (
            len(pairs) in (0, MOST_LABELS)
            or pairs[spelled].has_nulls()
            or pairs[when].n_unique() < len(pairs)
        ):
            return False
        try:
            times = read_times(pairs[spelled])
        except InputError:
            return False
        if not (as_dates(times.values) if times.is_date else pl.Series(times.values)).equals(pairs[when]):
            return False
    return True
