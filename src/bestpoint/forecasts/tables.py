"""The forecasts that a table holds, in any of the layouts that other tools write."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts import layouts
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.column_names import joined_name, level_of_each
from bestpoint.forecasts.ensembles import Ensemble, Ragged
from bestpoint.forecasts.frames import LongQuantiles, one_per_forecast
from bestpoint.forecasts.layouts import Layout, Long, Roles, Wide, find_column, find_layout
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.forecasts.solving import Unanswered
from bestpoint.inputs import Floats, Ints, Labels, Mask, cross, floats, labels
from bestpoint.inputs.columns import require_column
from bestpoint.inputs.types import Frame
from bestpoint.metrics import Metric
from bestpoint.wording import counted, free_name, listed

USABLE_KINDS = ("quantile", "sample")  # a forecast that has both uses the first
OTHER_KINDS = ("mean", "median", "point", "cdf", "pmf")
ROW_NUMBER = re.compile(r"column 1|Unnamed: 0|index|__index_level_0__")  # what a nameless index is called
Table = nw.DataFrame[Any]


@dataclass(frozen=True, eq=False)
class ModelForecasts:
    """The forecasts of one model or series in a `ForecastTable`.

    Attributes
    ----------
    name : str
        The model or series, as the columns name it. It is empty if they do not.
    forecast : Forecast
        What `optimum`, `expected_loss` and `backtest` take.
    rows : ndarray of int
        The rows of the table that the forecasts were made of.
    codes : ndarray of int
        The forecast that each of those rows belongs to.
    """

    name: str
    forecast: Forecast
    rows: Ints
    codes: Ints

    @property
    def first_rows(self) -> Ints:
        """The row of the table at which each forecast begins."""
        return self.rows[np.unique(self.codes, return_index=True)[1]]


@dataclass(frozen=True, eq=False, repr=False)
class ForecastTable:
    """Probabilistic forecasts with their keys. `optimum` takes it, and gives a row for each forecast.

    Get one from `bestpoint.read_forecasts`, or from `ForecastTable.from_frame`.

    Attributes
    ----------
    models : list of ModelForecasts
        One for each model or series that has columns of its own.
    keys : list of str
        The columns that identify a forecast.
    actual : str or None
        The column of outcomes.
    notes : list of str
        What was assumed, and what was left out.

    Examples
    --------
    >>> import polars as pl
    >>> from bestpoint import optimum
    >>> table = ForecastTable.from_frame(pl.DataFrame({"item": ["a"], "q10": [5], "q50": [10], "q90": [20]}))
    >>> optimum(table, "mae").rows()
    [('a', 10.0)]
    """

    frame: Table
    models: list[ModelForecasts]
    keys: list[str]
    actual: str | None
    roles: Roles
    notes: list[str]

    @classmethod
    def from_frame(
        cls, frame: Frame, *, interpolation: str = "probit-log", nonnegative: bool = False, **columns: Any
    ) -> Self:
        """Find the forecasts in a dataframe. The keywords are those of `bestpoint.read_forecasts`."""
        table, roles = _flat_table(frame), as_roles(**columns)
        joining = {"interpolation": interpolation, "nonnegative": nonnegative}
        return cls.of(table, find_layout(table.columns, roles), roles, joining)

    @classmethod
    def of(cls, frame: Table, layout: Layout, roles: Roles, joining: dict[str, Any]) -> Self:
        """The forecasts of a known `layout`. `joining` has the options for `Quantiles`."""
        keys = layout.keys
        if isinstance(layout.forecasts, Wide):
            models, notes = _read_wide(frame, layout.forecasts, joining)
        else:
            long = layout.forecasts
            if long.kind and not _holds_kinds(_labels(frame, long.kind)):
                keys, long = keys if roles.keys else [*keys, long.kind], replace(long, kind=None)
            keys = [
                name for name in keys if not (ROW_NUMBER.fullmatch(name) and frame[name].is_unique().all())
            ]
            models, notes = _read_long(frame, long, keys, joining)
        if not models:
            raise InputError("The table holds no forecasts.")
        return cls(frame, models, keys, layout.actual, roles, notes)

    def numbers(self, model: ModelForecasts, name: str) -> Floats:
        """The value of a column of numbers for each of a model's forecasts."""
        require_column(name, self.frame.columns)
        with _errors_at(model.rows):
            return one_per_forecast(_floats(self.frame, name)[model.rows], model.codes, name)

    def parameters(self, model: ModelForecasts, metric: Metric, multiple_of: Any) -> dict[str, Floats]:
        """The columns that `metric` and `multiple_of` name, as `data` for a model's forecasts."""
        if np.ndim(multiple_of):
            raise InputError("With a table of forecasts, multiple_of is a number or the name of a column.")
        names = [*metric.columns, *([multiple_of] if isinstance(multiple_of, str) else [])]
        return {name: self.numbers(model, name) for name in names}

    def outcomes(self, model: ModelForecasts) -> dict[str, Any]:
        """The arguments `y_true`, `time` and `issued` of `backtest`, as far as the table has them."""
        if self.actual is None:
            return {}
        times = {role: self.frame[name][model.first_rows].to_native() for role, name in self.clocks.items()}
        return {"y_true": self.numbers(model, self.actual), **times}

    @property
    def clocks(self) -> dict[str, str]:
        """The columns of "time" and "issued", as far as there are any."""
        return clock_columns(self.frame.columns, self.roles)

    @contextmanager
    def errors_at_rows(self, model: ModelForecasts, parameters: Collection[str]) -> Iterator[None]:
        """Give refusals of a model's forecasts the table's own rows and names."""
        try:
            yield
        except Unanswered as error:
            error.row = int(model.rows[error.row])
            raise
        except RowError as error:
            per_forecast = error.column in ("y_true", "time", "issued", *parameters)
            if error.row is not None:
                error.row = int((model.first_rows if per_forecast else model.rows)[error.row])
            if error.column == "y_true":
                error.column = str(self.actual)
            raise

    def with_points(self, points: Sequence[Any]) -> Any:
        """A frame of each forecast's keys and outcome, its model if there are several, and its point."""
        kept = [*self.keys, *filter(None, [self.actual])]
        taken = {name.casefold() for name in kept}
        several = len({model.name for model in self.models}) > 1
        blocks = []
        for model, values in zip(self.models, points, strict=True):
            columns = {name: self.frame[name][model.first_rows] for name in kept}
            added = {"model": [model.name] * len(values)} if several else {}
            columns = {name: nw.maybe_reset_index(column) for name, column in columns.items()}
            for name, column in (added | {"optimum": values}).items():
                name = free_name(name, taken)
                columns[name] = nw.new_series(name, column, backend=self.frame.implementation)
            blocks.append(nw.from_dict(columns, backend=self.frame.implementation))
        return nw.maybe_reset_index(nw.concat(blocks)).to_native()

    def __repr__(self) -> str:
        count = counted(sum(model.forecast.size for model in self.models), "forecast")
        return f"<ForecastTable: {count} by the keys {self.keys}>"


