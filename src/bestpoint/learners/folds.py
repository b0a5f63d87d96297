"""Out-of-fold predictions with any splitter, including those that `cross_val_predict` rejects."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import KFold, check_cv
from sklearn.utils.parallel import Parallel, delayed

from bestpoint.calibration.pipeline import BATCHES
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, floats, labels
from bestpoint.learners.features import row_codes
from bestpoint.learners.fit_params import take, take_params
from bestpoint.learners.wrapping import fresh
from bestpoint.metrics import specs
from bestpoint.observations import Request, read_observations
from bestpoint.validation import Split, Validation

FOLDS = 5


class OutOfFold(NamedTuple):
    """Each fold's model, and each row's prediction from the last fold that tested it."""

    predictions: Floats
    models: list[Any]


def splits(cv: Any, X: Any, y: Floats, clocks: Mapping[str, Any], params: Mapping[str, Any]) -> list[Split]:
    """A splitter's splits. A number of them are random and keep repeats together, or go forward in time."""
    if cv is None or isinstance(cv, Integral):
        if params.get("groups") is not None:
            raise InputError("groups needs a splitter that keeps them apart, such as cv=GroupKFold().")
        return _validation_splits(FOLDS if cv is None else int(cv), X, y, clocks)
    rows = np.arange(len(y))
    found = [Split(rows[train], rows[test]) for train, test in check_cv(cv).split(X, y, **params)]
    if not found or any(np.isin(test, train).any() for train, test in found):
        raise InputError("cv must give at least one split, and no split may test a row that it trains on.")
    return found


def _validation_splits(count: int, X: Any, y: Floats, clocks: Mapping[str, Any]) -> list[Split]:
    if count < 2:
        raise InputError(f"cv must be 2 or more, not {count}.")
    # No model has predicted yet, so the features stand in: equal features would get equal predictions.
    request = Request(y if y.ndim == 1 else y[:, 0], row_codes(X), **clocks)
    found = Validation.of(read_observations(specs.metric("mse"), request)).splits(count)
    if not found:
        cause = "no row was issued after another's actual was known" if clocks else "they are one outcome"
        raise InputError(f"The rows cannot be split (n_samples={len(y)}): {cause}.")
    return found


def kept_together(cv: Any, splits: list[Split], groups: Any, count: int) -> Ints | None:
    """A label for each of `count` rows, such that the splits kept each label's rows on one side.

    None where the splits are random, as the calibrator's own are, or go forward. Where they are very few or
    plain blocks, the labels are runs of neighbouring rows.
    """
    if groups is not None:
        codes = labels(groups, "groups").codes
        if not any(np.isin(codes[test], codes[train]).any() for train, test in splits):
            return codes
    is_random = cv is None or isinstance(cv, Integral) or getattr(cv, "shuffle", False)
    is_tested_again = sum(len(test) for _, test in splits) > len(tested_rows(splits))
    if is_random or is_tested_again or len(splits) == 1 or goes_forward(splits):
        return None
    if type(cv) is KFold or len(splits) < FOLDS - 1:  # so few labels could not show a gain
        return np.arange(count) * BATCHES // count
    found = np.zeros(count, dtype=np.intp)
    for number, (_, test) in enumerate(splits):
        found[test] = number
    return found


def tested_rows(splits: list[Split]) -> Ints:
    return np.unique(np.concatenate([test for _, test in splits]))


def goes_forward(splits: list[Split]) -> bool:
    return all(train.max() < test.min() for train, test in splits)


def out_of_fold(
    estimator: Any, X: Any, y: Floats, splits: list[Split], params: Mapping[str, Any], n_jobs: int | None
) -> OutOfFold:
    def fit_fold(train: Ints, test: Ints) -> tuple[Any, Floats]:
        model = fresh(estimator).fit(take(X, train), y[train], **take_params(params, len(y), train))
        return model, predictions_of(model, take(X, test), y.shape[1:])

    fitted = Parallel(n_jobs=n_jobs)(delayed(fit_fold)(*split) for split in splits)
    predictions = np.full(y.shape, np.nan)
    for (_, test), (_, predicted) in zip(splits, fitted, strict=True):
        predictions[test] = predicted
    return OutOfFold(predictions, [model for model, _ in fitted])


def predictions_of(model: Any, X: Any, row_shape: tuple[int, ...]) -> Floats:
    """`row_shape` is empty for one target, and holds their count for several."""
    found = floats(model.predict(X), "The estimator's prediction", flat=not row_shape)
    if found.shape[1:] != row_shape:
        raise InputError(f"y has {row_shape[0]} columns, but the estimator predicts the shape {found.shape}.")
    return found
