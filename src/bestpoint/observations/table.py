"""Checked rows: the actuals, the predictions, and all that is known about each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bestpoint.inputs import Floats, Ints, Labels, Mask, Times, cross, labels
from bestpoint.metrics import Metric
from bestpoint.metrics.scores import finish, safe_units
from bestpoint.parallel import blocks, map_blocks

FEWEST_PERIODS = 24  # two years of months, for a season and a test of it


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows that a metric can use. `observations[rows]` picks some of them.

    Attributes
    ----------
    metric : Metric
    y : ndarray
        The actuals.
    predictions : mapping of str to ndarray
        Each model's predictions. Among several models, NaN marks a row that one of them lacks.
    weights : ndarray or None
        Positive, with a largest value of 1.
    groups, features : mapping
        Columns by the user's names.
    parameters : mapping of str to ndarray
        The metric's columns, under the names by which its loss reads them.
    time, issued : Times or None
        The period that each row is about, and when its forecast was made.
    time_as_given : column or None
        The user's whole time column, for its labels.
    positions : ndarray or None
        Each row's position in the input. None while no row is left out.
    skipped : mapping of str to int
        How many rows of the input were left out, for each reason.
    """

    metric: Metric
    y: Floats
    predictions: Mapping[str, Floats]
    weights: Floats | None = None
    groups: Mapping[str, Labels] = field(default_factory=dict)
    features: Mapping[str, Floats | Labels] = field(default_factory=dict)
    parameters: Mapping[str, Floats] = field(default_factory=dict)
    time: Times | None = None
    issued: Times | None = None
    time_as_given: Any = None
    positions: Ints | None = None
    skipped: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: Ints | Mask | slice) -> Self:
        if isinstance(chosen, slice) and chosen == slice(None):
            return self
        rows = (
            chosen
            if isinstance(chosen, np.ndarray) and chosen.dtype != bool
            else np.arange(len(self))[chosen]
        )
        tables: dict[str, Any] = {
            kind: {name: column[rows] for name, column in getattr(self, kind).items()}
            for kind in ("predictions", "groups", "features", "parameters")
        }
        return replace(
            self,
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            time=self.time and replace(self.time, values=self.time.values[rows]),
            issued=self.issued and replace(self.issued, values=self.issued.values[rows]),
            positions=np.asarray(rows, dtype=np.intp) if self.positions is None else self.positions[rows],
            **tables,
        )

    @property
    def p(self) -> Floats:
        """The predictions, where there is one model."""
        (column,) = self.predictions.values()
        return column

    @property
    def w(self) -> Floats:
        """The weights, which are all 1 if none were given."""
        return np.broadcast_to(1.0, len(self)) if self.weights is None else self.weights

    @cached_property
    def series(self) -> Ints:
        """A number for each combination of groups, from 0 up."""
        return cross(list(self.groups.values()))[0] if self.groups else np.zeros(len(self), dtype=np.intp)

    @cached_property
    def unit(self) -> float:
        """What `losses` divides the values by, so that extreme units cannot overflow."""
        return safe_units(self.metric, float(max(self.y.max(), -self.y.min())), 1.0)[0]

    def mean(self, values: Floats | Mask) -> float:
        """The weighted mean of one value for each row."""
        return float(
            np.mean(values) if self.weights is None else np.einsum("i,i", self.w, values) / self.w.sum()
        )

    def losses(self, predictions: Floats) -> Floats:
        """Each row's loss, in the `unit`."""
        losses = np.empty(len(self))

        def fill(rows: slice) -> None:
            y, c = (x[rows] if self.unit == 1 else x[rows] / self.unit for x in (self.y, predictions))
            losses[rows] = self.metric.loss(
                y, c, **{k: column[rows] for k, column in self.parameters.items()}
            )

        map_blocks(fill, blocks(len(self)))
        return losses

    def score_of(self, mean_loss: float) -> float:
        """The metric's score, from a mean of `losses`."""
        divisors = [self.mean(term(y=self.y / self.unit)) for term in self.metric.terms[1:]]
        return finish(self.metric, [mean_loss, *divisors, 1.0], self.unit)

    def time_labels(self, rows: Ints) -> list[str]:
        """The times of a few rows, as the user wrote them."""
        given, positions = self.time_as_given, rows if self.positions is None else self.positions[rows]
        if isinstance(given, list | tuple | range):
            few = labels([given[position] for position in positions], "time")
        else:
            few = labels(given.take(positions) if hasattr(given, "take") else given[positions], "time")
        return [str(few.texts[code]) for code in few.codes]


def sample_indices(count: int, most: int) -> Ints | slice:
    """A repeatable random choice of at most `most` of `count` rows, in their order."""
    if count <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False, shuffle=False))


def sum_by(codes: Ints, values: Floats | Mask, count: int = 0) -> Floats:
    """The sum of the values under each code, for at least `count` codes."""
    return np.bincount(codes, values, count).astype(np.float64, copy=False)


def first_time_to_keep(times: Floats, counts: Ints | None, most: int) -> float:
    """The start of the latest periods that hold at most `most` rows, or more if those are too few periods."""
    distinct = np.unique(times)
    rows = np.bincount(distinct.searchsorted(times), counts)[::-1].cumsum()
    kept = max(int(rows.searchsorted(most, side="right")), FEWEST_PERIODS)
    return float(distinct[-min(kept, len(distinct))])
