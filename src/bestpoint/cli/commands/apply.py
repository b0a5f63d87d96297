from typing import Annotated

from typer import Argument, Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import say, say_json
from bestpoint.cli.source import Source
from bestpoint.files.headers import Wanted

Saved = Annotated[str, Argument(metavar="FIX", help="A JSON file from `bestpoint calibrate --save`.")]
Pred = Annotated[
    str | None,
    Option(
        "--pred",
        metavar="COLUMN",
        help="The column of forecasts, if its name has changed since the fix was saved.",
        rich_help_panel=options.COLUMNS,
    ),
]


def apply(
    saved: Saved,
    source: Source,
    pred: Pred = None,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Apply a saved fix to new forecasts.

    Writes every row again, plus a column "calibrated". Without -o, the table is printed.

    Example: `bestpoint apply fix.json next_year.csv -o better.csv`
    """
    import polars as pl

    from bestpoint.cli.calibrated import calibrated, write_calibrated
    from bestpoint.cli.history import OBVIOUS_PRED, rows_where

    source.check_outputs(output, also_read=saved)
    calibrator = bp.load(saved)
    needs = calibrator.columns
    forecasts = Wanted("--pred", pred or needs.pred, OBVIOUS_PRED)
    others = {name: Wanted(f"the fix {saved}", name) for name in (*needs.groups, *needs.features)}
    table = source.table([forecasts, *others.values()])
    pred = table.find(forecasts)
    found = {name: table.find(column) for name, column in others.items()}
    amounts = [found[name] for name in needs.features if name not in needs.text_features]
    columns = source.columns(
        table,
        numbers=[pred, *amounts],
        gaps=[name for name in amounts if name != pred],
        labels=[found[name] for name in needs.groups],
        categories=[found[name] for name in needs.text_features],
    )
    with rows_where(columns, pl.lit(True)) as rows:
        values = calibrated(
            calibrator, rows.with_columns(pl.col(own).alias(name) for name, own in found.items()), pred
        )
    if output or not as_json:
        output = output or "-"
        wrote = write_calibrated(output, columns, values)
    if as_json:
        count = columns.frame.lazy().select(pl.col(pred).count()).collect().item()
        result = {"output": output} if output else values.lazy().collect().to_dict(as_series=False)
        say_json({"pred": pred, "metric": calibrator.metric.spec, "rows": count, **result}, output=output)
    elif output != "-":
        say(wrote)
