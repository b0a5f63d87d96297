"""The program: finds the commands and runs one."""

import gc
import inspect
import io
import pkgutil
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

import bestpoint
from bestpoint.cli import commands
from bestpoint.cli.failures import plain_failures


def main(args: Sequence[str] | None = None) -> None:
    gc.set_threshold(200_000)  # a short run is mostly imports, which leave no garbage worth looking for
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for a letter that the terminal lacks
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed, as on Ctrl-C
    build()(args, prog_name="bestpoint", windows_expand_args=False)  # "draw*" names columns, not files


def build() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_program)
    for module in pkgutil.iter_modules(commands.__path__):
        command = getattr(import_module(f"{commands.__name__}.{module.name}"), module.name)
        app.command(module.name)(_runnable(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bestpoint {bestpoint.__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Adjust forecasts so that they score best on the metric you are judged on.

    Start with a sheet of actuals and forecasts: `bestpoint calibrate sales.csv --metric mape -o better.csv`
    """


def _runnable(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the error handler, and the fields of its parameter `source` in place of that."""
    own = inspect.signature(command).parameters
    shared = inspect.signature(own["source"].annotation).parameters if "source" in own else {}

    def run(**arguments: Any) -> None:
        if shared:
            arguments["source"] = own["source"].annotation(**{name: arguments.pop(name) for name in shared})
        with plain_failures():
            command(**arguments)

    parameters = [parameter for name, parameter in (*own.items(), *shared.items()) if name != "source"]
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    )
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run
