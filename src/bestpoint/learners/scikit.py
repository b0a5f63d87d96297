"""Train a scikit-learn learner on any metric: by a loss of its own, or else by reweighted least squares."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, svm
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from bestpoint.inputs import Floats
from bestpoint.learners.composites import members
from bestpoint.learners.evaluation import Evaluation
from bestpoint.learners.gradients import Gradient, natural_scale
from bestpoint.learners.task import Builtin, Deviance, Pinball, Scale, Squares, Task, unit_if_extreme
from bestpoint.learners.wrapping import booster_library, fresh
from bestpoint.metrics.functionals import Mean

BOOSTERS = (ensemble.HistGradientBoostingRegressor, ensemble.GradientBoostingRegressor)
LINKED = (linear_model.PoissonRegressor, linear_model.GammaRegressor, linear_model.TweedieRegressor)
FIXED_LOSS = (
    ensemble.AdaBoostRegressor,
    linear_model.HuberRegressor,
    linear_model.QuantileRegressor,
    linear_model.RANSACRegressor,
    svm.LinearSVR,
    svm.NuSVR,
    svm.SVR,
)
MAX_FITS = 60
TOLERANCE = 1e-6
SHORTEST_STEP = 1 / 64


def fit(estimator: Any, task: Task, X: Any, options: dict[str, Any]) -> tuple[Any, Scale]:
    if not has_fit_parameter(estimator, "sample_weight"):
        raise task.refusal(estimator, "takes no sample_weight")
    _require_squares_inside(estimator, task)
    builtin = task.builtin
    if builtin is None and isinstance(task.metric.functional, Mean):
        builtin = Deviance(1)  # the one that is steady on targets of very different sizes
    if isinstance(builtin, Deviance) and _loss(estimator, builtin) is None:
        builtin = Squares()  # which rewards the mean too
    if builtin is not None and (loss := _loss(estimator, builtin)) is not None:
        boosted = isinstance(estimator, BOOSTERS)
        scale = task.standard(builtin) if boosted else _plain(task.standard(builtin))
        weights = task.booster_weights if boosted else _as_given(task, task.weights)
        return estimator.set_params(**loss).fit(
            X, scale.encode(task.y), sample_weight=weights, **options
        ), scale
    squares = _loss(estimator, Squares())
    if squares is None or isinstance(estimator, LINKED):
        raise task.refusal(estimator, "has a loss of its own that cannot be changed")
    return _reweighted(estimator.set_params(**squares), task, X, options)


def _require_squares_inside(estimator: Any, task: Task) -> None:
    """Bagging and the like are trained as least squares, which holds only if their members are."""
    for member in members(estimator):
        if not hasattr(member, "predict"):
            continue
        squares, params = _loss(member, Squares()), member.get_params(deep=False)
        objective = (
            params.get("objective") or params.get("loss_function") if booster_library(member) else None
        )
        if (
            squares is None
            or not squares.items() <= params.items()
            or objective not in (None, "reg:squarederror")
        ):
            raise task.refusal(estimator, f"holds a {type(member).__name__} with a loss of its own")
        _require_squares_inside(member, task)


def _loss(estimator: Any, loss: Builtin) -> dict[str, Any] | None:
    """The parameters that give the learner this loss, if there are any."""
    has_trees = "criterion" in estimator.get_params(deep=False) and hasattr(estimator, "apply")
    match estimator, loss:
        case ensemble.HistGradientBoostingRegressor(), Pinball(tau):
            return {"loss": "quantile", "quantile": tau}
        case ensemble.HistGradientBoostingRegressor(), Deviance(power):
            return {"loss": "gamma" if power == 2 else "poisson"}
        case ensemble.GradientBoostingRegressor(), Pinball(tau):
            return {"loss": "quantile", "alpha": tau}
        case linear_model.QuantileRegressor(), Pinball(tau):
            return {"quantile": tau}
        case linear_model.TweedieRegressor(), Deviance(power):
            return {"power": power}
        case DummyRegressor(), Squares():
            return {"strategy": "mean"}
        case _ if isinstance(estimator, (*BOOSTERS, linear_model.SGDRegressor)):
            return {"loss": "squared_error"} if isinstance(loss, Squares) else None
        case _, Pinball(0.5) if has_trees:
            return {"criterion": "absolute_error"}
        case _, Squares() if not isinstance(estimator, FIXED_LOSS):
            return {"criterion": "squared_error"} if has_trees else {}
    return None


def _reweighted(estimator: Any, task: Task, X: Any, options: dict[str, Any]) -> tuple[Any, Scale]:
    """Refit on Newton's targets and weights, in shorter steps if need be, until the metric stops falling."""
    boosted = isinstance(estimator, BOOSTERS)
    scale = natural_scale(task) if boosted else _plain(natural_scale(task, log=False))
    gradient, check = Gradient(task, scale), Evaluation(task.metric, task.policy, scale)
    outputs = np.full(len(task.y), gradient.start)
    best, least, stride = None, np.inf, 1.0
    for _ in range(MAX_FITS):
        slope, curvature = gradient.derivatives(task.y, outputs, task.row_weights)
        steps = np.divide(-slope, curvature, out=np.zeros_like(slope), where=curvature > 0)
        weights = (curvature if boosted else _as_given(task, curvature)) if curvature.any() else None
        trial = fresh(estimator).fit(X, outputs + stride * steps, sample_weight=weights, **options)
        fitted = np.ravel(trial.predict(X))
        score = check.score(task.y, fitted, task.w)
        gain = least - score
        if best is None or gain > 0:
            best, least, outputs = trial, score, fitted
        else:
            stride /= 4
        if 0 <= gain <= TOLERANCE * abs(score) or stride < SHORTEST_STEP:
            break
    return best, scale


def _as_given(task: Task, weights: Floats | None) -> Floats:
    """Weights with the total of the user's, against which the learner's penalty is meant."""
    weights = np.ones(len(task.y)) if weights is None else weights
    return weights / weights.sum() * task.total_weight  # type: ignore[no-any-return]


def _plain(scale: Scale) -> Scale:
    """Penalties and intercepts are meant in the unit of the data, so it stays unless it is extreme."""
    return replace(scale, unit=unit_if_extreme(scale.unit), offset=0.0)
