"""From files to one `Dataset`: find the parts, read them, join them, and settle what is in doubt."""

import os
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files import roles
from bestpoint.files.actuals import Questions
from bestpoint.files.clocks import with_issue_times, with_named_times
from bestpoint.files.dataset import Dataset, Origin
from bestpoint.files.headers import count_wanted, is_obvious
from bestpoint.files.hidden import source_of
from bestpoint.files.joining import Place, Rows, count_repeats, look_up, stack, without_redundant
from bestpoint.files.options import ReadOptions
from bestpoint.files.parts import PERIOD, Part, choose_parts
from bestpoint.files.reading import open_pages
from bestpoint.files.request import Names, Request, resolve
from bestpoint.files.rows import PartReader
from bestpoint.header_words import matching_names, plain_name
from bestpoint.wording import counted, listed

File = str | os.PathLike[str]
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

    Where a file has two readings, the error names them and the option that settles it. An option such as
    `--totals skip` is the keyword `totals="skip"` here.

    Parameters
    ----------
    *files : str or path
        One file, or several that continue or complete one another.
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
    preds, groups, time, features, numbers, keys = (
        [names] if isinstance(names, str) else list(names or ())
        for names in (pred, groups, time, features, numbers, keys)
    )
    request = Request(
        actual,
        preds,
        groups,
        time,
        issued,
        features,
        numbers,
        keys=keys,
        detect=detect,
        has_actuals=has_actuals,
    )
    return read_dataset(files, request, ReadOptions(**options))  # type: ignore[arg-type]


def read_dataset(files: Sequence[File], asked: Request, options: ReadOptions) -> Dataset:
    parts, other_sheets, notes = _find_parts(files, asked, options)
    names = Names(
        parts, parts[0].page.name if len(parts) == 1 else " and ".join(map(str, files)), other_sheets
    )
    request, spellings = resolve(asked, names)
    rivals = [] if asked.preds else asked.figures[0].rivals(names.figures)
    if unused := [
        name
        for name in rivals
        if name not in (*request.preds, *spellings.values()) and not names.holds_words(name)
    ]:
        notes.append(f"Not used: {listed(unused)}. To choose the forecasts, repeat --pred COLUMN.")
    series, lag = _obvious_labels(request, names)
    are_chosen = len(files) > 1 or bool(options.sheets)
    readers = _readers(names, request, options, [*series, *lag], are_chosen, notes)
    pieces = [reader.read() for reader in readers]
    origin = Origin({reader.number: (reader.part, reader.columns) for reader in readers}, request.preds[0])
    rows = _join(pieces, readers, request, origin.place, may_repeat=are_chosen)

    series = [SHEET] * (SHEET in rows.names and SHEET not in names.all) + _usable_series(rows, series, notes)
    labels = [*series, *request.groups, *request.labels, *request.categories, *request.features]
    if missing := [name for name in labels if name not in (*rows.names, PERIOD)]:
        raise InputError(f'{names.files}: "{missing[0]}" is not in the sheets that hold the figures.')
    frame, lag = with_issue_times(rows.frame, lag)
    if request.actual:
        identity = [name for name in dict.fromkeys([*series, *request.groups]) if name in rows.names]
        questions = Questions(
            request.actual, request.preds[0], identity, options, names.files, origin.place, notes
        )
        frame = questions.settle(frame, may_be_blank=parts[0].page.typed_by_hand)

    is_lazy = len(parts) == 1 and parts[0].table.streamed and not parts[0].across
    clocks = {
        role: " + ".join(clock.names) for reader in readers[::-1] for role, clock in reader.clocks.items()
    }
    frame, time, issued = with_named_times(
        frame if is_lazy else frame.collect().lazy(), clocks, labels, request, is_lazy
    )
    if parts[0].page.typed_by_hand:
        notes += filter(None, (_near_twins(frame, name) for name in request.groups or series))
        notes += _mixed_versions(readers[0].part, labels)
    keys = rows.keys if parts[1:] or parts[0].across or parts[0].kind is not None else []
    first = [*series, *request.groups, *keys, time, issued, *lag, request.actual, *request.preds]
    shown = list(dict.fromkeys(filter(None, [*first, *request.features, *request.extras])))
    # A metric or a saved fix reads its columns by its own spelling.
    aliases = {
        name: pl.col(spellings[name]) for name in asked.extras if name in spellings and name not in shown
    }
    public = frame.select(*shown, **aliases)
    given = {"pred": asked.preds, "groups": asked.groups, "time": asked.time, "issued": asked.issued}
    return Dataset(
        frame=public if is_lazy else public.collect(),
        actual=request.actual or "",
        preds=list(request.preds),
        groups=list(request.groups) or series,
        series=series,
        time=time,
        issued=issued,
        lag=next(iter(lag), None),
        features=list(request.features),
        unasked=frozenset(role for role, own in given.items() if not own),
        notes=notes,
        is_issued_from_lag=bool(issued) and "issued" not in clocks,
        origin=replace(
            origin, cells=frame.select(name for name in map(source_of, rows.figures) if name in rows.names)
        ),
    )


