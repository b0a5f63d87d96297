"""Walk decision trees."""

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.jit import kernel


def _sum_trees(
    x: Floats, depth: int, roots: Ints, children: Ints, features: Ints, gaps_right: Ints, values: Floats
) -> Floats:
    """The output of a `Forest` for each row of `x`. Rows step together, so no branch is mispredicted."""
    totals = np.zeros(len(x))
    at = np.empty(len(x), dtype=np.uintp)  # unsigned indexes spare Numba its test for negative ones
    for root in roots:
        for i in range(len(x)):
            at[i] = root
        for _ in range(depth):
            for i in range(len(x)):
                node = at[i]
                value = x[i, np.uintp(features[node])]
                right = (value > values[node]) | ((value != value) & (gaps_right[node] == 1))
                at[i] = children[node + node + np.uintp(right)]
        for i in range(len(x)):
            totals[i] += values[at[i]]
    return totals


sum_trees = kernel(_sum_trees, steps=lambda x, depth, roots, *_: len(x) * depth * len(roots))
