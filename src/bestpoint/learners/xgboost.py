"""Train XGBoost on any metric, and stop early on it."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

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

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

__all__ = ["Objective", "eval_metric", "objective", "train"]
xgboost = require("xgboost")

ONLY_OURS = {"disable_default_eval_metric": True}
# Its newer quantile losses are smoothed by the size of all errors, and so miss the optimum of small targets.
SMOOTHS_QUANTILES = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 3)
LEARNING_RATE = 0.3
Params = Mapping[str, Any] | Iterable[tuple[str, Any]]


class Objective(Gradient):
    def __call__(self, preds: Floats, dtrain: Any) -> tuple[Floats, Floats]:
        return self.derivatives(dtrain.get_label(), preds, relative(dtrain.get_weight()))

    def params(self, params: Params | None = None) -> dict[str, Any]:
        """`params` with the starting value, for `xgboost.train` or `xgboost.cv` with this as `obj=`."""
        return _settle(dict(params or {}), {"objective": "reg:squarederror", "base_score": self.start})


class EvalMetric(Evaluation):
    def __call__(self, preds: Floats, dmatrix: Any) -> tuple[str, float]:
        # XGBoost keeps six decimals of a score, which early stopping on small ones cannot use.
        y, weights = dmatrix.get_label(), dmatrix.get_weight()
        digits = self.leading_zeros(y, weights)
        return self.name(digits), self.score(y, preds, weights) * 10.0**digits

    def leading_zeros(self, y: Floats, weights: Floats) -> int:
        constant = np.full(len(y), self.scale.encode(np.maximum(y.mean(dtype=float), self.scale.floor)))
        size = self.score(y, constant, weights)
        return -math.floor(math.log10(size)) if 0 < size < 0.01 else 0

    def name(self, digits: int) -> str:
        """XGBoost splits its log at - and :, and maximises names that start with "map", "pre" or "auc"."""
        return re.sub(r"[-:\s]", "_", self.metric.label).upper() + (f"_x1e{digits}" if digits else "")


class EstimatorMetric:
    """The form for `XGBRegressor(eval_metric=...)`, whose name is fixed before any score is seen."""

    def __init__(self, check: EvalMetric, task: Task) -> None:
        self.check, self.digits = check, check.leading_zeros(task.y, task.y[:0])
        self.__name__ = check.name(self.digits)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        return self.check.score(y_true, y_pred, sample_weight) * 10.0**self.digits


def objective(metric: MetricLike, dtrain: "DMatrix", *, zeros: RaiseOrSkip = "raise") -> Objective:
    """The custom objective for a DMatrix.

    Parameters
    ----------
    metric : str, Metric or callable
    dtrain : xgboost.DMatrix
        The training rows, with their labels and any weights.
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.

    Returns
    -------
    Objective
        Its `params` adds it to your parameters. Pass it as `obj=`.

    Examples
    --------
    >>> objective("mae", xgboost.DMatrix(np.zeros((3, 1)), [1, 4, 8])).start
    4.0
    """
    return Objective(_task(metric, dtrain, zeros))


def eval_metric(metric: MetricLike, *, zeros: RaiseOrSkip = "raise") -> EvalMetric:
    """The metric for `custom_metric=`.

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
    >>> eval_metric("mae")(np.array([2, 2]), xgboost.DMatrix(np.zeros((2, 1)), [1, 4]))
    ('MAE', 1.5)
    """
    return EvalMetric(learnable_metric(metric), Policy(zeros))


def train(
    metric: MetricLike,
    params: Params,
    dtrain: "DMatrix",
    num_boost_round: int = 10,
    *,
    zeros: RaiseOrSkip = "raise",
    **options: object,
) -> "Booster":
    """Train with the metric as objective and evaluation metric.

    Parameters
    ----------
    metric : str, Metric or callable
    params : dict or list of pairs
        The library's parameters. Any objective or metric among them is replaced.
    dtrain : xgboost.DMatrix
        The training rows, with their labels and any weights.
    num_boost_round : int
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.
    **options
        For `xgboost.train`.

    Returns
    -------
    xgboost.Booster
        An ordinary model, which saves, loads and predicts without bestpoint.

    Examples
    --------
    >>> rows = xgboost.DMatrix(np.arange(60)[:, None] % 2, [1, 4] * 30)
    >>> train("mape", {}, rows, 50).predict(rows)[:2].round(1).tolist()
    [1.0, 4.0]
    """
    task, params = _task(metric, dtrain, zeros), dict(params)
    options["custom_metric"] = eval_metric(task.metric, zeros=zeros)
    if task.is_plain and (loss := _usable(task, params)) is not None:
        size = min(task.typical_curvature, 1)  # the default limits on a leaf count on a size of 1
        limits = {"min_child_weight": size, "reg_lambda" if "reg_lambda" in params else "lambda": size}
        limits = {} if params.get("booster") == "gblinear" else limits
        return xgboost.train(_settle(limits | params, _builtin(loss)), dtrain, num_boost_round, **options)
    custom = Objective(task)
    params = custom.params(params)
    if options.get("xgb_model") is not None:
        del params["base_score"]
    # No split is made for a gain under 1e-6, so an extreme unit moves from the gradient into the rate.
    unit = unit_if_extreme(custom.spread)
    params["eta"] = unit * params.pop("learning_rate", params.get("eta", LEARNING_RATE))

    def in_unit(preds: Floats, dmatrix: Any) -> tuple[Floats, Floats]:
        slope, curvature = custom(preds, dmatrix)
        return slope / unit, curvature

    return xgboost.train(params, dtrain, num_boost_round, obj=in_unit, **options)


def fit(estimator: Any, task: Task, X: Any, options: dict[str, Any]) -> tuple[Any, Scale]:
    if (loss := _usable(task, estimator.get_params())) is not None:
        scale, weights = task.standard(loss), task.booster_weights
        labels, params = scale.encode(task.y), _builtin(loss) | {"base_score": None}
    elif isinstance(estimator, xgboost.XGBRFRegressor):
        raise task.refusal(estimator, "takes only one step along a gradient")
    else:
        custom = Gradient(task, natural_scale(task)).from_start()
        scale, weights, labels = custom.scale, task.row_weights, task.y
        params = {"objective": custom.derivatives, "base_score": 0.0}
    check = EstimatorMetric(EvalMetric(task.metric, task.policy, scale), task)
    estimator.set_params(**params, **ONLY_OURS, eval_metric=check)
    return estimator.fit(X, labels, sample_weight=weights, **options), scale


def _task(metric: MetricLike, dtrain: Any, zeros: RaiseOrSkip) -> Task:
    weights = dtrain.get_weight()
    return Task.of(metric, dtrain.get_label(), weights if len(weights) else None, zeros)


def _usable(task: Task, params: Mapping[str, Any]) -> Builtin | None:
    """The quantile loss refits each leaf, heedless of constraints, and a linear booster has no leaves."""
    barred = params.get("monotone_constraints") is not None or params.get("booster") == "gblinear"
    barred |= SMOOTHS_QUANTILES
    return None if isinstance(task.builtin, Pinball) and barred else task.builtin


def _builtin(loss: Builtin) -> dict[str, Any]:
    match loss:
        case Pinball(0.5):
            return {"objective": "reg:absoluteerror"}
        case Pinball(tau):
            return {"objective": "reg:quantileerror", "quantile_alpha": tau}
        case Deviance(1 | 2 as power):
            return {"objective": "count:poisson" if power == 1 else "reg:gamma"}
        case Deviance(power):
            return {"objective": "reg:tweedie", "tweedie_variance_power": power}
    return {"objective": "reg:squarederror"}


def _settle(params: Mapping[str, Any], loss: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in params.items() if key != "eval_metric"} | loss | ONLY_OURS
