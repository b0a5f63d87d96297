"""Centre: where is the blend still off?"""

from functools import cached_property
from operator import mul

import numpy as np

from bestpoint.calibration.clock import TABLE_STEPS
from bestpoint.calibration.mixing import weigh
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import LEAST_FACTOR, NEGLIGIBLE, clip, mean_of, total
from bestpoint.calibration.steps.boosting import CENTRE_TREES, Booster
from bestpoint.calibration.steps.history import RECENT, History
from bestpoint.calibration.steps.own import fit_own
from bestpoint.calibration.steps.regression import HALF_LIVES, REACH, Regression, Source
from bestpoint.calibration.terms import Term
from bestpoint.formula import Expr, const, exp, maximum, minimum, substitute, where
from bestpoint.inputs import Floats, Mask


class Centre:
    """Gathers what could explain the errors of `base`, and lets a regression weigh each source.

    To add a source, return it from one of the methods that `shift` calls. Errors count only in the `counted`
    rows. They are on the linear scale, and sources are in the `unit` of the series' own typical error.
    """

    def __init__(
        self, replay: Replay, history: History, base: Expr, models: list[Expr], counted: Mask
    ) -> None:
        self._replay = replay
        self._history = history
        self._base = base
        self._models = models
        scale = replay.scale
        lowest = replay.basis.lowest
        others = [
            scale.to_linear(p if lowest is None else np.maximum(p, lowest)) for p in models if models[1:]
        ]
        linear = scale.to_linear(base)
        self.linear = replay.keep(linear)[0]
        self.gaps = replay.keep(*(p - linear for p in others))
        self.errors = (scale.to_linear(replay.rows.y) - self.linear.values) * counted
        if scale.multiplies:
            self.errors.clip(np.log(LEAST_FACTOR), -np.log(LEAST_FACTOR), out=self.errors)
        if scale.multiplies and not scale.lift:  # a zero has no logarithm, so it counts as one large error
            self.errors[(replay.rows.y <= 0) & counted] = -REACH * replay.basis.typical
        own, shared = replay.keep(*map(exp, history.typical_sizes(self.errors)))
        # Without time, a series' own errors are large because of the very bias that its mean will remove.
        self.unit, self._limit = own if replay.clock else shared, REACH * own.values
        self.booster = Booster(replay, [self.linear, *self.gaps]) if replay.rows.features else None

    @cached_property
    def shift(self) -> Expr | None:
        """None if there is nothing to learn it from."""
        replay, history, units = self._replay, self._history, self.unit.values
        sources = self._earlier_errors() if replay.clock else self._group_means()
        sources += self._earlier_actuals() + self._model_gaps()
        if not (sources or self.booster):
            return None
        importance = self._importance()
        if self.booster:
            trees = self.booster.fit(self.errors, CENTRE_TREES, np.sqrt(importance))
            sources.append(Source(trees / self.unit, 1, strong=True))
        importance *= replay.for_originals
        if not history.is_one_stream:  # there, a constant would outlast a bias that has ended
            sources.append(Source(const(1)))
        regression = Regression(replay, self.errors / units, importance, sources)
        sources.clear()  # frees their memories
        regression.fit(HALF_LIVES[1:2])
        (first,) = regression.fit(HALF_LIVES[1:2])
        if history.is_series:
            regression.add(self._earlier_misses(self.errors - units * regression.term(first).values))

        # Coefficients that forget at different speeds are mixed by how well they have done.
        found = regression.fit(HALF_LIVES if history.is_series else HALF_LIVES[-1:])
        misses = [regression.lines[-1] - regression.explained(coefficients) for coefficients in found]
        own = fit_own(replay, history.series, regression, misses[-1]) if history.is_series else None
        if own:
            found, misses = [*found, found[-1]], [*misses, misses[-1] - own.term.values[replay.learned]]
        losses = np.abs(misses) * (regression.weights * replay.is_original[replay.learned])
        allowed = np.ones((replay.last + 1, len(found)), dtype=bool)
        allowed[:, -1] = own.is_used if own else True
        weights = weigh(replay, replay.sum_batches(losses, replay.learned), allowed)
        shared = regression.term(np.einsum("fe,efp->fp", weights, np.array(found)))
        return self.unit * (
            shared + replay.keep(replay.parameter(weights[:, -1]) * own.term)[0] if own else shared
        )

    def _in_units(self, value: Expr) -> Expr:
        return clip(value / self.unit, -REACH, REACH)

    def _limited(self, errors: Floats) -> Floats:
        """So that one wild actual cannot fill a memory."""
        return errors.clip(-self._limit, self._limit)

    def _importance(self) -> Floats:
        """What a typical error costs in each row, under the metric."""
        replay, scale = self._replay, self._replay.scale
        moved = scale.shifted(self._base, np.minimum(self.unit, REACH) if scale.multiplies else self.unit)
        near, far = (x / replay.rows.unit for x in (self._base, moved))
        loss = substitute(replay.rows.metric.loss.formula, **replay.columns)
        cost = total(
            [substitute(loss, y=y, c=c) - substitute(loss, y=y, c=y) for y, c in ((far, near), (near, far))]
        )
        return replay.keep(where((cost > 0) & (cost < 1e100), cost, 1e-100))[0].values

    def _group_means(self) -> list[Source]:
        """Without time, each grouping's shrunk mean of what the coarser ones left."""
        history, errors, found = self._history, self._limited(self.errors), []
        for by in [*history.groups, history.series] if self._replay.rows.groups else []:
            errors = errors - self._replay.rows.mean(errors)
            mean = by.mean(errors, prior=by.best_prior(errors))
            errors = errors - mean.values
            found.append(Source(mean / self.unit, 1, strong=True))
        return found

    @cached_property
    def _shared_bias(self) -> Expr:
        return self._level(self._limited(self.errors), self._history.lasting)

    def _level(self, errors: Floats, half_life: float) -> Expr:
        """The mean error of all rows. In one stream, an abrupt move makes the rows before it count less."""
        shared = self._history.shared
        if not self._history.is_one_stream:
            return shared.mean(errors, half_life)
        sums, weights = (shared.mean(x * self._emphasis, half_life) for x in (errors, 1.0))
        return self._replay.keep(sums / maximum(weights, 1))[0]

    @cached_property
    def _emphasis(self) -> Floats:
        replay, history = self._replay, self._history
        recent, lasting = (
            history.shared.mean(self.errors, x, 1) for x in (history.recent / 2, history.lasting)
        )
        is_abrupt = replay.values(clip(self._unusualness(recent - lasting) - REACH / 2, 0, 1))[0]
        return np.exp(np.cumsum(is_abrupt * replay.is_original / (1 + np.arange(len(replay)) / TABLE_STEPS)))  # type: ignore[no-any-return]

    def _unusualness(self, move: Expr) -> Expr:
        """The size of a move of the level, over the largest that is usual."""
        (size,) = self._replay.keep(abs(self._in_units(move)))
        return size / (REACH * self._history.shared.mean(size.values) + NEGLIGIBLE)

    def _earlier_errors(self) -> list[Source]:
        """The lasting bias of all rows, and how that of each group and of the series departs from it.

        Then how the recent and the last errors depart from those, which fades with the lead.
        """
        history, errors, shared = self._history, self._limited(self.errors), self._shared_bias
        quick, slow = history.fades
        series, has_groups = history.series, bool(self._replay.rows.groups)
        last, recent, lasting = (series.mean(errors, span) for span in (0, history.recent, history.lasting))
        biases = [by.trust * (by.mean(errors, history.lasting) - shared) for by in history.groups]
        biases += [series.trust * (lasting - total([shared, *biases]))] if has_groups else []
        biases = [*map(self._in_units, [shared, *biases])]
        found = [
            self._in_units(series.trust * (last - recent)) * quick,
            self._in_units(series.trust * (recent - (lasting if has_groups else shared))) * slow,
        ]
        found += [
            self._in_units(by.trust * (by.mean(errors, 2 * RECENT) - lasting)) for by in history.seasons
        ]
        for by in [*history.groups, history.shared] if has_groups else []:
            shares = (errors - self._replay.values(shared)[0]) / self.unit.values
            found.append(by.mean(shares, 0.5, 1) * slow)
        sources = [Source(x, 0.5, strong=True) for x in biases]
        if has_groups:  # what the trust holds back, so that the history shows how much to shrink
            held_back = where(series.trust > 0, self._in_units(lasting - shared) * (1 - series.trust), 0)
            sources.append(Source(held_back, strong=True))
        if history.is_one_stream:  # a move unlike the earlier ones, which all passed, does not fade
            move = self._level(self.errors, history.recent / 2) - shared
            sources.append(Source(self._in_units(move) * (1 - 1 / (1 + self._unusualness(move) ** 4)), 1))
        return [*sources, *map(Source, found)]

    def _earlier_misses(self, residuals: Floats) -> list[Source]:
        """What a first fit left lately, so that the second can correct its own mistakes."""
        history, residuals = self._history, self._limited(residuals)
        quick, slow = history.fades
        last, recent = (
            self._in_units(history.series.mean(residuals, *span)) for span in ((0, 0), (history.recent, 1))
        )
        seasons = [
            self._in_units(by.mean(residuals, span, 1))
            for by in history.seasons
            for span in (RECENT / 2, 2 * RECENT)
        ]
        return [*map(Source, [last * quick, last * slow, recent * slow, *seasons])]

    @cached_property
    def toward_actuals(self) -> list[Term]:
        """The way from the base to the series' last, recent and lasting actuals, and to each season's."""
        history, actuals = self._history, self.linear.values + self.errors
        spans = [(history.series, span) for span in (0, history.recent, history.lasting)]
        spans += [(by, span) for by in history.seasons for span in (0, 2 * RECENT)]
        if not history.is_series:
            return []
        base = self.linear + self._shared_bias * bool(self._replay.rows.groups)
        ways = [where(by.trust > 0, self._in_units(by.mean(actuals, span) - base), 0) for by, span in spans]
        return self._replay.keep(*ways)

    def _earlier_actuals(self) -> list[Source]:
        """These show a model that overreacts."""
        if not self.toward_actuals:
            return []
        (last, recent, *others), slow, scale = self.toward_actuals, self._history.fades[1], self._replay.scale
        sources = [*map(Source, [(last - recent) * slow, (recent - others[0]) * slow, *others])]
        # On which side an actual lay often says more than how far.
        sources += [Source(REACH * clip(way, -1, 1)) for way in others[1::2]]
        sources += [Source(REACH * clip(way, -1, 1) * slow) for way in (last, others[0])]
        if not scale.multiplies:  # prices and the like resist going below zero
            below = mean_of([minimum(scale.to_linear(p), 0) for p in self._models])
            sources.append(Source(self._in_units(below), strong=True))
        return sources

    def _model_gaps(self) -> list[Source]:
        """Each model's gap to the blend, its usual gap in the series, and a tilt to those that suit it."""
        history = self._history
        found = [*map(self._in_units, self.gaps)]
        if self.gaps and (self._replay.rows.groups or history.is_series):
            found += [
                self._in_units(history.series.mean(self._limited(gap.values), history.pace))
                for gap in self.gaps
            ]
            errors = Term.of(const(0), self.errors)
            own, *others = (minimum(abs(errors - x) / self.unit, 2 * REACH) for x in (const(0), *self.gaps))
            excesses = self._replay.values(*(other - own for other in others))
            shares = [exp(-(REACH**2) * history.series.mean(x, history.lasting / 2, 2)) for x in excesses]
            found.append(self._in_units(total([*map(mul, shares, self.gaps)]) / total(shares)))
        return [*map(Source, found)]
