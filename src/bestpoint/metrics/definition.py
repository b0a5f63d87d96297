"""The Metric value."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.errors import InputError, MetricError, NoOptimumError
from bestpoint.formula import Expr, Program
from bestpoint.formula.text import parse, spell
from bestpoint.formula.tree import variables
from bestpoint.inputs import Domain, Floats
from bestpoint.metrics.functionals import Functional
from bestpoint.metrics.loss import Loss, LossLike, as_formula
from bestpoint.metrics.sample import Sample
from bestpoint.wording import number


@np.errstate(invalid="ignore")
def _root(values: Any) -> Any:
    return np.sqrt(values)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Metric:
    """A loss for each row, whose weighted mean is the score. Lower is better.

    `loss` is a formula in the actual y and the prediction c, or a NumPy function of (y, c). Nothing else is
    needed: the domains are probed from the loss, and the optimum is found by search.

    >>> late = Metric("late", "3 * max(y - c, 0) + max(c - y, 0)")
    >>> late.optimum(np.array([1.0, 2.0, 3.0, 4.0, 5.0]))
    4.0

    `functional` declares a shortcut to the optimum. `actuals` and `predictions` are domains such as
    "positive". The score is divided by the mean of `divisor`, a formula in y, and `root` takes its root.
    """

    name: str
    loss: Loss
    functional: Functional
    actuals: Domain
    predictions: Domain
    divisor: Expr | None
    root: bool
    percent: bool
    params: Mapping[str, float]

    def __init__(
        self,
        name: str,
        loss: LossLike,
        functional: Functional | None = None,
        *,
        actuals: str | None = None,
        predictions: str | None = None,
        divisor: Expr | str | None = None,
        root: bool = False,
        percent: bool = False,
        params: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise MetricError('A metric takes its name first: Metric("name", loss).')
        parsed = loss if isinstance(loss, Loss) else Loss(as_formula(loss))
        probed = (actuals, predictions) if actuals and predictions else parsed.probe_domains()
        if {actuals, predictions} - {None, *Domain}:
            raise MetricError(f"A domain is one of: {', '.join(Domain)}.")
        if not isinstance(functional, Functional | None):
            raise MetricError("functional must come from bestpoint.metrics.functionals, or be left out.")
        divisor = parse(divisor) if isinstance(divisor, str) else divisor
        if divisor is not None and variables(divisor) != {"y"}:
            raise MetricError("divisor must be a formula in the actual y alone.")
        vars(self).update(
            name=name,
            loss=parsed,
            functional=functional or Functional(),
            actuals=Domain(actuals or probed[0]),
            predictions=Domain(predictions or probed[1]),
            divisor=divisor,
            root=root,
            percent=percent,
            params=dict(params or {}),
        )

    @cached_property
    def spec(self) -> str:
        """The name with its parameters, such as pinball(tau=0.9)."""
        params = ", ".join(f"{key}={value!r}".removesuffix(".0") for key, value in self.params.items())
        return f"{self.name.lower()}({params})" if params else self.name.lower()

    @cached_property
    def label(self) -> str:
        """The name as people write it."""
        params = ", ".join(f"{value:g}" for value in self.params.values())
        return f"{self.name}({params})" if params else self.name

    @cached_property
    def formula(self) -> str:
        """The score as text."""
        text = f"mean({spell(self.loss.formula)})"
        text += "" if self.divisor is None else f" / mean({spell(self.divisor)})"
        return f"sqrt({text})" if self.root else text

    @cached_property
    def domains(self) -> tuple[Domain, Domain]:
        return self.actuals, self.predictions

    @cached_property
    def exposes_bad_rows(self) -> bool:
        return self.loss.exposes(self.domains)

    @cached_property
    def terms(self) -> list[Program]:
        """The row values whose weighted means `finish` turns into the score."""
        return [self.loss.value, *([] if self.divisor is None else [Program(self.divisor)])]

    def finish(self, mean_loss: Any, mean_divisor: Any = None) -> Any:
        """The score, of floats or arrays, from the weighted means of `terms`."""
        if self.divisor is not None:
            if not np.all(mean_divisor):
                raise InputError(
                    f"{self.label} divides by the actuals' total, and every actual is zero. Use MAE."
                )
            mean_loss = mean_loss / mean_divisor
        return _root(mean_loss) if self.root else mean_loss

    def format(self, score: float, digits: int = 3) -> str:
        return f"{number(100 * score, digits)}%" if self.percent else number(score, digits)

    @cached_property
    def _searched(self) -> Loss:
        return self.loss.confined(self.predictions)

    def solve(self, sample: Sample) -> Floats:
        """The optimum of each run; NaN where every actual is zero and the metric then has none."""
        return self.functional.solve(self._searched, sample)

    def scale(self, sample: Sample) -> Floats:
        """The best factor for the non-zero predictions of each run."""
        return self.functional.scale(self._searched, sample)

    def shift(self, sample: Sample) -> Floats:
        """The best offset for the predictions of each run."""
        return self.functional.shift(self._searched, sample)

    def isotonic(self, sample: Sample) -> Floats:
        """The best non-decreasing values for the runs."""
        return self.found(self.functional.isotonic(self._searched, sample))

    def optimum(self, y: Floats, w: Floats | None = None) -> float:
        """The optimum of one checked sample. `bestpoint.optimum` is the entry for any other input."""
        return float(self.found(self.solve(Sample.whole(y, w)))[0])

    def found(self, optima: Floats) -> Floats:
        if not np.isfinite(optima).all():
            raise NoOptimumError(
                f"Every actual is zero, so all predictions score the same under {self.label}. Use MAE."
            )
        return optima

    def _identity(self) -> tuple[object, ...]:
        return self.spec, self.loss if self.loss.is_opaque else self.formula, self.domains

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metric) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<Metric {self.spec}: {self.formula}>"
