"""Compute formulas on a lazy frame: in SQL on DuckDB and Spark, and with NumPy on Polars' and Dask's batches.

narwhals does the rest. It cannot do this, since it has no arctangent, log1p, interpolation or sorted search.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw

from bestpoint.errors import InputError
from bestpoint.formula import Expr, Program, fold
from bestpoint.formula.dialects import SPARK, STANDARD
from bestpoint.formula.sql import to_sql
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats, floats, labels

Lazy = nw.LazyFrame[Any]


def require_numbers(frame: Lazy, names: Iterable[str]) -> None:
    schema = frame.collect_schema()
    for name in names:
        if not (schema[name].is_numeric() or schema[name] in (nw.Boolean, nw.Unknown)):
            raise InputError(f"{name} must hold real numbers, but holds {schema[name]}.")


def derive(frame: Lazy, kept: Mapping[str, str], formulas: Mapping[str, Expr]) -> Lazy:
    """The columns `kept`, each under its key, and then one for each formula, whose variables name columns."""
    engine = frame.implementation
    if engine.is_polars():
        native = _on_polars(frame.to_native(), kept, formulas)
    elif engine.is_dask():
        native = _on_dask(frame.to_native(), kept, formulas)
    elif engine.is_duckdb() or engine.is_spark_like():
        native = _in_sql(frame, kept, formulas)
    else:
        raise InputError(f"A lazy frame must be of Polars, DuckDB, Dask or Spark, not of {engine}.")
    return nw.from_native(native)  # type: ignore[no-any-return]


def label_names(formula: Expr) -> frozenset[str]:
    """The variables that stand for labels rather than numbers."""

    def read(branch: Expr, args: list[frozenset[str]]) -> frozenset[str]:
        return variables(branch) if branch.op == "lookup" else frozenset().union(*args)

    return fold(formula, read)


@dataclass(frozen=True)
class BatchFormula:
    """A formula as a function of columns in memory, which can be sent to another process."""

    program: Program
    readers: dict[str, Any]

    @classmethod
    def of(cls, formula: Expr) -> "BatchFormula":
        named = label_names(formula)
        return cls(
            Program(formula), {name: labels if name in named else floats for name in variables(formula)}
        )

    def __call__(self, columns: Any) -> Floats:
        given = {name: read(columns[name], name) for name, read in self.readers.items()}
        if not len(next(iter(given.values()))):
            return floats([], "")
        return self.program(**given)  # type: ignore[no-any-return]


def _on_polars(frame: Any, kept: Mapping[str, str], formulas: Mapping[str, Expr]) -> Any:
    import polars as pl

    # By position, since Polars takes some names for patterns.
    columns = {name: pl.nth(position) for position, name in enumerate(frame.collect_schema())}

    def computed(formula: Expr) -> pl.Expr:
        if formula.op == "variable":
            return columns[formula.value].cast(pl.Float64)
        compute = BatchFormula.of(formula)
        return pl.map_batches(
            [
                columns[name].cast(pl.Float64) if read is floats else columns[name]
                for name, read in compute.readers.items()
            ],
            lambda batch: pl.Series(compute(dict(zip(compute.readers, batch, strict=True)))),
            return_dtype=pl.Float64,
            is_elementwise=True,
        )

    return frame.select(
        *(columns[old].alias(new) for new, old in kept.items()),
        *(computed(formula).alias(name) for name, formula in formulas.items()),
    )


def _on_dask(frame: Any, kept: Mapping[str, str], formulas: Mapping[str, Expr]) -> Any:
    computed = {name: BatchFormula.of(formula) for name, formula in formulas.items()}
    needed = frozenset(kept.values()).union(*map(variables, formulas.values()))
    frame = frame[[name for name in frame.columns if name in needed]]
    return frame.map_partitions(
        _on_partition, kept, computed, meta=_on_partition(frame._meta, kept, computed)
    )


def _on_partition(rows: Any, kept: Mapping[str, str], computed: Mapping[str, BatchFormula]) -> Any:
    renamed = rows[list(kept.values())].set_axis(list(kept), axis="columns")
    return renamed.assign(**{name: compute(rows) for name, compute in computed.items()})


def _in_sql(frame: Lazy, kept: Mapping[str, str], formulas: Mapping[str, Expr]) -> Any:
    on_duckdb = frame.implementation.is_duckdb()
    dialect = STANDARD if on_duckdb else SPARK
    kinds = {name: _kind(dtype) for name, dtype in frame.collect_schema().items()}
    columns = {new: dialect.name(old) for new, old in kept.items()}
    columns |= {name: to_sql(formula, dialect, kinds) for name, formula in formulas.items()}
    items = [f"{text} AS {dialect.name(name)}" for name, text in columns.items()]
    return frame.to_native().project(", ".join(items)) if on_duckdb else frame.to_native().selectExpr(*items)


def _kind(dtype: Any) -> str:
    return "number" if dtype.is_numeric() else "date" if dtype in (nw.Date, nw.Datetime) else "text"
