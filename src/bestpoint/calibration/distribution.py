"""The distribution of the outcome: the errors that were seen, at each row's centre and spread."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bestpoint.calibration.replay import Fit, Replay, Term
from bestpoint.calibration.scale import LARGEST, Scale, total
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics import Sample
from bestpoint.observations import sum_by
from bestpoint.parallel import BLOCK, blocks, map_blocks

LEVELS = np.array([0, 1, 5, 10, 20, 30, *range(50, 951, 25), 970, 980, 990, 995, 999, 1000]) / 1000
CENTRE, SPREAD = variable("centre"), variable("spread")
KNOTS_PER_ROOT = 1 / 7  # of the number of rows


@dataclass(frozen=True, eq=False)
class Errors:
    """Quantiles of the standardised error at some centres, the `knots`, between which they are interpolated.

    `table` has a line for each knot and a column for each of `levels`. `zeros` is the share of zero actuals
    at each knot. No outcome is below `lowest`, and with `is_whole` each is a whole number.
    """

    scale: Scale
    knots: Floats
    levels: Floats
    table: Floats
    zeros: Floats
    lowest: float
    is_whole: bool

    def quantiles(self, levels: Floats, centre: Floats, spread: Floats) -> Floats:
        """A line for each row. Every operation keeps the levels' order, so they cannot cross."""
        rising = np.sort(levels)
        table = np.array([np.interp(rising, self.levels, line) for line in self.table])
        values = np.empty((len(centre), len(levels)))

        @np.errstate(all="ignore")
        def fill(rows: slice) -> None:
            below, above = _between_knots(centre[rows], self.knots)
            shares, at = np.zeros((len(below), len(table) + 1)), np.arange(len(below))
            shares[at, below], shares[at, below + 1] = 1 - above, above
            zeros = shares[:, :-1] @ self.zeros[:, None]
            found = self._outcome(
                shares[:, :-1] @ table, rising, centre[rows, None], spread[rows, None], zeros
            )
            np.minimum(found, LARGEST, out=values[rows])
            if (found[:, 1:] < found[:, :-1]).any():  # by rounding
                np.maximum.accumulate(values[rows], axis=1, out=values[rows])

        map_blocks(fill, blocks(len(centre), size=1 + BLOCK // max(len(levels), len(table))))
        return values if (rising == levels).all() else values[:, rising.searchsorted(levels)]

    def formulas(self, levels: list[Expr], centre: Expr, spread: Expr) -> list[Expr]:
        """The same as formulas, in which a level may differ by row."""
        lines, zeros = (
            [Interp(self.levels, line) for line in self.table],
            Interp(self.knots, self.zeros).of(centre),
        )

        def errors(level: Expr) -> Any:
            if level.op == "const":
                return Interp(self.knots, np.array([line(level.value) for line in lines])).of(centre)
            shares = (Interp(self.knots, one).of(centre) for one in np.eye(len(lines)))
            return total([share * line.of(level) for share, line in zip(shares, lines, strict=True)])

        return [self._outcome(errors(level), level, centre, spread, zeros) for level in levels]

    def with_zeros(self, centres: Floats, is_zero: Mask) -> "Errors":
        """For errors that were fitted without the zero actuals: the same, with each knot's share of those."""
        below, above = _between_knots(centres, self.knots)
        codes, shares, count = np.append(below, below + 1), np.append(1 - above, above), len(self.knots) + 1
        rows = sum_by(codes, shares, count)[:-1]
        zeros = np.minimum(
            sum_by(codes, shares * np.tile(is_zero, 2), count)[:-1] / np.maximum(rows, 1e-9), 0.999
        )
        pairs = zip(zeros, self.table, strict=True)
        table = [np.interp((self.levels - share) / (1 - share), self.levels, line) for share, line in pairs]
        return replace(self, table=np.array(table), zeros=zeros)

    def _outcome(self, errors: Any, levels: Any, centre: Any, spread: Any, zeros: Any) -> Any:
        values = np.maximum(self.scale.from_linear(centre + np.exp(spread) * errors), self.lowest)
        values = np.floor(values + 0.5) if self.is_whole else values
        return np.where(levels <= zeros, 0, values) if self.zeros.any() else values


def _between_knots(centres: Floats, knots: Floats) -> tuple[Ints, Floats]:
    """The knot at or below each centre, and its share of the way to the next."""
    places = np.interp(centres, knots, np.arange(len(knots)))
    below = places.astype(np.intp)
    return below, places - below


@dataclass(frozen=True, eq=False)
class Distribution:
    """The formulas of the centre, on the linear scale, and of the spread's logarithm; and the errors."""

    centre: Expr
    spread: Expr
    errors: Errors


def fit_errors(replay: Replay, scale: Scale, centre: Term, spread: Term) -> list[Errors]:
    """The errors of each fit."""
    return [_errors_of(replay, fit, scale, centre, spread) for fit in replay.fits]


def _errors_of(replay: Replay, fit: Fit, scale: Scale, centre: Term, spread: Term) -> Errors:
    y, x = replay.rows.y[fit.sample], centre.values[fit.own]
    errors = (scale.to_linear(y) - x) / np.exp(spread.values[fit.own])
    order = errors.argsort()
    weights = replay.rows.w[fit.sample] * fit.recency
    count = int(max(np.sqrt(replay.effective_rows(fit, weights)) * KNOTS_PER_ROOT, 1))
    knots = _place_knots(np.sort(x), count, scale)
    # Each row counts toward the two knots around it, by its nearness.
    below, above = _between_knots(x[order], knots)
    shares = np.column_stack([1 - above, above]).ravel() * weights[order].repeat(2)
    used = np.flatnonzero(shares)
    codes, rows = np.column_stack([below, below + 1]).ravel()[used], order[used // 2]
    near = Sample.grouped(codes, errors[rows], shares[used], y[rows])
    assert near.p is not None
    table, zeros = np.empty((len(knots), len(LEVELS))), np.zeros(len(knots))
    for number, run in enumerate(map(slice, near.starts, near.starts[1:])):
        ranks = (w := near.weights[run]).cumsum()
        table[number] = np.interp(LEVELS * ranks[-1], ranks - w / 2, near.y[run])
        zeros[number] = w @ (near.p[run] <= 0) / ranks[-1] if scale.multiplies else 0
    is_whole = bool((y == np.floor(y)).all() and len(y) > 1)
    lowest = (
        -LARGEST if not scale.multiplies else 0.0 if y.min() <= 0 else 1.0 if is_whole else y.min() * 1e-9
    )
    return Errors(scale, knots, LEVELS, table, zeros, float(lowest), is_whole)


def _place_knots(centres: Floats, count: int, scale: Scale) -> Floats:
    """Evenly among the sorted rows, and for amounts half by their size, since large ones own more loss."""
    sizes = np.exp(np.minimum(centres - centres[-1 - len(centres) // 100], 0) * scale.multiplies)
    ranks = np.cumsum(1 + sizes / sizes.mean())
    return np.unique(centres[ranks.searchsorted((np.arange(count) + 0.5) / count * ranks[-1])])
