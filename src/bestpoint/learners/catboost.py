"""Train CatBoost on any metric, and stop early on it."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Policy
from bestpoint.inputs.types import RaiseOrSkip
from bestpoint.learners.evaluation import Evaluation
from bestpoint.learners.extras import require
from bestpoint.learners.gradients import Gradient, natural_scale
from bestpoint.learners.task import (
    Builtin,
    Deviance,
    Pinball,
    Scale,
    Task,
    learnable_metric,
    relative,
    unit_if_extreme,
)
from bestpoint.metrics import MetricLike
from bestpoint.metrics.functionals import LOG

if TYPE_CHECKING:
    from catboost import CatBoost, Pool

__all__ = ["Objective", "eval_metric", "objective", "train"]
catboost = require("catboost")

ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
PENALTY = ("l2_leaf_reg", "reg_lambda")
DEFAULT_PENALTY = 3
REPLACED = ("objective", "boost_from_average", "custom_metric")


class Objective(Gradient):
    def calc_ders_range(self, approxes: Any, targets: Any, weights: Any) -> list[tuple[float, float]]:
        slope, curvature = self.derivatives(targets, approxes, weights)
        return list(zip((-slope).tolist(), (-curvature).tolist(), strict=True))  # CatBoost maximises

    def params(self, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """`params` with this objective and its evaluation metric, for `catboost.train` or an estimator."""
        check = EvalMetric(self.metric, self.policy, self.scale)
        return _settle(params or {}, {"loss_function": self, "eval_metric": check})


@dataclass(eq=False)
class EvalMetric(Evaluation):
    labels: Scale | None = None  # where CatBoost is given other labels than the targets

    def evaluate(self, approxes: Any, target: Any, weight: Any) -> tuple[float, float]:
        y = target if self.labels is None else self.labels.decode(target)
        return self.score(y, approxes[0], weight), 1.0

    def get_final_error(self, error: float, weight: float) -> float:
        return error / weight

    def is_max_optimal(self) -> bool:
        return False


def objective(metric: MetricLike, pool: "Pool", *, zeros: RaiseOrSkip = "raise") -> Objective:
    """The custom objective for a Pool.

    Parameters
    ----------
    metric : str, Metric or callable
    pool : catboost.Pool
        The training rows, with their labels and any weights.
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.

    Returns
    -------
    Objective
        Its `params` adds it to your parameters.
        Give its `start` as the `baseline`, and add that to predictions.

    Examples
    --------
    >>> objective("mae", catboost.Pool([[0], [1], [2]], [1, 4, 8])).start
    4.0
    """
    return Objective(_task(metric, pool, zeros))


def eval_metric(metric: MetricLike, *, zeros: RaiseOrSkip = "raise") -> EvalMetric:
    """The metric for `eval_metric=`.

    Parameters
    ----------
    metric : str, Metric or callable
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.

    Returns
    -------
    EvalMetric

    Examples
    --------
    >>> eval_metric("mae").evaluate([[2, 2]], [1, 4], None)
    (1.5, 1.0)
    """
    return EvalMetric(learnable_metric(metric), Policy(zeros))


def train(
    metric: MetricLike,
    params: Mapping[str, object],
    pool: "Pool",
    *,
    zeros: RaiseOrSkip = "raise",
    **options: object,
) -> "CatBoost":
    """Train with the metric as objective and evaluation metric.

    Parameters
    ----------
    metric : str, Metric or callable
    params : dict
        The library's parameters. Any objective or metric among them is replaced.
    pool : catboost.Pool
        The training rows, with their labels and any weights.
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.
    **options
        For `CatBoostRegressor.fit`.

    Returns
    -------
    catboost.CatBoostRegressor
        An ordinary model, which saves, loads and predicts without bestpoint.

    Examples
    --------
    >>> params = {"iterations": 60, "verbose": 0, "allow_writing_files": False}
    >>> train("mape", params, catboost.Pool([[0], [1]] * 30, [1, 4] * 30)).predict([[0], [1]]).round(1)
    array([1., 4.])
    """
    task, scale = _task(metric, pool, zeros), Scale()
    if unit_if_extreme(task.total_weight / len(task.y)) != 1:  # under tiny weights CatBoost samples no rows
        pool = _copy(pool).set_weight(relative(pool.get_weight()))
    has_start = options.get("init_model") is not None or bool(pool.get_baseline().size)
    if task.is_plain and (loss := _usable(task, params)) is not None:
        check = EvalMetric(task.metric, task.policy, _raw(loss, Scale()))
        params = _settle(params, {"loss_function": _builtin(loss), "eval_metric": check})
        if isinstance(loss, Deviance) and not has_start:  # from its own start of 1, large targets overflow
            scale = Scale(offset=float(np.log(task.best_constant)))
            sets = [_starting_at(scale.offset, rows, pool) for rows in _validation_sets(options)]
            pool, options = _starting_at(scale.offset, pool, pool), options | {"eval_set": sets or None}
    else:
        custom = Objective(task)
        if not has_start:
            custom = Objective(task, Scale(unit=unit_if_extreme(custom.spread))).from_start()
            scale = custom.scale
        params = custom.params(params)
    with _uncompiled():
        model = catboost.CatBoostRegressor(**params).fit(pool, **options)
    factor, bias = model.get_scale_and_bias()
    model.set_scale_and_bias(factor * scale.unit, float(scale.decode(bias)))  # a baseline would not be saved
    return model


def _copy(pool: Any) -> Any:
    return pool.slice(np.arange(pool.num_row()))


def _validation_sets(options: Mapping[str, Any]) -> list[Any]:
    given = options.get("eval_set")
    return given if isinstance(given, list) else [] if given is None else [given]


def _starting_at(start: float, rows: Any, like: Any) -> Any:
    """A Pool, or an (X, y) pair with the kinds of feature that `like` has, as a Pool with this baseline."""
    if isinstance(rows, catboost.Pool):
        pool = _copy(rows)
    else:
        pool = catboost.Pool(
            *rows,
            cat_features=like.get_cat_feature_indices() or None,
            text_features=like.get_text_feature_indices() or None,
            embedding_features=like.get_embedding_feature_indices() or None,
        )
    return pool.set_baseline(np.full(pool.num_row(), start))


def fit(estimator: Any, task: Task, X: Any, options: dict[str, Any]) -> tuple[Any, Scale]:
    params, sets = estimator.get_params(), _validation_sets(options)
    if (loss := _usable(task, params)) is not None and all(isinstance(pair, tuple) for pair in sets):
        scale, weights = task.standard(loss), task.weights
        labels, params = scale.encode(task.y), _settle(params, {"loss_function": _builtin(loss)}, task.slack)
        if sets:  # one evaluation metric reads both the training labels and these
            least = float(min(np.min(y) for y in (task.y, *(y for _, y in sets))))
            given = replace(scale, floor=least)  # rounding must not take a label out of the domain
            params["eval_metric"] = EvalMetric(task.metric, task.policy, _raw(loss, scale), given)
            options = options | {"eval_set": [_encoded(task, scale, *pair) for pair in sets]}
    else:
        custom = Objective(task, natural_scale(task)).from_start()
        scale, weights, labels, params = custom.scale, task.row_weights, task.y, custom.params(params)
    with _uncompiled():
        return type(estimator)(**params).fit(X, labels, sample_weight=weights, **options), scale


def _encoded(task: Task, scale: Scale, X: Any, y: Any) -> tuple[Any, Floats]:
    checked = Task.of(task.metric, y, zeros=task.policy.zeros)
    return checked.rows_of(X), scale.encode(checked.y)


def _task(metric: MetricLike, pool: Any, zeros: RaiseOrSkip) -> Task:
    if not isinstance(pool, catboost.Pool):
        raise InputError(f"The training data must be a catboost.Pool, not a {type(pool).__name__}.")
    return Task.of(metric, np.asarray(pool.get_label(), dtype=float), pool.get_weight(), zeros)


def _usable(task: Task, params: Mapping[str, Any]) -> Builtin | None:
    """The quantile loss refits each leaf without the weights, and cannot keep constraints."""
    barred = task.weights is not None or params.get("monotone_constraints") is not None
    return None if isinstance(task.builtin, Pinball) and barred else task.builtin


def _raw(loss: Builtin, scale: Scale) -> Scale:
    """An evaluation metric is given a deviance's outputs before their link, unlike `predict`."""
    return Scale(LOG, offset=float(np.log(scale.unit))) if isinstance(loss, Deviance) else scale


