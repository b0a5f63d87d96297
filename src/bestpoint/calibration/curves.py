"""Smooth curves: the mean of several local fits, from coarse to fine, each exact at its knots."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bestpoint.calibration.cells import condensed
from bestpoint.calibration.fix import FACTORS, OFFSETS, Family, Fix
from bestpoint.calibration.maps import lifted
from bestpoint.calibration.rows import Rows
from bestpoint.formula import node
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, Sample

SOFT, SHARP = (2, 4, 8, 16, 32), (12, 48)  # numbers of knots
ROWS_PER_KNOT = 40


def local_steps(metric: Metric, family: Family, rows: Rows, x: Floats, knots: Sequence[int]) -> Interp:
    """The best change as a function of `x`, on the family's linear scale.

    Knots are evenly spaced in rank. Each row counts towards the two knots around it, by its nearness.
    """
    _, ties = np.unique(x, return_inverse=True)
    counts = np.bincount(ties, rows.counts)
    rank = ((counts.cumsum() - counts / 2) / counts.sum())[ties]
    sizes = np.unique(np.minimum(knots, max(2, int(rows.effective / ROWS_PER_KNOT))))
    places = rank * (sizes[:, None] - 1)
    below = places.astype(np.intp)
    firsts = sizes.cumsum() - sizes
    codes = np.append(below, below + 1) + np.tile(firsts.repeat(len(x)), 2)
    weights = np.append((1 - (places - below)) * rows.w, (places - below) * rows.w)
    used = np.flatnonzero(weights)
    codes, weights, source = codes[used], weights[used], used % len(x)
    present = np.flatnonzero(np.bincount(codes))
    centres = np.bincount(codes, weights * x[source])[present] / np.bincount(codes, weights)[present]
    steps = family.steps(metric, Sample.grouped(codes, rows.y[source], weights, rows.p[source]))
    xs = np.unique(centres)
    members = np.split(np.arange(len(present)), present.searchsorted(firsts[1:]))
    return Interp(xs, np.mean([np.interp(xs, centres[member], steps[member]) for member in members], axis=0))


def curves(metric: Metric, rows: Rows, fix: Fix) -> tuple[Fix, Fix]:
    """`fix` followed by a soft monotone curve; and by a sharp one, which also fits what the soft one left."""
    family, rows = fix.family, condensed(metric, fix.correctable(rows))
    if not len(rows):
        return fix, fix
    x = family.linear(rows.p)
    soft = local_steps(metric, family, rows, x, SOFT)
    rest = local_steps(
        metric, family, replace(rows, p=family.apply(rows.p, family.natural(soft(x)))), x, SHARP
    )
    xs = np.union1d(soft.xs, rest.xs)
    first, second = (
        fix.then(family.natural(_monotone(steps).of(family.linear(fix.unbounded))))
        for steps in (soft, Interp(xs, soft(xs) + rest(xs)))
    )
    return first, second


def _monotone(steps: Interp) -> Interp:
    values = steps.xs + steps.ys
    rising = np.maximum.accumulate(values) / 2 + np.minimum.accumulate(values[::-1])[::-1] / 2
    return Interp(steps.xs, rising - steps.xs)


def groundwork(rows: Rows, fix: Fix, monotone: bool = False) -> Fix:
    """Factors where no actual is negative, else offsets."""
    return lifted(rows, fix, monotone) if rows.y.min() >= 0 else replace(fix, family=OFFSETS)


def curve(metric: Metric, rows: Rows, fix: Fix) -> Fix:
    start = groundwork(rows, fix, monotone=True)
    if start.family is FACTORS and fix.bound > -np.inf and rows.p.min() > 0:
        start = replace(start, base=node("maximum", start.base, rows.p.min() / 1000))  # a fallback would dip
    return curves(metric, rows, start)[1]
