"""Numbers and tables as a reader wants to see them."""

import math
import unicodedata
from collections.abc import Sequence


def number(value: float, digits: int = 3) -> str:
    """`digits` significant figures, with no exponent in the everyday range."""
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float) -> str:
    """A share with one decimal at most: 0.142 reads 14% and 0.031 reads 3.1%."""
    return f"{share:,.0%}" if abs(share) >= 0.095 or share == 0 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 60) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f'"{name[:60]}"' for name in names[:most]) + more


def free_name(name: str, taken: set[str]) -> str:
    """`name`, or `name_2` and so on: the first that is not among the case-folded names `taken`."""
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(free for free in (name, *numbered) if free.casefold() not in taken)


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], *, text_columns: int = 1) -> str:
    """A plain table. The first `text_columns` are aligned left, and the others right."""
    lines = [header, *rows]
    widths = [max(text_width(line[i]) for line in lines) for i in range(len(header))]

    def padded(i: int, cell: str) -> str:
        padding = " " * (widths[i] - text_width(cell))
        return cell + padding if i < text_columns else padding + cell

    return "\n".join("  ".join(padded(i, cell) for i, cell in enumerate(line)).rstrip() for line in lines)


def text_width(text: str) -> int:
    """In a terminal's columns, of which a Japanese letter takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
