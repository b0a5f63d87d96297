"""What every kind of forecast offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics.sample import Term
from bestpoint.questions import setting


def in_unit(term: Term, unit: float) -> Term:
    """`term` of outcomes and points that are first divided by `unit`."""
    return term if unit == 1 else lambda y, c, **columns: term(y=y / unit, c=c / unit, **columns)


class Law(ABC):
    """The probability laws of a batch of forecasts. `task` is that of these forecasts alone."""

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
        """The lowest of the best points in each row of `candidates`; NaN where no expected loss is finite."""
        candidates = np.sort(candidates)
        fresh = np.diff(candidates, prepend=-np.inf) > 0
        risks = np.full(candidates.shape, np.inf)
        risks[fresh] = self.risk(candidates[fresh], which.repeat(fresh.sum(axis=1)))
        least = risks.min(axis=1, keepdims=True)
        ties = risks <= least + 1e-12 * abs(np.nan_to_num(least, posinf=0))
        return np.where(least[:, 0] < np.inf, candidates[np.arange(len(which)), ties.argmax(axis=1)], np.nan)


class OnlyZero(Law):
    """Forecasts of nothing but zero, where zeros are skipped. All points score alike, so 0 stands.

    A count that is scored is at least 1, so such a forecast of counts is taken as a certain 1.
    """

    def optimum(self) -> Floats:
        return np.full(self.size, float(self.task.integer))

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        return term(y=np.ones(len(at)), c=at, **self.task.columns_at(which))  # type: ignore[no-any-return]

    def landmarks(self) -> Floats:
        return self.optimum()[:, None]


Part = tuple[Ints, Law]


class Forecast(ABC):
    """An array of probabilistic forecasts, which is worked through in batches."""

    shape: tuple[int, ...]
    labels: Any = None  # a pandas or xarray object with one entry for each forecast, if they came in one

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @abstractmethod
    def batches(self, task: Task) -> list[slice]:
        """Ranges of forecasts that are small enough to hold in the cache."""

    @abstractmethod
    def laws(self, rows: slice, task: Task) -> Iterator[Part]:
        """The laws of `rows`, each with its forecasts' positions. One that is wholly missing is in none."""

    def describe(self) -> str:
        """What each forecast consists of, such as "50 samples"."""
        return "a distribution"

    def given_at(self, row: int) -> int:
        """The first of the user's rows that belongs to a forecast."""
        return row

    def why_not(self, row: int, task: Task) -> str:
        """Why the forecast at `row` has no optimum, and the way out."""
        way_out = f"Use MAE or RMSE, or let such forecasts stand with {setting('zeros', 'skip')}."
        return f"Every value is zero, so all points score the same. {way_out if self.shape else 'Use MAE.'}"

    def remarks(self, points: Floats, task: Task) -> list[str]:
        """What a user should know about these optima."""
        return []
