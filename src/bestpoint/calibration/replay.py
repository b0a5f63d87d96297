"""Fit a step as often as a schedule says, so that each row gets a value from a fit that did not know it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from bestpoint.calibration.basis import FEWEST_ROWS, SAMPLE_ROWS, Basis
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.scale import total
from bestpoint.calibration.schedule import BATCH_ROWS, COPIED_SHARE, Schedule, evenly
from bestpoint.calibration.terms import Refit, Rows, Term, formulas_of, reader_of, values_of
from bestpoint.formula import Expr, Program, const, substitute, variable
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.observations import Observations
from bestpoint.parallel import blocks, map_blocks
from bestpoint.validation.splits import FOLDS

T = TypeVar("T")
REFIT_GROWTH = 1.25


class Replay:
    """The `given` rows in the order of a `Schedule`, and the two ways in which a step learns from them.

    A step that learns row by row sums something over each batch, and `accumulate` adds up what each fit
    knows. Its results are a `parameter`. Any other step is fitted anew for each of the `refits`.

    Attributes
    ----------
    last : int
        The number of the fit for new rows, which is also the number of batches.
    weights : ndarray
        What each row counts in learning. Scores and totals keep the rows' own weights.
    """

    def __init__(self, given: Observations, objective: Objective, basis: Basis, schedule: Schedule) -> None:
        self.given, self.objective, self.basis, self.schedule = given, objective, basis, schedule
        self.scale, self.clock = basis.scale, basis.clock
        self.source, self.is_original, _, self.ends, self.fits, *_ = schedule
        self.rows, self.last = given[self.source], len(self.ends) - 1
        self.weights = self.rows.w
        self.batches = np.arange(self.last).repeat(np.diff(self.ends))

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def columns(self) -> dict[str, Term]:
        """The metric's columns."""
        return {name: Term.of(variable(name), column) for name, column in self.rows.parameters.items()}

    def values(self, *exprs: Expr) -> Floats:
        """A line for each formula, with every row's value as it was served."""
        return values_of(exprs, len(self))

    def keep(self, *exprs: Expr) -> list[Term]:
        """The formulas as terms whose values are computed once."""
        return [*map(Term.of, formulas_of(exprs), self.values(*exprs))]

    def bare_rows(self, rows: Rows, p: Floats, weights: Floats | None = None) -> Observations:
        """Just what a loss needs of some rows, with `p` as their predictions."""
        every = self.rows
        columns = {name: column[rows] for name, column in every.parameters.items()}
        weights = every.w[rows] if weights is None else weights
        return Observations(every.metric, every.y[rows], {"p": p}, np.array(weights), parameters=columns)

    # Row by row.

    @cached_property
    def learned(self) -> Ints:
        """The rows that steps with few parameters learn from: of a large batch, only some."""
        return np.flatnonzero(evenly(self.ends[-1]) * np.diff(self.ends)[self.batches] < BATCH_ROWS)

    @cached_property
    def for_originals(self) -> Floats:
        """Weights that let copies count little, so that they settle only what the originals leave open."""
        return np.where(self.is_original, 1, 2 * COPIED_SHARE)

    def sum_batches(self, values: Floats, rows: Ints) -> Floats:
        """Each batch's sum of `values`, which are for the rising `rows`. Several lines give columns."""
        ends = rows.searchsorted(self.ends)
        sums = np.add.reduceat(np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, 1)]), ends, axis=-1)
        return (sums[..., :-1] * (np.diff(ends) > 0)).T

    def accumulate(self, sums: Floats, half_life: float = np.inf, ufunc: np.ufunc = np.add) -> Floats:
        """For each fit, the total of the `sums` of those batches that it knows. With time, they fade."""
        found = np.zeros((len(sums) + 1, *sums.shape[1:]))
        if self.clock and half_life < np.inf:
            decay = 0.5 ** (1 / half_life)
            for batch, own in enumerate(sums):
                found[batch + 1] = decay * found[batch] + own
            return found
        found[1:] = ufunc.accumulate(sums)
        if not self.clock:
            found[:-2] = ufunc(found[:-2], ufunc.accumulate(sums[:0:-1])[::-1])
        return found

    @cached_property
    def known_rows(self) -> Floats:
        """How many of the given rows each fit knows."""
        return self.accumulate(
            np.add.reduceat(self.is_original[: self.ends[-1]], self.ends[:-1], dtype=float)
        )

    def parameter(self, values: Floats) -> Term:
        """The term of one value for each fit."""
        if not np.ptp(values):
            return Term(const(values[0]), lambda *_: values[0])
        return Term(
            const(values[-1]),
            lambda rows, refit: values[refit.fit] if refit else values.take(self.fits[rows]),
        )

    def mixed(self, weights: Floats, terms: Sequence[Expr]) -> Expr:
        """The sum of the terms, with a line of `weights` for each fit."""
        lines = zip(weights.T.copy(), terms, strict=True)
        return total([self.parameter(line) * term for line, term in lines if line.any()])

    # Now and then.

    def checkpoints(self, growth: float) -> list[int]:
        """With time, the first fit that knows a few rows, and each that knows `growth` times as many."""
        fits = [min(int(self.known_rows.searchsorted(FEWEST_ROWS)), self.last)]
        while (fit := int(self.known_rows.searchsorted(self.known_rows[fits[-1]] * growth))) <= self.last:
            fits.append(fit)
        return fits

    @cached_property
    def refits(self) -> list[Refit]:
        """One whenever the rows have grown by a quarter, or else one for each fold. The last is for new rows.

        With time and labels to keep together, each is split by folds too.
        """
        every, labels = np.arange(len(self)), self.objective.together
        parts, folds = [(self.last, every, every)], None if self.clock else self.fits % FOLDS
        if self.clock:
            fits = self.checkpoints(REFIT_GROWTH)
            steps = np.searchsorted(fits, np.arange(self.last + 1), side="right").astype(np.int16)[self.fits]
            served = np.split(
                steps.argsort(kind="stable"), np.bincount(steps, minlength=len(fits) + 1).cumsum()
            )
            parts = [
                (fit, every[: self.ends[fit]], rows) for fit, rows in zip(fits, served[1:-1], strict=True)
            ]
            folds = None if labels is None else labels[self.source] % FOLDS
        if folds is not None:
            for_new_rows = (*parts[-1][:2], every[:0])
            parts = [(fit, a[folds[a] != k], b[folds[b] == k]) for fit, a, b in parts for k in range(FOLDS)]
            parts = [*(part for part in parts if len(part[1]) and len(part[2])), for_new_rows]
        return [
            Refit(number, fit, train, self._sample(train), rows)
            for number, (fit, train, rows) in enumerate(parts)
        ]

    def _sample(self, train: Ints) -> Ints:
        found = self.learned[
            train[np.minimum(train.searchsorted(self.learned), len(train) - 1)] == self.learned
        ]
        found = found if len(found) else train
        return found[evenly(len(found)) * len(found) < SAMPLE_ROWS]

    @cached_property
    def servers(self) -> Ints:
        """The number of the refit that serves each row; -1 if it was issued before the first."""
        numbers = np.full(len(self), -1)
        for refit in self.refits:
            numbers[refit.served] = refit.number
        return numbers

    def recency(self, rows: Ints) -> Floats:
        """Factors for these rising rows, by which the earliest counts half as much as the last."""
        ends = self.ends[self.batches[rows] + 1]
        return 0.5 ** (1 - ends / ends[-1]) if self.clock else np.ones(len(rows))

    def repeats(self, chosen: Ints) -> Ints:
        """For each of some rows, how many of them have its outcome."""
        rows, outcomes = self.rows, self.source[chosen]
        if self.objective.outcomes is not None:
            outcomes = self.objective.outcomes[outcomes]
        elif rows.issued or (self.clock and self.clock.overlap):
            cells = dense(self.schedule.ticks[chosen] * len(self) + rows.series[chosen])[0]
            outcomes = cells * len(chosen) + dense(rows.y[chosen])[0]
        codes = dense(outcomes)[0]
        return np.bincount(codes)[codes]

    def for_each_refit(self, work: Callable[[Refit], T]) -> list[T]:
        """`work` on each refit; on several threads, where there are rows enough to repay them."""
        if len(self) * (1 + len(self.rows.features)) <= SAMPLE_ROWS:
            return [*map(work, self.refits)]
        dealt = self.refits[::2] + self.refits[1::2]  # later ones take longer
        done = dict(zip((refit.number for refit in dealt), map_blocks(work, dealt), strict=True))
        return [done[refit.number] for refit in self.refits]

    def by_refit(self, values: Sequence[float], untrained: float) -> Term:
        """The term of one number for each refit, and one for the rows before the first."""
        table = np.array([*values, untrained])
        return Term(
            const(values[-1]), lambda rows, refit: table[refit.number if refit else self.servers[rows]]
        )

    def refitted(self, formulas: Sequence[Expr], inputs: Mapping[str, Expr], untrained: Expr) -> Term:
        """The term that each refit's formula makes of the `inputs`, and `untrained` before the first."""
        used = frozenset().union(*map(variables, [*formulas, untrained]))
        inputs = {name: term for name, term in inputs.items() if name in used}
        read_inputs = reader_of([*inputs.values()])
        programs = [*map(Program, [*formulas, untrained])]
        values = np.empty(len(self))

        def run(number: int, rows: Rows, refit: Refit | None) -> Floats:
            return programs[number](**dict(zip(inputs, read_inputs(rows, refit), strict=True)))  # type: ignore[no-any-return]

        def serve(number: int, served: Ints) -> None:
            for block in blocks(len(served)):
                values[served[block]] = run(number, served[block], None)

        self.for_each_refit(lambda refit: serve(refit.number, refit.served))
        serve(-1, np.flatnonzero(self.servers < 0))
        formula = substitute(formulas[-1], **dict(zip(inputs, formulas_of([*inputs.values()]), strict=True)))
        return Term(formula, lambda rows, refit: run(refit.number, rows, refit) if refit else values[rows])
