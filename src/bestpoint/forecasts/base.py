"""What every kind of forecast offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bestpoint.inputs import Floats, Ints, Policy
from bestpoint.metrics import Metric
from bestpoint.metrics.functionals import RatioBalance, Root, Tilted
from bestpoint.metrics.sample import Term


@dataclass(frozen=True)
class Task:
    """What the points are wanted for."""

    metric: Metric
    policy: Policy
    integer: bool = False

    @property
    def is_convex(self) -> bool:
        """Whether the expected loss is known to fall, and then rise."""
        return isinstance(self.metric.functional, Tilted | Root | RatioBalance)

    @property
    def needs_nonzero(self) -> bool:
        """Whether a forecast of nothing but zero has no optimum."""
        functional = self.metric.functional
        return not self.metric.actuals.holds_zero or (isinstance(functional, Tilted) and functional.beta > 0)


def in_unit(term: Term, unit: float) -> Term:
    """`term` of outcomes and points that are first divided by `unit`."""
    return term if unit == 1 else lambda y, c: term(y=y / unit, c=c / unit)


class Law(ABC):
    """The probability laws of a batch of forecasts, checked for one task."""

    def __init__(self, task: Task, size: int) -> None:
        self.task, self.size = task, size

    @abstractmethod
    def optimum(self) -> Floats:
        """The optimum of each forecast; NaN where it has none."""

    @abstractmethod
    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        """The mean of `term` under the forecasts numbered `which`, with c set to their entries of `at`."""

    @abstractmethod
    def landmarks(self) -> Floats:
        """A row of points for each forecast, among which a loss with several minima has its lowest."""

    def risk(self, at: Floats, which: Ints, unit: float = 1.0) -> Floats:
        """The expected loss; infinite where a point is outside the metric's domain."""
        metric = self.task.metric
        risks = self.expect(in_unit(metric.loss.value, unit), at, which)
        return np.where(np.isnan(risks) | (at < metric.predictions.edge), np.inf, risks)

    def best_of(self, candidates: Floats, which: Ints) -> Floats:
        """The lowest of the best points in each row of `candidates`."""
        candidates = np.sort(candidates)
        fresh = np.diff(candidates, prepend=-np.inf) > 0
        risks = np.full(candidates.shape, np.inf)
        risks[fresh] = self.risk(candidates[fresh], which.repeat(fresh.sum(axis=1)))
        least = risks.min(axis=1, keepdims=True)
        ties = risks <= least + 1e-12 * abs(np.nan_to_num(least, posinf=0))
        return candidates[np.arange(len(which)), ties.argmax(axis=1)]  # type: ignore[no-any-return]


class OnlyZero(Law):
    """Forecasts of nothing but zero, where zeros are skipped. All points score alike, so 0 stands."""

    def optimum(self) -> Floats:
        return np.full(self.size, float(self.task.integer))  # a count that is scored is at least 1

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        return np.full(len(at), np.nan)

    def landmarks(self) -> Floats:
        return self.optimum()[:, None]


Part = tuple[Ints, Law]


class Forecast(ABC):
    """An array of probabilistic forecasts, which is worked through in batches."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @abstractmethod
    def batches(self, task: Task) -> list[slice]:
        """Ranges of forecasts that are small enough to hold in the cache."""

    @abstractmethod
    def laws(self, rows: slice, task: Task) -> Iterator[Part]:
        """The laws of `rows`, each with its forecasts' positions. One that is wholly missing is in none."""

    def given_at(self, row: int) -> int:
        """The first of the user's rows that belongs to a forecast."""
        return row

    def why_not(self, row: int, task: Task) -> str:
        """Why the forecast at `row` has no optimum, and the way out."""
        way_out = 'Use MAE or RMSE, or let such forecasts stand with zeros="skip".'
        return f"Every value is zero, so all points score the same. {way_out if self.shape else 'Use MAE.'}"

    def remarks(self, points: Floats, task: Task) -> list[str]:
        """What a user should know about these optima."""
        return []
