"""What a calibrator does outside the range that it has seen: little, and never past a limit."""

from functools import cached_property

import numpy as np

from bestpoint.calibration.basis import FEWEST_ROWS
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, LARGEST, NEGLIGIBLE, clip
from bestpoint.calibration.terms import Refit
from bestpoint.formula import Expr, const, maximum, minimum
from bestpoint.observations import Observations


class Limits:
    """The steps work on `inside`: the prediction, or else the lowest amount that they know.

    `restore` takes their result back, by a `factor` that falls in proportion to zero, and past zero by an
    `offset`. Above the known range each step keeps its last factor or offset. So the whole map is continuous
    and rising, and zero stays zero unless rows that were predicted at zero turned out to be more.
    """

    def __init__(self, replay: Replay, prediction: Expr) -> None:
        self._replay, lowest = replay, replay.basis.lowest
        self.inside = prediction
        self.factor = const(1)
        self.offset = const(0)
        self._floor = const(-LARGEST)
        self.counted = np.ones(len(replay), dtype=bool)
        if lowest is None:
            return
        (p,) = replay.values(prediction)
        if p.min() <= 0:
            trains = (refit.train[replay.is_original[refit.train]] for refit in replay.refits)
            self._floor = replay.by_refit(
                [floor_of(replay.bare_rows(x, p[x])) or -LARGEST for x in trains], -LARGEST
            )
            prediction = maximum(prediction, self._floor)
        self.inside, factor = replay.keep(maximum(prediction, lowest), clip(prediction, 0, lowest) / lowest)
        self.factor, self.counted = factor, factor.values > 0
        self.offset = const(0) if replay.scale.multiplies else minimum(prediction, 0)

    def restore(self, value: Expr) -> Expr:
        """An allowed prediction, from a step's result for `inside`."""
        if self._replay.basis.lowest is not None:
            value = clip(value, 0, LARGEST) * self.factor + self.offset
        return self.within_range(value)

    def within_range(self, value: Expr) -> Expr:
        """Within the limits that the actuals have shown, too."""
        lows, highs = zip(*self.ranges, strict=True)
        if max(lows) > -LARGEST:
            value = maximum(value, self._replay.by_refit(lows, -LARGEST))
        if min(highs) < LARGEST:
            value = minimum(value, self._replay.by_refit(highs, LARGEST))
        return self.within_bounds(value)

    def within_bounds(self, value: Expr) -> Expr:
        """Within the user's `bounds`, and among the values that the metric can score."""
        replay = self._replay
        domain, (low, high) = replay.rows.metric.predictions, replay.objective.bounds
        if domain.edge > -np.inf:
            margin = (
                0
                if domain.holds_zero and not domain.edge
                else NEGLIGIBLE * (-domain.edge or replay.scale.unit)
            )
            value = maximum(value, maximum(self._floor, domain.edge + margin))
        value = value if low == -np.inf else maximum(value, low)
        return value if high == np.inf else minimum(value, high)

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        """For each refit, the lowest and the highest outcome that there can be."""
        replay, (low, high) = self._replay, self._replay.objective.bounds
        natural, found = 0.0 if replay.scale.multiplies else -LARGEST, []
        for refit in replay.refits:
            bottom, top = -self._pile(refit, -1), self._pile(refit, 1)
            bottom = natural if bottom > 0 and replay.objective.skips_zeros else max(bottom, natural)
            found.append((bottom if low == -np.inf else low, top if high == np.inf else high))
        return found

    def _pile(self, refit: Refit, sign: int) -> float:
        """The largest of `sign` times the actuals, if they pile up there; and else no limit.

        They do if many more would lie beyond it, had their counts gone on falling as toward it. The rows of
        one series show no limit for the others.
        """
        rows, sample = self._replay.rows, refit.sample
        y = sign * rows.y[sample]
        is_top = y == (top := y.max())
        if (
            is_top.all()
            or is_top.sum() < FEWEST_ROWS
            or (rows.groups and not np.ptp(rows.series[sample[is_top]]))
        ):
            return LARGEST
        piled, before = (np.sum(1 / self._replay.repeats(sample[x])) for x in (is_top, y == y[~is_top].max()))
        is_limit = piled * min(piled / before, 1) >= 2 * FEWEST_ROWS
        return float(top) if is_limit and top == (sign * rows.y[refit.train]).max() else LARGEST


def floor_of(rows: Observations) -> float:
    """What amounts that were predicted at zero or less turned out to be; 0 if at most one was.

    It lifts fewer positive predictions than it has rows behind it.
    """
    is_low = rows.p <= 0
    if not (count := int(is_low.sum())):
        return 0.0
    floor = max(rows[is_low].mean(rows.y[is_low]), 0) * (count - 1) / count
    share = min(2 * FEW, (count - 1) / len(rows))
    return floor if is_low.all() else min(floor, float(np.quantile(rows.p[~is_low], share)))
