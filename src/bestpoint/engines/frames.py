"""Compute formulas on a lazy frame: in SQL on DuckDB and Spark, and with NumPy on Polars' and Dask's batches.

narwhals does the rest. It cannot do this, since it has no arctangent, log1p, interpolation or sorted search.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError, StorageError
from bestpoint.formula import Expr, Program
from bestpoint.formula.dialects import DUCKDB, SPARK, Dialect
from bestpoint.formula.sql import to_sql
from bestpoint.formula.sql_labels import ColumnType
from bestpoint.formula.tables import known_labels
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats, Ints, Labels, floats, labels
from bestpoint.parallel import blocks

Lazy = nw.LazyFrame[Any]
Names = Mapping[str, str]  # a column's new name, and its old one


class Computed(NamedTuple):
    """A formula whose variables name columns, and the same as a function of the `inputs` in memory."""

    formula: Expr
    function: Callable[[Any], Floats]
    inputs: list[str]

    @classmethod
    def of(cls, formula: Expr) -> "Computed":
        names = sorted(variables(formula))
        return cls(formula, partial(_evaluate, Program(formula), names), names)


def _evaluate(program: Program, names: list[str], columns: Any) -> Floats:
    given = {name: floats(columns[name], name) for name in names}
    values = np.empty(len(given[names[0]]))
    for rows in blocks(len(values), size=1 << 15):
        values[rows] = program(**{name: column[rows] for name, column in given.items()})
    return values


def require_numbers(schema: Mapping[str, Any], names: Iterable[str]) -> None:
    for name in names:
        if not (schema[name].is_numeric() or schema[name] in (nw.Boolean, nw.Unknown)):
            raise InputError(f"{name} must hold real numbers, but holds {schema[name]}.")


def require_dates(schema: Mapping[str, Any], names: Iterable[str]) -> None:
    for name in names:
        if _kind(schema[name]) != "date":
            raise InputError(f"{name} was fitted as dates, but holds {schema[name]}. Convert it to dates.")


def wrap(native: Any) -> Lazy:
    return nw.from_native(native)  # type: ignore[no-any-return]


def collect(frame: Lazy) -> nw.DataFrame[Any]:
    return frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect()


def derive(frame: Lazy, kept: Names, computed: Mapping[str, Computed]) -> Lazy:
    """The columns `kept` and then those `computed`, for the same rows in the same order."""
    engine = frame.implementation
    if engine.is_polars():
        return wrap(_on_polars(frame.to_native(), kept, computed))
    if engine.is_dask():
        return wrap(_on_dask(frame.to_native(), kept, computed))
    if engine.is_duckdb():
        return _on_duckdb(frame, kept, computed)
    if engine.is_spark_like():
        return _on_spark(frame, kept, computed)
    raise InputError(f"A lazy frame must be of Polars, DuckDB, Dask or Spark, not of {engine}.")


def _on_polars(frame: Any, kept: Names, computed: Mapping[str, Computed]) -> Any:
    import polars as pl

    schema = frame.head(0).collect_schema()  # as in `schema_of`
    aliases = {name: f"column{position}" for position, name in enumerate(schema)}  # some read as patterns
    frame, columns = frame.rename(aliases), {name: pl.col(alias) for name, alias in aliases.items()}

    def expression(formula: Expr, function: Callable[[Any], Floats], names: list[str]) -> pl.Expr:
        if formula.op == "variable":
            return columns[formula.value].cast(pl.Float64)
        decimals = {name for name in names if schema[name].is_decimal()} - known_labels(formula).keys()
        inputs = [
            (columns[name].cast(pl.Float64) if name in decimals else columns[name]).alias(f"input{position}")
            for position, name in enumerate(names)
        ]
        return pl.struct(inputs).map_batches(
            lambda batch: pl.Series(
                function(dict(zip(names, batch.struct.unnest(), strict=True))), nan_to_null=True
            ),
            return_dtype=pl.Float64,
            is_elementwise=True,
        )

    return frame.select(
        *(columns[old].alias(new) for new, old in kept.items()),
        *(expression(*column).alias(name) for name, column in computed.items()),
    )


def _on_dask(frame: Any, kept: Names, computed: Mapping[str, Computed]) -> Any:
    from dask.dataframe.dispatch import make_meta

    functions = {name: column.function for name, column in computed.items()}

    def on_partition(rows: Any) -> Any:
        renamed = rows[list(kept.values())].set_axis(list(kept), axis="columns")
        return renamed.assign(**{name: function(rows) for name, function in functions.items()})

    needed = frozenset(kept.values()).union(*(column.inputs for column in computed.values()))
    frame = frame[[name for name in frame.columns if name in needed]]
    return frame.map_partitions(on_partition, meta=on_partition(make_meta(frame)))  # type: ignore[no-untyped-call]


def _on_duckdb(frame: Lazy, kept: Names, computed: Mapping[str, Computed]) -> Lazy:
    formulas = {name: column.formula for name, column in computed.items()}
    items = _items(kept, formulas, DUCKDB, _column_types(frame, computed))
    return wrap(frame.to_native().project(", ".join(items)))


def _on_spark(frame: Lazy, kept: Names, computed: Mapping[str, Computed]) -> Lazy:
    """In SQL, which needs no Python on the workers, unless SQL cannot hold it."""
    native, formulas = frame.to_native(), {name: column.formula for name, column in computed.items()}
    try:
        return wrap(native.selectExpr(*_items(kept, formulas, SPARK, _column_types(frame, computed))))
    except StorageError:
        blanks = [f"CAST(NULL AS DOUBLE) AS {SPARK.name(name)}" for name in computed]
        schema = native.selectExpr(*_items(kept, {}, SPARK, {}), *blanks).schema
    functions = {name: column.function for name, column in computed.items()}

    def on_batches(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for batch in batches:
            added = {
                name: pa.array(function(batch), from_pandas=True) for name, function in functions.items()
            }
            yield pa.record_batch({new: batch[old] for new, old in kept.items()} | added)

    return wrap(native.mapInArrow(on_batches, schema))


def _items(
    kept: Names, formulas: Mapping[str, Expr], dialect: Dialect, types: Mapping[str, ColumnType]
) -> list[str]:
    columns = {new: dialect.name(old) for new, old in kept.items()}
    columns |= {name: to_sql(formula, dialect, types) for name, formula in formulas.items()}
    return [f"{text} AS {dialect.name(name)}" for name, text in columns.items()]


def _column_types(frame: Lazy, computed: Mapping[str, Computed]) -> dict[str, ColumnType]:
    types = {
        name: ColumnType(_kind(dtype), zoned=bool(getattr(dtype, "time_zone", None)))
        for name, dtype in frame.collect_schema().items()
    }
    for column in computed.values():
        for name, known in known_labels(column.formula).items():
            if types[name].kind == "text" and known.kind != "text":
                # A number or a date can be written in too many ways to list, so ask which ones occur.
                texts = count_labels(frame, [name])[0][name].texts
                types[name] = ColumnType("text", texts=[text for text in texts if text is not None])
    return types


def _kind(dtype: Any) -> str:
    kinds = {
        nw.Boolean: "boolean",
        nw.Date: "date",
        nw.Datetime: "date",
        nw.Duration: "duration",
        nw.Binary: "bytes",
    }
    return "number" if dtype.is_numeric() else kinds.get(dtype.base_type(), "text")


def count_labels(frame: Lazy, names: Sequence[str]) -> tuple[dict[str, Labels], Ints]:
    """The combinations of these columns that occur, and how many rows have each. It reads only them."""
    aliases = {f"label{position}": name for position, name in enumerate(names)}
    counts = collect(derive(frame, aliases, {}).group_by(*aliases).agg(nw.len()))
    found = {name: labels(counts[alias].to_native(), name) for alias, name in aliases.items()}
    return found, counts["len"].to_numpy().astype(np.intp)
