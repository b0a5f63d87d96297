"""Train a regressor as usual, and calibrate it on out-of-fold predictions."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from bestpoint.calibration import Calibrator, calibrate
from bestpoint.calibration.fitting import check_options
from bestpoint.inputs import Floats, floats
from bestpoint.learners import folds
from bestpoint.learners.evidence import feature_columns, merge_copies
from bestpoint.learners.task import Task
from bestpoint.learners.wrapping import Wrapper, fresh, take, targets
from bestpoint.metrics import MetricLike, specs


class CalibratedRegressor(Wrapper):
    """Any regressor, trained as usual and then calibrated for a metric on its out-of-fold predictions.

    `cv` is a number of shuffled folds, or any splitter. A `FrozenEstimator` is not trained again, so fit on
    rows that it has not seen. `features` lets the correction depend on `X`: True, False, or column names.
    `ensemble` averages the folds' models in place of training one on all rows. `method`, `max_bias` and
    `zeros` are those of `bestpoint.calibrate`.

    After `fit`, `estimator_` is the trained model, and `calibrator_` prints the gain and its cost.
    """

    def __init__(
        self,
        estimator: Any,
        metric: MetricLike = "mape",
        *,
        cv: Any = 5,
        method: str = "auto",
        features: bool | Sequence[str] = True,
        ensemble: bool = False,
        max_bias: float | None = None,
        zeros: str = "raise",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.cv = cv
        self.method = method
        self.features = features
        self.ensemble = ensemble
        self.max_bias = max_bias
        self.zeros = zeros
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """`groups` goes to the splitter, and other `params` to the estimator's `fit`."""
        X, y = self._features(X, y), targets(y)
        w = None if sample_weight is None else floats(sample_weight, "sample_weight")
        # Refuse what calibration would refuse before any training is spent.
        Task.of(self.metric, y, w, self.zeros)
        check_options(self.method, self._columns(X) is not None, self.max_bias)
        time = None
        if isinstance(self.estimator, FrozenEstimator):
            held = folds.OutOfFold(np.arange(len(y)), folds.predictions_of(self.estimator, X), [])
            self.estimators_ = [self.estimator]
        else:
            for_fit, for_split = self._route(w, params)
            splits = folds.splits(self.cv, X, y, for_split)
            held = folds.out_of_fold(self.estimator, X, y, splits, for_fit, self.n_jobs)
            time = held.rows if folds.goes_forward(splits) and len(held.rows) > 1 else None
            self.estimators_ = held.models if self.ensemble else [fresh(self.estimator).fit(X, y, **for_fit)]
        rows, p, weights = held.rows, held.predictions, None if w is None else w[held.rows]
        if time is None:
            firsts, weights = merge_copies(y[rows], p, weights)
            rows, p = rows[firsts], p[firsts]
        columns = self._columns(take(X, rows))
        self._evidence = {
            "y_true": y[rows],
            "y_pred": p,
            "X": columns,
            "time": time,
            "sample_weight": weights,
        }
        self._calibrators: dict[MetricLike, Calibrator] = {}
        self.calibrator_ = self.calibrator(self.metric)
        return self

    def predict(self, X: Any, metric: MetricLike | None = None) -> Floats:
        """The best predictions for the fitted metric, or for another `metric` with no further training."""
        check_is_fitted(self)
        calibrator = self.calibrator_ if metric is None else self.calibrator(metric)
        raw = np.mean([folds.predictions_of(model, X) for model in self.estimators_], axis=0)
        return calibrator.predict(raw, X=self._columns(X) if calibrator.columns.features else None)

    def calibrator(self, metric: MetricLike) -> Calibrator:
        """The calibrator for any metric, fitted on first use from the stored out-of-fold predictions."""
        check_is_fitted(self)
        key = metric if callable(metric) else specs.metric(metric)  # a function makes a new Metric each time
        if key not in self._calibrators:
            self._calibrators[key] = calibrate(
                metric=key, method=self.method, max_bias=self.max_bias, zeros=self.zeros, **self._evidence
            )
        return self._calibrators[key]

    @property
    def estimator_(self) -> Any:
        return self.estimators_[0]

    def get_metadata_routing(self) -> Any:
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if isinstance(self.estimator, FrozenEstimator):
            return router
        router.add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        return router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    def _route(self, w: Floats | None, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments for the estimator's `fit` and for the splitter's `split`."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params, **({} if w is None else {"sample_weight": w}))
            return routed.estimator.fit, routed.splitter.split
        for_split = {"groups": params.pop("groups")} if "groups" in params else {}
        name = None if w is None else folds.weight_parameter(self.estimator)
        return params | ({name: w} if name else {}), for_split

    def _columns(self, X: Any) -> dict[str, Any] | None:
        wanted = self.features is not False and self.method in ("auto", "features")
        return feature_columns(X, None if self.features is True else self.features) if wanted else None
