"""From files to one `Dataset`: find the parts, read them, join them, and settle what is in doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import polars as pl

from bestpoint import roles
from bestpoint.errors import InputError
from bestpoint.files.dataset import Dataset, Origin
from bestpoint.files.layout.actuals import Actuals
from bestpoint.files.layout.clocks import issued_before, with_named_times
from bestpoint.files.layout.hidden import MADE, WHEN, source_of
from bestpoint.files.layout.joining import Rows, count_repeats, look_up, stack, without_redundant
from bestpoint.files.layout.parts import PERIOD, Part, choose_parts
from bestpoint.files.layout.request import Names, Request, resolve
from bestpoint.files.layout.rows import PartReader
from bestpoint.files.layout.series import Identity, find_identity, holds_lags, lag_numbers
from bestpoint.files.layout.stamps import merged_snapshots, with_stamps
from bestpoint.files.layout.times import Clock
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.headers import count_wanted
from bestpoint.files.read.opening import File, Source
from bestpoint.files.read.parquet import PARQUET
from bestpoint.questions import ask, setting, taken_from, with_all_questions
from bestpoint.roles import Wanted, as_list, is_obvious, plain_name
from bestpoint.wording import counted, listed

SHEET = "sheet"  # the column that tells apart rows of several sheets which have the same labels


def read(
    *files: File,
    actual: str | None = None,
    pred: str | Sequence[str] = (),
    groups: str | Sequence[str] = (),
    time: str | Sequence[str] = (),
    issued: str | None = None,
    features: str | Sequence[str] = (),
    numbers: str | Sequence[str] = (),
    keys: str | Sequence[str] = (),
    detect: bool = True,
    has_actuals: bool = True,
    **options: str | Sequence[str] | int | None,
) -> Dataset:
    """Read actuals and forecasts from workbooks, CSV or Parquet, in whatever layout they were saved.

    Where a file has two readings, a `QuestionError` names them all, and the keyword that settles each.

    Parameters
    ----------
    *files : str or path
        A file or a folder of them, or several that continue or complete one another.
    actual : str, optional
        The column, key figure or sheet of actuals. By default the one with a name such as "Actual".
    pred : str or list of str, optional
        The same for forecasts. By default every one with a name such as "Forecast".
    groups, time, issued : str or list of str, optional
        The columns of series, periods and issue times. By default those with obvious names. A year and a
        month that stand apart are given together as `time`.
    features, numbers : str or list of str, optional
        More columns to read: as numbers or categories, whichever they hold; or as numbers, such as weights.
    keys : str or list of str, optional
        What pairs the rows of different sheets, beside the time. By default, all columns that they share.
    detect : bool
        Whether to use obvious series, time and issue columns unasked.
    has_actuals : bool
        False for a file of new forecasts alone.
    **options
        Those of `bestpoint.files.options.ReadOptions`, such as `sheet`, `encoding` or `totals`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "plan.csv")
    >>> _ = path.write_text("item,figure,Jan-26,Feb-26\\nA,Actual,10,\\nA,Forecast,12,13\\n")
    >>> read(path).frame.rows()
    [('A', 'Jan-26', 10.0, 12.0), ('A', 'Feb-26', None, 13.0)]
    """
    names = {"actual": actual, "pred": pred, "groups": groups, "time": time, "issued": issued, "keys": keys}
    others = {"features": features, "numbers": numbers, "detect": detect, "has_actuals": has_actuals}
    return with_all_questions(partial(read_dataset, list(map(Source, files))), {**names, **others, **options})


def read_dataset(sources: Sequence[Source], pred: Any = (), **settings: Any) -> Dataset:
    """`settings` are the fields of `Request` and of `ReadOptions`. It stops at the first question."""
    answers = taken_from(settings, [field.name for field in fields(ReadOptions)])
    asked, options, notes = Request(preds=pred, **settings), ReadOptions(**answers), list[str]()
    names = _find_parts(sources, asked, options, notes)
    request, spellings = resolve(asked, names)
    rivals = (
        []
        if asked.preds or any(part.figure for part in names.parts)
        else names.with_numbers(asked.figures[0].rivals(names.figures))
    )
    if unused := [name for name in rivals if name not in (*request.amounts, *spellings.values())]:
        notes.append(f"Not used: {listed(unused)}. To choose the forecasts, give {setting('pred')}.")
    named = _obvious_labels(request, names)
    are_chosen = len(sources) > 1 or bool(options.sheets or sources[0].members)
    readers = _readers(names, request, options, named, notes)
    if are_chosen and (unread := set(names.parts) - {reader.part for reader in readers}):
        raise InputError(f"{min(part.page.name for part in unread)} holds none of {listed(request.amounts)}.")
    rows, clocks, origin = _read_rows(readers, sources, are_chosen)

    part, *others = names.parts
    is_plain = not (others or part.across or part.kind is not None)
    is_lazy = is_plain and part.table.streamed
    series, lag = _identity(rows, named, request, options)
    labels = [*series, *request.groups, *request.labels, *request.categories, *request.features]
    if missing := [name for name in labels if name not in (*rows.names, PERIOD)]:
        raise InputError(f'{names.files}: "{missing[0]}" is not in the sheets that hold the figures.')
    frame = rows.frame.drop(name for name in rows.spare if name not in (*series, lag))
    frame = frame if is_lazy else frame.collect().lazy()
    if lag and WHEN in rows.names and MADE not in rows.names:
        # Where lags count from 0, lag 0 was made before its own period ended, and so a period earlier.
        least = frame.select(lag_numbers(lag).min()).collect().item()
        frame = issued_before(frame, WHEN, lag_numbers(lag) + int(least < 1), clocks["time"].reading)
    if request.actual:
        identity = [name for name in dict.fromkeys([*series, *request.groups]) if name in rows.names]
        actuals = Actuals(request.actual, request.preds, identity, options, names.files, origin.place, notes)
        frame = actuals.settle(frame, may_be_blank=part.page.typed_by_hand)
    frame, time, issued = with_named_times(
        frame if is_lazy else frame.collect().lazy(), clocks, labels, request, is_lazy
    )
    if part.page.typed_by_hand:
        times = [name for clock in clocks.values() for name in clock.names]
        notes += _near_twins(frame, request.groups or series)
        notes += _mixed_versions(part, [*request.groups, *request.extras, *request.features, *times])

    first = [*series, *request.groups, *([] if is_plain else rows.keys), time, issued, lag, *request.amounts]
    shown = list(dict.fromkeys(filter(None, [*first, *request.features, *request.extras])))
    # A metric or a saved fix reads its columns by its own spelling.
    aliases = {
        name: pl.col(spellings[name]) for name in asked.extras if name in spellings and name not in shown
    }
    public = frame.select(*shown, **aliases)
    given = {"pred": asked.preds, "groups": asked.groups, **asked.clocks}
    return Dataset(
        frame=public if is_lazy else public.collect(),
        actual=request.actual or "",
        preds=list(request.preds),
        groups=list(request.groups) or series,
        series=series,
        time=time,
        issued=issued,
        lag=lag,
        features=list(request.features),
        unasked=frozenset(role for role, own in given.items() if not own),
        notes=list(dict.fromkeys(notes)),
        is_issued_from_lag=bool(issued) and "issued" not in clocks,
        origin=replace(
            origin, cells=frame.select(x for x in map(source_of, rows.figures) if x in rows.names)
        ),
    )


def _find_parts(sources: Sequence[Source], request: Request, options: ReadOptions, notes: list[str]) -> Names:
    if not sources:
        raise InputError("Name at least one file.")
    parts, other_sheets = [], []
    for source in (file for given in sources for file in _files_of(given, options)):
        pages = source.pages(options)
        filled = [page for page in pages if any(cell.strip() for row in page.head for cell in row)]
        found = [Part.of(page, request.figures, request.others) for page in filled or pages]
        chosen = found if options.sheets else choose_parts(found, request.figures)
        parts += [one for part in chosen for one in part.without_waterfall(request.figures)]
        others = [part for part in found if part not in chosen and (part.across or part.sizes)]
        other_sheets += [part.page.title for part in others]
        if unread := [part.page.title for part in others if count_wanted(part.figures, request.figures)]:
            notes.append(f"Not read: sheet {listed(unread)}. To choose the sheets, give {setting('sheet')}.")
    files = " and ".join(source.name for source in sources)
    return Names(parts, parts[0].page.name if len(parts) == 1 else files, other_sheets)


def _files_of(source: Source, options: ReadOptions) -> list[Source]:
    """A folder's files. Parquet is one table in parts, unless only the files' names tell their periods."""
    if source.members and all(member.path.suffix.lower() in PARQUET for member in source.members):
        first = Part(source.members[0].pages(options)[0], 0)
        if not first.stamp or is_obvious(first.names, roles.TIME):
            return [source]
    return source.members or [source]


def _obvious_labels(request: Request, names: Names) -> Identity:
    """The columns whose names say that they hold a series or the lag."""
    if not request.detect:
        return Identity([], None)
    taken = [*request.all_numbers, *request.time, request.issued, *request.features]
    series = names.obvious(roles.SERIES, roles.PLACE, pred=request.preds[0], taken=taken)
    return Identity(series, next(iter(names.obvious(roles.LAG, pred=request.preds[0], taken=taken)), None))


def _identity(rows: Rows, named: Identity, request: Request, options: ReadOptions) -> Identity:
    """The obvious columns that are fit for use, and those that the rows need beside them."""
    series = [SHEET] if SHEET in rows.keys else []
    for name in (name for name in named.series if name in rows.names):
        if rows.frame.select(pl.col(name).is_null().mean().fill_null(0) < 0.5).collect().item():
            series.append(name)
        elif (
            options.empty_labels == "raise"
            and request.needs_time
            and rows.frame.select(pl.first(name)).collect().item()
        ):
            choices = {"above": "an empty cell means the label above", "keep": "do without that column"}
            raise ask(f'{rows.name}: "{name}" is mostly empty.', "empty_labels", choices)
    lag = named.lag if named.lag in rows.names and holds_lags(rows.frame, str(named.lag)) else None
    if not request.detect:
        return Identity(series, lag)
    offered = [*request.groups, *rows.keys, *request.labels, *rows.spare]
    spare = [name for name in dict.fromkeys(offered) if name in rows.names and name not in (*series, lag)]
    forecasts = rows.frame.drop_nulls(request.preds[0])
    return find_identity(forecasts, Identity(series, lag), spare, request.actual)


def _readers(
    names: Names, request: Request, options: ReadOptions, named: Identity, notes: list[str]
) -> list[PartReader]:
    """One for each part that holds a wanted figure."""
    readers, numbers = [], {*request.all_numbers, *request.features}
    for number, part in enumerate(names.parts):
        own, is_paired = names.in_part(number), names.parts[1:] or part.across or part.kind is not None
        keys = [
            x for x in own if is_paired and x not in numbers and (own[x] in part.keys or x in request.keys)
        ]
        keys = list(dict.fromkeys([*keys, *named.series, *as_list(named.lag)]))
        if own.keys() & request.amounts:
            readers.append(PartReader(part, number, own, request, options, keys, notes))
    return readers


def _read_rows(
    readers: Sequence[PartReader], sources: Sequence[Source], may_repeat: bool
) -> tuple[Rows, dict[str, Clock], Origin]:
    """The parts that hold the first forecast, one below another, with what the other parts add to them."""
    request, options, notes = readers[0].request, readers[0].options, readers[0].notes
    parts = [reader.part for reader in readers]
    pieces, stamps = with_stamps([reader.read() for reader in readers], parts, request, options)
    clocks = stamps | {role: clock for reader in readers[::-1] for role, clock in reader.clocks.items()}
    read = {reader.number: (reader.part, reader.columns) for reader in readers}
    origin = Origin(read, request.preds[0], [source.path.resolve() for source in sources])

    kinds: dict[frozenset[str], list[Rows]] = {frozenset(): []}
    titles = []
    for part, piece in zip(parts, pieces, strict=True):
        is_own = request.preds[0] in piece.figures
        kinds.setdefault(frozenset(() if is_own else piece.figures), []).append(piece)
        titles += [part.page.caption] if is_own else []
    own, *others = kinds.values()
    rows = stack(_kept_apart(own, titles, may_repeat, notes))
    if "issued" in stamps:
        rows = merged_snapshots(rows, request, clocks["time"].reading, notes)
    for other in (_with_same_series_name(stack(same), rows) for same in others):
        keys = [key for key in rows.keys if key in other.keys]
        if is_obvious(keys, roles.SERIES):  # an item's description may have been edited in one sheet
            keys = [key for key in keys if not is_obvious([key], roles.DESCRIPTION)]
        if any(part.across and part.figure_column is not None for part in parts):
            keys = without_redundant(replace(rows, keys=keys), other)
        rows = look_up(rows, other, request.keys or keys, origin.place, notes)
    return rows, clocks, origin


def _kept_apart(pieces: list[Rows], titles: Sequence[str], may_repeat: bool, notes: list[str]) -> list[Rows]:
    """The pieces, each with its title as a label if they have rows with the same labels and time."""
    if len(pieces) < 2 or not (repeats := count_repeats(pieces)):
        return pieces
    if not may_repeat:
        choices: dict[Any, str] = {**dict.fromkeys(titles, ""), tuple(titles): "use them together"}
        raise ask(f"The sheets {listed(titles)} share rows, so they may be versions.", "sheet", choices)
    notes.append(f"{listed(titles, 6)} have {counted(repeats, 'row')} with the same labels and time.")
    if any(SHEET in piece.names for piece in pieces):
        return pieces
    return [piece.labelled(SHEET, pl.lit(title)) for piece, title in zip(pieces, titles, strict=True)]


def _with_same_series_name(other: Rows, rows: Rows) -> Rows:
    """One sheet may call "SKU" what another calls "Item"."""
    own, theirs = ([key for key in side.keys if is_obvious([key], roles.SERIES)] for side in (rows, other))
    if len(set(own)) != 1 or len(set(theirs)) != 1 or own[0] in other.names:
        return other
    return other.labelled(own[0], pl.col(theirs[0]))


def _mixed_versions(part: Part, used: Sequence[str]) -> Iterator[str]:
    """A note on each column that is not `used` and tells versions of the forecast apart."""
    for name in Wanted("", None, roles.VERSION).rivals(part.columns):
        if name not in used and part.table.column(pl.col(name).drop_nulls().n_unique()).item() > 1:
            yield f'Scores take all rows of "{name}" together. To part them, give {setting("groups", name)}.'


def _near_twins(frame: pl.LazyFrame, names: Sequence[str]) -> Iterator[str]:
    """A note on each column with labels that differ only as by a slip, such as "Cola" and "COLA"."""
    for name in names:
        firsts: dict[str, str] = {}
        for label in frame.select(pl.col(name).drop_nulls().unique(maintain_order=True)).collect()[name]:
            if (first := firsts.setdefault(plain_name(str(label)), label)) != label:
                yield f'"{name}" has both "{first}" and "{label}". They count as two, unless spelled alike.'
                break
