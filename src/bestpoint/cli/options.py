"""The options that several commands share. A repeatable one is None when it is not given."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

from typer import BadParameter, Option

COLUMNS, RESULTS = "Columns", "Results"


class Policy(StrEnum):
    RAISE = "raise"
    SKIP = "skip"


class Language(StrEnum):
    EN = "en"
    JA = "ja"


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


def bounds_of(text: str | None) -> tuple[float | None, float | None] | None:
    if text is None:
        return None
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(","))
    except ValueError:
        raise BadParameter(f"{text!r} is not a range such as 0,100 or 0,", param_hint="--bounds") from None
    return low, high


def pack_size(text: str | None) -> float | str | None:
    """The value of --multiple-of: a number, or else the name of a column."""
    try:
        return text if text is None else float(text)
    except ValueError:
        return text


_METRIC = (
    "What forecasts are judged on: mape, mae, rmse, 'pinball(0.9)', or a formula. See `bestpoint metrics`."
)
_PRED = "The column, key figure or sheet of forecasts. Found by itself under a name such as forecast or 予測."

Metric = Annotated[str, Option("--metric", "-m", metavar="METRIC", help=_METRIC)]
Metrics = Annotated[list[str], Option("--metric", "-m", metavar="METRIC", help=f"{_METRIC} Can be repeated.")]
Actual = Annotated[
    str | None,
    Option(
        "--actual",
        metavar="COLUMN",
        help="What really happened. Found by itself under a name such as actual, y or 実績.",
        rich_help_panel=COLUMNS,
    ),
]
Preds = Annotated[
    list[str] | None,
    Option("--pred", metavar="COLUMN", help=f"{_PRED} Can be repeated.", rich_help_panel=COLUMNS),
]
By = Annotated[
    list[str] | None,
    Option(
        "--by",
        metavar="COLUMN",
        help="Treat each value of this column, such as each item, on its own. Can be repeated.",
        rich_help_panel=COLUMNS,
    ),
]
Time = Annotated[
    list[str] | None,
    Option(
        "--time",
        metavar="COLUMN",
        help="The column of dates or periods, so that only the past is used to judge the future. "
        "Repeat it if year and month are apart.",
        rich_help_panel=COLUMNS,
    ),
]
Issued = Annotated[
    str | None,
    Option(
        "--issued",
        metavar="COLUMN",
        help="When each forecast was made, so that it is judged only with the actuals known by then.",
        rich_help_panel=COLUMNS,
    ),
]
Per = Annotated[
    list[str] | None,
    Option(
        "--per",
        metavar="COLUMN",
        help="Score each value of this column, such as each item, and take the mean. Can be repeated.",
        rich_help_panel=COLUMNS,
    ),
]
JudgedAt = Annotated[
    list[str] | None,
    Option(
        "--judged-at",
        metavar="COLUMNS",
        help="Score sums at this level: family, or family,quarter, or total. "
        "Repeat it for the mean of several levels.",
        rich_help_panel=COLUMNS,
    ),
]
Weight = Annotated[
    str | None,
    Option(
        "--weight",
        metavar="COLUMN",
        help="How much each row counts, such as its price.",
        rich_help_panel=COLUMNS,
    ),
]
Zeros = Annotated[
    Policy,
    Option(
        "--zeros",
        help="Stop at actuals of 0 when the metric divides by them, as MAPE does, or skip those rows.",
    ),
]
MultipleOf = Annotated[
    str | None,
    Option(
        "--multiple-of", metavar="SIZE", help="Give the best multiple of a pack size: a number or a column."
    ),
]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the table to a .csv, .tsv, .xlsx or .parquet file, or to - for standard output.",
        rich_help_panel=RESULTS,
    ),
]
Report = Annotated[
    str | None,
    Option("--report", metavar="FILE", help="Write an HTML page with charts.", rich_help_panel=RESULTS),
]
Quantiles = Annotated[
    list[float] | None,
    Option(
        "--quantile",
        metavar="LEVEL",
        parser=_level,
        help="Add a column with this quantile of the outcome, such as 0.9 or 90%. Can be repeated.",
        rich_help_panel=RESULTS,
    ),
]
Lang = Annotated[
    Language, Option("--lang", help="The language of the report's first page.", rich_help_panel=RESULTS)
]
Json = Annotated[
    bool, Option("--json", help="Print the result as JSON, for programs.", rich_help_panel=RESULTS)
]


def levels_of(judged_at: Sequence[str] | None) -> list[list[str]]:
    """The values of --judged-at as the library takes them."""
    names = ([name.strip() for name in level.split(",")] for level in judged_at or ())
    return [[name for name in level if name.lower() not in ("", "total", "[]")] for level in names]


def label_columns(per: Sequence[str] | None, levels: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """The columns to read for --per and --judged-at. One such as "quarter" may be the calendar's instead."""
    from bestpoint.metrics.levels import PERIODS, Level

    names = [name for level in levels for name in Level.parse(level).needed_columns(level)]
    optional = [name for name in names if name.lower() in PERIODS]
    return {
        "labels": [*(per or ()), *(name for name in names if name not in optional)],
        "optional_labels": optional,
    }
