"""Find many roots at once.

SciPy's `elementwise.find_root` has the same method, but takes 0.4 s to import and makes small fits up to
three times as slow.
"""

from collections.abc import Callable

import numpy as np

from bestpoint.inputs import Floats, Ints

MAX_STEPS = 300


@np.errstate(all="ignore")
def find_roots(
    f: Callable[[Floats, Ints], Floats], low: Floats, high: Floats, tolerance: float = 1e-13
) -> Floats:
    """Where each rising function crosses zero, or NaN if it does not between `low` and `high`.

    `f(x, which)` gives the values of the functions numbered `which`. This is Chandrupatla's method:
    inverse quadratic interpolation where the last three points allow it, bisection elsewhere.
    """
    which = np.arange(len(low))
    a, b, fa, fb = low, high, f(low, which), f(high, which)
    roots = np.where(fa == 0, a, np.where(fb == 0, b, np.nan))
    going = (fa < 0) & (fb > 0)
    step = np.full(len(low), 0.5)
    for _ in range(MAX_STEPS):
        which = which[going]
        a, b, fa, fb, step = (array[going] for array in (a, b, fa, fb, step))
        if not len(which):
            break
        x = a + step * (b - a)
        fx = f(x, which)
        same_side = (fx > 0) == (fa > 0)
        c, fc = np.where(same_side, a, b), np.where(same_side, fa, fb)
        b, fb = np.where(same_side, b, a), np.where(same_side, fb, fa)
        a, fa = x, fx
        roots[which] = best = np.where(abs(fa) <= abs(fb), a, b)
        least = tolerance * abs(best) / abs(b - a)
        going = (least < 0.5) & (fa != 0)
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        curved = fa / (fb - fa) * (fc / (fb - fc)) + (c - a) / (b - a) * (fa / (fc - fa)) * (fb / (fc - fb))
        step = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), curved, 0.5).clip(least, 1 - least)
    return roots
