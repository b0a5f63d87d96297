"""The maps that are fitted exactly: one factor, one offset, a power law, and the best monotone steps."""

from dataclasses import replace

import numpy as np

from bestpoint.calibration.fix import FACTORS, OFFSETS, Fix
from bestpoint.calibration.rows import Rows
from bestpoint.formula import node, where
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric, Sample
from bestpoint.metrics.loss import P
from bestpoint.metrics.monotone import by_prediction
from bestpoint.wording import number

MANY = 30
EXPONENTS = np.array([0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 5, 8])


def scale(metric: Metric, rows: Rows, fix: Fix) -> Fix:
    rows = rows[rows.p > 0 if fix.bound > -np.inf else rows.p != 0]
    return fix.then(FACTORS.best(metric, Sample.whole(rows.y, rows.w, rows.p))[0]) if len(rows) else fix


def shift(metric: Metric, rows: Rows, fix: Fix) -> Fix:
    return replace(fix, family=OFFSETS).levelled(metric, rows)


def power(metric: Metric, rows: Rows, fix: Fix) -> Fix:
    """a * p ** b, with the sign of p. The factor is exact for each exponent tried."""
    from scipy.optimize import minimize_scalar

    if not rows.p.any():
        return fix
    sizes = abs(rows.p[rows.p != 0])
    pivot = float(np.median(sizes))

    def fit(exponent: float) -> Fix:
        bent = fix.then(where(P == 0, 1, (abs(P) / pivot) ** (exponent - 1)))
        levelled = scale(metric, replace(rows, p=replace(bent, bound=-np.inf)(rows)), bent)
        return replace(levelled, remarks=(f"It follows a power law with exponent {number(exponent)}.",))

    def loss(exponent: float) -> float:
        unit = pivot if metric.loss.degree else 1.0
        return float(
            np.nan_to_num(rows.mean(metric.loss(rows.y / unit, fit(exponent)(rows) / unit)), nan=np.inf)
        )

    if sizes.min() == sizes.max():
        return fit(1.0)
    best = min(range(len(EXPONENTS)), key=lambda k: (loss(EXPONENTS[k]), abs(EXPONENTS[k] - 1)))
    bounds = EXPONENTS[max(best - 1, 0)], EXPONENTS[min(best + 1, len(EXPONENTS) - 1)]
    with np.errstate(all="ignore"):
        refined = minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-7}).x
    return fit(float(min(EXPONENTS[best], refined, key=loss)))


def isotonic(metric: Metric, rows: Rows, fix: Fix) -> Fix:
    sample, _ = by_prediction(rows.y, rows.p, rows.w)
    assert sample.p is not None
    return _through(fix, sample.p[sample.starts[:-1]], metric.isotonic(sample))


def stairs(metric: Metric, rows: Rows, fix: Fix, count: int = 16) -> Fix:
    """The optimum of each stretch of predictions. Unlike a factor it can be exactly zero on some of them."""
    ties, order = by_prediction(rows.y, rows.p, rows.w)
    assert ties.p is not None
    ranks = rows.counts[order].cumsum()
    stretch = (ranks[ties.starts[1:] - 1] - 1) * count // ranks[-1]
    sample = replace(ties, starts=ties.starts[np.flatnonzero(np.diff(stretch, prepend=-1, append=count))])
    levels = np.maximum.accumulate(np.nan_to_num(metric.solve(sample)))
    ends = np.column_stack([ties.p[sample.starts[:-1]], ties.p[sample.starts[1:] - 1]])
    xs, first = np.unique(ends, return_index=True)
    return replace(fix, family=OFFSETS, change=_through(fix, xs, levels.repeat(2)[first]).base - P)


def _through(fix: Fix, xs: Floats, levels: Floats) -> Fix:
    """Straight lines through rising levels. One that the metric cannot score moves into its domain."""
    valid = levels > fix.bound
    levels = np.where(valid, levels, min(fix.fallback, levels[valid].min(initial=np.inf) / 2))
    bends = np.flatnonzero((np.diff(levels, prepend=np.nan) != 0) | (np.diff(levels, append=np.nan) != 0))
    return replace(fix, base=Interp(xs[bends], levels[bends]).of(P))


def lifted(rows: Rows, fix: Fix, monotone: bool = False) -> Fix:
    """Where actuals are never negative, predictions of zero or less rise to what such rows turn out to be.

    Small positive predictions rise with them only if that is asked for, or many rows show it to be needed.
    """
    low = rows.p <= 0
    if not low.any():
        return fix
    count, floor = rows.counts[low].sum(), rows[low].mean(rows.y[low])
    if not low.all():  # it reaches no more positive predictions than it has rows behind it
        floor = min(floor, np.quantile(rows.p[~low], min(0.1, (count - 1) / rows.counts.sum())))
    return replace(
        fix, base=node("maximum", P, floor) if monotone or count >= MANY else where(P > 0, P, floor)
    )
