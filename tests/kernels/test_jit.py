import numpy as np
import pytest

from bestpoint.kernels import monotone, scans

RNG = np.random.default_rng(0)
Y, W, STARTS = (
    np.sort(RNG.lognormal(size=60).round(1) + 0.1),
    RNG.uniform(size=60),
    np.array([0, 1, 9, 30, 60]),
)
CALLS = [
    (scans.quantile_intervals, (Y, W, STARTS, np.array([0.3]))),
    (scans.ratio_balances, (Y, W, STARTS)),
    (scans.most_covered, (Y - 0.2, W, Y + 0.2, W, STARTS, 0.1, 0.0)),
    (monotone.pool_means, (RNG.permutation(Y), W, STARTS)),
    (monotone.heap_quantiles, (RNG.permutation(Y), W, STARTS, np.array([0.7]))),
]


@pytest.mark.parametrize(("kernel", "args"), CALLS, ids=[kernel.loop.__name__ for kernel, _ in CALLS])
@np.errstate(divide="ignore")
def test_python_and_numba_give_the_same_bits(kernel, args):
    np.testing.assert_array_equal(kernel.loop(*args), kernel.compile()(*args))