def _builtin(loss: Builtin) -> str:
    match loss:
        case Pinball(tau):
            return f"Quantile:alpha={tau}"
        case Deviance(1):
            return "Poisson"
        case Deviance(power):
            return f"Tweedie:variance_power={min(power, 1.999)}"  # there is no gamma loss
    return "RMSE"


def _settle(params: Mapping[str, Any], loss: dict[str, Any], slack: float = 1.0) -> dict[str, Any]:
    settled = {key: value for key, value in params.items() if key not in (*REPLACED, "eval_metric")} | loss
    if slack < 1:
        name = next((name for name in PENALTY if name in params), PENALTY[0])
        settled[name] = params.get(name, DEFAULT_PENALTY) * slack
    # CatBoost fits its rate to the number of rounds only for RMSE with the default penalty.
    if (slack < 1 or loss["loss_function"] != "RMSE") and not {"learning_rate", "eta"} & set(params):
        rounds = next((params[name] for name in ROUNDS if name in params), 1000)
        settled["learning_rate"] = min(max(30 / rounds, 0.03), 0.3)
    return settled


@contextmanager
def _uncompiled() -> Iterator[None]:
    """CatBoost warns that Numba cannot compile these callbacks. They work on arrays and do not need it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Can't optim|Failed to optimize|Failed to import numba")
        yield
