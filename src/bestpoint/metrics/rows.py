"""The input gate for a metric that reads columns, such as a cost or a scale for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Checked, Domain, Mask, Policy, Rule, checked, floats, require_aligned, select
from bestpoint.inputs.screening import require_rows, screen
from bestpoint.metrics.definition import Metric
from bestpoint.metrics.sample import Columns

WITHIN_EVERY_LIMIT = 0.5


def column_rules(metric: Metric, policy: Policy) -> list[Rule]:
    """What the metric's columns must hold, in the order that the rules apply."""
    if not metric.columns:
        return []
    rules = policy.rules(dict.fromkeys(metric.columns, Domain.REAL), None, metric.label)
    for name, limit in metric.limits:
        advice = f"{metric.label} is undefined there. Correct those rows, or leave them out."
        rules.append(Rule(name, f"is not {limit}", limit.excludes, advice))
    return rules


def select_columns(metric: Metric, data: Any) -> dict[str, Any]:
    """The metric's columns as `data` holds them, by name."""
    if metric.columns and data is None:
        raise InputError(
            f"The metric {metric.spec} reads the column {metric.columns[0]!r}. Pass the frame that holds it "
            "as data=, or write a number in its place."
        )
    try:
        return {name: select(data, name) for name in metric.columns}
    except InputError as error:
        raise InputError(f"Cannot use the metric {metric.spec}. {error}") from error


def read_columns(metric: Metric, data: Any, kept: Mask | slice = slice(None)) -> Columns:
    """The `kept` rows of the metric's columns, checked, and named as its loss reads them."""
    return _screened(metric, select_columns(metric, data), kept, Policy())[0]


def checked_rows(
    metric: Metric,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    policy: Policy,
    data: Any = None,
    beside: Mapping[str, Any] | None = None,
    predictions: Domain | None = None,
    actuals: Domain | None = None,
) -> tuple[Checked, Columns]:
    """`inputs.checked` with the metric's columns, where a gap counts as any other missing value does.

    `predictions` and `actuals` replace the metric's own domains.
    """
    given = select_columns(metric, data)
    domains = (actuals or metric.actuals, predictions or metric.predictions)
    beside = {**given, **(beside or {})}
    rows = checked(y_true, y_pred, sample_weight, domains, metric.label, policy, data, beside)
    columns, kept, skipped = _screened(metric, given, rows.kept, policy)
    if skipped:
        assert not isinstance(kept, slice)
        usable = kept[rows.kept]
        skipped = rows.skipped | {why: rows.skipped.get(why, 0) + count for why, count in skipped.items()}
        weights = None if rows.w is None else rows.w[usable]
        rows = Checked(rows.y[usable], rows.p[usable], weights, kept, skipped)
    return rows, columns


def _screened(
    metric: Metric, given: Mapping[str, Any], kept: Mask | slice, policy: Policy
) -> tuple[Columns, Mask | slice, dict[str, int]]:
    """The usable rows among those `kept`: their values, their mask, and how many more were skipped."""
    if not given:
        return {}, kept, {}
    columns = {name: floats(column, name) for name, column in given.items()}
    require_aligned(given)
    wanted = np.zeros(len(columns[metric.columns[0]]), dtype=bool)
    wanted[kept] = True
    # Rows that are out already stay in place, so that a refusal names the user's own row.
    filled = {name: np.where(wanted, column, WITHIN_EVERY_LIMIT) for name, column in columns.items()}
    passed, skipped = screen(filled, column_rules(metric, policy))
    if skipped:
        kept = passed & wanted
        require_rows(int(kept.sum()), skipped)
    return {COLUMN + name: column[kept] for name, column in columns.items()}, kept, skipped
