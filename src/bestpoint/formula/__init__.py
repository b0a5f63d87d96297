"""A small expression tree. Losses and calibrators are written in it once, and each backend reads it."""

from bestpoint.formula.arrays import Program
from bestpoint.formula.tree import (
    C,
    Expr,
    Y,
    const,
    exp,
    fold,
    log,
    maximum,
    minimum,
    node,
    substitute,
    variable,
    where,
)

__all__ = [
    "C",
    "Expr",
    "Program",
    "Y",
    "const",
    "exp",
    "fold",
    "log",
    "maximum",
    "minimum",
    "node",
    "substitute",
    "variable",
    "where",
]
