"""Forecasts that came in a pandas or xarray object, whose labels say what belongs to which."""

from typing import Any

from bestpoint.errors import InputError
from bestpoint.inputs import require_aligned


def is_xarray(values: Any) -> bool:
    return hasattr(values, "isel") and hasattr(values, "get_axis_num")


def with_last_dimension(values: Any, name: str) -> Any:
    """`values` with the dimension `name` last, if it is an xarray that has one."""
    return values.transpose(..., name) if is_xarray(values) and name in values.dims else values


def labels_without(values: Any, axis: int) -> Any:
    """An object with the labels of all the other axes of `values`, or None if it has none."""
    if is_xarray(values):
        return values.isel({values.dims[axis]: 0}, drop=True)
    if hasattr(values, "iloc") and values.ndim == 2:
        return values.iloc[:, 0] if axis % 2 else values.iloc[0]
    return None


def paired_with(labels: Any, given: Any, name: str) -> Any:
    """`given` with its axes in the order of `labels`. Labels that disagree are refused."""
    if is_xarray(labels) and is_xarray(given):
        import xarray

        if others := set(given.dims) - set(labels.dims):
            raise InputError(f"{name} has the dimension {min(map(str, others))!r}, and the forecasts do not.")
        try:
            xarray.align(labels, given, join="exact", copy=False)
        except ValueError:
            raise InputError(
                f"The forecasts and {name} have different coordinates, so they could pair by label or by "
                "position. Use .reindex_like() to pair by label, or .to_numpy() to pair by position."
            ) from None
        return given.broadcast_like(labels).transpose(*labels.dims)
    if hasattr(labels, "iloc") and hasattr(given, "iloc"):
        require_aligned({"The forecasts": labels, name: given})
    return given
