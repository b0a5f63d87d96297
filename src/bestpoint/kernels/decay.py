"""Running means, in which earlier values count less. Rows are in order of time."""

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.jit import kernel


def _running_means(
    values: Floats, weights: Floats, keys: Ints, periods: Ints, count: int, decay: float, prior: float
) -> Floats:
    """After each row, the weighted mean of its key so far; and last a 0, for a key with no rows.

    Earlier rows are multiplied by `decay` whenever their key has a new period. The mean is
    shrunk as by `prior` rows of 0. A row of no weight changes nothing.
    """
    state, means = np.zeros((count, 4)), np.zeros(len(keys) + 1)
    for i in range(len(keys)):
        if weights[i] > 0:
            key = keys[i]
            kept, state[key, 3] = 1.0 if state[key, 3] == periods[i] else decay, periods[i]
            total = state[key, 0] = kept * state[key, 0] + weights[i] * values[i]
            weight = state[key, 1] = kept * state[key, 1] + weights[i]
            rows = state[key, 2] = kept * state[key, 2] + 1
            means[i] = total * rows / (weight * (rows + prior))
    return means


def _latest_rows(keys: Ints, weights: Floats, count: int, seen: Ints, order: Ints) -> tuple[Ints, Ints]:
    """For each row, the last of its key among the first `seen` rows; and the same for each key at the end.

    `order` sorts `seen`, whose last entry is for the end. Rows of no weight are passed over, and -1 is none.
    """
    last, found = np.full(count, -1), np.empty(len(keys), dtype=np.intp)
    taken = 0
    for i in order:
        while taken < seen[i]:
            if weights[taken] > 0:
                last[keys[taken]] = taken
            taken += 1
        if i < len(keys):
            found[i] = last[keys[i]]
    return found, last


running_means = kernel(_running_means)
latest_rows = kernel(_latest_rows)
