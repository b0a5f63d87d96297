from enum import StrEnum
from typing import Annotated, Any

from typer import Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import progress, say, say_json
from bestpoint.cli.source import Sources
from bestpoint.errors import InputError
from bestpoint.wording import listed


class Method(StrEnum):
    AUTO = "auto"
    NONE = "none"
    SCALE = "scale"
    SHIFT = "shift"
    POWER = "power"
    CURVE = "curve"
    ISOTONIC = "isotonic"
    FEATURES = "features"


Features = Annotated[
    list[str] | None,
    Option(
        "--feature",
        metavar="COLUMN",
        help="Let the fix depend on this column, such as price or promotion. Can be repeated.",
        rich_help_panel=options.COLUMNS,
    ),
]
MaxBias = Annotated[
    float | None,
    Option(
        "--max-bias",
        metavar="SHARE",
        parser=options.share,
        help="Keep the total within, say, 3% of the actual total.",
    ),
]
Bounds = Annotated[
    str | None,
    Option(
        "--bounds",
        metavar="LOW,HIGH",
        help="Outcomes lie in this range, such as 0,100. Leave out a side that is open, as in 0,",
    ),
]
KeepTogether = Annotated[
    list[str] | None,
    Option(
        "--keep-together",
        metavar="COLUMN",
        help="Measure the gain on new values of this column, such as new customers. Can be repeated.",
        rich_help_panel=options.COLUMNS,
    ),
]
MethodOption = Annotated[
    Method,
    Option(
        "--method",
        metavar="METHOD",
        case_sensitive=False,
        help="auto tests fixes on unseen rows and changes nothing unless one helps. "
        "To force a kind of fix: scale, shift, power, curve, isotonic, features or none.",
    ),
]
Save = Annotated[
    str | None,
    Option(
        "--save",
        metavar="FILE",
        help="Save the fix as JSON, for `bestpoint apply`.",
        rich_help_panel=options.RESULTS,
    ),
]


def calibrate(
    source: Sources,
    metric: options.Metric,
    actual: options.Actual = None,
    preds: options.Preds = None,
    by: options.By = None,
    time: options.Time = None,
    issued: options.Issued = None,
    features: Features = None,
    weight: options.Weight = None,
    per: options.Per = None,
    judged_at: options.JudgedAt = None,
    integer: Annotated[bool, Option("--integer", help="Give the best whole numbers.")] = False,
    multiple_of: options.MultipleOf = None,
    max_bias: MaxBias = None,
    bounds: Bounds = None,
    keep_together: KeepTogether = None,
    zeros: options.Zeros = options.Policy.RAISE,
    method: MethodOption = Method.AUTO,
    output: options.Output = None,
    quantiles: options.Quantiles = None,
    save: Save = None,
    report: options.Report = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
) -> None:
    """Find the fix that makes forecasts score best on a metric.

    Learns from the rows that have an actual. With -o, writes every row again, plus a column "calibrated".
    With --pred given several times, blends those forecasts.

    Example: `bestpoint calibrate sales.csv --metric mape --by item --time month -o better.csv`
    """

    from bestpoint.cli.calibrated import calibrated, periods_ahead
    from bestpoint.cli.history import as_record, is_large, left_out, read, what_was_read

    measure, levels, pack = bp.metric(metric), options.levels_of(judged_at), options.pack_size(multiple_of)
    limits = options.bounds_of(bounds)
    if quantiles and not output:
        raise InputError("--quantile adds columns to the table, so it needs -o FILE.")
    source.check_outputs(output, save, report)
    dataset = read(
        source,
        actual=actual,
        preds=preds,
        groups=by,
        time=time,
        issued=issued,
        features=features,
        numbers=[name for name in (weight, pack, *measure.columns) if isinstance(name, str)],
        **options.label_columns([*(per or ()), *(keep_together or ())], levels),
    )
    if dataset.preds[1:] and not preds:
        raise InputError(
            f"{dataset.name}: --pred could mean {listed(dataset.preds)}. "
            "Choose with --pred COLUMN, or repeat it to blend several."
        )
    used: dict[str, Any] = {**dataset.structure()}
    if method != Method.AUTO and not by:  # a named method promises one kind of fix, such as one factor
        used["groups"] = None
    if levels:  # a sum needs its time, even if there is only one
        used |= {"time": dataset.time, "issued": dataset.issued}
    forecasts = dataset.preds if dataset.preds[1:] else dataset.preds[0]
    with dataset.rows() as rows, progress(f"Calibrating for {measure.label}", long=is_large(dataset)):
        shared = {**used, "sample_weight": weight, "zeros": zeros.value, "missing": source.missing.value}
        calibrator = bp.calibrate(
            dataset.actual,
            forecasts,
            measure,
            method=method.value,
            X=dataset.features or None,
            per=per,
            judged_at=levels or None,
            integer=integer,
            multiple_of=pack,
            max_bias=max_bias,
            bounds=limits,
            keep_together=keep_together or None,
            ahead=periods_ahead(dataset) if used["time"] and not used["issued"] else None,
            trailing_zeros="keep",  # the reader has asked
            data=rows,
            **shared,
        )
        if levels:  # a row that the metric cannot score may be part of a sum that it can
            shared["zeros"] = "skip"
        diagnosis = bp.diagnose(dataset.actual, forecasts, measure, data=rows, **shared) if report else None

    written = []
    if output:
        with progress(f"Writing {output}", long=is_large(dataset)):
            wrote = dataset.write(
                output, calibrated(calibrator, dataset, quantiles or (), dataset.has_outcome)
            )
        written += [wrote] * (output != "-") + [_about_past_rows(calibrator, bool(quantiles))]
    if save:
        calibrator.save(save)
        written.append(
            f"Saved the fix as {save}. Use it on new forecasts with: bestpoint apply {save} FILE -o OUT"
        )
    if report and diagnosis:
        from bestpoint.report import write_report

        with progress(f"Writing {report}"):
            write_report(report, diagnosis, calibrator=calibrator, lang=lang.value)
        written.append(f"Wrote the report {report}.")

    if as_json:
        say_json(as_record(dataset, **used) | calibrator.summary.to_dict(), output=output)
        return
    opening = what_was_read(dataset, **used)
    if blanks := dataset.blanks():
        opening += f"\nNot used for learning: {left_out(blanks)}."
    closing = "\n".join(written) or "To get the calibrated forecasts, add -o FILE.csv or -o FILE.xlsx."
    say("\n\n".join([opening, str(calibrator), closing]), output=output)


def _about_past_rows(calibrator: "bp.Calibrator", has_quantiles: bool) -> str:
    if calibrator.held_out is None:
        return "Past rows got the final fix, which learned from them, so their score there is too good."
    text = "Past rows hold the value from a fit that did not see them, so scoring them is fair."
    if has_quantiles and calibrator.columns.time:
        text += " Only the first rows, issued before any was known, have the final fit's quantiles."
    return text
