"""What the two regressors share: scikit-learn's conventions for an estimator that wraps another."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import _check_method_params, check_consistent_length, column_or_1d

from bestpoint.errors import InputError, MetricError
from bestpoint.inputs import Floats, Ints, floats
from bestpoint.metrics import specs


class Wrapper(RegressorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """The features go to the wrapped estimator untouched, so it alone decides what they may be."""

    def _features(self, X: Any, y: Any) -> Any:
        """`X`, in a form whose rows can be picked."""
        model = self.estimator.estimator if isinstance(self.estimator, FrozenEstimator) else self.estimator
        if not (hasattr(model, "get_params") and hasattr(model, "predict")):
            raise InputError(
                f"estimator must be a scikit-learn regressor, not a {type(model).__name__}. "
                "For any other model, give its predictions to bestpoint.calibrate."
            )
        if is_classifier(self.estimator):
            raise InputError(
                f"estimator must be a regressor, and {type(self.estimator).__name__} classifies."
            )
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
        inner = get_tags(self.estimator)
        tags.input_tags = copy.deepcopy(inner.input_tags)
        tags.non_deterministic = inner.non_deterministic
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


def fresh(estimator: Any) -> Any:
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # CatBoost copies list parameters such as cat_features, which `clone` forbids
        return copy.deepcopy(estimator)


def targets(y: Any) -> Floats:
    """`y` as one column of numbers, with scikit-learn's warning where it comes as a matrix."""
    if np.ma.isMaskedArray(y):  # scikit-learn would drop the mask
        y = floats(y, "y", flat=False)
    return floats(column_or_1d(y, warn=True), "y")


def take(X: Any, rows: Ints) -> Any:
    return _safe_indexing(X, rows)


def take_options(X: Any, options: Mapping[str, Any], rows: Ints) -> dict[str, Any]:
    """Fit parameters, with `rows` picked from those that have a value for each row of `X`."""
    return _check_method_params(X, options, rows)  # type: ignore[no-any-return]
