"""The steps, from top to bottom: blend, centre, spread and point; and then the mix of what they made."""

import numpy as np

from bestpoint.calibration.basis import FEWEST_ROWS
from bestpoint.calibration.columns import prediction_variables
from bestpoint.calibration.contest import Contest
from bestpoint.calibration.distribution import Position
from bestpoint.calibration.limits import Limits
from bestpoint.calibration.mixing import lead, weigh
from bestpoint.calibration.multiples import best_multiple, nearest_multiple
from bestpoint.calibration.named import MAPS, fit_named
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, LEAST_FACTOR, NEGLIGIBLE, TINY, clip, is_known
from bestpoint.calibration.steps.blend import blend, mean_of_known
from bestpoint.calibration.steps.centre import Centre
from bestpoint.calibration.steps.history import RECENT, History
from bestpoint.calibration.steps.outcomes import Outcomes
from bestpoint.calibration.steps.point import best_point, cost_level
from bestpoint.calibration.steps.spread import fit_spread
from bestpoint.calibration.sums import best_for_sums
from bestpoint.calibration.terms import Term, formula_of
from bestpoint.calibration.totals import Totals
from bestpoint.formula import Expr, const, substitute, variable, where
from bestpoint.formula.tables import Median
from bestpoint.inputs import Floats, Mask
from bestpoint.metrics import specs
from bestpoint.validation.gain import RELIABLE


