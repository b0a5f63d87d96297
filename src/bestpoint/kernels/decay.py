"""Running sums in which earlier values count less."""

import numpy as np

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.jit import kernel


@kernel
def decayed_sums(values: Floats, starts: Ints, decay: float) -> tuple[Floats, Floats]:
    """The sum up to each value within its run, and the same sum of ones. Each step multiplies by `decay`."""
    sums, sizes = np.empty(len(values)), np.empty(len(values))
    for run in range(len(starts) - 1):
        total = size = 0.0
        for i in range(starts[run], starts[run + 1]):
            total, size = decay * total + values[i], decay * size + 1
            sums[i], sizes[i] = total, size
    return sums, sizes
