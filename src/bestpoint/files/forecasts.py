"""Probabilistic forecasts from a file, or from a forecast hub's folder."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files.columns import Columns, read_columns, time_name
from bestpoint.files.headers import Wanted, column_names
from bestpoint.files.options import ReadOptions
from bestpoint.files.quantities import GAP
from bestpoint.files.reading import read_table
from bestpoint.files.table import CsvStyle, Table
from bestpoint.forecasts import layouts
from bestpoint.forecasts.column_names import joined_name
from bestpoint.forecasts.layouts import Long, Roles, find_layout
from bestpoint.forecasts.solving import Unanswered
from bestpoint.forecasts.tables import ForecastTable, as_roles, clock_columns
from bestpoint.inputs.types import Frame

HUB_FOLDERS = ("model-output", "data-processed")
PARQUET = (".parquet", ".pq")
SIDES = ("lower", "upper")
SHARE = re.compile(r"0?[.,]\d+")


def read_forecasts(
    source: str | PathLike[str] | Frame,
    *,
    pred: str | None = None,
    quantile: str | None = None,
    samples: str | Sequence[str] = (),
    keys: str | Sequence[str] = (),
    weight: str | None = None,
    actual: str | None = None,
    time: str | None = None,
    issued: str | None = None,
    interval: float | None = None,
    interpolation: str = "probit-log",
    nonnegative: bool = False,
    options: ReadOptions | None = None,
) -> ForecastTable:
    """Find the quantiles or samples in a table. The names of its columns usually tell all that is needed.

    Parameters
    ----------
    source : path or dataframe
        A CSV, xlsx or Parquet file, a forecast hub's folder, or a frame.
    pred, quantile, weight : str, optional
        With a row for each quantile or sample: the columns of values, of levels and of the samples' weights.
    samples : str or list of str, optional
        With a column for each sample: their names, or patterns such as "draw*".
    keys : str or list of str, optional
        The columns that identify a forecast. By default, all those with no other role do.
    actual, time, issued : str, optional
        The columns of outcomes, of when they fall, and of when each forecast was made.
    interval : float, optional
        The coverage, such as 0.95, of lower and upper bounds whose names do not give it.
    interpolation, nonnegative
        As for `Quantiles`.
    options : ReadOptions, optional
        How to read a file: its sheet, encoding, decimal mark and so on.

    Returns
    -------
    ForecastTable

    Examples
    --------
    >>> from bestpoint import optimum
    >>> draws = pl.DataFrame({"item": ["a", "a", "a", "b"], "x": [1, 10, 100, 5]})
    >>> optimum(read_forecasts(draws, pred="x"), "mae").rows()
    [('a', 10.0), ('b', 5.0)]
    """
    joining: dict[str, Any] = {"interpolation": interpolation, "nonnegative": nonnegative}
    named: dict[str, Any] = {"pred": pred, "quantile": quantile, "samples": samples, "keys": keys}
    named |= {"weight": weight, "actual": actual, "time": time, "issued": issued, "interval": interval}
    if not isinstance(source, str | PathLike):
        return ForecastTable.from_frame(source, **joining, **named)
    return read_forecast_file(Path(source), as_roles(**named), joining, options or ReadOptions())[0]


def read_forecast_file(
    path: str | Path,
    roles: Roles,
    joining: dict[str, Any],
    options: ReadOptions,
    *,
    numbers: Sequence[str] = (),
    time: Sequence[str] = (),
    read_clocks: bool = True,
) -> tuple[ForecastTable, Columns]:
    """The forecasts, and the columns as read. `numbers` are further ones, and `time` the parts of a time."""
    wanted = [Wanted("--actual", roles.actual, layouts.OUTCOME), Wanted("--pred", roles.pred, layouts.VALUE)]
    table = _read_hub(Path(path), wanted, options) or _join_header(read_table(path, wanted, options))
    roles = _as_spelled(table, roles)
    numbers = [table.find(Wanted("--metric or --multiple-of", name)) for name in numbers]
    with _errors_in(table):
        layout = find_layout([name for name in table.names if name not in numbers], roles)
    forecasts = layout.forecasts
    numbers = [*forecasts.numbers, *filter(None, [layout.actual]), *numbers]
    texts = [name for name in table.names if name not in numbers]
    # A hub leaves a key empty where it does not apply, and has means and national totals as forecasts.
    is_hub = isinstance(forecasts, Long) and forecasts.kind is not None
    options = replace(options, totals="keep") if is_hub and options.totals == "raise" else options
    labels = [] if is_hub else layout.keys
    columns = read_columns(table, options, numbers=numbers, gaps=numbers, labels=labels, categories=texts)
    frame = columns.frame.lazy().collect()
    columns = replace(columns, frame=frame)
    if read_clocks and layout.actual and frame[layout.actual].count():
        parts = [table.find(Wanted("--time", name)) for name in time]
        with _errors_in(table):
            found = clock_columns(table.names, replace(roles, time=parts[0]) if parts else roles)
        clocks = {role: parts if role == "time" and parts else [name] for role, name in found.items()}
        frame = frame.with_columns(
            _read_clock(table, options, layout.actual, names) for names in clocks.values()
        )
        roles = replace(roles, **{role: time_name(names) for role, names in clocks.items()})  # type: ignore[arg-type]
    with errors_with_line_numbers(table), _errors_in(table):
        read = ForecastTable.of(nw.from_native(frame), layout, roles, joining)
    return replace(read, notes=[*columns.notes, *read.notes]), columns


@contextmanager
def errors_with_line_numbers(table: Table) -> Iterator[None]:
    """Reword a refusal of the table's rows for someone who is looking at the file."""
    try:
        yield
    except Unanswered as error:
        raise InputError(f"{table.name}: {error.worded('on ' + table.place(error.row))}") from None
    except RowError as error:
        if error.column == "values" and "values" not in table.names:  # they lie in several columns
            raise InputError(table.describe(error).replace('column "values"', "a value", 1)) from None
        raise table.refusal(error) from None


