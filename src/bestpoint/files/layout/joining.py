"""Put parts below one another, and look up in one what another lacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from bestpoint import roles
from bestpoint.errors import InputError
from bestpoint.files.layout.hidden import MADE, WHEN, source_of
from bestpoint.inputs import read_times
from bestpoint.inputs.calendar import Period, calendar_periods
from bestpoint.questions import ask
from bestpoint.roles import folded, is_obvious
from bestpoint.wording import counted

Place = Callable[[int], str]  # where a person finds the cell with this id


@dataclass(frozen=True, eq=False)
class Rows:
    """A row for each forecast or actual. `keys` are the labels that may tell the rows apart."""

    name: str
    frame: pl.LazyFrame
    figures: list[str]
    keys: list[str]
    spare: Sequence[str] = ()  # further columns, which were not asked for

    @property
    def names(self) -> list[str]:
        return self.frame.collect_schema().names()

    @property
    def times(self) -> list[str]:
        return [name for name in (WHEN, MADE) if name in self.names]

    def labelled(self, name: str, labels: pl.Expr) -> "Rows":
        """The rows with one more key."""
        return replace(self, frame=self.frame.with_columns(labels.alias(name)), keys=[name, *self.keys])

    def count_distinct(self, keys: Sequence[str]) -> int:
        return count_distinct(self.frame, [*keys, *self.times])


def count_distinct(rows: pl.LazyFrame, names: Sequence[str]) -> int:
    return rows.select(*dict.fromkeys(names)).unique().select(pl.len()).collect().item() if names else 1


def stack(pieces: Sequence[Rows]) -> Rows:
    """One table that is continued over several parts."""
    if len(pieces) == 1:
        return pieces[0]
    _require_one_kind_of_time(pieces)
    frame = pl.concat([piece.frame for piece in pieces], how="diagonal_relaxed").collect().lazy()
    figures = list(dict.fromkeys(name for piece in pieces for name in piece.figures))
    keys = [key for key in pieces[0].keys if all(key in piece.keys for piece in pieces)]
    return Rows(" and ".join(piece.name for piece in pieces), frame, figures, keys)


def count_repeats(pieces: Sequence[Rows]) -> int:
    """How many rows of the `pieces` have the labels and time of a row in an earlier one."""
    whole = stack(pieces)
    return sum(piece.count_distinct(whole.keys) for piece in pieces) - whole.count_distinct(whole.keys)


def without_redundant(rows: Rows, other: Rows) -> list[str]:
    """The keys that pair the figures of one sheet. A unit or a price may differ between an item's rows."""
    keys = [
        key
        for key in rows.keys
        if all(side.frame.select(pl.col(key).count()).collect().item() for side in (rows, other))
    ]
    counts = [side.count_distinct(keys) for side in (rows, other)]
    for key in keys[:0:-1]:
        rest = [name for name in keys if name != key]
        is_identity = is_obvious([key], [*roles.SERIES, *roles.PLACE])
        if not is_identity and [side.count_distinct(rest) for side in (rows, other)] == counts:
            keys = rest
    return keys


