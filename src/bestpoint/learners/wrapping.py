"""What the two regressors share: scikit-learn's conventions for an estimator that wraps another."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags, indexable
from sklearn.utils.validation import check_consistent_length, column_or_1d

from bestpoint.errors import InputError, MetricError
from bestpoint.inputs import Floats, floats
from bestpoint.inputs.columns import unwrap_tensor
from bestpoint.metrics import specs

BOOSTERS = ("lightgbm", "xgboost", "catboost")


class Wrapper(RegressorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """The features go to the wrapped estimator untouched, so it alone decides what they may be."""

    def _estimators(self) -> list[Any]:
        return list(self.estimator) if isinstance(self.estimator, list | tuple) else [self.estimator]

    def _features(self, X: Any, y: Any) -> Any:
        """`X`, in a form whose rows can be picked."""
        for estimator in self._estimators() or [self.estimator]:
            _require_regressor(estimator)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        check_consistent_length(X, y)
        return indexable(X)[0]

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = [get_tags(estimator) for estimator in self._estimators()]
        tags.input_tags = copy.deepcopy(inner[0].input_tags)
        tags.non_deterministic = any(found.non_deterministic for found in inner)
        try:
            actuals = specs.metric(self.metric).actuals
        except MetricError:  # for `fit` to report
            return tags
        tags.target_tags.positive_only = actuals.edge > -np.inf or not actuals.holds_zero
        return tags

    def __sklearn_clone__(self) -> Self:
        bare = copy.copy(self)
        bare.estimator = None
        twin: Self = BaseEstimator.__sklearn_clone__(bare)
        twin.estimator = fresh(self.estimator)
        return twin


def _require_regressor(estimator: Any) -> None:
    model = estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
    if not (hasattr(model, "get_params") and hasattr(model, "predict")):
        raise InputError(
            f"estimator must be a scikit-learn regressor, not a {type(model).__name__}. "
            "For any other model, give its predictions to bestpoint.calibrate."
        )
    if is_classifier(estimator):
        raise InputError(f"estimator must be a regressor, and {type(estimator).__name__} classifies.")


def fresh(estimator: Any) -> Any:
    """An unfitted copy of an estimator, or of each in a list."""
    if isinstance(estimator, list | tuple):
        return type(estimator)(map(fresh, estimator))
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # CatBoost copies list parameters such as cat_features, which `clone` forbids
        return copy.deepcopy(estimator)


def booster_library(estimator: Any) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    return next((package for package in packages if package in BOOSTERS), None)


def targets(y: Any) -> Floats:
    """`y` as one column of numbers or several, with scikit-learn's warning where one comes as a matrix."""
    if np.iscomplexobj(np.asarray(unwrap_tensor(y))):
        raise InputError("Complex data not supported: y must hold real numbers.")
    values = floats(y, "y", flat=False)
    return values if values.ndim == 2 and values.shape[1] > 1 else column_or_1d(values, warn=True)
