"""A mean for each group, shrunk toward the shared one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bestpoint.calibration.columns import group_variable
from bestpoint.calibration.replay import Replay, Term
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Lookup
from bestpoint.inputs import Floats, Ints, Labels, cross
from bestpoint.observations import sum_by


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


def group_effects(replay: Replay, by: list[Grouping], target: Floats) -> list[Term]:
    """For each grouping, its shrunk means of what the coarser ones left of `target`."""
    terms = []
    for grouping in by:
        codes, count = grouping.codes, len(grouping.examples)
        fits = [
            shrunk_means(
                codes[rows], count, target[rows], replay.weights[rows], replay.validation.repeats[rows]
            )
            for rows in (fit.train for fit in replay.fits)
        ]
        held_out = np.zeros(len(target))
        for means, split in zip(fits, replay.splits, strict=False):
            held_out[split.test] = means[codes[split.test]]
        terms.append(replay.given(grouping.lookup(fits[-1]), held_out))
        target = target - held_out
    return terms


@np.errstate(all="ignore")
def shrunk_means(codes: Ints, count: int, values: Floats, weights: Floats, repeats: Ints | int = 1) -> Floats:
    """Each group's mean less the shared one, times the share of its variance that is not noise."""
    values = values - values @ weights / weights.sum()
    totals = sum_by(codes, weights, count)
    means = np.nan_to_num(sum_by(codes, weights * values, count) / totals)
    sizes = np.nan_to_num(totals**2 / sum_by(codes, weights**2 * repeats, count))
    seen = np.count_nonzero(sizes)
    variance = values**2 @ weights / weights.sum()
    freedom = sizes.sum() - seen
    within = sum_by(codes, weights * (values - means[codes]) ** 2, count) / totals
    noise = np.nansum(within * sizes) / freedom if freedom > 0.5 else variance
    between = max(sizes @ means**2 - (seen - 1) * noise, 0) / sizes.sum()
    return np.nan_to_num(means * between * sizes / (between * sizes + noise))  # type: ignore[no-any-return]
