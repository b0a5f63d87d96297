"""Out-of-fold predictions with any splitter, including those that `cross_val_predict` rejects."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import KFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, floats
from bestpoint.learners.wrapping import fresh, take, take_options

Split = tuple[Ints, Ints]


class OutOfFold(NamedTuple):
    """The `rows` that some fold tested, each with its prediction from the last such fold."""

    rows: Ints
    predictions: Floats
    models: list[Any]


def splits(cv: Any, X: Any, y: Floats, options: Mapping[str, Any]) -> list[Split]:
    """A number of folds means shuffled ones: on sorted rows, plain KFold would test only extrapolation."""
    if cv is None or isinstance(cv, Integral):
        if options.get("groups") is not None:
            raise InputError("groups needs a splitter that keeps them apart, such as cv=GroupKFold().")
        cv = KFold(5 if cv is None else cv, shuffle=True, random_state=0)
    rows = np.arange(len(y))
    found = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, y, **options)]
    if not found or any(np.isin(test, train).any() for train, test in found):
        raise InputError("cv must give at least one split, and no split may test a row that it trains on.")
    return found


def goes_forward(splits: list[Split]) -> bool:
    return all(train.max() < test.min() for train, test in splits)


def out_of_fold(
    estimator: Any, X: Any, y: Floats, splits: list[Split], options: Mapping[str, Any], n_jobs: int | None
) -> OutOfFold:
    def fit_fold(train: Ints, test: Ints) -> tuple[Any, Floats]:
        model = fresh(estimator).fit(take(X, train), y[train], **take_options(X, options, train))
        return model, predictions_of(model, take(X, test))

    fitted = Parallel(n_jobs=n_jobs)(delayed(fit_fold)(*split) for split in splits)
    predictions = np.empty(len(y))
    for (_, test), (_, predicted) in zip(splits, fitted, strict=True):
        predictions[test] = predicted
    rows = np.unique(np.concatenate([test for _, test in splits]))
    return OutOfFold(rows, predictions[rows], [model for model, _ in fitted])


def predictions_of(model: Any, X: Any) -> Floats:
    return floats(model.predict(X), "The estimator's prediction")


def weight_parameter(estimator: Any) -> str | None:
    """The name under which sample weights reach the learner while metadata routing is off, if they can."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, TransformedTargetRegressor):
        return "sample_weight" if estimator.regressor is None else weight_parameter(estimator.regressor)
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return weight_parameter(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
