"""The losses by which candidates are compared, under the user's metric and with no look ahead."""

from collections.abc import Sequence

import numpy as np

from bestpoint.calibration.judge import Judge
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW
from bestpoint.calibration.terms import values_of
from bestpoint.formula import Expr
from bestpoint.inputs import Floats

MOST_LOSS = 1e140  # so that its square is finite


class Contest:
    """Gives each of some `rows` its share of the score. A sum's loss goes to its last row.

    `reference` is any ordinary prediction. Rows in which the metric cannot score it count for nothing.
    """

    def __init__(self, replay: Replay, reference: Expr) -> None:
        self._replay, objective, metric = replay, replay.objective, replay.rows.metric
        is_weighed = bool(objective.levels) or objective.per is not None
        self.rows = (
            np.flatnonzero(replay.is_original)
            if is_weighed
            else replay.learned[replay.is_original[replay.learned]]
        )
        self._levels = Judge(replay.given, objective, replay.source[self.rows]).levels
        (p,) = values_of([reference], self.rows)
        self.emphases = [
            level.emphasis(p, bool(replay.clock)) if is_weighed else 1.0 for level in self._levels
        ]
        self._shares = metric.predictions.holds(p) * 1.0
        if not (objective.levels or metric.rewards_mean or metric.loss.degree is None):
            self._shares *= self._moderation(p, metric.loss.degree)

    @np.errstate(all="ignore")
    def _moderation(self, p: Floats, degree: float) -> Floats:
        """Below 1 for a row whose loss is far beyond its size, and would hide the others' gain."""
        replay, w = self._replay, self._replay.rows.w[self.rows] * self._shares
        losses = np.nan_to_num(abs(self._losses(p)) / w / np.maximum(abs(p) / replay.scale.unit, 1) ** degree)
        sums = self.by_batch(np.array([w * np.sqrt(losses), w, w > 0]))
        roots, weights, counts = (sums.cumsum(axis=0) if replay.clock else sums.sum(axis=0) + 0 * sums).T
        limits = (roots / weights) ** 2 * np.maximum(1 / FEW, 0.75 * np.sqrt(counts))
        limit = np.append(limits, 0)[replay.ends[1:].searchsorted(self.rows, side="right")]
        return np.where(losses > limit, limit / losses, 1)

    def losses(self, candidates: Sequence[Expr]) -> Floats:
        """A line for each candidate."""
        return np.array([*map(self._losses, values_of(candidates, self.rows))])

    def by_batch(self, lines: Floats) -> Floats:
        return self._replay.sum_batches(lines, self.rows)

    def _losses(self, values: Floats) -> Floats:
        found = np.zeros(len(values))
        for level, emphasis in zip(self._levels, self.emphases, strict=True):
            found[level.last] += np.fmin(emphasis * level.losses(values), MOST_LOSS)
        return found * self._shares  # type: ignore[no-any-return]
