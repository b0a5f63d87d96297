"""One part, whatever its layout, as a frame with a row for each forecast."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from bestpoint import roles
from bestpoint.errors import InputError
from bestpoint.files.layout.clocks import find_clocks, read_clocks
from bestpoint.files.layout.columns import Columns, read_columns, tidy_label
from bestpoint.files.layout.hidden import CLOCKS, KEPT, NO_COLUMN, SPELLED, WHEN, cell_ids, locate, source_of
from bestpoint.files.layout.joining import Rows, look_up, without_redundant
from bestpoint.files.layout.parts import ITEM, PERIOD, Part
from bestpoint.files.layout.request import Request
from bestpoint.files.layout.times import Clock, as_series, cell_reader, errors_about
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.table import SHEET_ROWS
from bestpoint.roles import is_obvious
from bestpoint.wording import counted, listed


@dataclass
class PartReader:
    """Reads the part `number`. `own` gives its names by the shared ones, in which `request` is spelled."""

    part: Part
    number: int
    own: dict[str, str]
    request: Request
    options: ReadOptions
    keys: Sequence[str]  # the labels that it must offer for a join
    notes: list[str] = field(default_factory=list)
    clocks: dict[str, Clock] = field(default_factory=dict)
    columns: Columns = field(init=False)

    def read(self) -> Rows:
        request, part = self.request, self.part
        amounts, numbers = request.amounts, [name for name in request.all_numbers if name in self.own]
        if part.across is None:
            return self._long(numbers, amounts)
        features = [name for name in request.features if self.own.get(name) in part.figures]
        figures = [name for name in dict.fromkeys([*numbers, *features]) if self.own[name] in part.figures]
        figures.sort(key=lambda name: name != request.preds[0])  # the others are looked up for its rows
        return self._across(figures, [name for name in numbers if name not in figures], amounts)

    def _long(self, numbers: Sequence[str], amounts: Sequence[str]) -> Rows:
        part = self.part
        sources = {
            name: self.own[name] if self.own[name] in part.columns else part.names[part.amount or 0]
            for name in numbers
        }
        kinds = [name for name in numbers if part.kind is not None and self.own[name] not in part.columns]
        taken = [*sources.values(), *self._own([*self.request.groups, *self.request.features])]
        clocks = find_clocks(part, self.request, self.own, taken)
        rates = [source for name, source in sources.items() if name not in amounts and name not in kinds]
        within = [*([] if part.kind is None else [part.names[part.kind]]), *clocks.get("time", ())]
        labels = self._read_columns(
            list(dict.fromkeys(sources.values())), self._own_gaps(sources), rates, within
        )
        frame = self._with_clocks(clocks)
        cells = {
            source_of(name): cell_ids(self.number, part.names.index(source))
            for name, source in sources.items()
        }
        values = {name: self._value(name, source) for name, source in sources.items()}
        values |= {name: pl.when(part.figure_of_row == self.own[name]).then(values[name]) for name in kinds}
        used = {*labels, *self.request.all_numbers}
        spare = {x: tidy_label(part.table, self.own[x]) for x in self._keys(self.own) if x not in used}
        if self.options.empty_labels == "above":
            spare = {name: label.fill_null(strategy="forward") for name, label in spare.items()}
        frame = frame.select(*self._clock_columns, **spare | labels | values | cells)
        if self.columns.is_data is not None and not self.columns.is_data.all():
            frame = frame.filter(self.columns.is_data)
        keys = self._keys(key for key in self.keys if key in labels and key not in numbers)
        rows = Rows(part.page.name, frame, list(numbers), keys, list(spare))
        if not kinds:
            return rows
        figures = [name for name in numbers if name in (*amounts, *kinds)]
        figures.sort(key=lambda name: name != self.request.preds[0])
        return self._paired([_rows_of_figure(rows, name, figures) for name in figures])

    def _across(self, figures: Sequence[str], numbers: Sequence[str], amounts: Sequence[str]) -> Rows:
        part, across = self.part, self.part.across
        assert across
        periods, reading = self._periods(figures)
        flat = {name: self.own[name] for name in numbers}
        sources = list(dict.fromkeys([*periods["name"], *flat.values()]))
        figure = pl.col("figure")  # which is null where the rows name it
        rates = [*flat.values(), *periods.filter(~figure.is_in(amounts))["name"]]
        gaps = [
            *periods.filter(figure.is_null() | ~figure.is_in(self.request.preds))["name"],
            *self._own_gaps(flat),
        ]
        within = [] if across.figure_column is None else [part.names[across.figure_column]]
        labels = self._read_columns(sources, gaps, rates, within, figures)
        frame = self._with_clocks(find_clocks(part, self.request, self.own, self._own(self.request.groups)))
        common = {name: pl.col(source) for name, source in flat.items()}
        common |= labels | {name: pl.col(name) for name in self._clock_columns}
        keys = self._keys(key for key in self.keys if key in labels)
        if across.are_items:
            keys.append(ITEM)
        else:
            self.clocks["time"] = Clock([PERIOD], reading, pl.col(WHEN))

        def stacked(names: Sequence[str], is_kept: pl.Expr) -> Rows:
            each = periods.partition_by(periods.columns[2], maintain_order=True)
            slices = [
                frame.select(**common, **self._period(names, period), **{KEPT: is_kept}) for period in each
            ]
            rows = pl.concat(slices).filter(KEPT, pl.any_horizontal(pl.col(names).is_not_null())).drop(KEPT)
            return Rows(part.page.name, rows.sort(source_of(names[0])).collect().lazy(), list(names), keys)

        if across.figure_column is None:
            return stacked(figures, pl.lit(True))
        return self._paired(
            [stacked([name], pl.lit(part.figure_of_row == self.own[name])) for name in figures]
        )

    def _paired(self, figures: Sequence[Rows]) -> Rows:
        """The rows of the first figure, with the others beside it."""
        first, *others = figures
        for other in others:
            shared = self.request.keys or without_redundant(first, other)
            other = replace(other, name=f'the rows "{other.figures[0]}"')
            first = look_up(first, other, shared, self._place, self.notes, is_told=False)
        return first

    def _period(self, figures: Sequence[str], period: pl.DataFrame) -> dict[str, pl.Expr]:
        """The time, values and cell ids for one period, given its rows of `_periods`."""
        sources = {figure or figures[0]: source for figure, source in period.select("figure", "name").rows()}
        columns = {name: pl.lit(period[name][0], period[name].dtype) for name in period.columns[2:]}
        for name in figures:
            source = sources.get(name)
            columns[name] = self._value(name, source) if source else pl.lit(None, pl.Float64)
            columns[source_of(name)] = cell_ids(
                self.number, self.part.names.index(source) if source else NO_COLUMN
            )
        return columns

    def _periods(self, figures: Sequence[str]) -> tuple[pl.DataFrame, str]:
        """For each column to read: its name, its figure if the header tells that, and its time or item.

        How the times were read comes second.
        """
        part, across = self.part, self.part.across
        assert across
        shared = {self.own[name]: name for name in figures}
        headings = {
            column: heading
            for column, heading in across.headings.items()
            if heading.figure in (None, *shared)
        }
        texts, years = [x.label for x in headings.values()], [x.year for x in headings.values()]
        labels, reading = {ITEM: pl.Series(texts)}, ""
        if not across.are_items:
            with errors_about(f"{part.page.name}: the header"):
                texts, times = cell_reader(part.table, self.options).header(texts, years, part.year)
            labels, reading = {WHEN: as_series(times), SPELLED: pl.Series(texts)}, times.reading
        names, own = (
            [part.names[x] for x in headings],
            [shared.get(x.figure or "") for x in headings.values()],
        )
        periods = pl.DataFrame({"name": names, "figure": pl.Series(own, dtype=pl.String), **labels})
        if len(twice := periods.filter(pl.struct(periods.columns[1:3]).is_duplicated())):
            raise InputError(
                f'{part.page.name}: several columns hold the same figure for "{twice.item(0, -1)}". '
                "Give each period its year, or each figure its name, in the header."
            )
        between = set(range(min(across.headings), max(across.headings))) - across.headings.keys()
        if unread := [part.names[column] for column in sorted(between) if part.table.header[column].strip()]:
            self.notes.append(f"Not read as periods: the columns {listed(unread, 6)}.")
        return periods, reading

    def _read_columns(
        self,
        numbers: Sequence[str],
        gaps: Sequence[str],
        rates: Sequence[str],
        within: Sequence[str],
        figures: Sequence[str] = (),
    ) -> dict[str, pl.Expr]:
        """Read into `columns`, and return those that are not `numbers`, by their shared names."""
        request, part, table = self.request, self.part, self.part.table
        if part.across and part.across.figure_column is not None:
            table = part.only_rows_of([self.own[name] for name in figures], self._own(self.keys))
        keys = self._own(self.keys)
        labels = self._own([*request.groups, *request.labels]) + keys * (self.options.empty_labels == "above")
        categories, features = [*self._own(request.categories), *keys], self._own(request.features)
        self.columns = read_columns(
            table,
            self.options,
            numbers=numbers,
            gaps=gaps,
            rates=rates,
            labels=labels,
            categories=categories,
            features=features,
            totals_within=within,
        )
        self.notes += self.columns.notes
        if is_obvious(part.keys, roles.SERIES) and (part.across or within):
            self._note_repeats([name for name in table.names if name not in numbers])
        read = {*labels, *categories, *features}
        return {name: pl.col(own) for name, own in self.own.items() if own in read}

    def _note_repeats(self, labels: Sequence[str]) -> None:
        """Count the rows of a sheet that repeat every label of an earlier one, as when pasted twice."""
        table, is_data = self.columns.table, self.columns.is_data
        if is_data is None or len(is_data) > SHEET_ROWS or not labels:
            return
        rows = table.cells.with_row_index(KEPT).filter(is_data).filter(~pl.struct(labels).is_first_distinct())
        if len(repeats := rows.select(KEPT).collect()):
            self.notes.append(
                f"{table.name}: the same labels and time occur again in {counted(len(repeats), 'row')}, "
                f"first on {table.place(repeats.item(0, 0))}. Each such row counts."
            )

    def _with_clocks(self, names: dict[str, list[str]]) -> pl.LazyFrame:
        """The table's cells, with those that were read in their place, and the times beside them."""
        self.clocks = read_clocks(names, self.part, self.columns, self.request, self.options, self.notes)
        return self.columns.table.cells.with_columns(**self.columns.expressions, **self._clock_columns)

    @property
    def _clock_columns(self) -> dict[str, pl.Expr]:
        return {
            name: column
            for role, clock in self.clocks.items()
            for name, column in zip(CLOCKS[role], (clock.when, clock.spelled), strict=True)
            if column is not None
        }

    def _keys(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that are columns, and hold no times."""
        times = {name for clock in self.clocks.values() for name in clock.names}
        return [name for name in names if self.own[name] in self.part.columns and self.own[name] not in times]

    def _own(self, names: Sequence[str]) -> list[str]:
        """The part's names for those of `names` that are its columns."""
        return [self.own[name] for name in names if self.own.get(name) in self.part.columns]

    def _own_gaps(self, sources: dict[str, str]) -> list[str]:
        allowed = {self.request.actual, *self.request.numbers_with_gaps} - set(self.request.preds)
        return [source for name, source in sources.items() if name in allowed]

    def _value(self, name: str, source: str) -> pl.Expr:
        """A number column. An actual that says it is unknown, as NA does, is NaN, apart from a blank."""
        table, value = self.columns.table, pl.col(source)
        if name != self.request.actual or self.columns.is_data is None:
            return value
        if not self.columns.frame.lazy().select(value.has_nulls()).collect().item():
            return value
        says_something = table.column(value.str.contains(r"\S")) & self.columns.is_data
        return value.fill_null(pl.when(says_something).then(float("nan")))

    def _place(self, cell: int) -> str:
        return self.part.table.place(locate(cell)[1])


def _rows_of_figure(rows: Rows, figure: str, figures: Sequence[str]) -> Rows:
    """The rows that hold one of the `figures`, without the columns of the others."""
    others = [name for name in figures if name != figure]
    frame = rows.frame.drop_nulls(figure).drop(*others, *map(source_of, others))
    return replace(rows, frame=frame, figures=[figure])
