"""Scans over consecutive runs of rows. Run k is rows starts[k] to starts[k + 1], sorted by value."""

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.jit import kernel

TIE = 1e-12  # shares of the total weight that differ by less are equal
CHUNK = 1024  # sums restart this often, since one running sum drifts past TIE at a million rows


@kernel
def quantile_intervals(y: Floats, w: Floats, starts: Ints, tau: float) -> Floats:
    """The lowest and the highest weighted tau-quantile of each run, as two rows."""
    ends = np.empty((2, len(starts) - 1))
    for run in range(len(starts) - 1):
        first, stop = starts[run], starts[run + 1]
        total = 0.0
        for chunk in range(first, stop, CHUNK):
            part = 0.0
            for i in range(chunk, min(chunk + CHUNK, stop)):
                part += w[i]
            total += part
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
    """The c of each run at which the sum of w * c / y below it meets the sum of w * y / c above it."""
    best = np.empty(len(starts) - 1)
    above = np.empty(len(y))
    for run in range(len(best)):
        first, last = starts[run], starts[run + 1] - 1
        unit = y[(first + last) // 2]
        above[last] = 0.0
        for i in range(last, first, -1):
            above[i - 1] = above[i] + w[i] * (y[i] / unit)
        below = 0.0
        best[run] = y[last]
        for i in range(first, last):
            below += w[i] * (unit / y[i])
            if above[i] <= below * (y[i + 1] / unit) ** 2:
                best[run] = max(y[i], unit * np.sqrt(above[i] / below))
                break
    return best


@kernel
def most_covered(opens: Floats, open_w: Floats, closes: Floats, close_w: Floats, starts: Ints) -> Floats:
    """The middle of the lowest stretch that closed intervals cover with the most weight, in each run."""
    best = np.empty(len(starts) - 1)
    for run in range(len(best)):
        closing = starts[run]
        covered = most = 0.0
        for i in range(starts[run], starts[run + 1]):
            while closes[closing] < opens[i]:
                covered -= close_w[closing]
                closing += 1
            covered += open_w[i]
            if i == starts[run] or covered > most * (1 + 100 * TIE):
                most = covered
                best[run] = opens[i] / 2 + closes[closing] / 2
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
