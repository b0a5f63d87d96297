"""Every refusal that bestpoint makes. All are `ValueError`s. And the one kind of warning."""

import sys
import warnings
from collections.abc import Mapping
from typing import Any

Answers = tuple[str, Mapping[Any, str]]  # a setting, and what each of its values would mean


class BestpointError(ValueError):
    """A refusal whose message names the cause and the way out."""


class InputError(BestpointError):
    """The data or an argument cannot be used as given."""


class RowError(InputError):
    """Some rows of one argument cannot be used. The parts stay apart, so that a file can name its own row."""

    def __init__(
        self,
        column: str,
        problem: str,
        count: int,
        row: int | None,
        advice: str,
        answers: Answers | None = None,
    ) -> None:
        super().__init__(column, problem, count, row, advice, answers)
        self.column, self.problem, self.count, self.row = column, problem, count, row
        self.advice, self.answers = advice, answers

    def __str__(self) -> str:
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        first = "" if self.row is None else f", first at position {self.row}"
        return f"{self.column} {self.problem} in {rows}{first}. {self.advice}"


class MetricError(BestpointError):
    """A metric's name, parameters or formula is not valid."""


class NoOptimumError(BestpointError):
    """No useful prediction minimises the metric on this data."""


class StorageError(BestpointError):
    """A calibrator cannot be saved, loaded or exported."""


class BestpointWarning(UserWarning):
    """The result is right, and there is something to know about it."""


def warn(message: str) -> None:
    """Give a `BestpointWarning` that points at the line which called bestpoint."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "bestpoint":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BestpointWarning, stacklevel=level)
