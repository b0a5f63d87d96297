"""Apply a calibrator where the data is: to a dataframe of any kind, or as SQL."""

from collections.abc import Mapping
from functools import partial, reduce
from operator import or_
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.calibration.columns import CLOCKS, prediction_variables
from bestpoint.calibration.predictor import Predictor
from bestpoint.calibration.scale import LARGEST, is_known
from bestpoint.engines import column_names, schema_of
from bestpoint.engines.frames import Computed, Lazy, count_labels, derive, require_dates, require_numbers
from bestpoint.engines.summaries import ROWS, LazyRows, W
from bestpoint.errors import InputError, RowError, StorageError, warn
from bestpoint.formula import C, Expr, Y, const, node, sql, substitute, variable, where
from bestpoint.formula.dialects import DIALECTS
from bestpoint.formula.sql_labels import ColumnType
from bestpoint.formula.tables import Lookup
from bestpoint.inputs import Domain, Floats, Policy, table

UNKNOWN = const(0) / 0


def transform(predictor: Predictor, data: Any, column: str | list[str] | None, name: str) -> Any:
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"transform takes a dataframe, not a {type(data).__name__}. For arrays, use predict."
        )
    schema, models = frame.collect_schema(), _models(predictor, column)
    ignores_case = frame.implementation.is_duckdb() or frame.implementation.is_spark_like()
    if (name.lower() in map(str.lower, schema)) if ignores_case else name in schema:
        raise InputError(f"The frame already has a column {name!r}. Rename or drop it first, or give name=.")
    sources = _sources(predictor, schema)
    if isinstance(frame, nw.DataFrame):
        values = _apply(predictor, models, sources, table([*models, *sources.values()], "", data), check=True)
        return frame.with_columns(
            nw.new_series(name, values, backend=frame.implementation).fill_nan(None)
        ).to_native()
    computed = _computed(predictor, frame, models, sources)
    if groups := predictor.needs.get("groups"):
        found, counts = count_labels(frame, list(groups.values()))
        predictor.check({variable: found[name] for variable, name in groups.items()}, counts)
    return derive(frame, {name: name for name in schema}, {name: computed}).to_native()


def to_sql(predictor: Predictor, column: str | list[str] | None, dialect: str, timed: bool) -> str:
    if str(dialect).lower() not in DIALECTS:
        raise InputError(f"Unknown dialect {dialect!r}. Choose duckdb, postgresql or spark.")
    columns, clocks = predictor.columns, predictor.clocks if timed else {}
    if clocks and columns.time_is_spelled:
        warn(
            f"SQL cannot read {columns.time} as it was written in fitting, so every row gets the correction "
            "for a usual horizon. Fit on a column of dates to use each row's own, or give time=False."
        )
        clocks = {}
    sources = _sources(predictor, clocks.values())
    formula = _formula(
        predictor, _models(predictor, column), {known: variable(x) for known, x in sources.items()}
    )
    dates = [*(clocks.values() if columns.time_is_date else []), *(columns.date_features or ())]
    types = dict.fromkeys(dates, ColumnType("date"))
    try:
        return sql.to_sql(formula, DIALECTS[dialect.lower()], types)
    except StorageError as error:
        raise StorageError(f"{error} transform applies any calibrator on DuckDB or Spark.") from error


def engine_means(
    predictor: Predictor, frame: Lazy, actual: str, weight: str | None, timed: bool
) -> tuple[float, float]:
    """The weighted means of the calibrated values and of the actuals, over the rows that have both."""
    sources = _sources(predictor, schema_of(frame) if timed else ())
    kept = {"actual": actual} | ({} if weight is None else {"weight": weight})
    frame = derive(
        frame, kept, {"calibrated": _computed(predictor, frame, _models(predictor, None), sources)}
    )
    given = ("actual", "calibrated", weight and "weight")
    rows = LazyRows.of(frame, given, (Domain.REAL, Domain.REAL), "", Policy("skip", "skip"), {})
    sums = {"wc": W * C, "wy": W * Y, "ww": W} if weight else {"wc": C, "wy": Y}
    summary = rows.summarise(rows.screened(sums), [], [nw.col(*sums).sum()])
    predicted, actuals, total = (
        summary.numbers(name).sum() for name in ("wc", "wy", "ww" if weight else ROWS)
    )
    return float(predicted / total), float(actuals / total)


