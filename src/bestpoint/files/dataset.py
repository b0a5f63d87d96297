"""Actuals and forecasts that were read from files, and the way back into them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import polars as pl

from bestpoint.errors import InputError, RowError
from bestpoint.files.layout.columns import Columns
from bestpoint.files.layout.hidden import NO_COLUMN, locate, source_of
from bestpoint.files.layout.parts import Part
from bestpoint.files.read.table import Frame, Page, names_of
from bestpoint.files.write.writing import check_outputs, write_table
from bestpoint.inputs import floats
from bestpoint.inputs.types import Values


class Structure(TypedDict):
    """The names of the columns that `calibrate` takes under these keywords."""

    groups: list[str] | None
    time: str | None
    issued: str | None


@dataclass(frozen=True)
class Origin:
    """Where a dataset's rows came from. `cells` has, row for row, the id of each figure's cell."""

    parts: Mapping[int, tuple[Part, Columns]]
    pred: str  # the forecast whose rows these are
    files: Sequence[Path]
    cells: pl.LazyFrame = field(default_factory=pl.LazyFrame)

    def place(self, cell: int) -> str:
        number, row, column = locate(cell)
        part, _ = self.parts[number]
        where = f"{part.table.place(row)} of {part.page.name}"
        return where + (
            f', under "{part.across.headings[column].label}"' if part.across and column != NO_COLUMN else ""
        )

    def refusal(self, error: RowError) -> InputError:
        """An error about the dataset's rows, reworded for someone who is looking at the file."""
        part, _ = next(iter(self.parts.values()))
        if error.row is not None:
            own = [
                source_of(name)
                for name in (error.column, self.pred)
                if source_of(name) in self.cells.collect_schema()
            ]
            number, error.row, column = locate(
                self.cells.slice(error.row, 1).select(pl.coalesce(own)).collect().item()
            )
            part, _ = self.parts[number]
            if part.across and column != NO_COLUMN:
                error.problem += f' under "{part.across.headings[column].label}"'
        return part.table.refusal(error)


