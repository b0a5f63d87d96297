"""Build a fix in stages, choosing by validation; and test the whole procedure on rows it never saw."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bestpoint.calibration.fix import Fix, unchanged
from bestpoint.calibration.judging import Judge
from bestpoint.calibration.rows import ENOUGH_HELD_OUT, FOLDS, Rows
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Metric

Folds = tuple[int, ...]
Stage = Callable[[Rows, Fix], list[Fix]]  # the ways to continue a fix: always as many, the default first
CONVINCING = 2.0  # standard errors by which an option must beat its stage's default
# In time, a passing spell can make many rows agree. So the win must also be steady across blocks, or wide.
STEADY, WIDE_MARGIN = 3.0, 0.08


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows, with predictions from fixes for which they were used neither to fit nor to choose."""

    rows: Rows
    raw: Floats
    fixed: Floats


@dataclass(frozen=True, eq=False)
class Procedure:
    """Stages on rows in order of fold. Fits are remembered, so nested validation costs few more of them."""

    metric: Metric
    rows: Rows
    forward: bool
    starts: Ints  # the first row of each fold
    stages: tuple[Stage, ...] = ()
    memory: dict[Any, list[Fix]] = field(default_factory=dict)

    @classmethod
    def on(cls, metric: Metric, rows: Rows, forward: bool) -> "Procedure":
        ordered = rows[np.argsort(rows.fold.astype(np.int8), kind="stable")]
        return cls(metric, ordered, forward, np.append(0, np.bincount(rows.fold).cumsum()))

    def then(self, *stages: Stage) -> "Procedure":
        return replace(self, stages=self.stages + stages)

    @property
    def folds(self) -> Folds:
        return tuple(np.flatnonzero(np.diff(self.starts)).tolist())

    def fit(self, folds: Folds | None = None) -> Fix:
        folds = folds or self.folds
        choices: tuple[int, ...] = (0,)
        for _ in self.stages:
            choices += (self._choose(folds, choices),)
        return self._fix(folds, choices)

    def held_out(self) -> HeldOut | None:
        """Every fold that can be tested, each by the whole procedure run without it."""
        return self._test(self._splits(self.folds))

    def by_quarters(self) -> HeldOut | None:
        """Fewer tests, for costly stages: of one random quarter, or of the later quarters of time."""
        folds, splits = self.folds, list[tuple[Folds, int]]()
        step = max(1, len(folds) // FOLDS)
        for cut in range(len(folds) - step, 0, -step):
            splits[:0] = [(folds[:cut], test) for test in folds[cut : cut + step]]
            if not self.forward or len(self._part(*folds[cut:])) >= ENOUGH_HELD_OUT:
                break
        return self._test(splits)

    def _test(self, splits: list[tuple[Folds, int]]) -> HeldOut | None:
        if not splits:
            return None
        raw = [self._fix(train, (0,))(self._part(test)) for train, test in splits]
        fixed = [self.fit(train)(self._part(test)) for train, test in splits]
        return HeldOut(self._part(*(test for _, test in splits)), np.concatenate(raw), np.concatenate(fixed))

    def _splits(self, folds: Folds) -> list[tuple[Folds, int]]:
        """The folds to learn from, for each fold that can be tested."""
        pairs = [
            (folds[:k] if self.forward else folds[:k] + folds[k + 1 :], fold) for k, fold in enumerate(folds)
        ]
        return [(train, test) for train, test in pairs if train]

    def _part(self, *folds: int) -> Rows:
        if folds[-1] - folds[0] == len(folds) - 1:
            return self.rows[self.starts[folds[0]] : self.starts[folds[-1] + 1]]
        return self.rows[np.concatenate([np.arange(*self.starts[fold : fold + 2]) for fold in folds])]

    def _fix(self, folds: Folds, choices: tuple[int, ...]) -> Fix:
        return self._options(folds, choices[:-1])[choices[-1]]

    def _options(self, folds: Folds, choices: tuple[int, ...]) -> list[Fix]:
        """What the next stage proposes after `choices`. Before any, the unchanged prediction."""
        key = (folds, choices, self.stages[: len(choices)])
        if key not in self.memory:
            rows = self._part(*folds)
            self.memory[key] = (
                self.stages[len(choices) - 1](rows, self._fix(folds, choices))
                if choices
                else [unchanged(self.metric, rows)]
            )
        return self.memory[key]

    def _choose(self, folds: Folds, choices: tuple[int, ...]) -> int:
        count, splits = len(self._options(folds, choices)), self._splits(folds)
        if count == 1 or not splits:
            return 0
        judge = Judge(self.metric, self._part(*(test for _, test in splits)))
        trials = [(self._options(train, choices), self._part(test)) for train, test in splits]

        def losses(option: int) -> Floats:
            return judge.losses(np.concatenate([options[option](rows) for options, rows in trials]))

        default = losses(0)
        gains = [judge.gain(default, losses(option)) for option in range(1, count)]
        wide = WIDE_MARGIN * judge.rows.mean(default)
        convincing = any(
            gain.exceeds(CONVINCING)
            and (not self.forward or gain.size > min(wide, STEADY * gain.error_by_fold))
            for gain in gains
        )
        return 1 + int(np.argmax([gain.size for gain in gains])) if convincing else 0
