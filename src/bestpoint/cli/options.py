"""The options that several commands share. A repeatable one is None when it is not given."""

from enum import StrEnum
from typing import Annotated

from typer import Option

COLUMNS, RESULTS = "Columns", "Results"


class Policy(StrEnum):
    RAISE = "raise"
    SKIP = "skip"


_METRIC = (
    "What forecasts are judged on: mape, mae, rmse, 'pinball(0.9)', or a formula. See `bestpoint metrics`."
)
_PRED = "The column of forecasts. Found by itself when called forecast, pred, y_pred or 予測."

Metric = Annotated[str, Option("--metric", "-m", metavar="METRIC", help=_METRIC)]
Metrics = Annotated[list[str], Option("--metric", "-m", metavar="METRIC", help=f"{_METRIC} Can be repeated.")]
Actual = Annotated[
    str | None,
    Option(
        "--actual",
        metavar="COLUMN",
        help="The column of what really happened. Found by itself when called actual, y, y_true or 実績.",
        rich_help_panel=COLUMNS,
    ),
]
Pred = Annotated[str | None, Option("--pred", metavar="COLUMN", help=_PRED, rich_help_panel=COLUMNS)]
Preds = Annotated[
    list[str] | None,
    Option(
        "--pred", metavar="COLUMN", help=f"{_PRED} Repeat it to compare several.", rich_help_panel=COLUMNS
    ),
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
Json = Annotated[
    bool, Option("--json", help="Print the result as JSON, for programs.", rich_help_panel=RESULTS)
]
