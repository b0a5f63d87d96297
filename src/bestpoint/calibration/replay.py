"""Fit each step once for each split and once on all rows, so that the whole chain is tested as it is used."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bestpoint.formula import Expr, Program, const, substitute, variable
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.observations import Observations, sample_indices
from bestpoint.parallel import blocks, map_blocks
from bestpoint.validation import Validation

T = TypeVar("T")
MOST_ROWS = 15_000  # for one fit of a step that has few parameters
FEWEST_PERIODS = 4  # to show how much a gain varies between periods
UNSCORED_SHARE = 0.45  # the earliest tests are of fits to so few rows that they understate the gain


@dataclass(frozen=True, eq=False)
class Term:
    """One number for each row: its `formula` for new rows, and its `values` at the places of a Replay."""

    formula: Expr
    values: Floats


def combine(function: Callable[..., Any], *terms: Term) -> Term:
    """Apply NumPy code to the terms' formulas and to their values alike."""
    values = np.empty(len(terms[0].values))

    @np.errstate(all="ignore")
    def fill(places: slice) -> None:
        values[places] = function(*(term.values[places] for term in terms))

    map_blocks(fill, blocks(len(values), size=1 << 16))
    return Term(const(function(*(term.formula for term in terms))), values)


def effective_outcomes(weights: Floats, repeats: Ints) -> float:
    """The number of equally weighted outcomes that would tell as much as these rows."""
    return float(weights.sum() ** 2 / (weights**2 @ repeats))


class Fit(NamedTuple):
    """One split, or all rows.

    It learns from the rows `train`, or from their `sample`, whose values are at the places `own`. It predicts
    the rows `test`. `recency` is a factor for each of the sample that favours later rows.
    """

    train: Ints
    sample: Ints
    own: slice
    test: Ints
    recency: Floats


class Replay:
    """The fits that test a calibration, and last the one on all rows.

    A term has a value at each place. The first places are the rows, each with its held-out value: that of
    the fit which tests it. The earliest rows in time have no such fit, and take the first one's. The other
    places hold what each fit makes of its own sample, for the next step of the same fit to learn from.
    """

    def __init__(self, validation: Validation) -> None:
        self.validation, self.rows = validation, (rows := validation.rows)
        self.emphasis: Floats = np.broadcast_to(1.0, len(rows))
        self.splits = validation.splits()
        self.fits: list[Fit] = []
        start = len(rows)
        for train, test in [*self.splits, (np.arange(len(rows)), np.arange(0))]:
            sample = train[sample_indices(len(train), MOST_ROWS)]
            self.fits.append(
                Fit(train, sample, slice(start, start := start + len(sample)), test, self.recency(sample))
            )
        self.row_at = np.concatenate([np.arange(len(rows)), *(fit.sample for fit in self.fits)])
        self.is_tested = np.zeros(len(rows), dtype=bool)
        for split in self.splits:
            self.is_tested[split.test] = True

    @property
    def goes_forward(self) -> bool:
        return self.validation.periods is not None

    @cached_property
    def scored(self) -> Ints:
        """The rows on which a gain is measured."""
        is_scored = self.is_tested.copy()
        for split in self.splits[:-1] if self.goes_forward else []:
            later = is_scored.copy()
            later[split.test] = False
            if (
                is_scored.sum() <= (1 - UNSCORED_SHARE) * len(self.rows)
                or self.count_periods(later) < FEWEST_PERIODS
            ):
                break
            is_scored = later
        return np.flatnonzero(is_scored)

    def count_periods(self, rows: Ints | Mask) -> int:
        """How many periods these rows are about; 0 where there is no time."""
        periods = self.validation.periods
        return 0 if periods is None else int(np.count_nonzero(np.bincount(periods[rows])))

    @cached_property
    def weights(self) -> Floats:
        """The weights to learn with, of which the repeats of an outcome share one."""
        return self.rows.w * self.emphasis / self.validation.repeats

    @cached_property
    def parameters(self) -> dict[str, Term]:
        """The metric's columns."""
        return {name: self.given(variable(name), column) for name, column in self.rows.parameters.items()}

    def emphasise(self, factors: Floats) -> None:
        """Let rows count in every fit by these factors too. Scores and totals keep the rows' own weights."""
        self.emphasis = self.emphasis * factors / factors.max()

    def ignore(self, rows: Ints) -> None:
        """Let these rows count for nothing in any fit."""
        if len(rows):
            self.emphasis = self.emphasis.copy()
            self.emphasis[rows] = 1e-40

    def constant(self, value: float) -> Term:
        return Term(const(value), np.broadcast_to(value, len(self.row_at)))

    def as_seen_by(self, fit: Fit, term: Term) -> Floats:
        """A value for each row: the fit's own for its sample, and elsewhere the held-out one."""
        values = self.held_out(term).copy()
        values[fit.sample] = term.values[fit.own]
        return values

    def recency(self, rows: Ints) -> Floats:
        """Factors that favour the later of these rows: the earliest counts half as much as the last."""
        if self.validation.periods is None:
            return np.ones(len(rows))
        periods = self.validation.periods[rows]
        return 0.5 ** ((periods.max() - periods) / (np.ptp(periods) + 1))  # type: ignore[no-any-return]

    def effective_rows(self, fit: Fit, weights: Floats) -> float:
        """The effective outcomes in the fit's sample."""
        return effective_outcomes(weights, self.validation.repeats[fit.sample])

    def given(self, formula: Expr, values: Floats) -> Term:
        """The term of one value for each row, which is the same to every fit."""
        return Term(formula, values[self.row_at])

    def held_out(self, term: Term) -> Floats:
        return term.values[: len(self.rows)]

    def bare_rows(self, rows: Ints | slice, p: Floats) -> Observations:
        """Just what a loss needs of some rows, with `p` as their predictions."""
        return replace(self._bare[rows], predictions={"p": p})

    def rows_to_fit(self, rows: Ints, p: Floats, factors: Floats | float = 1.0) -> Observations:
        """As `bare_rows`, with the weights that a fit should use."""
        return replace(self.bare_rows(rows, p), weights=self.rows.w[rows] * self.emphasis[rows] * factors)

    def for_each_fit(self, work: Callable[[int], T]) -> list[T]:
        """`work` on the number of each fit; on several threads, where there are rows enough to repay them."""
        numbers = range(len(self.fits))
        return map_blocks(work, numbers) if len(self.rows) > MOST_ROWS else [*map(work, numbers)]

    def places(self, number: int) -> list[Ints | slice]:
        """Where the values of a fit go."""
        fit = self.fits[number]
        return [fit.own, fit.test, *([] if number else [np.flatnonzero(~self.is_tested)])]

    def term(self, formulas: Sequence[Expr], inputs: Mapping[str, Term]) -> Term:
        """The term that one formula for each fit makes of the `inputs`."""
        values = np.empty(len(self.row_at))

        def fill(number: int) -> None:
            program, names = Program(formulas[number]), variables(formulas[number])
            for places in self.places(number):
                values[places] = program(**{name: inputs[name].values[places] for name in names})

        self.for_each_fit(fill)
        return Term(substitute(formulas[-1], **{name: x.formula for name, x in inputs.items()}), values)

    @cached_property
    def _bare(self) -> Observations:
        rows = self.rows
        return Observations(rows.metric, rows.y, {}, rows.weights, parameters=rows.parameters)
