"""What the points are wanted for: the metric, and whatever differs from one forecast to the next."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.errors import RowError
from bestpoint.formula import Program, Y
from bestpoint.formula.text import spell
from bestpoint.inputs import Floats, Ints, Policy
from bestpoint.metrics import Metric
from bestpoint.metrics.functionals import (
    Functional,
    Quantile,
    RatioBalance,
    Root,
    RowQuantile,
    Tilted,
    Window,
)
from bestpoint.metrics.functionals.nonconvex import RowWindow
from bestpoint.metrics.sample import Columns


@dataclass(frozen=True, eq=False)
class Task:
    """`integer` says that outcomes are counts, and points must be multiples of `steps`.

    `steps` and the metric's `columns` have one entry for each forecast.
    """

    metric: Metric
    policy: Policy
    integer: bool = False
    steps: Floats | None = None
    columns: Columns = field(default_factory=dict)

    def take(self, rows: Ints) -> "Task":
        """The task of some of the forecasts."""
        steps = None if self.steps is None else self.steps[rows]
        return replace(self, steps=steps, columns=self.columns_at(rows))

    def columns_at(self, rows: Ints) -> Columns:
        return {name: column[rows] for name, column in self.columns.items()}

    def without_factor(self) -> "Task":
        """A column that only multiplies a forecast's loss, as MASE's scale does, cannot move its optimum."""
        if not self.columns or (parts := self.metric.as_weighted()) is None:
            return self
        plain, factor = parts
        unusable = ~(Program(factor)(**self.columns) >= 0)
        if unusable.any():
            advice = f"{self.metric.label} has no optimum there. Correct those columns."
            count, first = int(unusable.sum()), int(unusable.argmax())
            raise RowError(spell(factor), "is negative or undefined", count, first, advice)
        return replace(self, metric=plain, columns={})

    @cached_property
    def functional(self) -> Functional:
        """The metric's own, except that costs from columns become a quantile at each forecast's level."""
        if isinstance(self.metric.functional, RowQuantile):
            short, over = (self.metric.loss(y, 1 - y, **self.columns) for y in (1.0, 0.0))
            if (short > 0).all() and (over > 0).all():
                return Quantile(short / (short + over))  # type: ignore[arg-type]
        return self.metric.functional

    @cached_property
    def identification(self) -> Program:
        """Its mean rises through zero at the optimum of a convex loss."""
        return Program(self.metric.functional.identification(self.metric.loss))

    @property
    def is_convex(self) -> bool:
        """Whether the expected loss is known to fall, and then rise."""
        return isinstance(self.functional, Tilted | Root | RatioBalance)

    @property
    def needs_nonzero(self) -> bool:
        """Whether a forecast of nothing but zero has no optimum."""
        functional = self.metric.functional
        return not self.metric.actuals.holds_zero or (isinstance(functional, Tilted) and functional.beta > 0)

    @property
    def is_hit_rate(self) -> bool:
        return isinstance(self.metric.functional, Window)

    def reach(self, y: Floats, rows: Ints) -> Any:
        """How far from `y` a point still counts as a hit. The last axis of `y` runs along `rows`."""
        window = self.metric.functional
        assert isinstance(window, Window)
        width = window.half_width if isinstance(window, RowWindow) else window.reach(Y) + 0 * Y  # type: ignore[arg-type]
        return Program(width)(y=y, **self.columns_at(rows)) + np.zeros_like(y)  # type: ignore[arg-type]
