"""Compile a loop only once that pays."""

import sys
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

# Starting Numba takes half a second, in which Python gets through about this many steps.
INTERPRETED_IN_ALL = 500_000
INTERPRETED_AT_ONCE = 15_000


def _largest(*args: Any) -> int:
    return max(getattr(arg, "size", 0) for arg in args)


class kernel(Generic[P, R]):
    """A loop that Python runs while the work is small, and Numba from then on. `steps` counts a call's work.

    Kernels are serial and release the interpreter lock: Numba's own threading is unsafe under either
    threads or fork, whichever layer is installed.
    """

    def __init__(self, loop: Callable[P, R], steps: Callable[..., int] = _largest) -> None:
        self.loop, self._steps = loop, steps
        self.__doc__ = loop.__doc__
        self._compiled: Callable[P, R] | None = None
        self._interpreted = 0

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._compiled is None:
            size = self._steps(*args)
            self._interpreted += size
            budget = INTERPRETED_AT_ONCE if "numba" in sys.modules else INTERPRETED_IN_ALL
            if size <= INTERPRETED_AT_ONCE and self._interpreted <= budget:
                with np.errstate(all="ignore"):
                    return self.loop(*args, **kwargs)
            self._compiled = self.compile()
        return self._compiled(*map(_one_layout, args), **kwargs)

    def compile(self) -> Any:
        import numba

        try:
            return numba.njit(self.loop, cache=True, nogil=True, error_model="numpy")
        except RuntimeError:  # no folder is writable, so every process compiles for itself
            return numba.njit(self.loop, nogil=True, error_model="numpy")


def _one_layout(arg: Any) -> Any:
    """Numba compiles afresh for strided and for read-only arrays. Kernels only read, so pass one kind."""
    if not isinstance(arg, np.ndarray):
        return arg
    view = np.ascontiguousarray(arg).view()
    view.flags.writeable = False
    return view
