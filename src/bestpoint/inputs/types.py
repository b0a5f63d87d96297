"""The types of the public arguments.

They are structural, so they need no dataframe library, and they admit pandas, Polars, Arrow, xarray and
torch whether or not those ship type hints.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar


class SupportsArray(Protocol):
    """An array, series or tensor of any library."""

    def __array__(self) -> Any: ...


class SupportsColumns(Protocol):
    """A dataframe or table of any library, in memory or lazy."""

    @property
    def columns(self) -> Any: ...


class ResultFrame(SupportsColumns, Protocol):
    """A dataframe of the library that the input came from, with all of that library's methods."""

    def __getitem__(self, key: Any, /) -> Any: ...

    def __getattr__(self, name: str, /) -> Any: ...


class Regressor(Protocol):
    """An estimator with scikit-learn's interface."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...


#: Plain data that `json.dumps` takes.
JsonObject: TypeAlias = dict[str, Any]

#: One value for each row: a list, array, series or tensor. With two dimensions, several values for each row.
Values: TypeAlias = SupportsArray | Collection[Any]

#: A dataframe of pandas, Polars, Arrow, DuckDB, Dask or Spark, or a mapping from names to columns.
Frame: TypeAlias = SupportsColumns | Mapping[Any, Any]

#: Values, or the name of a column of the frame that is given as `data`.
Column: TypeAlias = Values | str | int

#: One column, a list of columns or of their names, a frame, or an array with two dimensions.
Columns: TypeAlias = Column | Sequence[Column] | Frame

#: For a function that returns the kind of frame that it was given.
FrameT = TypeVar("FrameT", bound=SupportsColumns)

# The options that are words.
RaiseOrSkip: TypeAlias = Literal["raise", "skip"]
Method: TypeAlias = Literal["auto", "none", "scale", "shift", "power", "curve", "isotonic", "features"]
Dialect: TypeAlias = Literal["duckdb", "postgresql", "postgres", "spark"]
Interpolation: TypeAlias = Literal["probit-log", "linear"]
Language: TypeAlias = Literal["en", "ja"]
