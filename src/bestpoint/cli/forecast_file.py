"""Probabilistic forecasts from a file, with their keys and outcomes, ready for the library."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bestpoint.cli.history import OBVIOUS_ACTUAL
from bestpoint.cli.layouts import OBVIOUS_VALUE, Long, Wide, find_layout, obvious
from bestpoint.cli.level_names import quantile_columns
from bestpoint.cli.printing import note
from bestpoint.cli.source import Source
from bestpoint.errors import InputError, RowError
from bestpoint.files.columns import Columns, read_columns, time_name
from bestpoint.files.headers import Wanted, listed
from bestpoint.files.table import Table
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.ensembles import Ensemble, Ragged
from bestpoint.forecasts.frames import LongQuantiles
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.forecasts.solving import Unanswered
from bestpoint.inputs import Floats, Ints, cross, labels
from bestpoint.wording import counted

OBVIOUS_OUTCOME = (*OBVIOUS_ACTUAL, "obs|observation|outcome|truth|truevalue|oraclevalue")
OBVIOUS_WEIGHT = ("(?:sample|member)?weights?",)
OBVIOUS_TIME = ("targetenddate|targetdate|validtime|ds", "date|datetime|timestamp|time")
OBVIOUS_ISSUE = ("forecastdate|referencedate|origindate|issuedate|issuetime|inittime|issued|cutoff",)


@dataclass(frozen=True)
class Asked:
    """The options that say where things are in the file."""

    pred: str | None
    quantile: str | None
    samples: Sequence[str]
    keys: Sequence[str]
    weight: str | None
    actual: str | None
    time: Sequence[str]
    issued: str | None
    by: Sequence[str]
    quantile_options: dict[str, Any]


@dataclass(frozen=True)
class Model:
    """One model's forecasts. They were made of the file's `rows`, and each begins at its row in `firsts`."""

    name: str
    words: str
    forecast: Forecast
    firsts: Ints
    rows: Ints


@dataclass(frozen=True)
class ForecastFile:
    """`known` has a row for each of the file's: its outcome, and what `backtest` takes beside it."""

    columns: Columns
    keys: list[str]
    models: list[Model]
    actual: str | None
    known: dict[str, pl.Series]
    groups: dict[str, pl.Series]


def read_forecasts(source: Source, asked: Asked, backtested: bool) -> ForecastFile:
    table = source.table(
        [Wanted("--actual", asked.actual, OBVIOUS_OUTCOME), Wanted("--pred", asked.pred, OBVIOUS_VALUE)]
    )
    actual = obvious(table, "--actual", asked.actual, OBVIOUS_OUTCOME)
    weight = obvious(table, "--weight", asked.weight, ())
    keys, by, time = (
        [table.find(Wanted(option, name)) for name in dict.fromkeys(names)]
        for option, names in (("--key", asked.keys), ("--by", asked.by), ("--time", asked.time))
    )
    taken = [*filter(None, [actual, weight]), *keys, *by, *time]
    layout = find_layout(table, taken, asked.pred, asked.quantile, asked.samples, bool(keys))
    if isinstance(layout, Long) and layout.level is None:
        # Left as a key, it would split each forecast by its members' weights.
        weight = weight or (None if keys else obvious(table, "--weight", None, OBVIOUS_WEIGHT))
    elif weight:
        raise InputError("--weight weighs members, so it needs a file with one row for each sample.")
    if actual in (*layout.numbers, *by, *keys):
        raise InputError(f'"{actual}" holds the outcomes, so it cannot also be a forecast, a key or a group.')
    used = [*layout.numbers, *filter(None, [actual, weight])]
    roles = [layout.level, layout.member, layout.kind and layout.kind[0]] if isinstance(layout, Long) else []
    keys = keys or [name for name in table.names if name not in (*used, *roles)]
    names = [name for name in dict.fromkeys([*keys, *by, *roles]) if name and name not in used]
    columns = source.columns(table, numbers=used, gaps=used, labels=names)
    columns = replace(columns, frame=(frame := columns.frame.lazy().collect()))
    if isinstance(layout, Wide):
        models = _wide(table, frame, layout, asked)
    else:
        models = [_long(table, frame, layout, keys, weight, actual, asked)]
    known = {}
    if actual and backtested and frame[actual].count():
        known = {"y_true": frame[actual], **_times(source, table, layout, time, asked.issued)}
    return ForecastFile(columns, keys, models, actual, known, {name: frame[name] for name in by})


def _times(
    source: Source, table: Table, layout: Wide | Long, time: list[str], issued: str | None
) -> dict[str, pl.Series]:
    """The columns `time` and `issued` of a backtest, as far as the file has them."""
    roles: dict[str, Sequence[str | None]] = {
        "time": time or [obvious(table, "--time", None, OBVIOUS_TIME)],
        "issued": [obvious(table, "--issued", issued, OBVIOUS_ISSUE)],
    }
    data, found = layout.numbers[:3], {}  # a row with no number, such as a footnote, needs no time
    for role, names in roles.items():
        if parts := list(filter(None, names)):
            read = read_columns(table, source.options, numbers=data, gaps=data, time=parts)
            found[role] = read.frame.lazy().collect()[time_name(parts)]
    return found


