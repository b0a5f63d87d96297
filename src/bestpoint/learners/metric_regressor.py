"""Train a learner on the metric itself."""

from importlib import import_module
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bestpoint.calibration import calibrate
from bestpoint.errors import InputError
from bestpoint.inputs import Floats
from bestpoint.learners.gradients import is_flat
from bestpoint.learners.task import Scale, Task
from bestpoint.learners.wrapping import Wrapper, fresh, take_options, targets
from bestpoint.metrics import MetricLike
from bestpoint.metrics.functionals import Exponential

BOOSTERS = ("lightgbm", "xgboost", "catboost")
# These would meet the learner on a scale that their author cannot know, or replace what is set here.
REFUSED = ("init_score", "init_model", "base_margin", "xgb_model", "baseline", "eval_metric", "y_val")


class MetricRegressor(Wrapper):
    """Train LightGBM, XGBoost, CatBoost or a scikit-learn regressor, alone or ending a pipeline, on a metric.

    The learner's own loss and evaluation metric are replaced. `zeros="skip"` leaves out rows with a zero
    target where the metric is undefined for them.

    After `fit`, `estimator_` is the trained learner. Its outputs are on a scale of their own, which
    `scale_.decode` turns into predictions.
    """

    def __init__(self, estimator: Any, metric: MetricLike = "mape", *, zeros: str = "raise") -> None:
        self.estimator = estimator
        self.metric = metric
        self.zeros = zeros

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """`params` go to the learner's `fit`. An `eval_set` is scored with the metric."""
        X = self._features(X, y)
        task = Task.of(self.metric, targets(y), sample_weight, self.zeros)
        if not isinstance(task.kept, slice):
            X, params = task.rows_of(X), take_options(X, params, np.flatnonzero(task.kept))
        flat = task.builtin is None and is_flat(task)
        trained = Task.of("mae", task.y, task.w) if flat else task
        self.estimator_, self.scale_ = _train(fresh(self.estimator), trained, X, params)
        self.calibrator_ = None
        if flat:  # no slope leads to a hit rate's optimum, so move there from the median
            self.calibrator_ = calibrate(task.y, self.predict(X), task.metric, sample_weight=task.w)
        elif isinstance(task.metric.functional, Exponential):  # one step too far can cost without bound
            self.calibrator_ = calibrate(
                task.y, self.predict(X), task.metric, method="shift", sample_weight=task.w
            )
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        predictions = self.scale_.decode(np.ravel(self.estimator_.predict(X)))
        return predictions if self.calibrator_ is None else self.calibrator_.predict(predictions)


def _train(estimator: Any, task: Task, X: Any, params: dict[str, Any]) -> tuple[Any, Scale]:
    if isinstance(estimator, Pipeline):
        return _train_pipeline(estimator, task, X, params)
    for name in params.keys() & {*REFUSED, "sample_weight"}:
        raise InputError(
            f"MetricRegressor sets the learner's weights, scale and metric, so it cannot pass on {name}."
        )
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    adapter = next((package for package in packages if package in BOOSTERS), "scikit")
    return import_module(f"bestpoint.learners.{adapter}").fit(estimator, task, X, params)  # type: ignore[no-any-return]


def _train_pipeline(pipeline: Any, task: Task, X: Any, params: dict[str, Any]) -> tuple[Any, Scale]:
    """The steps before the learner see the targets as they are, and are fitted once."""
    head, (name, learner) = pipeline[:-1], pipeline.steps[-1]
    early = {key: value for key, value in params.items() if key.partition("__")[0] in head.named_steps}
    late = {key.removeprefix(f"{name}__"): value for key, value in params.items() if key not in early}
    learner, scale = _train(learner, task, head.fit_transform(X, task.y, **early) if head.steps else X, late)
    pipeline.steps = [*head.steps, (name, learner)]
    return pipeline, scale
