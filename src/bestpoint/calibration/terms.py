"""Formulas that have a value for every past row as well as for new ones.

A step is written once, as NumPy code on terms. `values_of` runs that code on the past rows, and `formula_of`
turns the same code into what is saved. So what is tested cannot differ from what is served.
"""

from collections.abc import Callable, Sequence
from itertools import count
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from bestpoint.formula import Expr, Program, const, fold
from bestpoint.inputs import Floats, Ints
from bestpoint.parallel import blocks, map_blocks

_names = count()


class Refit(NamedTuple):
    """One fit of a step that cannot learn row by row.

    It may learn from the rows `train`, of which `sample` are enough for a few parameters, and it predicts the
    rows `served`. `fit` numbers the row-by-row fit that knew the same rows.
    """

    number: int
    fit: int
    train: Ints
    sample: Ints
    served: Ints


Rows = Ints | slice
Reader = Callable[[Rows, Refit | None], Any]


class Term(Expr):
    """A number that is `formula` for a new row, and `read(rows, None)` for past rows as they were served.

    `read(rows, refit)` is in hindsight: what that refit's parameters make of rows that it learns from.
    """

    __slots__ = ("formula", "read")

    def __init__(self, formula: Expr, read: Reader) -> None:
        super().__init__("variable", value=f"term {next(_names)}")
        self.formula, self.read = formula, read

    @classmethod
    def of(cls, formula: Expr, values: Floats, index: Ints | None = None) -> "Term":
        """Row i has `values[i]` or, with an `index`, `values[index[i]]`. Hindsight changes nothing."""
        return cls(formula, lambda rows, _: values[rows] if index is None else values.take(index[rows]))

    @property
    def values(self) -> Floats:
        """Of every past row, as it was served."""
        return self.read(slice(None), None)  # type: ignore[no-any-return]


def reader_of(exprs: Sequence[Expr]) -> Reader:
    """What reads all of these formulas at once, as `Term.read` reads one."""
    together, terms = Expr("call", tuple(exprs), lambda *lines: lines), list[Term]()
    fold(together, lambda branch, _: terms.append(branch) if isinstance(branch, Term) else None)
    program = Program(together)
    return lambda rows, refit: program(**{term.value: term.read(rows, refit) for term in terms})


def values_of(exprs: Sequence[Expr], rows: Ints | int, refit: Refit | None = None) -> Floats:
    """A line of values for each formula: on some `rows`, or on all of that many."""
    values = np.empty((len(exprs), rows if isinstance(rows, int) else len(rows)))
    read = reader_of(exprs)

    def fill(places: slice) -> None:
        for line, found in zip(
            values, read(places if isinstance(rows, int) else rows[places], refit), strict=True
        ):
            line[places] = found

    map_blocks(fill, blocks(values.shape[1], size=1 << 16))
    return values


def formulas_of(exprs: Sequence[Expr]) -> list[Expr]:
    """The formulas for new rows, without the parts that a parameter of 0 switches off."""

    def read(branch: Expr, args: list[Expr]) -> Expr:
        if isinstance(branch, Term):
            return branch.formula
        numbers = [arg.value if arg.op == "const" else None for arg in args]
        neutral = {"multiply": 1, "add": 0}.get(branch.op)
        if branch.op == "multiply" and 0 in numbers:
            return const(0)
        if neutral is not None and neutral in numbers:
            return args[1 - numbers.index(neutral)]
        if branch.op == "where" and all(arg.op == "const" for arg in args[0].args):
            return args[1] if Program(args[0])() else args[2]
        return branch if all(map(is_, args, branch.args)) else Expr(branch.op, tuple(args), branch.value)

    return [*fold(Expr("call", tuple(exprs)), read).args]


def formula_of(expr: Expr) -> Expr:
    return formulas_of([expr])[0]