@contextmanager
def _errors_in(table: Table) -> Iterator[None]:
    try:
        yield
    except RowError:
        raise
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _as_spelled(table: Table, roles: Roles) -> Roles:
    """The named columns as the table spells them, whatever case or spacing the user typed."""
    named = {
        role: getattr(roles, role) for role in ("pred", "quantile", "weight", "actual", "time", "issued")
    }
    found: dict[str, Any] = {
        role: name and table.find(Wanted(f"--{role}", name)) for role, name in named.items()
    }
    return replace(
        roles, keys=[*dict.fromkeys(table.find(Wanted("--key", name)) for name in roles.keys)], **found
    )


def _read_clock(table: Table, options: ReadOptions, actual: str, parts: Sequence[str]) -> pl.Series:
    """The time of each row that has an outcome."""
    options = replace(
        options, totals="keep", empty_labels="above" if options.empty_labels == "above" else "keep"
    )
    texts = [pl.col(name) for name in parts if table.cells.collect_schema()[name] == pl.String]
    cells = table.cells.with_columns(pl.when(~text.str.contains(GAP)).then(text) for text in texts)
    read = read_columns(replace(table, cells=cells), options, numbers=[actual], gaps=[actual], time=parts)
    return read.frame.lazy().collect()[time_name(parts)]


@dataclass(frozen=True)
class _Stacked(Table):
    """The rows of several files, one after another."""

    parts: Sequence[tuple[int, Table]] = ()  # each with the position of its first row

    def place(self, position: int) -> str:
        first, part = next(part for part in reversed(self.parts) if part[0] <= position)
        return f"{part.place(position - first)} of {part.name}"