@dataclass(frozen=True)
class Dataset:
    """What `bestpoint.read` found: one table with a row for each forecast, and the names of its columns.

    Attributes
    ----------
    frame : polars.DataFrame
        The columns named below, without totals and empty rows. It is lazy for very large Parquet.
    actual : str
        The actuals, which are null for the future. The name is empty if none were to be read.
    preds : list of str
        The forecasts.
    groups, series : list of str
        The columns that were asked for as groups, or else `series`: those that obviously name a series.
    time, issued, lag : str or None
        Times keep the file's own labels where those are clear, and are dates otherwise.
    features : list of str
        As they were asked for.
    unasked : frozenset of str
        Which of "pred", "groups", "time" and "issued" were left to the headers.
    notes : list of str
        What was left out or assumed.
    is_issued_from_lag : bool
        Whether `issued` was worked out from `time` and `lag`.

    Examples
    --------
    >>> import bestpoint as bp, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "plan.csv")
    >>> _ = path.write_text("month,actual,forecast\\n2026-01,2,1\\n2026-02,4,2\\n2026-03,,5\\n")
    >>> plan = bp.read(path)
    >>> plan.structure(), plan.blanks()
    ({'groups': None, 'time': 'month', 'issued': None}, {'no actual': 1})
    >>> with plan.rows() as past:
    ...     cal = bp.calibrate(plan.actual, plan.preds, "mae", method="scale", data=past)
    >>> _ = plan.write(path.with_name("better.csv"), cal.predict(plan.frame))
    >>> path.with_name("better.csv").read_text().splitlines()[-1]
    '2026-03,,5,10...'
    >>> plan.write_table(path.with_name("past.csv"), past)
    """

    frame: Frame
    actual: str
    preds: list[str]
    groups: list[str]
    series: list[str]
    time: str | None
    issued: str | None
    lag: str | None
    features: list[str]
    unasked: frozenset[str]
    notes: list[str]
    origin: Origin = field(repr=False)
    is_issued_from_lag: bool = False

    @property
    def name(self) -> str:
        """The files and sheets that were read, with the layout of each."""
        layouts: dict[str, list[Page]] = {}
        for part, _ in self.origin.parts.values():
            style = part.table.csv
            encoding = f", read as {style.encoding}" if style and not style.encoding.startswith("utf") else ""
            layouts.setdefault(part.layout + encoding, []).append(part.page)
        return "; ".join(f"{names_of(pages)} ({layout})" for layout, pages in layouts.items())

    @property
    def pred(self) -> str | list[str]:
        """The one forecast's name, or else the names of all."""
        return self.preds if self.preds[1:] else self.preds[0]

    @property
    def is_large(self) -> bool:
        """Whether `frame` is lazy."""
        return isinstance(self.frame, pl.LazyFrame)

    @property
    def has_outcome(self) -> pl.Expr:
        """Whether a row has the actual and every forecast, as an expression for `frame.filter`."""
        return pl.all_horizontal(pl.col(*filter(None, [self.actual]), *self.preds).is_not_null())

    @property
    def has_forecast(self) -> pl.Expr:
        """Whether a row has any of the forecasts."""
        return pl.any_horizontal(pl.col(self.preds).is_not_null())

    def structure(self) -> Structure:
        """The keywords `groups`, `time` and `issued` for `calibrate`, `diagnose` or `compare`.

        A column that was not asked for is left out if it cannot help: if the past has one time, or the
        series have one row each.

        Returns
        -------
        dict
            The names of the columns, or None, for each keyword.
        """
        found: dict[str, list[Any]] = {"groups": self.groups, "time": [self.time], "issued": [self.issued]}
        counts = {role: pl.struct(names).n_unique() for role, names in found.items() if names and all(names)}
        sizes = (
            self.frame.lazy()
            .filter(self.has_outcome)
            .select(rows=pl.len(), **counts)
            .collect()
            .row(0, named=True)
        )
        is_useful = {
            "groups": 1 < sizes.get("groups", 0) < sizes["rows"],
            "time": sizes.get("time", 0) > 1,
            "issued": sizes.get("time", 0) > 1 and sizes.get("issued", 0) > 1,
        }
        used = {role for role in counts if is_useful[role] or role not in self.unasked}
        return Structure(
            groups=self.groups if "groups" in used else None,
            time=self.time if "time" in used else None,
            issued=self.issued if "issued" in used else None,
        )

    def blanks(self) -> dict[str, int]:
        """How many rows lack the actual or a forecast, by reason. Rows with neither are not counted.

        Returns
        -------
        dict of str to int
        """
        actual, preds = pl.col(self.actual or self.preds[0]).is_not_null(), pl.col(self.preds).is_not_null()
        reasons = {
            "no actual": pl.any_horizontal(preds) & ~actual,
            "no forecast": actual & ~pl.all_horizontal(preds),
        }
        counts = (
            self.frame.lazy().select(**{reason: rows.sum() for reason, rows in reasons.items()}).collect()
        )
        return {reason: count for reason, count in counts.row(0, named=True).items() if count}

    @contextmanager
    def rows(self, condition: pl.Expr | None = None) -> Iterator[Frame]:
        """Yield the rows that meet `condition`, by default `has_outcome`.

        An error about those rows that is raised in the block names the file's own line or row.

        Parameters
        ----------
        condition : polars.Expr, optional

        Yields
        ------
        polars frame
        """
        kept = self.has_outcome if condition is None else condition
        rows = self.frame.filter(kept)
        if condition is None and rows.lazy().head(1).collect().is_empty():
            names = " and ".join(f'"{name}"' for name in (self.actual, *self.preds))
            every = "all of" if self.preds[1:] else "both"
            raise InputError(f"{self.name}: no row has a number for {every} {names}.")
        try:
            yield rows
        except RowError as error:
            if error.row is not None:
                positions = self.frame.lazy().with_row_index("\0row").filter(kept).select("\0row")
                error.row = positions.slice(error.row, 1).collect().item()
            raise self.origin.refusal(error) from None

    def write(self, path: str | os.PathLike[str], values: Values | Frame, name: str = "calibrated") -> str:
        """Write a copy of the file that holds the forecasts, with `values` added in its own layout.

        Parameters
        ----------
        path : str or path
            Its ending picks the format: .xlsx, .xlsm, .csv, .tsv or .parquet. "-" is standard output.
            A file that was read is refused.
        values : array-like or polars frame
            One number for each row of `frame`, or a frame of several such columns.
        name : str
            What a single column of values is called.

        Returns
        -------
        str
            A sentence that says what was written, and what could not be kept.
        """
        from bestpoint.files.write.output import write_dataset

        check_outputs(self.origin.files, path)
        if not isinstance(values, pl.DataFrame | pl.LazyFrame):
            values = pl.Series(name, floats(values, "values"), nan_to_null=True).to_frame()
        if isinstance(values, pl.DataFrame) and len(values) != (
            count := self.frame.lazy().select(pl.len()).collect().item()
        ):
            raise InputError(
                f"There are {len(values):,} values for {count:,} rows. Give one for each row of .frame."
            )
        return write_dataset(self, os.fspath(path), values)

    def write_table(self, path: str | os.PathLike[str], table: pl.DataFrame) -> None:
        """Write another table, such as scores. A CSV gets the separator, mark and encoding that were read.

        Parameters
        ----------
        path : str or path
            Its ending picks the format.
        table : polars.DataFrame
        """
        check_outputs(self.origin.files, path)
        write_table(os.fspath(path), table, next(iter(self.origin.parts.values()))[1])
