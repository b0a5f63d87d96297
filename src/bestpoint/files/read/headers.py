"""Find the header row, and name its columns."""

import re
from collections import Counter
from collections.abc import Sequence

from bestpoint.errors import InputError
from bestpoint.roles import Wanted

HEADER_WITHIN = 100  # rows


def count_wanted(row: Sequence[str], wanted: Sequence[Wanted]) -> int:
    """How many of the `wanted` columns the row names. A cell that has the words for two names one."""
    found = [positions for column in wanted if (positions := column.positions(row))]
    return min(len(found), len(set().union(*found)))


def header_position(file: str, rows: Sequence[Sequence[str]], wanted: Sequence[Wanted]) -> int:
    """The first row with the most wanted names. Among equals, a title loses by filling few cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_WITHIN]]
    widest = max(filled, default=0)
    if not widest:
        raise InputError(f"{file} is empty.")
    uses = Counter(cell for row in rows[:HEADER_WITHIN] for cell in set(row))
    best, best_rank = 0, (-1, False)
    for position, count in enumerate(filled):
        found = count_wanted(rows[position], wanted) if count > 1 or widest == 1 else 0
        if 0 < found < len(wanted):  # a name that recurs, as a key figure's does, stands in a row of data
            found = count_wanted([cell for cell in rows[position] if uses[cell] == 1], wanted)
        rank = (found, 2 * count > widest)
        if rank > best_rank:
            best, best_rank = position, rank
        if rank == (len(wanted), True):
            break
    return best


def column_names(header: Sequence[str]) -> list[str]:
    """One distinct name for each header cell."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        name = cell.strip()
        if re.fullmatch(r"|\*|\^.*\$", name):  # Polars would take the last two for patterns
            name = f"column {number}"
        while name in names:
            name += f" (column {number})"
        names[name] = None
    return list(names)
