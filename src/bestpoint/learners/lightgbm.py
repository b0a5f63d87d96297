"""Train LightGBM on any metric, and stop early on it."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.inputs import Floats, Policy
from bestpoint.inputs.types import RaiseOrSkip
from bestpoint.learners.evaluation import Evaluation
from bestpoint.learners.extras import require
from bestpoint.learners.gradients import Gradient, natural_scale
from bestpoint.learners.task import (
    LEAF_ROWS,
    Builtin,
    Deviance,
    Pinball,
    Scale,
    Task,
    learnable_metric,
    relative,
)
from bestpoint.metrics import MetricLike

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

__all__ = ["Objective", "eval_metric", "objective", "train"]
lightgbm = require("lightgbm")

LEAF_SIZE = ("min_data_in_leaf", "min_data_per_leaf", "min_data", "min_samples_leaf", "min_child_samples")
REPLACED = ("objective_type", "app", "application", "loss", "metrics", "metric_types")
LINEAR = ("linear_tree", "linear_trees")
MONOTONE = ("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc")


class Objective(Gradient):
    def __call__(self, preds: Floats, dataset: Any) -> tuple[Floats, Floats]:
        return self.derivatives(dataset.get_label(), preds, relative(dataset.get_weight()))

    def params(self, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """`params` with this objective, for `lightgbm.train` or `lightgbm.cv`."""
        return _settle(params or {}, {"objective": self}, self.slack)


class EvalMetric(Evaluation):
    def __call__(self, preds: Floats, dataset: Any) -> tuple[str, float, bool]:
        return self.of_arrays(dataset.get_label(), preds, dataset.get_weight())

    def of_arrays(self, y_true: Any, y_pred: Any, weight: Any) -> tuple[str, float, bool]:
        """The form for `LGBMRegressor.fit(eval_metric=...)`."""
        return self.metric.label, self.score(y_true, y_pred, weight), False


def objective(metric: MetricLike, train_set: "Dataset", *, zeros: RaiseOrSkip = "raise") -> Objective:
    """The custom objective for a Dataset.

    Parameters
    ----------
    metric : str, Metric or callable
    train_set : lightgbm.Dataset
        The training rows, with their labels and any weights.
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.

    Returns
    -------
    Objective
        Its `params` adds it to your parameters.
        Give its `start` as the `init_score`, and add that to predictions.

    Examples
    --------
    >>> objective("mae", lightgbm.Dataset(np.zeros((3, 1)), np.array([1.0, 4, 8]))).start
    4.0
    """
    return Objective(_task(metric, train_set, zeros))


def eval_metric(metric: MetricLike, *, zeros: RaiseOrSkip = "raise") -> EvalMetric:
    """The metric for `feval=`.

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
    >>> eval_metric("mae").of_arrays([1, 4], [2, 2], None)
    ('MAE', 1.5, False)
    """
    return EvalMetric(learnable_metric(metric), Policy(zeros))


def train(
    metric: MetricLike,
    params: Mapping[str, object],
    train_set: "Dataset",
    num_boost_round: int = 100,
    *,
    zeros: RaiseOrSkip = "raise",
    feval: Callable[..., object] | list[Callable[..., object]] | None = None,
    **options: object,
) -> "Booster":
    """Train with the metric as objective and evaluation metric.

    Parameters
    ----------
    metric : str, Metric or callable
    params : dict
        The library's parameters. Any objective or metric among them is replaced.
    train_set : lightgbm.Dataset
        The training rows, with their labels and any weights.
    num_boost_round : int
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.
    feval : callable or list of callables, optional
        Further evaluation metrics.
    **options
        For `lightgbm.train`.

    Returns
    -------
    lightgbm.Booster
        An ordinary model, which saves, loads and predicts without bestpoint.

    Examples
    --------
    >>> rows = lightgbm.Dataset(np.arange(60.0)[:, None] % 2, np.tile([1.0, 4], 30))
    >>> train("mape", {"verbose": -1}, rows).predict([[0], [1]]).round(1)
    array([1., 4.])
    """
    task = _task(metric, train_set, zeros)
    start = 0.0
    # Once built with this filter a Dataset refuses smaller leaves, which the next metric may need.
    filtered = (train_set.params or {}).get("feature_pre_filter", train_set.data is None)
    params = {"feature_pre_filter": filtered, **params}
    if task.is_plain and (loss := _usable(task, params)) is not None:
        params = _settle(params, _builtin(loss))
    else:
        custom = Objective(task)
        has_start = options.get("init_model") is not None or train_set.init_score is not None
        if not (has_start or _any_set(params, LINEAR)):  # linear leaves ignore set_leaf_output
            start, custom = custom.start, custom.from_start()
        params = custom.params(params)
    checks = [eval_metric(task.metric, zeros=zeros), *([feval] if callable(feval) else feval or [])]
    started = [lambda preds, dataset, check=check: check(preds + start, dataset) for check in checks]
    booster = lightgbm.train(params, train_set, num_boost_round, feval=started, **options)
    if start:  # inside the first tree it survives saving, which an init_score does not
        for leaf in range(booster.dump_model(num_iteration=1)["tree_info"][0]["num_leaves"]):
            booster.set_leaf_output(0, leaf, booster.get_leaf_output(0, leaf) + start)
    return booster


def fit(estimator: Any, task: Task, X: Any, options: dict[str, Any]) -> tuple[Any, Scale]:
    params = estimator.get_params()
    if (loss := _usable(task, params)) is not None:
        scale, weights = task.standard(loss), task.booster_weights
        labels, params = scale.encode(task.y), _settle(params, _builtin(loss), task.slack)
    else:
        custom = Gradient(task, natural_scale(task)).from_start()
        scale, weights, labels = custom.scale, task.row_weights, task.y
        params = _settle(params, {"objective": custom.derivatives}, custom.slack)
    estimator = type(estimator)(**params)
    check = EvalMetric(task.metric, task.policy, scale).of_arrays
    return estimator.fit(X, labels, sample_weight=weights, eval_metric=check, **options), scale


def _task(metric: MetricLike, train_set: Any, zeros: RaiseOrSkip) -> Task:
    return Task.of(metric, train_set.get_label(), train_set.weight, zeros)  # get_weight needs it built


def _usable(task: Task, params: Mapping[str, Any]) -> Builtin | None:
    """The quantile loss refits each leaf, which LightGBM refuses with constraints or linear leaves."""
    return None if isinstance(task.builtin, Pinball) and _any_set(params, MONOTONE + LINEAR) else task.builtin


def _builtin(loss: Builtin) -> dict[str, Any]:
    match loss:
        case Pinball(0.5):
            return {"objective": "l1"}
        case Pinball(tau):
            return {"objective": "quantile", "alpha": tau}
        case Deviance(1 | 2 as power):
            return {"objective": "poisson" if power == 1 else "gamma"}
        case Deviance(power):
            return {"objective": "tweedie", "tweedie_variance_power": power}
    return {"objective": "l2"}


def _settle(params: Mapping[str, Any], loss: dict[str, Any], slack: float = 1.0) -> dict[str, Any]:
    settled = {key: value for key, value in params.items() if key not in REPLACED}
    # LightGBM estimates a leaf's rows from its share of the curvature, so light rows count as few.
    name = next((name for name in LEAF_SIZE if name in params), LEAF_SIZE[0])
    if slack < 1:
        settled[name] = math.floor(params.get(name, LEAF_ROWS) * slack)
    return settled | loss | {"metric": "None"}


def _any_set(params: Mapping[str, Any], names: tuple[str, ...]) -> bool:
    return any(np.any(params.get(name)) for name in names)
