"""The expression tree, built by running ordinary NumPy code on symbols."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NoReturn, TypeVar

import numpy as np

from bestpoint.errors import MetricError

MAX_DEPTH = 1000

# The elementwise operations carry NumPy's names.
UNARY = ("negative", "absolute", "sign", "floor", "sqrt", "exp", "expm1", "log", "log1p", "tanh")
BINARY = ("add", "subtract", "multiply", "divide", "power", "maximum", "minimum", "arctan2")
COMPARISONS = ("less", "less_equal", "equal")
CONNECTIVES = ("logical_and", "logical_or", "logical_not")
ARITY = (
    dict.fromkeys(UNARY, 1)
    | dict.fromkeys(BINARY + COMPARISONS + CONNECTIVES, 2)
    | {"logical_not": 1, "where": 3}
)
T = TypeVar("T")


def _operator(op: str, reflected: bool = False) -> Callable[["Expr", "Expr | float"], "Expr"]:
    return lambda self, other: node(op, other, self) if reflected else node(op, self, other)


class Expr:
    """One node. Besides the operations in `ARITY` there are these, which keep their data in `value`:

    variable (its name), const (a float), call (an opaque function of the arguments), and the fitted
    tables of `formula.tables`: interp, element, median, lookup and forest.
    """

    __slots__ = ("args", "depth", "op", "value")

    def __init__(self, op: str, args: tuple["Expr", ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)
        if self.depth > MAX_DEPTH:
            raise MetricError(f"The formula is past the limit of {MAX_DEPTH:,} levels.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A flat list of nodes, since pickle would recurse once for each level."""
        nodes: list[tuple[str, list[int], Any]] = []

        def read(branch: Expr, args: list[int]) -> int:
            nodes.append((branch.op, args, branch.value))
            return len(nodes) - 1

        fold(self, read)
        return _from_nodes, (nodes,)

    @property
    def is_condition(self) -> bool:
        return self.op in COMPARISONS or self.op in CONNECTIVES

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __ne__(self, other: Any) -> "Expr":  # type: ignore[override]
        return ~node("equal", self, other)

    def __neg__(self) -> "Expr":
        return node("negative", self)

    def __abs__(self) -> "Expr":
        return node("absolute", self)

    def __invert__(self) -> "Expr":
        return node("logical_not", self)

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula has no truth value; use where()")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a formula is not an array")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return node(ufunc.__name__, *args) if method == "__call__" and not options else NotImplemented

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return NotImplemented if options else node(function.__name__, *args)


def _from_nodes(nodes: list[tuple[str, list[int], Any]]) -> Expr:
    built: list[Expr] = []
    for op, args, value in nodes:
        built.append(Expr(op, tuple(built[arg] for arg in args), value))
    return built[-1]


def variable(name: str) -> Expr:
    return Expr("variable", value=name)


def const(value: "Expr | float") -> Expr:
    if isinstance(value, Expr):
        return value
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise TypeError(f"{value!r} is not a finite number")
    return Expr("const", value=float(value))


SHORTHANDS: dict[str, Callable[..., Expr]] = {
    "greater": lambda a, b: a > b,
    "greater_equal": lambda a, b: a >= b,
    "not_equal": lambda a, b: a != b,
    "square": lambda a: a**2,
    "arctan": lambda a: node("arctan2", a, 1),
    "log10": lambda a: node("log", a) / float(np.log(10)),
    "log2": lambda a: node("log", a) / float(np.log(2)),
    "cosh": lambda a: (node("exp", a) + node("exp", -a)) / 2,
    "clip": lambda a, low, high: node("minimum", node("maximum", a, low), high),
}


def node(op: str, *operands: "Expr | float") -> Expr:
    """An operation on expressions. Casts between conditions and numbers are spelled out, for SQL."""
    args = [const(operand) for operand in operands]
    if op in SHORTHANDS:
        return SHORTHANDS[op](*args)
    if ARITY.get(op) != len(args):
        raise TypeError(f"{op} of {len(args)} values is not a known operation")
    conditions = len(args) if op in CONNECTIVES else int(op == "where")
    tests = [arg if arg.is_condition else arg != 0 for arg in args[:conditions]]
    return Expr(op, (*tests, *map(as_number, args[conditions:])))


def as_number(expr: Expr) -> Expr:
    return where(expr, 1, 0) if expr.is_condition else expr


def where(condition: Expr, then: Expr | float, otherwise: Expr | float) -> Expr:
    return node("where", condition, then, otherwise)


def maximum(first: Expr | float, second: Expr | float) -> Expr:
    return node("maximum", first, second)


def minimum(first: Expr | float, second: Expr | float) -> Expr:
    return node("minimum", first, second)


def exp(value: Expr) -> Expr:
    return node("exp", value)


def log(value: Expr) -> Expr:
    return node("log", value)


def fold(expr: Expr, read: Callable[[Expr, list[T]], T]) -> T:
    """Read a tree from its leaves up, each shared branch once. `read` also gets the arguments' results."""
    done: dict[int, T] = {}
    pending = [expr]
    while pending:
        branch = pending.pop()
        if unread := [arg for arg in reversed(branch.args) if id(arg) not in done]:
            pending += [branch, *unread]
        elif id(branch) not in done:
            done[id(branch)] = read(branch, [done[id(arg)] for arg in branch.args])
    return done[id(expr)]


def substitute(expr: Expr, **replacements: Expr) -> Expr:
    def read(branch: Expr, args: list[Expr]) -> Expr:
        if branch.op == "variable":
            return replacements.get(branch.value, branch)
        return Expr(branch.op, tuple(args), branch.value)

    return fold(expr, read)


def variables(expr: Expr) -> frozenset[str]:
    def read(branch: Expr, args: list[frozenset[str]]) -> frozenset[str]:
        return frozenset([branch.value]) if branch.op == "variable" else frozenset().union(*args)

    return fold(expr, read)


Y = variable("y")  # the actual
C = variable("c")  # the prediction
