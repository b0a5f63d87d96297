"""Fitted tables that a calibrator's formula can hold. Each checks itself, since it may come from a file."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from bestpoint.formula.tree import Expr, fold
from bestpoint.inputs import Floats, Ints, KnownLabels, Labels
from bestpoint.inputs.spelling import KIND_TYPES
from bestpoint.kernels.trees import sum_trees
from bestpoint.parallel import blocks, map_blocks

GRID = 4096


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _as_column(table: object, name: str, dtype: type) -> None:
    column: Any = np.asarray(getattr(table, name), dtype=dtype)
    _require(column.ndim == 1 and np.isfinite(column).all(), f"{name} is not a list of finite numbers")
    object.__setattr__(table, name, column)


@dataclass(frozen=True, eq=False)
class Interp:
    """Straight lines through the points (xs, ys), level beyond both ends."""

    xs: Floats
    ys: Floats

    def __post_init__(self) -> None:
        _as_column(self, "xs", float)
        _as_column(self, "ys", float)
        _require(len(self.xs) == len(self.ys) > 0, "a curve's points do not pair up")
        _require((np.diff(self.xs) > 0).all(), "a curve's points are out of order")

    def of(self, x: Expr) -> Expr:
        return Expr("interp", (x,), self)

    def takes(self, count: int) -> bool:
        return count == 1

    def __call__(self, x: Floats) -> Floats:
        x = np.minimum(np.maximum(x, self.xs[0]), self.xs[-1])
        at = self._segments(x)
        widths, rises = self._steps
        return self.ys[at] + (x - self.xs[at]) / widths[at] * rises[at]  # type: ignore[no-any-return]

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        return np.append(self.xs[1:] - self.xs[:-1], 1), np.append(self.ys[1:] - self.ys[:-1], 0)

    @cached_property
    def is_indexed(self) -> bool:
        """Whether xs is 0, 1, 2 and so on, so that a row's segment needs no search."""
        return np.array_equal(self.xs, np.arange(len(self.xs)))

    @np.errstate(all="ignore")
    def _segments(self, x: Floats) -> Ints:
        """The last point at or before each x. Among many rows, an even grid spares most binary searches."""
        if self.is_indexed:
            return np.fmax(x, 0).astype(np.intp)
        if np.size(x) < GRID or len(self.xs) == 1:
            return self.xs.searchsorted(x, side="right") - 1
        density = (GRID - 1) / (self.xs[-1] - self.xs[0])
        points, rows = (((values - self.xs[0]) * density).astype(np.intp) for values in (self.xs, x))
        counts = np.bincount(points.clip(0, GRID), minlength=GRID + 1)
        at = np.where(counts, -1, counts.cumsum() - 1).take(rows, mode="clip")
        unsure = np.nonzero(at < 0)
        at[unsure] = self.xs.searchsorted(x[unsure], side="right") - 1
        return at  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Element:
    """One of `values`, by its position from 0. A position outside them gives the nearer end."""

    values: Floats

    def __post_init__(self) -> None:
        _as_column(self, "values", float)
        _require(len(self.values), "a list of values is empty")

    def of(self, position: Expr) -> Expr:
        return Expr("element", (position,), self)

    def takes(self, count: int) -> bool:
        return count == 1

    def __call__(self, position: Floats) -> Floats:
        return self.values[np.fmin(np.fmax(position, 0), len(self.values) - 1).astype(np.intp)]


