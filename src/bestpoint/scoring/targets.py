"""Split several targets into pairs of columns, as scikit-learn does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.inputs import numbers, require_aligned, table


def split_targets(y_true: Any, y_pred: Any, data: Any) -> dict[str, tuple[Any, Any]]:
    """Each target's actuals and predictions under its name. Empty unless `y_true` holds several."""
    if data is not None:
        if not isinstance(y_true, list | tuple):
            return {}
        actuals = list(y_true)
        predictions = list(y_pred) if isinstance(y_pred, list | tuple) else [y_pred]
        names = list(map(str, actuals))
    elif _is_wide(y_true):
        names, actuals = _split(y_true, "y_true")
        others, predictions = _split(y_pred, "y_pred") if _is_wide(y_pred) else ([], [y_pred])
        require_aligned({"y_true": y_true, "y_pred": y_pred})
        if hasattr(y_true, "columns") and hasattr(y_pred, "columns") and _is_reordered(names, others):
            raise InputError(
                f"y_true has the columns {names} and y_pred {others}, so they could pair by name or by "
                "position. Put them in the same order."
            )
    else:
        return {}
    if not actuals or len(actuals) != len(predictions) or len(set(names)) < len(names):
        raise InputError(
            f"y_true has {len(set(names))} different columns and y_pred has {len(predictions)}. "
            "Give one column of predictions for each target."
        )
    return dict(zip(names, zip(actuals, predictions, strict=True), strict=True))


@contextmanager
def naming_target(name: str) -> Iterator[None]:
    """Say which target a refusal is about, where it names only the argument."""
    try:
        yield
    except RowError as error:
        if error.column not in ("y_true", "y_pred"):
            raise
        raise RowError(f"{error.column} (target {name})", *error.args[1:]) from None


def _is_wide(values: Any) -> bool:
    if isinstance(values, list | tuple):
        shape = (len(values), *np.shape(values[0])) if values and hasattr(values[0], "__len__") else ()
    else:
        shape = getattr(values, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def _split(values: Any, argument: str) -> tuple[list[str], list[Any]]:
    if hasattr(values, "columns"):
        columns = table(values, argument)
        return list(columns), list(columns.values())
    array = numbers(values, argument, flat=False)
    return list(map(str, range(array.shape[1]))), list(array.T)


def _is_reordered(names: list[str], others: list[str]) -> bool:
    return any(name != other and name in others for name, other in zip(names, others, strict=False))
