"""The rows that a calibrator learns from, and their folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bestpoint.calibration.columns import as_variables
from bestpoint.inputs import Floats, Ints, Labels, Mask

FOLDS = 4
TIME_BLOCKS = 8
SAMPLE_ROWS = 20_000  # enough to place the edges of bins and of time blocks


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
    def of(cls, y: Floats, p: Floats, w: Floats | None, fold: Ints | None = None) -> Self:
        one = np.broadcast_to(1.0, len(y))
        fold = np.broadcast_to(0, len(y)) if fold is None else fold
        w, squares = (one, one) if w is None else (w, w**2)
        return cls(y, p, w, squares, np.broadcast_to(1, len(y)), fold, np.arange(len(y)))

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

    def mean(self, values: Floats | Mask) -> float:
        return float(np.einsum("i,i", self.w, values) / self.w.sum())

    def weighted(self, factors: Floats) -> "Rows":
        return replace(self, w=self.w * factors, squares=self.squares * factors**2)

    def recent(self, half_life: float) -> "Rows":
        """More weight on later time blocks. `half_life` is a share of these rows' span."""
        last = self.fold.max()
        return self.weighted((0.5 ** ((last - np.arange(last + 1)) / ((last + 1) * half_life)))[self.fold])

    def dealt(self) -> "Rows":
        """Dealt into random folds, whatever the rows' order or unit. A cell is split as its rows would be."""
        rng = np.random.default_rng(0)
        order = np.argsort(self.y / 4 + self.p / (4 * np.e))
        if self.counts.max() == 1:
            fold = np.empty(len(self), dtype=np.intp)
            fold[order] = rng.permutation(len(self)) % FOLDS
            return replace(self, fold=fold)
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


def some(count: int, most: int = SAMPLE_ROWS) -> Ints | slice:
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
