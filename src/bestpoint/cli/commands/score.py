from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.cli.score_table import Record, score_table, value_added_table
from bestpoint.cli.source import Sources

if TYPE_CHECKING:
    import polars as pl

ValueAdded = Annotated[
    bool,
    Option(
        "--value-added",
        help="Give only what each forecast adds to a naive one and to the one before it, "
        "also in --output and --json.",
    ),
]


def score(
    source: Sources,
    metrics: options.Metrics,
    actual: options.Actual = None,
    preds: options.Preds = None,
    by: options.By = None,
    time: options.Time = None,
    issued: options.Issued = None,
    weight: options.Weight = None,
    per: options.Per = None,
    judged_at: options.JudgedAt = None,
    zeros: options.Zeros = options.Policy.RAISE,
    value_added: ValueAdded = False,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Measure forecasts against actuals.

    Besides the metrics, --metric takes the planners' figures bias and accuracy. Several forecasts are scored
    on the rows that all of them have.

    Example: `bestpoint score sales.csv --metric mape --metric bias --by item`
    """
    from bestpoint.cli.history import is_large, left_out, read, what_was_read
    from bestpoint.metrics.specs import measure

    measures = {found.spec: found for found in map(measure, metrics)}
    levels = options.levels_of(judged_at)
    source.check_outputs(output)
    needs_time = bool(levels or value_added)
    dataset = read(
        source,
        actual=actual,
        preds=preds,
        groups=by,
        time=time,
        issued=issued,
        numbers=[*filter(None, [weight]), *(name for found in measures.values() for name in found.columns)],
        **options.label_columns(per, levels),
        needs_time=needs_time,
    )
    by = dataset.groups if by else []
    clocks = {"time": dataset.time, "issued": dataset.issued}
    is_text = not (output or as_json)
    has_versions = bool(dataset.time and (dataset.preds[1:] or dataset.issued))
    adds_value = value_added or (is_text and has_versions and not (by or per or levels or is_large(dataset)))
    used = {"groups": dataset.series if adds_value else None, **clocks} if adds_value or levels else {}

    shared = {"sample_weight": weight, "zeros": zeros.value}
    judging = {
        **shared,
        "missing": source.missing.value,
        "per": per,
        **({"judged_at": levels, **clocks} if levels else {}),
    }
    with progress("Scoring", long=is_large(dataset)):
        if value_added:
            records = [
                entry for found in measures.values() for entry in _value_added(dataset, found, by, shared)
            ]
            tables = [
                value_added_table([entry for entry in records if entry["metric"] == spec], found)
                for spec, found in measures.items()
            ]
        else:
            records = _scores(dataset, list(measures.values()), by, judging)
            tables = [score_table(records, measures)]
        if adds_value and not value_added:
            tables += _further_tables(dataset, measures, judging, shared)
    note(what_was_read(dataset, **used))
    if blanks := dataset.blanks():
        note(f"Left out: {left_out(blanks)}.")
    if output:
        dataset.write_table(output, _as_frame(records))
    if as_json:
        say_json(records, output=output)
    elif output is None:
        say("\n\n".join(tables))
    elif output != "-":
        say(f"Wrote {output}.")


def _scores(
    dataset: "bp.Dataset", measures: Sequence["bp.Metric"], by: list[str], judging: dict[str, Any]
) -> list[Record]:
    """A record for each forecast, metric and group."""
    import polars as pl

    from bestpoint.cli.history import left_out

    records: list[Record] = []
    keys = {f"{name} ": pl.col(name) for name in by}  # apart from the result's "value" and "rows"
    with dataset.rows() as rows:
        for pred in dataset.preds:
            for measure in measures:
                names = {"pred": pred, "metric": measure.spec}
                overall = bp.score(dataset.actual, pred, measure, data=rows, **judging)
                if overall.skipped and pred == dataset.preds[0] and by != [dataset.lag]:
                    note(f"Left out of {measure.label}: {left_out(overall.skipped)}.")
                if not by:
                    levels = (
                        {"levels": {name: float(level) for name, level in overall.levels.items()}}
                        if overall.levels
                        else {}
                    )
                    records.append({**names, "value": float(overall), "rows": overall.rows, **levels})
                    continue
                groups = bp.score_by(
                    dataset.actual, pred, measure, list(keys), data=rows.with_columns(**keys), **judging
                )
                records += [
                    {**names, "group": dict(zip(by, labels, strict=True)), "value": value, "rows": count}
                    for *labels, value, count in _in_order(groups, list(keys)).iter_rows()
                ]
    return records


def _value_added(
    dataset: "bp.Dataset", measure: "bp.Metric", by: list[str], shared: dict[str, Any]
) -> list[Record]:
    import polars as pl

    by = by or [dataset.lag] * bool(dataset.lag)  # type: ignore[list-item]
    keys = {f"{name} ": pl.col(name) for name in by}
    clocks: dict[str, Any] = {"time": dataset.time, "issued": dataset.issued}
    with dataset.rows(pl.col(dataset.actual).is_not_null()) as rows:
        found = (
            bp.value_added(
                dataset.actual,
                dataset.preds,
                measure,
                groups=dataset.series or dataset.groups or None,
                by=list(keys) or None,
                data=rows.with_columns(**keys),
                **clocks,
                **shared,
            )
            .lazy()
            .collect()
            .fill_nan(None)
        )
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


def _further_tables(
    dataset: "bp.Dataset", measures: dict[str, "bp.Metric"], judging: dict[str, Any], shared: dict[str, Any]
) -> list[str]:
    """What a planner asks next of several versions or lags. Where it cannot be had, a note says why."""
    tables = []
    if dataset.lag:
        tables.append(
            score_table(_scores(dataset, list(measures.values()), [dataset.lag], judging), measures)
        )
    first = next(iter(measures.values()))
    try:
        records = _value_added(dataset, first, [], shared)
    except bp.BestpointError:
        note("No value added is shown. To see why, add --value-added.")
        return tables
    return tables + [value_added_table(records, first)] * any(entry["rows"] for entry in records)


def _in_order(groups: Any, by: Sequence[str]) -> "pl.DataFrame":
    """The rows by their labels, with group 2 before group 10."""
    import polars as pl

    keys = [key for name in by for key in (pl.col(name).cast(pl.String).cast(pl.Float64, strict=False), name)]
    frame: pl.DataFrame = groups.lazy().collect()
    return frame.sort(keys, nulls_last=True, maintain_order=True) if keys else frame


def _as_frame(records: Sequence[Record]) -> "pl.DataFrame":
    import polars as pl

    fields = [name for name in records[0] if name not in ("group", "levels")]
    groups = [f"{name} (group)" if name in fields else name for name in records[0].get("group", ())]
    rows = [[*entry.get("group", {}).values(), *(entry[name] for name in fields)] for entry in records]
    return pl.DataFrame(rows, [*groups, *fields], orient="row", infer_schema_length=None)
