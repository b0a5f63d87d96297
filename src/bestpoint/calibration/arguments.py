"""Read and check the arguments of `calibrate`."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, get_args

import numpy as np

from bestpoint.calibration.columns import Columns
from bestpoint.calibration.named import MAPS
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.predictor import Predictor
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.engines import as_lazy, column_names, schema_of
from bestpoint.errors import InputError, RowError
from bestpoint.formula import Expr, const
from bestpoint.formula.text import COLUMN, column
from bestpoint.inputs import (
    Floats,
    Labels,
    Mask,
    cross,
    feature_kind,
    floats,
    labels,
    select,
    table,
)
from bestpoint.inputs.columns import are_unnamed
from bestpoint.inputs.labels import dense
from bestpoint.inputs.screening import ZERO_ACTUAL
from bestpoint.inputs.types import Method
from bestpoint.metrics import Metric, specs
from bestpoint.metrics.levels import Level, find_sums
from bestpoint.observations import Observations, Request, read_observations
from bestpoint.observations.reading import UNNAMED, refuse_future_zeros
from bestpoint.questions import setting
from bestpoint.scoring import score

METHODS = get_args(Method)
MOST_ROWS = 250_000  # more would improve a fit that has no groups by a hundredth of a percent
MOST_SERIES_ROWS = 2_000_000


class Options(NamedTuple):
    """The arguments that say what to aim at."""

    method: str
    max_bias: float | None
    per: Any
    levels: Sequence[Level]
    multiple_of: Any
    bounds: Any = None
    keep_together: Any = None
    ahead: Any = None
    trailing_zeros: str = "keep"


def read_arguments(
    metric: Metric, request: Request, options: Options
) -> tuple[Observations, Objective, Columns]:
    method, max_bias, per, levels, multiple_of, *_ = options
    check_options(method, request.X is not None, max_bias)
    if levels and method in MAPS:
        raise InputError(
            f"{setting('method', method)} fits single rows. "
            f"With {setting('judged_at')}, use {setting('method', 'auto')}."
        )
    # Rows that the metric cannot score may still add up to sums that it can.
    for_rows = specs.metric("mae") if levels and not metric.actuals.holds_zero else metric
    frame, skipped = as_lazy(request.data), None
    if frame is not None:
        request, skipped = _collect(for_rows, request, frame, options)

    def read(gate: Metric) -> tuple[Observations, Expr | None]:
        return _with_multiple(read_observations(gate, request, allow_gaps=True), multiple_of, request.data)

    rows, multiple = read(for_rows)
    if rows.time and not np.ptp(rows.time.values):
        raise InputError("Every row has the same time, so no validation can go forward. Leave time out.")
    every_row = read(accepting_zeros(metric))[0] if ZERO_ACTUAL in rows.skipped else None
    if options.trailing_zeros != "keep":
        refuse_future_zeros(rows if max_bias is None else every_row or rows, options.trailing_zeros)
    objective = Objective(
        method,
        max_bias,
        multiple,
        every_row=every_row,
        ahead=_read_ahead(options.ahead, rows),
        bounds=_read_bounds(options.bounds, rows),
        skips_zeros=request.policy.zeros == "skip" and not for_rows.actuals.holds_zero,
    )
    if options.keep_together is not None:
        rows, objective = _with_labels_together(rows, objective, options.keep_together, request.data)
    columns = name_columns(rows, request)
    if multiple is not None and multiple.op == "variable":
        columns = replace(columns, multiple=multiple.value.removeprefix(COLUMN))
    if per is not None or levels:
        objective = _with_sums(objective, metric, rows, request, per, levels)
    if frame is None or skipped is None:
        return rows, objective, columns

    def means(formula: Expr, timed: bool) -> tuple[float, float]:
        from bestpoint.calibration.export import engine_means

        return engine_means(
            Predictor([formula], columns, metric), frame, request.y_true, request.sample_weight, timed
        )

    return replace(rows, skipped=skipped), replace(objective, engine_means=means), columns


def check_options(method: str, has_features: bool, max_bias: float | None) -> None:
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose one of: {', '.join(METHODS)}.")
    if method != "auto" and has_features != (method == "features"):
        raise InputError(
            f"{setting('method', method)} does not use {setting('X')}. "
            f"Leave it out, or use {setting('method', 'auto')}."
            if has_features
            else f"{setting('method', method)} needs {setting('X')}."
        )
    if max_bias is not None and not (isinstance(max_bias, Real) and 0 <= max_bias < 1):
        raise InputError(
            f"{setting('max_bias')} is a share from 0 to below 1, such as 0.03 for 3%, not {max_bias!r}."
        )
    if max_bias is not None and method == "none":
        raise InputError(
            f"{setting('method', 'none')} changes nothing, so it cannot keep {setting('max_bias')}."
        )


def accepting_zeros(metric: Metric) -> Metric:
    """A metric that reads the same columns, and lets every actual through the gate."""
    return Metric(metric.name, metric.loss, actuals="real", predictions="real", limits=metric.limits)


def _collect(
    metric: Metric, request: Request, frame: Any, options: Options
) -> tuple[Request, dict[str, int] | None]:
    """The request on rows in memory and, if they are not all the rows, what the whole frame skips."""
    from bestpoint.observations.lazy import collect_rows

    _, _, per, levels, multiple_of, *_ = options
    summed = [name for level in levels for name in level.needed_columns(schema_of(frame))]
    further = [*summed, *column_names(frame, per), *([multiple_of] if isinstance(multiple_of, str) else [])]
    further += column_names(frame, options.keep_together)
    by_series = request.groups is not None or bool(levels) or per is not None
    found = collect_rows(
        metric, request, frame, further, MOST_SERIES_ROWS if by_series else MOST_ROWS, by_series
    )
    if levels and found.is_random:
        raise InputError(
            f"judged_at needs whole sums, and the latest periods have more than {MOST_SERIES_ROWS:,} rows. "
            "Give the frame in memory, or fewer of its rows."
        )
    return found.request, found.skipped


def _kept(rows: Observations, count: int) -> Mask:
    kept = np.zeros(count, dtype=bool)
    kept[slice(None) if rows.positions is None else rows.positions] = True
    return kept


def _with_multiple(rows: Observations, given: Any, data: Any) -> tuple[Observations, Expr | None]:
    """The pack size as a formula, and the rows with its column if it has one."""
    if given is None:
        return rows, None
    if isinstance(given, Real):
        if not 0 < float(given) < np.inf:
            raise InputError(f"multiple_of must be a positive number or a column, not {given!r}.")
        return rows, const(float(given))
    name = given if isinstance(given, str) else next(iter(table(given, "multiple_of")))
    sizes = floats(select(data, given) if isinstance(given, str) else given, "multiple_of")
    if len(sizes) != len(rows) + sum(rows.skipped.values()):
        raise InputError(f"multiple_of has {len(sizes):,} values. Give one number, or one for each row.")
    kept = _kept(rows, len(sizes))
    if (bad := kept & ~((sizes > 0) & (sizes < np.inf))).any():
        raise RowError(
            name, "is not a positive number", int(bad.sum()), int(bad.argmax()), "Give every row a pack size."
        )
    return replace(rows, parameters={**rows.parameters, COLUMN + name: sizes[kept]}), column(name)


def _read_ahead(given: Any, rows: Observations) -> Floats:
    if given is None:
        return np.empty(0)
    leads = floats(np.atleast_1d(np.asarray(given)), "ahead")
    if not (len(leads) and ((leads >= 1) & (leads < np.inf)).all()):
        raise InputError(
            f"ahead is how many periods ahead to forecast, such as 3 or [1, 2, 3], not {given!r}."
        )
    if rows.issued or not rows.time:
        raise InputError(
            "ahead needs time, and stands in for issued. Give time without issued, or leave it out."
        )
    return np.sort(leads) if leads.max() > 1 else np.empty(0)


def _read_bounds(given: Any, rows: Observations) -> tuple[float, float]:
    if given is None:
        return -np.inf, np.inf
    is_pair = isinstance(given, list | tuple) and len(given) == 2
    if not (is_pair and all(end is None or isinstance(end, Real) for end in given)):
        raise InputError(f"bounds is a pair such as (0, 100), with None for an open side, not {given!r}.")
    low, high = (
        default if end is None else float(end) for end, default in zip(given, (-np.inf, np.inf), strict=True)
    )
    if not max(low, rows.metric.predictions.edge) < high:
        raise InputError(
            f"{setting('bounds', given)} leaves no range that {rows.metric.label} can score. "
            "Give the low end, then the high one."
        )
    if (outside := (rows.y < low) | (rows.y > high)).any():
        first = outside.argmax() if rows.positions is None else rows.positions[outside.argmax()]
        problem = f"is outside {setting('bounds', tuple(given))}"
        raise RowError(
            "y_true", problem, int(outside.sum()), int(first), "Widen the bounds, or correct those rows."
        )
    return low, high


def _with_labels_together(
    rows: Observations, objective: Objective, given: Any, data: Any
) -> tuple[Observations, Objective]:
    """A label's number comes from its text, so that it has the same fold whatever other rows there are."""
    count = len(rows) + sum(rows.skipped.values())
    columns = table(given, "keep_together", data)
    if any(len(column) != count for column in columns.values()):
        raise InputError(f"keep_together needs one label for each of the {count:,} rows.")
    grouping = Grouping.of({name: labels(x, name)[_kept(rows, count)] for name, x in columns.items()})
    numbers = np.array([zlib.crc32(repr(key).encode()) for key in zip(*grouping.keys, strict=True)])[
        grouping.codes
    ]
    # A group that lies within one label has no history when that label is new.
    groups = {
        name: x
        for name, x in rows.groups.items()
        if len(cross([x])[1]) < len(dense(x.codes * 2**32 + numbers)[1])
    }
    return replace(rows, groups=groups), replace(objective, together=numbers)


