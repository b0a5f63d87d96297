"""Means by series, group or season, over the rows that were known when a forecast was made."""

from functools import cached_property

import numpy as np

from bestpoint.calibration.basis import FEWEST_ROWS
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.terms import Term
from bestpoint.formula import Expr, const
from bestpoint.formula.tables import Element
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.kernels.decay import latest_rows, running_means
from bestpoint.observations import sum_by


class Memory:
    """Means by key. A past row gets those of the rows that it could know, and a new row those of all.

    `position` is a new row's key, or `count` for an unknown one, whose means are 0. With time, `by_issue`
    sorts the schedule's `seen`.
    """

    def __init__(self, replay: Replay, keys: Ints, count: int, position: Expr, by_issue: Ints) -> None:
        self._replay, self.keys, self.count, self.position = replay, keys, count, position
        self._weights = replay.rows.w * replay.is_original
        if replay.clock:
            self._index, self._last = latest_rows(keys, self._weights, count, replay.schedule.seen, by_issue)
        else:
            self._index, cells = dense(keys * replay.last + replay.fits)  # a cell is one key's rows in a fold
            self._cell_keys = cells // replay.last

    def mean(self, values: Floats, half_life: float = np.inf, prior: float = 0.0) -> Term:
        """The mean with a half-life in the key's own periods, shrunk as by `prior` rows of 0."""
        if self._replay.clock:
            decay, ticks = 0.5 ** (1 / half_life) if half_life else 0.0, self._replay.schedule.ticks
            means = running_means(values, self._weights, self.keys, ticks, self.count, decay, float(prior))
            table = means[self._last]
        else:
            cells = [
                sum_by(self._index, x) for x in (self._weights * values, self._weights, self._weights > 0)
            ]
            keys = [sum_by(self._cell_keys, x, self.count) for x in cells]
            others = [whole[self._cell_keys] - own for whole, own in zip(keys, cells, strict=True)]
            means, table = _shrunk_mean(others, prior), _shrunk_mean(keys, prior)
        is_shared = self.position.op == "const"
        return Term.of(
            const(table[0]) if is_shared else Element(np.append(table, 0)).of(self.position),
            means,
            self._index,
        )

    @cached_property
    def trust(self) -> Term:
        """Rises from 0 toward 1 with the rows that are known, and is a half at FEWEST_ROWS."""
        return self.mean(np.ones(len(self.keys)), prior=FEWEST_ROWS)

    def best_prior(self, values: Floats) -> float:
        """Without time, the `prior` that suits values around 0: their noise over what a key's folds share."""
        sums, weights = (sum_by(self._index, self._weights * x) for x in (values, 1))
        key_sums, key_weights = (sum_by(self._cell_keys, x) for x in (sums, weights))
        shared = (key_sums @ key_sums - sums @ sums) / (key_weights @ key_weights - weights @ weights or 1)
        noise = (sums @ sums - shared * (weights @ weights)) / (self._weights @ self._weights)
        return max(float(noise / shared), 0) if shared > 0 else np.inf


@np.errstate(all="ignore")
def _shrunk_mean(totals: list[Floats], prior: float) -> Floats:
    sums, weights, rows = totals
    return np.where((rows > 0) & (weights > 0), sums / weights * rows / (rows + prior), 0)
