from typing import Annotated

from typer import Argument, Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import note, say, say_json
from bestpoint.cli.source import Sources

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
    source: Sources,
    pred: Pred = None,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Apply a saved fix to new forecasts.

    Writes every row again, plus a column "calibrated". Without -o, the table is printed.

    Example: `bestpoint apply fix.json next_year.csv -o better.csv`
    """
    import polars as pl

    from bestpoint.cli.calibrated import calibrated
    from bestpoint.cli.history import read, what_was_read

    source.check_outputs(output, also_read=saved)
    calibrator = bp.load(saved)
    needs = calibrator.columns
    dataset = read(
        source,
        preds=[name] if (name := pred or needs.pred) else None,
        labels=needs.groups,
        numbers_with_gaps=[name for name in needs.features if name not in needs.text_features],
        categories=needs.text_features,
        has_actuals=False,
        needs_time=False,
    )
    note(what_was_read(dataset))
    pred = dataset.preds[0]
    with dataset.rows(pl.lit(True)) as rows:
        values = calibrated(calibrator, rows, pred)
    if output or not as_json:
        output = output or "-"
        wrote = dataset.write(output, values)
    if as_json:
        count = dataset.frame.lazy().select(pl.col(pred).count()).collect().item()
        result = {"output": output} if output else values.lazy().collect().to_dict(as_series=False)
        say_json({"pred": pred, "metric": calibrator.metric.spec, "rows": count, **result}, output=output)
    elif output != "-":
        say(wrote)
