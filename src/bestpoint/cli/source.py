"""The file that a command reads, and the options that say how."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bestpoint.cli.options import Policy
from bestpoint.cli.printing import note, progress
from bestpoint.errors import InputError
from bestpoint.files.headers import Wanted
from bestpoint.files.options import ReadOptions

if TYPE_CHECKING:
    from bestpoint.files.columns import Columns
    from bestpoint.files.table import Table


class Totals(StrEnum):
    RAISE = "raise"
    SKIP = "skip"
    KEEP = "keep"


class EmptyLabels(StrEnum):
    RAISE = "raise"
    ABOVE = "above"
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
        str | None, _reading("--sheet", "NAME", "The workbook's sheet that holds the table.")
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
    def options(self) -> ReadOptions:
        return ReadOptions(
            self.sheet,
            self.encoding,
            self.separator,
            self.decimal,
            self.dates,
            self.totals,
            self.empty_labels,
            self.missing,
        )

    def table(self, wanted: Sequence[Wanted] = ()) -> "Table":
        """The file's table. The `wanted` columns show which sheet and row hold the header."""
        from bestpoint.files.reading import read_table

        with progress(f"Reading {self.file}"):
            return read_table(self.file, wanted, self.options)

    def columns(self, table: "Table", **names: Sequence[str]) -> "Columns":
        """`files.columns.read_columns`, with its notes shown."""
        from bestpoint.files.columns import read_columns

        with progress(f"Reading {self.file}"):
            columns = read_columns(table, self.options, **names)
        for text in columns.notes:
            note(text)
        return columns

    def check_outputs(self, table: str | None, *others: str | None, also_read: str | None = None) -> None:
        """Refuse, before any work, to write where that would fail or harm the input. `table` is -o."""
        from bestpoint.files.writing import output_format

        if table is not None:
            output_format(table)
        taken = [Path(name).resolve() for name in (self.file, also_read) if name not in (None, "-") and name]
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


def _overlaps(path: Path, other: Path) -> bool:
    return path.is_relative_to(other) or (path.exists() and other.exists() and path.samefile(other))
