"""From a user's arguments to checked rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import (
    Domain,
    Floats,
    Mask,
    Policy,
    Times,
    feature_kind,
    floats,
    labels,
    read_feature,
    read_times,
    require_aligned,
    select,
    table,
)
from bestpoint.inputs.calendar import on_even_weeks, without_gaps
from bestpoint.inputs.labels import dense
from bestpoint.inputs.screening import LIGHTEST, are_zeros_unlikely, is_clean, screen
from bestpoint.metrics import Metric
from bestpoint.metrics.rows import column_rules, select_columns
from bestpoint.observations.table import Observations
from bestpoint.questions import setting
from bestpoint.wording import counted

MOST_MODELS = 100
UNNAMED = "y_pred"


@dataclass(frozen=True)
class Request:
    """The arguments that name or hold a user's columns, as `calibrate` documents them."""

    y_true: Any
    y_pred: Any
    sample_weight: Any = None
    groups: Any = None
    X: Any = None
    time: Any = None
    issued: Any = None
    data: Any = None
    policy: Policy = field(default_factory=Policy)


def read_observations(metric: Metric, request: Request, *, allow_gaps: bool = False) -> Observations:
    """Check columns that are in memory. With `allow_gaps`, a row needs only one of several predictions."""
    data = request.data
    if request.y_true is None or request.y_pred is None:
        raise InputError("Both y_true and y_pred are needed, and one is None.")
    _refuse_actuals_as_input(request)
    models = prediction_columns(request.y_pred, data)
    groups, features = table(request.groups, "group", data), table(request.X, "x", data)
    clocks = _clock_columns(request)
    parameters = select_columns(metric, data)

    # A refusal names a column as the user does, unless that name has two roles.
    actual, weight = (
        role if data is None or str(name) in models else str(name)
        for role, name in (("y_true", request.y_true), ("sample_weight", request.sample_weight))
    )
    given = {actual: select(data, request.y_true), **models}
    if weighted := request.sample_weight is not None:
        weight = "sample_weight" if weight in given else weight
        given[weight] = select(data, request.sample_weight)
    numbers = {name: floats(column, name) for name, column in (parameters | given).items()}
    beside = {f"groups ({name})": column for name, column in groups.items()}
    require_aligned(given | beside | {f"X ({name})": column for name, column in features.items()} | clocks)

    domains = {actual: metric.actuals} | dict.fromkeys(models, Domain.REAL)
    needed = numbers | (_fill_gaps({name: numbers[name] for name in models}) if allow_gaps else {})
    kept: Mask | slice = slice(None)
    skipped: dict[str, int] = {}
    if parameters or not all(is_clean(needed[name], domains.get(name, Domain.POSITIVE)) for name in given):
        rules = request.policy.rules(domains, weight if weighted else None, metric.label)
        kept, skipped = screen(needed, rules + column_rules(metric, request.policy))
        kept = kept if skipped else slice(None)

    weights = numbers[weight][kept] if weighted else None
    time, issued = _read_clocks(request, clocks, kept)
    return Observations(
        metric,
        numbers[actual][kept],
        {name: numbers[name][kept] for name in models},
        None if weights is None else np.maximum(weights / weights.max(), LIGHTEST),
        {name: labels(column, name)[kept] for name, column in groups.items()},
        {
            name: read_feature(column, name, feature_kind(column, name))[kept]
            for name, column in features.items()
        },
        {COLUMN + name: numbers[name][kept] for name in parameters},
        time,
        issued,
        clocks.get("time", clocks.get("issued")),
        None if isinstance(kept, slice) else np.flatnonzero(kept),
        skipped,
    )


