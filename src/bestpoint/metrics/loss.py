"""A loss formula, with all that is derived from it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.errors import InputError, MetricError
from bestpoint.formula import C, Expr, Program, Y, const, fold, substitute, variable, where
from bestpoint.formula.analysis import degree, derivative, sees_only_error
from bestpoint.formula.text import COLUMN, column, parse
from bestpoint.formula.tree import as_number, variables
from bestpoint.inputs import Domain, Floats

P = variable("p")  # a model's own prediction, which a factor or an offset c corrects
# A value that is not finite shows in the result of these, or on the few values that are tried.
PLAIN_ARITHMETIC = {
    "variable",
    "const",
    "add",
    "subtract",
    "multiply",
    "divide",
    "power",
    "absolute",
    "maximum",
}
TRIALS = 32  # sets of made-up column values on which a loss is probed
LossLike = str | Expr | Callable[..., Any]


class RowProgram(Program):
    """A formula that reads columns. A call that lacks one gets an error which names it."""

    def __call__(self, /, **values: Any) -> Any:
        if absent := self._inputs.keys() - values.keys() - {"y", "c", "p"}:
            raise InputError(
                f"The metric reads the column {min(absent).removeprefix(COLUMN)!r}, which this call cannot "
                "give it. Write a number in its place, or use score or calibrate with data=."
            )
        return super().__call__(**values)


@dataclass(frozen=True, eq=False)
class Loss:
    """A formula in the actual y, the prediction c, and any columns as the variables "number:NAME"."""

    formula: Expr

    def __call__(self, y: Floats | float, c: Floats | float, **columns: Floats | float) -> Floats:
        """The loss of each row."""
        return self.value(y=y, c=c, **columns)  # type: ignore[no-any-return]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that it reads, sorted."""
        names = variables(self.formula)
        return tuple(sorted(name.removeprefix(COLUMN) for name in names if name.startswith(COLUMN)))

    @cached_property
    def value(self) -> Program:
        return self._program(self.formula)

    def _program(self, formula: Expr) -> Program:
        return RowProgram(formula) if self.columns else Program(formula)

    @cached_property
    def slope(self) -> Program:
        """The derivative in c."""
        slope = derivative(self.formula)
        return self._program(slope if "y" in variables(slope) else slope + 0 * Y)

    @cached_property
    def degree(self) -> float | None:
        """The h in L(k y, k c) = k^h L(y, c), if there is one."""
        return degree(self.formula)

    @cached_property
    def sees_only_error(self) -> bool:
        return sees_only_error(self.formula)

    @cached_property
    def unit_costs(self) -> tuple[Expr, Expr] | None:
        """The cost of one unit short and of one unit over, if the loss is linear on either side of y."""
        if not (self.degree == 1 and self.sees_only_error and sees_only_error(self.formula, "y")):
            return None
        short, over = (substitute(self.formula, y=const(y), c=const(1 - y)) for y in (1, 0))
        return short, over

    @cached_property
    def is_opaque(self) -> bool:
        """Whether it calls a Python function, which no file, engine or SQL can hold."""
        return fold(self.formula, lambda branch, args: branch.op == "call" or any(args))

    def is_nonfinite_outside(self, domains: tuple[Domain, Domain]) -> bool:
        """Whether every row outside `domains` has a loss that is not finite, so that a total reveals it."""
        if self.columns or any(domain.edge > -np.inf for domain in domains):
            return False
        if not fold(self.formula, lambda branch, args: branch.op in PLAIN_ARITHMETIC and all(args)):
            return False
        values = np.array([np.nan, -np.inf, np.inf, 0, -2, 0.5, 3])
        fine = [np.isfinite(values) & (domain.holds_zero | (values != 0)) for domain in domains]
        return not (np.isfinite(self(values[:, None], values)) & ~np.outer(*fine)).any()

    @cached_property
    def of_factor(self) -> "Loss":
        """The loss of the prediction c * p."""
        return Loss(substitute(self.formula, c=C * P))

    @cached_property
    def of_offset(self) -> "Loss":
        """The loss of the prediction c + p."""
        return Loss(substitute(self.formula, c=C + P))

    def confined(self, domain: Domain) -> "Loss":
        """NaN where c is below `domain`, so that no search strays there."""
        if domain.edge == -np.inf:
            return self
        return Loss(where(domain.edge <= C, self.formula, const(0) / 0))

    def probe_domains(self) -> tuple[Domain, Domain]:
        """The domains of y and of c, from where the loss is undefined or beats a perfect prediction."""
        y, c = np.array([[0.5, 0.5], [0, 0.5], [-2, 0.5], [0.5, 0], [0.5, -2]]).T
        losses = self(y[:, None], c[:, None], **self._trial_columns())
        valid = (np.isfinite(losses) & ~((losses < 0) & (losses[0] == 0))).any(axis=1)
        domains = [[Domain.POSITIVE, Domain.NONZERO], [Domain.NONNEGATIVE, Domain.REAL]]
        actuals, predictions = (domains[int(valid[row])][int(valid[row + 1])] for row in (1, 3))
        return actuals, Domain.POSITIVE if predictions is Domain.NONZERO else predictions

    @np.errstate(all="ignore")
    def rewards_mean(self, actuals: Domain) -> bool:
        """Whether the slope is c - y times something positive and free of y, at every size of c."""
        c = np.geomspace(1e-6, 1e12, 19)[:, None]
        ratios = [0.1, 0.6, 1.7, 20.0] + [-2.0] * (actuals.edge == -np.inf)
        y = np.array(ratios)[:, None, None] * c
        curvature = self.slope(y=y, c=c, **self._trial_columns()) / (c - y)
        return bool((curvature > 0).all() and np.allclose(curvature, curvature[0], rtol=1e-5, atol=0))

    def _trial_columns(self) -> dict[str, Floats]:
        return {
            COLUMN + name: np.random.default_rng(seed).lognormal(size=TRIALS)
            for seed, name in enumerate(self.columns)
        }


