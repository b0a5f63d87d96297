"""Score predictions, wherever they are held."""

from typing import Any

from bestpoint.engines import as_lazy, column_names
from bestpoint.errors import InputError
from bestpoint.inputs import Policy, table
from bestpoint.inputs.screening import paired
from bestpoint.metrics import MetricLike, specs
from bestpoint.metrics.scores import Score, score_columns


def score(
    y_true: Any,
    y_pred: Any,
    metric: MetricLike,
    *,
    sample_weight: Any = None,
    zeros: str = "raise",
    missing: str = "raise",
    data: Any = None,
) -> Score:
    """The weighted mean loss, as a fraction and not a percentage. Lower is better.

    `zeros="skip"` leaves out zero actuals where the metric is undefined for them, and `missing="skip"` rows
    with a missing value. The result is a float that also has `.rows` and `.skipped`. With `data`, the columns
    are given by name; a lazy frame of Polars, DuckDB, Dask or Spark is summed on its engine.

    >>> score([10, 20], [12, 15], "mape")
    0.225
    """
    chosen, policy = specs.metric(metric), Policy(zeros, missing)
    frame = as_lazy(data)
    if frame is None and not chosen.columns:
        return score_columns(chosen, paired(y_true, y_pred, sample_weight, data), policy)
    from bestpoint.engines.scores import as_score, lazy_totals, memory_totals

    columns = (y_true, y_pred, sample_weight)
    if frame is None:
        return as_score(chosen, memory_totals(chosen, data, columns, {}, policy))
    return as_score(chosen, lazy_totals(chosen, frame, columns, [], policy))


def score_by(
    y_true: Any,
    y_pred: Any,
    metric: MetricLike,
    groups: Any,
    *,
    sample_weight: Any = None,
    zeros: str = "raise",
    missing: str = "raise",
    data: Any = None,
) -> Any:
    """The score of each group: a frame of the group columns, "value" and "rows", sorted by group.

    `groups` is one column or several. The frame is of the same kind as `data`, collected if that is lazy,
    and of Polars without `data`. A group whose rows were all skipped has a missing value and 0 rows.

    >>> score_by([10, 20, 40], [12, 15, 30], "mae", ["a", "b", "b"]).rows()
    [('a', 2.0, 1), ('b', 7.5, 2)]
    """
    from bestpoint.engines.scores import as_table, lazy_totals, memory_totals

    chosen, policy = specs.metric(metric), Policy(zeros, missing)
    frame, columns = as_lazy(data), (y_true, y_pred, sample_weight)
    keys = table(groups, "group", data) if frame is None else dict.fromkeys(column_names(frame, groups))
    if not keys:
        raise InputError("groups is empty. Give at least one column, or use score.")
    if taken := {"value", "rows"} & set(keys):
        raise InputError(f"The result has its own column {min(taken)!r}. Rename that group column.")
    if frame is None:
        return as_table(chosen, memory_totals(chosen, data, columns, keys, policy), policy)
    return as_table(chosen, lazy_totals(chosen, frame, columns, list(keys), policy), policy)
