"""The program, which runs one of the commands."""

import gc
import inspect
import io
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import bestpoint
from bestpoint.cli.commands import COMMANDS, Command
from bestpoint.cli.failures import plain_failures
from bestpoint.cli.options import as_option, flag
from bestpoint.questions import settings_spelled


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
    for command, parameters in COMMANDS.items():
        app.command(command.__name__, cls=_PlainCommand)(_runnable(command, parameters))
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


class _PlainCommand(TyperCommand):
    """A command whose messages name options, and whose failures end in one message."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["typed"] = [*ctx.command_path.split(), *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with settings_spelled(as_option), plain_failures(ctx.meta["typed"]):
            return super().invoke(ctx)


def _runnable(command: Command, parameters: Sequence[inspect.Parameter]) -> Command:
    """The command as Typer takes it. It gets the options that were given, and --no-detect as detect=False."""

    def run(**arguments: Any) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        command(**given | {name: False for name in given if flag(name).startswith("--no-")})

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run