def as_roles(samples: str | Sequence[str] = (), keys: str | Sequence[str] = (), **others: Any) -> Roles:
    samples, keys = ([names] if isinstance(names, str) else list(names) for names in (samples, keys))
    return Roles(samples=samples, keys=keys, **others)


def clock_columns(names: Sequence[str], roles: Roles) -> dict[str, str]:
    """The columns of `time` and `issued`, as far as there are any."""
    wanted = {"time": (roles.time, layouts.TIME), "issued": (roles.issued, layouts.ISSUE)}
    return {role: name for role in wanted if (name := find_column(names, role, *wanted[role]))}


@contextmanager
def _errors_at(rows: Ints) -> Iterator[None]:
    """Give a refusal of some `rows` its position in the whole table."""
    try:
        yield
    except RowError as error:
        error.row = error.row if error.row is None else int(rows[error.row])
        raise


def _flat_table(frame: Any) -> Table:
    """An eager frame with one name for each column. A pandas index becomes columns, unless it only counts."""
    if hasattr(frame, "reset_index") and hasattr(frame, "iloc") and not hasattr(frame, "compute"):
        counts_rows = type(frame.index).__name__ == "RangeIndex" and frame.index.name is None
        frame = frame.set_axis([joined_name(name) for name in frame.columns], axis=1)
        frame = frame.reset_index(drop=counts_rows and frame.index.start == 0)
    table = nw.from_dict(frame, backend="polars") if isinstance(frame, dict) else nw.from_native(frame)
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    return table.rename({name: joined_name(name) for name in table.columns})


def _floats(frame: Table, name: str) -> Floats:
    return floats(frame[name].to_native(), name)


def _labels(frame: Table, name: str) -> Labels:
    return labels(frame[name].to_native(), name)


def _is_among(column: Labels, texts: Sequence[str | None]) -> Mask:
    return np.array([(text and text.strip().lower()) in texts for text in column.texts])[column.codes]