@dataclass(frozen=True)
class Opaque:
    """A user's function that cannot run on symbols."""

    function: Callable[..., Any]

    def __call__(self, *arguments: Floats) -> Floats:
        y, *others = np.broadcast_arrays(*arguments)
        losses = np.asarray(self.function(*(array.flatten() for array in (y, *others))), dtype=np.float64)
        if losses.shape != (y.size,):
            raise MetricError("A loss must return one value for each row. Leave out the mean or the sum.")
        return losses.reshape(y.shape)


def _require_rowwise(loss: Loss) -> None:
    """Rows are scored in blocks and in any order, so no row's loss may depend on another."""
    y, c = np.array([0.3, 0.6, 0.9]), np.array([0.5, 0.2, 0.8])
    columns = {COLUMN + name: 0.5 for name in loss.columns}
    try:
        together, apart = loss(y, c, **columns)[:2], loss(y[:2], c[:2], **columns)
    except MetricError:
        raise
    except (TypeError, ValueError) as error:
        raise MetricError(
            f"A loss takes two arrays, (y, c); write np.where for an if. This one failed: {error}"
        ) from error
    if not np.allclose(together, apart, rtol=1e-9, atol=0, equal_nan=True):
        raise MetricError("A row's loss must depend on that row alone. To divide by a mean, give divisor=.")


def _arguments(function: Callable[..., Any]) -> tuple[Expr, ...]:
    """y, c, and a column for each further argument that has no default."""
    try:
        further = list(inspect.signature(function).parameters.values())[2:]
    except (TypeError, ValueError):  # compiled functions may not tell
        further = []
    needed = [arg for arg in further if arg.default is arg.empty and arg.kind is arg.POSITIONAL_OR_KEYWORD]
    return Y, C, *(column(arg.name) for arg in needed)


def as_formula(loss: LossLike) -> Expr:
    """Parse text, or run a function on symbols. A function that cannot run so is kept as it is."""
    if isinstance(loss, str):
        formula = parse(loss)
    elif isinstance(loss, Expr):
        formula = loss
    elif not callable(loss):
        raise MetricError(f"A loss is a formula or a function of (y, c), not a {type(loss).__name__}.")
    else:
        try:
            formula = const(loss(*_arguments(loss)))
        except Exception:  # whatever stopped it on symbols, it may well run on arrays
            formula = Expr("call", _arguments(loss), Opaque(loss))
    if formula.op == "call":
        _require_rowwise(Loss(formula))
    names = Loss(formula).columns
    if variables(formula) - {COLUMN + name for name in names} != {"y", "c"}:
        read = f" Here {', '.join(map(repr, names))} can only name a column." if names else ""
        raise MetricError(f"A loss must depend on both the actual y and the prediction c.{read}")
    return as_number(formula)
