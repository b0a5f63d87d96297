"""The number columns of one table, which share a decimal mark and the rows that are not data."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from bestpoint.errors import InputError
from bestpoint.files.layout.totals import total_rows
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.numbers import OTHER_MARK, read_numbers, shown_mark, tidy, unshown_mark
from bestpoint.files.read.table import Table, cell_error
from bestpoint.questions import ask

GAP = r"(?i)^(?:#?n/?a|#nv|nan|null|none|<na>)$"  # what programs write for a value that is not known


class Quantities:
    """Reads `names` when made, and holds them in `columns`. The arguments are those of `read_columns`."""

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        names: Sequence[str],
        gaps: Sequence[str],
        rates: Sequence[str],
        totals_within: Sequence[str],
    ) -> None:
        self.table, self.options, self.schema = table, options, table.cells.collect_schema()
        self.notes: list[str] = []
        self.columns = {name: self._stored(name) for name in names if self.schema[name] != pl.String}
        texts = {name: self._text(name) for name in names if name not in self.columns}
        shown = {name: options.decimal or shown_mark(text) for name, text in texts.items()}
        agreed = set(filter(None, shown.values()))
        self.mark = agreed.pop() if len(agreed) == 1 else None
        self.likely = self.mark or self._separators_mark(
            [texts[name] for name in texts if shown[name] is None]
        )
        marks = {name: self._settled(text, shown[name]) for name, text in texts.items()}
        self.values = {name: self._read(text, marks[name]) for name, text in texts.items()}
        amounts = [name for name in texts if name not in rates] if table.typed_by_hand else []
        aside: list[int] = []
        if amounts:
            aside = self._units_row(texts) + self._repeated_headers() + self._totals(amounts, totals_within)
        for name, text in texts.items():
            if aside:
                text, self.values[name] = (
                    cells.clone().scatter(aside, None) for cells in (text, self.values[name])
                )
            self._check(text, self.values[name], marks[name], name in gaps)
            self.columns[name] = pl.lit(self.values[name])

    def feature(self, name: str) -> pl.Expr | None:
        """The column as numbers, or None when it holds categories."""
        if not self.table.typed_by_hand:
            return self._stored(name) if self.schema[name].is_numeric() else None
        text = self.in_data_rows(self._text(name))
        if text.str.contains(r"^\s*0[0-9]").any():  # codes such as 007
            return None
        mark = self.options.decimal or shown_mark(text)
        values = self._read(text, mark or ".")
        if (words := _unread(text, values, gaps=True)).any():
            if words.sum() < values.count() / 10 and values.n_unique() > 50:
                advice = "The whole column is therefore used as categories, not as amounts."
                self._note(text, words, "has text, {},", advice)
            return None
        return pl.lit(values if mark is not None else self._read(text, self._settled(text, mark)))

    def in_data_rows(self, text: pl.Series) -> pl.Series:
        """`text` without its cells in rows that have no number, such as a footnote."""
        return text.set(~self.is_data, None) if self.table.typed_by_hand else text

    @cached_property
    def is_data(self) -> pl.Series:
        """Whether each row of a CSV or workbook has any of the numbers."""
        filled = (values.is_not_null() for values in self.values.values())
        return self.table.column(pl.any_horizontal(*filled, pl.repeat(not self.values, pl.len())))

    def _settled(self, text: pl.Series, shown: str | None) -> str:
        return unshown_mark(text, self.likely) if shown is None else shown or "."

    def _separators_mark(self, unsettled: Sequence[pl.Series]) -> str | None:
        """Commas between cells imply a decimal point, unless all that it parts off is round, as in 1.200."""
        if not self.table.csv or self.table.csv.separator != ",":
            return None
        rounds, others = (
            any(text.str.contains(rf"\.\d\d{last}").any() for text in unsettled) for last in ("0", "[1-9]")
        )
        return None if rounds and not others else "."

    def _stored(self, name: str) -> pl.Expr:
        if not self.schema[name].is_numeric() and self.schema[name] != pl.Null:
            raise InputError(
                f'{self.table.name}: column "{name}" holds {self.schema[name]} values, not numbers.'
            )
        return pl.col(name).cast(pl.Float64).fill_nan(None)

    def _text(self, name: str) -> pl.Series:
        """The cells that still have to be read: in a workbook, those that it does not hold as numbers."""
        text = self.table.column(pl.col(name))
        return text.set(self._stored_numbers(name).is_not_null(), None) if self.table.sheet else text

    def _read(self, text: pl.Series, mark: str) -> pl.Series:
        values = read_numbers(text, mark)
        if self.table.sheet:
            is_left_out = self.table.column(pl.col(text.name).is_null())
            return values.fill_null(self._stored_numbers(text.name).fill_nan(None).set(is_left_out, None))
        return values

    def _stored_numbers(self, name: str) -> pl.Series:
        assert self.table.sheet
        return self.table.sheet.numbers.to_series(self.table.names.index(name))[len(self.table.titles) + 1 :]

    def _units_row(self, texts: dict[str, pl.Series]) -> list[int]:
        """The row under the header, if it has words such as "pcs" in place of its numbers."""
        cells = pl.concat([text.head(1) for text in texts.values()]).str.strip_chars()
        cells = cells.filter(cells != "")
        is_unit = ~cells.str.contains(GAP) & ~cells.str.contains(r"(?i)^#\w|^[^(\[]*\d|^-?inf")
        has_number = any(values.head(1).count() for values in self.values.values())
        if len(cells) < min(2, len(texts)) or has_number or not is_unit.all():
            return []
        units = ", ".join(cells.unique(maintain_order=True))
        self.notes.append(f"Took {self.table.place(0)} for a row of units ({units}), not data.")
        return [0]

    def _repeated_headers(self) -> list[int]:
        """The rows that repeat the header, as where one export is pasted below another."""
        if not any(values.has_nulls() for values in self.values.values()):
            return []
        pairs = zip(self.table.names, self.table.header, strict=False)
        is_header = pl.all_horizontal(pl.col(name).fill_null("") == cell for name, cell in pairs)
        rows: list[int] = self.table.column(is_header.arg_true()).to_list()
        if rows:
            self.notes.append(f"Left out: the header, repeated on {self.table.place(rows[0])}.")
        return rows

    def _totals(self, amounts: Sequence[str], within: Sequence[str]) -> list[int]:
        if self.options.totals == "keep":
            return []
        labels = self.table.cells.drop(*self.values).collect()
        numbers = pl.DataFrame([self.values[name] for name in amounts])
        rows: list[int] = total_rows(labels, numbers, [name for name in within if name in labels]).tolist()
        if not rows:
            return []
        label = " ".join(cell.strip() for cell in labels.row(rows[0]) if cell)[:40] if labels.width else ""
        first = self.table.place(rows[0]) + (f' ("{label}")' if label else "")
        which = (
            f"{first} looks like a total"
            if len(rows) == 1
            else f"{len(rows):,} rows look like totals, first {first}"
        )
        if self.options.totals != "skip":
            choices = {"skip": "leave such rows out", "keep": "use them as data"}
            raise ask(f"{self.table.name}: {which}. A total would count its rows twice.", "totals", choices)
        self.notes.append(f"Left out: {which}.")
        return rows

    def _check(self, text: pl.Series, values: pl.Series, mark: str, gaps: bool) -> None:
        """Refuse the cells that hold something and gave no number."""
        if not values.null_count() or not (unread := _unread(text, values, gaps=gaps)).any():
            return
        other = read_numbers(text.set(~unread, None), OTHER_MARK[mark]).is_not_null()
        if other.any():  # skipping these would lose real numbers
            advice = "Write all of the column's numbers with the same one."
            raise cell_error(
                text, other, f'has the decimal mark "{mark}" and a number that does not fit it, {{}},', advice
            )
        problem = "has a cell that is not a number, {},"
        if self.options.missing != "skip":
            raise cell_error(text, unread, problem, ("missing", {"skip": "treat such cells as empty"}))
        self._note(text, unread, problem, "Such cells count as empty.")

    def _note(self, text: pl.Series, cells: pl.Series, problem: str, advice: str) -> None:
        self.notes.append(self.table.describe(cell_error(text, cells, problem, advice)))


def _unread(text: pl.Series, values: pl.Series, *, gaps: bool) -> pl.Series:
    unread = text.is_not_null() & values.is_null()
    rows = unread.arg_true()
    cell = tidy(pl.first())
    blank = text.gather(rows).to_frame().select((cell == "") | (cell.str.contains(GAP) & gaps)).to_series()
    return unread.scatter(rows.filter(blank), False)
