"""Turn lists, arrays, series and frames into NumPy columns."""

import sys
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import InputError, RowError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def numbers(values: Any, name: str, *, flat: bool = True) -> NDArray[Any]:
    """`values` as a numeric array with NaN where one is missing. Narrow types stay, to spare a copy."""
    if isinstance(values, str):
        raise InputError(f"{name} is the text {values!r}. To name a column, pass its frame as data=.")
    try:
        array = np.asarray(unwrap_tensor(values))
    except ValueError as error:
        raise InputError(f"{name} has rows of unequal length.") from error
    if array is not values and type(values).__module__.startswith("numpy.ma") and np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    if flat and array.ndim != 1:
        if array.ndim != 2 or array.shape[1] != 1:
            found = f"shape {array.shape}" if array.ndim else f"a single {type(values).__name__}"
            raise InputError(f"{name} must be one column of numbers, but is {found}.")
        array = array[:, 0]
    return array if array.dtype.kind in "fiub" else _from_objects(array, name)


def floats(values: Any, name: str, *, flat: bool = True) -> Floats:
    return numbers(values, name, flat=flat).astype(np.float64, copy=False)


def unwrap_tensor(values: Any) -> Any:
    """A torch tensor, or a list of them, as NumPy's, whatever its device, precision or gradient."""
    if isinstance(values, list | tuple) and values and _is_instance(values[0], "torch", "Tensor"):
        return [np.asarray(unwrap_tensor(item))[()] for item in values]
    if not _is_instance(values, "torch", "Tensor"):
        return values
    is_narrow = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16 or float8
    return (values.float() if is_narrow else values).numpy(force=True)


def is_missing(item: object) -> bool:
    return item is None or (item != item) is True or type(item).__name__ in ("NAType", "NaTType")


def _from_objects(array: NDArray[Any], name: str) -> Floats:
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float64):  # JAX's bfloat16 and its like
        return array.astype(np.float64)
    if array.dtype.kind not in "OUST":
        raise InputError(f"{name} must hold real numbers, but holds {array.dtype}.")
    items = [np.nan if is_missing(item) else item for item in array.ravel().tolist()]
    strays = [row for row, item in enumerate(items) if not hasattr(item, "__float__")]
    if strays:
        problem = f"is not a number (such as {items[strays[0]]!r})"
        raise RowError(name, problem, len(strays), strays[0], "Convert it to numbers first.")
    try:
        return np.array(items, dtype=np.float64).reshape(array.shape)
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{name} must be one column of real numbers: {error}.") from error


def require_aligned(columns: Mapping[str, Any]) -> None:
    """Refuse columns whose rows do not pair up: other lengths, or other pandas or xarray indexes."""
    first, *others = columns
    for name in others:
        if not hasattr(columns[name], "__len__") or isinstance(columns[name], str):
            raise InputError(
                f"{name} must hold one value for each row. To name a column, pass its frame as data=."
            )
        if len(columns[name]) != len(columns[first]):
            sizes = f"{first} has {len(columns[first]):,} rows but {name} has {len(columns[name]):,}"
            raise InputError(f"{sizes}. Give one value for each row.")
    if all(type(column) is np.ndarray for column in columns.values()):
        return
    arrays = {name: column for name, column in columns.items() if _is_instance(column, "xarray", "DataArray")}
    _require_same_coordinates(arrays)
    indexes = {name: index for name, column in columns.items() if (index := _row_index(column)) is not None}
    for (name, index), (other, other_index) in pairwise(indexes.items()):
        if not index.equals(other_index):
            raise InputError(
                f"{name} and {other} have different indexes, so their rows could pair by label or by "
                "position. Use .reindex() to pair by label, or .to_numpy() to pair by position."
            )


def _is_instance(value: Any, library: str, *type_names: str) -> bool:
    """`isinstance` that imports nothing: a library that was never loaded has no instances."""
    return any(isinstance(value, getattr(sys.modules.get(library), name, ())) for name in type_names)


