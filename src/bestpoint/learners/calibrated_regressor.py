"""Train regressors as usual, and calibrate them on out-of-fold predictions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from bestpoint.calibration import Calibrator, calibrate
from bestpoint.calibration.arguments import check_options
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, feature_kind, labels, select
from bestpoint.inputs.types import Column, Columns, Method, RaiseOrSkip, Regressor, Values
from bestpoint.learners import folds
from bestpoint.learners.composites import is_routing_on, require_prepared_validation, weight_parameters
from bestpoint.learners.features import feature_columns, without_frames
from bestpoint.learners.fit_params import take, weights_among
from bestpoint.learners.task import Task, learnable_metric
from bestpoint.learners.wrapping import Wrapper, fresh, targets
from bestpoint.metrics import MetricLike


class CalibratedRegressor(Wrapper):
    """Any regressor, trained as usual and then calibrated for a metric on its out-of-fold predictions.

    Parameters
    ----------
    estimator : regressor or list of regressors
        Several are blended. Give them as (name, regressor) pairs to reach them with `set_params`. A
        `FrozenEstimator` is not trained again, so fit on rows that it has not seen.
    metric : str, Metric or callable
        What the predictions should be best for.
    cv : int, splitter or list of splits
        A number means random folds that keep the repeats of one outcome together or, with `time` or
        `issued`, blocks that go forward.
    method, max_bias, bounds, zeros
        As for `bestpoint.calibrate`.
    features : bool or list of str
        Whether the correction may depend on `X`, or the columns that it may use.
    ensemble : bool
        Average the folds' models in place of training one on all rows.
    n_jobs : int, optional
        Folds to train at once.

    Attributes
    ----------
    estimators_ : list of regressors
        The trained models, in the order given. With `ensemble`, each has one for every fold.
    estimator_ : regressor
        The first of those.
    calibrator_ : Calibrator or list of Calibrator
        It prints the gain and its cost. With several targets there is one for each.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> model = CalibratedRegressor(DummyRegressor(strategy="constant", constant=2), "mape", method="scale")
    >>> model.fit([[0], [1], [2]], [1, 4, 8]).predict([[3]])
    array([1.])
    >>> model.calibrator("mae").predict([2])
    array([4.])
    """

    __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012

    def __init__(
        self,
        estimator: Regressor | Sequence[Regressor] | Sequence[tuple[str, Regressor]],
        metric: MetricLike = "mape",
        *,
        cv: int | BaseCrossValidator | Iterable[tuple[Values, Values]] = 5,
        method: Method = "auto",
        features: bool | Sequence[str] = True,
        ensemble: bool = False,
        max_bias: float | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        zeros: RaiseOrSkip = "raise",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.cv = cv
        self.method = method
        self.features = features
        self.ensemble = ensemble
        self.max_bias = max_bias
        self.bounds = bounds
        self.zeros = zeros
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Columns,
        y: Values,
        sample_weight: Values | None = None,
        *,
        time: Column | None = None,
        issued: Column | None = None,
        **params: object,
    ) -> Self:
        """Train the estimator on each fold and on all rows, and calibrate it.

        Parameters
        ----------
        X : array, frame or whatever else the estimator takes
        y : array of shape (n,) or (n, targets)
        sample_weight : array of shape (n,), optional
            For the calibration, and for each stage of the estimator that takes weights.
        time, issued : array of shape (n,) or the name of a column of X, optional
            The period that each row is about, and when it was forecast, as for `bestpoint.calibrate`.
        **params
            `groups` goes to the splitter, and the others to the estimator's `fit`. The calibrator keeps the
            same rows together as the splitter does.

        Returns
        -------
        self
        """
        X, y, w = self._features(X, y), targets(y), weights_among(sample_weight, params)
        for target in np.atleast_2d(y.T):  # refuse what calibration would, before any training is spent
            Task.of(self.metric, target, w, self.zeros)
        check_options(self.method, self._columns(X) is not None, self.max_bias)
        given = {"time": time, "issued": issued}
        self._clock_names = {role: name for role, name in given.items() if isinstance(name, str)}
        self._row_shape, clocks = y.shape[1:], _clock_columns(X, given)
        estimators = self._named_estimators()

        if all(isinstance(estimator, FrozenEstimator) for estimator in estimators.values()):
            self._models = {name: [estimator] for name, estimator in estimators.items()}
            rows, predictions, together = np.arange(len(y)), self._raw_predictions(X), params.get("groups")
        else:
            for_fit, for_split = self._route(w, params)
            splits = folds.splits(self.cv, X, y, clocks, for_split)
            self._models, rows, predictions = {}, folds.tested_rows(splits), {}
            for name, estimator in estimators.items():
                held = folds.out_of_fold(estimator, X, y, splits, for_fit[name], self.n_jobs)
                self._models[name] = (
                    held.models if self.ensemble else [fresh(estimator).fit(X, y, **for_fit[name])]
                )
                predictions[name] = held.predictions
            together = folds.kept_together(self.cv, splits, for_split.get("groups"), len(y))
            if not clocks and folds.goes_forward(splits) and len(rows) > 1:
                clocks = {"time": np.arange(len(y))}

        self._held_targets = y[rows]
        self._held_predictions = {name: column[rows] for name, column in predictions.items()}
        self._held_columns = {role: _plain_clock(take(column, rows)) for role, column in clocks.items()}
        features = self._columns(take(X, rows))
        self._held_columns |= {
            "X": features and {name: without_frames(column, name) for name, column in features.items()},
            "sample_weight": None if w is None else w[rows],
            "keep_together": None if together is None else labels(together, "groups").codes[rows],
        }
        self._calibrators: dict[MetricLike, list[Calibrator]] = {}
        self.estimators_ = [model for models in self._models.values() for model in models]
        self.calibrator_ = self.calibrator(self.metric)
        return self

    def predict(
        self,
        X: Columns,
        metric: MetricLike | None = None,
        *,
        time: Column | None = None,
        issued: Column | None = None,
    ) -> Floats:
        """The best predictions for the fitted metric, or for another with no further training.

        Parameters
        ----------
        X : array, frame or whatever else the estimator takes
        metric : str, Metric or callable, optional
        time, issued : array of shape (n,) or the name of a column of X, optional
            Columns that `fit` was given by name are read without being named again.

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
        """
        check_is_fitted(self)
        chosen = self.calibrator_ if metric is None else self.calibrator(metric)
        given = {role: column for role, column in (("time", time), ("issued", issued)) if column is not None}
        raw, clocks = self._raw_predictions(X), _clock_columns(X, self._clock_names | given)
        calibrated = [
            calibrator.predict(
                _of_target(raw, target), X=self._columns(X) if calibrator.columns.features else None, **clocks
            )
            for target, calibrator in enumerate(chosen if isinstance(chosen, list) else [chosen])
        ]
        return np.column_stack(calibrated) if self._row_shape else calibrated[0]

    def calibrator(self, metric: MetricLike) -> Calibrator | list[Calibrator]:
        """The calibrator for any metric, fitted on first use from the stored out-of-fold predictions.

        Parameters
        ----------
        metric : str, Metric or callable

        Returns
        -------
        Calibrator, or with several targets a list of them
        """
        check_is_fitted(self)
        judged = learnable_metric(metric)
        key = metric if callable(metric) else judged  # a function makes a new Metric each time
        if not hasattr(self, "_calibrators"):  # a pickle holds only the fitted metric's
            self._calibrators = {}
        if key not in self._calibrators:
            options: dict[str, Any] = {
                "method": self.method,
                "max_bias": self.max_bias,
                "bounds": self.bounds,
                "zeros": self.zeros,
                "trailing_zeros": "keep",
            } | self._held_columns
            self._calibrators[key] = [
                calibrate(y, _of_target(self._held_predictions, target), judged, **options)
                for target, y in enumerate(np.atleast_2d(self._held_targets.T))
            ]
        return self._calibrators[key] if self._row_shape else self._calibrators[key][0]

    @property
    def estimator_(self) -> Any:
        return self.estimators_[0]

    def get_metadata_routing(self) -> Any:
        """The router by which scikit-learn passes on what the estimators and the splitter request."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        trained = {
            name: estimator
            for name, estimator in self._named_estimators().items()
            if not isinstance(estimator, FrozenEstimator)
        }
        router.add(**trained, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        return router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = all(
            get_tags(part).target_tags.multi_output for part in self._estimators()
        )
        return tags

    def _named_estimators(self) -> dict[str, Any]:
        """The names by which the calibrator's report speaks of them."""
        if given := self._given_names():
            return given
        names = [type(_learner(estimator)).__name__ for estimator in self._estimators()]
        if len(set(names)) < len(names):
            names = [f"{name} {position}" for position, name in enumerate(names, 1)]
        return dict(zip(names, self._estimators(), strict=True))

    def _raw_predictions(self, X: Any) -> dict[str, Floats]:
        return {
            name: np.mean([folds.predictions_of(model, X, self._row_shape) for model in models], axis=0)
            for name, models in self._models.items()
        }

    def _route(self, w: Floats | None, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments for each estimator's `fit` by its name, and those for the splitter's `split`."""
        estimators = self._named_estimators()
        for_fit: dict[str, dict[str, Any]]
        if is_routing_on():
            routed = process_routing(self, "fit", **params, **({} if w is None else {"sample_weight": w}))
            for_fit = {name: routed[name].fit if name in routed else {} for name in estimators}
            for_split = routed.splitter.split
        else:
            for_split = {"groups": params.pop("groups")} if "groups" in params else {}
            for_fit = {
                name: params | ({} if w is None else dict.fromkeys(weight_parameters(estimator), w))
                for name, estimator in estimators.items()
            }
        for name, estimator in estimators.items():
            require_prepared_validation(estimator, for_fit[name], transforms=is_routing_on())
        return for_fit, for_split

    def _columns(self, X: Any) -> dict[str, Any] | None:
        wanted = self.features is not False and self.method in ("auto", "features")
        return feature_columns(X, None if self.features is True else self.features) if wanted else None


def _learner(estimator: Any) -> Any:
    """The model at the end of a pipeline, or inside a `FrozenEstimator`."""
    if isinstance(estimator, FrozenEstimator):
        return _learner(estimator.estimator)
    return _learner(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _plain_clock(column: Any) -> Any:
    """As an array, unless that would lose an order of categories or a time zone."""
    values = np.asarray(column)
    return column if values.dtype == object or feature_kind(column, "time") == "text" else values


def _clock_columns(X: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    columns = {
        role: select(X, column) if isinstance(column, str) else column
        for role, column in given.items()
        if column is not None
    }
    for role, column in columns.items():
        if len(column) != (rows := X.shape[0] if hasattr(X, "shape") else len(X)):
            raise InputError(
                f"X has {rows:,} rows but {role} has {len(column):,}. Give one value for each row."
            )
    return columns


def _of_target(predictions: Mapping[str, Floats], target: int) -> Any:
    """One model's column, or several by name."""
    columns = {
        name: values if values.ndim == 1 else values[:, target] for name, values in predictions.items()
    }
    return columns if len(columns) > 1 else next(iter(columns.values()))