def _with_sums(
    objective: Objective,
    metric: Metric,
    rows: Observations,
    request: Request,
    per: Any,
    levels: Sequence[Level],
) -> Objective:
    data, policy = request.data, request.policy
    actuals, time, issued = (select(data, x) for x in (request.y_true, request.time, request.issued))
    # The score of the actuals against themselves refuses whatever `score` would refuse of these sums.
    options: dict[str, Any] = {"per": per, "zeros": policy.zeros, "missing": policy.missing, "data": data}
    if levels:
        options |= {
            "judged_at": [level.names for level in levels],
            "time": request.time,
            "issued": request.issued,
        }
    if metric.predictions.edge == -np.inf:
        score(request.y_true, request.y_true, metric, **options)
    kept = _kept(rows, len(actuals))
    series: list[Labels] = [labels(x, name)[kept] for name, x in table(per, "per", data).items()]
    return replace(
        objective,
        per=cross(series)[0] if series else None,
        levels=find_sums(levels, data, time, issued, kept, series) if levels else (),
        sum_metric=metric if levels else None,
    )


def name_columns(rows: Observations, request: Request) -> Columns:
    def name_of(given: Any, otherwise: str) -> str:
        name = given if request.data is not None else getattr(given, "name", None)
        return name if name and isinstance(name, str) else otherwise

    models, time = tuple(rows.predictions), rows.time
    dates = [
        name for name, x in table(request.X, "x", request.data).items() if feature_kind(x, name) == "date"
    ]
    is_named = request.data is not None or not are_unnamed(models, UNNAMED)
    # The position of a category or a duration may mean something else in another frame.
    has_clock = time is not None and (time.is_date or time.reading == "numbers")
    return Columns(
        pred=models[0] if len(models) == 1 and is_named else None,
        groups=tuple(rows.groups),
        features=tuple(rows.features),
        text_features=tuple(name for name, x in rows.features.items() if isinstance(x, Labels)),
        date_features=tuple(dates),
        preds=models if len(models) > 1 else (),
        parameters=tuple(name.removeprefix(COLUMN) for name in rows.parameters),
        time=name_of(request.issued if request.time is None else request.time, "time") if has_clock else None,
        issued=name_of(request.issued, "issued") if has_clock and rows.issued else None,
        time_is_date=bool(time and time.is_date),
        time_reading=time.reading if time else "",
        time_is_spelled=bool(time and time.is_date and feature_kind(rows.time_as_given, "time") != "date"),
    )