def _readers(
    names: Names,
    request: Request,
    options: ReadOptions,
    labels: Sequence[str],
    are_chosen: bool,
    notes: list[str],
) -> list[PartReader]:
    """One for each part that holds a wanted figure. A part that the user chose must hold one."""
    figures, readers = [*filter(None, [request.actual]), *request.preds], []
    for number, part in enumerate(names.parts):
        own = names.in_part(number)
        if own.keys() & figures:
            keys = list(dict.fromkeys([*_keys(request, names, number), *labels]))
            readers.append(PartReader(part, number, own, request, options, keys, notes))
        elif are_chosen:
            raise InputError(f"{part.page.name} holds none of {listed(figures)}.")
    return readers


def _find_parts(
    files: Sequence[File], request: Request, options: ReadOptions
) -> tuple[list[Part], list[str], list[str]]:
    """The parts to read, the titles of the other sheets, and notes."""
    if not files:
        raise InputError("Name at least one file.")
    parts, other_sheets, notes = [], [], []
    for file in files:
        pages = open_pages(file, options)
        filled = [page for page in pages if any(cell.strip() for row in page.head for cell in row)]
        found = [Part.of(page, request.figures, request.others) for page in filled or pages]
        chosen = found if options.sheets else choose_parts(found, request.figures)
        parts += chosen
        others = [part for part in found if part not in chosen and len(part.page.head) > part.position + 2]
        other_sheets += [part.page.title for part in others]
        if unread := [part.page.title for part in others if count_wanted(part.figures, request.figures)]:
            notes.append(f"Not read: sheet {listed(unread)}. To choose the sheets, repeat --sheet NAME.")
    return parts, other_sheets, notes


def _obvious_labels(request: Request, names: Names) -> tuple[list[str], list[str]]:
    """The columns that name a series, and the one that holds the lag."""
    if not request.detect:
        return [], []
    taken = [
        request.actual,
        *request.preds,
        *request.time,
        request.issued,
        *request.features,
        *request.numbers,
        *request.numbers_with_gaps,
    ]
    taken += [name for name in names.figures if not any(name in part.columns for part in names.parts)]
    series = names.obvious(roles.SERIES, roles.PLACE, pred=request.preds[0], taken=taken)
    lag = names.obvious(roles.LAG, pred=request.preds[0], taken=taken)
    if not series and names.parts[0].across:
        series = [name for name in names.parts[0].keys if name not in (*taken, *lag)][:1]
    return series, lag


def _keys(request: Request, names: Names, number: int) -> list[str]:
    """The labels that a part's rows are told apart by, where they must be."""
    part = names.parts[number]
    if len(names.parts) == 1 and not part.across and part.kind is None:
        return []
    numbers = [
        request.actual,
        *request.preds,
        *request.numbers,
        *request.numbers_with_gaps,
        *request.features,
    ]
    own = names.in_part(number)
    return [name for name in own if name not in numbers and (own[name] in part.keys or name in request.keys)]


