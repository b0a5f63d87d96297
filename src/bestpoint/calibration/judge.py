"""Score predictions as the user is judged: by row, series by series, or on sums."""

from dataclasses import replace
from typing import Any

import numpy as np

from bestpoint.calibration.objective import Objective
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.kernels.decay import running_means
from bestpoint.observations import Observations, sum_by


class Level:
    """One level of sums, or the rows themselves. Its score is the mean of each series' own.

    The sums are in the order of their `last` rows.
    """

    def __init__(self, rows: Observations, sums: Ints | None, series: Ints | None) -> None:
        self._codes, self._rows = None, rows
        self.last: Any = slice(None)
        if sums is not None:
            lasts = np.empty(sums.max() + 1, dtype=np.intp)
            lasts[sums] = np.arange(len(rows))
            self._codes, self.last = dense(lasts[sums])
            self._sizes = sum_by(self._codes, np.ones(len(rows)))
            y = self.total(rows.y)
            is_scorable = (y != 0) | rows.metric.actuals.holds_zero
            weights = self.total(rows.w) / self._sizes * is_scorable
            self._rows = replace(rows[self.last], y=np.where(is_scorable, y, abs(y).max()), weights=weights)
        self._series = None if series is None else dense(series[self.last])[0]
        y, metric = self._rows.y / self._rows.unit, rows.metric
        self._parts = metric.terms[1](y=y) if metric.terms[1:] else np.ones(len(y))
        self._divisors = self._by_series(self._parts)

    def total(self, values: Floats) -> Floats:
        """The level's sums of one value for each row."""
        return values if self._codes is None else sum_by(self._codes, values)

    def score(self, sums: Floats) -> float:
        return self._scores(self._rows.losses(sums))[0]

    def losses(self, values: Floats) -> Floats:
        """Each sum's weighted loss."""
        return self._rows.w * self._rows.losses(self.total(values))

    @np.errstate(all="ignore")
    def falls(self, before: Floats, after: Floats) -> Floats:
        """Each row's share of the fall in the score."""
        losses = [self._rows.losses(self.total(values)) for values in (before, after)]
        (first, roots), (second, others) = map(self._scores, losses)
        # The difference of two roots is that of their squares, over their sum.
        slopes = np.nan_to_num(
            1 / self._divisors / (roots + others if self._rows.metric.root else 1), posinf=0
        )
        falls = self._rows.w * (losses[0] - losses[1]) * slopes[0 if self._series is None else self._series]
        falls *= (first - second) / falls.sum() if falls.sum() else 0.0
        return falls if self._codes is None else (falls / self._sizes)[self._codes]

    @np.errstate(all="ignore")
    def emphasis(self, predictions: Floats, in_order: bool) -> Floats:
        """What a small fall in each sum's loss takes off the score. `in_order`, no later sum has a say."""
        rows, losses = self._rows, np.nan_to_num(self._rows.losses(self.total(predictions)), posinf=0)
        series = np.zeros(len(rows), dtype=np.intp) if self._series is None else self._series
        if in_order:
            parts, losses = (
                running_means(x, rows.w, series, series, series.max() + 1, 1.0, 0.0)[:-1]
                for x in (self._parts, losses)
            )
            counts = 1.0 if self._codes is None else np.arange(1, len(rows) + 1) / (self.last + 1)
        else:
            parts, losses, counts = self._divisors[series], self._by_series(losses)[series], 1.0
        return np.nan_to_num(
            1 / (counts * (np.sqrt(parts * losses) if rows.metric.root else parts)), posinf=0
        )

    @np.errstate(all="ignore")
    def _scores(self, losses: Floats) -> tuple[float, Floats]:
        """The score, and each series' own in the losses' unit."""
        rows, metric = self._rows, self._rows.metric
        own = self._by_series(losses) / self._divisors
        own = np.sqrt(own) if metric.root else own
        power = 0 if metric.divisor is not None else (metric.loss.degree or 0) / (2 if metric.root else 1)
        scored = own[self._divisors > 0]
        return float(scored.mean() * np.power(rows.unit, power)) if len(scored) else np.nan, own

    def _by_series(self, values: Floats) -> Floats:
        weighted = values if self._rows.weights is None else values * self._rows.w
        return weighted.sum(keepdims=True) if self._series is None else sum_by(self._series, weighted)


class Judge:
    """Scores one value for each of the `chosen` rows. A score that does not exist is NaN."""

    def __init__(self, rows: Observations, objective: Objective, chosen: Ints) -> None:
        bare = Observations(
            objective.sum_metric or rows.metric, rows.y, {}, rows.weights, parameters=rows.parameters
        )
        self.rows, self.chosen = bare[chosen], chosen
        series = None if objective.per is None else objective.per[chosen]
        self.levels = [Level(self.rows, sums.codes[chosen], series) for sums in objective.levels]
        self.levels = self.levels or [Level(self.rows, None, series)]

    def score(self, values: Floats) -> float:
        return float(np.mean(self.level_scores(values)))

    def level_scores(self, values: Floats) -> list[float]:
        return [level.score(level.total(values)) for level in self.levels]

    def falls(self, before: Floats, after: Floats) -> Floats:
        """Each row's share of the fall in the score."""
        return np.mean([level.falls(before, after) for level in self.levels], axis=0)  # type: ignore[no-any-return]


def rows_that_own_the_loss(rows: Observations, prediction: Floats) -> Ints:
    """At most one row in a hundred, of which each has more loss than all lesser rows together."""
    if not (few := len(rows) // 100):
        return np.arange(0)
    losses = np.nan_to_num(rows.w * rows.losses(prediction), posinf=0).clip(min=0)
    worst = np.argpartition(-losses, few)[:few]
    worst = worst[np.argsort(-losses[worst])]
    lesser = np.delete(losses, worst).sum() + np.append(losses[worst][::-1].cumsum()[-2::-1], 0)
    owners = np.flatnonzero((losses[worst] > lesser) & (lesser > 0))
    return worst[: owners[-1] + 1 if len(owners) else 0]
