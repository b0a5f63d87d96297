"""Work through long arrays in cache-sized blocks, on several cores."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

BLOCK = 1 << 17  # rows; in smaller blocks, threads spend their time handing over the interpreter lock
MOST_THREADS = 4  # past this, memory and the interpreter lock set the pace
T = TypeVar("T")
R = TypeVar("R")

# Once it has freed one larger array, glibc keeps freed blocks for reuse instead of mapping them afresh.
np.empty(6 * BLOCK)


def blocks(stop: int, start: int = 0, size: int = BLOCK) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def map_blocks(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` on each item, in order. The threads last for one call, which keeps `fork` safe."""
    if len(items) < 4:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    shares = blocks(len(items), size=-(-len(items) // min(os.cpu_count() or 1, MOST_THREADS)))

    def run(share: slice) -> list[R]:
        return [work(item) for item in items[share]]

    with ThreadPoolExecutor(len(shares)) as pool:
        others = pool.map(run, shares[1:])
        return run(shares[0]) + [result for share in others for result in share]
