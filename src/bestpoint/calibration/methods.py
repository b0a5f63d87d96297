"""The named methods, which fit what they are asked to; and auto, which fits what the data supports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bestpoint.calibration import groups, maps
from bestpoint.calibration.boosting import as_features
from bestpoint.calibration.cells import summarise
from bestpoint.calibration.curves import curve, curves, groundwork
from bestpoint.calibration.features import by_features
from bestpoint.calibration.fix import FACTORS, OFFSETS, Fix, unchanged
from bestpoint.calibration.judging import Judge
from bestpoint.calibration.limits import bound_total, resist_few_rows
from bestpoint.calibration.rows import FOLDS, Evidence, Rows, some
from bestpoint.calibration.selection import HeldOut, Procedure, Stage
from bestpoint.metrics import Metric, Sample
from bestpoint.wording import percent

Map = Callable[[Metric, Rows, Fix], Fix]
MAPS: dict[str, Map] = {
    "none": lambda metric, rows, fix: fix,
    "scale": maps.scale,
    "shift": maps.shift,
    "power": maps.power,
    "curve": curve,
    "isotonic": maps.isotonic,
    "features": lambda metric, rows, fix: curves(metric, rows, groundwork(rows, fix))[0],
}
METHODS = ("auto", *MAPS)
RELIABLE = (
    0.8  # standard errors. Validation counts a useless fit's noise against it, so chance rarely gets here
)
FEWEST_ROWS, FEWEST_FOR_FEATURES = 5, 100
FEATURE_ROWS, FEATURE_ROWS_BY_GROUP = 60_000, 2_000_000
MILD, RECENT = 0.5, (0.15, 0.05)  # half-lives, as shares of the time span


@dataclass(frozen=True, eq=False)
class Outcome:
    fix: Fix
    held_out: HeldOut | None
    refusal: str = ""  # why auto left the predictions alone


@dataclass(frozen=True, eq=False)
class Task:
    metric: Metric
    evidence: Evidence
    max_bias: float | None = None
    by_row: bool = False  # keep every row apart, where each needs its own held-out prediction

    def run(self, method: str) -> Outcome:
        return self.auto() if method == "auto" else self.named(method)

    def named(self, method: str) -> Outcome:
        metric, evidence = self.metric, self.evidence
        stages: list[Stage] = [lambda rows, fix: [MAPS[method](metric, rows, fix)]]
        if evidence.groups and method != "none":
            stages.append(partial(groups.exact, metric, groups.Grouping.of(evidence.groups)))
        if method == "features":
            stages += [self._features(), *self._total(may_bend=True)]
            procedure = self._procedure(self._sample(), stages)
            return Outcome(procedure.fit(), _last_quarter(procedure))
        stages += self._total(may_bend=method in ("power", "curve"))
        fix = unchanged(metric, evidence.rows)
        for stage in stages:
            (fix,) = stage(evidence.rows, fix)
        # Steps can single out a cell by its mean prediction, and would be tested on what they had learnt.
        tested = self._sample() if method == "isotonic" else self._cells()
        return Outcome(fix, self._procedure(tested, stages).held_out())

    def auto(self) -> Outcome:
        metric, forward, cells = self.metric, self.evidence.forward, self._cells()
        baseline = self._procedure(cells, self._total(may_bend=False))
        if refusal := _hopeless(metric, cells):
            return Outcome(baseline.fit(), baseline.held_out(), refusal)
        stages: list[Stage] = [partial(_shared, metric, forward, cells.y.min())]
        stages += [partial(_recent_level, metric)] * forward
        stages += [
            partial(groups.shrunk, metric, level, forward) for level in groups.groupings(self.evidence.groups)
        ]
        limits = [partial(resist_few_rows, metric), *self._total(may_bend=True)]
        plain = self._procedure(cells, stages + limits)
        held, kept = plain.held_out(), baseline.held_out()
        reliable = self._beats(held, kept, RELIABLE)
        if self.evidence.features and cells.counts.sum() >= FEWEST_FOR_FEATURES:
            sample = self._sample()
            rich = self._procedure(sample, [*stages, self._features(), *limits])
            rival = self._procedure(sample, stages + limits if reliable else self._total(may_bend=False))
            tested = _last_quarter(rich)
            if self._beats(tested, _last_quarter(rival), -1.0 if reliable else 1.5) and self._beats(
                tested, _last_quarter(self._procedure(sample, self._total(may_bend=False))), 0
            ):
                return Outcome(rich.fit(), tested)
        if reliable and (fix := plain.fit()).change is not None:
            return Outcome(fix, held)
        return Outcome(baseline.fit(), kept, "No reliable gain.")

    def _beats(self, held: HeldOut | None, rival: HeldOut | None, errors: float) -> bool:
        if held is None or rival is None:
            return False
        judge = Judge(self.metric, held.rows)
        few_rows = 1 + 4 / held.rows.effective  # widens the test as Student's t does
        return judge.gain(judge.losses(rival.fixed), judge.losses(held.fixed)).exceeds(errors * few_rows)

    def _cells(self) -> Rows:
        evidence = self.evidence
        return (
            evidence.rows
            if self.by_row
            else summarise(evidence.rows, list(evidence.groups.values()), evidence.forward)
        )

    def _sample(self) -> Rows:
        rows = self.evidence.rows
        most = FEATURE_ROWS_BY_GROUP if self.evidence.groups else FEATURE_ROWS
        return rows[some(len(rows), len(rows) if self.by_row else most)]

    def _procedure(self, rows: Rows, stages: list[Stage]) -> Procedure:
        return Procedure(
            self.metric, rows if self.evidence.forward else rows.dealt(), self.evidence.forward, stages
        )

    def _features(self) -> Stage:
        return partial(by_features, self.metric, as_features(self.evidence.features), self.evidence.forward)

    def _total(self, may_bend: bool) -> list[Stage]:
        return [] if self.max_bias is None else [partial(bound_total, self.metric, self.max_bias, may_bend)]


def _last_quarter(procedure: Procedure) -> HeldOut | None:
    """One test only, since each costs a set of boosters."""
    cut = len(procedure.folds) - max(1, len(procedure.folds) // FOLDS)
    return procedure.held_out([(procedure.folds[:cut], test) for test in procedure.folds[cut:] if cut])


def _shared(metric: Metric, forward: bool, lowest: float, rows: Rows, fix: Fix) -> list[Fix]:
    """The fixes that depend on the prediction alone."""
    rows = summarise(rows.recent(MILD) if forward else rows)
    start = groundwork(rows, fix) if lowest >= 0 else replace(fix, family=OFFSETS)
    soft, sharp = curves(metric, rows, start)
    options = [
        soft,
        sharp,
        start.levelled(metric, rows),
        soft.damped(0.5, "It is halved, since more did not hold up."),
    ]
    if lowest < 0:
        return [*options, maps.scale(metric, rows, fix)]
    if fix.bound == -np.inf:
        options.append(maps.shift(metric, rows, replace(fix, least=0.0)))
    if lowest == 0 and fix.bound < 0:
        options.append(maps.stairs(metric, rows, replace(fix, least=0.0)))
    return options


def _recent_level(metric: Metric, rows: Rows, fix: Fix) -> list[Fix]:
    remark = "Its level follows the most recent rows, because the best level drifts."
    return [fix, *(fix.levelled(metric, rows.recent(half_life), remark) for half_life in RECENT)]


def _hopeless(metric: Metric, rows: Rows) -> str:
    """Why no fix should be sought, if there is a reason."""
    if rows.counts.sum() < FEWEST_ROWS:
        return f"No reliable gain: it takes {FEWEST_ROWS} rows or more to test a fix."
    zeros = rows.mean(rows.y == 0)
    if not zeros or not rows.p.max() > 0:
        return ""
    forecast = rows[rows.p > 0]
    if zeros < 1:
        if FACTORS.best(metric, Sample.whole(forecast.y, forecast.w, forecast.p))[0] != 0:
            return ""
        judge = Judge(metric, rows)
        nothing, stepped = (
            rows.mean(judge.losses(c)) for c in (0 * rows.p, maps.stairs(metric, rows, Fix())(rows))
        )
        if stepped < 0.9 * nothing:
            return ""
    return (
        f"{percent(zeros)} of the actuals are zero, so {metric.label} rewards forecasting nothing at all. "
        "RMSE or tweedie(1.5) suits such data, since both reward the mean."
    )
