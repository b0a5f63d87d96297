"""The best multiple of a pack size, which need not be the one nearest to the optimum."""

import numpy as np

from bestpoint.forecasts.base import Law
from bestpoint.inputs import Floats


def best_multiples(law: Law, optima: Floats) -> Floats:
    """The multiple of each forecast's step that has the least expected loss; the lowest, if several tie.

    Under a convex loss it is next to the optimum. Under any other it is next to one of the law's landmarks.
    """
    if (steps := law.task.steps) is None:
        return optima
    points = nearest_multiples(optima, steps)
    which = np.flatnonzero(np.isfinite(optima) & (points != optima))
    if len(which):
        near = optima[which, None]
        if not law.task.is_convex:
            near = np.hstack([near, law.landmarks()[which]])
        step = steps[which, None]
        counts = np.hstack([np.floor(near / step), np.ceil(near / step)])
        best = law.best_of(nearest_multiples(counts * step, step), which)
        # Where every expected loss is infinite, as under a Cauchy law, the nearest multiple stands.
        points[which] = np.where(np.isnan(best), points[which], best)
    return points + 0.0  # never -0


@np.errstate(all="ignore")
def nearest_multiples(values: Floats, steps: Floats) -> Floats:
    """Rounded to 15 digits, so that three steps of 0.1 are 0.3."""
    products = np.rint(values / steps) * steps
    scale = 10 ** (14 - np.floor(np.log10(abs(products))))
    return np.where((scale > 1) & (scale <= 1e22), np.rint(products * scale) / scale, products)
