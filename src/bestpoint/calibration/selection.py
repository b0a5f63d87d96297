"""Build a fix in stages, choosing at each by validation; and test the whole procedure on rows it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bestpoint.calibration.fix import Fix, unchanged
from bestpoint.calibration.judging import Judge
from bestpoint.calibration.rows import Rows
from bestpoint.inputs import Floats
from bestpoint.metrics import Metric

Folds = tuple[int, ...]
Stage = Callable[[Rows, Fix], list[Fix]]  # the ways to continue a fix: always as many, the default first
CONVINCING = 1.0  # standard errors by which an option must beat a stage's default


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows, with predictions from fixes for which they were used neither to fit nor to choose."""

    rows: Rows
    raw: Floats
    fixed: Floats


class Procedure:
    """Fits are remembered by the folds that they use, so nested validation costs few more of them."""

    def __init__(self, metric: Metric, rows: Rows, forward: bool, stages: Sequence[Stage]) -> None:
        self.metric, self.forward, self.stages = metric, forward, stages
        self.rows = rows[np.argsort(rows.fold.astype(np.int8), kind="stable")]
        self.folds: Folds = tuple(np.flatnonzero(np.bincount(rows.fold)).tolist())
        self._starts = self.rows.fold.searchsorted(np.arange(self.folds[-1] + 2))
        self._options: dict[tuple[Folds, tuple[int, ...]], list[Fix]] = {}
        self._starting: dict[Folds, Fix] = {}

    def splits(self, folds: Folds) -> list[tuple[Folds, int]]:
        """Each fold that can be tested, with the folds to learn from."""
        pairs = [
            (folds[:k] if self.forward else folds[:k] + folds[k + 1 :], fold) for k, fold in enumerate(folds)
        ]
        return [(train, test) for train, test in pairs if train]

    def part(self, *folds: int) -> Rows:
        if folds[-1] - folds[0] == len(folds) - 1:
            return self.rows[self._starts[folds[0]] : self._starts[folds[-1] + 1]]
        return self.rows[np.concatenate([np.arange(*self._starts[fold : fold + 2]) for fold in folds])]

    def fit(self, folds: Folds | None = None) -> Fix:
        folds = folds or self.folds
        choices: tuple[int, ...] = ()
        for _ in self.stages:
            choices += (self._choose(folds, choices),)
        return self._fix(folds, choices)

    def held_out(self, splits: Sequence[tuple[Folds, int]] | None = None) -> HeldOut | None:
        splits = self.splits(self.folds) if splits is None else splits
        if not splits:
            return None
        raw = [self._fix(train, ())(self.part(test)) for train, test in splits]
        fixed = [self.fit(train)(self.part(test)) for train, test in splits]
        return HeldOut(self.part(*(test for _, test in splits)), np.concatenate(raw), np.concatenate(fixed))

    def _fix(self, folds: Folds, choices: tuple[int, ...]) -> Fix:
        if choices:
            return self._proposed(folds, choices[:-1])[choices[-1]]
        if folds not in self._starting:
            self._starting[folds] = unchanged(self.metric, self.part(*folds))
        return self._starting[folds]

    def _proposed(self, folds: Folds, choices: tuple[int, ...]) -> list[Fix]:
        if (folds, choices) not in self._options:
            self._options[folds, choices] = self.stages[len(choices)](
                self.part(*folds), self._fix(folds, choices)
            )
        return self._options[folds, choices]

    def _choose(self, folds: Folds, choices: tuple[int, ...]) -> int:
        count, splits = len(self._proposed(folds, choices)), self.splits(folds)
        if count == 1 or not splits:
            return 0
        judge = Judge(self.metric, self.part(*(test for _, test in splits)), self.forward)
        trials = [(self._proposed(train, choices), self.part(test)) for train, test in splits]

        def losses(option: int) -> Floats:
            return judge.losses(np.concatenate([options[option](rows) for options, rows in trials]))

        default = losses(0)
        gains = [judge.gain(default, losses(option)) for option in range(1, count)]
        sizes = [gain.size if gain.exceeds(CONVINCING) else 0.0 for gain in gains]
        return int(np.argmax([0.0, *sizes]))
