"""Apply a calibrator where the data is: to a dataframe of any kind, or as SQL."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.calibration.calibrator import Calibrator
from bestpoint.calibration.columns import LARGEST
from bestpoint.engines import column_names
from bestpoint.engines.frames import Computed, derive, require_numbers
from bestpoint.errors import InputError, StorageError
from bestpoint.formula import Expr, node, sql, substitute, variable, where
from bestpoint.formula.dialects import DIALECTS
from bestpoint.inputs import Floats, floats, table

RESULT = "calibrated"


def transform(calibrator: Calibrator, data: Any, column: str | None) -> Any:
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"transform takes a dataframe, not a {type(data).__name__}. For arrays, use predict."
        )
    schema, forecast = frame.collect_schema(), _forecast(calibrator, column)
    ignores_case = frame.implementation.is_duckdb() or frame.implementation.is_spark_like()
    if RESULT in (map(str.lower, schema) if ignores_case else schema):
        raise InputError(f"The frame already has a column {RESULT!r}. Rename or drop it first.")
    arguments = calibrator.arguments
    inputs = list(dict.fromkeys([forecast, *(name for names in arguments.values() for name in names)]))
    apply = partial(_apply, calibrator, forecast, arguments)
    if isinstance(frame, nw.DataFrame):
        values = nw.new_series(RESULT, apply(table(inputs, "", data)), backend=frame.implementation)
        return frame.with_columns(values.fill_nan(None)).to_native()
    column_names(frame, inputs)
    require_numbers(schema, [forecast])
    computed = Computed(_formula(calibrator, forecast), apply, inputs)
    return derive(frame, {name: name for name in schema}, {RESULT: computed}).to_native()


def to_sql(calibrator: Calibrator, column: str | None, dialect: str) -> str:
    if str(dialect).lower() not in DIALECTS:
        raise InputError(f"Unknown dialect {dialect!r}. Choose duckdb, postgresql or spark.")
    try:
        return sql.to_sql(_formula(calibrator, _forecast(calibrator, column)), DIALECTS[dialect.lower()])
    except StorageError as error:
        raise StorageError(f"{error} transform applies any calibrator on DuckDB or Spark.") from error


def _forecast(calibrator: Calibrator, column: str | None) -> str:
    forecast = calibrator.columns.pred if column is None else column
    if not isinstance(forecast, str):
        raise InputError('Name the column of predictions, as in column="forecast".')
    return forecast


def _apply(
    calibrator: Calibrator, forecast: str, arguments: Mapping[str, tuple[str, ...]], columns: Any
) -> Floats:
    """A forecast that is missing or infinite stays so, since a lazy frame has no moment to refuse it."""
    p = floats(columns[forecast], forecast)
    finite = np.isfinite(p)
    given = {keyword: {name: columns[name] for name in names} for keyword, names in arguments.items()}
    return np.where(finite, calibrator.predict(np.where(finite, p, 1.0), **given), p)


def _formula(calibrator: Calibrator, forecast: str) -> Expr:
    """What `_apply` computes, in the table's own column names."""
    p = variable(forecast)
    columns = {
        known: variable(name)
        for names in calibrator.columns.variables.values()
        for known, name in names.items()
    }
    value = substitute(calibrator.formula, p=p, **columns)
    return p if value is p else where(abs(p) <= LARGEST, node("clip", value, -LARGEST, LARGEST), p)
