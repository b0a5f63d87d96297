"""The two calls that score: `score` and `score_by`."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.engines import as_lazy
from bestpoint.errors import InputError
from bestpoint.inputs import Policy
from bestpoint.inputs.screening import paired
from bestpoint.inputs.types import Column, Columns, Frame, RaiseOrSkip, ResultFrame
from bestpoint.metrics import MetricLike, specs
from bestpoint.metrics.levels import LevelsLike, read_levels
from bestpoint.metrics.scores import Score, score_columns
from bestpoint.scoring.targets import naming_target, split_targets

if TYPE_CHECKING:
    from bestpoint.engines.scores import GroupScores


def score(
    y_true: Columns,
    y_pred: Columns,
    metric: MetricLike,
    *,
    sample_weight: Column | None = None,
    per: Columns | None = None,
    judged_at: LevelsLike | None = None,
    time: Column | None = None,
    issued: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    data: Frame | None = None,
) -> Score:
    """Measure predictions against actuals, as a fraction and not a percentage.

    Parameters
    ----------
    y_true, y_pred : array-like or str
        The actuals and the predictions. Several targets, as (n, k) or lists of names, are scored column by
        column and averaged.
    metric : str, Metric or callable
        A metric, for which lower is better. Or "accuracy", which is 1 - WAPE, or "bias", which is the total
        of prediction minus actual over the total actual.
    sample_weight : array-like or str, optional
        Each row's weight.
    per : array-like, str or list, optional
        The columns that name a series. Each series is scored alone, and counts equally in the mean.
    judged_at : list of lists of str, optional
        Levels, each a list of columns; [] is the total. At a level, actuals and predictions are summed over
        the rows that share its columns, `time` and `issued`. The score is the mean over the levels. A level
        that names "week", "month", "quarter", "year" or "time=COLUMN" sums over that period.
    time, issued : array-like or str, optional
        The period that a row is about, and when its forecast was made. Only `judged_at` reads them.
    zeros : {"raise", "skip"}
        What to do with zero actuals where the metric is undefined for them.
    missing : {"raise", "skip"}
        What to do with rows that have a missing value.
    data : dataframe, optional
        The frame whose columns the other arguments name. A lazy frame of Polars, DuckDB, Dask or Spark is
        summed on its engine.

    Returns
    -------
    Score
        A float that also has `rows`, `skipped`, `levels` and `targets`.

    Examples
    --------
    >>> score([10, 20], [12, 15], "mape")
    0.225
    >>> sales = {"y": [10, 20], "p": [12, 15], "item": ["a", "b"]}
    >>> score("y", "p", "mae", judged_at=[["item"], []], data=sales).levels
    {'item': 3.5, 'total': 3.0}
    """
    measure, policy = specs.measure(metric), Policy(zeros, missing)

    def score_target(actuals: Any, predictions: Any) -> Score:
        if per is None and judged_at is None and not measure.columns and as_lazy(data) is None:
            return score_columns(measure, paired(actuals, predictions, sample_weight, data), policy)
        from bestpoint.scoring.request import Request

        request = Request(measure, policy, data, (actuals, predictions, sample_weight), None, per)
        if judged_at is None:
            return _as_score(request.score_rows())
        overall, levels = request.score_sums(read_levels(judged_at), time, issued)
        result = _as_score(overall)
        result.levels = {name: _as_score(level) for name, level in levels.items()}
        return result

    targets = {}
    for name, pair in split_targets(y_true, y_pred, data).items():
        with naming_target(name):
            targets[name] = score_target(*pair)
    if not targets:
        return score_target(y_true, y_pred)
    result = _mean_of(targets)
    result.targets = targets
    result.levels = {
        level: _mean_of({name: target.levels[level] for name, target in targets.items()})
        for level in next(iter(targets.values())).levels
    }
    return result


def score_by(
    y_true: Columns,
    y_pred: Columns,
    metric: MetricLike,
    groups: Columns,
    *,
    sample_weight: Column | None = None,
    per: Columns | None = None,
    judged_at: LevelsLike | None = None,
    time: Column | None = None,
    issued: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    data: Frame | None = None,
) -> ResultFrame:
    """Score each group's rows on their own.

    Parameters
    ----------
    y_true, y_pred, metric
        As in `score`.
    groups : array-like, str or list
        One column or several.
    sample_weight, per, judged_at, time, issued, zeros, missing, data
        As in `score`.

    Returns
    -------
    dataframe
        The group columns, "value" and "rows", sorted by group. It is of the same kind as `data`, collected
        if that is lazy, and of Polars without `data`. A group whose rows were all skipped has a missing value
        and 0 rows.

    Examples
    --------
    >>> score_by([10, 20, 40], [12, 15, 30], "mae", ["a", "b", "b"]).rows()
    [('a', 2.0, 1), ('b', 7.5, 2)]
    """
    from bestpoint.engines.groups import with_numbers
    from bestpoint.scoring.request import Request

    measure, policy = specs.measure(metric), Policy(zeros, missing)
    if groups is None:
        raise InputError("groups is empty. Give at least one column, or use score.")

    def score_target(actuals: Any, predictions: Any) -> "GroupScores":
        request = Request(measure, policy, data, (actuals, predictions, sample_weight), groups, per)
        if judged_at is None:
            return request.score_rows()
        return request.score_sums(read_levels(judged_at), time, issued)[0]

    targets = []
    for name, pair in split_targets(y_true, y_pred, data).items():
        with naming_target(name):
            targets.append(score_target(*pair))
    targets = targets or [score_target(y_true, y_pred)]
    assert targets[0].groups is not None
    values = np.mean([target.values for target in targets], axis=0)
    rows = np.max([target.rows for target in targets], axis=0).astype(np.int64)
    return with_numbers(targets[0].groups, value=values, rows=rows).to_native()  # type: ignore[no-any-return]


def _as_score(scores: "GroupScores") -> Score:
    return Score.over(scores.values[0], int(scores.rows[0]), scores.skipped)


def _mean_of(targets: Mapping[str, Score]) -> Score:
    """`rows` is that of the fullest target, and `skipped` counts over all of them."""
    scores = targets.values()
    skipped = sum((Counter(score.skipped) for score in scores), Counter[str]())
    return Score.over(sum(scores) / len(scores), max(score.rows for score in scores), dict(skipped))
