"""Cut rows into the slices that a table shows: by the size of the prediction, by group, and by period."""

import math
from dataclasses import dataclass

import numpy as np

from bestpoint.inputs import Floats, Ints, Labels, cross
from bestpoint.observations import Observations, sample_indices
from bestpoint.validation import Validation
from bestpoint.wording import number

SIZE_SLICES = 10
ROWS_FOR_EDGES = 200_000
MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Slices:
    """Each row's slice, numbered from 0 up, and each slice's name. No slice is empty."""

    codes: Ints
    names: list[str]

    def sums(self, values: Floats | None) -> Floats:
        """The sum of `values` in each slice, or the number of rows for None."""
        return np.bincount(self.codes, values, len(self.names))  # type: ignore[return-value]


def by_size(predictions: Floats, most: int = SIZE_SLICES) -> Slices:
    """About equally many rows in each. Equal predictions stay together."""
    count = min(max(math.isqrt(len(predictions)) // 2, 1), most)
    some = predictions[sample_indices(len(predictions), ROWS_FOR_EDGES)]
    edges = np.unique(np.quantile(some, np.arange(1, count) / count, method="inverted_cdf"))
    codes = edges[edges < some.max()].searchsorted(predictions)
    lows, highs = np.full(codes.max() + 1, np.inf), np.full(codes.max() + 1, -np.inf)
    np.minimum.at(lows, codes, predictions)
    np.maximum.at(highs, codes, predictions)
    for digits in range(3, 18):
        names = [_span(number(a, digits), number(b, digits)) for a, b in zip(lows, highs, strict=True)]
        if len(set(names)) == len(names):
            break
    return Slices(codes, names)


def by_group(groups: Labels) -> Slices:
    """In order of name, with numbers in order of value."""
    codes, examples = cross([groups])
    names = [MISSING if name is None else name for name in label_texts(groups, examples)]
    order = sorted(range(len(names)), key=lambda k: (names[k].isdigit() * len(names[k]), names[k]))
    return Slices(np.argsort(order)[codes], [names[k] for k in order])


def by_period(validation: Validation, most: int) -> tuple[Slices, list[str], Ints]:
    """A slice for each period or, past `most`, for each run of periods.

    Also returns the label of each slice's first period, and its number of periods.
    """
    rows, periods = validation.rows, validation.periods
    assert periods is not None
    count = int(periods.max()) + 1
    length = -(-count // most)
    examples = np.empty(count, dtype=np.intp)
    examples[periods] = np.arange(len(rows))
    firsts = np.arange(0, count, length)
    stops = np.minimum(firsts + length, count)
    starts, ends = rows.time_labels(examples[firsts]), rows.time_labels(examples[stops - 1])
    return (
        Slices(np.floor_divide(periods, length, dtype=np.intp), list(map(_span, starts, ends))),
        starts,
        stops - firsts,
    )


def label_texts(column: Labels, rows: Ints) -> list[str | None]:
    """The text of a few rows, without spelling out the whole column."""
    return Labels(np.arange(len(rows)), [column.values[code] for code in column.codes[rows]]).texts


def group_columns(rows: Observations, chosen: Ints, beside: tuple[str, ...]) -> dict[str, list[str | None]]:
    """The groups of a few rows, as columns. A name that is among those `beside` them gains an underscore."""
    return {
        name + "_" * (name in beside): label_texts(column, chosen) for name, column in rows.groups.items()
    }


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"