class Chain:
    """Runs the steps on one replay. Its attributes are formulas, but for the findings of the last fit.

    Attributes
    ----------
    before, challenger, after
        The predictions as given, or the best single one; the mix of all other candidates; and what is served.
    stages, averages : dict
        The predictions after each step that had something to learn from; and the models' mean and median.
    best, weights
        The position of the best single model, and the blend's weights.
    strength, lead : float
        The challenger's share in `after`, and by how many standard errors it has led.
    """

    def __init__(self, replay: Replay) -> None:
        self._replay, objective, given = replay, replay.objective, replay.rows.predictions
        models: list[Expr] = [*map(Term.of, map(variable, prediction_variables(given)), given.values())]
        average = mean_of_known(models) if models[1:] else models[0]
        self._contest, self._history = Contest(replay, average), History(replay)
        if objective.per is not None and not objective.levels:
            emphasis = np.empty(len(replay.given))
            emphasis[replay.source[self._contest.rows]] = self._contest.emphases[0]
            replay.weights = replay.weights * np.maximum(emphasis[replay.source], TINY / NEGLIGIBLE)

        blended = blend(replay, self._history, models)
        self.weights, self._limits = blended.weights, (limits := Limits(replay, blended.value))
        self.stages, self.averages = {}, {}
        if models[1:]:
            self.stages["blend"] = limits.within_range(blended.value)
            self.averages = {
                "average": limits.within_bounds(average),
                "median": limits.within_bounds(Median().of(*models)),
            }
            models = [where(is_known(p), p, average) for p in models]
        choice = self._best_single([*map(limits.within_bounds, models)])
        self.best = int(choice[-1].argmax())
        self._given = limits.within_bounds(replay.mixed(choice, models))
        self.before = self._nearest(self._given)

        self.strength, self.lead, self.rewards_nothing = 1.0, 0.0, False
        self._allowed = limits.within_bounds if objective.method in MAPS else limits.within_range
        if objective.method in MAPS:
            self._locate(limits.inside, None)
            self.stages["point"] = limits.within_bounds(fit_named(replay, blended.value))
            self._point = self.stages["point"]
            self.after = self.challenger = self._best_multiple(self._held(self._point, None))
            return
        candidates, mean = self._run_steps(blended.models)
        fallback = limits.within_bounds(replay.mixed(choice, blended.models))
        if blended.averages:  # the best model so far is a bet, so it enters halfway to the blend
            candidates += map(limits.within_range, [*blended.averages, (fallback + blended.value) / 2])
        self._mix([self._held(x, mean) for x in candidates], self._held(fallback, mean))

    def _best_single(self, models: list[Expr]) -> Floats:
        """For each fit, weights that pick the model with the least loss so far; equal ones before any."""
        replay, contest = self._replay, self._contest
        choice = np.eye(len(models))[
            replay.accumulate(contest.by_batch(contest.losses(models))).argmin(axis=1)
        ]
        choice[replay.known_rows == 0] = 1 / len(models)
        return choice  # type: ignore[no-any-return]

    def _run_steps(self, models: list[Expr]) -> tuple[list[Expr], Expr | None]:
        """The result after each step; and each row's mean, where sums or totals need it."""
        replay, limits = self._replay, self._limits
        metric, objective, counted = replay.rows.metric, replay.objective, limits.counted
        centre = Centre(replay, self._history, limits.inside, models, counted)
        value, spread, others = limits.inside, fit_spread(replay, self._history, centre), []
        if centre.shift is not None:
            value = replay.scale.shifted(value, centre.shift)
            self.stages["centre"] = limits.restore(value)
        self._locate(value, spread)

        if (costs := cost_level(replay, value)) is not None:
            # Where each row has its own costs, the point starts from the quantile that balances them.
            balanced = self.outcomes.quantile_inside(costs)
            point = best_point(replay, metric, balanced, costs, counted, is_spread=False)
        else:
            point = best_point(replay, metric, value, spread, counted)
            if centre.shift is not None and not self._history.is_series:  # in case the centre does harm
                others.append(limits.restore(best_point(replay, metric, limits.inside, None, counted)))
        self.stages["point"], mean = limits.restore(point), None

        if objective.levels or objective.max_bias is not None:
            for_mean = specs.metric("poisson" if replay.scale.multiplies else "mse")
            mean = limits.restore(
                best_point(
                    replay, for_mean, value, spread, counted & (replay.rows.y >= for_mean.actuals.edge)
                )
            )
            if objective.levels:
                self.stages["sums"] = limits.within_range(best_for_sums(replay, self.stages["point"], mean))
        return [*self.stages.values(), *others], mean

    def _locate(self, centre: Expr, spread: Expr | None) -> None:
        limits, linear = self._limits, self._replay.scale.to_linear(centre)
        position = Position(linear, const(0) if spread is None else spread, limits.factor, limits.offset)
        self.outcomes = Outcomes(self._replay, position, limits)

    def _mix(self, candidates: list[Expr], fallback: Expr) -> None:
        """Weigh the candidates against each other, and their mix against the predictions as given."""
        replay, contest = self._replay, self._contest
        mix = replay.mixed(weigh(replay, contest.by_batch(contest.losses(candidates))), candidates)
        if replay.objective.keeps_total(replay.rows.metric):
            mix = self._limits.within_range(Totals(replay, 0.0).hold_in_each_refit(mix))
        mix, fallback = replay.keep(mix, fallback)
        self._point = mix
        self.challenger = self._best_multiple(mix)
        otherwise = self._nearest(fallback)
        self.after = self.challenger
        if replay.objective.method != "auto":
            return
        old, new = contest.losses([otherwise, self.challenger])
        falls = np.where(abs(old - new) > NEGLIGIBLE * abs(old), old - new, 0)
        leads = lead(replay, *contest.by_batch(np.array([falls, abs(falls)])).T)
        is_futile = self._rewards_nothing(fallback, new)
        # One model's predictions have a head start. Picking one of several is a bet, so then the mix has it.
        strengths = clip(3 * (leads / RELIABLE + (1 if self.averages else -1)), 0, 1)
        strengths *= ~is_futile & (replay.known_rows >= FEWEST_ROWS)
        strengths *= bool(replay.clock or strengths[-1])  # folds have no past in which more was served
        self.strength = float(strengths[-1])
        self.lead = float(leads[-1])
        self.rewards_nothing = bool(is_futile[-1])
        share = replay.parameter(strengths) * self._share_that_errs()
        is_changed = replay.parameter(strengths) > 0
        self._point = where(
            is_changed, self._limits.within_range(fallback * (1 - share) + mix * share), fallback
        )
        self.after = where(is_changed, self._best_multiple(self._point), otherwise)

    def _share_that_errs(self) -> Expr:
        """1, but falling to 0 for a series that has long been predicted exactly, as under a contract."""
        replay = self._replay
        if (
            not replay.rows.groups
            or not (is_exact := (replay.values(self._given)[0] == replay.rows.y) & (replay.rows.y != 0)).any()
        ):
            return const(1)
        exact = self._history.series.mean(is_exact * 1.0, 2 * RECENT, FEW * FEWEST_ROWS)
        return clip((1 - FEW - exact) / FEW, 0, 1)

    def _rewards_nothing(self, given: Expr, losses: Floats) -> Mask:
        """For each fit, whether the best factor is zero, and the mix's `losses` are then little better."""
        replay, contest = self._replay, self._contest
        if replay.rows.y.all() or replay.objective.levels or not replay.rows.metric.predictions.holds_zero:
            return np.zeros(replay.last + 1, dtype=bool)
        lines = [
            *contest.losses([given * factor for factor in (0, LEAST_FACTOR, 1)]),
            losses,
            replay.rows.y[contest.rows] == 0,
        ]
        nothing, little, whole, mixed, zeros = replay.accumulate(contest.by_batch(np.array(lines))).T
        is_best = (zeros > 0) & (whole > 0) & (nothing <= np.minimum(little, whole))
        return is_best & ~(mixed < (1 - 2 * FEW) * nothing)  # type: ignore[no-any-return]

    def _held(self, point: Expr, mean: Expr | None) -> Expr:
        if (limit := self._replay.objective.max_bias) is None:
            return point
        return self._allowed(Totals(self._replay, limit).hold_in_each_refit(point, mean))

    def _nearest(self, value: Expr) -> Expr:
        replay, step = self._replay, self._replay.objective.multiple
        if step is None:
            return value
        return nearest_multiple(
            replay.rows.metric, value, substitute(step, **replay.columns), replay.objective.bounds
        )

    def _best_multiple(self, value: Expr) -> Expr:
        """A row gets its best multiple, unless it was moved off its best point for the sake of a sum."""
        objective = self._replay.objective
        if (
            objective.multiple is None
            or objective.levels
            or objective.max_bias is not None
            or objective.method == "none"
        ):
            return self._nearest(value)
        return best_multiple(self._replay, self.outcomes, value)

    def formula(self) -> Expr:
        """What new rows get. A total that must hold does so on every row given, not just on a sample."""
        replay, objective, formula = self._replay, self._replay.objective, formula_of(self.after)
        if objective.max_bias is None and not (
            self.strength == 1 and objective.keeps_total(replay.rows.metric)
        ):
            return formula

        def finish(value: Expr) -> Expr:
            return formula_of(self._nearest(self._allowed(value)))

        return Totals(replay, objective.max_bias or 0.0).hold_exactly(
            formula_of(self._point), finish, formula
        )
