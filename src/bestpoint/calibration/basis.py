"""What the steps take as fixed, and when it is decided anew."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bestpoint.calibration.clock import Clock
from bestpoint.calibration.scale import FEW, NEGLIGIBLE, Scale
from bestpoint.formula.tables import Median
from bestpoint.inputs import Floats, Ints
from bestpoint.observations import Observations, sample_indices

FEWEST_ROWS = 5  # that anything is learned from
SAMPLE_ROWS = 15_000  # are enough for a step that has few parameters


@dataclass(frozen=True)
class Basis:
    """The scale and the calendar.

    Attributes
    ----------
    typical : float
        The mean size of an error on the linear scale, which stands in until rows say better.
    lowest : float or None
        For amounts, the lowest prediction that the steps work on. None for values of either sign.
    """

    scale: Scale
    typical: float
    lowest: float | None
    clock: Clock | None

    @classmethod
    def of(cls, rows: Observations, order: Ints) -> Self:
        """From the rows `order`, which is by time."""
        some = order[sample_indices(len(order), SAMPLE_ROWS)]
        y, p = rows.y[some], Median()(*(column[some] for column in rows.predictions.values()))
        scale, lowest = Scale.of(rows.metric, y, p), None
        if scale.multiplies and not scale.lift:  # plain factors are in proportion all the way down
            lowest = scale.least
        elif scale.multiplies or y.min() >= 0 < p.max():
            lowest = float(np.quantile(np.append(p[p > 0], scale.unit), FEW / 5)) / 2
        sizes = abs(scale.to_linear(y) - scale.to_linear(p))
        sizes = sizes[p > 0] if lowest and p.max() > 0 else sizes
        typical = np.minimum(sizes, np.quantile(sizes, 1 - FEW)).mean() or sizes.mean() or NEGLIGIBLE
        return cls(scale, float(typical), lowest, Clock.of(rows, order) if rows.time else None)

    def suits(self, later: "Basis") -> bool:
        """Whether this one can stay: it is of the same kind, and its sizes are roughly right."""
        (kinds, sizes), (later_kinds, later_sizes) = self._traits(), later._traits()
        return kinds == later_kinds and bool(
            np.all(np.maximum(sizes, later_sizes) <= 4 * np.minimum(sizes, later_sizes))
        )

    def _traits(self) -> tuple[object, Floats]:
        scale, clock = self.scale, self.clock
        assert clock
        period = round(np.log(clock.period)) if clock.is_series else None
        kinds = (scale.multiplies, self.lowest is None, period, clock.seasons, clock.overlap)
        typical = self.typical if scale.multiplies else self.typical * scale.unit
        lowest = self.lowest if self.lowest and self.lowest != scale.least else 0
        return kinds, np.array([scale.lift, lowest, np.sqrt(typical), clock.period])


def bases_over_time(rows: Observations, order: Ints, ends: Ints) -> dict[int, Basis]:
    """Each basis, under the number of rows that must be known for it to apply. Periods end at `ends`.

    It is reviewed whenever the rows have doubled, so a refit on fewer rows finds the same ones.
    """
    known = int(ends[ends.searchsorted(min(FEWEST_ROWS, len(order)))])
    found = {0: (basis := Basis.of(rows, order[:known]))}
    while 2 * known <= len(order):
        known = int(ends[ends.searchsorted(2 * known)])
        if not basis.suits(later := Basis.of(rows, order[:known])):
            found[known] = basis = later
    return found
