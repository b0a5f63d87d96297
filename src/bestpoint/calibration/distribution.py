"""The distribution of the outcome: the errors that were seen, at each row's centre and spread."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.calibration.replay import Fit, Replay, Term
from bestpoint.calibration.scale import LARGEST, Scale, total
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats
from bestpoint.metrics import Sample

LEVELS = np.array([0, 1, 5, 10, 20, 30, *range(50, 951, 25), 970, 980, 990, 995, 999, 1000]) / 1000
CENTRE, SPREAD = variable("centre"), variable("spread")
ROWS_PER_KNOT = 300
MOST_KNOTS = 20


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
        shares = np.column_stack([knot(centre) for knot in self._shares])
        errors = shares @ np.array([line(rising) for line in self._lines])
        with np.errstate(all="ignore"):
            values: Floats = self._outcome(
                errors, rising, centre[:, None], spread[:, None], self._zeros(centre)[:, None]
            )
        np.maximum.accumulate(values, axis=1, out=values)  # against rounding
        np.minimum(values, LARGEST, out=values)
        return values if (rising == levels).all() else values[:, rising.searchsorted(levels)]

    def formulas(self, levels: list[Expr], centre: Expr, spread: Expr) -> list[Expr]:
        """The same as formulas, in which a level may differ by row."""
        shares, zeros = [knot.of(centre) for knot in self._shares], self._zeros.of(centre)

        def at(line: Interp, level: Expr) -> Expr | float:
            return float(line(level.value)) if level.op == "const" else line.of(level)

        errors = [
            total([s * at(line, level) for s, line in zip(shares, self._lines, strict=True)])
            for level in levels
        ]
        return [self._outcome(*pair, centre, spread, zeros) for pair in zip(errors, levels, strict=True)]

    def _outcome(self, errors: Any, levels: Any, centre: Any, spread: Any, zeros: Any) -> Any:
        values = np.maximum(self.scale.from_linear(centre + np.exp(spread) * errors), self.lowest)
        values = np.floor(values + 0.5) if self.is_whole else values
        return np.where(levels <= zeros, 0, values) if self.zeros.any() else values

    @cached_property
    def _shares(self) -> list[Interp]:
        return [Interp(self.knots, line) for line in np.eye(len(self.knots))]

    @cached_property
    def _lines(self) -> list[Interp]:
        return [Interp(self.levels, line) for line in self.table]

    @cached_property
    def _zeros(self) -> Interp:
        return Interp(self.knots, self.zeros)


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
    count = int(np.clip(replay.effective_rows(fit, weights) / ROWS_PER_KNOT, 1, MOST_KNOTS))
    knots = _place_knots(np.sort(x), count, scale)
    # Each row counts toward the two knots around it, by its nearness.
    places = np.interp(x[order], knots, np.arange(len(knots)))
    below = places.astype(np.intp)
    shares = np.column_stack([1 - (places - below), places - below]).ravel() * weights[order].repeat(2)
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
