"""Numbers as a reader wants to see them."""

import math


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
