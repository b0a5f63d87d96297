"""Calibrate the forecasts in files, and apply a saved fix to new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bestpoint.calibration import Calibrator, Calibrators, calibrate, load
from bestpoint.errors import InputError
from bestpoint.evaluation import diagnose
from bestpoint.evaluation.accuracy import as_reported
from bestpoint.files.assembling import read_dataset
from bestpoint.files.dataset import Dataset
from bestpoint.files.read.opening import File, Source
from bestpoint.files.read.table import Frame
from bestpoint.files.write.writing import check_outputs
from bestpoint.inputs import Policy
from bestpoint.inputs.calendar.reading import MEANINGS
from bestpoint.metrics import MetricLike
from bestpoint.metrics.levels import LevelsLike
from bestpoint.observations import Request, read_observations
from bestpoint.questions import ask, setting, with_all_questions
from bestpoint.roles import as_list
from bestpoint.wording import counted, listed
from bestpoint.workflows.reading import Progress, Reading, Setting, label_columns, unseen
from bestpoint.workflows.values import calibrated, calibrated_targets, periods_ahead


@dataclass(frozen=True)
class Calibration:
    """What `calibrate_file` or `apply_file` did. The former describes the fields."""

    reading: Reading
    calibrator: Calibrator
    values: Frame
    written: str | None


def calibrate_file(
    *files: File,
    metric: MetricLike,
    output: File | None = None,
    quantiles: Sequence[float] = (),
    save: File | None = None,
    report: File | None = None,
    lang: str = "en",
    weight: str | None = None,
    per: str | Sequence[str] = (),
    judged_at: LevelsLike | None = None,
    integer: bool = False,
    multiple_of: float | str | None = None,
    max_bias: float | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    keep_together: str | Sequence[str] = (),
    method: str = "auto",
    progress: Progress = unseen,
    **settings: Setting,
) -> Calibration:
    """Learn the fix from the rows that have an actual, and calibrate every row: `bestpoint calibrate`.

    Parameters
    ----------
    *files : str or path
        As for `read`.
    metric, weight, per, judged_at, integer, multiple_of, max_bias, bounds, keep_together, method
        As for `calibrate`, with columns by name. `weight` is its `sample_weight`.
    output : str or path, optional
        Where to write a copy of the table with the calibrated values in it.
    quantiles : list of float
        The levels of quantiles to add.
    save, report : str or path, optional
        Where to save the fix, and where to write the page of charts.
    lang : {"en", "ja"}
        The language of the report's first page.
    progress : callable, optional
        Called with each stage's name and whether it is long. It returns a context manager for that stage.
    **settings
        `zeros`, and the keywords of `read`.

    Returns
    -------
    Calibration
        Its `calibrator`; the `values`, "calibrated" and any quantiles, row for row with `reading.dataset`;
        and `written`, a sentence on the output. A past row has the value of a fit that did not see it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "plan.csv")
    >>> _ = path.write_text("month,actual,forecast\\n2026-01,2,1\\n2026-02,4,2\\n2026-03,,5\\n")
    >>> calibrate_file(path, metric="mae", method="scale").values["calibrated"][-1]
    10.0
    """
    measure, per, together = as_reported(metric), as_list(per), as_list(keep_together)
    check_outputs(files, output, save, report)
    sources = list(map(Source, files))
    columns = label_columns([*per, *together], judged_at)
    columns["numbers"] = [name for name in (weight, multiple_of, *measure.columns) if isinstance(name, str)]
    judging = {"sample_weight": weight, "per": per or None, "judged_at": judged_at or None}

    def read(zeros: str = "raise", **given: Any) -> tuple[Reading, dict[str, Any]]:
        dataset = read_dataset(sources, **columns, **given)
        policy: dict[str, Any] = {"zeros": zeros, "missing": given.get("missing", "raise")}
        if dataset.preds[1:] and not given.get("pred"):
            choices: dict[Any, str] = {tuple(dataset.preds): "blend them", **dict.fromkeys(dataset.preds, "")}
            raise ask(f"{dataset.name}: {listed(dataset.preds)} are all forecasts.", "pred", choices)
        used: dict[str, Any] = {**dataset.structure()}
        if method != "auto" and not given.get("groups"):  # a named method promises, say, one factor
            used["groups"] = None
        clocks: dict[str, Any] = {"time": dataset.time, "issued": dataset.issued} if judged_at else {}
        if not (dataset.is_large or judged_at):  # actuals that the metric cannot score are asked about now
            with dataset.rows() as rows:
                request = Request(dataset.actual, dataset.pred, weight, data=rows, policy=Policy(**policy))
                read_observations(measure, request)
        return Reading(dataset, used | clocks), policy  # a sum needs its time, even if there is only one

    with progress("Reading", False):
        reading, policy = with_all_questions(read, settings)
    dataset, diagnosis = reading.dataset, None
    is_undated = reading.used["time"] and not reading.used["issued"]
    with dataset.rows() as rows, progress(f"Calibrating for {measure.label}", dataset.is_large):
        calibrator = calibrate(
            dataset.actual,
            dataset.pred,
            measure,
            method=method,  # type: ignore[arg-type]
            X=dataset.features or None,
            integer=integer,
            multiple_of=multiple_of,
            max_bias=max_bias,
            bounds=bounds,
            keep_together=together or None,
            ahead=periods_ahead(dataset) if is_undated else None,
            trailing_zeros="keep",  # the reader has asked
            data=rows,
            **{**reading.used, **judging, **policy},
        )
        if report:
            policy |= {"zeros": "skip"} if judged_at else {}  # such a row may be part of a sum that counts
            arguments = {**reading.used, **policy, "sample_weight": weight}
            diagnosis = diagnose(dataset.actual, dataset.pred, metric, data=rows, **arguments)
    values = calibrated(calibrator, dataset, quantiles, dataset.has_outcome)
    written = _write(dataset, output, values, progress)
    if save:
        calibrator.save(save)
    if report and diagnosis:
        from bestpoint.report import write_report

        with progress(f"Writing {report}", False):
            write_report(report, diagnosis, calibrator=calibrator, lang=lang)  # type: ignore[arg-type]
    return Calibration(reading, calibrator, values, written)


def apply_file(
    fix: File,
    *files: File,
    output: File | None = None,
    quantiles: Sequence[float] = (),
    progress: Progress = unseen,
    **settings: Setting,
) -> Calibration:
    """Apply a saved fix to the forecasts in files: `bestpoint apply`.

    Parameters
    ----------
    fix : str or path
        A calibrator that was saved.
    *files, output, quantiles, progress
        As for `calibrate_file`.
    **settings
        The keywords of `read`. `pred` names the forecasts, if they are not called as they were in fitting.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> from bestpoint import calibrate
    >>> calibrate([2, 4], [1, 2], "mae", method="scale").save(folder / "fix.json")
    >>> _ = (folder / "new.csv").write_text("item,forecast\\na,5\\n")
    >>> apply_file(folder / "fix.json", folder / "new.csv").values.rows()
    [(10.0,)]
    """
    check_outputs([*files, fix], output)
    loaded: Any = load(fix)
    targets = loaded.targets if isinstance(loaded, Calibrators) else {}
    calibrator, *others = targets.values() or [loaded]
    fitted, sources = calibrator.columns, list(map(Source, files))
    # The point may read fewer columns than the quantiles do.
    needs = fitted.variables if quantiles or others else calibrator.predictor.needs
    clocks = fitted.clocks if quantiles or others else calibrator.predictor.clocks
    forecasts = [*fitted.preds] or [one.columns.pred for one in (calibrator, *others)]
    groups, features, parameters = ([*needs.get(kind, {}).values()] for kind in ("groups", "X", "parameters"))
    texts = [name for name in features if name in (*fitted.text_features, *(fitted.date_features or ()))]
    columns = {"labels": groups, "numbers": parameters, "categories": texts}
    columns["numbers_with_gaps"] = [name for name in features if name not in texts]

    def read(pred: Any = None, dates: str | None = None, **given: Any) -> Dataset:
        dataset = read_dataset(
            sources,
            pred=pred or (forecasts if all(forecasts) else None),
            dates=dates or (fitted.time_reading if fitted.time_reading in MEANINGS else None),
            has_actuals=False,
            needs_time=bool(clocks),
            earlier_names=fitted.clocks,
            **columns | given,
        )
        if len(dataset.preds) != len(forecasts):
            problem = f"{fix} needs {counted(len(forecasts), 'forecast')}, not {listed(dataset.preds)}."
            raise InputError(f"{problem} Choose with {setting('pred')}.")
        return dataset

    with progress("Reading", False):
        dataset = with_all_questions(read, settings)
    if targets:
        values = calibrated_targets(targets, dataset, quantiles)
    else:
        values = calibrated(calibrator, dataset, quantiles)
    used = {"groups": groups, **{role: getattr(dataset, role) for role in clocks}}
    return Calibration(Reading(dataset, used), calibrator, values, _write(dataset, output, values, progress))


def _write(dataset: Dataset, output: File | None, values: Frame, progress: Progress) -> str | None:
    if output is None:
        return None
    with progress(f"Writing {output}", dataset.is_large):
        return dataset.write(output, values)
