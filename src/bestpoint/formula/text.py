"""Formulas as text: parse what a user types, and print what the parser accepts."""

import ast
import keyword
import re
import warnings

from bestpoint.errors import MetricError
from bestpoint.formula.tree import C, Expr, Y, const, fold, node, variable

MAX_LENGTH = 2000
MAX_SPELLED_LENGTH = 1_000_000
COLUMN = "number:"  # starts the name of a variable that stands for a column of numbers
TOKEN = re.compile(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|\^|\w+""")
NAMES = dict.fromkeys(["y", "y_true", "actual"], Y) | dict.fromkeys(
    ["c", "p", "y_pred", "pred", "forecast"], C
)
FUNCTIONS = {"abs": "absolute", "max": "maximum", "min": "minimum", "atan2": "arctan2", "atan": "arctan"}
OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.BitAnd: "logical_and",
    ast.BitOr: "logical_or",
    ast.Invert: "logical_not",
}
SYMBOLS = {  # with how tightly each binds
    "less": (" < ", 0),
    "less_equal": (" <= ", 0),
    "equal": (" == ", 0),
    "add": (" + ", 1),
    "subtract": (" - ", 1),
    "multiply": (" * ", 2),
    "divide": (" / ", 2),
    "power": ("^", 4),
}
SIGN, ATOM = 3, 5


def column(name: str) -> Expr:
    """The variable for a column of the user's."""
    return variable(COLUMN + name)


def quote(name: str) -> str:
    """A column's name as a formula spells it: in quotes, unless it is one plain word."""
    is_plain = name.isidentifier() and re.fullmatch(r"\w+", name) and not keyword.iskeyword(name)
    return name if is_plain and name not in NAMES else repr(name)


def _as_python(token: re.Match[str]) -> str:
    """Words beyond ASCII are quoted, since Python would change full-width letters in a bare name."""
    word = token[0]
    return "**" if word == "^" else repr(word) if word.isidentifier() and not word.isascii() else word


def syntax(text: str) -> ast.expr:
    """Python's reading of one expression, which is never run."""
    if len(text) > MAX_LENGTH:
        raise MetricError(f"A metric can be {MAX_LENGTH:,} characters long; this one has {len(text):,}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(TOKEN.sub(_as_python, text.strip()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise MetricError(
            f"Cannot read the metric {text!r}: {getattr(error, 'msg', error)}. "
            "A column whose name is not one plain word goes in quotes."
        ) from error


def parse(text: str) -> Expr:
    """The formula that `text` spells, in the actual `y`, the prediction `c`, and columns by name."""
    try:
        return _read(syntax(text))
    except (TypeError, OverflowError, RecursionError) as error:
        raise MetricError(f"Cannot read the formula {text!r}: {error}.") from error


def _read(tree: ast.expr) -> Expr:
    match tree:
        case ast.Constant(int() | float() as value):
            return const(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return const(-value)
        case ast.Name(name) if name in NAMES:
            return NAMES[name]
        case ast.Name(name) | ast.Constant(str() as name):
            return column(name)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
            return node(OPERATORS[type(op)], _read(left), _read(right))
        case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
            return node(OPERATORS[type(sign)], _read(operand))
        case ast.Call(ast.Name(name), args, []):
            return node(FUNCTIONS.get(name, name), *map(_read, args))
    raise TypeError(f"{ast.unparse(tree)!r} is not arithmetic")


def spell(expr: Expr, digits: int = 17) -> str:
    """The text that `parse` reads back. Fewer `digits` hide the rounding error in computed constants."""
    short_names = {op: name for name, op in FUNCTIONS.items()}

    def read(branch: Expr, args: list[tuple[str, int]]) -> tuple[str, int]:
        def operand(index: int, binding: int) -> str:
            text, own = args[index]
            if len(text) > MAX_SPELLED_LENGTH:  # shared branches can double it at each level
                raise MetricError(f"The formula is past the limit of {MAX_SPELLED_LENGTH:,} characters.")
            return text if own >= binding else f"({text})"

        if branch.op == "variable":
            name = branch.value
            return quote(name.removeprefix(COLUMN)) if name.startswith(COLUMN) else name, ATOM
        if branch.op == "const":
            rounded = float(f"{branch.value:.{digits}g}")
            return repr(rounded).removesuffix(".0"), SIGN if rounded < 0 else ATOM
        if branch.op == "negative":
            return "-" + operand(0, SIGN + 1), SIGN
        if branch.op == "where" and [text for text, _ in args[1:]] == ["1", "0"]:
            return args[0]  # a condition counts as 1 or 0 by itself
        if branch.op in ("less", "less_equal") and branch.args[0].op == "const":
            return operand(1, 1) + SYMBOLS[branch.op][0].replace("<", ">") + args[0][0], 0
        if branch.op in SYMBOLS:
            symbol, binding = SYMBOLS[branch.op]
            left = operand(0, binding + (branch.op == "power" or binding == 0))
            return left + symbol + operand(1, binding + 1), binding
        listed = ", ".join(operand(index, 0) for index in range(len(args)))
        return f"{short_names.get(branch.op, branch.op)}({listed})", ATOM

    return fold(expr, read)[0]
