"""The forecasts that a table holds, in any of the layouts that other tools write."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypedDict

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts.column_names import joined_name
from bestpoint.forecasts.layouts import Layout, Roles, find_layout
from bestpoint.forecasts.models import ModelForecasts, Table, read_models
from bestpoint.forecasts.solving import Unanswered
from bestpoint.inputs import Floats, floats
from bestpoint.inputs.columns import require_column
from bestpoint.inputs.types import Frame, Interpolation, Values
from bestpoint.metrics import Metric
from bestpoint.roles import ISSUE_TIME, OUTCOME_TIME, Wanted, as_list
from bestpoint.wording import counted, free_name


class Outcomes(TypedDict, total=False):
    """The columns that `backtest` takes under these keywords."""

    y_true: Floats
    time: Values
    issued: Values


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
        cls,
        frame: Frame,
        *,
        interpolation: Interpolation = "probit-log",
        nonnegative: bool = False,
        **columns: str | Sequence[str] | float | None,
    ) -> Self:
        """Find the forecasts in a dataframe.

        Parameters
        ----------
        frame : dataframe
            A lazy one is collected. A pandas index counts as key columns, unless it is numbers with no name.
        interpolation, nonnegative, **columns
            As for `bestpoint.read_forecasts`.

        Returns
        -------
        ForecastTable
        """
        table, roles = _flat_table(frame), as_roles(**columns)  # type: ignore[arg-type]
        joining = {"interpolation": interpolation, "nonnegative": nonnegative}
        return cls.of(table, find_layout(table.columns, roles), roles, joining)

    @classmethod
    def of(cls, frame: Table, layout: Layout, roles: Roles, joining: dict[str, Any]) -> Self:
        """The forecasts of a known `layout`. `joining` has the options for `Quantiles`."""
        models, keys, notes = read_models(frame, layout, bool(roles.keys), joining)
        if not models:
            raise InputError("The table holds no forecasts.")
        return cls(frame, models, keys, layout.actual, roles, notes)

    def numbers(self, model: ModelForecasts, name: str) -> Floats:
        """The value of a column of numbers for each of a model's forecasts."""
        require_column(name, self.frame.columns)
        return model.shared_values(floats(self.frame[name].to_native(), name), name)

    def parameters(self, model: ModelForecasts, metric: Metric, multiple_of: Any) -> dict[str, Floats]:
        """The columns that `metric` and `multiple_of` name, as `data` for a model's forecasts."""
        if np.ndim(multiple_of):
            raise InputError("With a table of forecasts, multiple_of is a number or the name of a column.")
        names = [*metric.columns, *([multiple_of] if isinstance(multiple_of, str) else [])]
        return {name: self.numbers(model, name) for name in names}

    def outcomes(self, model: ModelForecasts) -> Outcomes:
        """The arguments `y_true`, `time` and `issued` of `backtest`, as far as the table has them.

        Parameters
        ----------
        model : ModelForecasts
            One of `models`.

        Returns
        -------
        dict
            Columns with a value for each of its forecasts. It is empty if the table has no outcomes.

        Examples
        --------
        >>> table = ForecastTable.from_frame({"actual": [8], "q10": [5], "q50": [10], "q90": [20]})
        >>> table.outcomes(table.models[0])
        {'y_true': array([8.])}
        """
        if self.actual is None:
            return {}
        times = {role: self.frame[name][model.first_rows].to_native() for role, name in self.clocks.items()}
        return {"y_true": self.numbers(model, self.actual), **times}  # type: ignore[typeddict-item]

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
            added = {"model": [model.name] * len(values)} if several else {}
            columns = [
                nw.new_series(free_name(name, taken), column, backend=self.frame.implementation)
                for name, column in (added | {"optimum": values}).items()
            ]
            keys = nw.maybe_reset_index(self.frame[model.first_rows, kept]) if kept else columns[0].to_frame()
            blocks.append(keys.with_columns(*columns))
        return nw.maybe_reset_index(nw.concat(blocks)).to_native()

    def __repr__(self) -> str:
        count = counted(sum(model.forecast.size for model in self.models), "forecast")
        return f"<ForecastTable: {count} by the keys {self.keys}>"


def as_roles(samples: str | Sequence[str] = (), keys: str | Sequence[str] = (), **others: Any) -> Roles:
    return Roles(samples=as_list(samples), keys=as_list(keys), **others)


def clock_columns(names: Sequence[str], roles: Roles) -> dict[str, str]:
    """The columns of `time` and `issued`, as far as there are any."""
    wanted = Wanted("time", roles.time, OUTCOME_TIME), Wanted("issued", roles.issued, ISSUE_TIME)
    return {column.role: name for column in wanted if (name := column.find(names))}


def _flat_table(frame: Any) -> Table:
    """An eager frame with one name for each column. A pandas index becomes columns, unless it only counts."""
    if hasattr(frame, "iloc") and hasattr(frame, "set_axis") and frame.ndim == 2:
        # Only sktime, whose columns have several levels, numbers its periods in an index with no name.
        levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
        counters = [k for k, level in enumerate(levels) if level.name is None and level.dtype.kind in "iu"]
        if frame.columns.nlevels > 1 and frame.index.is_unique and len(frame) and frame.index[0] != 0:
            counters = []
        frame = frame.reset_index(counters, drop=True) if counters else frame
        frame = frame.set_axis([joined_name(name) for name in frame.columns], axis=1)
        is_redundant = len(counters) == len(levels) or set(frame.index.names) <= set(frame)
        frame = frame.reset_index(drop=is_redundant, allow_duplicates=True)
    try:
        table = nw.from_dict(frame, backend="polars") if isinstance(frame, dict) else nw.from_native(frame)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InputError(f"The forecasts must be a dataframe with a name for each column. {error}") from None
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    return table.rename({name: joined_name(name) for name in table.columns})
