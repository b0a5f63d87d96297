"""Put rows in an order that depends on their content alone, so that shuffling them changes no result."""

from collections.abc import Iterator

import numpy as np

from bestpoint.inputs import Floats, Ints, Labels
from bestpoint.kernels.scans import regroup
from bestpoint.observations.table import Observations


def sort_rows(rows: Observations, first: Ints | None = None) -> Ints:
    """By the codes `first`, and then by one column after another until no different rows are tied."""
    order, tied = np.arange(len(rows)), np.arange(len(rows))
    runs = np.zeros(len(rows), dtype=np.intp) if first is None else first
    for column in _columns(rows):
        values = np.nan_to_num(column[order[tied]], nan=np.inf)
        by = values.argsort()
        by = regroup(by, runs, np.append(0, np.bincount(runs).cumsum())) if runs.any() else by
        order[tied], values, runs = order[tied][by], values[by], runs[by]
        is_new = np.append(True, (values[1:] != values[:-1]) | (runs[1:] != runs[:-1]))
        is_tied = ~(is_new & np.append(is_new[1:], True))
        if not is_tied.any():
            break
        tied, runs = tied[is_tied], is_new[is_tied].cumsum() - 1
    return order


def _columns(rows: Observations) -> Iterator[Floats]:
    """Actuals come late, so that changing one seldom moves its row."""
    others: list[Floats | Labels] = [
        *rows.groups.values(),
        *([rows.issued.values] if rows.issued else []),
        rows.y,
        rows.w,
    ]
    for column in (*rows.predictions.values(), *others, *rows.parameters.values(), *rows.features.values()):
        if isinstance(column, Labels):
            texts = np.array([f"{text is None:d}{text}" for text in column.texts], dtype=object)
            column = texts.argsort().argsort().astype(float)[column.codes]
        yield column
