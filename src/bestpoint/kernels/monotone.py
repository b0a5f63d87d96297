"""Monotone fits. Rows come in order of prediction, and each run of equal predictions gets one value."""

import numpy as np

from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.kernels.jit import kernel
from bestpoint.kernels.scans import TIE


@kernel
def pool_means(y: Floats, w: Floats, starts: Ints) -> Floats:
    """Pool adjacent violators. A run with no weight joins its neighbour."""
    runs = len(starts) - 1
    sums, weights, ends = np.empty(runs), np.empty(runs), np.empty(runs, dtype=np.intp)
    pools = 0
    for run in range(runs):
        total = weight = 0.0
        for i in range(starts[run], starts[run + 1]):
            total += w[i] * y[i]
            weight += w[i]
        while pools and not sums[pools - 1] / weights[pools - 1] < total / weight:
            pools -= 1
            total += sums[pools]
            weight += weights[pools]
        sums[pools], weights[pools], ends[pools] = total, weight, run
        pools += 1
    fit = np.empty(runs)
    pool = 0
    for run in range(runs):
        if run > ends[pool]:
            pool += 1
        fit[run] = sums[pool] / weights[pool]
    return fit


@kernel
def heap_quantiles(y: Floats, w: Floats, starts: Ints, levels: Floats) -> Floats:
    """Weighted quantile regression: midway between the lowest and the highest optimal fit.

    The best loss so far, as a function of the last value, is convex and piecewise linear. A max-heap
    holds its kinks; each run adds its own and then flattens the rising part. One level can serve all runs.
    """
    runs = len(starts) - 1
    kinks, slopes = np.empty(len(y) + 1), np.empty(len(y) + 1)
    lows, highs = np.empty(runs), np.empty(runs)
    size = 0
    low = high = np.inf
    for run in range(runs):
        added = 0.0
        for i in range(starts[run], starts[run + 1]):
            if w[i] > 0:
                added += w[i]
                size += 1
                at = size
                while at > 1 and kinks[at // 2] < y[i]:
                    kinks[at], slopes[at] = kinks[at // 2], slopes[at // 2]
                    at //= 2
                kinks[at], slopes[at] = y[i], w[i]
        rising, slack = (1 - levels[min(run, len(levels) - 1)]) * added, TIE * added
        while rising > 0:
            low = high = kinks[1]
            if slopes[1] > rising + slack or size == 1:
                slopes[1] -= rising
                break
            rising -= slopes[1]
            kink, slope = kinks[size], slopes[size]
            size -= 1
            at = 1
            while 2 * at <= size:
                child = 2 * at + int(kinks[2 * at + 1] > kinks[2 * at])
                if kinks[child] <= kink:
                    break
                kinks[at], slopes[at] = kinks[child], slopes[child]
                at = child
            kinks[at], slopes[at] = kink, slope
            if rising <= slack:
                low = kinks[1]
                break
        lows[run], highs[run] = low, high
    for run in range(runs - 1, -1, -1):
        low, high = min(low, lows[run]), min(high, highs[run])
        lows[run] = low / 2 + high / 2
    return lows


@kernel
def halve_brackets(slopes: Floats, lows: Floats, highs: Floats) -> Mask:
    """Which runs belong at or below their bracket's middle, given each run's slope there.

    Among neighbours that share a bracket they are the prefix whose slopes have the largest sum.
    """
    below = np.zeros(len(slopes), dtype=np.bool_)
    undecided, gain = 0, 0.0
    for run in range(len(slopes)):
        if run and (lows[run] != lows[run - 1] or highs[run] != highs[run - 1]):
            undecided, gain = run, 0.0
        gain += slopes[run]
        if gain >= 0:
            for decided in range(undecided, run + 1):
                below[decided] = True
            undecided, gain = run + 1, 0.0
    return below


@kernel
def extend_paths(losses: Floats, closes_run: Mask, before: Floats) -> tuple[Floats, Mask]:
    """Dynamic programme over sorted candidates, for a block of rows by candidates.

    Returns the best total with the last value at most each candidate, and where each row set a record.
    """
    totals = np.empty(len(before))
    for k in range(len(before)):
        totals[k] = before[k]
    records = np.zeros(losses.shape, dtype=np.bool_)
    for i in range(len(losses)):
        least = np.inf
        for k in range(len(totals)):
            totals[k] += losses[i, k]
            if closes_run[i]:
                records[i, k] = totals[k] < least * (1 - TIE) if least > 0 else totals[k] < least
                least = min(least, totals[k])
                totals[k] = least
    return totals, records
