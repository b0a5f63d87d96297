"""Weighted rows in consecutive runs: one sample, the members of many ensembles, or many groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.kernels.scans import regroup
from bestpoint.parallel import BLOCK, blocks, map_blocks

LONG = 2048  # a range of this many rows is summed by itself; shorter ones are batched
Term = Callable[..., Any]  # of the keywords y, p and c, and of a sample's columns
Columns = Mapping[str, Floats]  # a metric's columns, under the names "number:NAME"


@dataclass(frozen=True, eq=False)
class Sample:
    """Actuals `y`, weights `w`, a model's predictions `p`, and the `columns` that a metric reads.

    Run k is rows starts[k] to starts[k + 1]. No run is empty, and weights are positive and not huge.
    """

    y: Floats
    w: Floats | None
    starts: Ints
    p: Floats | None = None
    columns: Columns = field(default_factory=dict)

    @classmethod
    def whole(
        cls, y: Floats, w: Floats | None = None, p: Floats | None = None, columns: Columns | None = None
    ) -> Self:
        """All the rows as one run."""
        return cls(y, w, np.array([0, len(y)]), p, columns or {})

    @classmethod
    def grouped(
        cls,
        codes: Ints,
        y: Floats,
        w: Floats | None = None,
        p: Floats | None = None,
        columns: Columns | None = None,
    ) -> "Sample":
        """One run for each code that occurs, in order of code."""
        sizes = np.bincount(codes)
        starts = np.append(0, sizes.cumsum())
        order = regroup(np.arange(len(y)), codes, starts)
        return cls.whole(y, w, p, columns).take(order, np.append(0, starts[1:][sizes > 0]))

    @property
    def runs(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.y)) if self.w is None else self.w

    @cached_property
    def run_weights(self) -> Floats | Ints:
        """Each run's total weight."""
        return self.sizes if self.w is None else self.reduce(np.add, self.w)

    @property
    def compact_weights(self) -> Floats:
        """A single weight where all are equal."""
        return np.ones(1) if self.w is None else self.w

    def weighted(self, factors: Floats) -> Floats:
        return factors if self.w is None else factors * self.w

    def take(self, rows: Ints | Mask | slice, starts: Ints) -> "Sample":
        w, p = (None if column is None else column[rows] for column in (self.w, self.p))
        return Sample(self.y[rows], w, starts, p, self.columns_at(rows))

    def columns_at(self, rows: Any) -> Columns:
        return {name: column[rows] for name, column in self.columns.items()}

    def errors(self) -> "Sample":
        """The same runs, with y - p in place of y."""
        assert self.p is not None
        return Sample(self.y - self.p, self.w, self.starts, None, self.columns)

    def reduce(self, ufunc: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """One value for each run, from one for each row."""
        return ufunc.reduceat(values, self.starts[:-1])

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """One value for each row, or one that broadcasts, from one for each run."""
        return values if self.runs == 1 else values.repeat(self.sizes)

    def by_blocks(self, solve: Callable[["Sample"], Floats]) -> Floats:
        """`solve` on a cache-sized block of runs at a time."""
        if self.runs == 1 or len(self.y) <= 2 * BLOCK:
            return solve(self)

        def solve_block(runs: slice) -> Floats:
            starts = self.starts[runs.start : runs.stop + 1]
            return solve(self.take(slice(starts[0], starts[-1]), starts - starts[0]))

        return np.concatenate(map_blocks(solve_block, _batches(self.starts[1:])), axis=-1)

    def sorted(self) -> "Sample":
        """The same runs, each in order of y."""
        if len(self.y) >= LONG and self._is_sorted():
            return self
        if self.sizes.min() < self.sizes.max():
            codes = self.spread(np.arange(self.runs))
            return self.take(regroup(self.y.argsort(), codes, self.starts), self.starts)
        rows = self.y.reshape(self.runs, -1)
        if self.w is None and self.p is None and not self.columns:
            return Sample(np.sort(rows).ravel(), None, self.starts)
        order = rows.argsort()
        order += self.starts[:-1, None]
        return self.take(order.ravel(), self.starts)

    def _is_sorted(self) -> bool:
        first = self.y[: min(self.starts[1], 16)]  # a few rows tell for most samples
        if (first[1:] < first[:-1]).any():
            return False
        falls = self.y[1:] < self.y[:-1]
        falls[self.starts[1:-1] - 1] = False
        return not falls.any()

    def merged(self) -> "Sample":
        """Sorted runs. If most values are repeats, equal ones become one row with their total weight."""
        ordered = self.sorted()
        fresh = np.append(True, ordered.y[1:] != ordered.y[:-1])
        fresh[self.starts[:-1]] = True
        if np.count_nonzero(fresh) > len(fresh) / 4:
            return ordered
        firsts = np.flatnonzero(fresh)
        sizes = np.diff(firsts, append=len(fresh)).astype(float)
        weights = sizes if ordered.w is None else np.add.reduceat(ordered.w, firsts)
        return Sample(ordered.y[firsts], weights, firsts.searchsorted(self.starts))

    def totals(self, term: Term, at: Floats, runs: Ints | None = None) -> Floats:
        """The weighted sum of `term` over each run, or each of `runs`, with c set to its entry of `at`."""
        if runs is None and self.runs == len(self.y):
            with np.errstate(all="ignore"):
                return self.weighted(term(y=self.y, p=self.p, c=at, **self.columns))
        if runs is None:
            return self.range_totals(term, at, self.starts[:-1], self.starts[1:])
        return self.range_totals(term, at, self.starts[runs], self.starts[runs + 1])

    def range_totals(self, term: Term, at: Floats, firsts: Ints, stops: Ints) -> Floats:
        """As `totals`, over any ranges of rows that are not empty. Memory stays at a few blocks."""
        sizes = stops - firsts
        long, short = np.flatnonzero(sizes >= LONG), np.flatnonzero(sizes < LONG)

        @np.errstate(all="ignore")
        def terms(rows: slice | Ints, c: Any) -> Any:
            y = self.y[rows]
            values = term(y=y, p=None if self.p is None else self.p[rows], c=c, **self.columns_at(rows))
            return values if self.w is None else values * self.w[rows]

        @np.errstate(all="ignore")
        def sum_batch(batch: slice) -> Floats:
            chosen = short[batch]
            counts = sizes[chosen]
            offsets = counts.cumsum() - counts
            shifts = firsts[chosen] - offsets
            end = offsets[-1] + counts[-1]
            adjacent = shifts.min() == shifts.max()
            rows = slice(shifts[0], shifts[0] + end) if adjacent else np.arange(end) + shifts.repeat(counts)
            return np.add.reduceat(terms(rows, at[chosen].repeat(counts)), offsets)

        totals = np.zeros(len(at))
        if len(long):
            pieces = [(k, rows) for k in long for rows in blocks(stops[k], firsts[k])]
            pieces.sort(key=lambda piece: piece[1].start)  # rows that are read again are still in cache
            with np.errstate(all="ignore"):
                each = map_blocks if sizes[long].sum() > 4 * BLOCK else map  # threads are slow to start
                sums = list(each(lambda piece: terms(piece[1], at[piece[0]]).sum(), pieces))
                np.add.at(totals, [k for k, _ in pieces], sums)
        if len(short):
            totals[short] = np.concatenate(map_blocks(sum_batch, _batches(sizes[short].cumsum())))
        return totals


def _batches(ends: Ints) -> list[slice]:
    """Split ranges that end at `ends` into batches of about a block of rows."""
    cuts = [0, *(np.flatnonzero(np.diff(ends // BLOCK)) + 1).tolist(), len(ends)]
    return list(map(slice, cuts, cuts[1:]))