@dataclass(frozen=True)
class Median:
    """The median of those of its arguments that are not missing."""

    def of(self, *columns: Expr) -> Expr:
        return Expr("median", columns, self)

    def takes(self, count: int) -> bool:
        return count > 0

    def __call__(self, *columns: Floats) -> Floats:
        ordered = np.sort(np.column_stack(np.broadcast_arrays(*columns)))  # missing values go last
        count = sum(~np.isnan(column) for column in columns)
        starts = np.arange(len(ordered)) * len(columns)
        return ordered.take(starts + (count - 1) // 2) / 2 + ordered.take(starts + count // 2) / 2  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Lookup:
    """A number for each known combination of labels, and 0 for any other.

    `keys` has one list for each label column, spelled as `Labels.texts` spells them; `kinds` has the
    `Labels.kind` of each. `KnownLabels` says which key a given label matches.
    """

    keys: list[list[str | None]]
    kinds: list[str]
    values: Floats

    def __post_init__(self) -> None:
        _as_column(self, "values", float)
        _require(len(self.keys) == len(self.kinds) > 0, "a lookup has no kind for each column")
        _require(set(self.kinds) <= KIND_TYPES.keys(), "a lookup has an unknown kind of label")
        for column in self.keys:
            _require(isinstance(column, list) and len(column) == len(self.values), "a lookup's keys are cut")
            _require(set(map(type, column)) <= {str, type(None)}, "a lookup's keys are not text")

    def of(self, *columns: Expr) -> Expr:
        return Expr("lookup", columns, self)

    def takes(self, count: int) -> bool:
        return count == len(self.keys)

    @cached_property
    def known(self) -> list[KnownLabels]:
        """The distinct keys of each column."""
        return [KnownLabels.of(keys, kind) for keys, kind in zip(self.keys, self.kinds, strict=True)]

    @cached_property
    def _index(self) -> tuple[list[Ints], Floats]:
        """The sorted codes of the known combinations of the first two columns, the first three and so on,
        and the value for each of the last. A final 0 is the value at position -1."""
        first, *others = (known.positions_of(keys) for known, keys in zip(self.known, self.keys, strict=True))
        at, combinations = first, []
        for known, positions in zip(self.known[1:], others, strict=True):
            codes, at = np.unique(at * len(known.keys) + positions, return_inverse=True)
            combinations.append(codes)
        values = np.zeros(len(self.values) + 1)
        values[at] = self.values
        return combinations, values

    def __call__(self, *columns: Labels) -> Floats:
        if not len(self.values):
            return np.zeros(len(columns[0]))
        combinations, values = self._index
        at = self.known[0].match(columns[0])
        for known, column, codes in zip(self.known[1:], columns[1:], combinations, strict=True):
            positions = known.match(column)
            at = _find(codes, np.where(positions < 0, -1, at * len(known.keys) + positions))
        return values[at]


def _find(codes: Ints, wanted: Ints) -> Ints:
    """The position of each of `wanted` among the rising `codes`, or -1. Many rows repay a direct table."""
    if codes[-1] < 4 * len(wanted):
        table = np.full(codes[-1] + 2, -1)
        table[codes] = np.arange(len(codes))
        return table.take(np.minimum(wanted, len(table) - 1).clip(min=-1))
    at = codes.searchsorted(wanted).clip(max=len(codes) - 1)
    return np.where(codes[at] == wanted, at, -1)


def known_labels(formula: Expr) -> dict[str, KnownLabels]:
    """Under each variable that the formula's lookups read, all the keys that they hold for it."""
    found: dict[str, list[KnownLabels]] = {}

    def read(branch: Expr, _: list[None]) -> None:
        if branch.op == "lookup":
            for column, known in zip(branch.args, branch.value.known, strict=True):
                found.setdefault(column.value, []).append(known)

    fold(formula, read)
    return {
        name: KnownLabels.of(chain.from_iterable(known.keys for known in tables), tables[0].kind)
        for name, tables in found.items()
    }


@dataclass(frozen=True, eq=False)
class Forest:
    """The sum of decision trees, as one list of nodes. A row starts at each root and takes `depth` steps.

    From node k it goes to children[2 k + 1] where its feature exceeds values[k], or is missing and
    gaps_right[k] is 1; else to children[2 k]. A leaf is its own child, and its value is the tree's output.
    """

    depth: int
    roots: Ints
    children: Ints
    features: Ints
    gaps_right: Ints
    values: Floats

    def __post_init__(self) -> None:
        _as_column(self, "values", float)
        nodes = len(self.values)
        for name, limit in (("roots", nodes), ("children", nodes), ("features", np.inf), ("gaps_right", 2)):
            _as_column(self, name, np.intp)
            column = getattr(self, name)
            _require(
                len(column) and 0 <= column.min() <= column.max() < limit, f"a forest's {name} are invalid"
            )
        _require(type(self.depth) is int and 0 <= self.depth <= 64, "a forest's depth is out of range")
        _require(
            len(self.children) / 2 == len(self.features) == len(self.gaps_right) == nodes, "a forest is cut"
        )

    def of(self, *columns: Expr) -> Expr:
        return Expr("forest", columns, self)

    def takes(self, count: int) -> bool:
        return bool(count > self.features.max())

    def __call__(self, *columns: Floats) -> Floats:
        columns = np.broadcast_arrays(*map(np.atleast_1d, columns))
        nodes = (self.roots, self.children, self.features, self.gaps_right, self.values)

        def walk(rows: slice) -> Floats:
            return sum_trees(np.column_stack([column[rows] for column in columns]), self.depth, *nodes)

        return np.concatenate([np.empty(0), *map_blocks(walk, blocks(len(columns[0]), size=2048))])


TABLES = {"interp": Interp, "element": Element, "median": Median, "lookup": Lookup, "forest": Forest}
