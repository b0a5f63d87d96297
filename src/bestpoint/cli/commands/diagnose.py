from typing import Annotated, Any

from typer import BadParameter, Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.cli.source import Sources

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
    source: Sources,
    metric: options.Metric,
    actual: options.Actual = None,
    preds: options.Preds = None,
    by: options.By = None,
    time: options.Time = None,
    issued: options.Issued = None,
    weight: options.Weight = None,
    zeros: options.Zeros = options.Policy.RAISE,
    horizon: Horizon = None,
    report: options.Report = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
) -> None:
    """Show what forecasts predict, and what that costs on a metric.

    With --pred given several times, compares those columns before and after calibration.

    Example: `bestpoint diagnose sales.csv --metric mape --by item --time month --report report.html`
    """
    from bestpoint.cli.history import as_record, is_large, left_out, read, what_was_read

    measure = bp.metric(metric)
    source.check_outputs(None, report)
    numbers = [*filter(None, [weight]), *measure.columns]
    dataset = read(source, actual=actual, preds=preds, groups=by, time=time, issued=issued, numbers=numbers)
    if horizon and len(dataset.preds) == 1:
        raise BadParameter(
            "it is for comparing forecasts. Give --pred at least twice.", param_hint="--horizon"
        )
    used: dict[str, Any] = {**dataset.structure()}
    with dataset.rows() as rows, progress("Diagnosing", long=is_large(dataset)):
        arguments = {**used, "sample_weight": weight, "zeros": zeros.value, "missing": source.missing.value}
        found = (
            bp.compare(dataset.actual, dataset.preds, measure, horizon=horizon, data=rows, **arguments)
            if dataset.preds[1:]
            else bp.diagnose(dataset.actual, dataset.preds[0], measure, data=rows, **arguments)
        )
        text, contents = ("", found.to_dict()) if as_json else (str(found), {})
        if report:
            from bestpoint.report import write_report

            write_report(report, found, lang=lang.value)
    note(what_was_read(dataset, **used))
    if blanks := dataset.blanks():
        note(f"Left out: {left_out(blanks)}.")
    if as_json:
        say_json(as_record(dataset, **used) | contents)
    else:
        say(text + (f"\n\nWrote the report {report}." if report else ""))
