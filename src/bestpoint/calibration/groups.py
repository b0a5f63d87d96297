"""A correction for each group, shrunk toward the shared one."""

import datetime
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bestpoint.calibration.columns import group_variable
from bestpoint.calibration.fix import TINY, Family, Fix, drafted
from bestpoint.calibration.rows import MILD, Rows
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Lookup
from bestpoint.inputs import Floats, Ints, Labels, Mask, cross
from bestpoint.metrics import Metric, Sample

PRIOR_ROWS = (100, 25, 8, 2, 0.25)  # a group of this many rows keeps half of its own correction
HALF_LIVES = (MILD, 0.2)
AROUND = np.array([-1, 0, 1]) * np.sqrt(1.5)  # of unit variance
WIDTH = 1.5  # of the smoothing, in spreads, for a group of one row


@dataclass(frozen=True, eq=False)
class Grouping:
    """The combinations of some label columns."""

    columns: Mapping[str, Labels]
    codes: Ints
    examples: Ints

    @classmethod
    def of(cls, columns: Mapping[str, Labels]) -> "Grouping":
        return cls(columns, *cross(list(columns.values())))

    def keys(self, groups: Ints) -> list[list[str | None]]:
        rows = self.examples[groups]
        return [
            np.array(column.texts, dtype=object)[column.codes[rows]].tolist()
            for column in self.columns.values()
        ]

    def lookup(self, values: Floats) -> Lookup:
        known = np.flatnonzero(values)
        return Lookup(self.keys(known), [_kind(column) for column in self.columns.values()], values[known])


def groupings(columns: Mapping[str, Labels]) -> list[Grouping]:
    """Each column alone, the coarsest first, and then all of them crossed."""
    single = sorted(
        (Grouping.of({name: column}) for name, column in columns.items()), key=lambda g: len(g.examples)
    )
    if len(single) < 2:
        return single
    crossed = Grouping.of(columns)
    return [*single, crossed] if len(crossed.examples) > len(single[-1].examples) else single


def _kind(column: Labels) -> str:
    value = next((value for value in column.values if value is not None), "")
    kinds = ((bool, "boolean"), (numbers.Real, "number"), (datetime.date, "date"))
    return next((kind for cls, kind in kinds if isinstance(value, cls)), "text")


@dataclass(frozen=True, eq=False)
class ByGroup:
    grouping: Grouping
    values: Floats

    def __call__(self, index: Ints) -> Floats:
        return self.values[self.grouping.codes[index]]

    def stored(self) -> Expr:
        return self.grouping.lookup(self.values).of(
            *(variable(group_variable(name)) for name in self.grouping.columns)
        )


def exact(metric: Metric, grouping: Grouping, rows: Rows, fix: Fix) -> list[Fix]:
    """`fix` followed by each group's best change."""
    rows = fix.correctable(rows)
    if not len(rows):
        return [fix]
    codes = grouping.codes[rows.index]
    changes = fix.family.best(metric, Sample.grouped(codes, rows.y, rows.w, rows.p))
    return [_by_group(fix, grouping, np.bincount(codes) > 0, changes, "")]


def shrunk(metric: Metric, grouping: Grouping, forward: bool, rows: Rows, fix: Fix) -> list[Fix]:
    """No correction by group, then ever bolder ones."""
    fixes = [fix]
    for weighted in map(rows.recent, HALF_LIVES) if forward else [rows]:
        usable = fix.correctable(weighted)
        if not len(usable):
            fixes += [fix] * len(PRIOR_ROWS)
            continue
        codes = grouping.codes[usable.index]
        weights = np.bincount(codes, usable.w)
        seen = weights > 0
        sizes = weights[seen] ** 2 / np.bincount(codes, usable.squares)[seen]
        sample = _smoothed(fix.family, Sample.grouped(codes, usable.y, usable.w, usable.p), sizes)
        changes = fix.family.best(metric, sample)
        for prior in PRIOR_ROWS:
            damped = fix.family.damp_each(changes, sizes / (sizes + prior))
            fixes.append(_by_group(fix, grouping, seen, damped, ", shrunk toward the shared one"))
    return fixes


def _smoothed(family: Family, sample: Sample, sizes: Floats) -> Sample:
    """Each row as three around it. The optimum of a dozen rows would else jump from one row to the next."""
    assert sample.p is not None
    movable = sample.y > family.edge
    errors = np.where(movable, family.linear(sample.y) - family.linear(sample.p), 0)
    weights = sample.weights * movable
    totals = np.maximum(sample.reduce(np.add, weights), TINY)
    errors -= sample.spread(sample.reduce(np.add, weights * errors) / totals)
    spreads = np.sqrt(np.pi / 2) * sample.reduce(np.add, weights * abs(errors)) / totals
    widths = np.minimum(WIDTH * sizes**-0.25, 0.9)
    inward = errors * sample.spread(np.sqrt(1 - widths**2) - 1)  # keeps the variance
    moves = inward[:, None] + np.multiply.outer(sample.spread(widths * spreads), AROUND)
    y = family.apply(sample.y[:, None], family.natural(moves))
    return Sample(y.ravel(), sample.weights.repeat(3), 3 * sample.starts, sample.p.repeat(3))


def _by_group(fix: Fix, grouping: Grouping, seen: Mask, changes: Floats, how: str) -> Fix:
    values = np.zeros(len(grouping.examples))
    values[np.flatnonzero(seen)] = changes - fix.family.neutral
    remark = f"Each {' and '.join(grouping.columns)} has its own correction{how}."
    return replace(fix, by_group=True).then(fix.family.neutral + drafted(ByGroup(grouping, values)), remark)
