"""Blend: which of the predictions can be believed, and which mix of them does the metric prefer?"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from bestpoint.calibration.basis import FEWEST_ROWS
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, LEAST_FACTOR, NEGLIGIBLE, TINY, clip, is_known, total
from bestpoint.calibration.steps.history import History
from bestpoint.calibration.steps.regression import HALF_LIVES, PRIOR_ROWS, products
from bestpoint.calibration.terms import values_of
from bestpoint.formula import Expr, const, minimum, where
from bestpoint.formula.tables import Median
from bestpoint.inputs import Floats

PIVOTS = 12  # rounds in which to find the models of no weight; a few are usual
MISSING_GAP = 1e120  # beyond any real one, and yet safe to multiply, since PostgreSQL stops at an overflow


class Blend(NamedTuple):
    """`models` are the predictions with gaps and broken values filled in. `weights` are for new rows."""

    value: Expr
    models: list[Expr]
    averages: list[Expr]
    weights: list[float]


def blend(replay: Replay, history: History, given: list[Expr]) -> Blend:
    if len(given) == 1:
        return Blend(given[0], given, [], [1.0])
    median, shares = _believed(replay, history, given)
    (mean,) = replay.keep(mean_of_known(given, shares[:-1]))
    members = [*given, median]
    weights = _fit_weights(replay, mean, members, shares)
    # A trace of weight for every member, since those that have more may all be missing in a row.
    parts = [share * replay.parameter(w + NEGLIGIBLE) for share, w in zip(shares, weights.T, strict=True)]
    (value,) = replay.keep(mean_of_known(members, parts))
    *models, median = (_filled(p, share, value) for p, share in zip(members, shares, strict=True))

    # The median's weight is shown as the models', by how often each one is in the middle.
    *columns, middle = values_of([*given, median], replay.refits[-1].sample)
    distances = np.nan_to_num(abs(columns - middle), nan=np.inf)
    nearest = (distances <= distances.min(axis=0) * (1 + FEW)).sum(axis=1)
    shown = weights[-1, :-1] * np.isfinite(distances).any(axis=1)
    shown += (weights[-1, -1] * (len(given) > 2) + NEGLIGIBLE) * nearest / nearest.sum()
    return Blend(value, models, [mean, median], (shown / shown.sum()).round(4).tolist())


def mean_of_known(columns: Sequence[Any], shares: Sequence[Any] = ()) -> Any:
    shares = shares or [np.where(is_known(p), 1, 0) for p in columns]
    pairs, count = zip(columns, shares, strict=True), total([*shares])
    return total([np.where(share > 0, p * (share / count), 0) for p, share in pairs])


def _filled(p: Any, share: Any, otherwise: Any) -> Any:
    return np.where(share > 0, share * p + (1 - share) * otherwise, otherwise)


def _believed(replay: Replay, history: History, given: list[Expr]) -> tuple[Expr, Sequence[Expr]]:
    """The models' median; and how far each model is believed, from 0 to 1, and last their median.

    A model is not believed far beyond the distance from the others at which it has ever been right. Where
    there are just two, the series' recent actuals cast the third vote.
    """
    scale, learned = replay.scale, replay.learned
    actuals = scale.to_linear(replay.rows.y)
    are_few = total([where(is_known(p), 1, 0) for p in given]) < 3
    recent, usual = (by.mean(actuals, history.recent) for by in (history.series, history.shared))
    vote = scale.from_linear(where(history.series.trust > 0, recent, usual))
    (median,) = replay.keep(
        Median().of(*given, where(are_few & (history.shared.trust > 0), vote, const(0) / 0))
    )
    middle = scale.to_linear(median)
    gaps = [where(is_known(p), scale.to_linear(p) - middle, MISSING_GAP) for p in given]
    nearest = reduce(minimum, map(abs, gaps))
    excesses = [abs(gap) - nearest for gap in gaps]

    errors = actuals[learned] - values_of([middle], learned)[0]
    gap_values, excess_values = np.split(values_of([*gaps, *excesses], learned), 2)
    when_right = np.where(abs(errors - gap_values) < abs(errors), excess_values, 0)
    farthest = np.maximum.reduceat(when_right, learned.searchsorted(replay.ends[:-1]), axis=1).T
    margin = 1 if given[2:] else 1.5  # the actuals' vote is less sure than a third model's
    reaches = margin * replay.accumulate(farthest, ufunc=np.maximum) + replay.basis.typical
    reaches[replay.known_rows < FEWEST_ROWS] = MISSING_GAP / 4
    shares = [
        clip(3 - 2 * x / replay.parameter(reach), 0, 1)
        for x, reach in zip(excesses, reaches.T.copy(), strict=True)
    ]
    return median, replay.keep(*shares, where(are_few, 0, 1))


@np.errstate(all="ignore")
def _fit_weights(replay: Replay, mean: Expr, models: list[Expr], shares: Sequence[Expr]) -> Floats:
    """Each fit's weights, which sum to 1. They are shrunk toward half for the median, which is last.

    This is least squares, reweighted in each round so as to have the metric's slope. One factor or offset is
    free, since a later step removes the bias.
    """
    scale, learned, count = replay.scale, replay.learned, len(models)
    rows, after = replay.bare_rows(learned, np.empty(0)), replay.batches[learned] + 1
    centre, *columns = values_of([mean, *models], learned) / rows.unit
    y, believed = rows.y / rows.unit, values_of(shares, learned)
    gaps, gap = np.where(believed > 0, believed * (columns - centre), 0), np.zeros(len(y))
    expected = np.append(np.full(count - 1, 0.5 / (count - 1)), 0.5)
    present = expected @ believed
    free = centre if scale.multiplies else np.full(len(y), scale.unit / rows.unit)
    least = abs(free) * (min(replay.basis.typical, 1) if scale.multiplies else replay.basis.typical) / 2
    fitted, factor = centre, 1.0
    for _ in range(3):
        errors = np.where(y < fitted, -1, 1) * np.maximum(abs(y - fitted), least)
        slopes = rows.metric.loss.slope(y=fitted + errors, c=fitted, **rows.parameters)
        w = np.nan_to_num(replay.weights[learned] * abs(slopes / errors), posinf=0)
        # A weight counts for more in a row where other members are missing.
        lines = np.vstack(
            [(gap + (gaps - believed * gap) / np.maximum(present, 0.25)) * factor, y - centre, free]
        )
        sums = replay.accumulate(products(lines, w, learned.searchsorted(replay.ends)), HALF_LIVES[1])
        # As in `Regression.fit`, the prior is so many rows' loss, and more where the batches disagree.
        losses, pulls = w * errors**2, replay.sum_batches(lines[:count] * (w * errors), learned)
        moments = np.column_stack(
            [replay.sum_batches(np.array([losses, losses**2]), learned), (pulls**2).sum(axis=1)]
        )
        whole, squares, noise = replay.accumulate(moments, HALF_LIVES[1]).T
        size = np.einsum("fii->f", sums[:, :count, :count])
        prior = PRIOR_ROWS * np.nan_to_num(squares / whole + noise / size) + 1e-9 * size + TINY
        on_free = np.nan_to_num(sums[:, :-1, -1] / sums[:, -1:, -1])
        rest = sums[:, :count, :-1] - on_free[:, :count, None] * sums[:, None, -1, :-1]
        rest = np.nan_to_num(rest / prior[:, None, None], posinf=0, neginf=0)
        weights = _least_on_simplex(rest[:, :, :count] + np.eye(count), rest[:, :, count] + expected)
        step = (on_free[:, count] - np.einsum("fk,fk->f", weights, on_free[:, :count]))[after]
        own = weights[after].T + NEGLIGIBLE
        present = np.einsum("kn,kn->n", believed, own)
        gap = np.einsum("kn,kn->n", gaps, own) / present
        fitted = centre + step * free + gap * factor
        factor = np.maximum(1 + step, LEAST_FACTOR) if scale.multiplies else 1.0
    return weights


def _least_on_simplex(products: Floats, targets: Floats) -> Floats:
    """For each P and t, the shares s of sum 1 with the least s'Ps - 2 s't, none of them negative."""
    shares, active = np.empty(targets.shape), np.ones(targets.shape, dtype=bool)
    pending = np.arange(len(targets))
    for _ in range(PIVOTS):
        P, target, used = products[pending], targets[pending], active[pending]
        system = np.where(used[:, :, None] & used[:, None, :], P, np.eye(len(P[0])))
        free, level = np.linalg.solve(system, np.stack([target * used, used], axis=2)).transpose(2, 0, 1)
        price = (1 - free.sum(axis=1, keepdims=True)) / level.sum(axis=1, keepdims=True)
        found = shares[pending] = free + level * price
        active[pending] = np.where(used, found > 0, np.einsum("fij,fj->fi", P, found) < target + price)
        if not len(pending := pending[(active[pending] != used).any(axis=1)]):
            break
    shares = shares.clip(min=0)
    return shares / shares.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
