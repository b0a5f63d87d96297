"""The Metric value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.errors import InputError, MetricError, NoOptimumError
from bestpoint.formula import Expr, Program
from bestpoint.formula.analysis import split_off_columns
from bestpoint.formula.text import parse, quote, spell
from bestpoint.formula.tree import variables
from bestpoint.inputs import Domain, Floats
from bestpoint.inputs.screening import LIGHTEST
from bestpoint.metrics.functionals import Functional, RowQuantile
from bestpoint.metrics.limits import Limit
from bestpoint.metrics.loss import Loss, LossLike, RowProgram, as_formula
from bestpoint.metrics.sample import Columns, Sample
from bestpoint.wording import number

SHOWN_DIGITS = 11  # enough to hide the rounding in 1 - 0.9, and the slack in a hit rate's window


@np.errstate(invalid="ignore")
def _root(values: Any) -> Any:
    return np.sqrt(values)


def _spell_parameter(value: float | str, style: str) -> str:
    return quote(value) if isinstance(value, str) else format(value, style).removesuffix(".0")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Metric:
    """A loss for each row, whose weighted mean is the score. Lower is better.

    A name and a loss are enough: the domains are probed from the loss, and the optimum is found by search.

    Parameters
    ----------
    name : str
        What messages and reports call it.
    loss : str or callable
        A formula in the actual y, the prediction c, and any columns by name. Or a NumPy function of (y, c),
        whose further arguments without a default name columns.
    functional : Functional, optional
        A shortcut to the optimum, from `bestpoint.metrics.functionals`.
    actuals, predictions : {"real", "nonzero", "positive", "nonnegative", "above -1"}, optional
        The values that the loss accepts.
    divisor : str, optional
        A formula in y. The score is divided by its mean, as WAPE is by that of "abs(y)".
    root : bool
        Whether the score is the square root of the mean.
    percent : bool
        Whether the score is printed as a percentage.
    params : mapping, optional
        The parameters to show in `spec` and `label`: numbers, or the names of columns.
    limits : tuple of (str, Limit)
        Columns with the values that they may hold.

    Examples
    --------
    >>> from bestpoint import optimum
    >>> late = Metric("late", "3 * max(y - c, 0) + max(c - y, 0)")
    >>> optimum([1, 2, 3, 4, 5], late)
    4.0
    >>> Metric("lost margin", "margin * max(y - c, 0)").columns
    ('margin',)
    """

    name: str
    loss: Loss
    functional: Functional
    actuals: Domain
    predictions: Domain
    divisor: Expr | None
    root: bool
    percent: bool
    params: Mapping[str, float | str]
    limits: tuple[tuple[str, Limit], ...]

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
        params: Mapping[str, float | str] | None = None,
        limits: tuple[tuple[str, Limit], ...] = (),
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
        functional = functional or Functional()
        if parsed.columns and split_off_columns(parsed.formula) is None:
            functional = RowQuantile() if parsed.unit_costs else functional.for_columns(parsed)
        vars(self).update(
            name=name,
            loss=parsed,
            functional=functional,
            actuals=Domain(actuals or probed[0]),
            predictions=Domain(predictions or probed[1]),
            divisor=divisor,
            root=root,
            percent=percent,
            params=dict(params or {}),
            limits=limits,
        )

    @cached_property
    def spec(self) -> str:
        """The name with its parameters, such as pinball(tau=0.9)."""
        params = ", ".join(f"{key}={_spell_parameter(value, '')}" for key, value in self.params.items())
        if params:
            return f"{self.name.lower()}({params})"
        return self.name if self.columns else self.name.lower()  # the name may be the formula

    @cached_property
    def label(self) -> str:
        """The name as people write it."""
        params = ", ".join(_spell_parameter(value, "g") for value in self.params.values())
        return f"{self.name}({params})" if params else self.name

    @cached_property
    def formula(self) -> str:
        """The score as text."""
        return self._spell(SHOWN_DIGITS)

    def _spell(self, digits: int = 17) -> str:
        text = f"mean({spell(self.loss.formula, digits)})"
        text += "" if self.divisor is None else f" / mean({spell(self.divisor, digits)})"
        return f"sqrt({text})" if self.root else text

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the loss reads."""
        return self.loss.columns

    @cached_property
    def rewards_mean(self) -> bool:
        """Whether the best prediction is the plain mean of the outcome, as under MSE but not MSPE."""
        return self.loss.rewards_mean(self.actuals)

    def as_weighted(self) -> "tuple[Metric, Expr] | None":
        """A metric without columns and a row weight whose product is this loss, if such a pair exists.

        The two have the same optimum as this metric. A metric without columns has the weight 1.
        """
        return self._as_weighted

    @cached_property
    def _as_weighted(self) -> "tuple[Metric, Expr] | None":
        parts = split_off_columns(self.loss.formula)
        if parts is None or not self.columns:
            return parts and (self, parts[1])
        traits = {key: getattr(self, key) for key in ("actuals", "predictions", "divisor", "root", "percent")}
        return Metric(self.label, parts[0], self.functional, **traits), parts[1]

    @cached_property
    def domains(self) -> tuple[Domain, Domain]:
        """The values accepted as actuals, and as predictions."""
        return self.actuals, self.predictions

    @cached_property
    def total_reveals_bad_rows(self) -> bool:
        """Whether a finite total proves that every row is valid, so that no row needs a check."""
        return self.loss.is_nonfinite_outside(self.domains)

    @cached_property
    def terms(self) -> list[Program]:
        """The row values whose weighted means `finish` turns into the score."""
        return [self.loss.value, *([] if self.divisor is None else [Program(self.divisor)])]

    def finish(self, mean_loss: Any, mean_divisor: Any = None) -> Any:
        """The score, of floats or arrays, from the weighted means of `terms`."""
        if self.divisor is not None:
            if not np.all(mean_divisor):
                raise InputError(
                    f"{self.label} divides by the actuals' total, and every actual is zero or they cancel. "
                    "Use MAE."
                )
            mean_loss = mean_loss / mean_divisor
        return _root(mean_loss) if self.root else mean_loss

    def format(self, score: float, digits: int = 3) -> str:
        """A score as text, in percent where that is usual.

        Parameters
        ----------
        score : float
        digits : int
            How many significant digits to show.

        Returns
        -------
        str

        Examples
        --------
        >>> import bestpoint as bp
        >>> bp.metric("mape").format(0.1234)
        '12.3%'
        """
        return f"{number(100 * score, digits)}%" if self.percent else number(score, digits)

    @cached_property
    def _searched(self) -> Loss:
        return self.loss.confined(self.predictions)

    def _problem(self, sample: Sample) -> tuple[Loss, Sample]:
        """What the functional solves: columns that only multiply the loss become weights."""
        if not self.columns:
            return self._searched, replace(sample, columns={}) if sample.columns else sample
        if self._as_weighted is None:
            return self._searched, sample
        plain, weight = self._as_weighted
        weights = sample.weighted(RowProgram(weight)(**sample.columns))
        if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
            raise NoOptimumError(
                f"{self.label} has no optimum, since its factor {spell(weight)} is negative, undefined or "
                "always zero. Correct those columns."
            )
        weights = np.maximum(weights / weights.max(), LIGHTEST)
        return plain._searched, replace(sample, w=weights, columns={})

    def solve(self, sample: Sample) -> Floats:
        """The optimum of each run; NaN where every actual is zero and the metric then has none."""
        return self.functional.solve(*self._problem(sample))

    def scale(self, sample: Sample) -> Floats:
        """The best factor for the non-zero predictions of each run."""
        return self.functional.scale(*self._problem(sample))

    def shift(self, sample: Sample) -> Floats:
        """The best offset for the predictions of each run."""
        return self.functional.shift(*self._problem(sample))

    def isotonic(self, sample: Sample) -> Floats:
        """The best non-decreasing values for the runs."""
        return self.require_finite(self.functional.isotonic(*self._problem(sample)))

    def optimum(self, y: Floats, w: Floats | None = None, columns: Columns | None = None) -> float:
        """The optimum of one checked sample. `bestpoint.optimum` is the entry for any other input."""
        return float(self.require_finite(self.solve(Sample.whole(y, w, None, columns)))[0])

    def require_finite(self, optima: Floats) -> Floats:
        """`optima` as they are, or the error that says why one of them does not exist."""
        if not np.isfinite(optima).all():
            raise NoOptimumError(
                f"Every actual is zero, so all predictions score the same under {self.label}. Use MAE."
            )
        return optima

    def _identity(self) -> tuple[object, ...]:
        return self.spec, self.loss if self.loss.is_opaque else self._spell(), self.domains

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metric) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<Metric {self.spec}: {self.formula}>"
