"""What the two regressors share: scikit-learn's conventions for an estimator that wraps another."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags, indexable
from sklearn.utils.validation import check_consistent_length, column_or_1d

from bestpoint.calibration import Calibrator, storage
from bestpoint.errors import InputError, MetricError
from bestpoint.inputs import Floats, floats
from bestpoint.inputs.columns import unwrap_tensor
from bestpoint.metrics import Metric, specs

BOOSTERS = ("lightgbm", "xgboost", "catboost")


class Wrapper(RegressorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """The features go to the wrapped estimator untouched, so it alone decides what they may be."""

    estimator: Any

    def _estimators(self) -> list[Any]:
        given = list(self.estimator) if isinstance(self.estimator, list | tuple) else [self.estimator]
        return list(self._given_names().values()) or given

    def _given_names(self) -> dict[str, Any]:
        """The estimators by name, if they were given as pairs of a name and an estimator."""
        pairs = self.estimator if isinstance(self.estimator, list | tuple) else []
        is_named = all(
            isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in pairs
        )
        return dict(pairs) if is_named else {}

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The parameters, as scikit-learn lists them.

        Parameters
        ----------
        deep : bool
            Whether to add each named estimator as `name`, and its own parameters as `name__parameter`.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bestpoint as bp, sklearn.linear_model as linear
        >>> bp.CalibratedRegressor([("ridge", linear.Ridge(2.0))]).get_params()["ridge__alpha"]
        2.0
        """
        params: dict[str, Any] = super().get_params(deep)
        for name, estimator in self._given_names().items() if deep else ():
            inner = estimator.get_params() if hasattr(estimator, "get_params") else {}
            params |= {name: estimator} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            Any that `get_params` lists.

        Returns
        -------
        self

        Examples
        --------
        >>> import bestpoint as bp, sklearn.linear_model as linear
        >>> bp.CalibratedRegressor([("ridge", linear.Ridge())]).set_params(ridge__alpha=3.0).estimator
        [('ridge', Ridge(alpha=3.0))]
        """
        self.estimator = params.pop("estimator", self.estimator)
        if self._given_names().keys() & params.keys():
            self.estimator = [(name, params.pop(name, estimator)) for name, estimator in self.estimator]
        return super().set_params(**params)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        """Calibrators go as their file format, which later releases open, and which skops can hold."""
        state = {name: value for name, value in super().__getstate__().items() if name != "_calibrators"}
        if fitted := state.get("calibrator_"):
            state["calibrator_"] = [*map(_plain, fitted)] if isinstance(fitted, list) else _plain(fitted)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if plain := state.get("calibrator_"):
            metric = specs.metric(state["metric"])
            fitted = (
                [_restored(x, metric) for x in plain] if isinstance(plain, list) else _restored(plain, metric)
            )
            state = state | {"calibrator_": fitted}
        super().__setstate__(state)

    def _features(self, X: Any, y: Any) -> Any:
        """`X`, in a form whose rows can be picked."""
        for estimator in self._estimators() or [self.estimator]:
            _require_regressor(estimator)
        names = self._given_names()
        if names and (
            len(names) < len(self.estimator)
            or any("__" in x or x in self.get_params(deep=False) for x in names)
        ):
            raise InputError(
                "The estimators' names must differ from each other and from the parameters, and hold no '__'."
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
        bare = object.__new__(type(self))  # a copy would write and read its calibrators
        bare.__dict__ = vars(self) | {"estimator": None}
        twin: Self = BaseEstimator.__sklearn_clone__(bare)
        twin.estimator = fresh(self.estimator)
        return twin


def _plain(calibrator: Calibrator) -> dict[str, Any]:
    rows = {name: getattr(calibrator, name) for name in ("held_out", "baseline", "tested")}
    return {"text": storage.to_text([calibrator.saved]), "rows": rows}


def _restored(plain: dict[str, Any], metric: Metric) -> Calibrator:
    """A file cannot hold a metric that is a Python function, so the wrapper's own takes its place."""
    (saved,), _ = storage.from_text(plain["text"], "The pickled calibrator")
    return Calibrator(
        *saved._replace(metric=metric if saved.metric.loss.is_opaque else saved.metric), **plain["rows"]
    )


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
