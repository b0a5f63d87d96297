"""The four steps, from top to bottom: blend, centre, spread and point."""

from dataclasses import dataclass

import numpy as np

from bestpoint.calibration.distribution import CENTRE, SPREAD, Errors, fit_errors
from bestpoint.calibration.named import MAPS, fit_named
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Replay, Term, combine
from bestpoint.calibration.scale import Scale
from bestpoint.calibration.steps.blend import blend
from bestpoint.calibration.steps.clock import Clock
from bestpoint.calibration.steps.location import Location
from bestpoint.calibration.steps.point import best_point, cost_level
from bestpoint.calibration.sums import best_for_sums
from bestpoint.calibration.totals import Totals
from bestpoint.formula import variable
from bestpoint.metrics import specs


@dataclass(frozen=True, eq=False)
class Chain:
    """What the steps found.

    `stages` has the predictions after each step that had something to learn from. `centre` is on the linear
    scale, `spread` is a logarithm, and `errors` has each fit's distribution around them. `mean` is each
    row's expected outcome, where sums or totals need it.
    """

    stages: dict[str, Term]
    weights: list[float]
    centre: Term
    spread: Term
    errors: list[Errors]
    level: Term | None = None
    mean: Term | None = None

    @property
    def point(self) -> Term:
        return list(self.stages.values())[-1]


def fit_chain(
    replay: Replay, objective: Objective, scale: Scale, clock: Clock | None, models: list[Term]
) -> Chain:
    metric, no_spread = replay.rows.metric, replay.constant(0.0)

    # Blend.
    blended = blend(replay, scale, models)
    stages = {"blend": blended.value} if blended.gaps else {}
    value, centre = blended.value, blended.linear
    if objective.method in MAPS:
        stages["point"] = fit_named(replay, objective, value)
        return Chain(stages, blended.weights, centre, no_spread, fit_errors(replay, scale, centre, no_spread))

    # Centre: each row's own shift, and then the level that all rows of a time share.
    location = Location(replay, scale, blended, clock)
    for step, shift in (("centre", location.centre), ("level", location.level)):
        if shift:
            value, centre = combine(scale.shifted, value, shift), combine(np.add, centre, shift)
            stages[step] = value

    # Spread.
    spread = location.spread
    errors = fit_errors(replay, scale, centre, spread or no_spread)

    # Point. Where each row has its own costs, it starts from the quantile that balances them.
    if costs := cost_level(replay, scale, value):
        quantiles = [one.formulas([variable("costs")], CENTRE, SPREAD)[0] for one in errors]
        start = replay.term(quantiles, {"costs": costs, "centre": centre, "spread": spread or no_spread})
        point = best_point(replay, metric, scale, start, costs)[1]
    else:
        by_spread, point = best_point(replay, metric, scale, value, spread)
        stages |= {"spread": by_spread} if spread else {}
    if objective.keeps_total(metric):
        point = Totals(replay, objective, scale, 0.0).hold_in_each_fit(point)
    stages["point"] = point

    mean = None
    if objective.levels or objective.max_bias is not None:
        for_mean = specs.metric("poisson" if scale.multiplies and replay.rows.y.min() >= 0 else "mse")
        mean = best_point(replay, for_mean, scale, value, spread)[1]
    if objective.levels and mean:
        stages["sums"] = best_for_sums(replay, objective, scale, point, mean)
    return Chain(stages, blended.weights, centre, spread or no_spread, errors, location.level, mean)
