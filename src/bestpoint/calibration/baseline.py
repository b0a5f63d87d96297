"""The predictions as given, which a calibration must beat."""

from typing import Any, NamedTuple

import numpy as np

from bestpoint.calibration.columns import prediction_variables
from bestpoint.calibration.judge import Judge
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Fit, Replay, Term, combine
from bestpoint.calibration.scale import TINY, is_known, total
from bestpoint.formula import Expr, variable, where
from bestpoint.inputs import Domain
from bestpoint.metrics import Sample
from bestpoint.metrics.loss import P
from bestpoint.observations import Observations


class Baseline(NamedTuple):
    """`best` is the one model, or whichever each fit found best; `name` is the last fit's choice."""

    models: list[Term]
    best: Term
    name: str
    average: Term


def read_baseline(replay: Replay, objective: Objective) -> Baseline:
    given = replay.rows.predictions
    models = [
        replay.given(variable(name), p)
        for name, p in zip(prediction_variables(given), given.values(), strict=True)
    ]
    if len(models) == 1:
        only = keep_in_domain(replay, models[0])
        return Baseline(models, only, next(iter(given)), only)
    mean = combine(_mean_of_known, *models)
    filled = [combine(lambda p, other: np.where(is_known(p), p, other), model, mean) for model in models]
    edge = replay.rows.metric.predictions.edge
    usable = [
        np.where(model.values > edge, model.values, mean.values) if edge > -np.inf else model.values
        for model in filled
    ]

    def choose(fit: Fit) -> int:
        judge = Judge(replay, objective, fit.train if objective.levels else fit.sample)
        return int(np.nan_to_num([judge.score(values) for values in usable], nan=np.inf).argmin())

    choices = [choose(fit) for fit in replay.fits]
    best = replay.term([variable(f"model{k}") for k in choices], {f"model{k}": filled[k] for k in choices})
    return Baseline(
        models, keep_in_domain(replay, best), list(given)[choices[-1]], keep_in_domain(replay, mean)
    )


def _mean_of_known(*columns: Any) -> Any:
    count = total([np.where(is_known(p), 1, 0) for p in columns])
    return total([np.where(is_known(p), p / count, 0) for p in columns])


def keep_in_domain(replay: Replay, term: Term) -> Term:
    """A value that the metric cannot score becomes the best one for the lowest predictions."""
    if replay.rows.metric.predictions.edge == -np.inf:
        return term
    formulas = [within_domain(replay.bare_rows(fit.sample, term.values[fit.own]), P) for fit in replay.fits]
    return replay.term(formulas, {"p": term})


def domain_bound(rows: Observations) -> float:
    """What a prediction must exceed."""
    domain = rows.metric.predictions
    return -TINY if domain is Domain.NONNEGATIVE else domain.edge


def within_domain(rows: Observations, value: Expr) -> Expr:
    bound = domain_bound(rows)
    return value if bound == -np.inf else where(value > bound, value, best_for_lowest(rows, bound))


def best_for_lowest(rows: Observations, bound: float) -> float:
    """The best value above `bound` for the rows predicted up to it, and at least the lowest twentieth."""
    lowest = rows[rows.p <= max(bound, np.quantile(rows.p, 0.05, method="lower"))]
    best = rows.metric.solve(Sample.whole(lowest.y, lowest.w, None, lowest.parameters))[0]
    smallest = rows.y[rows.y > 0].min() if rows.y.max() > 0 else max(abs(rows.p).max(), 1.0)
    return float(best if best > bound else smallest / 2)
