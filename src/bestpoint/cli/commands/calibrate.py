import math
from enum import StrEnum
from typing import Annotated

from typer import BadParameter, Option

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


def _share(text: str) -> float:
    number = text.strip().removesuffix("%")
    try:
        share = float(number.replace(",", "."))
    except ValueError:
        share = math.nan
    if number != text.strip():
        share /= 100
    elif share >= 1:
        raise BadParameter(f"{text} could be a percentage or a multiple. For {text} percent, write {text}%.")
    if not 0 <= share < math.inf:
        raise BadParameter(f'"{text}" is not a share such as 3% or 0.03.')
    return share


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
        parser=_share,
        help="Keep the total within, say, 3% of the actual total.",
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
    features: Features = None,
    weight: options.Weight = None,
    max_bias: MaxBias = None,
    zeros: options.Zeros = options.Policy.RAISE,
    method: MethodOption = Method.AUTO,
    output: options.Output = None,
    save: Save = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Find the fix that makes forecasts score best on a metric.

    Learns from the rows that have an actual. With -o, writes every row again, plus a column "calibrated".

    Example: `bestpoint calibrate sales.csv --metric mape --by item --time month -o better.csv`
    """
    from bestpoint.cli.history import as_record, is_large, left_out, read, what_was_read

    measure = bp.metric(metric)
    source.check_outputs(output, save, report)
    dataset = read(
        source,
        actual=actual,
        preds=preds,
        groups=by,
        time=time,
        features=features,
        numbers=weight and [weight],
    )
    if dataset.preds[1:]:
        raise InputError(
            f"{dataset.name}: --pred could mean {listed(dataset.preds)}. Choose with --pred COLUMN."
        )
    used = dataset.structure()
    if method != Method.AUTO and not by:  # a named method promises one kind of fix, such as one factor
        used["groups"] = None
    del used["issued"]
    (pred,) = dataset.preds
    with dataset.rows() as rows, progress(f"Calibrating for {measure.label}", long=is_large(dataset)):
        arguments = {**used, "sample_weight": weight, "zeros": zeros.value, "missing": source.missing.value}
        calibrator = bp.calibrate(
            dataset.actual,
            pred,
            measure,
            method=method.value,
            X=dataset.features or None,
            max_bias=max_bias,
            data=rows,
            **arguments,
        )
        diagnosis = bp.diagnose(dataset.actual, pred, measure, data=rows, **arguments) if report else None

    written = []
    if save:
        calibrator.save(save)
        written.append(
            f"Saved the fix as {save}. Use it on new forecasts with: bestpoint apply {save} FILE -o OUT"
        )
    if report and diagnosis:
        from bestpoint.report import write_report

        with progress(f"Writing {report}"):
            write_report(report, diagnosis, calibrator=calibrator)
        written.append(f"Wrote the report {report}.")
    if output:
        from bestpoint.cli.calibrated import calibrated

        wrote = dataset.write(output, calibrated(calibrator, dataset.frame, pred))
        written += [] if output == "-" else [wrote]

    if as_json:
        say_json(as_record(dataset, **used) | calibrator.summary.to_dict(), output=output)
        return
    opening = what_was_read(dataset, **used)
    if blanks := dataset.blanks():
        opening += f"\nNot used for learning: {left_out(blanks)}."
    if not (output or save or report):
        written.append("To get the calibrated forecasts, add -o FILE.csv or -o FILE.xlsx.")
    say("\n\n".join(filter(None, [opening, str(calibrator), "\n".join(written)])), output=output)
