"""The distribution of the outcome: the errors that were seen, at each row's centre and spread."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bestpoint.calibration.scale import LARGEST, Scale, clip, total
from bestpoint.formula import Expr, const, variable
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.parallel import BLOCK, blocks, map_blocks


class Position(NamedTuple):
    """Where a row's outcomes lie, as arrays or formulas.

    `centre` is on the linear scale, and `spread` is a logarithm. Below the known range, each outcome is then
    multiplied by `factor`, and `offset` is added.
    """

    centre: Any
    spread: Any
    factor: Any = const(1)
    offset: Any = const(0)


POSITION = Position(*map(variable, Position._fields))


@dataclass(frozen=True, eq=False)
class Errors:
    """Quantiles of the standardised error on a grid of centres, the `knots`, and of `spreads`.

    `table` has a line for each point of the grid, and a column for each of `levels`. `zeros` is the share of
    zero actuals at each of `zero_knots`. No error is outside `reach`, and no outcome outside `lowest` to
    `highest`.
    """

    scale: Scale
    knots: Floats
    levels: Floats
    table: Floats
    zeros: Floats
    lowest: float
    is_whole: bool
    zero_knots: Floats
    highest: float = LARGEST
    spreads: Floats = field(default_factory=lambda: np.zeros(1))
    reach: Floats = field(default_factory=lambda: np.array([-LARGEST, LARGEST]))

    def quantiles(self, levels: Floats, position: Position) -> Floats:
        """A line for each row. Every operation keeps the levels' order, so they cannot cross."""
        rising = np.sort(levels)
        table = np.array([np.interp(rising, self.levels, line) for line in self.table])
        values = np.empty((len(position.centre), len(levels)))

        @np.errstate(all="ignore")
        def fill(rows: slice) -> None:
            shares = grid_shares(position.centre[rows], self.knots, position.spread[rows], self.spreads)
            found = self._outcome(
                shares @ table,
                rising,
                Position(*(x[rows, None] for x in position)),
                np.interp(position.centre[rows, None], self.zero_knots, self.zeros),
            )
            values[rows] = found
            if (found[:, 1:] < found[:, :-1]).any():  # by rounding
                np.maximum.accumulate(values[rows], axis=1, out=values[rows])

        map_blocks(fill, blocks(len(values), size=1 + BLOCK // max(len(levels), len(table))))
        return values if (rising == levels).all() else values[:, rising.searchsorted(levels)]

    def formulas(self, levels: list[Expr], position: Position) -> list[Expr]:
        """The same as formulas, in which a level may differ by row."""
        by_centre, by_spread = (
            [Interp(knots, one).of(x) for one in np.eye(len(knots))]
            for knots, x in ((self.knots, position.centre), (self.spreads, position.spread))
        )

        def on_grid(values: Floats) -> Any:
            lines = values.reshape(len(self.knots), -1).T
            return total(
                [
                    share * Interp(self.knots, line).of(position.centre)
                    for share, line in zip(by_spread, lines, strict=True)
                ]
            )

        def errors(level: Expr) -> Any:
            lines = [Interp(self.levels, line) for line in self.table]
            if level.op == "const":
                return on_grid(np.array([line(level.value) for line in lines]))
            shares = [first * second for first in by_centre for second in by_spread]
            return total([share * line.of(level) for share, line in zip(shares, lines, strict=True)])

        zeros = Interp(self.zero_knots, self.zeros).of(position.centre)
        return [self._outcome(errors(level), level, position, zeros) for level in levels]

    def with_zeros(self, position: Position, is_zero: Mask) -> "Errors":
        """Errors that were fitted without the zero actuals, with each knot's share of those put back."""
        shares = knot_shares(position.centre, self.knots)
        zeros = np.minimum(is_zero @ shares / np.maximum(shares.sum(axis=0), 1e-9), 0.999)
        pairs = zip(zeros.repeat(len(self.spreads)), self.table, strict=True)
        table = [np.interp((self.levels - share) / (1 - share), self.levels, line) for share, line in pairs]
        return replace(self, table=np.array(table), zeros=zeros, zero_knots=self.knots)

    def _outcome(self, errors: Any, levels: Any, position: Position, zeros: Any) -> Any:
        centre, spread, factor, offset = position
        values = self.scale.from_linear(centre + clip(np.exp(spread) * errors, *self.reach.tolist()))
        values = np.where(factor < 1, clip(values, 0, LARGEST) * factor + offset, values)
        values = np.floor(values + 0.5) if self.is_whole else values
        values = np.where(levels <= zeros, np.minimum(offset, 0), values) if self.zeros.any() else values
        return clip(values, self.lowest, self.highest)


@dataclass(frozen=True, eq=False)
class Distribution:
    """The formulas for the position of a new row, and the errors around it."""

    position: Position
    errors: Errors


@dataclass(frozen=True, eq=False)
class PastDistribution:
    """What past rows would have been served: row i had errors[tables[i]], or none if that is -1."""

    position: Position
    tables: Ints
    errors: list[Errors]

    def enter(self, rows: Ints, position: Floats, refits: Ints, errors: list[Errors]) -> None:
        """Fill in some rows, each of which one of the `refits` served with its `errors`."""
        for line, values in zip(self.position, position, strict=True):
            line[rows] = values
        self.tables[rows] = np.where(refits < 0, -1, refits + len(self.errors))
        self.errors.extend(errors)

    def quantiles(self, levels: Floats, rows: Ints) -> Floats:
        values, tables = np.full((len(rows), len(levels)), np.nan), self.tables[rows]
        for table in np.unique(tables[tables >= 0]):
            own = np.flatnonzero(tables == table)
            values[own] = self.errors[table].quantiles(
                levels, Position(*(x[rows[own]] for x in self.position))
            )
        return values


def grid_shares(centres: Floats, knots: Floats, spreads: Floats, spread_knots: Floats) -> Floats:
    """For each row, its share in each point of a grid: by its nearness to the four around it."""
    return (knot_shares(centres, knots)[:, :, None] * knot_shares(spreads, spread_knots)[:, None, :]).reshape(
        len(centres), -1
    )


def knot_shares(x: Floats, knots: Floats) -> Floats:
    places = np.interp(x, knots, np.arange(len(knots)))
    below = places.astype(np.intp)
    at = np.arange(len(x))
    shares = np.zeros((len(x), len(knots) + 1))
    shares[at, below], shares[at, below + 1] = 1 - (places - below), places - below
    return shares[:, :-1]
