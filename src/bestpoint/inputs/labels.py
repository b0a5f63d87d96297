"""Columns that name rows: groups and categories."""

import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import InputError
from bestpoint.inputs.columns import Ints, Mask, is_missing, unwrap_tensor
from bestpoint.inputs.spelling import TRUTHS, kind_of, spell, standard_spelling


@dataclass(frozen=True)
class Labels:
    """A column as codes into its distinct values, in no set order. A missing value is `None`.

    Where equal values were written in several ways and merged, `as_written` is the column before that.
    `cache` holds what has been worked out from `values`, which every slice of the column shares.
    """

    codes: Ints
    values: list[Any]
    as_written: "Labels | None" = None
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.codes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def __getitem__(self, rows: Ints | Mask | slice) -> "Labels":
        as_written = None if self.as_written is None else self.as_written[rows]
        return replace(self, codes=self.codes[rows], as_written=as_written)

    @property
    def texts(self) -> list[str | None]:
        """Each value as it is shown and saved, so that 7, 7.0 and "7" all read "7"."""
        if "texts" not in self.cache:
            self.cache["texts"] = [
                value
                if value is None or type(value) is str
                else str(value)
                if type(value) is int
                else spell(value)
                for value in self.values
            ]
        return self.cache["texts"]  # type: ignore[no-any-return]

    @property
    def kind(self) -> str:
        """What the column holds: text, boolean, number, date, duration or bytes. A mix counts as text."""
        kinds = set(map(kind_of, set(map(type, self.values)) - {type(None)}))
        return kinds.pop() if len(kinds) == 1 else "text"


def labels(column: Any, name: str) -> Labels:
    """Read a column of any library. Equal values get one code, as `standard_spelling` tells them."""
    if isinstance(column, Labels):
        return column
    if getattr(column, "ndim", 1) != 1:
        raise InputError(f"{name} must be one column, but has shape {column.shape}.")
    try:
        codes, values = _factorise(unwrap_tensor(column))
    except TypeError as error:
        raise InputError(f"{name} must hold one plain value for each row: {error}.") from error
    codes = codes.astype(np.intp, copy=False)
    types = set(map(type, values))
    if types == {int} or (types == {str} and _is_standard_text(values)):
        return Labels(codes, values)
    found = Labels(codes, [_plain(value) for value in values])
    merged, distinct = _factorise(
        [None if item is None else standard_spelling(item) for item in found.values]
    )
    if len(distinct) == len(values):
        return found
    firsts = np.unique(merged, return_index=True)[1]
    return Labels(merged[codes], [found.values[first] for first in firsts], as_written=found)


def _is_standard_text(texts: list[str]) -> bool:
    return TRUTHS.keys().isdisjoint(texts) and unicodedata.is_normalized("NFC", "\n".join(texts))


def _plain(value: Any) -> Any:
    """Python's own type in place of NumPy's, and None for every kind of gap."""
    if isinstance(value, np.generic):
        value = _to_list(np.array([value]))[0]
    return None if is_missing(value) else value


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
    if str(getattr(column, "type", "")) == "month_day_nano_interval":  # from DuckDB; Polars refuses it
        return _factorise([span and _as_duration(*span) for span in column.to_pylist()])
    is_arrow = hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")
    if is_arrow and not hasattr(column, "dims"):  # xarray exports a table, with its coordinates
        import polars as pl

        series = column if isinstance(column, pl.Series) else pl.Series(column)
        if series.dtype.is_nested():
            raise TypeError(f"it holds {series.dtype}")
        if series.dtype.is_integer() and not series.has_nulls() and series.dtype != pl.Int128:
            return _factorise(series.to_numpy())
        rows = series.to_frame("label").with_row_index()
        firsts = rows.select(pl.col("index").first().over("label")).to_series().to_numpy()
        codes, examples = dense(firsts.astype(np.intp))
        return codes, series.gather(examples).to_list()
    if hasattr(column, "__array__"):
        column = np.asanyarray(column)  # a masked array stays one, and lists its gaps as None
        if type(column) is np.ndarray and column.dtype.kind in "fiubmM":
            codes, distinct = dense(column)
            return codes, _to_list(distinct)
        column = _to_list(column)
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(item, len(seen)) for item in column], dtype=np.intp), list(seen)


def _as_duration(months: int, days: int, nanoseconds: int) -> timedelta:
    """A month has 30 days, as when a database compares intervals."""
    return timedelta(days=30 * months + days, microseconds=nanoseconds // 1000)


def _to_list(array: NDArray[Any]) -> list[Any]:
    """Python's values. NumPy would give a moment in nanoseconds as a bare integer."""
    return (array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array).tolist()  # type: ignore[no-any-return]