def prediction_columns(y_pred: Any, data: Any) -> dict[str, Any]:
    """One or several models' columns by name: from names, a frame, a list of columns or an (n, k) array."""
    if data is None and isinstance(y_pred, list | tuple) and y_pred and isinstance(y_pred[0], np.ndarray):
        y_pred = {f"{UNNAMED}{position}": column for position, column in enumerate(y_pred)}
    if data is None and isinstance(y_pred, str):
        raise InputError(f"y_pred is the text {y_pred!r}. To name a column, pass its frame as data=.")
    columns = table(y_pred, UNNAMED, data)
    if not 0 < len(columns) <= MOST_MODELS:
        raise InputError(
            f"y_pred takes 1 to {MOST_MODELS} columns of predictions, one for each model, "
            f"but has {len(columns):,}."
        )
    return columns


def _fill_gaps(models: Mapping[str, Floats]) -> dict[str, Floats]:
    """The columns with a gap only in the rows that every model lacks."""
    gaps = {name: np.isnan(column) for name, column in models.items()}
    empty = np.logical_and.reduce(list(gaps.values()))
    return {name: np.where(gap & ~empty, 0, models[name]) for name, gap in gaps.items() if gap.any()}


def _refuse_actuals_as_input(request: Request) -> None:
    if request.data is None or not isinstance(request.y_true, str | int):
        return
    for argument in ("X", "groups", "time", "issued"):
        given = getattr(request, argument)
        names = given if isinstance(given, list | tuple) else [given]
        if any(isinstance(name, str | int) and name == request.y_true for name in names):
            raise InputError(
                f"{argument} names the actuals, {request.y_true!r}, which are not known when a prediction "
                "is made. Leave that column out."
            )


def _clock_columns(request: Request) -> dict[str, Any]:
    clocks = {name: select(request.data, getattr(request, name)) for name in ("time", "issued")}
    for name, column in clocks.items():
        if isinstance(column, str):
            raise InputError(f"{name} is the text {column!r}. To name a column, pass its frame as data=.")
    return {name: column for name, column in clocks.items() if column is not None}


def _read_clocks(
    request: Request, clocks: Mapping[str, Any], kept: Mask | slice
) -> tuple[Times | None, Times | None]:
    """The time and the time of issue. Given alone, the time of issue orders the rows as a time does."""
    found: list[Times] = []
    for argument, column in clocks.items():
        name = argument if request.data is None else str(getattr(request, argument))
        times = read_times(column, name, like=found[0].reading if found else "")
        found.append(without_gaps(times, name, kept))
    return pair_clocks(found)


def pair_clocks(found: list[Times]) -> tuple[Times | None, Times | None]:
    """The time and the time of issue, from those of them that were given, checked against each other."""
    found = on_even_weeks(*found)
    if len(found) < 2:
        return (found[0] if found else None), None
    time, issued = found
    if time.is_date != issued.is_date:
        raise InputError("time and issued must be of one kind: both dates or both numbers.")
    if (issued.values > time.values).all():
        raise InputError(
            "Every row was issued after its time. time is the period that a row is about, and issued is "
            "when its forecast was made: are the two swapped?"
        )
    return time, issued


def refuse_future_zeros(rows: Observations, answer: str) -> None:
    """Refuse last periods in which every actual is 0, unless chance or a closed day could explain them."""
    if answer != "raise":
        raise InputError(f'trailing_zeros must be "raise" or "keep", not {answer!r}.')
    if not (rows.time and rows.y.any() and not rows.y.all()):
        return
    periods, times = dense(rows.time.values)
    is_open = np.bincount(periods, rows.y != 0) > 0
    *earlier, closed = np.diff([-1, *np.flatnonzero(is_open), len(times)]) - 1  # the runs of all-zero periods
    late = np.flatnonzero(periods >= len(times) - closed)
    is_a_day = rows.time.is_date and times[-1] - times[-1 - closed] <= 1
    share = (np.count_nonzero(rows.y == 0) - len(late)) / (len(rows) - len(late))
    if closed > max(earlier) and not is_a_day and are_zeros_unlikely(share, len(late)):
        (first,) = rows.time_labels(late[[rows.time.values[late].argmin()]])
        raise InputError(
            f"Every actual is 0 from {first} on, in {counted(len(late), 'row')}. "
            "If that time is still to come, "
            f"leave those rows out. If they really are 0, give {setting('trailing_zeros', 'keep')}."
        )
