"""One calibration from top to bottom: blend, centre, spread, point, and the test of the whole."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bestpoint.calibration.baseline import Baseline, keep_in_domain, read_baseline, within_domain
from bestpoint.calibration.distribution import fit_errors
from bestpoint.calibration.judge import Judge, rows_that_own_the_loss
from bestpoint.calibration.multiples import best_multiple, nearest_multiple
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
from bestpoint.formula import Expr, Program, variable, where
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Sample, specs
from bestpoint.metrics.loss import P
from bestpoint.validation import Gain

FEWEST_ROWS = 5
CENTRE, SPREAD = variable("centre"), variable("spread")


@dataclass(eq=False)
class Calibration:
    """A calibration under way. `run` reads from top to bottom, and leaves its results in the fields."""

    replay: Replay
    objective: Objective
    stages: dict[str, Floats] = field(default_factory=dict)  # the held-out predictions after each step
    weights: list[float] = field(default_factory=list)
    tested_gain: Gain | None = None
    strength: float = 1.0
    is_hopeless: bool = False
    follows_level: bool = False

    def run(self) -> None:
        replay, objective, rows = self.replay, self.objective, self.replay.rows
        self.scale, self.clock = Scale.of(rows), Clock.of(rows.time) if rows.time else None
        self.baseline: Baseline = read_baseline(replay, objective)
        self.left_out = self._rows_that_own_the_loss()
        self.judge = (
            Judge(replay, objective, np.delete(replay.scored, self.left_out)) if replay.splits else None
        )
        if objective.per is not None and not objective.levels:
            (by_series,) = Judge(replay, objective, replay.fits[-1].train).levels
            replay.emphasise(by_series.emphasis(replay.held_out(self.baseline.best)))

        point, mean = self._fit_steps()
        self.before = self._rounded(self.baseline.best)
        unchanged = self.baseline.best
        if objective.max_bias is not None:
            totals = Totals(replay, objective, self.scale, objective.max_bias)
            point, unchanged = totals.hold_in_each_fit(point, mean), totals.hold_in_each_fit(unchanged)
        self.after, fallback = self._finished(point), self._rounded(unchanged)

        if objective.method == "auto":
            self.is_hopeless = self._rewards_forecasting_nothing()
            if self.judge and len(rows) >= FEWEST_ROWS and not self.is_hopeless:
                self.tested_gain = self.judge.compare(fallback.values, self.after.values).gain
            self.strength = self.tested_gain.strength if self.tested_gain else 0.0
        if not self.strength:
            self.after, point = fallback, unchanged
        elif self.strength < 1:
            point = combine(lambda old, new: old + self.strength * (new - old), unchanged, point)
        self.formula = self._final_formula(point)

    def _fit_steps(self) -> tuple[Term, Term | None]:
        """The best points and, where sums or totals count, the means."""
        replay, objective, scale = self.replay, self.objective, self.scale

        blended = blend(replay, scale, self.baseline.models)
        self.weights = blended.weights
        self._record("blend", blended.value if blended.gaps else None)

        location = None if objective.method in MAPS else Location(replay, scale, blended, self.clock)
        centre, self.centre = blended.value, blended.linear
        for step, shift in {"centre": location.centre, "level": location.level}.items() if location else ():
            if shift:
                centre = self._record(step, combine(scale.shifted, centre, shift))
                self.centre = combine(np.add, self.centre, shift)
        self.follows_level = bool(
            location and location.level and Program(location.level.formula)(time=np.array([np.nan]))[0]
        )

        spread = location.spread if location else None
        self.spread = spread or replay.constant(0.0)
        self.errors = [fit_errors(replay, fit, scale, self.centre, self.spread) for fit in replay.fits]
        if objective.method in MAPS:
            whole = (
                objective.every_row
                if not blended.gaps and not replay.rows.skipped and objective.per is None
                else None
            )
            return self._record("point", fit_named(replay, objective.method, centre, whole)), None

        indexes = {"spread": spread} if spread else {}
        start = centre
        if costs := cost_level(replay, scale, centre):
            quantiles = [errors.formulas([variable("costs")], CENTRE, SPREAD)[0] for errors in self.errors]
            start = replay.term(quantiles, {"costs": costs, "centre": self.centre, "spread": self.spread})
            indexes = {"costs": costs}
        by_centre, point = best_point(replay, replay.rows.metric, scale, start, indexes)
        self._record("point", point if costs else by_centre)
        self._record("spread", point if spread and not costs else None)

        mean = None
        if objective.levels or objective.max_bias is not None:
            for_mean = specs.metric("poisson" if scale.multiplies and replay.rows.y.min() >= 0 else "mse")
            mean = best_point(replay, for_mean, scale, centre, {"spread": spread} if spread else {})[1]
        if self._keeps_mean:
            point = Totals(replay, objective, scale, 0.0).hold_in_each_fit(point)
        if objective.levels and mean:
            point = self._record("sums", best_for_sums(replay, objective, scale, point, mean))
        return point, mean

    def _record(self, step: str, term: Term | None) -> Term:
        if term:
            self.stages[step] = self.replay.held_out(term)
        return term  # type: ignore[return-value]

    @property
    def _keeps_mean(self) -> bool:
        objective = self.objective
        return objective.method not in MAPS and not objective.levels and self.replay.rows.metric.rewards_mean

    def _multiple(self, number: int, value: Expr, is_best: bool) -> Expr:
        metric, step = self.replay.rows.metric, self.objective.multiple
        if step is None:
            return value
        if is_best and not self.objective.levels and self.objective.max_bias is None:
            return best_multiple(metric, self.errors[number], value, step, CENTRE, SPREAD)
        return nearest_multiple(metric, value, step)  # type: ignore[no-any-return]

    def _rounded(self, term: Term, is_best: bool = False) -> Term:
        if self.objective.multiple is None:
            return term
        formulas = [self._multiple(number, P, is_best) for number in range(len(self.replay.fits))]
        return self.replay.term(
            formulas, {"p": term, "centre": self.centre, "spread": self.spread, **self.replay.parameters}
        )

    def _finished(self, point: Term) -> Term:
        return self._rounded(keep_in_domain(self.replay, point), is_best=self.objective.method != "none")

    def _final_formula(self, point: Term) -> Expr:
        """The formula for new rows, with its total held on every row given and not just on a sample."""
        replay, objective = self.replay, self.objective
        last = replay.fits[-1]
        in_domain = partial(within_domain, replay.bare_rows(last.sample, point.values[last.own]))
        if not self.strength and objective.max_bias is None:
            return self.before.formula
        if objective.max_bias is None and (objective.multiple is not None or not self._keeps_mean):
            return (self.after if self.strength == 1 else self._finished(point)).formula
        totals = Totals(replay, objective, self.scale, objective.max_bias or 0.0)

        def finish(formula: Expr) -> Expr:
            return self._multiple(-1, in_domain(formula), is_best=False)

        past = totals.hold_exactly(point.formula, finish, timed=True)
        if not self.clock or "time" not in variables(point.formula):
            return past
        new = (
            finish(point.formula)
            if objective.max_bias is None
            else totals.hold_exactly(point.formula, finish, timed=False)
        )
        return where(self.clock.is_past, past, new)

    def _rows_that_own_the_loss(self) -> Ints:
        """Their positions among the scored rows. One such row would else hide the gain on all the others."""
        if self.objective.levels:
            return np.arange(0)
        scored = self.replay.scored
        rows = self.replay.bare_rows(scored, self.baseline.best.values[scored])
        return rows_that_own_the_loss(rows, rows.losses(rows.p)) if len(rows) else np.arange(0)

    def _rewards_forecasting_nothing(self) -> bool:
        rows = self.replay.bare_rows(slice(None), self.replay.held_out(self.baseline.best))
        if rows.y.all() or rows.p.max() <= 0 or not self.judge or self.objective.levels:
            return False
        if not rows.y.any():
            return True
        forecast = rows[rows.p > 0]
        if (
            rows.metric.scale(Sample.whole(forecast.y, forecast.weights, forecast.p, forecast.parameters))[0]
            != 0
        ):
            return False
        return not self.judge.score(self.after.values) < 0.9 * self.judge.score(0 * rows.y)