def _models(predictor: Predictor, column: str | list[str] | None) -> list[str]:
    fitted: list[Any] = [*predictor.columns.preds] or [predictor.columns.pred]
    names = fitted if column is None else list(column) if isinstance(column, list | tuple) else [column]
    if len(names) != len(fitted):
        raise InputError(f"This calibrator takes the predictions {fitted}, but column= names {len(names)}.")
    if not all(isinstance(name, str) for name in names):
        raise InputError('Name the column of predictions, as in column="forecast".')
    return names


def _sources(predictor: Predictor, present: Any) -> dict[str, str]:
    """The column for each variable beside the predictions. A clock is read only if it is `present`."""
    needed = {variable: name for names in predictor.needs.values() for variable, name in names.items()}
    return needed | {clock: name for clock, name in predictor.clocks.items() if name in present}


def _computed(predictor: Predictor, frame: Lazy, models: list[str], sources: Mapping[str, str]) -> Computed:
    inputs = column_names(frame, list(dict.fromkeys([*models, *sources.values()])))
    schema, columns = schema_of(frame), predictor.columns
    require_numbers(schema, [*models, *predictor.needs.get("parameters", {}).values()])
    require_dates(schema, [name for name in columns.date_features or () if name in inputs])
    formulas = {known: variable(name) for known, name in sources.items()}
    if frame.implementation.is_duckdb() or frame.implementation.is_spark_like():
        for clock in CLOCKS & sources.keys():
            kind = schema[sources[clock]]
            if not (kind.is_temporal() if columns.time_is_date else kind.is_numeric()):
                formulas[clock] = _spelled_times(predictor, frame, clock)
    function = partial(_apply, predictor, models, sources, check=False)
    return Computed(_formula(predictor, models, formulas), function, inputs)


def _spelled_times(predictor: Predictor, frame: Lazy, clock: str) -> Expr:
    """A lookup for times written in a way that only bestpoint reads, such as "Jan 2026"."""
    name = predictor.clocks[clock]
    stamps = count_labels(frame, [name])[0][name]
    times = predictor.read_clock(stamps.values, clock)
    known = np.flatnonzero(~np.isnan(times))
    keys = [[stamps.texts[k] for k in known]]
    is_read, time = (
        Lookup(keys, [stamps.kind], x).of(variable(name)) for x in (np.ones(len(known)), times[known])
    )
    return where(is_read, time, UNKNOWN)


def _apply(
    predictor: Predictor, models: list[str], sources: Mapping[str, str], columns: Any, *, check: bool
) -> Floats:
    """A row with no finite prediction keeps its first one.

    A lazy frame has no moment to `check` its rows, so there a bad cost or pack size gives a missing value.
    """
    try:
        values = predictor.convert(
            [columns[name] for name in models], {known: columns[x] for known, x in sources.items()}
        )
    except RowError as error:
        if check:
            raise
        raise InputError(str(error)) from error  # Polars rebuilds an error from its message alone
    given: list[Any] = list(values.values())[: len(models)]
    predicted = np.isfinite(given).any(axis=0)
    if check:
        predictor.require_parameters(values, predicted)
        predictor.check(values)
    results = np.where(predicted, predictor(values)[0], given[0])
    for *_, broken in predictor.faults(values):
        results[broken] = np.nan
    return results


def _formula(predictor: Predictor, models: list[str], sources: Mapping[str, Expr]) -> Expr:
    """What `_apply` computes, in the table's own column names."""
    given = [variable(name) for name in models]
    predictions = dict(zip(prediction_variables(predictor.columns.preds), given, strict=True))
    value = substitute(
        predictor.formulas[0], **(dict.fromkeys(CLOCKS, UNKNOWN) | predictions | dict(sources))
    )
    has_any = reduce(or_, map(is_known, given))
    value = value if value is given[0] else where(has_any, node("clip", value, -LARGEST, LARGEST), given[0])
    for *_, broken in predictor.faults(sources):
        value = where(broken, UNKNOWN, value)
    return value