def look_up(
    rows: Rows, other: Rows, keys: Sequence[str], place: Place, notes: list[str], is_told: bool = True
) -> Rows:
    """`rows` with the columns of `other`, from its one row that has the same `keys` and times.

    Unless the pairing `is_told`, only rows with no match get a note.
    """
    _require_one_kind_of_time([rows, other])
    times = [name for name in rows.times if name in other.times]
    on = [*(key for key in keys if key in rows.names and key in other.names), *times]
    shared = " and ".join({WHEN: "time", MADE: "issue time"}.get(key, f'"{key}"') for key in on)
    if not on:
        raise InputError(
            f"{rows.name} and {other.name} share no column by which to pair their rows. "
            "Give the item's and the period's columns the same names in both."
        )
    left, right = rows.frame.collect(), other.frame.collect()
    as_text = [
        pl.col(key).cast(pl.String)
        for key in on
        if left.schema[key] != right.schema[key] and key not in times
    ]
    left, right = left.with_columns(as_text), right.with_columns(as_text)
    right = right.with_columns(pl.col(name).cast(left.schema[name]) for name in times)
    if WHEN in times and left.schema[WHEN].is_temporal():
        right = right.with_columns(_on_same_periods(left[WHEN], right[WHEN], rows.name, other.name))
    for key in (key for key in on if left.schema[key] == pl.String):
        _require_one_spelling(left[key], right[key], rows.name, other.name)
    own_keys = list(dict.fromkeys([*on, *rows.keys, *rows.times]))  # a lag or version may repeat an actual
    for side, frame, unique in ((other, right, on), (rows, left, own_keys)):
        repeats = frame.filter(~pl.struct(unique).is_first_distinct())
        if len(repeats):
            figure = side.figures[-1]
            has_gaps = any(repeats[key].has_nulls() for key in keys if key in repeats)
            raise ask(
                f'"{figure}" repeats the {shared} of an earlier row in {counted(len(repeats), "row")}, '
                f"first on {place(repeats[source_of(figure)][0])}. "
                "Keep one row for each, or add them up.",
                "empty_labels",
                {"above": "an empty label is the one above it"} if has_gaps else {},
            )
    for key in (key for key in rows.keys if key not in on and is_obvious([key], roles.PLACE)):
        if len(left.unique([*on, key])) > len(left.unique(on)):
            raise InputError(
                f'{rows.name} has a row for each "{key}", and {other.name} has not. '
                "Add them up to the same rows."
            )
    unmatched = len(right.join(left, on=on, how="anti", nulls_equal=True))
    if unmatched == len(right):
        matching = [key for key in on if key not in times and left[key].is_in(right[key].implode()).any()]
        raise ask(
            f"Nothing in {other.name} has the same {shared} as a row of {rows.name}. "
            "Spell the labels alike in both.",
            "keys",
            {tuple(matching): "pair them without the others"}
            if 0 < len(matching) < len(on) - len(times)
            else {},
        )
    unread = (
        f' Left out: {counted(unmatched, "value")} of "{other.figures[0]}" with no match.'
        if unmatched
        else ""
    )
    if unmatched or is_told:
        notes.append(f"Paired {other.name} with the forecasts by {shared}.{unread}")
    both = [name for name in right.columns if name in left.columns and name not in on]
    joined = left.join(right, on=on, how="left", suffix="\0", nulls_equal=True, maintain_order="left")
    filled = [name for name in both if name in other.figures or name in map(source_of, other.figures)]
    joined = joined.with_columns(pl.coalesce(name, f"{name}\0") for name in filled).drop(
        f"{name}\0" for name in both
    )
    return replace(rows, frame=joined.lazy(), figures=list(dict.fromkeys([*rows.figures, *other.figures])))


def _on_same_periods(own: pl.Series, theirs: pl.Series, name: str, their_name: str) -> pl.Series:
    """`theirs`, with each period dated as in `own`. A day's amount must not be paired with its month's."""
    distinct = [times.drop_nulls().unique().sort() for times in (own, theirs)]
    period, their_period = (Period.of(read_times(times)).name for times in distinct)
    if period and their_period and period != their_period:
        raise InputError(
            f"{name} has a row for each {period}, and {their_name} one for each {their_period}. "
            "Add them up to the same periods."
        )
    if period == their_period and period in ("month", "quarter", "year"):
        numbers, their_numbers = (calendar_periods(read_times(x).values, period) for x in distinct)
        days = dict(zip(numbers, distinct[0], strict=True))
        return theirs.replace(distinct[1], list(map(days.get, their_numbers, distinct[1])))
    return theirs


def _require_one_spelling(own: pl.Series, theirs: pl.Series, name: str, their_name: str) -> None:
    """Refuse a label that finds no partner only because of its case, spaces or leading zeros."""
    labels, their_labels = (set(side.drop_nulls().unique()) for side in (own, theirs))
    unpaired = {folded(label).lstrip("0"): label for label in sorted(their_labels - labels)}
    for label in sorted(labels - their_labels):
        if twin := unpaired.get(folded(label).lstrip("0")):
            raise InputError(
                f'"{own.name}" is "{label}" in {name}, and "{twin}" in {their_name}. Spell them alike.'
            )


def _require_one_kind_of_time(pieces: Sequence[Rows]) -> None:
    kinds = {
        piece.frame.collect_schema()[WHEN].is_temporal(): piece.name
        for piece in pieces
        if WHEN in piece.times
    }
    if len(kinds) > 1:
        raise InputError(
            f"The times of {kinds[True]} are dates, and those of {kinds[False]} have no year. "
            "Write them in the same way."
        )