def _row_index(column: Any) -> Any:
    if _is_instance(column, "pandas", "Series", "DataFrame"):
        return column.index
    return column.indexes.get(column.dims[0]) if _is_instance(column, "xarray", "DataArray") else None


def _require_same_coordinates(arrays: Mapping[str, Any]) -> None:
    """Arrays of xarray must have their rows along one dimension, and agree on every dimension they share."""
    for (name, array), (other, other_array) in combinations(arrays.items(), 2):
        shared = [dim for dim in array.dims if dim in other_array.dims]
        if array.dims[0] != other_array.dims[0] or shared != [
            dim for dim in other_array.dims if dim in shared
        ]:
            raise InputError(
                f"{name} has the dimensions {array.dims} but {other} has {other_array.dims}. "
                "Use .transpose() or .rename() to pair them, or .to_numpy() to pair by position."
            )
        for dim in shared:
            index, other_index = array.indexes.get(dim), other_array.indexes.get(dim)
            if index is not None and other_index is not None and not index.equals(other_index):
                raise InputError(
                    f"{name} and {other} have different indexes along {dim!r}, so their values could pair by "
                    "label or by position. Use .reindex_like() to pair by label, or .to_numpy() to pair by "
                    "position."
                )


def require_column(name: object, known: list[Any]) -> None:
    if not isinstance(name, str | int):
        raise InputError(f"With data=, give column names, not a {type(name).__name__}.")
    if name not in known:
        near = get_close_matches(str(name), [str(column) for column in known], n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {known[:20]}."
        raise InputError(f"There is no column {name!r}. {hint}")


def select(data: Any, column: Any) -> Any:
    """The named column of an in-memory frame; or `column` itself where there is no frame."""
    if data is None or column is None:
        return column
    columns = _columns_of(data)
    if columns is None:
        raise InputError(f"data must be a dataframe held in memory, not a {type(data).__name__}.")
    column = str(column) if isinstance(column, int) and column not in columns else column
    require_column(column, list(columns))
    return columns[column]


def table(values: Any, stem: str, data: Any = None) -> dict[str, Any]:
    """One or several columns by name. Those with no name are called `stem`, or `stem`0, `stem`1 and so on."""
    if values is None:
        return {}
    if data is not None:
        names = values if isinstance(values, list | tuple) else [values]
        return {str(name): select(data, name) for name in names}
    columns = _columns_of(values)
    if columns is not None:
        return {str(name): column for name, column in columns.items()}
    if isinstance(values, str) or not hasattr(values, "__len__") or hasattr(values, "toarray"):
        raise InputError(f"{stem} must be dense columns of values, or column names together with data=.")
    values = unwrap_tensor(values)
    if isinstance(values, list | tuple):
        if values and (
            hasattr(values[0], "to_numpy") or (stem == "group" and isinstance(values[0], np.ndarray))
        ):
            names = [_own_name(column) or f"{stem}{position}" for position, column in enumerate(values)]
            if len(set(names)) < len(names):
                raise InputError(f"Two of the columns {names} have the same name.")
            return dict(zip(names, values, strict=True))
        values = np.array(values, dtype=object)
    if getattr(values, "ndim", 1) == 2:
        return {f"{stem}{position}": column for position, column in enumerate(values.T)}
    return {_own_name(values) or stem: values}


def are_unnamed(names: Collection[str], stem: str) -> bool:
    """Whether these are the names that `table` gives to columns with none."""
    return list(names) in ([stem], [f"{stem}{position}" for position in range(len(names))])


def _own_name(column: Any) -> str | None:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else None


def _columns_of(frame: Any) -> Mapping[Any, Any] | None:
    if isinstance(frame, Mapping):
        return frame
    import narwhals.stable.v2 as nw

    try:
        wrapped = nw.from_native(frame, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"The frame has columns with the same name. {error}") from error
    if not isinstance(wrapped, nw.DataFrame):
        return None
    return {str(column.name): column.to_native() for column in wrapped.iter_columns()}
