"""A loss formula, with all that is derived from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.errors import MetricError
from bestpoint.formula import C, Expr, Program, Y, const, fold, substitute, variable, where
from bestpoint.formula.analysis import degree, derivative, sees_only_error
from bestpoint.formula.text import parse
from bestpoint.formula.tree import as_number, variables
from bestpoint.inputs import Domain, Floats

P = variable("p")  # a model's own prediction, which a factor or an offset c corrects
TRANSPARENT = {"variable", "const", "add", "subtract", "multiply", "divide", "power", "absolute", "maximum"}
LossLike = str | Expr | Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False)
class Loss:
    formula: Expr

    def __call__(self, y: Floats | float, c: Floats | float) -> Floats:
        """The loss of each row."""
        return self.value(y=y, c=c)  # type: ignore[no-any-return]

    @cached_property
    def value(self) -> Program:
        return Program(self.formula)

    @cached_property
    def slope(self) -> Program:
        """The derivative in c."""
        slope = derivative(self.formula)
        return Program(slope if "y" in variables(slope) else slope + 0 * Y)

    @cached_property
    def degree(self) -> float | None:
        """The h in L(k y, k c) = k^h L(y, c), if there is one."""
        return degree(self.formula)

    @cached_property
    def sees_only_error(self) -> bool:
        return sees_only_error(self.formula)

    @cached_property
    def is_opaque(self) -> bool:
        """Whether it calls a Python function, which no file, engine or SQL can hold."""
        return fold(self.formula, lambda branch, args: branch.op == "call" or any(args))

    def exposes(self, domains: tuple[Domain, Domain]) -> bool:
        """Whether every row outside `domains` has a loss that is not finite, so that a total reveals it."""
        if any(domain.edge > -np.inf for domain in domains):
            return False
        if not fold(self.formula, lambda branch, args: branch.op in TRANSPARENT and all(args)):
            return False
        values = np.array([np.nan, -np.inf, np.inf, 0, -2, 0.5, 3])
        fine = [np.isfinite(values) & (domain.holds_zero | (values != 0)) for domain in domains]
        return not (np.isfinite(self(values[:, None], values)) & ~np.outer(*fine)).any()

    @cached_property
    def of_factor(self) -> "Loss":
        return Loss(substitute(self.formula, c=C * P))

    @cached_property
    def of_offset(self) -> "Loss":
        return Loss(substitute(self.formula, c=C + P))

    def confined(self, domain: Domain) -> "Loss":
        """NaN where c is below `domain`, so that no search strays there."""
        if domain.edge == -np.inf:
            return self
        return Loss(where(domain.edge <= C, self.formula, const(0) / 0))

    def probe_domains(self) -> tuple[Domain, Domain]:
        """The domains of y and of c, from where the loss is undefined or beats a perfect prediction."""
        y, c = np.array([[0.5, 0.5], [0, 0.5], [-2, 0.5], [0.5, 0], [0.5, -2]]).T
        losses = self(y, c)
        valid = np.isfinite(losses) & ~((losses < 0) & (losses[0] == 0))
        domains = [[Domain.POSITIVE, Domain.NONZERO], [Domain.NONNEGATIVE, Domain.REAL]]
        actuals, predictions = (domains[int(valid[row])][int(valid[row + 1])] for row in (1, 3))
        return actuals, Domain.POSITIVE if predictions is Domain.NONZERO else predictions


@dataclass(frozen=True)
class Opaque:
    """A user's function that cannot run on symbols."""

    function: Callable[[Any, Any], Any]

    def __call__(self, y: Floats, c: Floats) -> Floats:
        y, c = np.broadcast_arrays(y, c)
        losses = np.asarray(self.function(y.flatten(), c.flatten()), dtype=np.float64)
        if losses.shape != (y.size,):
            raise MetricError("A loss must return one value for each row. Leave out the mean or the sum.")
        return losses.reshape(y.shape)


def _require_rowwise(program: Program) -> None:
    """Rows are scored in blocks and in any order, so no row's loss may depend on another."""
    y, c = np.array([0.3, 0.6, 0.9]), np.array([0.5, 0.2, 0.8])
    try:
        together, apart = program(y=y, c=c)[:2], program(y=y[:2], c=c[:2])
    except MetricError:
        raise
    except (TypeError, ValueError) as error:
        raise MetricError(
            f"A loss takes two arrays, (y, c); write np.where for an if. This one failed: {error}"
        ) from error
    if not np.allclose(together, apart, rtol=1e-9, atol=0, equal_nan=True):
        raise MetricError("A row's loss must depend on that row alone. To divide by a mean, give divisor=.")


def as_formula(loss: LossLike) -> Expr:
    if isinstance(loss, str):
        formula = parse(loss)
    elif isinstance(loss, Expr):
        formula = loss
    elif not callable(loss):
        raise MetricError(f"A loss is a formula or a function of (y, c), not a {type(loss).__name__}.")
    else:
        try:
            formula = const(loss(Y, C))
        except Exception:  # whatever stopped it on symbols, it may well run on arrays
            formula = Expr("call", (Y, C), Opaque(loss))
    if formula.op == "call":
        _require_rowwise(Program(formula))
    if variables(formula) != {"y", "c"}:
        raise MetricError("A loss must depend on both the actual y and the prediction c.")
    return as_number(formula)
