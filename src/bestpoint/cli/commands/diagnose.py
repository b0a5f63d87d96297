from typing import Annotated

from typer import BadParameter, Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.cli.source import Source

Horizon = Annotated[
    int | None,
    Option(
        "--horizon",
        metavar="PERIODS",
        min=1,
        help="When comparing: how many periods ahead the forecasts look, for the Diebold-Mariano test.",
    ),
]


def diagnose(
    source: Source,
    metric: options.Metric,
    actual: options.Actual = None,
    preds: options.Preds = None,
    by: options.By = None,
    time: options.Time = None,
    weight: options.Weight = None,
    zeros: options.Zeros = options.Policy.RAISE,
    horizon: Horizon = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Show what forecasts predict, and what that costs on a metric.

    With --pred given several times, compares those columns before and after calibration.

    Example: `bestpoint diagnose sales.csv --metric mape --by item --time month --report report.html`
    """
    from bestpoint.cli.history import left_out, read_history

    measure = bp.metric(metric)
    source.check_outputs(None, report)
    history = read_history(source, actual, preds, by=by, time=time, weight=weight)
    if horizon and len(history.preds) == 1:
        raise BadParameter(
            "it is for comparing forecasts. Give --pred at least twice.", param_hint="--horizon"
        )
    if blanks := history.blanks(*history.preds):
        note(f"Left out: {left_out(blanks)}.")
    with history.known(*history.preds) as rows, progress("Diagnosing", long=history.columns.table.streamed):
        arguments = history.context(zeros.value, source.missing.value, rows)
        found = (
            bp.compare(history.actual, history.preds, measure, horizon=horizon, **arguments)
            if history.preds[1:]
            else bp.diagnose(history.actual, history.preds[0], measure, **arguments)
        )
        text, contents = ("", found.to_dict()) if as_json else (str(found), {})
        if report:
            from bestpoint.report import write_report

            write_report(report, found)
    if as_json:
        say_json({"actual": history.actual, "blank": blanks, **contents})
    else:
        say(text + (f"\n\nWrote the report {report}." if report else ""))
