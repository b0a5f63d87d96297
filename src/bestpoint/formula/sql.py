"""Read a formula as one SQL expression that has NumPy's values, infinities and NaN included."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bestpoint.errors import StorageError
from bestpoint.formula.dialects import Dialect
from bestpoint.formula.sql_labels import ColumnType, Comparison, compare_labels
from bestpoint.formula.sql_steps import Chain
from bestpoint.formula.tables import Forest, Interp, Lookup
from bestpoint.formula.tree import COMPARISONS, Expr, fold, variables
from bestpoint.inputs import Floats

KEYS_IN_A_ROW = 16  # more are halved first, so that a row's cost grows with the logarithm of their count
MOST_REPEATED = 4000  # characters; a branch whose copies would take more is computed once, in a step
SHORTEST_STEP = 80  # characters; less is as quickly computed again
DEEPEST = 60  # levels in one step, since parsers limit depth

TEMPLATES = {
    "negative": "(-{0})",
    "absolute": "ABS({0})",
    "sign": "SIGN({0})",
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
NAN_TEMPLATES = {
    "sign": "CASE WHEN {0} = {nan} THEN {nan} ELSE SIGN({0}) END",
    "minimum": "(-GREATEST(-{0}, -{1}))",
    **{op: f"({TEMPLATES[op]} AND {{1}} <> {{nan}})" for op in COMPARISONS},
}
# These need no guard where their last operand is known to be positive.
POSITIVE_TEMPLATES = {"sqrt": "SQRT({0})", "log": "LN({0})", "divide": "({0} / {1})"}
PARTIAL = ("sqrt", "log", "log1p", "divide", "power", "median")


class Term(NamedTuple):
    text: str
    can_be_nan: bool
    least: float
    depth: int
    fields: frozenset[int]  # those of the chain that the text reads


def to_sql(expr: Expr, dialect: Dialect, types: Mapping[str, ColumnType] | None = None) -> str:
    """`expr` over the columns that its variables name. `types` tells what the columns hold, if known."""
    known, copies, chain = types or {}, _count_copies(expr), Chain(dialect, variables(expr))
    constants = {"nan": dialect.number(math.nan), "inf": dialect.number(math.inf)}

    def spell(branch: Expr, args: list[Term]) -> str:
        texts = [arg.text for arg in args]
        match branch.op:
            case "variable" if branch.value in known and known[branch.value].kind == "date":
                return f"({dialect.microseconds.format(dialect.name(branch.value))} / 864e8)"
            case "variable":
                return f"CAST({dialect.name(branch.value)} AS {dialect.double})"
            case "const":
                return dialect.number(branch.value)
            case "interp":
                return _interp(branch.value, texts[0], dialect)
            case "element":
                return _element(branch.value.values, texts[0], dialect)
            case "median":
                return dialect.median.format(items=", ".join(texts), **constants)
            case "lookup":
                return _lookup(branch.value, [arg.value for arg in branch.args], known, dialect)
            case "forest" if dialect.holds_trees:
                return _forest(branch.value, texts, dialect)
            case "forest":
                raise StorageError("Spark's SQL cannot hold the boosted trees that read the features.")
            case "call":
                raise StorageError("SQL cannot hold a Python function. Write it as a formula in y and c.")
            case op if op in POSITIVE_TEMPLATES and args[-1].least > 0:
                return POSITIVE_TEMPLATES[op].format(*texts)
            case op if op in NAN_TEMPLATES and any(arg.can_be_nan for arg in args):
                return NAN_TEMPLATES[op].format(*texts, **constants)
        return TEMPLATES[branch.op].format(*texts, **constants)

    def read(branch: Expr, args: list[Term]) -> Term:
        text = spell(branch, args)
        _require_room(len(text), dialect)
        partial = branch.op in PARTIAL and not (branch.op in POSITIVE_TEMPLATES and args[-1].least > 0)
        depth = 1 + max((arg.depth for arg in args), default=0)
        fields = frozenset[int]().union(*(arg.fields for arg in args))
        is_costly = len(text) > SHORTEST_STEP and len(text) * (copies[id(branch)] - 1) > MOST_REPEATED
        if branch.args and (is_costly or depth > DEEPEST):
            field = chain.add(text, fields)
            text, depth, fields = chain.reference(field), 1, frozenset([field])
        return Term(text, partial or any(arg.can_be_nan for arg in args), _least(branch, args), depth, fields)

    result = fold(expr, read)
    text = chain.finish(result.text, result.fields)
    _require_room(len(text), dialect)
    return text


def _count_copies(expr: Expr) -> Counter[int]:
    """About how often the nodes that read each branch write it out, by the branch's id."""
    copies: Counter[int] = Counter()

    def read(branch: Expr, _: list[None]) -> None:
        for index, arg in enumerate(branch.args):
            if branch.op in TEMPLATES:
                copies[id(arg)] += TEMPLATES[branch.op].count(f"{{{index}}}")
            elif branch.op in ("element", "median"):
                copies[id(arg)] += 1
            elif branch.op == "interp":
                copies[id(arg)] += 2 * len(branch.value.xs)
            elif branch.op == "forest":
                copies[id(arg)] += len(branch.value.values)

    fold(expr, read)
    return copies


