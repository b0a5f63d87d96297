"""Scores as tables to read."""

from collections.abc import Mapping, Sequence

from bestpoint.metrics import Metric
from bestpoint.questions import setting
from bestpoint.text.reading import left_out
from bestpoint.wording import aligned
from bestpoint.workflows.reading import Record
from bestpoint.workflows.scoring import Scores


def scores_text(scores: Scores) -> str:
    measures = {measure.spec: measure for measure in scores.metrics}
    if "added_to_naive" in scores.records[0]:
        by_metric = {
            spec: [entry for entry in scores.records if entry["metric"] == spec] for spec in measures
        }
        return "\n\n".join(value_added_table(by_metric[spec], measures[spec]) for spec in measures)
    tables = [score_table(records, measures) for records in (scores.records, scores.by_lag) if records]
    if scores.value_added and any(entry["rows"] for entry in scores.value_added):
        tables.append(value_added_table(scores.value_added, scores.metrics[0]))
    return "\n\n".join(tables)


def score_notes(scores: Scores) -> list[str]:
    notes = [f"Left out of {label}: {left_out(rows)}." for label, rows in scores.skipped.items()]
    if scores.value_added is None:
        notes.append(f"No value added is shown. To see why, add {setting('value_added', True)}.")
    return notes


def score_table(records: Sequence[Record], measures: Mapping[str, Metric]) -> str:
    """A line for each group and forecast, and a column for each metric."""
    lines: dict[tuple[str, ...], dict[str, Record]] = {}
    for entry in records:
        lines.setdefault((entry["pred"], *_labels(entry)), {})[entry["metric"]] = entry
    rows = [
        [
            *labels,
            *(_shown(line[spec]["value"], measure) for spec, measure in measures.items()),
            f"{max(entry['rows'] for entry in line.values()):,}",
        ]
        for labels, line in lines.items()
    ]
    by = list(records[0].get("group", ()))
    header = ["column", *by, *(measure.label for measure in measures.values()), "rows"]
    return aligned(header, rows, text_columns=1 + len(by))


def value_added_table(records: Sequence[Record], measure: Metric) -> str:
    by = list(records[0].get("group", ()))
    rows = [
        [
            *_labels(entry),
            entry["pred"],
            _shown(entry["value"], measure),
            *(_gain(entry[key], measure) for key in ("added_to_naive", "added_to_previous")),
            f"{entry['rows']:,}",
        ]
        for entry in records
    ]
    header = [*by, "column", measure.label, "over naive", "over previous", "rows"]
    title = "Value added, where + is better. Naive is the last known actual, so the first rows drop out."
    return f"{title}\n{aligned(header, rows, text_columns=1 + len(by))}"


def _labels(entry: Record) -> list[str]:
    return ["(empty)" if label is None else str(label) for label in entry.get("group", {}).values()]


def _shown(value: float | None, measure: Metric) -> str:
    return "-" if value is None else measure.format(value)


def _gain(value: float | None, measure: Metric) -> str:
    if value is None:
        return ""
    return ("-" if value < 0 else "+") + measure.format(abs(value)).lstrip("+").replace("%", " points")
