"""What calibration can read from a regressor's features, which may be of any type."""

from collections.abc import Hashable
from typing import Any

import joblib
import numpy as np

from bestpoint.inputs import Ints, feature_kind, labels, read_feature, table
from bestpoint.inputs.labels import dense


def feature_columns(X: Any, names: Any = None) -> dict[str, Any] | None:
    """The columns that a calibrator can read. Sparse matrices, texts and images are left to the estimator."""
    if hasattr(X, "toarray"):
        return None
    X = X if hasattr(X, "columns") else np.asarray(X, dtype=object if isinstance(X, list) else None)
    if len(X.shape) != 2:
        return None
    columns = table(X, "x") if names is None else table(names, "x", table(X, "x"))
    return {name: _finite(column) for name, column in columns.items() if _is_plain(column)} or None


def without_frames(column: Any, name: str) -> Any:
    """The same feature in types that skops, which MLflow saves with, can hold."""
    kind = feature_kind(column, name)
    values: Any = read_feature(column, name, kind)
    return np.rint(values * 86_400e6).astype("M8[us]") if kind == "date" else values


def _is_plain(column: Any) -> bool:
    return all(isinstance(value, Hashable) for value in np.asarray(column[:100]))


def _finite(column: Any) -> Any:
    """Boosters accept infinite features. The calibrator reads them as gaps."""
    if np.asarray(column[:0]).dtype.kind != "f" or not np.isinf(values := np.asarray(column)).any():
        return column
    return np.where(np.isinf(values), np.nan, values)


def row_codes(X: Any) -> Ints:
    """Numbers that are equal for rows with equal features."""
    if hasattr(X, "toarray"):  # rows that differ have different random sums
        return dense(X @ np.random.default_rng(0).random(X.shape[1]))[0]
    columns = feature_columns(X)
    if columns is None:  # texts or images
        rows = X if isinstance(X, list) else np.asarray(X)
        return labels([row if isinstance(row, str) else joblib.hash(row) for row in rows], "X").codes
    codes = np.zeros(len(next(iter(columns.values()))), dtype=np.intp)
    for name, column in columns.items():
        values = np.asarray(column)
        own = dense(values)[0] if values.dtype.kind in "fiub" else labels(column, name).codes
        codes, distinct = dense(codes * (own.max() + 1) + own)
        if len(distinct) == len(codes):
            break
    return codes
