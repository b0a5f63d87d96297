"""What a person can say about a file when the file itself does not settle it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bestpoint.errors import InputError
from bestpoint.questions import setting
from bestpoint.roles import as_list

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
MARKS = {"point": ".", "dot": ".", "comma": ","}
CHOICES: dict[str, Sequence[Any]] = {
    "totals": ("raise", "skip", "keep"),
    "empty_labels": ("raise", "above", "keep"),
    "missing": ("raise", "skip"),
    "blank_actuals": ("raise", "zero", "unknown"),
    "trailing_zeros": ("raise", "future", "keep"),
    "closed_periods": ("skip", "keep"),
    "fiscal_start": (None, *range(1, 13)),
}


@dataclass(frozen=True)
class ReadOptions:
    """Answers to the questions that a file may raise. Each is the command line's option of that name.

    Parameters
    ----------
    sheet : str or list of str, optional
        The workbook's sheets to read.
    encoding, separator : str, optional
        Those of a CSV.
    decimal : {"point", "comma"}, optional
        The decimal mark.
    dates : str, optional
        "day-first", "month-first", "year-first", with no year "day-month" or "month-day", or a
        `strptime` format.
    totals : {"raise", "skip", "keep"}
        For rows that add up other rows.
    empty_labels : {"raise", "above", "keep"}
        For a label that stands only on the first row of its group.
    missing : {"raise", "skip"}
        For text where a number belongs.
    blank_actuals : {"raise", "zero", "unknown"}
        For an empty actual in a period that has passed.
    trailing_zeros : {"raise", "future", "keep"}
        For last periods in which every actual is 0.
    closed_periods : {"skip", "keep"}
        For periods in which every forecast equals its actual.
    fiscal_start : int, optional
        The month in which the years of a year column begin.

    Examples
    --------
    >>> ReadOptions(decimal="comma", totals="skip").decimal
    ','
    """

    sheet: str | Sequence[str] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    totals: str = "raise"
    empty_labels: str = "raise"
    missing: Literal["raise", "skip"] = "raise"
    blank_actuals: Literal["raise", "zero", "unknown"] = "raise"
    trailing_zeros: Literal["raise", "future", "keep"] = "raise"
    fiscal_start: int | None = None
    closed_periods: Literal["skip", "keep"] = "skip"

    def __post_init__(self) -> None:
        separator = self.separator and SEPARATORS.get(self.separator, self.separator)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(f'{setting("separator")} takes one ASCII character, or tab, not "{separator}".')
        decimal = self.decimal and MARKS.get(self.decimal, self.decimal)
        if decimal not in (None, ".", ","):
            raise InputError(f'{setting("decimal")} takes point or comma, not "{decimal}".')
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is one of {list(choices)}, not {getattr(self, name)!r}.")
        object.__setattr__(self, "separator", separator)
        object.__setattr__(self, "decimal", decimal)

    @property
    def sheets(self) -> list[str]:
        """The names in `sheet`."""
        return as_list(self.sheet)
