"""Diagnose the forecasts in files, or compare several."""

from dataclasses import dataclass
from typing import Any

from bestpoint.errors import InputError
from bestpoint.evaluation import Comparison, Diagnosis, compare, diagnose
from bestpoint.files.assembling import read_dataset
from bestpoint.files.read.opening import File, Source
from bestpoint.files.write.writing import check_outputs
from bestpoint.metrics import MetricLike, specs
from bestpoint.questions import setting, with_all_questions
from bestpoint.workflows.reading import Progress, Reading, unseen


@dataclass(frozen=True)
class Findings:
    reading: Reading
    found: Diagnosis | Comparison


def diagnose_file(
    *files: File,
    metric: MetricLike,
    weight: str | None = None,
    horizon: int | None = None,
    report: File | None = None,
    lang: str = "en",
    progress: Progress = unseen,
    **settings: Any,
) -> Findings:
    """`bestpoint diagnose`. The arguments are those of `calibrate_file`, and the `horizon` of `compare`."""
    sources, numbers = list(map(Source, files)), [*filter(None, [weight]), *specs.metric(metric).columns]
    check_outputs(files, None, report)

    def examine(zeros: str = "raise", **given: Any) -> Findings:
        with progress("Reading", False):
            dataset = read_dataset(sources, numbers=numbers, **given)
        if horizon and len(dataset.preds) == 1:
            raise InputError(
                f"{setting('horizon')} is for comparing forecasts. Give several as {setting('pred')}."
            )
        used: dict[str, Any] = {**dataset.structure()}
        shared = {**used, "sample_weight": weight, "zeros": zeros, "missing": given.get("missing", "raise")}
        with dataset.rows() as rows, progress("Diagnosing", dataset.is_large):
            found = (
                compare(dataset.actual, dataset.preds, metric, horizon=horizon, data=rows, **shared)
                if dataset.preds[1:]
                else diagnose(dataset.actual, dataset.preds[0], metric, data=rows, **shared)
            )
        return Findings(Reading(dataset, used), found)

    findings = with_all_questions(examine, settings)
    if report:
        from bestpoint.report import write_report

        write_report(report, findings.found, lang=lang)  # type: ignore[arg-type]
    return findings
