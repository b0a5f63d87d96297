"""Scans over consecutive runs of rows. Run k is rows starts[k] to starts[k + 1], sorted by value.

Where a scan keeps a `step`, a single weight stands for equal ones, which spares an array.
"""

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.jit import kernel

TIE = 1e-12  # shares of the total weight that differ by less are equal
CHUNK = 1024  # sums restart this often, since one running sum drifts past TIE at a million rows


@kernel
def quantile_intervals(y: Floats, w: Floats, starts: Ints, levels: Floats) -> Floats:
    """The lowest and the highest weighted quantile of each run, as two rows. One level can serve all runs."""
    ends = np.empty((2, len(starts) - 1))
    for run in range(len(starts) - 1):
        first, stop = starts[run], starts[run + 1]
        total = 0.0
        for chunk in range(first, stop, CHUNK):
            part = 0.0
            for i in range(chunk, min(chunk + CHUNK, stop)):
                part += w[i]
            total += part
        tau = levels[min(run, len(levels) - 1)]
        reach, exceed = (tau - TIE) * total, (tau + TIE) * total
        low = high = stop - 1
        settled = part = 0.0
        for i in range(first, stop):
            part += w[i]
            if settled + part >= reach and w[i] > 0:
                low = min(low, i)
                if settled + part > exceed:
                    high = i
                    break
            if (i - first) % CHUNK == CHUNK - 1:
                settled, part = settled + part, 0.0
        ends[0, run], ends[1, run] = y[low], y[high]
    return ends


@kernel
def ratio_balances(y: Floats, w: Floats, starts: Ints) -> Floats:
    """The c of each run at which the sum of w * c / y below it meets the sum of w * y / c above it.

    Rows are counted in from both ends, each from the side that is lighter, until one is left.
    """
    step = min(len(w) - 1, 1)
    best = np.empty(len(starts) - 1)
    for run in range(len(best)):
        low, high = starts[run], starts[run + 1] - 1
        unit = y[(low + high) // 2]
        below = above = 0.0
        while True:
            least, most = y[low] / unit, y[high] / unit
            with_low, with_high = below + w[low * step] / least, above + w[high * step] * most
            if low == high:
                break
            if with_low * least * least < with_high:
                below, low = with_low, low + 1
            else:
                above, high = with_high, high - 1
        best[run] = min(max(y[low], unit * np.sqrt(above / with_low)), unit * np.sqrt(with_high / below))
    return best


@kernel
def most_covered(
    opens: Floats, open_w: Floats, closes: Floats, close_w: Floats, starts: Ints, share: float, margin: float
) -> Floats:
    """The middle of the lowest stretch that closed intervals cover with the most weight, in each run.

    Each end x lies a further share * |x| + margin out, so one sorted array can serve for both ends.
    """
    step = min(len(open_w) - 1, 1)
    best = np.empty(len(starts) - 1)
    for run in range(len(best)):
        closing = starts[run]
        covered = most = 0.0
        for i in range(starts[run], starts[run + 1]):
            opening = opens[i] - (share * abs(opens[i]) + margin)
            while True:
                end = closes[closing] + (share * abs(closes[closing]) + margin)
                if end >= opening:
                    break
                covered -= close_w[closing * step]
                closing += 1
            covered += open_w[i * step]
            if i == starts[run] or covered > most * (1 + 100 * TIE):
                most = covered
                best[run] = opening / 2 + end / 2
    return best


@kernel
def regroup(order: Ints, runs: Ints, starts: Ints) -> Ints:
    """The rows of `order`, run by run, keeping their order within each run: a counting sort."""
    filled = np.empty(len(starts), dtype=np.intp)
    for run in range(len(starts)):
        filled[run] = starts[run]
    grouped = np.empty(len(order), dtype=np.intp)
    for row in order:
        grouped[filled[runs[row]]] = row
        filled[runs[row]] += 1
    return grouped
