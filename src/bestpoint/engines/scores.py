"""Scores of lazy frames, and scores by group."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.engines.frames import Lazy
from bestpoint.engines.groups import Frame, sum_by
from bestpoint.engines.summaries import ROWS, LazyRows, W
from bestpoint.errors import InputError, MetricError, StorageError
from bestpoint.formula import C, Expr, Y, node, substitute
from bestpoint.inputs import Floats, Policy
from bestpoint.metrics import Metric, checked_rows
from bestpoint.metrics.scores import SAFE, finish, safe_units
from bestpoint.parallel import blocks, map_blocks
from bestpoint.questions import setting
from bestpoint.wording import counted


class Totals(NamedTuple):
    """For each group: the sums that `finish` takes, in `unit`s, and the count of rows."""

    groups: Frame | None
    sums: list[Floats]
    rows: Floats
    skipped: dict[str, int]
    unit: float


class GroupScores(NamedTuple):
    """A score and a count of rows for each group, or for all rows as one. NaN where nothing can be scored."""

    groups: Frame | None
    values: Floats
    rows: Floats
    skipped: dict[str, int]


def lazy_totals(
    metric: Metric, frame: Lazy, columns: Sequence[Any], groups: Sequence[str], policy: Policy
) -> Totals:
    keys = {f"group{position}": name for position, name in enumerate(groups)}
    rows = LazyRows.of(frame, columns, metric.domains, metric.label, policy, keys).with_columns_of(
        metric, policy
    )
    terms = {"loss": metric.loss.formula} | ({} if metric.divisor is None else {"divisor": metric.divisor})

    def total(unit: float, weight_unit: float) -> Totals:
        sums = {name: substitute(term, y=_over(Y, unit), c=_over(C, unit)) for name, term in terms.items()}
        if rows.weighted:
            weight = _over(W, weight_unit)
            sums = {name: term * weight for name, term in sums.items()} | {"weight": weight}
        try:
            screened = rows.screened(sums)
        except StorageError as error:
            raise MetricError(f"This engine cannot compute {metric.label}. {error}") from error
        summary = rows.summarise(
            screened, keys, [nw.col(*sums).sum(), nw.col("loss").count().alias("defined")]
        )
        parts = [summary.numbers(name) for name in (*sums, *([] if rows.weighted else [ROWS]), ROWS)]
        parts[0][summary.numbers("defined") < parts[-1]] = np.nan  # Dask's sum passes over NaN
        if not keys:
            found, parts = None, [part.sum(keepdims=True) for part in parts]
        else:
            found, parts = sum_by(summary.table.select(*keys).rename(keys), parts)
        return Totals(found, parts[:-1], parts[-1], summary.skipped, unit)

    def extremes() -> tuple[float, float]:
        screened = rows.screened({"size": node("maximum", abs(Y), abs(C))})
        summary = rows.summarise(screened, [], [nw.col("size", *(["w"] if rows.weighted else [])).max()])
        return summary.numbers("size").max(), summary.numbers("w").max() if rows.weighted else 1.0

    return _in_safe_units(metric, total, extremes)


def memory_totals(
    metric: Metric,
    data: Any,
    columns: Sequence[Any],
    groups: Frame | None,
    policy: Policy,
    beside: Mapping[str, Any] | None = None,
) -> Totals:
    """`columns` are the actuals, the predictions and any weights. Those `beside` must pair up with them."""
    actuals, predictions, weights = columns
    (y, c, w, kept, skipped), numbers = checked_rows(
        metric, actuals, predictions, weights, policy, data, beside
    )

    def in_place(values: Floats | None) -> Floats | None:
        """Skipped rows count for nothing, and still name their group."""
        if isinstance(kept, slice):
            return values
        spread = np.zeros(len(kept))
        spread[kept] = 1 if values is None else values
        return spread

    def total(unit: float, _: float) -> Totals:
        values = np.empty((len(metric.terms), len(y)))

        @np.errstate(all="ignore")
        def fill(rows: slice) -> None:
            pair = {"y": y[rows], "c": c[rows]} if unit == 1 else {"y": y[rows] / unit, "c": c[rows] / unit}
            pair |= {name: column[rows] for name, column in numbers.items()}
            for term, out in zip(metric.terms, values[:, rows], strict=True):
                out[:] = term(**pair) if w is None else term(**pair) * w[rows]

        map_blocks(fill, blocks(len(y)))
        parts = [*values, *([] if w is None else [w]), None]
        if groups is not None:
            found, sums = sum_by(groups, [in_place(part) for part in parts])
        else:
            found, sums = None, [np.array([len(y) if part is None else part.sum()]) for part in parts]
        return Totals(found, sums if w is None else sums[:-1], sums[-1], skipped, unit)

    return _in_safe_units(metric, total, lambda: (max(abs(y).max(), abs(c).max()), 1.0))


def _over(value: Expr, unit: float) -> Expr:
    return value if unit == 1 else value / unit


@np.errstate(all="ignore")
def _in_safe_units(
    metric: Metric, total: Callable[[float, float], Totals], extremes: Callable[[], tuple[float, float]]
) -> Totals:
    """One pass, unless its sums may have overflowed or vanished."""
    totals = total(1.0, 1.0)
    telling = totals.sums if metric.loss.degree else totals.sums[-1:]
    if all(1 / SAFE < abs(sums.sum()) < SAFE for sums in telling):
        return totals
    units = safe_units(metric, *extremes())
    return totals if units == (1, 1) else total(*units)


def finish_groups(metric: Metric, totals: Totals, policy: Policy) -> GroupScores:
    """Each group's score from its totals."""
    groups = totals.groups
    if groups is None:
        value = finish(metric, [float(sums[0]) for sums in totals.sums], totals.unit)
        return GroupScores(None, np.array([value]), totals.rows, totals.skipped)
    scored = totals.rows > 0
    if metric.divisor is not None:
        all_zero = scored & (totals.sums[1] == 0)
        if all_zero.any() and policy.zeros == "raise":
            first = ", ".join(map(repr, groups.row(int(all_zero.argmax()))))
            raise InputError(
                f"{metric.label} divides by the actuals' total, which is zero in "
                f"{counted(int(all_zero.sum()), 'group')}, first in {first}. "
                f"Leave them unscored with {setting('zeros', 'skip')}, or use MAE."
            )
        scored &= ~all_zero
    sums = [column[scored] for column in totals.sums]
    with np.errstate(all="ignore"):
        scores = metric.finish(*[column / sums[-1] for column in sums[:-1]])
    if totals.unit != 1 or not np.isfinite(scores).all():
        scores = [finish(metric, list(map(float, row)), totals.unit) for row in zip(*sums, strict=True)]
    values = np.full(len(groups), np.nan)
    values[scored] = scores
    return GroupScores(groups, values, totals.rows, totals.skipped)
