"""Times as a spreadsheet holds them: with the year apart, as day numbers, or in the cells of a header."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bestpoint.errors import RowError
from bestpoint.inputs.calendar.dates import YEARLESS_ORDERS, is_date, month_of, plain_text
from bestpoint.inputs.calendar.fiscal import counted_on, in_own_years, on_the_calendar
from bestpoint.inputs.calendar.headings import are_serials
from bestpoint.inputs.calendar.reading import Times, read_times
from bestpoint.questions import setting

SERIAL_OF_1970 = 25_569  # a spreadsheet counts days from 1900, unless it is set to 1904
DAYS_TO_1904 = 1462
_COUNT = (
    r"\D{0,7}[0-9]+(?:\.0|[-./: ]\D{0,4}[0-9]{1,2}|\.20[0-9]{1,2}|[月週]度?)?"  # such as 7, W07 or 16.2026
)


@dataclass(frozen=True)
class CellReader:
    """Reads the cells of one sheet. `dates` and `fiscal_start` are the user's settings."""

    dates: str | None = None
    fiscal_start: int | None = None
    counts_from_1904: bool = False

    def column(self, texts: Sequence[str], names: Sequence[str], year: str | None = None) -> Times:
        """Texts that each join the cells of the columns `names`. Those with no year are in `year`."""
        times = self._as_written(texts, names)
        if times.is_date or not len(texts):
            return times
        counts = counted_on(times.values)
        # One year cannot hold for days or weeks that pass its end. Of months, it is a fiscal year.
        passes_end = times.values.max() > 12 and (counts != times.values).any()
        if year and not passes_end and times.reading not in YEARLESS_ORDERS:
            with suppress(RowError):
                return self._with_years(texts, [year] * len(texts), names[-1])[1]
        return replace(times, values=counts)

    def _as_written(self, texts: Sequence[str], names: Sequence[str]) -> Times:
        distinct = list(dict.fromkeys(texts))
        spelled = None if self.dates else on_the_calendar(distinct, names, self.fiscal_start)
        if spelled:
            texts = list(map(dict(zip(distinct, spelled, strict=True)).__getitem__, texts))
        try:
            times = read_times(texts, " + ".join(names), dates=self.dates)
        except RowError as error:
            error.advice += f" Or give the dates' format, as in {setting('dates', '%d.%m.%Y')}."
            raise
        if times.reading == "numbers" and are_serials(distinct):
            return Times(times.values - SERIAL_OF_1970 + DAYS_TO_1904 * self.counts_from_1904, True)
        return times

    def header(
        self, labels: Sequence[str], years: Sequence[str | None], title_year: str | None
    ) -> tuple[list[str], Times]:
        """A header's periods as text and as times. Each has its year in it, above it, or in the title."""
        if not all(years):
            return list(labels), self.column(labels, ["period"], title_year)
        with suppress(RowError):
            if (times := self._as_written(labels, ["period"])).is_date:
                return list(labels), times
        return self._with_years(labels, years, "month")

    def _with_years(
        self, labels: Sequence[str], years: Sequence[str | None], name: str
    ) -> tuple[list[str], Times]:
        are_days = is_date(labels[0])
        are_weeks = any(label.isdecimal() and int(label) > 16 for label in labels)
        texts = [f"{x} {year}" if are_days else f"{year} {x}" for x, year in zip(labels, years, strict=True)]
        times = self._as_written(texts, ["year", "week" if are_weeks else name])
        return texts, replace(times, values=in_own_years(times.values)) if are_days else times


def counted_periods(cells: Sequence[str]) -> list[str]:
    """The cells that are a month's name or a period's number, if most are. Otherwise none."""
    found = [text for text in map(plain_text, cells) if month_of(text) or re.fullmatch(_COUNT, text)]
    return found if 2 * len(found) > len(cells) else []
