"""Sum by group in memory."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, labels, require_aligned
from bestpoint.inputs.labels import dense
from bestpoint.inputs.spelling import TRUTHS
from bestpoint.parallel import BLOCK, blocks, map_blocks

PROBE = 4096  # this many rows tell whether equal keys lie together
Frame = nw.DataFrame[Any]
GroupSums = tuple[Ints, list[Floats]]  # a row of each group, and each column's sum over it


def as_frame(columns: Mapping[str, Any], data: Any) -> Frame:
    """Label columns as a frame of the same kind as `data`, or of Polars if that is no frame."""
    require_aligned(columns)
    source = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(source, nw.DataFrame):
        if source.implementation.is_pandas():  # narwhals would copy the columns
            return nw.from_native(nw.get_native_namespace(source).DataFrame(dict(columns), copy=False))  # type: ignore[no-any-return]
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
    columns = [_without_objects(_native(column)) for column in keys.iter_columns()]
    examples, parts = _sum_runs(columns, values) or _sum_codes(_crossed([*map(_codes, columns)]), values)
    found = keys[examples, :]
    firsts, sums = _sum_codes(_sorted_codes(found), parts)
    return nw.maybe_reset_index(found[firsts, :]), sums


def group_codes(keys: Frame) -> Ints:
    """Each row's group, numbered from 0 in the order of `sum_by`."""
    columns = [_without_objects(_native(column)) for column in keys.iter_columns()]
    if runs := _sum_runs(columns, [None]):
        starts, (sizes,) = runs
        return dense(_sorted_codes(keys[starts, :]))[0].repeat(sizes.astype(np.intp))
    codes = dense(_crossed([*map(_codes, columns)]))[0]
    return dense(_sorted_codes(keys[_sum_codes(codes, [])[0], :]))[0][codes]


def _sorted_codes(keys: Frame) -> Ints:
    return _crossed([_ranks(_native(column)) for column in keys.iter_columns()])


def _is_pandas(column: Any) -> bool:
    return hasattr(column, "factorize")


def _native(column: Any) -> Any:
    """A pandas series, or else a Polars one."""
    if _is_pandas(column.to_native()):
        return column.to_native()
    if column.dtype.is_nested():
        raise InputError(f"{column.name} must hold one plain value for each row, but holds {column.dtype}.")
    return column.to_polars()


def _without_objects(column: Any) -> Any:
    """Numbers in place of pandas' Python objects. Equal labels may get two, which the final sort joins.

    Readers of files mostly make one object for each label, and then its address tells the label unread.
    """
    if not (_is_pandas(column) and column.dtype == object):
        return column
    objects = column.to_numpy()
    addresses = np.frombuffer(objects.tobytes(), dtype=np.intp) >> 4  # no object is under 16 bytes
    rows = np.random.default_rng(0).integers(len(column), size=min(len(column), PROBE))
    is_shared = len(np.unique(addresses[rows])) == column.iloc[rows].nunique(dropna=False)
    return type(column)(addresses if is_shared else column.factorize()[0], copy=False)


def _sum_runs(columns: list[Any], values: Sequence[Floats | None]) -> GroupSums | None:
    """Sum each run of equal keys, if runs are long: a series' rows mostly lie together."""
    rows = len(columns[0])
    if rows <= PROBE or len(_run_starts(columns, PROBE)) > PROBE // 3:
        return None
    starts = _run_starts(columns, rows)
    sizes = np.diff(starts, append=float(rows))
    return starts, [sizes if column is None else np.add.reduceat(column, starts) for column in values]


def _run_starts(columns: list[Any], stop: int) -> Ints:
    """The rows before `stop` whose keys differ from those of the row above."""

    def find(rows: slice) -> Ints:
        above = slice(rows.start - 1, rows.stop - 1)
        differs = reduce(np.logical_or, (_differs(column, rows, above) for column in columns))
        return np.flatnonzero(differs) + rows.start  # type: ignore[no-any-return]

    starts: Ints = np.concatenate([[0], *map_blocks(find, blocks(stop, 1, 4 * BLOCK))])
    return starts


def _differs(column: Any, rows: slice, others: slice) -> Any:
    if not _is_pandas(column):
        return column[rows].ne_missing(column[others]).to_numpy()
    differs = column.array[rows] != column.array[others]
    return differs if isinstance(differs, np.ndarray) else differs.to_numpy(bool, na_value=True)


def _sum_codes(codes: Ints, values: Sequence[Floats | None]) -> GroupSums:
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
        return column.factorize()[0] + 1  # type: ignore[no-any-return]
    import polars as pl

    if column.dtype != pl.String or column.has_nulls():
        return _ranks(column)
    codes = column.cast(pl.Categorical).to_physical()
    return codes.to_numpy().astype(np.intp)  # type: ignore[no-any-return]


def _as_polars_text(column: Any) -> Any:
    """A pandas column of text in Polars, which sorts it ten times as fast. None for any other."""
    import polars as pl
    from pandas.api.types import infer_dtype

    if infer_dtype(column, skipna=False) != "string":
        return None
    try:
        return pl.Series(column.tolist(), dtype=pl.String) if column.dtype == object else pl.Series(column)
    except (UnicodeError, ImportError):  # a lone surrogate, or no pyarrow
        return None


def _ranks(column: Any) -> Ints:
    """Codes that sort as the labels do, with missing ones last. Spellings of one label share a code."""
    if _is_pandas(column) and len(column) > PROBE and (text := _as_polars_text(column)) is not None:
        column = text
    ranks: Ints
    if _is_pandas(column):
        codes, distinct = column.factorize(sort=True)
        ranks = np.where(codes < 0, len(distinct), codes)
    else:
        ranked = (column.fill_nan(None) if column.dtype.is_float() else column).rank("dense")
        ranks = ranked.fill_null(len(column) + 1).to_numpy().astype(np.intp)
    if not _may_have_several_spellings(column):
        return ranks
    found = labels(column, str(column.name))
    lowest = np.full(len(found.values), ranks.max())
    np.minimum.at(lowest, found.codes, ranks)
    return lowest[found.codes]


def _may_have_several_spellings(column: Any) -> bool:
    """A quick test that spares most columns the reading of each label in Python."""
    if _is_pandas(column):
        return bool(column.dtype.kind in "OU")
    import polars as pl

    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    text = column.cast(pl.String)
    return bool((text.str.len_bytes() != text.str.len_chars()).any() or text.is_in(list(TRUTHS)).any())
