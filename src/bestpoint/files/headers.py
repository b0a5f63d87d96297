"""Find the header row, and the columns in it."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bestpoint.errors import InputError
from bestpoint.header_words import folded, matching_names, plain_name
from bestpoint.wording import listed

HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class Wanted:
    """A column that a command needs: the one called `name`, or else the one with an `obvious` header."""

    option: str
    name: str | None = None
    obvious: Sequence[str] = ()  # patterns for a plain header, the surest first

    def positions(self, header: Sequence[str]) -> list[int]:
        if self.name is not None:
            for spelling in (str, folded, plain_name):
                key = spelling(self.name)
                if key and (found := [i for i, cell in enumerate(header) if spelling(cell) == key]):
                    return found
            return []
        return matching_names(header, self.obvious)

    def rivals(self, header: Sequence[str]) -> list[str]:
        """Every name that fits any of the `obvious` patterns."""
        found = {position for pattern in self.obvious for position in matching_names(header, [pattern])}
        return [header[position] for position in sorted(found)]

    def position(self, file: str, header: Sequence[str]) -> int:
        names = column_names(header)
        found = self.positions(header) or self.positions(names)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{file}: {self.option or self.name} could mean {listed([names[i] for i in found])}. "
                + (f"Choose with {self.option} COLUMN." if self.name is None else "Rename one of them.")
            )
        if self.name is None:
            problem = f"no column is clearly the one for {self.option}. Name it with {self.option} COLUMN."
        else:
            close = difflib.get_close_matches(self.name, names, n=1)
            problem = f'there is no column "{self.name}"{self.option and " for "}{self.option}.'
            problem += f' Did you mean "{close[0]}"?' if close else ""
        raise InputError(f"{file}: {problem} The columns are {listed(names)}.")


def is_obvious(names: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether any of the headers `names` fits one of the patterns."""
    return bool(matching_names(names, patterns))


def count_wanted(row: Sequence[str], wanted: Sequence[Wanted]) -> int:
    return sum(bool(column.positions(row)) for column in wanted)


def header_position(file: str, rows: Sequence[Sequence[str]], wanted: Sequence[Wanted]) -> int:
    """The first row with the most wanted names. Among equals, a title loses by filling few cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_WITHIN]]
    widest = max(filled, default=0)
    if not widest:
        raise InputError(f"{file} is empty.")
    uses = Counter(cell for row in rows[:HEADER_WITHIN] for cell in set(row))
    best, best_rank = 0, (-1, False)
    for position, count in enumerate(filled):
        found = count_wanted(rows[position], wanted)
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
