"""Score predictions as the user is judged: by row, series by series, or on sums."""

from dataclasses import replace

import numpy as np

from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Replay, Term
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.observations import Observations, sum_by
from bestpoint.validation import Gain

# The tested fits had fewer rows than the last. With groups or features that leaves this share of a gain open.
LEARNING = 0.06


class Level:
    """One level of sums, or the rows themselves. Its score is the mean of each series' own."""

    def __init__(self, rows: Observations, sums: Ints | None, series: Ints | None) -> None:
        self._codes = None if sums is None else dense(sums)[0]
        self._rows = rows
        if self._codes is not None:
            self._sizes = sum_by(self._codes, np.ones(len(rows)))
            examples = np.empty(len(self._sizes), dtype=np.intp)
            examples[self._codes] = np.arange(len(rows))
            y = self.total(rows.y)
            is_scorable = (y != 0) | rows.metric.actuals.holds_zero
            weights = self.total(rows.w) / self._sizes * is_scorable
            self._rows = replace(rows[examples], y=np.where(is_scorable, y, abs(y).max()), weights=weights)
            series = None if series is None else series[examples]
        self._series = None if series is None else dense(series)[0]
        y, metric = self._rows.y / self._rows.unit, rows.metric
        self._divisors = self._by_series(metric.terms[1](y=y) if metric.terms[1:] else np.ones(len(y)))

    def total(self, values: Floats) -> Floats:
        """The level's sums of one value for each row."""
        return values if self._codes is None else sum_by(self._codes, values)

    def score(self, sums: Floats) -> float:
        return self._scores(self._rows.losses(sums))[0]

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

    def emphasis(self, predictions: Floats) -> Floats:
        """What a small fall in each row's loss takes off the score, up to a factor."""
        roots = self._scores(self._rows.losses(predictions))[1] if self._rows.metric.root else 1.0
        sizes = self._divisors * roots
        return 1 / np.maximum(sizes, np.quantile(sizes[sizes > 0], 0.05) if sizes.any() else 1)[self._series]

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
    """Scores one value for each row of a Replay, on the `chosen` rows. A score that does not exist is NaN."""

    def __init__(self, replay: Replay, objective: Objective, chosen: Ints) -> None:
        self._replay, self.chosen = replay, chosen
        rows = replay.bare_rows(chosen, np.empty(0))
        rows = self._rows = replace(rows, metric=objective.sum_metric or rows.metric, predictions={})
        series = None if objective.per is None else objective.per[chosen]
        self.levels = [Level(rows, sums.codes[chosen], series) for sums in objective.levels]
        self.levels = self.levels or [Level(rows, None, series)]

    def score(self, values: Floats) -> float:
        return float(np.mean(self.level_scores(values)))

    def level_scores(self, values: Floats) -> list[float]:
        return [level.score(level.total(values[self.chosen])) for level in self.levels]

    def falls(self, before: Floats, after: Floats) -> Floats:
        """Each chosen row's share of the fall in the score."""
        falls = [level.falls(before[self.chosen], after[self.chosen]) for level in self.levels]
        return np.mean(falls, axis=0)  # type: ignore[no-any-return]

    def gain(self, before: Floats, after: Floats) -> Gain:
        """The fall in the score."""
        first, second, w = self.score(before), self.score(after), self._rows.w
        if not np.isfinite([first, second]).all():
            return Gain(np.inf if second < first else -np.inf, 0.0)
        falls = self.falls(before, after) * (w.sum() / w)
        # With no time to order them, a group's rows learn from each other, and so err together.
        uncertainty = self._replay.validation.uncertainty(
            self.chosen, new_groups=not self._replay.goes_forward
        )
        size, error = uncertainty.gain_of(falls, first)
        if self._replay.count_periods(self.chosen) == 1:  # its gain may be that period's luck
            error = np.inf
        learns_much = bool(self._replay.rows.groups or self._replay.rows.features)
        return Gain(size, float(np.hypot(error, LEARNING * size * learns_much)))


def rows_that_own_the_loss(replay: Replay, prediction: Term) -> Ints:
    """At most one row in a hundred, of which each has more loss than all lesser rows together."""
    if not (few := len(replay.rows) // 100):
        return np.arange(0)
    rows = replay.bare_rows(slice(None), replay.held_out(prediction))
    losses = np.nan_to_num(rows.w * rows.losses(rows.p), posinf=0).clip(min=0)
    worst = np.argpartition(-losses, few)[:few]
    worst = worst[np.argsort(-losses[worst])]
    lesser = np.delete(losses, worst).sum() + np.append(losses[worst][::-1].cumsum()[-2::-1], 0)
    owners = np.flatnonzero((losses[worst] > lesser) & (lesser > 0))
    return worst[: owners[-1] + 1 if len(owners) else 0]
