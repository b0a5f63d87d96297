"""The further arguments of `fit`: which hold a value for each row, which hold weights or validation rows."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.utils import indexable

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, floats

VALIDATION_PAIRS = ("eval_set",)
VALIDATION_FEATURES = ("eval_X", "X_val")
VALIDATION_TARGETS = ("eval_y", "y_val")


def take(X: Any, rows: Ints) -> Any:
    """Rows by position, from a frame of any library, an array, a sparse matrix or a list."""
    (X,) = indexable(X)
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, list | tuple | range):
        return [X[row] for row in rows]
    return X.take(rows) if type(X).__module__.startswith("pyarrow") else X[rows]


def take_params(params: Mapping[str, Any], count: int, rows: Ints) -> dict[str, Any]:
    """`params` with `rows` picked from those that have a value for each of `count` training rows."""

    def has_rows(name: str, value: Any) -> bool:
        if isinstance(value, str | Mapping) or is_about_validation(name):
            return False
        if hasattr(value, "shape"):
            return tuple(value.shape[:1]) == (count,)
        return hasattr(value, "__len__") and len(value) == count

    return {name: take(value, rows) if has_rows(name, value) else value for name, value in params.items()}


def own_name(name: str) -> str:
    """A parameter's name without the steps of the pipelines that lead to it."""
    return name.rpartition("__")[2]


def is_about_validation(name: str) -> bool:
    return "eval" in own_name(name).split("_") or name.endswith("_val")


def holds_validation_features(name: str) -> bool:
    return own_name(name) in VALIDATION_PAIRS + VALIDATION_FEATURES


def map_validation(
    name: str, value: Any, on_X: Callable[[Any], Any] = lambda X: X, on_y: Callable[[Any], Any] = lambda y: y
) -> Any:
    """A parameter's value, with any validation features and targets that it holds passed through these."""

    def on_pair(pair: Any) -> tuple[Any, Any]:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"{name} must hold (X, y) pairs here, not a {type(pair).__name__}.")
        return on_X(pair[0]), on_y(pair[1])

    if value is None or own_name(name) not in VALIDATION_PAIRS + VALIDATION_FEATURES + VALIDATION_TARGETS:
        return value
    if own_name(name) in VALIDATION_PAIRS:
        return [*map(on_pair, value)] if isinstance(value, list) else on_pair(value)
    convert = on_X if own_name(name) in VALIDATION_FEATURES else on_y
    return tuple(map(convert, value)) if isinstance(value, tuple) else convert(value)


def weights_among(sample_weight: Any, params: Mapping[str, Any]) -> Floats | None:
    """The rows' weights, whether they are given to the wrapper or addressed to a step of a pipeline."""
    named = {"sample_weight": sample_weight} | {
        name: value for name, value in params.items() if own_name(name) == "sample_weight"
    }
    given = {name: floats(value, name) for name, value in named.items() if value is not None}
    first = next(iter(given.values()), None)
    if not all(np.array_equal(first, other, equal_nan=True) for other in given.values()):  # type: ignore[arg-type]
        raise InputError(f"{' and '.join(given)} differ. Give one sample_weight, which goes to every stage.")
    return first
