"""Read a formula with NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bestpoint.formula.tree import ARITY, Expr, fold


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
        self._steps = [
            (call, args, slot, [arg for arg in args if last_use[arg] == slot])
            for call, args, slot in self._calls
        ]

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
                self._calls.append((np.float64, args[:1], slot))  # a cast has no branch to mispredict
            elif expr.op != "const":
                self._calls.append((getattr(np, expr.op) if expr.op in ARITY else expr.value, args, slot))
        return self._seen[key]

    @np.errstate(all="ignore")
    def __call__(self, /, **values: Any) -> Any:
        slots = self._slots.copy()
        for name, slot in self._inputs.items():
            slots[slot] = values[name]
        for call, args, slot, spent in self._steps:
            slots[slot] = call(*[slots[arg] for arg in args])
            for arg in spent:
                slots[arg] = None  # its memory, still in cache, serves the next step
        return slots[self._result]
