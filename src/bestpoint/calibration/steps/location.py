"""Centre and spread: where is the blend still off, and how uncertain is each row?"""

from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.calibration.replay import Replay, Term, combine
from bestpoint.calibration.scale import Scale, clip, total
from bestpoint.calibration.steps.blend import Blend
from bestpoint.calibration.steps.boosting import Booster, Size
from bestpoint.calibration.steps.clock import Clock
from bestpoint.calibration.steps.groups import group_effects, groupings
from bestpoint.calibration.steps.history import History
from bestpoint.calibration.steps.level import fit_level, shared_shocks
from bestpoint.calibration.steps.regression import regress
from bestpoint.inputs import Floats
from bestpoint.observations import sum_by
from bestpoint.parallel import map_blocks

CENTRE_TREES, SPREAD_TREES = Size(trees=80, leaves=48, rate=0.09), Size(trees=40, leaves=16, rate=0.08)
FEWEST_FOR_FEATURES = 100
SHORT, MEDIUM, LONG = 3.0, 12.0, 24.0  # half-lives, in a series' periods
REACH = 4.0  # in a series' typical errors; an earlier actual further from a forecast says no more
LEAST_SIZE = 0.25  # in typical errors, so that an error near zero has an ordinary logarithm


class Location:
    """Gathers what could explain the blend's errors, and lets a regression weigh each source.

    Every source is held out: it was made without the row that it speaks about.
    """

    def __init__(self, replay: Replay, scale: Scale, blend: Blend, clock: Clock | None) -> None:
        rows = replay.rows
        self._replay, self._blend, self._actuals = replay, blend, scale.to_linear(rows.y)
        self._clock = clock
        errors = self._actuals - replay.held_out(blend.linear)
        self._errors = errors - np.median(errors)
        self._typical = float(np.mean(abs(self._errors))) or 1.0
        self._groupings = groupings(rows.groups)[: -1 if clock else None]  # the history has the finest
        self._history = History(replay, clock) if clock and rows.groups else None
        has_features = rows.features and len(rows) >= FEWEST_FOR_FEATURES
        self._booster = Booster(replay, [blend.linear, *blend.gaps]) if has_features else None

    @cached_property
    def centre(self) -> Term | None:
        """The shift on the linear scale; None if there is nothing to learn it from."""
        sources = group_effects(self._replay, self._groupings, self._errors)
        if history := self._history:
            sizes = np.minimum(abs(self._errors) / self._typical, 10) - 1
            typical = history.term(self._typical * (1 + history.mean(sizes, LONG, 0.5)))
            sources += self._earlier_errors(history, typical) + self._earlier_actuals(history, typical)
            sources += [self._suited_models(history)] if self._blend.gaps else []
        if self._booster:
            sources.append(self._booster.fit(self._errors, CENTRE_TREES))
        return regress(self._replay, sources, self._errors) if sources else None

    @cached_property
    def level(self) -> Term | None:
        """The shift that all rows of a time share, after the centre's."""
        if self._clock is None:
            return None
        errors = self._actuals[self._replay.row_at] - self._blend.linear.values
        return fit_level(self._replay, self._clock, errors - (self.centre.values if self.centre else 0))

    @cached_property
    def spread(self) -> Term | None:
        """The logarithm of the error's size, less its mean."""
        replay, blend = self._replay, self._blend
        errors = self._errors - sum(replay.held_out(shift) for shift in (self.centre, self.level) if shift)
        sizes = abs(errors - np.median(errors))
        typical = float(sizes.mean()) or 1.0
        target = np.log(sizes / typical + LEAST_SIZE)
        target -= target.mean()
        sources = group_effects(replay, self._groupings, target)
        if history := self._history:
            sources += [history.term(history.mean(target, half_life, 1)) for half_life in (SHORT, LONG)]
            sources += [combine(np.log, history.horizon)] if np.ptp(history.horizon.values) else []
        if blend.gaps:
            disagreement = combine(lambda *gaps: total([abs(gap) for gap in gaps]) / len(gaps), *blend.gaps)
            sources.append(combine(lambda x: np.log(x / typical + LEAST_SIZE), disagreement))
        if self._booster:
            sources.append(self._booster.fit(target, SPREAD_TREES))
        if not sources:
            return None
        low, high = np.quantile(blend.linear.values[replay.fits[-1].own], [0.01, 0.99]).tolist()
        sources.append(combine(lambda level: clip(level, low, high), blend.linear))
        # Adding LEAST_SIZE flattened the logarithm, by this factor on average.
        flattening = float(np.mean(sizes / (sizes + LEAST_SIZE * typical))) or 1.0
        return combine(lambda x: clip(x / flattening, -4, 4), regress(replay, sources, target))

    def _earlier_errors(self, history: History, typical: Term) -> list[Term]:
        """The series' last error, its recent and lasting bias, and its error one season ago.

        What all series shared in a period is taken off: it is one observation, and the level step follows it.
        """
        periods, weights = self._replay.validation.periods, self._replay.held_out(typical) ** -2
        assert periods is not None
        limit = REACH * self._replay.held_out(typical)
        errors = clip(self._errors, -limit, limit)
        errors -= (sum_by(periods, errors * weights) / sum_by(periods, weights))[periods]
        recent, lasting = history.mean(errors, SHORT, 1), history.mean(errors, LONG, 2)
        values = [history.mean(errors, 0) / history.lead, recent, lasting]
        if np.ptp(history.horizon.values):
            values += [recent / history.lead, lasting / history.lead]
        if history.has_season:
            values.append(history.season_ago(errors))
        return [history.term(one) for one in values]

    def _earlier_actuals(self, history: History, typical: Term) -> list[Term]:
        """How far the blend lies from the series' earlier actuals, which shows a model that overreacts."""
        periods = self._replay.validation.periods
        assert periods is not None
        columns = (self._actuals - shared_shocks(self._errors, periods), np.ones(len(periods)))
        pairs = [[history.mean(column, half_life) for column in columns] for half_life in (0, SHORT, LONG)]
        pairs += [[history.season_ago(column) for column in columns]] if history.has_season else []

        def gap(actual: Any, is_known: Any, blend: Any, size: Any) -> Any:
            return clip(actual - is_known * blend, -REACH * size, REACH * size)

        return [combine(gap, *map(history.term, pair), self._blend.linear, typical) for pair in pairs]

    def _suited_models(self, history: History) -> Term:
        """The move from the shared blend to one that favours the models which have suited the series.

        A model with half the recent error of another gets 16 times its share.
        """
        gaps, held_out = self._blend.gaps, self._replay.held_out
        misses = np.array(map_blocks(lambda x: history.states(abs(self._errors - held_out(x)), MEDIUM), gaps))
        misses += 0.05 * misses.mean(axis=0) + 1e-12
        shares: Floats = np.square(np.square(misses.min(axis=0) / misses))
        shares *= history.states(np.ones(len(self._errors)), MEDIUM, 1) / shares.sum(axis=0)

        def move(*columns: Any) -> Any:
            return total([*map(np.multiply, columns[: len(gaps)], columns[len(gaps) :])])

        return combine(move, *map_blocks(history.by_series, [*shares]), *gaps)