def _least(branch: Expr, args: list[Term]) -> float:
    """A bound below the value, where one is plain to see."""
    bounds = [arg.least for arg in args]
    match branch.op:
        case "const":
            return float(branch.value)
        case "absolute":
            return 0.0
        case "maximum":
            return max(bounds)
        case "add":
            return sum(bounds)
    return -math.inf


def _require_room(length: int, dialect: Dialect) -> None:
    if length > dialect.longest:
        raise StorageError(f"SQL cannot hold this formula: it would run past {dialect.longest:,} characters.")


def _bisect(x: str, bounds: Sequence[str], outcomes: Sequence[str]) -> str:
    """The outcome that follows the last of the rising `bounds` that x has reached."""
    if not bounds:
        return outcomes[0]
    half = len(bounds) // 2
    below = _bisect(x, bounds[:half], outcomes[: half + 1])
    above = _bisect(x, bounds[half + 1 :], outcomes[half + 1 :])
    return f"CASE WHEN {x} < {bounds[half]} THEN {below} ELSE {above} END"


def _interp(curve: Interp, x: str, dialect: Dialect) -> str:
    if curve.is_indexed and len(curve.xs) > KEYS_IN_A_ROW:
        return _interp_by_index(curve, x, dialect)
    _require_room(len(curve.xs) * len(x), dialect)
    xs, ys = ([dialect.number(value) for value in column] for column in (curve.xs, curve.ys))
    rises, runs = curve.ys[1:] - curve.ys[:-1], curve.xs[1:] - curve.xs[:-1]
    lines = [
        f"{y} + ({x} - {start}) / {dialect.number(run)} * {dialect.number(rise)}" if rise else y
        for start, y, rise, run in zip(xs, ys, rises, runs, strict=False)
    ]
    return _bisect(x, xs, [ys[0], *lines, ys[-1]])


def _interp_by_index(curve: Interp, x: str, dialect: Dialect) -> str:
    inside = f"LEAST(GREATEST({x}, 0), {len(curve.xs) - 1})"
    y, rise = (_element(column, x, dialect) for column in (curve.ys, np.diff(curve.ys, append=curve.ys[-1])))
    return f"({y} + ({inside} - FLOOR({inside})) * {rise})"


def _element(values: Floats, position: str, dialect: Dialect) -> str:
    at = f"CAST(FLOOR(LEAST(GREATEST({position}, 0), {len(values) - 1})) AS INTEGER) + 1"
    return dialect.element.format(items=", ".join(map(dialect.number, values.tolist())), at=at)


def _lookup(table: Lookup, names: list[str], types: Mapping[str, ColumnType], dialect: Dialect) -> str:
    comparisons = [
        compare_labels(known, name, types.get(name), dialect)
        for known, name in zip(table.known, names, strict=True)
    ]

    def level(depth: int, rows: Sequence[int]) -> str:
        if depth == len(names):
            return dialect.number(table.values[rows[0]])
        by_key: dict[str | None, list[int]] = {}
        for row in rows:
            by_key.setdefault(table.keys[depth][row], []).append(row)
        outcomes = {key: level(depth + 1, members) for key, members in by_key.items()}
        return _choose(comparisons[depth], outcomes)

    return level(0, table.values.nonzero()[0].tolist())


def _choose(comparison: Comparison, outcomes: dict[str | None, str]) -> str:
    """The outcome for a column's label, or 0."""
    x = comparison.operand
    cases = sorted(
        (rank, literal, outcome)
        for key, outcome in outcomes.items()
        for rank, literal in comparison.literals.get(key, ())
    )
    leaves = [cases[first : first + KEYS_IN_A_ROW] for first in range(0, len(cases), KEYS_IN_A_ROW)]
    clauses = [" ".join(f"WHEN {literal} THEN {outcome}" for _, literal, outcome in leaf) for leaf in leaves]
    matches = [f"CASE {x} {leaf} ELSE 0e0 END" for leaf in clauses]
    found = _bisect(x, [leaf[0][1] for leaf in leaves[1:]], matches or ["0e0"])
    exceptions = [f"WHEN {comparison.is_unreadable} THEN 0e0"] if comparison.is_unreadable else []
    if None in outcomes:
        exceptions.append(f"WHEN {comparison.is_missing} THEN {outcomes[None]}")
    return f"CASE {' '.join(exceptions)} ELSE {found} END" if exceptions else found


def _forest(forest: Forest, features: list[str], dialect: Dialect) -> str:
    def descend(at: int, steps: int) -> str:
        left, right = forest.children[2 * at : 2 * at + 2]
        value = dialect.number(forest.values[at])
        if not steps or left == right == at:
            return value
        x, below, above = features[forest.features[at]], descend(left, steps - 1), descend(right, steps - 1)
        _require_room(len(below) + len(above), dialect)
        if forest.gaps_right[at]:
            return f"CASE WHEN {x} <= {value} THEN {below} ELSE {above} END"
        return f"CASE WHEN -{x} < -{value} THEN {above} ELSE {below} END"  # false for NULL and NaN

    return _total([descend(root, forest.depth) for root in forest.roots])


def _total(terms: list[str]) -> str:
    """A sum by halves, since parsers limit depth."""
    half = len(terms) // 2
    return f"({_total(terms[:half])} + {_total(terms[half:])})" if half else terms[0]