def _holds_kinds(column: Labels) -> bool:
    """Whether it says what each row is, as a hub's does, and not, say, the type of a product."""
    return bool(_is_among(column, USABLE_KINDS).any() or _is_among(column, [None, *OTHER_KINDS]).all())


def _read_wide(frame: Table, layout: Wide, joining: dict[str, Any]) -> tuple[list[ModelForecasts], list[str]]:
    models, used = [], np.zeros(len(frame), dtype=bool)
    for name, columns in (layout.quantiles or layout.samples).items():
        values = np.column_stack([_floats(frame, column) for column in columns])
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        used[rows] = True
        if len(rows):
            levels = list(layout.quantiles.get(name, {}).values())
            forecast = Quantiles(values[rows], levels, **joining) if levels else Ensemble(values[rows])
            models.append(ModelForecasts(name, forecast, rows, np.arange(len(rows))))
    unused = frame[np.flatnonzero(~used)]
    blank = np.count_nonzero(
        np.any([~column.is_null().to_numpy() for column in unused.iter_columns()], axis=0)
    )
    return models, [
        *layout.notes,
        *([f"Left out: {counted(int(blank), 'row')} (no forecast)."] if blank else []),
    ]


def _read_long(
    frame: Table, layout: Long, keys: list[str], joining: dict[str, Any]
) -> tuple[list[ModelForecasts], list[str]]:
    marks = {name: _labels(frame, name) for name in (layout.level, *layout.members) if name}
    left = ~np.isnan(_floats(frame, layout.value))
    for column in marks.values():
        left |= ~_is_among(column, [None])
    if not left.any():
        return [], []
    codes = cross([_labels(frame, name) for name in keys])[0] if keys else np.zeros(len(frame), np.intp)
    if layout.kind is None:
        # A mean beside the quantiles is a forecast of another kind.
        wanted = left & ~_is_among(marks[layout.level], ["mean"]) if layout.level else left
        parts = [(layout, wanted)]
    else:
        kinds = _labels(frame, layout.kind)
        quantiles, samples = (left & _is_among(kinds, [kind]) for kind in USABLE_KINDS)
        of_samples = replace(layout, level=None, members=list(marks))
        parts = [(layout, quantiles), (of_samples, samples & ~np.isin(codes, codes[quantiles]))]
        if not (quantiles | samples).any():
            raise InputError(
                f'Column "{layout.kind}" has only rows of {listed(sorted(filter(None, kinds.texts)))}. '
                'A best point needs rows of "quantile" or "sample".'
            )
    models = [
        _read_rows(frame, part, np.flatnonzero(rows), codes, marks, keys, joining)
        for part, rows in parts
        if rows.any()
    ]
    others = int(left.sum()) - sum(len(model.rows) for model in models)
    return models, [f'Left out: {counted(others, "row")} of another "{layout.kind or layout.level}".'] * bool(
        others
    )


def _read_rows(
    frame: Table,
    layout: Long,
    rows: Ints,
    codes: Ints,
    marks: dict[str, Labels],
    keys: list[str],
    joining: dict[str, Any],
) -> ModelForecasts:
    """The forecasts in some `rows` of a long table, numbered as they first appear."""
    _, firsts, codes = np.unique(codes[rows], return_index=True, return_inverse=True)
    codes = firsts.argsort().argsort()[codes]
    if len(firsts) == len(rows) > 1:
        raise InputError(
            f"No two rows agree in {listed(keys)}, so each would be a forecast of its own. "
            "Name the columns that identify a forecast with keys=."
        )
    with _errors_at(rows):
        if layout.level:
            levels = level_of_each(marks[layout.level][rows])
            columns = {layout.value: _floats(frame, layout.value)[rows], layout.level: levels}
            return ModelForecasts("", LongQuantiles(codes, columns, **joining), rows, codes)
        _refuse_repeated_members(codes, {name: column[rows] for name, column in marks.items()})
        return ModelForecasts(
            "", Ragged(codes, {name: _floats(frame, name)[rows] for name in layout.numbers}), rows, codes
        )


def _refuse_repeated_members(codes: Ints, members: dict[str, Labels]) -> None:
    """One number twice means two forecasts under the same keys, whose samples must not be pooled."""
    if members:
        name = next(iter(members))
        cells = cross([labels(codes, "forecast"), *members.values()])[0]
        repeated = (np.bincount(cells)[cells] > 1) & ~_is_among(members[name], [None])
        if repeated.any():
            advice = "Each forecast needs keys of its own. Is a key column left out?"
            problem = "repeats a member of the same forecast"
            raise RowError(name, problem, int(repeated.sum()), int(repeated.argmax()), advice)
