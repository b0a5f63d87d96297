"""The named methods: maps from one prediction to the best one, fitted exactly as asked."""

from collections.abc import Callable

import numpy as np

from bestpoint.calibration.limits import floor_of
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import NEGLIGIBLE, Scale
from bestpoint.calibration.steps.curves import monotone_steps, with_values
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.calibration.steps.point import CURVE_KNOTS
from bestpoint.calibration.terms import Refit, Term, formula_of
from bestpoint.formula import Expr, Program, node, substitute, variable, where
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics import Sample
from bestpoint.metrics.loss import P
from bestpoint.metrics.monotone import by_prediction
from bestpoint.observations import Observations, sample_indices

EXPONENTS = np.array([0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 5, 8])
CURVE_PASSES = [CURVE_KNOTS, (12, 48)]
CURVE_ROWS = 100_000
OWN = variable("own")


def _sample(rows: Observations, codes: Ints | None = None) -> Sample:
    parts = (rows.y, rows.weights, rows.p, rows.parameters)
    return Sample.whole(*parts) if codes is None else Sample.grouped(codes, *parts)


def _scalable(rows: Observations) -> Mask:
    return rows.p > 0 if rows.metric.predictions.edge > -np.inf else rows.p != 0


def _best_factor(rows: Observations) -> float:
    rows = rows[_scalable(rows)]
    return float(np.nan_to_num(rows.metric.scale(_sample(rows))[0], nan=1.0)) if len(rows) else 1.0


def fit_scale(rows: Observations) -> Expr:
    return P * _best_factor(rows)


def fit_shift(rows: Observations) -> Expr:
    return P + float(np.nan_to_num(rows.metric.shift(_sample(rows))[0]))


def fit_power(rows: Observations) -> Expr:
    """a * p ** b, with the sign of p. The factor is exact for each exponent tried."""
    from scipy.optimize import minimize_scalar

    sizes = abs(rows.p[rows.p != 0])
    if not len(sizes) or sizes.min() == sizes.max():
        return fit_scale(rows)
    pivot, some = float(np.median(sizes)), rows[sample_indices(len(rows), CURVE_ROWS)]

    def fit(exponent: float, rows: Observations) -> Expr:
        bent = P * where(P == 0, 1, (abs(P) / pivot) ** (exponent - 1))
        return bent * _best_factor(with_values(rows, Program(bent)(p=rows.p)))

    def loss(exponent: float) -> float:
        values = np.maximum(Program(fit(exponent, some))(p=some.p), some.metric.predictions.edge + NEGLIGIBLE)
        return float(np.nan_to_num(some.mean(some.losses(values)), nan=np.inf))

    best = min(range(len(EXPONENTS)), key=lambda k: (loss(EXPONENTS[k]), abs(EXPONENTS[k] - 1)))
    bounds = EXPONENTS[max(best - 1, 0)], EXPONENTS[min(best + 1, len(EXPONENTS) - 1)]
    with np.errstate(all="ignore"):
        refined = minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-7}).x
    return fit(float(min(EXPONENTS[best], refined, key=loss)), rows)


def fit_curve(rows: Observations) -> Expr:
    """A smooth monotone curve. Amounts predicted at zero or less rise to what such rows turn out to be."""
    rows = rows[sample_indices(len(rows), CURVE_ROWS)]
    scale, base = Scale.of(rows.metric, rows.y, rows.p), P
    if scale.multiplies:
        floor = floor_of(rows)
        base = node("maximum", P, floor)
        rows = with_values(rows, np.maximum(rows.p, floor))
        rows = rows[rows.p > 0]
    if not len(rows):
        return P
    curve = monotone_steps(scale, rows, CURVE_PASSES, rows.w.sum() ** 2 / (rows.w @ rows.w))
    return scale.stepped(base, curve.of(scale.position(base)))


def fit_isotonic(rows: Observations) -> Expr:
    """Straight lines through the exact monotone fit. A level that the metric cannot score is raised."""
    sample, order = by_prediction(rows.y, rows.p, rows.weights, rows.parameters)
    levels, bound = rows.metric.isotonic(sample), rows.metric.predictions.edge
    if not (valid := levels > bound).all():
        levels = np.where(valid, levels, levels[valid].min(initial=abs(rows.p).max() or 1.0) / 2)
    bends = np.flatnonzero((np.diff(levels, prepend=np.nan) != 0) | (np.diff(levels, append=np.nan) != 0))
    return Interp(rows.p[order[sample.starts[bends]]], levels[bends]).of(P)


MAPS: dict[str, Callable[[Observations], Expr]] = {
    "none": lambda rows: P,
    "scale": fit_scale,
    "shift": fit_shift,
    "power": fit_power,
    "curve": fit_curve,
    "isotonic": fit_isotonic,
}


def fit_named(replay: Replay, given: Expr) -> Term:
    """The method's map, and then each group's exact factor or offset. New rows get those of all rows."""
    method, (p,) = replay.objective.method, replay.values(given)
    grouping = Grouping.of(replay.rows.groups) if replay.rows.groups and method != "none" else None

    def learn(train: Ints, rows: Observations | None = None) -> tuple[Expr, Floats]:
        rows = rows or replay.bare_rows(train, p[train], replay.weights[train])
        formula = MAPS[method](rows)
        if not grouping:
            return formula, np.zeros(1)
        adds = method == "shift" or (method == "curve" and not replay.scale.multiplies)
        mapped = with_values(rows, Program(formula)(p=rows.p))
        own = _exact_by_group(mapped, grouping.codes[train], len(grouping.examples), adds)
        return formula + OWN if adds else formula * (1 + OWN), own

    def learn_refit(refit: Refit) -> tuple[Expr, Floats]:
        train = refit.train if grouping else refit.sample
        return learn(train[replay.is_original[train]])

    last = learn(
        np.flatnonzero(replay.is_original),
        None if grouping or len(replay.rows.predictions) > 1 else replay.objective.unsampled,
    )
    formulas, tables = zip(
        *replay.for_each_refit(lambda x: learn_refit(x) if len(x.served) else last), strict=True
    )
    inputs = {"p": given}
    if grouping:
        table = np.array([*tables, 0 * tables[0]])
        inputs["own"] = Term(
            grouping.lookup(last[1]),
            lambda rows, refit: table[refit.number if refit else replay.servers[rows], grouping.codes[rows]],
        )
    served = replay.refitted(formulas, inputs, P)
    return Term(substitute(last[0], **{name: formula_of(x) for name, x in inputs.items()}), served.read)


def _exact_by_group(rows: Observations, codes: Ints, count: int, adds: bool) -> Floats:
    """Each group's best offset, or its best factor less 1."""
    usable, changes = np.isfinite(rows.p) & (adds or rows.p > 0), np.zeros(count)
    if usable.any():
        sample = _sample(rows[usable], codes[usable])
        changes[np.unique(codes[usable])] = (
            rows.metric.shift(sample) if adds else rows.metric.scale(sample) - 1
        )
    return np.nan_to_num(changes)
