"""What a person can say about a file when the file itself does not settle it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # day-first, month-first, year-first, or a strptime format
    totals: str = "raise"  # or skip, keep
    empty_labels: str = "raise"  # or above, keep
    missing: str = "raise"  # or skip
