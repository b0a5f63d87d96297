"""Every option, under the name of the setting that it gives to a workflow."""

import math
import re
import shlex
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Annotated, Any, Literal, NamedTuple

from typer import BadParameter, Option

from bestpoint.files.options import CHOICES

SKIPPING = CHOICES["missing"]
# Any other setting has an option of its own name.
FLAGS = {"groups": "by", "features": "feature", "X": "feature", "keys": "key", "quantiles": "quantile"}
FLAGS |= {"sample_weight": "weight", "detect": "no-detect", "backtest": "no-backtest"}
SHORT_FLAGS = {"metric": ["-m"], "output": ["-o"]}


def flag(name: str) -> str:
    return "--" + FLAGS.get(name, name.replace("_", "-"))


def as_option(name: str, value: Any) -> str:
    """A setting as it is typed in a command."""
    if value is None or isinstance(value, bool):
        return flag(name)
    if name == "bounds":
        value = ",".join("" if end is None else f"{end:g}" for end in value)
    return " ".join(
        f"{flag(name)} {quoted(str(one))}" for one in (value if isinstance(value, tuple) else [value])
    )


def quoted(word: str) -> str:
    """Double quotes where they will do, since Windows knows no others."""
    if re.fullmatch(r"[\w%+=:,./@-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`!]|\\(?:\\|$)', word) else f'"{word}"'


def share(text: str) -> float:
    """A fraction, or a percentage with its sign."""
    number = text.strip().removesuffix("%")
    try:
        value = float(number.replace(",", "."))
    except ValueError:
        value = math.nan
    if number != text.strip():
        value /= 100
    elif value >= 1:
        raise BadParameter(f"{text} could be a percentage or a multiple. For {text} percent, write {text}%.")
    if not 0 <= value < math.inf:
        raise BadParameter(f'"{text}" is not a share such as 3% or 0.03.')
    return value


def _level(text: str) -> float:
    if not 0 < (level := share(text)) < 1:
        raise BadParameter(f"{text} is not between 0 and 1.")
    return level


def _bounds(text: str) -> tuple[float | None, float | None]:
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(","))
    except ValueError:
        raise BadParameter(f"{text!r} is not a range such as 0,100 or 0,") from None
    return low, high


def _pack_size(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _summed_by(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip().lower() not in ("", "total", "[]")]


class Entry(NamedTuple):
    """An option's help, the word that stands for its value, its type, and what reads it."""

    help: str
    metavar: str | None = "COLUMN"
    kind: Any = str
    parser: Callable[[str], Any] | None = None


def switch(help: str) -> Entry:
    return Entry(help, None, bool)


def choice(help: str, values: Sequence[str]) -> Entry:
    return Entry(help, None, Literal[*values])


def several(help: str, metavar: str = "COLUMN", parser: Any = None) -> Entry:
    return Entry(f"{help} Can be repeated.", metavar, list[str], parser)


def parameter(name: str, own: Entry | None) -> Parameter:
    """An option that is None unless it is given, so that the defaults are the workflow's alone."""
    panel = next(panel for panel, entries in PANELS.items() if name in entries)
    help, metavar, kind, parser = own or PANELS[panel][name]
    flags = flag(name), *SHORT_FLAGS.get(name, ())
    declared = Option(
        *flags, metavar=metavar, help=help, rich_help_panel=panel, parser=parser, case_sensitive=False
    )
    default = Parameter.empty if name == "metric" else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared])


