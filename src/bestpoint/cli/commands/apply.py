from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.cli.source import Sources
from bestpoint.errors import InputError
from bestpoint.wording import counted, listed

Saved = Annotated[str, Argument(metavar="FIX", help="A JSON file from `bestpoint calibrate --save`.")]
Preds = Annotated[
    list[str] | None,
    Option(
        "--pred",
        metavar="COLUMN",
        help="The forecasts, if their names have changed. For a blend, give them in the order of fitting.",
        rich_help_panel=options.COLUMNS,
    ),
]


def apply(
    saved: Saved,
    source: Sources,
    preds: Preds = None,
    time: options.Time = None,
    issued: options.Issued = None,
    output: options.Output = None,
    quantiles: options.Quantiles = None,
    as_json: options.Json = False,
) -> None:
    """Apply a saved fix to new forecasts.

    Writes every row again, plus a column "calibrated". Without -o, the table is printed.

    Example: `bestpoint apply fix.json next_year.csv -o better.csv`
    """
    from bestpoint.cli.calibrated import calibrated, calibrated_targets
    from bestpoint.cli.history import is_large, read, what_was_read
    from bestpoint.inputs.calendar import ORDERS

    source.check_outputs(output, also_read=saved)
    loaded: Any = bp.load(saved)
    targets = loaded.targets if isinstance(loaded, bp.Calibrators) else {}
    calibrator, *others = targets.values() or [loaded]
    fitted = calibrator.columns
    # The point may read fewer columns than the quantiles do.
    needs = fitted.variables if quantiles or others else calibrator.predictor.needs
    clocks = fitted.clocks if quantiles or others else calibrator.predictor.clocks
    forecasts = [*fitted.preds] or [one.columns.pred for one in (calibrator, *others)]
    groups, features, parameters = ([*needs.get(kind, {}).values()] for kind in ("groups", "X", "parameters"))
    texts = [name for name in features if name in (*fitted.text_features, *(fitted.date_features or ()))]
    dataset = read(
        replace(
            source, dates=source.dates or (fitted.time_reading if fitted.time_reading in ORDERS else None)
        ),
        preds=preds or (forecasts if all(forecasts) else None),
        time=time,
        issued=issued,
        labels=groups,
        numbers=parameters,
        numbers_with_gaps=[name for name in features if name not in texts],
        categories=texts,
        has_actuals=False,
        needs_time=bool(clocks),
        earlier_names=fitted.clocks,
    )
    if len(dataset.preds) != (count := len(forecasts)):
        raise InputError(
            f"{saved} needs {counted(count, 'forecast')}, not {listed(dataset.preds)}. Choose with --pred."
        )
    values = (
        calibrated_targets(targets, dataset, quantiles or ())
        if targets
        else calibrated(calibrator, dataset, quantiles or ())
    )
    note(what_was_read(dataset, groups=groups, **{role: getattr(dataset, role) for role in clocks}))
    if output or not as_json:
        output = output or "-"
        with progress(f"Writing {output}", long=is_large(dataset)):
            wrote = dataset.write(output, values)
    if as_json:
        rows = dataset.frame.lazy().select(dataset.has_forecast.sum()).collect().item()
        pred = dataset.preds if dataset.preds[1:] else dataset.preds[0]
        result = {"output": output} if output else values.lazy().collect().to_dict(as_series=False)
        say_json({"pred": pred, "metric": calibrator.metric.spec, "rows": rows, **result}, output=output)
    elif output != "-":
        say(wrote)
