"""Sums and new columns computed where the rows are: in memory, or on Polars, DuckDB, Dask or Spark."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bestpoint.inputs.columns import require_column

if TYPE_CHECKING:
    from bestpoint.engines.frames import Lazy


def as_lazy(data: Any) -> "Lazy | None":
    """`data` as a narwhals lazy frame, or None if it is anything else."""
    if data is None or isinstance(data, Mapping):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.LazyFrame) else None


def column_names(frame: "Lazy", given: Any) -> list[str]:
    """None, one name or several, as a list of the frame's columns."""
    names = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    known = list(schema_of(frame))
    for name in names:
        require_column(name, known)
    return names


def schema_of(frame: "Lazy") -> Mapping[str, Any]:
    """Polars is asked about a copy, since a scan that it has resolved can no longer skip to a row."""
    return (frame.head(0) if frame.implementation.is_polars() else frame).collect_schema()
