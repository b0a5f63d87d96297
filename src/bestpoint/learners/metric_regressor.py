"""Train a learner on the metric itself."""

from importlib import import_module
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from bestpoint.calibration import Calibrator, calibrate
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, floats
from bestpoint.inputs.types import Columns, RaiseOrSkip, Regressor, Values
from bestpoint.learners.composites import is_routing_on, requesting_weights, require_prepared_validation
from bestpoint.learners.fit_params import map_validation, own_name, take_params, weights_among
from bestpoint.learners.gradients import is_flat
from bestpoint.learners.pipelines import fit_head
from bestpoint.learners.task import Scale, Task
from bestpoint.learners.wrapping import Wrapper, booster_library, fresh, targets
from bestpoint.metrics import MetricLike

# These would meet the learner on a scale that their author cannot know, or replace what is set here.
REFUSED = {
    *("init_score", "eval_init_score", "init_model", "base_margin", "base_margin_eval_set", "xgb_model"),
    *("baseline", "eval_metric", "y_val", "sample_weight"),
}


class MetricRegressor(Wrapper):
    """Train LightGBM, XGBoost, CatBoost or a scikit-learn regressor, alone or ending a pipeline, on a metric.

    Parameters
    ----------
    estimator : regressor
        The learner. Its own loss and evaluation metric are replaced.
    metric : str, Metric or callable
        What to train on.
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.

    Attributes
    ----------
    estimator_ : regressor
        The trained learner. Its outputs are on a scale of their own.
    scale_ : Scale
        Its `decode` turns those outputs into predictions.
    regressors_ : list of MetricRegressor
        With several targets, one for each. The attributes above are then the first one's.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> model = MetricRegressor(DecisionTreeRegressor(), "mape").fit([[0]] * 3, [1, 4, 8])
    >>> model.predict([[0]])
    array([1.])
    """

    __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012
    estimator_: Any
    scale_: Scale
    calibrator_: Calibrator | None

    def __init__(
        self, estimator: Regressor, metric: MetricLike = "mape", *, zeros: RaiseOrSkip = "raise"
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.zeros = zeros

    def fit(self, X: Columns, y: Values, sample_weight: Values | None = None, **params: object) -> Self:
        """Train the learner.

        Parameters
        ----------
        X : array, frame or whatever else the estimator takes
        y : array of shape (n,) or (n, targets)
        sample_weight : array of shape (n,), optional
            For the learner, and for each earlier step of a pipeline that takes weights.
        **params
            For the estimator's `fit`. Validation rows are scored with the metric.

        Returns
        -------
        self
        """
        if isinstance(self.estimator, list | tuple):
            raise InputError("MetricRegressor trains one learner. CalibratedRegressor blends several.")
        X, y, w = self._features(X, y), targets(y), weights_among(sample_weight, params)
        params = {name: value for name, value in params.items() if own_name(name) != "sample_weight"}
        require_prepared_validation(self.estimator, params, transforms=True)
        self.regressors_: list[MetricRegressor] = []
        if y.ndim == 1:
            return self._fit_target(X, y, w, params)
        for column, target in enumerate(y.T):
            self.regressors_.append(fresh(self).fit(X, target, w, **_for_target(params, column)))
        first = self.regressors_[0]
        self.estimator_, self.scale_, self.calibrator_ = first.estimator_, first.scale_, first.calibrator_
        return self

    def predict(self, X: Columns) -> Floats:
        """Predict for the metric.

        Parameters
        ----------
        X : array, frame or whatever else the estimator takes

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
        """
        check_is_fitted(self, "estimator_")
        if self.regressors_:
            return np.column_stack([regressor.predict(X) for regressor in self.regressors_])
        predictions = self.scale_.decode(np.ravel(self.estimator_.predict(X)))
        return predictions if self.calibrator_ is None else self.calibrator_.predict(predictions)

    def get_metadata_routing(self) -> Any:
        """The router by which scikit-learn passes on what the estimator requests."""
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=requesting_weights(self.estimator), method_mapping=to_fit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit_target(self, X: Any, y: Floats, w: Floats | None, params: dict[str, Any]) -> Self:
        task = Task.of(self.metric, y, w, self.zeros)
        if is_routing_on():
            estimator, params = (
                requesting_weights(self.estimator),
                process_routing(self, "fit", **params).estimator.fit,
            )
        else:
            estimator = fresh(self.estimator)
        if not isinstance(task.kept, slice):
            X, params = task.rows_of(X), take_params(params, len(y), np.flatnonzero(task.kept))
        flat = task.builtin is None and is_flat(task)
        trained = Task.of("mae", task.y, task.given_weights) if flat else task
        self.estimator_, self.scale_ = _train(estimator, trained, X, dict(params))
        self.calibrator_ = None
        if flat:  # no slope leads to a hit rate's optimum, so move there from the median
            self.calibrator_ = calibrate(
                task.y, self.predict(X), task.metric, method="curve", sample_weight=task.w
            )
        return self


def _for_target(params: dict[str, Any], column: int) -> dict[str, Any]:
    """`params` with one column of any validation targets."""

    def pick(y: Any) -> Floats:
        return floats(y, "The validation y", flat=False)[:, column]

    return {name: map_validation(name, value, on_y=pick) for name, value in params.items()}


def _train(estimator: Any, task: Task, X: Any, params: dict[str, Any]) -> tuple[Any, Scale]:
    if isinstance(estimator, Pipeline):  # the earlier steps see the targets as they are, and are fitted once
        name, learner = estimator.steps[-1]
        learner, scale = _train(learner, task, *fit_head(estimator, X, task.y, task.given_weights, params))
        estimator.steps = [*estimator.steps[:-1], (name, learner)]
        return estimator, scale
    for name in params.keys() & REFUSED:
        raise InputError(
            f"MetricRegressor sets the learner's weights, scale and metric, so it cannot pass on {name}."
        )
    adapter = import_module(f"bestpoint.learners.{booster_library(estimator) or 'scikit'}")
    return adapter.fit(estimator, task, X, params)  # type: ignore[no-any-return]
