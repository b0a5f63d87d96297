from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.cli.source import Source
from bestpoint.wording import aligned

if TYPE_CHECKING:
    import polars as pl

    from bestpoint.cli.history import History


def score(
    source: Source,
    metrics: options.Metrics,
    actual: options.Actual = None,
    preds: options.Preds = None,
    by: options.By = None,
    weight: options.Weight = None,
    zeros: options.Zeros = options.Policy.RAISE,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Measure forecasts against actuals.

    Example: `bestpoint score sales.csv --metric mape --metric mae --by item`
    """
    import polars as pl

    from bestpoint.cli.history import left_out, read_history
    from bestpoint.files.writing import write_table

    measures = {measure.spec: measure for measure in map(bp.metric, metrics)}
    source.check_outputs(output)
    history = read_history(source, actual, preds, by=by, weight=weight)
    policies = {"zeros": zeros.value, "missing": source.missing.value}
    records: list[dict[str, Any]] = []
    for pred in history.preds:
        of = f' for "{pred}"' if len(history.preds) > 1 else ""
        for measure in measures.values():
            with progress(f"Scoring {measure.label}", long=history.columns.table.streamed):
                scores, skipped = _scores(history, pred, measure, policies)
            if skipped:
                note(f"Left out of {measure.label}{of}: {left_out(skipped)}.")
            records += [{"pred": pred, "metric": measure.spec, **entry} for entry in scores]
        if blanks := history.blanks(pred):
            note(f"Left out{of}: {left_out(blanks)}.")

    if output:
        rows = [[*entry.get("group", {}).values(), *(entry[key] for key in FIELDS)] for entry in records]
        names = [*(f"{name} (group)" if name in FIELDS else name for name in history.by), *FIELDS]
        write_table(
            output, pl.DataFrame(rows, names, orient="row", infer_schema_length=None), history.columns
        )
    if as_json:
        say_json(records, output=output)
    elif output is None:
        say(_table(records, measures, history.by))
    elif output != "-":
        say(f"Wrote {output}.")


FIELDS = ("pred", "metric", "value", "rows")


def _scores(
    history: "History", pred: str, measure: "bp.Metric", policies: dict[str, Any]
) -> tuple[list[dict[str, Any]], Mapping[str, int]]:
    """The score, or one for each group, and the counts of the rows that the metric skipped."""
    import polars as pl

    with history.known(pred) as rows:
        arguments = {"sample_weight": history.weight, "data": rows, **policies}
        overall = bp.score(history.actual, pred, measure, **arguments)
        if not history.by:
            return [{"value": float(overall), "rows": overall.rows}], overall.skipped
        keys = {f"{name} ": pl.col(name) for name in history.by}  # apart from the result's "value" and "rows"
        arguments["data"] = rows.with_columns(**keys)
        groups = bp.score_by(history.actual, pred, measure, list(keys), **arguments).lazy().collect()
    return [
        {"group": dict(zip(history.by, labels, strict=True)), "value": value, "rows": count}
        for *labels, value, count in groups.sort(_in_order(list(keys)), nulls_last=True).iter_rows()
    ], overall.skipped


def _in_order(by: list[str]) -> list["pl.Expr"]:
    """Keys that put group 2 before group 10."""
    import polars as pl

    as_number = [pl.col(name).cast(pl.String).cast(pl.Float64, strict=False) for name in by]
    return [key for number, name in zip(as_number, by, strict=True) for key in (number, pl.col(name))]


def _table(records: list[dict[str, Any]], measures: dict[str, "bp.Metric"], by: list[str]) -> str:
    """A line for each group and forecast, and a column for each metric."""
    lines: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}
    for entry in records:
        labels = ("(empty)" if label is None else str(label) for label in entry.get("group", {}).values())
        lines.setdefault((entry["pred"], *labels), {})[entry["metric"]] = entry
    rows = [
        [
            *labels,
            *(
                "-" if line[spec]["value"] is None else measure.format(line[spec]["value"])
                for spec, measure in measures.items()
            ),
            f"{max(entry['rows'] for entry in line.values()):,}",
        ]
        for labels, line in lines.items()
    ]
    header = ["column", *by, *(measure.label for measure in measures.values()), "rows"]
    return aligned(header, rows, text_columns=1 + len(by))
