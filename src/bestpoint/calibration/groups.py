"""A correction for each group, shrunk toward the shared one."""

import datetime
import numbers
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bestpoint.calibration.fix import FACTORS, Fix, drafted
from bestpoint.calibration.rows import Rows
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Lookup
from bestpoint.inputs import Floats, Ints, Labels, cross
from bestpoint.metrics import Metric, Sample

PRIOR_ROWS = (100, 25, 8, 3, 1, 0.25)  # a group of this many rows keeps half of its own correction
RECENT = 0.25


def group_variable(name: str) -> Expr:
    return variable(f"group:{name}")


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
        return self.grouping.lookup(self.values).of(*map(group_variable, self.grouping.columns))


def own_changes(metric: Metric, grouping: Grouping, rows: Rows, fix: Fix) -> tuple[Floats, Floats]:
    """Each group's exact change on top of `fix`, and the number of rows behind it."""
    rows = fix.correctable(rows)
    codes, count = grouping.codes[rows.index], len(grouping.examples)
    weights = np.bincount(codes, rows.w, count)
    seen = weights > 0
    changes, sizes = np.full(count, fix.family.neutral), np.zeros(count)
    if len(rows):
        changes[seen] = fix.family.best(metric, Sample.grouped(codes, rows.y, rows.w, rows.p))
        sizes[seen] = weights[seen] ** 2 / np.bincount(codes, rows.squares, count)[seen]
    return changes, sizes


def with_groups(fix: Fix, grouping: Grouping, changes: Floats, *remarks: str) -> Fix:
    neutral = fix.family.neutral
    return fix.then(neutral + drafted(ByGroup(grouping, changes - neutral)), *remarks)


def exact(metric: Metric, grouping: Grouping, rows: Rows, fix: Fix) -> list[Fix]:
    changes, _ = own_changes(metric, grouping, rows, fix)
    return [
        with_groups(fix, grouping, changes, f"Each {' and '.join(grouping.columns)} has its own correction.")
    ]


def shrunk(metric: Metric, grouping: Grouping, forward: bool, rows: Rows, fix: Fix) -> list[Fix]:
    """No correction by group, then ever bolder ones."""
    fixes = [fix]
    for weighted, how in [(rows, ""), *[(rows.recent(RECENT), ", mostly from its recent rows")] * forward]:
        changes, sizes = own_changes(metric, grouping, weighted, fix)
        for prior in PRIOR_ROWS:
            trust = sizes / (sizes + prior)
            damped = fix.family.damp(abs(changes) if fix.family is FACTORS else changes, trust)
            if fix.family is FACTORS:  # a factor of zero has no logarithm to shrink
                damped = np.where(changes > 0, damped, 1 - trust)
            remark = f"Each {' and '.join(grouping.columns)} has its own correction{how}, shrunk toward the shared one."
            fixes.append(with_groups(fix, grouping, damped, remark))
    return fixes
