"""Sum rows into a few thousand cells of near-identical ones. The sums merge, so engines can make them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bestpoint.calibration.fix import unchanged
from bestpoint.calibration.judging import Judge
from bestpoint.calibration.rows import SAMPLED_ROWS, Rows, some
from bestpoint.formula import Expr, Program, Y, node
from bestpoint.inputs import Floats, Ints, Labels, cross, labels
from bestpoint.inputs.labels import dense
from bestpoint.metrics import Metric
from bestpoint.metrics.loss import P
from bestpoint.parallel import blocks, map_blocks

MOST_ROWS = 12_000  # more than this are summarised
SIZE_BINS, ERROR_BINS = 12, 12  # bins in one spread of the predictions, and of the errors
REACH = 255  # bins on either side of the centre
# The odd fraction staggers the error bins from one size to the next, so that together they resolve finely.
KEYS_OF_ONE_SIZE = 3 * (2 * REACH + 1) + 2.618
KEY_ROWS = 4000
FAITHFUL = 0.003  # the share by which cells may change a sample's loss
STRETCHES, STRETCHED_FROM = 32, 2_000_000


def key_rows(count: int) -> Ints | slice:
    """The sample that sets the bins. Of very many rows it is a few stretches, to spare reading a file."""
    if count < STRETCHED_FROM:
        return some(count, KEY_ROWS)
    firsts = (2 * np.arange(STRETCHES) + 1) * count // (2 * STRETCHES)
    return (firsts[:, None] + np.arange(KEY_ROWS // STRETCHES)).ravel()


class Binning(NamedTuple):
    """`key` is a formula in y and p for a whole number that names the cell."""

    key: Expr
    by_ratio: bool

    def aligned(self, cells: Rows, keys: NDArray[Any]) -> Rows:
        """The cells of each size bin moved to one prediction, keeping their errors.

        A curve could else tell cells apart by their mean predictions, and learn their errors by heart.
        """
        bins, _ = dense((keys // KEYS_OF_ONE_SIZE).astype(np.intp))
        merged = cells.w * (cells.counts > 1)
        with np.errstate(all="ignore"):
            p = (np.bincount(bins, merged * cells.p) / np.bincount(bins, merged))[bins]
            y = cells.y * (p / cells.p) if self.by_ratio else cells.y + (p - cells.p)
            moves = (merged > 0) & (np.sign(p) == np.sign(cells.p)) & (np.sign(y) == np.sign(cells.y))
        return replace(cells, y=np.where(moves, y, cells.y), p=np.where(moves, p, cells.p))


def choose_binning(metric: Metric, sample: Rows, size_bins: int = SIZE_BINS) -> Binning | None:
    """Bins of the prediction and the error, on a log scale or the natural one; None if all hide errors."""
    if not metric.loss.slope(y=sample.y, c=sample.p).any():  # a hit rate would count whole cells
        return None
    sizes = abs(np.append(sample.y, sample.p))
    unit = float(np.quantile(sizes[sizes > 0], 0.01)) if sizes.any() else 1.0
    for by_ratio, error_bins in ((True, ERROR_BINS), (False, ERROR_BINS), (True, 4 * ERROR_BINS)):
        size, actual = (_asinh(x * (100 / unit)) if by_ratio else x / unit for x in (P, Y))
        key = _key(size, actual, sample.y, sample.p, size_bins, error_bins)
        if _is_faithful(metric, sample, key):
            return Binning(key, by_ratio)
    return None


def _is_faithful(metric: Metric, sample: Rows, key: Expr) -> bool:
    """Whether the sample scores the same as its cells, both as it is and with its plainest biases removed."""
    cells = _sum_cells(sample, *cross([labels(Program(key)(y=sample.y, p=sample.p), "key")]))
    raw = unchanged(metric, sample)
    unit = Judge(metric, sample).unit
    for fix in (raw, raw.levelled(metric, sample)):
        exact, blurred = (rows.mean(metric.loss(rows.y / unit, fix(rows) / unit)) for rows in (sample, cells))
        if not abs(blurred - exact) <= FAITHFUL * abs(exact):
            return False
    return True


def _key(size: Expr, actual: Expr, y: Floats, p: Floats, size_bins: int, error_bins: int) -> Expr:
    """Bins are narrow where rows are many, and widen in the tails. Zero actuals get cells of their own."""
    x, u = Program(size)(p=p), Program(actual)(y=y)
    same_sign = (y * np.sign(p) > 0) if np.mean(y * np.sign(p) > 0) > 0.9 else slice(None)
    x, u = x[same_sign], u[same_sign]  # a few returns or zeros must not widen the bins
    centred = x - x.mean()
    slope = float(centred @ u / (centred @ centred)) if centred.any() else 1.0
    errors = (u - slope * x)[np.argsort(x)]
    # Neighbours' differences give the noise apart from any bias, which could be far larger.
    size_place = _place(size, np.median(x), _typical(x - np.median(x)), size_bins)
    error_place = _place(actual - slope * size, np.median(errors), _typical(np.diff(errors)), error_bins)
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


def summarise(metric: Metric, rows: Rows, apart: Sequence[Labels] = (), by_fold: bool = False) -> Rows | None:
    """Many rows as cells, which never mix the labels `apart`; or None where cells would hide the errors."""
    if len(rows) <= MOST_ROWS:
        return rows
    binning = choose_binning(metric, rows.typical(KEY_ROWS) if rows.are_cells else rows[key_rows(len(rows))])
    if binning is None:
        return None
    key = Program(binning.key)
    keys = map_blocks(lambda part: key(y=rows.y[part], p=rows.p[part]).astype(np.intp), blocks(len(rows)))
    codes, distinct = dense(np.concatenate(keys))
    columns = [Labels(codes, distinct.tolist()), *(column[rows.index] for column in apart)]
    if by_fold:
        columns.append(Labels(rows.fold, list(range(rows.fold.max() + 1))))
    codes, examples = cross(columns)
    if len(examples) > len(rows) / 2:
        return rows
    return binning.aligned(_sum_cells(rows, codes, examples), distinct[columns[0].codes[examples]])


def condensed(metric: Metric, rows: Rows) -> Rows:
    """Few enough rows for a fit to be quick: cells if they serve, else a sample."""
    cells = summarise(metric, rows)
    return rows[some(len(rows), SAMPLED_ROWS)] if cells is None else cells


def _sum_cells(rows: Rows, codes: Ints, examples: Ints) -> Rows:
    """A cell's y and p are weighted means."""
    if rows.are_plain:
        counts = np.bincount(codes)
        w = squares = counts.astype(float)
    else:
        counts = np.bincount(codes, rows.counts).astype(np.intp)
        w, squares = (np.bincount(codes, column).astype(float) for column in (rows.w, rows.squares))
    y, p = (
        np.bincount(codes, column if rows.are_plain else rows.w * column) / w for column in (rows.y, rows.p)
    )
    return Rows(y, p, w, squares, counts, rows.fold[examples], rows.index[examples])
