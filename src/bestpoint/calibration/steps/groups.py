"""The combinations of label columns, as codes for past rows and as a formula for new ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bestpoint.calibration.columns import group_variable
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Lookup
from bestpoint.inputs import Floats, Ints, Labels, cross


@dataclass(frozen=True, eq=False)
class Grouping:
    """The combinations of some label columns, which are under the names of their variables."""

    columns: Mapping[str, Labels]
    codes: Ints
    examples: Ints

    @classmethod
    def of(cls, groups: Mapping[str, Labels]) -> Self:
        return cls(
            {group_variable(name): column for name, column in groups.items()}, *cross([*groups.values()])
        )

    @cached_property
    def keys(self) -> list[list[str | None]]:
        """For each column, the label of each combination."""
        return [
            np.array(column.texts, dtype=object)[column.codes[self.examples]].tolist()
            for column in self.columns.values()
        ]

    def lookup(self, values: Floats) -> Expr:
        """The formula that gives each combination its value, and any other 0."""
        kinds = [column.kind for column in self.columns.values()]
        return Lookup(self.keys, [*kinds], values).of(*map(variable, self.columns))


def groupings(groups: Mapping[str, Labels]) -> list[Grouping]:
    """Each column alone, the coarsest first, and then all of them crossed."""
    found = sorted((Grouping.of({name: x}) for name, x in groups.items()), key=lambda one: len(one.examples))
    if len(found) > 1 and len((crossed := Grouping.of(groups)).examples) > len(found[-1].examples):
        found.append(crossed)
    return found
