"""Every failure ends in one message, in the command line's words."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from bestpoint.cli.printing import note, to_stderr
from bestpoint.errors import BestpointError, BestpointWarning

# The library's arguments, and the options that stand for them.
OPTIONS = {
    "zeros": "--zeros",
    "missing": "--missing",
    "method": "--method",
    "metric": "--metric",
    "max_bias": "--max-bias",
    "groups": "--by",
    "time": "--time",
    "X": "--feature",
    "sample_weight": "--weight",
    "integer": "--integer",
    "interpolation": "--interpolation",
    "nonnegative": "--nonnegative",
    "issued": "--issued",
    "multiple_of": "--multiple-of",
    "pred": "--pred",
    "quantile": "--quantile",
    "samples": "--samples",
    "keys": "--key",
    "weight": "--weight",
    "actual": "--actual",
    "interval": "--interval",
    "per": "--per",
    "bounds": "--bounds",
    "keep_together": "--keep-together",
    "judged_at": "--judged-at",
}


def reworded(message: str) -> str:
    """Advice such as zeros="skip" as it is typed here: --zeros skip."""

    def option(match: re.Match[str]) -> str:
        value = match[2].strip("\"'")
        return OPTIONS[match[1]] + ("" if value in ("", "True") else f" {value}")

    message = re.sub(
        rf"""(?<![\w"-])({"|".join(OPTIONS)})=("[^"]*"|'[^']*'|True|[\d.]*\d|)""", option, message
    )
    return re.sub(r'(?<![\w"])max_bias\b', "--max-bias", message)


@contextmanager
def plain_failures() -> Iterator[None]:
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
        raise typer.Exit(2 if message else 1) from None


def _message(error: Exception) -> str | None:
    from polars.exceptions import PolarsError

    if isinstance(error, BestpointError):
        return reworded(str(error))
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
    note(reworded(str(message)))
