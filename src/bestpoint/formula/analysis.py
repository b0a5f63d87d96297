"""What follows from a formula: its derivative, and how it behaves when units or origins change."""

import math

from bestpoint.formula.text import COLUMN
from bestpoint.formula.tree import COMPARISONS, CONNECTIVES, Expr, const, fold, node, variables, where

FINITE_STEP = 1e-6


def derivative(expr: Expr, name: str = "c") -> Expr:
    """The slope in the variable `name`. At a kink it is one of the one-sided slopes, or between them."""

    def read(branch: Expr, slopes: list[Expr | None]) -> Expr | None:  # None is zero
        if branch.op == "variable":
            return const(1) if branch.value == name else None
        if branch.is_condition or branch.op in ("sign", "floor") or all(slope is None for slope in slopes):
            return None
        if branch.op in ("where", "maximum", "minimum"):
            a, b = branch.args[-2:]
            first = branch.args[0] if branch.op == "where" else a >= b if branch.op == "maximum" else a <= b
            return where(first, *(0 if slope is None else slope for slope in slopes[-2:]))
        terms = [_partial(branch, index) * slope for index, slope in enumerate(slopes) if slope is not None]
        return sum(terms[1:], terms[0])

    slope = fold(expr, read)
    return const(0) if slope is None else slope


def _partial(expr: Expr, index: int) -> Expr:
    """The slope of a node in one of its arguments."""
    a, b = expr.args[0], expr.args[-1]
    match expr.op, index:
        case ("add", _) | ("subtract", 0):
            return const(1)
        case ("subtract", 1) | ("negative", _):
            return const(-1)
        case "multiply", _:
            return expr.args[1 - index]
        case "divide", _:
            return -expr / b if index else 1 / b
        case "power", _:
            return expr * node("log", a) if index else b * a ** (b - 1)
        case "arctan2", _:
            return where((a == 0) & (b == 0), 0, (-a if index else b) / (a**2 + b**2))
        case "absolute", _:
            return node("sign", a)
        case "sqrt", _:
            return 0.5 / expr
        case "exp" | "expm1", _:
            return node("exp", a)
        case "log", _:
            return 1 / a
        case "log1p", _:
            return 1 / (1 + a)
        case "tanh", _:
            return 1 - expr**2
    return _central_difference(expr, index)


def _central_difference(expr: Expr, index: int) -> Expr:
    at = expr.args[index]
    step = FINITE_STEP * where(at == 0, 1, abs(at))
    up, down = (
        Expr(expr.op, (*expr.args[:index], moved, *expr.args[index + 1 :]), expr.value)
        for moved in (at + step, at - step)
    )
    return (up - down) / (2 * step)


def degree(expr: Expr) -> float | None:
    """The h for which multiplying y and c by k multiplies the value by k**h, if any. Columns stay fixed."""

    def read(branch: Expr, degrees: list[float | None]) -> float | None:  # None fits any degree, NaN none
        known = [value for value in degrees if value is not None]
        if any(map(math.isnan, known)) or branch.op == "call":
            return math.nan
        first, last = (degrees[0] or 0.0, degrees[-1] or 0.0) if degrees else (0.0, 0.0)
        match branch.op:
            case "variable":
                return 0.0 if branch.value.startswith(COLUMN) else 1.0
            case "const":
                return None if branch.value == 0 else 0.0
            case "divide" if degrees[0] is None:
                return None
            case "multiply":
                return first + last
            case "divide":
                return first - last
            case "sqrt":
                return first / 2
            case "power" if branch.args[1].op == "const":
                return float(first * branch.args[1].value)
            case "add" | "subtract" | "maximum" | "minimum" | "negative" | "absolute":
                return _common(degrees)
            case "where":
                return _common(degrees[1:])
            case op if op in ("sign", "arctan2", *COMPARISONS, *CONNECTIVES):
                return 0 * (_common(degrees) or 0.0)
        return _common([0.0, *degrees])

    found = fold(expr, read) or 0.0
    return None if math.isnan(found) else found


def _common(degrees: list[float | None]) -> float | None:
    known = [value for value in degrees if value is not None]
    return None if not known else known[0] if max(known) - min(known) < 1e-12 else math.nan


def sees_only_error(expr: Expr, name: str = "c") -> bool:
    """Whether the variable `name` appears only where y and c are subtracted or compared."""

    def read(branch: Expr, bare: list[bool]) -> bool:
        if branch.op in ("subtract", *COMPARISONS) and all(arg.value in ("y", "c") for arg in branch.args):
            return False
        return any(bare) or (branch.op == "variable" and branch.value == name)

    return not fold(expr, read)


def split_off_columns(expr: Expr) -> tuple[Expr, Expr] | None:
    """`expr` as a formula without columns times a formula of columns alone, if it is such a product."""
    one = const(1)

    def read(branch: Expr, args: list[tuple[Expr, Expr] | None]) -> tuple[Expr, Expr] | None:
        is_column = {name.startswith(COLUMN) for name in variables(branch)}
        if len(is_column) < 2:
            return (one, branch) if True in is_column else (branch, one)
        first, last = args[0], args[-1]
        if first is None or last is None:
            return None
        if branch.op in ("multiply", "divide"):
            plain, factor = (
                a if b is one else b if a is one and branch.op == "multiply" else node(branch.op, a, b)
                for a, b in zip(first, last, strict=True)
            )
            return plain, factor
        if branch.op in ("absolute", "sqrt") or (branch.op == "power" and branch.args[1].op == "const"):
            return node(branch.op, first[0], *branch.args[1:]), node(branch.op, first[1], *branch.args[1:])
        return None

    return fold(expr, read)
