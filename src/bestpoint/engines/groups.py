"""Sum by group in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, Labels, cross, labels
from bestpoint.inputs.labels import dense

Frame = nw.DataFrame[Any]


def as_frame(columns: Mapping[str, Any], data: Any) -> Frame:
    """Label columns as a frame of the same kind as `data`, or of Polars if that is no frame."""
    source = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(source, nw.DataFrame):
        return nw.from_dict(dict(columns), backend=source.implementation)
    import polars as pl

    def series(name: str, column: Any) -> pl.Series:
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "fiub":
            return pl.Series(column)
        if isinstance(column, pl.Series):
            return column
        found = labels(column, name)
        mixed = len({type(value) for value in found.values} - {type(None)}) > 1
        return pl.Series(found.texts if mixed else found.values).gather(found.codes)

    return nw.from_native(pl.DataFrame({name: series(name, column) for name, column in columns.items()}))


def sum_by(keys: Frame, values: Sequence[Floats | None]) -> tuple[Frame, list[Floats]]:
    """The distinct keys in order, missing ones last, and each one's sums. None stands for a column of ones."""
    columns = [_native(column) for column in keys.iter_columns()]
    starts = _run_starts(columns)
    if starts is not None:  # a series' rows usually lie together, so only its first label need be hashed
        sizes = np.diff(starts, append=len(keys)).astype(float)
        values = [sizes if column is None else np.add.reduceat(column, starts) for column in values]
        columns = [column.take(starts) if _is_pandas(column) else column.gather(starts) for column in columns]
    ordered = [_ordered_codes(column) for column in columns]
    codes, examples = cross([Labels(codes, range(codes.max() + 1)) for codes in ordered])  # type: ignore[arg-type]
    distinct = keys[examples if starts is None else starts[examples], :]
    return nw.maybe_reset_index(distinct), [np.bincount(codes, column).astype(float) for column in values]


def _is_pandas(column: Any) -> bool:
    return hasattr(column, "factorize")


def _native(column: nw.Series[Any]) -> Any:
    if column.dtype.is_nested():
        raise InputError(f"{column.name} must hold one plain value for each row, but holds {column.dtype}.")
    return column.to_native() if _is_pandas(column.to_native()) else column.to_polars()


def _run_starts(columns: list[Any], probe: int = 4096) -> Ints | None:
    """Where each run of equal keys starts, or None if the first runs are too short to be worth finding."""

    def changes(stop: int) -> Any:
        fresh = np.zeros(stop, dtype=bool)
        fresh[0] = True
        for column in columns:
            if _is_pandas(column):
                differ = column.array[1:stop] != column.array[: stop - 1]
                fresh[1:] |= (
                    differ if isinstance(differ, np.ndarray) else differ.to_numpy(bool, na_value=True)
                )
            else:
                fresh[1:] |= column[1:stop].ne_missing(column[: stop - 1]).to_numpy()
        return fresh

    rows = len(columns[0])
    return np.flatnonzero(changes(rows)) if rows > probe and changes(probe).mean() < 0.5 else None


def _ordered_codes(column: Any) -> Ints:
    """Codes from 0 up that sort as the labels do, with missing ones last."""
    codes: Any
    if _is_pandas(column):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i":
            return dense(column.to_numpy())[0]
        codes, distinct = column.factorize(sort=True)
        codes[codes < 0] = len(distinct)
        return codes  # type: ignore[no-any-return]
    import polars as pl

    if column.dtype in (pl.Int64, pl.Int32) and not column.has_nulls():
        return dense(column.to_numpy())[0]
    if column.dtype == pl.String and not column.has_nulls():  # hash every row, and sort only the distinct
        codes = column.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy().astype(np.intp)
        examples = np.zeros(codes.max() + 1, dtype=np.intp)
        examples[codes] = np.arange(len(codes))
        return _ranks(column.gather(examples))[codes]
    return _ranks(column.fill_nan(None) if column.dtype.is_float() else column)


def _ranks(column: Any) -> Ints:
    return column.rank("dense").fill_null(len(column) + 1).to_numpy().astype(np.intp)  # type: ignore[no-any-return]
