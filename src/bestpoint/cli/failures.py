"""Every failure ends in one message, in the command line's words."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from bestpoint.cli.options import as_option, quoted
from bestpoint.cli.printing import note, to_stderr
from bestpoint.errors import BestpointError, BestpointWarning
from bestpoint.questions import QuestionError


@contextmanager
def plain_failures(typed: Sequence[str]) -> Iterator[None]:
    """Exit with 2 on bad input, and with 1 on a fault of the program. Warnings become notes."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", BestpointWarning)
            warnings.showwarning = _show_warning
            yield
    except (BrokenPipeError, typer.Exit, typer.BadParameter):
        raise
    except Exception as error:
        if os.environ.get("BESTPOINT_TRACEBACK"):
            raise
        message = _message(error)
        to_stderr(f"Error: {message or _fault(error)}")
        if isinstance(error, QuestionError):
            line = " ".join([*map(quoted, typed), *(as_option(*answer) for answer in error.answers.items())])
            to_stderr(f"To take the first choice{' of each' if error.questions[1:] else ''}, run:\n  {line}")
        raise typer.Exit(2 if message else 1) from None


def _message(error: Exception) -> str | None:
    from polars.exceptions import PolarsError

    if isinstance(error, BestpointError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Save the table as Parquet, which is read in parts."
    if isinstance(error, PolarsError):  # Parquet is read late, so its damage shows late
        return "The table cannot be processed: " + str(error).partition("\n")[0]
    return None


def _fault(error: Exception) -> str:
    return f"bestpoint failed ({type(error).__name__}: {error}). Set BESTPOINT_TRACEBACK=1 to see where."


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(str(message))