def _join(
    pieces: Sequence[Rows], readers: Sequence[PartReader], request: Request, place: Place, may_repeat: bool
) -> Rows:
    """The parts that hold the first forecast, one below another, with what the other parts add to them."""
    kinds: dict[frozenset[str], list[int]] = {frozenset(): []}
    for number, piece in enumerate(pieces):
        kinds.setdefault(frozenset(() if request.preds[0] in piece.figures else piece.figures), []).append(
            number
        )
    own, *others = kinds.values()
    notes, continued = readers[0].notes, [pieces[number] for number in own]
    if len(own) > 1 and (repeats := count_repeats(continued)):
        titles = [readers[number].part.page.title for number in own]
        if not may_repeat:
            raise InputError(
                f"The sheets {listed(titles)} have rows with the same labels, so they may be versions. "
                "Choose one with --sheet NAME, or repeat --sheet to use several together."
            )
        notes.append(f"{listed(titles)} have {counted(repeats, 'row')} with the same labels and time.")
        if not any(SHEET in piece.names for piece in continued):
            continued = [
                replace(
                    piece,
                    frame=piece.frame.with_columns(pl.lit(title).alias(SHEET)),
                    keys=[SHEET, *piece.keys],
                )
                for piece, title in zip(continued, titles, strict=True)
            ]
    rows = stack(continued)
    for numbers in others:
        other = _with_same_series_name(stack([pieces[number] for number in numbers]), rows)
        keys = [key for key in rows.keys if key in other.keys]
        if is_obvious(keys, roles.SERIES):  # an item's description may have been edited in one sheet
            keys = [key for key in keys if not is_obvious([key], roles.DESCRIPTION)]
        if any(reader.part.across and reader.part.across.figure_column is not None for reader in readers):
            keys = without_redundant(replace(rows, keys=keys), other)
        rows = look_up(rows, other, request.keys or keys, place, notes)
    return rows


def _with_same_series_name(other: Rows, rows: Rows) -> Rows:
    """One sheet may call "SKU" what another calls "Item"."""
    own, theirs = ([key for key in side.keys if is_obvious([key], roles.SERIES)] for side in (rows, other))
    if len(set(own)) != 1 or len(set(theirs)) != 1 or own[0] in other.names:
        return other
    return replace(
        other, frame=other.frame.with_columns(pl.col(theirs[0]).alias(own[0])), keys=[own[0], *other.keys]
    )


def _usable_series(rows: Rows, series: Sequence[str], notes: list[str]) -> list[str]:
    """Those of the obvious columns that hold a label on most rows."""
    usable = []
    for name in (name for name in series if name in rows.names):
        if rows.frame.select(pl.col(name).is_null().mean().fill_null(0) < 0.5).collect().item():
            usable.append(name)
        else:
            notes.append(
                f'"{name}" is mostly empty. If an empty cell means the label above, add --empty-labels above.'
            )
    return usable


def _mixed_versions(part: Part, used: Sequence[str]) -> list[str]:
    """A note on each column that is not `used` and tells versions of the forecast apart."""
    names = (part.columns[position] for position in matching_names(part.columns, roles.VERSION))
    return [
        f'The rows of every "{name}" are taken together. To keep them apart, add --by "{name}".'
        for name in names
        if name not in used and part.table.column(pl.col(name).drop_nulls().n_unique()).item() > 1
    ]


def _near_twins(frame: pl.LazyFrame, name: str) -> str | None:
    """A note on labels that differ only as by a slip, such as "Cola" and "COLA"."""
    firsts: dict[str, str] = {}
    for label in frame.select(pl.col(name).drop_nulls().unique(maintain_order=True)).collect().to_series():
        if (first := firsts.setdefault(plain_name(str(label)), label)) != label:
            return (
                f'"{name}" has both "{first}" and "{label}". They count as two, unless you spell them alike.'
            )
    return None
