"""Fitted tables that a calibrator's formula can hold. Each checks itself, since it may come from a file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.formula.tree import Expr
from bestpoint.inputs import Floats, Ints, Labels, cross

LABEL_KINDS = ("text", "number", "boolean", "date")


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
        return np.interp(x, self.xs, self.ys)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A number for each known combination of labels, and 0 for any other.

    `keys` has one list for each label column, spelled as `Labels.texts` spells them; `kinds` tells what
    each column held.
    """

    keys: list[list[str | None]]
    kinds: list[str]
    values: Floats

    def __post_init__(self) -> None:
        _as_column(self, "values", float)
        _require(len(self.keys) == len(self.kinds) > 0, "a lookup has no kind for each column")
        _require(set(self.kinds) <= set(LABEL_KINDS), "a lookup has an unknown kind of label")
        for column in self.keys:
            _require(isinstance(column, list) and len(column) == len(self.values), "a lookup's keys are cut")
            _require(set(map(type, column)) <= {str, type(None)}, "a lookup's keys are not text")

    def of(self, *columns: Expr) -> Expr:
        return Expr("lookup", columns, self)

    def takes(self, count: int) -> bool:
        return count == len(self.keys)

    @cached_property
    def _by_key(self) -> dict[tuple[str | None, ...], float]:
        return dict(zip(zip(*self.keys, strict=True), self.values.tolist(), strict=True))

    def __call__(self, *columns: Labels) -> Floats:
        codes, examples = cross(columns)
        texts = [np.array(column.texts, dtype=object)[column.codes[examples]] for column in columns]
        return np.array([self._by_key.get(key, 0.0) for key in zip(*texts, strict=True)])[codes]


@dataclass(frozen=True, eq=False)
class Forest:
    """The sum of complete binary trees of one depth, laid out level by level, tree after tree.

    A row goes right where its feature exceeds the threshold, or is missing and `gaps_right` is set.
    """

    depth: int
    features: Ints
    thresholds: Floats
    gaps_right: Ints
    leaves: Floats

    def __post_init__(self) -> None:
        for name, dtype in (("features", int), ("thresholds", float), ("gaps_right", int), ("leaves", float)):
            _as_column(self, name, dtype)
        _require(type(self.depth) is int and 0 < self.depth <= 12, "a forest's depth is out of range")
        trees, rest = divmod(len(self.leaves), 2**self.depth)
        splits = {len(self.features), len(self.thresholds), len(self.gaps_right)}
        _require(trees and not rest and splits == {len(self.leaves) - trees}, "a forest's trees are cut")
        _require(self.features.min() >= 0 and set(self.gaps_right.tolist()) <= {0, 1}, "a split is invalid")

    def of(self, *columns: Expr) -> Expr:
        return Expr("forest", columns, self)

    def takes(self, count: int) -> bool:
        return bool(count > self.features.max())

    def __call__(self, *columns: Floats) -> Floats:
        rows = np.stack(np.broadcast_arrays(*map(np.atleast_1d, columns)))
        total = np.zeros(rows.shape[1])
        splits = 2**self.depth - 1
        every_row = np.arange(rows.shape[1])
        for tree in range(len(self.leaves) >> self.depth):
            at = np.zeros(rows.shape[1], dtype=np.intp)
            for _ in range(self.depth):
                split = tree * splits + at
                x = rows[self.features[split], every_row]
                at = 2 * at + 1 + np.where(np.isnan(x), self.gaps_right[split], x > self.thresholds[split])
            total += self.leaves[tree * (splits + 1) + at - splits]
        return total


TABLES = {"interp": Interp, "lookup": Lookup, "forest": Forest}
