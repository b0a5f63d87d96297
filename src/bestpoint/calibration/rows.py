"""The rows that a calibrator learns from, and their folds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bestpoint.calibration.columns import as_variables
from bestpoint.inputs import Floats, Ints, Labels, Mask

FOLDS = 4
TIME_BLOCKS = 8
ENOUGH_HELD_OUT = 12_000  # rows, past which a costly fit is tested no further
MILD = 0.5  # the usual half-life of a row's weight, as a share of the time span
SAMPLED_ROWS, SAMPLED_ROWS_BY_GROUP = 60_000, 2_000_000  # for fits that cannot work on cells
EDGE_ROWS = 20_000  # enough to place the edges of bins and of time blocks


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows, or cells that each stand for `counts` near-identical rows.

    `w` is the total weight and `squares` the total of squared weights, which standard errors need. `fold` is
    a time block or a random fold. `index` points into the group and feature columns of the `Evidence`.
    """

    y: Floats
    p: Floats
    w: Floats
    squares: Floats
    counts: Ints
    fold: Ints
    index: Ints

    @classmethod
    def of(
        cls, y: Floats, p: Floats, w: Floats | None, fold: Ints | None = None, index: Ints | None = None
    ) -> Self:
        one = np.broadcast_to(1.0, len(y))
        fold = np.broadcast_to(0, len(y)) if fold is None else fold
        w, squares = (one, one) if w is None else (w, w**2)
        return cls(
            y, p, w, squares, np.broadcast_to(1, len(y)), fold, np.arange(len(y)) if index is None else index
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Rows":
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = slice(None) if chosen.all() else np.flatnonzero(chosen)
        return Rows(*(column[chosen] for column in vars(self).values()))

    @property
    def effective(self) -> float:
        """The number of equally weighted rows that would tell as much."""
        return float(self.w.sum() ** 2 / self.squares.sum())

    @property
    def are_plain(self) -> bool:
        """Whether they are single rows that were given no weights."""
        return self.w.strides == (0,)

    @property
    def are_cells(self) -> bool:
        return not self.are_plain and bool(self.counts.max() > 1)

    def typical(self, count: int) -> "Rows":
        """A sample in which a cell comes up as often as its rows would."""
        if not self.are_cells:
            return self[some(len(self), count)]
        ends = self.counts.cumsum()
        drawn = self[ends.searchsorted(np.linspace(0, ends[-1] - 1, count), side="right")]
        return Rows.of(drawn.y, drawn.p, drawn.w / drawn.counts, drawn.fold, drawn.index)

    def mean(self, values: Floats | Mask) -> float:
        return float(np.einsum("i,i", self.w, values) / self.w.sum())

    def weighted(self, factors: Floats) -> "Rows":
        return replace(self, w=self.w * factors, squares=self.squares * factors**2)

    def recent(self, half_life: float) -> "Rows":
        """More weight on later time blocks. `half_life` is a share of these rows' span."""
        last = self.fold.max()
        return self.weighted((0.5 ** ((last - np.arange(last + 1)) / ((last + 1) * half_life)))[self.fold])

    def dealt(self, forward: bool) -> "Rows":
        """In random folds, whatever the rows' order or unit; or, going `forward`, still in their time blocks.

        A cell is split as its rows would be. Copies of a row, as a join leaves them, stay together and
        count as one in standard errors.
        """
        rng = np.random.default_rng(0)
        order = np.argsort(self.y / 4 + self.p / (4 * math.e))
        if not self.are_cells:
            originals = np.empty(len(self), dtype=np.intp)
            originals[order] = _originals(self.y[order], self.p[order])
            fold = self.fold if forward else (rng.permutation(originals.max() + 1) % FOLDS)[originals]
            return replace(self, fold=fold, squares=self.w * np.bincount(originals, self.w)[originals])
        if forward:
            return self
        shares = rng.multinomial(self.counts[order], [1 / FOLDS] * FOLDS)
        cells, fold = shares.nonzero()
        split, counts = self[order[cells]], shares[cells, fold]
        part = counts / split.counts
        return replace(split, w=split.w * part, squares=split.squares * part, counts=counts, fold=fold)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a fit may use. With `forward`, the rows' folds are time blocks, numbered in order."""

    rows: Rows
    forward: bool = False
    groups: Mapping[str, Labels] = field(default_factory=dict)
    features: Mapping[str, Floats | Labels] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)

    def variables(self, index: Ints) -> dict[str, Floats | Labels]:
        """The groups and features of some rows, as a stored formula names them."""
        return {name: column[index] for name, column in as_variables(self.groups, self.features).items()}


def _originals(y: Floats, p: Floats) -> Ints:
    """Number sorted rows so that copies share a number. Rows equal by chance, as counts are, do not."""
    fresh = np.append(True, (y[1:] != y[:-1]) | (p[1:] != p[:-1]))
    distinct = np.count_nonzero(fresh)
    if distinct < len(y) and min(len(np.unique(column[fresh])) for column in (y, p)) > max(3, 0.7 * distinct):
        return np.cumsum(fresh, dtype=np.intp) - 1
    return np.arange(len(y))


def some(count: int, most: int = EDGE_ROWS) -> Ints | slice:
    """Picks a repeatable random sample, in the rows' order."""
    if count <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def block_edges(stamps: NDArray[Any]) -> NDArray[Any]:
    """The first stamp of each time block but the earliest, from a sample of stamps. No stamp is split."""
    ordered = np.sort(stamps)
    later = ordered[ordered > ordered[0]]
    edges = ordered[np.arange(1, TIME_BLOCKS) * len(ordered) // TIME_BLOCKS]
    return np.unique(np.where(edges > ordered[0], edges, later[:1])) if len(later) else later
