"""Learn from features where each row's error is centred and how widely it spreads.

Neither depends on the metric. The metric enters afterwards, as its exact best change at each spread, fitted
on what the boosters say about rows that they did not see.
"""

from dataclasses import dataclass, replace

import numpy as np

from bestpoint.calibration.boosting import Booster, Features, Size, boost
from bestpoint.calibration.curves import curves, local_steps
from bestpoint.calibration.fix import FACTORS, ROW, Fix
from bestpoint.calibration.rows import ENOUGH_HELD_OUT, FOLDS, MILD, Rows
from bestpoint.formula import Expr
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Metric
from bestpoint.metrics.loss import P

CENTRE = Size(trees=150, depth=10, rate=0.1)
SPREAD = Size(trees=40, depth=4, rate=0.05)
CLIP = 1.5  # in spreads; outliers must not steer the centre
SPREAD_KNOTS = (2, 3, 5, 9)


@dataclass(frozen=True, eq=False)
class Bagged:
    """The mean of boosters. While fitting, a row that one of them did not see gets that one's output."""

    boosters: list[Booster]
    unseen: Floats  # by row index; NaN elsewhere

    def __call__(self, index: Ints, p: Floats) -> Floats:
        values = self.unseen[np.minimum(index, len(self.unseen) - 1)]
        rest = np.flatnonzero(np.isnan(values))
        values[rest] = np.mean([booster(index[rest], p[rest]) for booster in self.boosters], axis=0)
        return values

    def stored(self) -> Expr:
        first, *others = (booster.stored() for booster in self.boosters)
        return sum(others, first) / len(self.boosters)


def by_features(metric: Metric, features: Features, forward: bool, rows: Rows, fix: Fix) -> list[Fix]:
    family = fix.family
    rows = rows[fix(rows) > family.edge]
    folds = _inner_folds(rows, forward)
    if len(rows) < 2 * FOLDS or np.ptp(folds) == 0:
        return [fix]
    current = fix(rows)
    lift = rows.mean(rows.y) if family is FACTORS and rows.y.min() <= 0 else 0.0
    errors = family.linear(rows.y + lift) - family.linear(current + lift)
    errors -= np.median(errors)
    unit = 1.25 * rows.mean(abs(errors))
    if not unit > 0:
        return [fix]
    errors /= unit
    rows = rows.recent(MILD) if forward else rows
    centre, held, centre_trust = _cross_fit(features, rows, folds, errors.clip(-CLIP, CLIP), CENTRE)
    centred = errors - centre_trust * np.nan_to_num(centre.unseen[rows.index])
    spread, _, spread_trust = _cross_fit(features, rows, folds, np.sqrt(abs(centred)), SPREAD)
    if not centre_trust and not spread_trust:
        return [fix]

    unseen = rows[held]
    learnt = replace(fix, base=fix.unbounded, change=None)
    if centre_trust:  # the mean of the boosters is steadier than each one tested, and earns more trust
        learnt = learnt.then(family.natural(unit * np.sqrt(centre_trust) * Expr("call", (ROW, P), centre)))
    if spread_trust:
        corrected = learnt.correctable(unseen)
        steps = local_steps(metric, family, corrected, spread.unseen[corrected.index], SPREAD_KNOTS)
        learnt = learnt.then(family.natural(steps.of(Expr("call", (ROW, P), spread))))
    change = curves(metric, unseen, learnt)[0].change
    assert change is not None
    return [replace(fix, by_features=True).then(change, "The features set each row's correction.")]


def _inner_folds(rows: Rows, forward: bool) -> Ints:
    """Whole stretches of time where there is time, so that what does not last is not trusted."""
    return (
        rows.fold * FOLDS // (rows.fold.max() + 1)
        if forward and len(rows) and np.ptp(rows.fold)
        else rows.fold
    )


def _cross_fit(
    features: Features, rows: Rows, folds: Ints, target: Floats, size: Size
) -> tuple[Bagged, Ints, float]:
    """Boosters that each miss a fold; the rows of those folds; and how much of their output holds there."""
    boosters, held = [], np.empty(0, dtype=np.intp)
    unseen = np.full(rows.index.max() + 2, np.nan)
    for fold in np.unique(folds)[::-1]:
        test, train = np.flatnonzero(folds == fold), folds != fold
        boosters.append(boost(features, rows[train], target[train], size))
        unseen[rows.index[test]] = boosters[-1](rows.index[test], rows.p[test])
        held = np.append(held, test)
        if len(held) >= ENOUGH_HELD_OUT:
            break
    tested = rows[held]
    x, y = (values - tested.mean(values) for values in (unseen[tested.index], target[held]))
    covariance = tested.mean(x * y)
    real = covariance > np.sqrt(tested.mean((x * y) ** 2) / tested.effective)
    return Bagged(boosters, unseen), held, min(covariance / tested.mean(x**2), 1.0) if real else 0.0
