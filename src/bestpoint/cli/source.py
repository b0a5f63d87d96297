"""The file that a command reads, and the options that say how."""

from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bestpoint.cli.options import COLUMNS, Policy
from bestpoint.errors import InputError
from bestpoint.files.options import ReadOptions


class Totals(StrEnum):
    RAISE = "raise"
    SKIP = "skip"
    KEEP = "keep"


class EmptyLabels(StrEnum):
    RAISE = "raise"
    ABOVE = "above"
    KEEP = "keep"


class BlankActuals(StrEnum):
    RAISE = "raise"
    ZERO = "zero"
    UNKNOWN = "unknown"


class TrailingZeros(StrEnum):
    RAISE = "raise"
    FUTURE = "future"
    KEEP = "keep"


def _reading(name: str, metavar: str | None, help: str) -> Any:
    return Option(name, metavar=metavar, help=help, rich_help_panel="Reading the file (rarely needed)")


@dataclass(frozen=True)
class Source:
    """A command that has the parameter `source: Source` gets these fields as its arguments."""

    file: Annotated[
        str,
        Argument(
            metavar="FILE", help="A CSV, xlsx or Parquet file, a folder of Parquet, or - for standard input."
        ),
    ]
    sheet: Annotated[
        list[str] | None, _reading("--sheet", "NAME", "A sheet of the workbook to read. Can be repeated.")
    ] = None
    decimal: Annotated[
        str | None, _reading("--decimal", "MARK", "The decimal mark: point (1,234.5) or comma (1.234,5).")
    ] = None
    dates: Annotated[
        str | None,
        _reading("--dates", "ORDER", "day-first, month-first, year-first, or a format such as %d.%m.%Y."),
    ] = None
    totals: Annotated[
        Totals,
        _reading("--totals", None, "Stop at rows that look like totals, skip them, or keep them as data."),
    ] = Totals.RAISE
    empty_labels: Annotated[
        EmptyLabels,
        _reading(
            "--empty-labels",
            None,
            "If --by or --time is mostly empty: stop, use the label above, or keep it so.",
        ),
    ] = EmptyLabels.RAISE
    missing: Annotated[
        Policy,
        _reading("--missing", None, "Stop at cells such as #N/A where a number is needed, or skip them."),
    ] = Policy.RAISE
    separator: Annotated[
        str | None, _reading("--separator", "CHAR", "What separates a CSV's cells: one character, or tab.")
    ] = None
    encoding: Annotated[
        str | None, _reading("--encoding", "NAME", "A CSV's encoding, such as utf-8, cp932 or cp1252.")
    ] = None

    @property
    def files(self) -> list[str]:
        return [self.file]

    @property
    def options(self) -> ReadOptions:
        names = (field.name for field in fields(ReadOptions))
        return ReadOptions(**{name: getattr(self, name) for name in names if hasattr(self, name)})

    def check_outputs(self, table: str | None, *others: str | None, also_read: str | None = None) -> None:
        """Refuse, before any work, to write where that would fail or harm the input. `table` is -o."""
        from bestpoint.files.writing import output_format

        if table is not None:
            output_format(table)
        taken = [
            Path(name).resolve() for name in (*self.files, also_read) if name not in (None, "-") and name
        ]
        for name in (None if table == "-" else table, *others):
            if name is None:
                continue
            path = Path(name).resolve()
            if name == "-" or path.is_dir():
                raise InputError(f'Cannot write "{name}". Give the name of a file.')
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {name}: there is no folder {Path(name).parent}.")
            if any(_overlaps(path, other) for other in taken):
                raise InputError(
                    f"Writing {name} would change a file that this run uses. Choose another name."
                )
            taken.append(path)


@dataclass(frozen=True)
class Sources(Source):
    """The same for a command that reads actuals and forecasts, which may lie in several files."""

    more: Annotated[
        list[str] | None,
        Argument(
            metavar="MORE",
            help="Files that continue the first, or hold the actuals or forecasts that it lacks.",
        ),
    ] = None
    keys: Annotated[
        list[str] | None,
        _reading(
            "--key",
            "COLUMN",
            "Pair the rows of two sheets or files by this column and the time. Can be repeated.",
        ),
    ] = None
    blank_actuals: Annotated[
        BlankActuals,
        _reading(
            "--blank-actuals", None, "Stop at an empty actual in the past, count it as zero, or leave it out."
        ),
    ] = BlankActuals.RAISE
    trailing_zeros: Annotated[
        TrailingZeros,
        _reading(
            "--trailing-zeros",
            None,
            "If the last periods' actuals are all 0: stop, take them for the future, or keep them.",
        ),
    ] = TrailingZeros.RAISE
    fiscal_start: Annotated[
        int | None, _reading("--fiscal-start", "MONTH", "The month in which a fiscal year begins, such as 4.")
    ] = None
    no_detect: Annotated[
        bool,
        Option(
            "--no-detect",
            help="Use no series, time or issue column that is not named.",
            rich_help_panel=COLUMNS,
        ),
    ] = False

    @property
    def files(self) -> list[str]:
        return [self.file, *(self.more or ())]


def _overlaps(path: Path, other: Path) -> bool:
    return path.is_relative_to(other) or (path.exists() and other.exists() and path.samefile(other))
