"""Results go to standard output. Notes and progress go to standard error."""

import json
import math
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

SPINNER_AFTER = 0.7  # seconds


def say(text: str = "", *, output: str | None = None) -> None:
    """Print a result. It moves to standard error when the table itself is written to standard output."""
    print(_printable(text), file=sys.stderr if output == "-" else sys.stdout, flush=True)


def to_stderr(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def note(*texts: str) -> None:
    for text in texts:
        to_stderr(f"Note: {text}")


def say_json(value: Any, *, output: str | None = None) -> None:
    say(json.dumps(_finite(value), indent=2, default=str), output=output)


@contextmanager
def progress(doing: str, long: bool) -> Iterator[None]:
    """On a terminal, show a spinner and a clock once the work is slow. A log gets a line if it is `long`."""
    if not sys.stderr.isatty():
        if long:
            to_stderr(f"{doing}...")
        yield
        return
    with ExitStack() as shown:
        timer = threading.Timer(SPINNER_AFTER, _spin, (_printable(doing), shown))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _spin(doing: str, shown: ExitStack) -> None:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    spinner = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    shown.enter_context(spinner).add_task(doing, total=None)


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