METRIC = "What forecasts are judged on: mape, mae, 'pinball(0.9)', or a formula. See `bestpoint metrics`."
_GENERAL = {
    "metric": Entry(METRIC, "METRIC"),
    "zeros": choice("Ask about actuals of 0 when the metric divides by them, or skip them.", SKIPPING),
    "integer": switch("Give the best whole numbers."),
    "multiple_of": Entry("The size of a pack: a number or a column.", "SIZE", parser=_pack_size),
    "max_bias": Entry("Keep the total within, say, 3% of the actual total.", "SHARE", parser=share),
    "bounds": Entry("The range of outcomes: 0,100, or 0, for one side.", "LOW,HIGH", parser=_bounds),
    "method": choice(
        "auto tests fixes on unseen rows, and changes nothing unless one helps. Any other forces its fix.",
        ("auto", "none", "scale", "shift", "power", "curve", "isotonic", "features"),
    ),
    "value_added": switch("Give only what each forecast adds to a naive one and to the one before it."),
    "horizon": Entry("When comparing: how many periods ahead the forecasts look.", "PERIODS", int),
    "nonnegative": switch("Outcomes cannot be negative: read a negative quantile as 0."),
    "interpolation": choice("How to join quantiles. Linear suits noisy ones.", ("probit-log", "linear")),
    "interval": Entry("The coverage, such as 0.95, of bounds like yhat_lower.", "SHARE", float),
    "backtest": switch("Trust the forecasts, even if the file has outcomes."),
}
_COLUMNS = {
    "actual": Entry("What really happened. Found by itself under a name such as actual, y or 実績."),
    "pred": several("The column, key figure or sheet of forecasts, if not named such as forecast or 予測."),
    "groups": several("Treat each value of this column, such as each item, on its own."),
    "time": several("The dates or periods, so that only the past judges the future; or a year and a month."),
    "issued": Entry("When each forecast was made, so that it is judged only with the actuals known by then."),
    "features": several("Let the fix depend on this column, such as price or promotion."),
    "weight": Entry("How much each row counts, such as its price."),
    "per": several("Score each value of this column, such as each item, and take the mean."),
    "keep_together": several("Measure the gain on new values of this column, such as new customers."),
    "judged_at": several("Score the sums by family, family,quarter or total.", "COLUMNS", parser=_summed_by),
    "detect": switch("Use no series, time or issue column that is not named."),
    "samples": several("The columns of samples, such as 'draw*'.", "PATTERN"),
    "quantile": Entry("With a row for each quantile: the column of levels."),
}
_RESULTS = {
    "output": Entry("Write the table to a .csv, .tsv, .xlsx or .parquet file, or to - to print it.", "FILE"),
    "quantiles": several("Add this quantile of the outcome, such as 0.9 or 90%.", "LEVEL", parser=_level),
    "save": Entry("Save the fix as JSON, for `bestpoint apply`.", "FILE"),
    "report": Entry("Write an HTML page with charts.", "FILE"),
    "lang": choice("The language of the report's first page.", ("en", "ja")),
    "json": switch("Print the result as JSON, for programs."),
}
_TABLE = {
    "sheet": several("A sheet of the workbook to read.", "NAME"),
    "decimal": Entry("The decimal mark: point (1,234.5) or comma (1.234,5).", "MARK"),
    "dates": Entry("day-first, month-first, year-first, day-month, month-day, or such as %d.%m.%Y.", "ORDER"),
    "totals": choice("What to do with rows that look like totals.", CHOICES["totals"]),
    "empty_labels": choice("What a label that is mostly empty means.", CHOICES["empty_labels"]),
    "missing": choice("What to do with cells such as #N/A where a number is needed.", SKIPPING),
    "separator": Entry("What separates a CSV's cells: one character, or tab.", "CHAR"),
    "encoding": Entry("A CSV's encoding, such as utf-8, cp932 or cp1252.", "NAME"),
}
_HISTORY = {
    "keys": several("Pair the rows of two sheets or files by this column and the time."),
    "blank_actuals": choice("What an empty actual in the past means.", CHOICES["blank_actuals"]),
    "trailing_zeros": choice("What it means if the last actuals are all 0.", CHOICES["trailing_zeros"]),
    "closed_periods": choice("Periods whose forecasts all equal the actuals.", CHOICES["closed_periods"]),
    "fiscal_start": Entry("The month in which a fiscal year begins, such as 4.", "MONTH", int),
}
PANELS = {None: _GENERAL, "Columns": _COLUMNS, "Results": _RESULTS, "Reading the file": _TABLE | _HISTORY}
TABLE, FILES = " ".join(_TABLE), " ".join([*_TABLE, *_HISTORY, "detect"])
