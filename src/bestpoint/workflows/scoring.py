"""Score the forecasts in files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bestpoint import scoring
from bestpoint.errors import BestpointError
from bestpoint.files.assembling import read_dataset
from bestpoint.files.dataset import Dataset
from bestpoint.files.read.opening import File, Source
from bestpoint.files.write.writing import check_outputs, with_few_digits
from bestpoint.metrics import Metric, MetricLike, specs
from bestpoint.metrics.levels import LevelsLike
from bestpoint.questions import with_all_questions
from bestpoint.roles import as_list
from bestpoint.workflows.reading import Progress, Reading, Record, Setting, label_columns, unseen


@dataclass(frozen=True)
class Scores:
    """What `score_file` found, which describes the fields. `value_added` is None if it cannot be had."""

    reading: Reading
    metrics: list[Metric]
    records: list[Record]
    skipped: dict[str, dict[str, int]] = field(default_factory=dict)
    by_lag: Sequence[Record] = ()
    value_added: Sequence[Record] | None = ()


def score_file(
    *files: File,
    metric: MetricLike | Sequence[MetricLike],
    weight: str | None = None,
    per: str | Sequence[str] = (),
    judged_at: LevelsLike | None = None,
    value_added: bool = False,
    further: bool = True,
    output: File | None = None,
    progress: Progress = unseen,
    **settings: Setting,
) -> Scores:
    """Measure forecasts against actuals, on the rows that all of them have: `bestpoint score`.

    Parameters
    ----------
    *files, weight, per, judged_at, progress
        As for `calibrate_file`.
    metric : str or list of str
        As for `score`, "accuracy" and "bias" included.
    value_added : bool
        Whether the records are to give what each forecast adds to a naive one and to the one before it.
    further : bool
        Whether to work out `by_lag` and `value_added` too.
    output : str or path, optional
        Where to write the records as a table.
    **settings
        `zeros`, and the keywords of `read`. With `groups`, each group gets its own scores.

    Returns
    -------
    Scores
        Its `records` have the "value" and the "rows" for each "pred", "metric" and "group". `skipped` counts
        what each metric left out. With several versions or lags and no other breakdown, `by_lag` has the
        scores at each lag, and `value_added` what each version adds under the first metric.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "plan.csv")
    >>> _ = path.write_text("actual,forecast\\n10,12\\n")
    >>> score_file(path, metric="mae").records
    [{'pred': 'forecast', 'metric': 'mae', 'value': 2.0, 'rows': 1}]
    """
    asked: Any = metric if isinstance(metric, list | tuple) else [metric]
    measures = list({found.spec: found for found in map(specs.measure, asked)}.values())
    check_outputs(files, output)
    sources, per = list(map(Source, files)), as_list(per)
    columns = label_columns(per, judged_at) | {"needs_time": bool(judged_at or value_added)}
    columns["numbers"] = [*as_list(weight), *(name for found in measures for name in found.columns)]

    def measure(zeros: str = "raise", **given: Any) -> Scores:
        with progress("Reading", False):
            dataset = read_dataset(sources, **columns, **given)
        by = dataset.groups if given.get("groups") else []
        clocks = {"time": dataset.time, "issued": dataset.issued}
        by_series = Reading(dataset, {"groups": dataset.series, **clocks})
        shared = {"sample_weight": weight, "zeros": zeros}
        judging = {**shared, "missing": given.get("missing", "raise"), "per": per or None}
        judging |= {"judged_at": judged_at, **clocks} if judged_at else {}
        with progress("Scoring", dataset.is_large):
            if value_added:
                records = [entry for one in measures for entry in _value_added(dataset, one, by, shared)]
                return Scores(by_series, measures, records)
            records, skipped = _scores(dataset, measures, by, judging)
            has_versions = dataset.time and (dataset.preds[1:] or dataset.issued)
            if not (further and has_versions) or by or per or judged_at or dataset.is_large:
                return Scores(Reading(dataset, clocks if judged_at else {}), measures, records, skipped)
            by_lag, added = _scores(dataset, measures, [dataset.lag], judging)[0] if dataset.lag else [], None
            with suppress(BestpointError):
                added = _value_added(dataset, measures[0], [], shared)
            return Scores(by_series, measures, records, skipped, by_lag, added)

    scores = with_all_questions(measure, settings)
    if output:
        scores.reading.dataset.write_table(output, with_few_digits(output, _as_frame(scores.records)))
    return scores


def _scores(
    dataset: Dataset, measures: Sequence[Metric], by: list[str], judging: dict[str, Any]
) -> tuple[list[Record], dict[str, dict[str, int]]]:
    """A record for each forecast, metric and group; and the rows that each metric left out."""
    skipped = {}
    records: list[Record] = []
    keys = {f"{name} ": pl.col(name) for name in by}  # apart from the result's "value" and "rows"
    with dataset.rows() as rows:
        for pred in dataset.preds:
            for measure in measures:
                names = {"pred": pred, "metric": measure.spec}
                overall = scoring.score(dataset.actual, pred, measure, data=rows, **judging)
                if overall.skipped and pred == dataset.preds[0]:
                    skipped[measure.label] = dict(overall.skipped)
                if not by:
                    levels = {name: float(level) for name, level in (overall.levels or {}).items()}
                    records.append({**names, "value": float(overall), "rows": overall.rows})
                    records[-1] |= {"levels": levels} if levels else {}
                    continue
                groups = scoring.score_by(
                    dataset.actual, pred, measure, list(keys), data=rows.with_columns(**keys), **judging
                )
                records += [
                    {**names, "group": dict(zip(by, labels, strict=True)), "value": value, "rows": count}
                    for *labels, value, count in _in_order(groups, list(keys)).iter_rows()
                ]
    return records, skipped


def _value_added(dataset: Dataset, measure: Metric, by: list[str], shared: dict[str, Any]) -> list[Record]:
    by = by or as_list(dataset.lag)
    keys = {f"{name} ": pl.col(name) for name in by}
    with dataset.rows(pl.col(dataset.actual).is_not_null()) as rows:
        labels = {"groups": dataset.series or dataset.groups or None, "by": list(keys) or None}
        arguments: Record = {"time": dataset.time, "issued": dataset.issued, **labels, **shared}
        found = scoring.value_added(
            dataset.actual, dataset.preds, measure, data=rows.with_columns(**keys), **arguments
        )
    found = found.lazy().collect().fill_nan(None)
    found = found.filter((pl.col("rows") > 0) | (pl.col("rows").max() == 0))
    groups = found.columns[: found.columns.index("forecast")]
    return [
        {
            "pred": row["forecast"],
            "metric": measure.spec,
            **({"group": {name.removesuffix(" "): row[name] for name in groups}} if groups else {}),
            **{key: row[key] for key in ("value", "added_to_naive", "added_to_previous", "rows")},
        }
        for row in _in_order(found, groups).iter_rows(named=True)
    ]


def _in_order(groups: Any, by: Sequence[str]) -> pl.DataFrame:
    """The rows by their labels, with group 2 before group 10."""
    keys = [key for name in by for key in (pl.col(name).cast(pl.String).cast(pl.Float64, strict=False), name)]
    frame: pl.DataFrame = groups.lazy().collect()
    return frame.sort(keys, nulls_last=True, maintain_order=True) if keys else frame


def _as_frame(records: Sequence[Record]) -> pl.DataFrame:
    fields = [name for name in records[0] if name not in ("group", "levels")]
    groups = [f"{name} (group)" if name in fields else name for name in records[0].get("group", ())]
    rows = [[*entry.get("group", {}).values(), *(entry[name] for name in fields)] for entry in records]
    return pl.DataFrame(rows, [*groups, *fields], orient="row", infer_schema_length=None)
