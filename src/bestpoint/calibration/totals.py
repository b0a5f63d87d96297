"""Hold the total of the predictions near the actual total."""

from collections.abc import Callable

import numpy as np

from bestpoint.calibration.basis import SAMPLE_ROWS
from bestpoint.calibration.clock import TIME
from bestpoint.calibration.columns import variables_of
from bestpoint.calibration.evaluating import evaluate
from bestpoint.calibration.named import MAPS
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import is_known
from bestpoint.calibration.terms import Refit, Term, formula_of, values_of
from bestpoint.errors import InputError
from bestpoint.formula import Expr, Program, variable, where
from bestpoint.metrics.loss import P
from bestpoint.observations import sample_indices
from bestpoint.questions import setting
from bestpoint.wording import percent

MEAN = variable("mean")
HALVINGS = 16


class Totals:
    """A mean of predictions may differ from the mean actual by the share `limit`."""

    def __init__(self, replay: Replay, limit: float) -> None:
        self._replay, self._limit = replay, limit * (1 - 1e-9)
        self._objective, self._rows = replay.objective, replay.objective.every_row or replay.given

    def hold_in_each_refit(self, point: Expr, mean: Expr | None = None) -> Term:
        """Move toward each row's `mean`, which takes one share off every group's bias; then evenly."""
        replay, rows, mean = self._replay, self._replay.rows, point if mean is None else mean
        share = self._share_of_fitted_rows(formula_of(point)) if self._limit else 1.0

        def learn(refit: Refit) -> Expr:
            w = rows.w[refit.sample] / rows.w[refit.sample].sum()
            now, far = values_of([point, mean], refit.sample, refit) @ w
            target = self._target(now, share * (w @ rows.y[refit.sample]))
            way = float(np.clip((target - now) / (far - now), 0, 1)) if far != now else 0.0
            return self._moved(P + way * (MEAN - P) if way else P, now + way * (far - now), target)

        return replay.refitted(replay.for_each_refit(learn), {"p": point, "mean": mean}, P)

    def hold_exactly(self, point: Expr, finish: Callable[[Expr], Expr], tested: Expr) -> Expr:
        """The formula for new rows, with the limit held on every row given.

        Rows of a later time keep the `tested` one. Rows of a past time and rows with none get other
        corrections, so each kind has its own last move.
        """
        time = self._replay.given.time
        if not time or self._objective.method in MAPS:
            return self._hold(point, finish, timed=True)
        untimed = tested if self._objective.max_bias is None else self._hold(point, finish, timed=False)
        timed = where(float(time.values.max()) < TIME, tested, self._hold(point, finish, timed=True))
        return where(is_known(TIME), timed, untimed)

    def _hold(self, formula: Expr, finish: Callable[[Expr], Expr], *, timed: bool) -> Expr:
        """`finish` of the formula, moved so that the limit holds on every row given.

        A first move is exact unless `finish` rounds. Then the move is sought by halving.
        """
        finished = finish(formula)
        now, actual = self._means(finished, timed)
        target = self._target(now, actual)
        if abs(target - now) <= 1e-12 * abs(actual):
            return finished
        if finish(P) is P:
            return self._moved(formula, now, target)
        low, high = 0.0, 2.0 + abs(now / (target - now)) * (target > now)
        way = 1 + 1e-6  # the share of the gap to the target that the move makes up
        for _ in range(HALVINGS):
            finished = finish(self._moved(formula, now, now + way * (target - now)))
            got = self._means(finished, timed)[0]
            if abs(got - actual) <= max(self._limit * (1 + 1e-10), 1e-4) * abs(actual):
                return finished
            low, high = (way, high) if (got - actual) * (now - actual) > 0 else (low, way)
            way = (low + high) / 2
        if self._objective.max_bias is None:
            return finished
        raise InputError(
            f"No allowed predictions bring the total within {percent(self._limit)} of the actual total. "
            f"Raise {setting('max_bias')}, or allow smaller steps."
        )

    def _share_of_fitted_rows(self, formula: Expr) -> float:
        """Their share of the predicted total. Rows whose zero actual was skipped have the rest."""
        rows = self._rows
        if not self._replay.rows.y.all() or rows.y.all():
            return 1.0
        some = rows[sample_indices(len(rows), SAMPLE_ROWS)]
        values = evaluate(Program(formula), variables_of(some))
        return some.mean(values * (some.y != 0)) / some.mean(values) if some.mean(values) > 0 else 1.0

    def _means(self, formula: Expr, timed: bool) -> tuple[float, float]:
        if self._objective.engine_means:
            return self._objective.engine_means(formula, timed)
        rows = self._rows
        return rows.mean(evaluate(Program(formula), variables_of(rows, timed=timed))), rows.mean(rows.y)

    def _target(self, now: float, actual: float) -> float:
        return float(np.clip(now, actual - self._limit * abs(actual), actual + self._limit * abs(actual)))

    def _moved(self, formula: Expr, now: float, target: float) -> Expr:
        if target == now:
            return formula
        return (
            formula * (target / now)
            if self._replay.scale.multiplies and now > 0 < target
            else formula + (target - now)
        )
