"""Sum rows into a few thousand cells of near-identical ones. The sums merge, so engines can make them."""

from collections.abc import Sequence

import numpy as np

from bestpoint.calibration.rows import Rows, some
from bestpoint.formula import Expr, Program, Y, node
from bestpoint.inputs import Floats, Ints, Labels, cross
from bestpoint.inputs.labels import dense
from bestpoint.metrics.loss import P
from bestpoint.parallel import blocks, map_blocks

MOST_ROWS = 12_000  # more than this are summarised
SIZE_BINS, ERROR_BINS = 12, 12  # bins in one spread of the predictions, and of the errors
REACH = 255  # bins on either side of the centre
# The odd fraction staggers the error bins from one size to the next, so that together they resolve finely.
KEYS_OF_ONE_SIZE = 3 * (2 * REACH + 1) + 2.618
KEY_ROWS = 4000
STRETCHES, STRETCHED_FROM = 32, 2_000_000


def key_rows(count: int) -> Ints | slice:
    """The sample for `cell_key`. Of very many rows it is a few stretches, so most of a file goes unread."""
    if count < STRETCHED_FROM:
        return some(count, KEY_ROWS)
    firsts = (2 * np.arange(STRETCHES) + 1) * count // (2 * STRETCHES)
    return (firsts[:, None] + np.arange(KEY_ROWS // STRETCHES)).ravel()


def cell_key(y: Floats, p: Floats, size_bins: int = SIZE_BINS) -> Expr:
    """A formula in y and p for a whole number that names the cell, from a sample of the rows.

    It bins the prediction and the error, on a log scale where the data is positive. Bins are narrow where
    rows are many, and widen in the tails. Zero actuals get cells of their own.
    """
    sizes = abs(np.append(y, p))
    unit = float(np.quantile(sizes[sizes > 0], 0.01)) if sizes.any() else 1.0
    size, actual = (_asinh(x * (100 / unit)) for x in (P, Y)) if y.min() >= 0 else (P / unit, Y / unit)
    x, u = Program(size)(p=p), Program(actual)(y=y)
    centred = x - x.mean()
    slope = float(centred @ u / (centred @ centred)) if centred.any() else 1.0
    errors = (u - slope * x)[np.argsort(x)]
    # Neighbours' differences give the noise apart from any bias, which could be far larger.
    size_place = _place(size, np.median(x), _typical(x - np.median(x)), size_bins)
    error_place = _place(actual - slope * size, np.median(errors), _typical(np.diff(errors)), ERROR_BINS)
    size_reach = REACH * size_bins // SIZE_BINS
    size_bin = node("floor", node("clip", size_place, -size_reach, size_reach))
    within = node("sign", Y) * (2 * REACH + 1) + node("clip", error_place, -REACH, REACH)
    return node("floor", size_bin * KEYS_OF_ONE_SIZE + within + KEYS_OF_ONE_SIZE / 2)


def _typical(deviations: Floats) -> float:
    return max(float(np.mean(abs(deviations))), 1e-9) if len(deviations) else 1.0


def _asinh(x: Expr) -> Expr:
    """Shaped like the inverse hyperbolic sine, from operations that every engine has."""
    return node("sign", x) * node("log", 1 + abs(x))


def _place(x: Expr, centre: float, spread: float, bins: float) -> Expr:
    return 1.5 * bins * _asinh((x - float(centre)) * (1 / (1.5 * spread)))


def summarise(rows: Rows, apart: Sequence[Labels] = (), by_fold: bool = False) -> Rows:
    """Many rows as cells, which never mix the labels `apart`. A cell's y and p are weighted means."""
    if len(rows) <= MOST_ROWS:
        return rows
    sample = key_rows(len(rows))
    if rows.counts.max() > 1:  # cells are drawn by their rows, or the tails would set the width of the bins
        ends = rows.counts.cumsum()
        sample = ends.searchsorted(np.asarray(some(ends[-1], KEY_ROWS)), side="right")
    key = Program(cell_key(rows.y[sample], rows.p[sample]))
    keys = np.concatenate(
        map_blocks(
            lambda part: key(y=rows.y[part], p=rows.p[part]).astype(np.intp), blocks(len(rows), size=1 << 14)
        )
    )
    columns = [
        *(column[rows.index] for column in apart),
        *([Labels(rows.fold, [0] * (rows.fold.max() + 1))] * by_fold),
    ]
    codes, distinct = dense(keys)
    codes, examples = cross([Labels(codes, distinct.tolist()), *columns])
    w, squares, counts = (
        np.bincount(codes, column).astype(float) for column in (rows.w, rows.squares, rows.counts)
    )
    y, p = (np.bincount(codes, rows.w * column) / w for column in (rows.y, rows.p))
    return Rows(y, p, w, squares, counts.astype(np.intp), rows.fold[examples], rows.index[examples])
