"""The commands. Each hands its settings to a workflow, and prints the result."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Argument

from bestpoint.cli.options import FILES, METRIC, TABLE, Entry, parameter, several
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.errors import InputError

Command = Callable[..., None]
COMMANDS: dict[Command, list[Parameter]] = {}
Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="A CSV, xlsx or Parquet file, a folder of them, or - for standard input. "
        "More files continue the first, or hold the actuals or forecasts that it lacks.",
    ),
]


def command(options: str, **own: Entry) -> Callable[[Command], Command]:
    """Enter a command with its annotated arguments and the named `options`. Its `own` entries come first."""

    def enter(function: Command) -> Command:
        arguments = [x for x in signature(function).parameters.values() if x.kind == x.POSITIONAL_OR_KEYWORD]
        COMMANDS[function] = [*arguments, *(parameter(name, own.get(name)) for name in options.split())]
        return function

    return enter


@command(
    "metric actual pred groups time issued features weight per judged_at integer multiple_of max_bias bounds "
    f"keep_together zeros method output quantiles save report lang json {FILES}"
)
def calibrate(files: Files, *, json: bool = False, **settings: Any) -> None:
    """Find the fix that makes forecasts score best on a metric.

    Learns from the rows that have an actual. With -o, writes every row again, plus a column "calibrated".
    With --pred given several times, blends those forecasts.

    Example: `bestpoint calibrate sales.csv --metric mape --by item --time month -o better.csv`
    """
    from bestpoint.text.calibration import about_past_rows, calibration_text
    from bestpoint.workflows.calibrating import calibrate_file

    output, save, report = map(settings.get, ("output", "save", "report"))
    if "quantiles" in settings and not output:
        raise InputError("--quantile adds columns to the table, so it needs -o FILE.")
    result = calibrate_file(*files, progress=progress, **settings)
    note(*result.reading.dataset.notes)
    if json:
        say_json(result.reading.to_dict() | result.calibrator.summary.to_dict(), output=output)
        return
    lines = [
        None if output == "-" else result.written,
        output and about_past_rows(result),
        save and f"Saved the fix as {save}. Use it on new forecasts with: bestpoint apply {save} FILE -o OUT",
        report and f"Wrote the report {report}.",
    ]
    closing = (
        "\n".join(filter(None, lines)) or "To get the calibrated forecasts, add -o FILE.csv or -o FILE.xlsx."
    )
    say(f"{calibration_text(result)}\n\n{closing}", output=output)


@command(
    f"pred time issued output quantiles json {FILES}",
    pred=several("The forecasts, if their names have changed. For a blend, in the order of fitting."),
)
def apply(
    fix: Annotated[str, Argument(metavar="FIX", help="A JSON file from `bestpoint calibrate --save`.")],
    files: Files,
    *,
    json: bool = False,
    output: str | None = None,
    **settings: Any,
) -> None:
    """Apply a saved fix to new forecasts.

    Writes every row again, plus a column "calibrated". Without -o, the table is printed.

    Example: `bestpoint apply fix.json next_year.csv -o better.csv`
    """
    from bestpoint.text.reading import reading_notes
    from bestpoint.workflows.calibrating import apply_file

    output = output or (None if json else "-")
    result = apply_file(fix, *files, output=output, progress=progress, **settings)
    note(*reading_notes(result.reading))
    if json:
        dataset = result.reading.dataset
        rows = dataset.frame.lazy().select(dataset.has_forecast.sum()).collect().item()
        values = {"output": output} if output else result.values.lazy().collect().to_dict(as_series=False)
        say_json(
            {"pred": dataset.pred, "metric": result.calibrator.metric.spec, "rows": rows, **values},
            output=output,
        )
    elif output != "-":
        say(str(result.written))


@command(
    f"metric actual pred groups time issued weight per judged_at zeros value_added output json {FILES}",
    metric=several(METRIC, "METRIC"),
)
def score(files: Files, *, json: bool = False, output: str | None = None, **settings: Any) -> None:
    """Measure forecasts against actuals.

    Besides the metrics, --metric takes the planners' figures bias and accuracy. Several forecasts are scored
    on the rows that all of them have.

    Example: `bestpoint score sales.csv --metric mape --metric bias --by item`
    """
    from bestpoint.text.reading import reading_notes
    from bestpoint.text.scores import score_notes, scores_text
    from bestpoint.workflows.scoring import score_file

    result = score_file(*files, output=output, further=not (output or json), progress=progress, **settings)
    note(*reading_notes(result.reading), *score_notes(result))
    if json:
        say_json(result.records, output=output)
    elif output != "-":
        say(f"Wrote {output}." if output else scores_text(result))


@command(f"metric actual pred groups time issued weight zeros horizon report lang json {FILES}")
def diagnose(files: Files, *, json: bool = False, report: str | None = None, **settings: Any) -> None:
    """Show what forecasts predict, and what that costs on a metric.

    With --pred given several times, compares those columns before and after calibration.

    Example: `bestpoint diagnose sales.csv --metric mape --by item --time month --report report.html`
    """
    from bestpoint.text.reading import reading_notes
    from bestpoint.workflows.diagnosing import diagnose_file

    result = diagnose_file(*files, report=report, progress=progress, **settings)
    with result.reading.dataset.rows():  # parts of a diagnosis are worked out as they are asked for
        found = result.found.to_dict() if json else str(result.found)
    note(*reading_notes(result.reading))
    if isinstance(found, dict):
        say_json(result.reading.to_dict() | found)
    else:
        say(found + (f"\n\nWrote the report {report}." if report else ""))


@command(
    "metric integer multiple_of zeros nonnegative interpolation interval backtest samples pred quantile keys "
    f"weight actual time issued groups output json {TABLE}",
    pred=Entry("With a row for each quantile or sample: the column of values."),
    keys=several("A column that identifies a forecast. By default, all others do."),
    weight=Entry("With a row for each sample: the column of their weights."),
    groups=several("Let the backtest calibrate each value of this column on its own."),
)
def optimum(
    file: Annotated[str, Argument(metavar="FILE", help="A CSV, xlsx or Parquet file, a folder, or -.")],
    *,
    json: bool = False,
    output: str | None = None,
    **settings: Any,
) -> None:
    """Turn quantiles or samples into the one best number for each forecast.

    It reads quantile columns (0.1, q10, p90, model-lo-80), sample columns, files with a row for each
    quantile or sample, a forecast hub's folder, and what Prophet, darts and sktime write. Where there are
    outcomes, it tries the mean, the median, the optimum and the calibrated optimum, and uses the best.

    Example: `bestpoint optimum quantiles.csv --metric mape -o points.csv`
    """
    from bestpoint.text.points import points_text, preview
    from bestpoint.workflows.optimum import optimum_file

    result = optimum_file(file, output=output, progress=progress, **settings)
    note(*result.forecasts.notes)
    if json:
        rows = {} if output else {"points": result.table.to_dicts()}
        models = [found.to_dict() for found in result.models]
        say_json({"metric": result.metric.spec, "models": models, "output": output, **rows}, output=output)
        return
    say(points_text(result), output=output)
    if output is None:
        say(f"\n{preview(result.table)}\nWrite the points with -o FILE.")
    elif output != "-":
        say(f'Wrote {output}: one row for each forecast, with its point in "{result.table.columns[-1]}".')


@command("json")
def metrics(*, json: bool = False) -> None:
    """List the metrics, with the forecast that each one rewards."""
    from bestpoint.metrics.specs import describe
    from bestpoint.text.metrics import catalog_text

    if json:
        say_json(describe())
    else:
        say(catalog_text(describe()))
