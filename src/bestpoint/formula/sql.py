"""Read a formula as one SQL expression that has NumPy's values, infinities and NaN included."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bestpoint.errors import StorageError
from bestpoint.formula.dialects import Dialect
from bestpoint.formula.tables import Forest, Interp, Lookup
from bestpoint.formula.tree import Expr, fold

MAX_LENGTH = 8_000_000
KEYS_IN_A_ROW = 16  # more are halved first, so that a row's cost grows with the logarithm of their count

TEMPLATES = {
    "negative": "(-{0})",
    "absolute": "ABS({0})",
    "sign": "CASE WHEN {0} = {nan} THEN {nan} ELSE SIGN({0}) END",
    "floor": "CASE WHEN ABS({0}) < 1e18 THEN FLOOR({0}) ELSE {0} END",  # Spark's is a 64-bit integer
    "sqrt": "CASE WHEN {0} < 0 THEN {nan} ELSE SQRT({0}) END",
    "exp": "EXP({0})",
    "expm1": "(TANH({0} / 2) * (EXP({0}) + 1))",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) WHEN {0} = 0 THEN -{inf} ELSE {nan} END",
    "log1p": (
        "CASE WHEN ABS({0}) < 5e-1 THEN 2 * ATANH({0} / (2 + {0})) "
        "WHEN {0} > -1 THEN LN(1 + {0}) WHEN {0} = -1 THEN -{inf} ELSE {nan} END"
    ),
    "tanh": "TANH({0})",
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "CASE WHEN {1} = 0 THEN {0} * {inf} ELSE {0} / {1} END",
    "power": "POWER({0}, {1})",
    "maximum": "GREATEST({0}, {1})",
    "minimum": "LEAST({0}, {1})",
    "arctan2": "ATAN2({0}, {1})",
    "less": "({0} < {1})",
    "less_equal": "({0} <= {1})",
    "equal": "({0} = {1})",
    "logical_and": "({0} AND {1})",
    "logical_or": "({0} OR {1})",
    "logical_not": "(NOT {0})",
    "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
}
# To SQL, NaN is the greatest number and equal to itself. These are for operands that can be NaN.
NAN_TEMPLATES = {"minimum": "(-GREATEST(-{0}, -{1}))"} | {
    op: f"({TEMPLATES[op]} AND {{1}} <> {{nan}})" for op in ("less", "less_equal", "equal")
}
PARTIAL = ("sqrt", "log", "log1p", "divide", "power")


class Term(NamedTuple):
    text: str
    can_be_nan: bool


def to_sql(expr: Expr, dialect: Dialect, kinds: Mapping[str, str] | None = None) -> str:
    """`expr` over the columns that its variables name. `kinds` tells what label columns hold, if known."""
    constants = {"nan": dialect.number(math.nan), "inf": dialect.number(math.inf)}

    def spell(branch: Expr, args: list[Term]) -> str:
        texts = [arg.text for arg in args]
        match branch.op:
            case "variable":
                return f"CAST({dialect.name(branch.value)} AS {dialect.double})"
            case "const":
                return dialect.number(branch.value)
            case "interp":
                return _interp(branch.value, texts[0], dialect)
            case "lookup":
                return _lookup(branch.value, [arg.value for arg in branch.args], kinds or {}, dialect)
            case "forest":
                return _forest(branch.value, texts, dialect)
            case "call":
                raise StorageError("SQL cannot hold a Python function. Write it as a formula in y and c.")
            case "divide" if branch.args[1].op == "const" and branch.args[1].value:
                return "({} / {})".format(*texts)
            case op if op in NAN_TEMPLATES and any(arg.can_be_nan for arg in args):
                return NAN_TEMPLATES[op].format(*texts, **constants)
        return TEMPLATES[branch.op].format(*texts, **constants)

    def read(branch: Expr, args: list[Term]) -> Term:
        text = spell(branch, args)
        _require_room(len(text))
        return Term(text, branch.op in PARTIAL or any(arg.can_be_nan for arg in args))

    return fold(expr, read).text


def _require_room(length: int) -> None:
    if length > MAX_LENGTH:
        raise StorageError(f"SQL cannot hold this formula: it would run past {MAX_LENGTH:,} characters.")


def _bisect(x: str, bounds: Sequence[str], outcomes: Sequence[str]) -> str:
    """The outcome that follows the last of the rising `bounds` that x has reached."""
    if not bounds:
        return outcomes[0]
    half = len(bounds) // 2
    below = _bisect(x, bounds[:half], outcomes[: half + 1])
    above = _bisect(x, bounds[half + 1 :], outcomes[half + 1 :])
    return f"CASE WHEN {x} < {bounds[half]} THEN {below} ELSE {above} END"


def _interp(curve: Interp, x: str, dialect: Dialect) -> str:
    _require_room(len(curve.xs) * len(x))
    xs, ys = ([dialect.number(value) for value in column] for column in (curve.xs, curve.ys))
    rises, runs = curve.ys[1:] - curve.ys[:-1], curve.xs[1:] - curve.xs[:-1]
    lines = [
        f"{y} + ({x} - {start}) / {dialect.number(run)} * {dialect.number(rise)}" if rise else y
        for start, y, rise, run in zip(xs, ys, rises, runs, strict=False)
    ]
    return _bisect(x, xs, [ys[0], *lines, ys[-1]])


def _lookup(table: Lookup, names: list[str], kinds: Mapping[str, str], dialect: Dialect) -> str:
    def level(depth: int, rows: Sequence[int]) -> str:
        if depth == len(names):
            return dialect.number(table.values[rows[0]])
        by_key: dict[str | None, list[int]] = {}
        for row in rows:
            by_key.setdefault(table.keys[depth][row], []).append(row)
        outcomes = {key: level(depth + 1, members) for key, members in by_key.items()}
        return _choose(names[depth], kinds.get(names[depth], table.kinds[depth]), outcomes, dialect)

    return level(0, table.values.nonzero()[0].tolist())


def _choose(name: str, kind: str, outcomes: dict[str | None, str], dialect: Dialect) -> str:
    """The outcome for a column's label, or 0."""
    column = dialect.name(name)
    x = column if kind in ("number", "date") else dialect.as_text.format(column)
    known: dict[Any, tuple[str, str]] = {}
    for key in sorted((key for key in outcomes if key is not None), key=len):
        if label := dialect.label(key, kind):
            known.setdefault(label[0], (label[1], outcomes[key]))  # 7 comes before 7.0
    cases = [known[order] for order in sorted(known)]
    leaves = [cases[first : first + KEYS_IN_A_ROW] for first in range(0, len(cases), KEYS_IN_A_ROW)]
    clauses = [" ".join(f"WHEN {key} THEN {outcome}" for key, outcome in leaf) for leaf in leaves]
    matches = [f"CASE {x} {leaf} ELSE 0e0 END" for leaf in clauses]
    found = _bisect(x, [leaf[0][0] for leaf in leaves[1:]], matches or ["0e0"])
    if None not in outcomes:
        return found
    is_nan = f" OR {column} = {dialect.number(math.nan)}" if kind == "number" else ""
    return f"CASE WHEN {column} IS NULL{is_nan} THEN {outcomes[None]} ELSE {found} END"


def _forest(forest: Forest, features: list[str], dialect: Dialect) -> str:
    _require_room(sum(len(features[feature]) for feature in forest.features))
    splits = 2**forest.depth - 1

    def descend(tree: int, at: int) -> str:
        if at >= splits:
            return dialect.number(forest.leaves[tree * (splits + 1) + at - splits])
        left, right = descend(tree, 2 * at + 1), descend(tree, 2 * at + 2)
        split = tree * splits + at
        x, threshold = features[forest.features[split]], dialect.number(forest.thresholds[split])
        if left == right:
            return left
        if forest.gaps_right[split]:
            return f"CASE WHEN {x} <= {threshold} THEN {left} ELSE {right} END"
        return f"CASE WHEN -{x} < -{threshold} THEN {right} ELSE {left} END"  # false for NULL and NaN

    return _total([descend(tree, 0) for tree in range(len(forest.leaves) >> forest.depth)])


def _total(terms: list[str]) -> str:
    """A sum by halves, since parsers limit depth."""
    half = len(terms) // 2
    return f"({_total(terms[:half])} + {_total(terms[half:])})" if half else terms[0]
