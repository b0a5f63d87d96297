"""Smooth curves: the mean of several local fits, from coarse to fine, each exact at its knots."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bestpoint.calibration.scale import Scale
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Sample
from bestpoint.observations import Observations, sum_by

ROWS_PER_KNOT = 80


def share_among_knots(x: Floats, weights: Floats, sizes: Ints) -> tuple[Ints, Ints, Floats]:
    """For sets of knots that are evenly spaced in rank, each row's share of the two knots around it.

    Returns the rows, their knots numbered through all the sets, and their weights there.
    """
    _, ties, counts = np.unique(x, return_inverse=True, return_counts=True)
    places = ((counts.cumsum() - counts / 2) / len(x))[ties] * (sizes[:, None] - 1)
    below = places.astype(np.intp)
    above = places - below
    below += (sizes.cumsum() - sizes)[:, None]
    shares = np.append((1 - above) * weights, above * weights)
    used = np.flatnonzero(shares)
    return used % len(x), np.append(below, below + 1)[used], shares[used]


def local_steps(scale: Scale, rows: Observations, x: Floats, knots: Sequence[int], outcomes: float) -> Interp:
    """The metric's best step, as a function of `x`. More outcomes allow more knots."""
    sizes = np.unique(np.minimum(knots, max(2, int(outcomes / ROWS_PER_KNOT))))
    source, codes, weights = share_among_knots(x, rows.w, sizes)
    present = np.flatnonzero(np.bincount(codes))
    centres = sum_by(codes, weights * x[source])[present] / sum_by(codes, weights)[present]
    parameters = {name: column[source] for name, column in rows.parameters.items()}
    sample = Sample.grouped(codes, rows.y[source], weights, rows.p[source], parameters)
    steps = scale.best_steps(rows.metric, sample)
    xs = np.unique(centres)
    sets = np.split(np.arange(len(present)), present.searchsorted(sizes.cumsum()[:-1]))
    return Interp(xs, np.mean([np.interp(xs, centres[one], steps[one]) for one in sets], axis=0))


def refine_steps(
    steps: Interp, scale: Scale, rows: Observations, x: Floats, knots: Sequence[int], outcomes: float
) -> Interp:
    """The `steps`, plus the local steps that the rows need after them."""
    rest = local_steps(scale, with_values(rows, scale.stepped(rows.p, steps(x))), x, knots, outcomes)
    xs = np.union1d(steps.xs, rest.xs)
    return Interp(xs, steps(xs) + rest(xs))


def monotone_steps(
    scale: Scale, rows: Observations, passes: Sequence[Sequence[int]], outcomes: float
) -> Interp:
    """Steps along the prediction that keep its order. Each pass fits what the last one left."""
    x = scale.position(rows.p)
    steps = local_steps(scale, rows, x, passes[0], outcomes)
    for knots in passes[1:]:
        steps = refine_steps(steps, scale, rows, x, knots, outcomes)
    return Interp(steps.xs, rising(steps.xs + steps.ys) - steps.xs)


def rising(values: Floats) -> Floats:
    """Along the first axis, halfway between the highest value so far and the lowest to come."""
    return np.maximum.accumulate(values) / 2 + np.minimum.accumulate(values[::-1])[::-1] / 2


def with_values(rows: Observations, values: Floats) -> Observations:
    return replace(rows, predictions={"p": values})


def effective_outcomes(weights: Floats, repeats: Ints) -> float:
    """The number of equally weighted outcomes that would tell as much as these rows."""
    return float(weights.sum() ** 2 / (weights**2 @ repeats))
