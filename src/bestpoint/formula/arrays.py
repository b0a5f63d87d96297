"""Read a formula with NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bestpoint.formula.tree import ARITY, BINARY, UNARY, Expr, fold

ARITHMETIC = {np.square, *(getattr(np, op) for op in UNARY + BINARY)}
WORTH_REUSING = 4096


class Program:
    """A formula as a flat list of NumPy calls, in which repeated parts are computed once.

    Both sides of a `where` are computed, so floating-point warnings are off: callers check the result.
    """

    def __init__(self, expr: Expr) -> None:
        self._slots: list[Any] = []
        self._inputs: dict[str, int] = {}
        self._seen: dict[Any, int] = {}
        self._calls: list[tuple[Callable[..., Any], list[int], int]] = []
        self._result = fold(expr, self._place)
        last_use = {arg: slot for _, args, slot in self._calls for arg in args}
        scratch = {slot for call, _, slot in self._calls if call in ARITHMETIC}
        self._steps = []
        for call, args, slot in self._calls:
            spent = [arg for arg in args if last_use[arg] == slot]
            spare = next((arg for arg in spent if arg in scratch and call in ARITHMETIC), None)
            self._steps.append((call, args, slot, spent, spare))

    def _place(self, expr: Expr, args: list[int]) -> int:
        key = (expr.op, expr.value, *args)
        if key not in self._seen:
            self._seen[key] = slot = len(self._slots)
            self._slots.append(expr.value if expr.op == "const" else None)
            if expr.op == "variable":
                self._inputs[expr.value] = slot
            elif expr.op == "power" and self._slots[args[1]] == 2:
                self._calls.append((np.square, args[:1], slot))
            elif expr.op == "where" and [self._slots[arg] for arg in args[1:]] == [1, 0]:
                self._calls.append((_as_number, args[:1], slot))
            elif expr.op != "const":
                self._calls.append((getattr(np, expr.op) if expr.op in ARITY else expr.value, args, slot))
        return self._seen[key]

    @np.errstate(all="ignore")
    def __call__(self, /, **values: Any) -> Any:
        slots = self._slots.copy()
        for name, slot in self._inputs.items():
            slots[slot] = values[name]
        for call, args, slot, spent, spare in self._steps:
            operands = [slots[arg] for arg in args]
            if spare is not None and slots[spare].size >= WORTH_REUSING and _fits(slots[spare], operands):
                slots[slot] = call(*operands, out=slots[spare])
            else:
                slots[slot] = call(*operands)
            for arg in spent:
                slots[arg] = None
        return slots[self._result]


def _as_number(condition: Any) -> Any:
    """A cast, unlike `where`, has no branch to mispredict."""
    return condition.astype(np.float64)


def _fits(spare: Any, operands: list[Any]) -> bool:
    """Whether a finished step's array, which is still in cache, can take the next one's result."""
    return spare.dtype == np.float64 and all(
        getattr(operand, "shape", ()) in ((), spare.shape) for operand in operands
    )
