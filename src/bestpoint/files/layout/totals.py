"""Rows that add up other rows, and would be counted twice. Arithmetic finds them in any language."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bestpoint import roles
from bestpoint.files.read.table import SHEET_ROWS
from bestpoint.inputs import Floats, Ints
from bestpoint.roles import matching_names

MOST_ROUNDING = 0.02  # the share by which a total that was rounded for display may miss its rows' sum
SURE_ADDITIONS = 4  # fewer may come out right by chance, as 10 + 20 = 30 does
MOST_TOTAL_LABELS = 3  # such as a subtotal, a total and a grand total
LONGEST_AFTER_TWINS = 4096  # rows to search before two equal rows are taken for one row and its total


class Run(NamedTuple):
    """The rows from `start` on, which the row at `total` adds up."""

    start: int
    total: int


def total_rows(labels: pl.DataFrame, numbers: pl.DataFrame, within: Sequence[str] = ()) -> Ints:
    """The positions of the totals, subtotals and averages among the rows of `numbers`.

    `labels` holds the other columns. Each value of those in `within`, such as a month, may have totals.
    """
    rows = numbers.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true().to_numpy()
    if len(rows) < 3:
        return np.zeros(0, dtype=np.intp)
    if len(rows) < len(numbers):
        labels, numbers = labels[rows] if labels.width else labels, numbers[rows]
    table = Sums(labels, numbers.fill_null(0).to_numpy())
    orders, is_total = [np.arange(len(rows))], np.zeros(len(rows), dtype=bool)
    if len(rows) <= SHEET_ROWS:  # a longer table was not laid out by hand
        if within:
            orders.append(labels.select(pl.arg_sort_by(within, maintain_order=True)).to_series().to_numpy())
        for column in labels:
            is_total[table.label_that_sums_the_rest(column)] = True
    for order in orders:
        # Totals stand below their rows or above them, and the grand total may stand at the other end.
        ways = (table.totals_below(way, first) for way in (order, order[::-1]) for first in (0, 1))
        is_total[max(ways, key=len)] = True
    rest = np.flatnonzero(~is_total)
    for end, others in ((rest[0], rest[1:]), (rest[-1], rest[:-1])) if len(rest) > 3 else ():
        is_total[end] = table.sums_up(end, others)
    for column in labels if len(rows) <= SHEET_ROWS else ():
        is_total[table.large_labels_called_total(column)] = True
    return rows[is_total].astype(np.intp)


class Sums:
    """A table's numbers, with 0 for a blank. `sizes` sums each row, so that a search reads one column."""

    def __init__(self, labels: pl.DataFrame, values: Floats) -> None:
        self.labels, self.values, self.sizes = labels, values, values.sum(axis=1)
        self.largest = max(self.sizes.max(), -self.sizes.min())
        shown = values[:: max(1, len(values) // 1000)]
        self.last_digit = np.zeros(values.shape[1])
        for decimals in (2, 1, 0):
            self.last_digit[(shown.round(decimals) == shown).all(axis=0)] = 10.0**-decimals

    def totals_below(self, order: Ints, first: int) -> Ints:
        """The totals of an unbroken chain of runs that starts at `first` and covers most of the table."""
        runs: list[Run] = []
        higher: list[int] = []
        open_sums: list[Floats] = []  # of the subtotals that no higher total has added up yet
        start = first
        while start < len(order):
            row = self.values[order[start]]
            if count := self._last_sums_in(row, open_sums):
                higher.append(start)
                del open_sums[-count:]
            elif (total := self._end_of_run(order, start)) is not None:
                runs.append(Run(start, total))
                start = total
            else:
                break
            open_sums.append(self.values[order[start]])
            start += 1
        groups = [(order[run.total], self._nonzero(order[run.start : run.total])) for run in runs]
        if 2 * (start - first) < len(order) or not self._is_no_chance(groups, start == len(order)):
            return order[:0]
        if first and self._last_sums_in(self.values[order[0]], open_sums):
            higher.append(0)
        return order[[run.total for run in runs] + higher]

    def label_that_sums_the_rest(self, column: pl.Series) -> Ints:
        """The rows of a label such as "Result", wherever they stand, if they hold as much as all others."""
        codes = column.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        sizes = np.bincount(codes, self.sizes)
        is_top = codes == abs(sizes).argmax()
        top, rest = self.values[is_top].sum(axis=0), self.values[~is_top].sum(axis=0)
        if not top.any() or not np.allclose(top, rest, rtol=1e-9, atol=0):
            return codes[:0]
        others = self._nonzero(np.flatnonzero(~is_top))
        one_of_each = others[np.unique(codes[others], return_index=True)[1]]
        return np.flatnonzero(is_top & self._is_no_chance([(int(is_top.argmax()), one_of_each)], True))

    def large_labels_called_total(self, column: pl.Series) -> Ints:
        """The rows of a plain "Total" that outweighs every other label: its sum may be stale or filtered."""
        sizes = pl.DataFrame({"label": column, "size": abs(self.sizes)}).drop_nulls().group_by("label").sum()
        largest = sizes.top_k(MOST_TOTAL_LABELS + 1, by="size").sort("size", "label", descending=True)[
            "label"
        ]
        called = matching_names(largest.to_list(), roles.TOTAL)
        count = sum(position == rank for rank, position in enumerate(called))
        if not count or len(sizes) < count + 2:
            return np.zeros(0, dtype=np.intp)
        return column.is_in(largest[:count].to_list()).arg_true().to_numpy().astype(np.intp)

    def sums_up(self, row: int, others: Ints) -> bool:
        """Whether a first or last row, labelled unlike the `others`, is their mean or an imperfect total."""
        sample = others[:: max(1, len(others) // 1000)]
        if not self._stands_out(row, sample):
            return False
        own, values = self.values[row], self.values[others]
        sums = values.sum(axis=0)
        if len(own) > 1 and self._agree(own, sums / len(others), 0) and np.ptp(values, axis=0).all():
            return True
        lacks_label = any(column[int(row)] is None and column.null_count() == 1 for column in self.labels)
        is_largest = (own > values.max(axis=0))[own != 0].all() and own.any()
        has_one_sum = np.isclose(own, sums, rtol=1e-9)[own != 0].any()
        is_near_sums = (own >= sums / 2)[own != 0].all() and len(others) > SURE_ADDITIONS
        return bool(is_largest and is_near_sums and (lacks_label or has_one_sum))

    def _end_of_run(self, order: Ints, start: int) -> int | None:
        """The first row that adds up several from `start` on; or else the next, if it repeats that one."""
        pair = self.values[order[start : start + 2]]
        are_twins = len(pair) == 2 and (pair[0] == pair[1]).all()
        for end in self._likely_ends(
            order[: start + LONGEST_AFTER_TWINS] if are_twins and start > 1 else order, start
        ):
            rows = self._nonzero(order[start:end])
            if len(rows) > 1 and self._agree(
                self.values[order[end]], self.values[rows].sum(axis=0), len(rows)
            ):
                return end
        return start + 1 if are_twins else None

    def _likely_ends(self, order: Ints, start: int) -> Iterator[int]:
        """The rows whose size is about that of all the rows since `start`, read in ever longer stretches."""
        before, length = 0.0, 64
        while start < len(order) and abs(before) <= 2 * self.largest:
            sizes = self.sizes[order[start : start + length]]
            running = before + sizes.cumsum()
            is_near = abs(running - 2 * sizes) < MOST_ROUNDING * abs(sizes)
            yield from (start + np.flatnonzero(is_near)).tolist()
            before, start, length = running[-1], start + length, 4 * length

    def _last_sums_in(self, row: Floats, sums: Sequence[Floats]) -> int:
        """How many of the last `sums` add up to `row`, or 0."""
        running = np.zeros_like(row)
        for count, last in enumerate(reversed(sums), start=1):
            running += last
            if row.any() and self._agree(row, running, count):
                return count
            if abs(running).sum() >= abs(row).sum():
                break
        return 0

    def _agree(self, total: Floats, added: Floats, count: int) -> bool:
        rounding = np.minimum(self.last_digit * np.sqrt(count + 1), MOST_ROUNDING * abs(total))
        return bool((abs(total - added) <= rounding + 1e-9 * abs(total)).all())

    def _nonzero(self, rows: Ints) -> Ints:
        return rows[self.values[rows].any(axis=1)]

    def _is_no_chance(self, groups: Sequence[tuple[int, Ints]], is_whole: bool) -> bool:
        """Whether these totals need many additions, or cover the whole table and are labelled unlike it."""
        groups = [(total, rows) for total, rows in groups if len(rows) > 1][:SURE_ADDITIONS]
        if not groups:
            return False
        # A column that is a multiple of another proves nothing more.
        columns = min(2, np.linalg.matrix_rank(self.values[groups[0][1][:50]], rtol=1e-6))
        additions = columns * sum(len(rows) - 1 for _, rows in groups)
        return additions >= SURE_ADDITIONS or (is_whole and any(self._stands_out(*group) for group in groups))

    def _stands_out(self, total: int, rows: Ints) -> bool:
        """Whether one of a row's labels has a shape that none of `rows` has."""
        shapes = ([_shape(label) for label in column.gather([total, *rows])] for column in self.labels)
        return any(own not in others for own, *others in shapes)


def _shape(label: str | None) -> int:
    """A text's length, which is 0 if it is missing. All numbers have one shape."""
    return -1 if re.fullmatch(r"[-+.,e0-9]*[0-9]", label or "") else len(label or "")
