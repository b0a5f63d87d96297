"""Turn points into allowed predictions: within the metric's domain, in packs, and with their total held."""

from dataclasses import dataclass

from bestpoint.calibration.baseline import keep_in_domain, within_domain
from bestpoint.calibration.chain import Chain
from bestpoint.calibration.distribution import CENTRE, SPREAD
from bestpoint.calibration.multiples import best_multiple, nearest_multiple
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Replay, Term
from bestpoint.calibration.scale import Scale
from bestpoint.calibration.steps.clock import Clock
from bestpoint.calibration.totals import Totals
from bestpoint.formula import Expr, where
from bestpoint.formula.tree import variables
from bestpoint.metrics.loss import P


@dataclass(frozen=True, eq=False)
class Finisher:
    replay: Replay
    objective: Objective
    scale: Scale
    clock: Clock | None
    chain: Chain

    def round_to_nearest(self, term: Term) -> Term:
        if self.objective.multiple is None:
            return term
        return self.replay.term(
            [self._nearest(P)] * len(self.replay.fits), {"p": term, **self.replay.parameters}
        )

    def finish(self, point: Term) -> Term:
        """A row gets its best multiple, unless it was moved off its best point for the sake of a sum."""
        replay, objective, chain = self.replay, self.objective, self.chain
        point, step = keep_in_domain(replay, point), objective.multiple
        if step is None or objective.levels or objective.max_bias is not None or objective.method == "none":
            return self.round_to_nearest(point)
        formulas = [
            best_multiple(replay.rows.metric, errors, P, step, CENTRE, SPREAD) for errors in chain.errors
        ]
        return replay.term(
            formulas, {"p": point, "centre": chain.centre, "spread": chain.spread, **replay.parameters}
        )

    def hold_total(self, point: Term) -> Expr:
        """The finished formula, with its total held on every row given and not just on a fit's sample.

        A row of a past time gets other corrections than a new one, so each kind has its own last move.
        """
        replay, max_bias, last = self.replay, self.objective.max_bias, self.replay.fits[-1]
        totals = Totals(replay, self.objective, self.scale, max_bias or 0.0)
        sample = replay.bare_rows(last.sample, point.values[last.own])

        def finish(formula: Expr) -> Expr:
            return self._nearest(within_domain(sample, formula))

        past = totals.hold_exactly(point.formula, finish, timed=True)
        if not self.clock or "time" not in variables(point.formula):
            return past
        new = (
            finish(point.formula)
            if max_bias is None
            else totals.hold_exactly(point.formula, finish, timed=False)
        )
        return where(self.clock.is_past, past, new)

    def _nearest(self, value: Expr) -> Expr:
        step = self.objective.multiple
        return value if step is None else nearest_multiple(self.replay.rows.metric, value, step)