def _read_hub(folder: Path, wanted: Sequence[Wanted], options: ReadOptions) -> Table | None:
    """A hub's files as one table, with the model that only their names tell. None for anything else."""
    folder = next((folder / name for name in HUB_FOLDERS if (folder / name).is_dir()), folder)
    paths = [
        path
        for path in (sorted(folder.rglob("*")) if folder.is_dir() else ())
        if path.suffix.lower() in (".csv", *PARQUET) and path.is_file()
        if not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]
    models = list(map(_model_of, paths))
    if not any(models) and all(path.suffix.lower() in PARQUET for path in paths):
        return None
    # Files that are not named as a hub's still keep their forecasts apart.
    column = "model_id" if all(models) else "file"
    names = models if all(models) else [path.relative_to(folder).as_posix() for path in paths]
    tables = [_join_header(read_table(path, wanted, options)) for path in paths]
    frames = [
        table.cells.select(
            *[pl.lit(name).alias(column)] * (column not in table.names), pl.all().cast(pl.String)
        ).collect()
        for table, name in zip(tables, names, strict=True)
    ]
    cells, firsts = pl.concat(frames, how="diagonal"), accumulate(map(len, frames), initial=0)
    style = tables[0].csv or CsvStyle()
    return _Stacked(
        str(folder), cells.lazy(), cells.columns, csv=style, parts=list(zip(firsts, tables, strict=False))
    )


def _model_of(path: Path) -> str | None:
    """A hub calls a file ROUND-MODEL, where the round is usually a date, and its folder MODEL."""
    stem = re.sub(r"\.(?:snappy|gzip|gz|brotli|zstd|lz4|lzo|bz2)$", "", path.stem)
    if stem.endswith(f"-{path.parent.name}"):
        return path.parent.name
    match = re.fullmatch(r"\d{4}-\d\d-\d\d-(.*[^\W\d].*)", stem)
    return match[1] if match else None


def _join_header(table: Table) -> Table:
    """One name for each column, where pandas wrote its variable, level and side on separate rows."""
    if not table.typed_by_hand:
        names = column_names([joined_name(name) for name in table.names])
        return replace(
            table, cells=table.cells.rename(dict(zip(table.names, names, strict=True))), header=names
        )
    width, above = len(table.names), len(table.titles) + 1
    top = [*table.titles, table.header, *table.cells.head(4).collect().rows()]
    rows = [[(cell or "").strip() for cell in (*row, *[""] * width)[:width]] for row in top]
    first = next((position for position, row in enumerate(rows) if any(row[1:])), 0)
    if not (header := _stacked_header(rows[first:])):
        return table
    end, names = first + len(header), [joined_name(parts) for parts in zip(*header, strict=True)]
    schema = dict.fromkeys(column_names(names), pl.String)
    lost = pl.LazyFrame([[cell or None for cell in row] for row in rows[end:above]], schema, orient="row")
    cells = table.cells.slice(max(0, end - above)).rename(dict(zip(table.names, schema, strict=True)))
    if sheet := table.sheet:
        typed = [*sheet.rows_above, *sheet.rows]
        sheet = replace(sheet, rows_above=typed[:end], rows=typed[end:])
    return replace(table, cells=pl.concat([lost, cells]), header=names, titles=rows[: end - 1], sheet=sheet)


def _stacked_header(rows: list[list[str]]) -> list[list[str]]:
    """The rows of the header, if it has variables over their levels; or else none."""
    variables, levels, below, *rest = *rows, *[[""] * len(rows[0])] * 3
    filled = [k for k, cell in enumerate(levels) if SHARE.fullmatch(cell) or below[k] in SIDES]
    if not filled or len({variables[k] for k in filled} - {""}) == len(filled) or not variables[filled[0]]:
        return []
    if any(levels[k] and (k or variables[k]) for k in range(len(levels)) if k not in filled):
        return []
    header = [variables, levels]
    if all(below[k] in SIDES for k in filled):
        header, below = [*header, below], rest[0]
    # A merged cell holds its text in the first of its columns.
    for row in header:
        for k in filled[1:]:
            row[k] = row[k] or row[k - 1]
    is_index_names = any(below) and not any(below[k] for k in filled)
    return [*header, below] if is_index_names else header
