"""Columns that name or order rows: groups, categories and time."""

import datetime
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import InputError
from bestpoint.inputs.columns import Ints, Mask, is_missing


@dataclass(frozen=True)
class Labels:
    """A column as codes into its distinct values, in no set order. A missing value is `None`."""

    codes: Ints
    values: list[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Labels":
        return Labels(self.codes[rows], self.values)

    @property
    def texts(self) -> list[str | None]:
        """One spelling for each value, so that 7, 7.0 and "7" are one store wherever it is read."""
        return [value if value is None or type(value) is str else _spell(value) for value in self.values]


def labels(column: Any, name: str) -> Labels:
    if isinstance(column, Labels):
        return column
    if getattr(column, "ndim", 1) != 1:
        raise InputError(f"{name} must be one column, but has shape {column.shape}.")
    try:
        codes, values = _factorise(column)
    except TypeError as error:
        raise InputError(f"{name} must hold one plain value for each row: {error}.") from error
    found = Labels(codes.astype(np.intp, copy=False), values)
    if set(map(type, values)) in ({str}, {int}):
        return found
    found = Labels(found.codes, [None if is_missing(item) else item for item in values])
    spellings, distinct = _factorise(found.texts)
    if len(distinct) == len(values):
        return found
    firsts = np.unique(spellings, return_index=True)[1]
    return Labels(spellings[found.codes], [found.values[first] for first in firsts])


def cross(columns: Sequence[Labels]) -> tuple[Ints, Ints]:
    """Number the combinations that occur from 0 up. Returns each row's number, and a row for each number."""
    codes, count = np.zeros(len(columns[0]), dtype=np.intp), 1
    for column in columns:
        codes, distinct = dense(codes * len(column.values) + column.codes if count > 1 else column.codes)
        count = len(distinct)
    examples = np.empty(count, dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return codes, examples


def dense(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Codes from 0 up, and the sorted distinct values. Compact integers need no sort."""
    if values.dtype.kind == "i" and len(values) and int(values.max()) - int(values.min()) < 4 * len(values):
        lowest = values.min()
        offsets = np.subtract(values, lowest, dtype=np.intp)
        present = np.bincount(offsets) > 0
        return (present.cumsum() - 1)[offsets], np.flatnonzero(present) + lowest
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, distinct


def _factorise(column: Any) -> tuple[NDArray[Any], list[Any]]:
    if hasattr(column, "factorize"):
        codes, distinct = column.factorize(use_na_sentinel=False)
        return codes, distinct.tolist()
    if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        import polars as pl

        series = pl.Series(column)
        if series.dtype.is_integer() and not series.has_nulls():
            return _factorise(series.to_numpy())
        distinct = series.unique(maintain_order=True)
        positions = pl.int_range(len(distinct), eager=True)
        return series.replace_strict(distinct, positions).to_numpy(), distinct.to_list()
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiubmM":
        codes, distinct = dense(column)
        return codes, (
            distinct.astype(f"{column.dtype.kind}8[us]") if column.dtype.kind in "mM" else distinct
        ).tolist()
    items = column.tolist() if isinstance(column, np.ndarray) else column
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.intp), list(seen)


def _spell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, numbers.Real) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    if isinstance(value, datetime.timedelta):
        return f"{_spell(value.total_seconds())} s"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)
