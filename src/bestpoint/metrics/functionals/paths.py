"""Monotone fits for losses that have no kernel of their own."""

import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import Floats
from bestpoint.kernels.monotone import extend_paths, halve_brackets
from bestpoint.metrics.loss import Loss
from bestpoint.metrics.sample import Sample, Term
from bestpoint.parallel import BLOCK, blocks
from bestpoint.questions import setting

MAX_PATH_CELLS = 2_000_000_000
MAX_HALVINGS = 160


def split_by_slope(slope: Term, sample: Sample) -> Floats:
    """The exact fit under a convex loss. Each pass halves the bracket of every run's value."""
    lows, highs = np.full(sample.runs, sample.y.min()), np.full(sample.runs, sample.y.max())
    for _ in range(MAX_HALVINGS):
        middles = lows / 2 + highs / 2
        if (highs - lows <= 1e-14 * abs(middles)).all():
            break
        below = halve_brackets(sample.totals(slope, middles), lows, highs)
        np.copyto(highs, middles, where=below)
        np.copyto(lows, middles, where=~below)
    return highs


def best_path(loss: Loss, sample: Sample, candidates: Floats) -> Floats:
    """The best fit among sorted `candidates`, under any loss, in time rows x candidates."""
    rows, count = len(sample.y), len(candidates)
    if rows * count > MAX_PATH_CELLS:
        raise InputError(
            f"An exact monotone fit under a non-convex metric tries every row with every candidate value: "
            f"{rows:,} x {count:,} is past the limit of {MAX_PATH_CELLS:,}. Use fewer rows, a convex metric "
            f"such as abs_log_error, or {setting('method', 'curve')}."
        )
    lasts = sample.starts[1:] - 1
    closes_run = np.zeros(rows, dtype=bool)
    closes_run[lasts] = True
    totals, weights = np.zeros(count), sample.weights
    records = np.empty((rows, -(-count // 8)), dtype=np.uint8)
    for block in blocks(rows, size=1 + BLOCK // count):
        losses = (
            loss(sample.y[block, None], candidates, **sample.columns_at((block, None))) * weights[block, None]
        )
        losses[np.isnan(losses)] = np.inf
        totals, marks = extend_paths(losses, closes_run[block], totals)
        records[block] = np.packbits(marks, axis=1, bitorder="little")
    chosen = np.empty(sample.runs, dtype=np.intp)
    ceiling = count
    for run in reversed(range(sample.runs)):
        allowed = int.from_bytes(records[lasts[run]].tobytes(), "little") & ((1 << ceiling) - 1)
        ceiling = max(allowed.bit_length(), 1)
        chosen[run] = ceiling - 1
    return candidates[chosen]
