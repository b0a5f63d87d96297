"""Sum by group in memory."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, labels, require_aligned
from bestpoint.inputs.labels import dense
from bestpoint.parallel import blocks

PROBE = 4096  # this many rows tell whether equal keys lie together
Frame = nw.DataFrame[Any]
Sums = tuple[Ints, list[Floats]]  # a row of each group, and each column's sum over it


def as_frame(columns: Mapping[str, Any], data: Any) -> Frame:
    """Label columns as a frame of the same kind as `data`, or of Polars if that is no frame."""
    require_aligned(columns)
    source = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(source, nw.DataFrame):
        return nw.from_dict(dict(columns), backend=source.implementation)
    import polars as pl

    def series(name: str, column: Any) -> pl.Series:
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "fiub":
            return pl.Series(column, nan_to_null=True)
        if isinstance(column, pl.Series):
            return column
        found = labels(column, name)
        mixed = len({type(value) for value in found.values} - {type(None)}) > 1
        return pl.Series(found.texts if mixed else found.values).gather(found.codes)

    return nw.from_native(pl.DataFrame({name: series(name, column) for name, column in columns.items()}))


def with_numbers(keys: Frame, **columns: Any) -> Frame:
    """`keys` and further columns, in which NaN becomes the library's missing value."""
    keys = nw.maybe_reset_index(keys)
    added = [nw.new_series(name, column, backend=keys.implementation) for name, column in columns.items()]
    return keys.with_columns(series.fill_nan(None) if series.dtype.is_float() else series for series in added)


def sum_by(keys: Frame, values: Sequence[Floats | None]) -> tuple[Frame, list[Floats]]:
    """The distinct keys in order, missing ones last, and their sums. None stands for a column of ones."""
    columns = [_native(column) for column in keys.iter_columns()]
    examples, parts = _sum_runs(columns, values) or _sum_codes(_crossed([*map(_codes, columns)]), values)
    found = keys[examples, :]
    firsts, sums = _sum_codes(_crossed([_ranks(_native(column)) for column in found.iter_columns()]), parts)
    return nw.maybe_reset_index(found[firsts, :]), sums


def _is_pandas(column: Any) -> bool:
    return hasattr(column, "factorize")


def _native(column: Any) -> Any:
    """A pandas series, or else a Polars one."""
    if _is_pandas(column.to_native()):
        return column.to_native()
    if column.dtype.is_nested():
        raise InputError(f"{column.name} must hold one plain value for each row, but holds {column.dtype}.")
    return column.to_polars()


def _sum_runs(columns: list[Any], values: Sequence[Floats | None]) -> Sums | None:
    """Sum each run of equal keys, if runs are long: a series' rows mostly lie together."""
    rows = len(columns[0])
    if rows <= PROBE or len(_run_starts(columns, PROBE)) > PROBE // 3:
        return None
    starts = _run_starts(columns, rows)
    sizes = np.diff(starts, append=float(rows))
    return starts, [sizes if column is None else np.add.reduceat(column, starts) for column in values]


def _run_starts(columns: list[Any], stop: int) -> Ints:
    fresh = np.zeros(stop, dtype=bool)
    fresh[0] = True
    for column in columns:
        if not _is_pandas(column):
            differs = column[1:stop].ne_missing(column[: stop - 1]).to_numpy()
        elif column.dtype == object:  # pd.NA among objects has no truth value
            differs = np.diff(column.iloc[:stop].factorize()[0]) != 0
        else:
            differs = column.array[1:stop] != column.array[: stop - 1]
        fresh[1:] |= differs if isinstance(differs, np.ndarray) else differs.to_numpy(bool, na_value=True)
    return np.flatnonzero(fresh)


def _sum_codes(codes: Ints, values: Sequence[Floats | None]) -> Sums:
    """In order of code."""
    examples = np.full(codes.max() + 1, -1)
    for rows in blocks(len(codes)):
        examples[codes[rows]] = np.arange(rows.start, rows.stop)
    present = examples >= 0
    return examples[present], [np.bincount(codes, column)[present].astype(float) for column in values]


def _crossed(columns: list[Ints]) -> Ints:
    """One code for each combination of codes, in their order."""
    return reduce(lambda first, second: dense(first * (second.max() + 1) + second)[0], columns)


def _codes(column: Any) -> Ints:
    """Small numbers that are equal where the labels are."""
    codes: Any
    if str(column.dtype).lower() in ("int32", "int64") and (codes := column.to_numpy()).dtype.kind == "i":
        least, most = int(codes.min()), int(codes.max())
        if most - least < 4 * len(codes):
            codes = codes if 0 <= least <= len(codes) else np.subtract(codes, least, dtype=np.intp)
            return codes.astype(np.intp, copy=False)  # type: ignore[no-any-return]
    if _is_pandas(column):
        return column.factorize(use_na_sentinel=False)[0]  # type: ignore[no-any-return]
    import polars as pl

    if column.dtype != pl.String or column.has_nulls():
        return _ranks(column)
    codes = column.cast(pl.Categorical(pl.Categories.random())).to_physical()
    return codes.to_numpy().astype(np.intp)  # type: ignore[no-any-return]


def _ranks(column: Any) -> Ints:
    """Codes that sort as the labels do, with missing ones last."""
    if _is_pandas(column):
        codes, distinct = column.factorize(sort=True)
        return np.where(codes < 0, len(distinct), codes)
    ranks = (column.fill_nan(None) if column.dtype.is_float() else column).rank("dense")
    return ranks.fill_null(len(column) + 1).to_numpy().astype(np.intp)  # type: ignore[no-any-return]
