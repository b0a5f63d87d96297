"""A ridge regression that learns batch by batch, and shrinks each source by the evidence for it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import TINY, total
from bestpoint.calibration.terms import Refit, Term, formulas_of
from bestpoint.formula import Expr, const
from bestpoint.inputs import Floats, Ints

PRIOR_ROWS = 30.0  # a source's expected coefficient counts as much as this many rows
REACH = 3.0  # in typical errors; a value that is larger says no more
HALF_LIVES = (8.0, 32.0, 256.0)  # of what is learned, in batches


class Source(NamedTuple):
    """A value of about unit size. A `strong` one is shrunk less, and toward its `expected` coefficient."""

    value: Expr
    expected: float = 0.0
    strong: bool = False


def products(lines: Floats, weights: Floats, ends: Ints) -> Floats:
    """For each stretch of rows between `ends`, the weighted products of every two lines."""
    weighted = lines * weights
    return np.array(
        [weighted[:, start:stop] @ lines[:, start:stop].T for start, stop in pairwise(ends.tolist())]
    )


def solve_ridge(sums: Floats, penalties: Floats, expected: Floats | float = 0.0) -> Floats:
    """The coefficients for each matrix of `products`, whose last line is the target's."""
    sources = sums[..., :-1, :-1] + penalties[..., None] * np.eye(penalties.shape[-1])
    return np.linalg.solve(sources, sums[..., :-1, -1:] + (penalties * expected)[..., None])[..., 0].astype(
        float
    )


class Regression:
    """Explains a `target` of about unit size, in rows that count by their `importance`.

    Attributes
    ----------
    lines : ndarray
        In the learned rows, each source's values and last the target's.
    weights, residuals : ndarray
        What each of those rows counts; and what the last `fit` left of it, by which the next one weighs it.
    """

    def __init__(self, replay: Replay, target: Floats, importance: Floats, sources: Sequence[Source]) -> None:
        self._replay, learned = replay, replay.learned
        self.sources, self.values = list[Source](), list[Floats]()
        self.lines, self.residuals = target[learned][None], target[learned] / REACH
        weights = (importance * replay.weights)[learned]
        # Against the latest batches' mean, so that a turbulent year does not outweigh all later ones.
        sums, sizes = replay.accumulate(replay.sum_batches(np.array([weights, weights > 0]), learned), 0.5)[
            1:
        ].T
        self.weights = weights / np.maximum(
            (sums / np.maximum(sizes, TINY))[replay.batches[learned]] if replay.clock else weights.mean(),
            TINY,
        )
        self.add(sources)

    def add(self, sources: Sequence[Source]) -> None:
        exprs = [source.value for source in sources]
        self.sources += [
            x._replace(value=formula) for x, formula in zip(sources, formulas_of(exprs), strict=True)
        ]
        self.values.append(self._replay.values(*exprs))
        self.lines = np.vstack(
            [self.lines[:-1], self.values[-1].take(self._replay.learned, axis=1), self.lines[-1]]
        )

    def fit(self, half_lives: Sequence[float]) -> list[Floats]:
        """For each half-life, every fit's coefficients. No residual pulls harder than a typical one."""
        replay, learned, found = self._replay, self._replay.learned, []
        weights = self.weights / np.maximum(abs(self.residuals), 1)
        sums = products(self.lines, weights, learned.searchsorted(replay.ends))
        pulls = replay.sum_batches(self.lines[:-1] * (weights * self.residuals), learned)
        moments = replay.sum_batches(np.array([self.weights, self.weights**2]), learned)
        _, expected, strong = map(np.array, zip(*((0, *source[1:]) for source in self.sources), strict=True))
        for half_life in half_lives:
            known = replay.accumulate(sums, half_life)
            mass, squares = replay.accumulate(moments, half_life).T
            # Rows of one batch err together, so half as many rows again stand for the noise between batches.
            noise = replay.accumulate(pulls**2, half_life) / (np.einsum("fii->fi", known)[:, :-1] + TINY)
            rows = np.where(mass > 0, squares / (mass + TINY), 1).clip(min=1e-9)[:, None]
            coefficients = solve_ridge(
                known, PRIOR_ROWS * (rows + noise / 2) / np.where(strong, REACH**2, 1), expected
            )
            # Values from other folds are slightly opposed to a fold's own, which is nothing to learn from.
            found.append(
                coefficients
                if replay.clock
                else np.where(expected > 0, coefficients.clip(min=0), coefficients)
            )
        self.residuals = self.lines[-1] - self.explained(found[-1])
        return found

    def explained(self, coefficients: Floats) -> Floats:
        """In each learned row, by the fit that served it."""
        return _by_fit(coefficients, self.lines[:-1], self._replay.fits[self._replay.learned])

    def term(self, coefficients: Floats) -> Term:
        """What the sources explain in any row."""
        parts = np.split(coefficients, np.cumsum([*map(len, self.values)])[:-1], axis=1)
        served = total([_by_fit(*pair, self._replay.fits) for pair in zip(parts, self.values, strict=True)])
        learned, lines = self._replay.learned, self.lines[:-1]

        def read(rows: Any, refit: Refit | None) -> Any:
            if refit is None:
                return served[rows]
            at = np.minimum(learned.searchsorted(rows), len(learned) - 1)
            in_hindsight = coefficients[refit.fit] @ lines[:, : at.max() + 1]
            return np.where(learned[at] == rows, in_hindsight[at], served[rows])

        pairs = zip(coefficients[-1].tolist(), self.sources, strict=True)
        return Term(total([const(0), *(slope * source.value for slope, source in pairs if slope)]), read)


def _by_fit(coefficients: Floats, lines: Floats, fits: Ints) -> Floats:
    """The sum of the lines, each row with the coefficients of its fit. Neighbours mostly share one."""
    ends = [0, *(np.flatnonzero(np.diff(fits)) + 1).tolist(), len(fits)]
    sums = np.empty(len(fits))
    for start, stop in pairwise(ends):
        np.matmul(coefficients[fits[start]], lines[:, start:stop], out=sums[start:stop])
    return sums