@contextmanager
def placed(table: Table, rows: Ints, firsts: Ints | None = None, **names: str) -> Iterator[None]:
    """Reword a refusal of `rows` with the file's line. That of an argument in `names` is of `firsts`."""
    try:
        yield
    except Unanswered as error:
        raise InputError(f"{table.name}: {error.worded('on ' + table.place(int(rows[error.row])))}") from None
    except RowError as error:
        among = firsts if error.column in names and firsts is not None else rows
        error.row, column = error.row if error.row is None else int(among[error.row]), error.column
        error.column = names.get(column, column)
        if column == "values" and column not in table.names:  # spread over several columns
            raise InputError(table.describe(error).replace('column "values"', "a value", 1)) from None
        raise table.refusal(error) from None


def _wide(table: Table, frame: pl.DataFrame, layout: Wide, asked: Asked) -> list[Model]:
    blank = pl.all_horizontal(pl.col(layout.numbers).is_null()) & pl.any_horizontal(pl.all().is_not_null())
    if count := table.column(blank.sum()).item():
        note(f"Left out: {counted(count, 'row')} (no forecast).")

    def read(names: Sequence[str]) -> tuple[Floats, Ints]:
        values = frame[list(names)].to_numpy()
        rows = _filled(table, ~np.isnan(values).all(axis=1))
        return values[rows], rows

    if layout.members:
        values, rows = read(layout.members)
        return [Model("", counted(len(layout.members), "sample"), Ensemble(values, axis=1), rows, rows)]
    models = []
    for name, levels in layout.quantiles.items():
        values, rows = read(list(levels))
        forecast = Quantiles(values, list(levels.values()), **asked.quantile_options)
        models.append(Model(name, _levels_in_words(forecast), forecast, rows, rows))
    return models


def _long(
    table: Table,
    frame: pl.DataFrame,
    layout: Long,
    keys: list[str],
    weight: str | None,
    actual: str | None,
    asked: Asked,
) -> Model:
    marks = [layout.value, *filter(None, [layout.level, layout.member])]
    wanted = frame.select(pl.any_horizontal(pl.col(marks).is_not_null())).to_series()
    if layout.kind:
        column, kind = layout.kind
        is_kind = frame[column].cast(pl.String).eq_missing(kind)
        if others := int((wanted & ~is_kind).sum()):
            note(f'Left out: {counted(others, "row")} whose "{column}" is not {kind}.')
        wanted &= is_kind
    rows = _filled(table, wanted.to_numpy())
    frame = frame[rows]
    codes, firsts = _forecasts_in_order(frame, keys)
    if len(firsts) == len(rows) > 1:
        raise InputError(
            f"{table.name}: no two rows agree in {listed(keys)}, so each would be a forecast of its own. "
            "Name the columns that identify a forecast with --key."
        )
    with placed(table, rows):
        if actual and (differs := frame[actual].ne_missing(frame[actual][firsts[codes]])).any():
            problem, advice = "differs within one forecast", "Is a key column left out?"
            raise RowError(actual, problem, int(differs.sum()), differs.arg_true()[0], advice)
        values = {name: frame[name].to_numpy() for name in (layout.value, weight) if name}
        if layout.level is None:
            words = _sizes_in_words(codes) + (f' weighted by "{weight}"' if weight else "")
            return Model("", words, Ragged(codes, values), rows[firsts], rows)
        forecast = LongQuantiles(
            codes, values | {layout.level: _shares(frame[layout.level])}, **asked.quantile_options
        )
    return Model("", _levels_in_words(forecast), forecast, rows[firsts], rows)


def _forecasts_in_order(frame: pl.DataFrame, keys: list[str]) -> tuple[Ints, Ints]:
    """Each row's forecast, numbered as they first appear, and the first row of each."""
    codes = cross([labels(frame[name], name) for name in keys])[0] if keys else np.zeros(len(frame), np.intp)
    firsts = np.unique(codes, return_index=True)[1]
    return firsts.argsort().argsort()[codes], np.sort(firsts)


def _shares(levels: pl.Series) -> Floats:
    """Read here, and not as a number column, since a hub's file has words there in its other rows."""
    shares = levels
    if not levels.dtype.is_numeric():
        shares = levels.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    if not (shares < 1).any():  # perhaps 10, 10% or q10, as columns are named
        names = levels.cast(pl.String).str.replace(r"^(\d)", "q${1}")
        named = quantile_columns(names.drop_nulls().unique().sort().to_list()).get("", {})
        shares = names.replace_strict(named) if len(named) == names.n_unique() else shares
    return shares.to_numpy()


def _filled(table: Table, marks: Any) -> Ints:
    if not marks.any():
        raise InputError(f"{table.name} holds no forecasts.")
    return np.flatnonzero(marks)


def _sizes_in_words(codes: Ints) -> str:
    sizes = np.bincount(codes)
    return f"{sizes.min():,} to " * int(sizes.min() < sizes.max()) + counted(int(sizes.max()), "sample")


def _levels_in_words(forecast: Quantiles) -> str:
    levels = np.sort(forecast.levels)
    return f"{len(levels)} quantiles, from {levels[0]:g} to {levels[-1]:g}"
