"""Cut rows into slices: by the size of the prediction, by group, and by time."""

import math
from dataclasses import dataclass

import numpy as np

from bestpoint.diagnostics.rows import Rows, spelled
from bestpoint.inputs import Ints, cross
from bestpoint.wording import number

SIZE_SLICES = 10
TIME_SLICES, ROWS_PER_STRETCH = 24, 10
ROWS_FOR_EDGES = 200_000
MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Slices:
    """Each row's slice, numbered from 0 up, and each slice's name. None is empty."""

    codes: Ints
    names: list[str]


def by_size(rows: Rows, most: int = SIZE_SLICES) -> Slices:
    """About equally many rows in each. Equal predictions stay together."""
    count = min(max(math.isqrt(len(rows)) // 2, 1), most)
    some = rows.thinned(ROWS_FOR_EDGES).p
    edges = np.unique(np.quantile(some, np.arange(1, count) / count, method="inverted_cdf"))
    codes = edges[edges < some.max()].searchsorted(rows.p)
    lows, highs = np.full(codes.max() + 1, np.inf), np.full(codes.max() + 1, -np.inf)
    np.minimum.at(lows, codes, rows.p)
    np.maximum.at(highs, codes, rows.p)
    for digits in range(3, 18):
        names = [_span(number(a, digits), number(b, digits)) for a, b in zip(lows, highs, strict=True)]
        if len(set(names)) == len(names):
            break
    return Slices(codes, names)


def by_group(rows: Rows, column: str) -> Slices:
    """In order of name, with numbers in order of value."""
    groups = rows.groups[column]
    codes, examples = cross([groups])
    names = [MISSING if name is None else name for name in spelled(groups, examples)]
    order = sorted(range(len(names)), key=lambda k: (names[k].isdigit() * len(names[k]), names[k]))
    return Slices(np.argsort(order)[codes], [names[k] for k in order])


def by_time(rows: Rows) -> Slices:
    """One slice for each period, or for each stretch of periods where they are many or nearly empty."""
    assert rows.periods is not None and rows.stamps is not None
    periods = int(rows.periods.max()) + 1
    length = -(-periods // min(max(len(rows) // ROWS_PER_STRETCH, 1), TIME_SLICES))
    examples = np.empty(periods, dtype=np.intp)
    examples[rows.periods] = np.arange(len(rows))
    firsts = np.arange(0, periods, length)
    lasts = np.minimum(firsts + length, periods) - 1
    ends = (spelled(rows.stamps, examples[end]) for end in (firsts, lasts))
    return Slices(rows.periods // length, [_span(str(a), str(b)) for a, b in zip(*ends, strict=True)])


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"
