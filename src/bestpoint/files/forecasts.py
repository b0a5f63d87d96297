"""Probabilistic forecasts from a file, or from a forecast hub's folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files.layout.columns import Columns, read_columns
from bestpoint.files.layout.hubs import read_hub_folder
from bestpoint.files.layout.level_headers import join_header
from bestpoint.files.layout.times import read_clock
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.opening import Source
from bestpoint.files.read.table import Table
from bestpoint.forecasts.layouts import Long, Roles, find_layout
from bestpoint.forecasts.solving import Unanswered
from bestpoint.forecasts.tables import ForecastTable, as_roles, clock_columns
from bestpoint.inputs.types import Frame, Interpolation
from bestpoint.questions import QuestionError, taken_from, with_all_questions
from bestpoint.roles import OUTCOME, VALUE, Wanted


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
    interpolation: Interpolation = "probit-log",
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
    file = Source(source)

    def read(**settings: Any) -> ForecastTable:
        roles = as_roles(**taken_from(settings, named))
        return read_forecast_file(file, roles, joining, ReadOptions(**settings))[0]

    return with_all_questions(read, named | asdict(options or ReadOptions()))


def read_forecast_file(
    source: Source,
    roles: Roles,
    joining: dict[str, Any],
    options: ReadOptions,
    *,
    numbers: Sequence[str] = (),
    time: Sequence[str] = (),
    read_clocks: bool = True,
) -> tuple[ForecastTable, Columns]:
    """The forecasts, and the columns as read. `numbers` are further ones, and `time` the parts of a time."""
    wanted = [Wanted("actual", roles.actual, OUTCOME), Wanted("pred", roles.pred, VALUE)]
    table = read_hub_folder(source, wanted, options) or join_header(source.table(wanted, options))
    roles = _as_spelled(table, roles)
    numbers = [table.find(Wanted("", name)) for name in numbers]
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
        parts = [table.find(Wanted("time", name)) for name in time]
        with _errors_in(table):
            found = clock_columns(table.names, replace(roles, time=parts[0]) if parts else roles)
        clocks = {role: parts if role == "time" and parts else [name] for role, name in found.items()}
        # The times get a name apart from the file's own, since the same column may be a key too.
        named = {role: " + ".join(names) + " " for role, names in clocks.items()}
        frame = frame.with_columns(
            _read_clock(table, options, layout.actual, clocks[role]).alias(named[role]) for role in clocks
        )
        roles = replace(roles, **named)  # type: ignore[arg-type]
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
            error.column = ""
        raise table.refusal(error) from None


@contextmanager
def _errors_in(table: Table) -> Iterator[None]:
    try:
        yield
    except (RowError, QuestionError):
        raise
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _as_spelled(table: Table, roles: Roles) -> Roles:
    """The named columns as the table spells them, whatever case or spacing the user typed."""
    named = ("pred", "quantile", "weight", "actual", "time", "issued")
    found: dict[str, Any] = {x: table.find(Wanted(x, name)) for x in named if (name := getattr(roles, x))}
    keys = [table.find(Wanted("keys", name)) for name in roles.keys]
    return replace(roles, keys=list(dict.fromkeys(keys)), **found)


def _read_clock(table: Table, options: ReadOptions, actual: str, parts: Sequence[str]) -> pl.Series:
    """The time of each row that has an outcome."""
    options = replace(
        options, totals="keep", empty_labels="above" if options.empty_labels == "above" else "keep"
    )
    read = read_columns(table, options, numbers=[actual], gaps=[actual])
    return read.table.column(read_clock(read, parts, options).when)
