"""Scores by group, by series and on sums, in memory or on an engine."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.engines import as_lazy, column_names, schema_of
from bestpoint.engines.frames import Lazy
from bestpoint.engines.groups import Frame, as_frame, sum_by
from bestpoint.engines.scores import GroupScores, finish_groups, lazy_totals, memory_totals
from bestpoint.engines.summaries import ROWS, LazyRows
from bestpoint.errors import InputError, RowError
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Domain, Floats, Mask, Policy, cross, labels, select, table
from bestpoint.inputs.screening import ZERO_ACTUAL, require_rows
from bestpoint.metrics import Metric, checked_rows
from bestpoint.metrics.levels import Level, Sums, find_sums
from bestpoint.metrics.sample import Columns

ANY_NUMBERS = (Domain.REAL, Domain.REAL)  # a metric's domain applies to the sums, and not to their rows


class Parts(NamedTuple):
    """What the levels add up: the usable rows, or an engine's finest sums of them.

    `source` has the columns by name and `keys` those of groups and series, both for all rows, `kept` or not.
    """

    y: Floats
    c: Floats
    w: Floats | None
    counts: Floats | None
    parameters: Columns
    source: Any
    keys: Mapping[str, Any]
    kept: Mask | slice
    skipped: dict[str, int]


class Request:
    """One target to score. `columns` are the actuals, the predictions and any weights."""

    def __init__(
        self, metric: Metric, policy: Policy, data: Any, columns: Sequence[Any], groups: Any, per: Any
    ) -> None:
        self.metric, self.policy, self.data, self.columns = metric, policy, data, columns
        self.frame = as_lazy(data)
        self.groups, self.per = self._keys(groups, "groups"), self._keys(per, "per")
        if taken := {"value", "rows"} & set(self.groups):
            raise InputError(f"The result has its own column {min(taken)!r}. Rename that group column.")

    def _keys(self, given: Any, argument: str) -> dict[str, Any]:
        """Label columns by name. On an engine there are only the names."""
        if self.frame is not None:
            keys: dict[str, Any] = dict.fromkeys(column_names(self.frame, given))
        elif isinstance(given, str) and self.data is None:
            raise InputError(f"{argument} names the column {given!r}. Pass its frame as data=.")
        else:
            keys = table(given, "group", self.data)
        if given is not None and not keys:
            raise InputError(f"{argument} is empty. Give at least one column.")
        if argument == "per" and self.data is None:  # arrays with no name, or the same one, may differ
            return {f"per {name}": column for name, column in keys.items()}
        return keys

    def score_rows(self) -> GroupScores:
        keys = self.groups | self.per
        if self.frame is None:
            groups = as_frame(keys, self.data) if keys else None
            totals = memory_totals(self.metric, self.data, self.columns, groups, self.policy, keys)
        else:
            totals = lazy_totals(self.metric, self.frame, self.columns, list(keys), self.policy)
        scores = finish_groups(self.metric, totals, self.policy)
        return self._mean_over_series(scores) if self.per else scores

    def _mean_over_series(self, scores: GroupScores) -> GroupScores:
        assert scores.groups is not None
        scored = ~np.isnan(scores.values)
        parts = [np.where(scored, scores.values, 0), scored.astype(float), scores.rows * scored]
        skipped = dict(scores.skipped)
        if unscored := int(scores.rows[~scored].sum()):  # series whose actuals are all zero
            skipped[ZERO_ACTUAL] = skipped.get(ZERO_ACTUAL, 0) + unscored
        require_rows(int(scored.sum()), skipped)
        if self.groups:
            groups, (total, series, rows) = sum_by(scores.groups.select(list(self.groups)), parts)
        else:
            groups, (total, series, rows) = None, (part.sum(keepdims=True) for part in parts)
        with np.errstate(invalid="ignore"):
            return GroupScores(groups, total / series, rows, skipped)

    def score_sums(
        self, levels: Sequence[Level], time: Any, issued: Any
    ) -> tuple[GroupScores, dict[str, GroupScores]]:
        """The mean over the levels, and each level's own scores."""
        if self.frame is None:
            parts = self._rows_in_memory(time, issued)
        else:
            parts = self._sums_on_engine(self.frame, levels, [time, issued])
        time, issued = (select(parts.source, column) for column in (time, issued))
        apart = [labels(parts.keys[name], name)[parts.kept] for name in self.groups]
        try:
            found = find_sums(levels, parts.source, time, issued, parts.kept, apart)
            each = {sums.level.name: self._score_level(parts, sums) for sums in found}
        except RowError as error:
            if self.frame is None:
                raise
            # The position is one among the engine's sums, which the user never sees.
            raise RowError(error.column, error.problem, error.count, None, error.advice) from None
        skipped = parts.skipped | {
            f"{reason} at the level {name}": count
            for name, level in each.items()
            for reason, count in level.skipped.items()
        }
        counts = np.ones(len(parts.y)) if parts.counts is None else parts.counts
        groups, rows = None, counts.sum(keepdims=True)
        if (keys := _take(parts, list(self.groups), slice(None))) is not None:
            groups, (rows,) = sum_by(keys, [counts])
        return GroupScores(groups, np.mean([level.values for level in each.values()], 0), rows, skipped), each

    def _rows_in_memory(self, time: Any, issued: Any) -> Parts:
        keys = self.groups | self.per
        beside = keys | table(time, "time", self.data) | table(issued, "issued", self.data)
        actuals, predictions, weights = self.columns
        (y, c, w, kept, skipped), parameters = checked_rows(
            self.metric, actuals, predictions, weights, self.policy, self.data, beside, *ANY_NUMBERS
        )
        kept = slice(0, len(y)) if isinstance(kept, slice) else kept
        return Parts(y, c, w, None, parameters, self.data, keys, kept, skipped)

    def _sums_on_engine(self, frame: Lazy, levels: Sequence[Level], times: Sequence[Any]) -> Parts:
        known = schema_of(frame)
        names = [name for level in levels for name in level.needed_columns(known)]
        names += [
            *self.groups,
            *self.per,
            *self.metric.columns,
            *(name for name in times if name is not None),
        ]
        keys = {
            f"key{position}": name for position, name in enumerate(dict.fromkeys(column_names(frame, names)))
        }
        rows = LazyRows.of(frame, self.columns, ANY_NUMBERS, self.metric.label, self.policy, keys)
        rows = rows.with_columns_of(self.metric, self.policy)
        summary = rows.summarise(rows.screened({}), keys, [nw.col("y", "c", *["w"] * rows.weighted).sum()])
        kept, aliases = summary.kept, {name: alias for alias, name in keys.items()}
        y, c, counts = (summary.numbers(name)[kept] for name in ("y", "c", ROWS))
        w = summary.numbers("w")[kept] if rows.weighted else None
        parameters = {COLUMN + name: summary.numbers(aliases[name])[kept] for name in self.metric.columns}
        source = summary.table.select(list(keys) or [ROWS]).rename(keys).to_native()
        columns = {name: select(source, name) for name in self.groups | self.per}
        return Parts(y, c, w, counts, parameters, source, columns, kept, summary.skipped)

    def _score_level(self, parts: Parts, sums: Sums) -> GroupScores:
        """The sums are scored as rows are, so that they meet the same rules."""
        by = f"by {sums.level.name}" if sums.level.names else "to the total"
        y, c, w = (f"The {role} summed {by}" for role in ("actual", "prediction", "weight"))
        numbers = {y: sums.total(parts.y), c: sums.total(parts.c)}
        numbers |= {name.removeprefix(COLUMN): own for name, own in sums.parameters(parts.parameters).items()}
        if parts.w is not None:
            numbers[w] = sums.total(parts.w) / sums.total(parts.counts)
        series = self._series_at(parts, sums)
        parts = parts._replace(keys={**series, **parts.keys})
        keys = _take(parts, list(dict.fromkeys([*self.groups, *series])), sums.examples)
        columns = (y, c, None if parts.w is None else w)
        try:
            totals = memory_totals(self.metric, numbers, columns, keys, self.policy)
        except RowError as error:
            first = int(_positions(parts.kept)[sums.codes == error.row][0])
            raise RowError(error.column, error.problem, error.count, first, error.advice) from None
        scores = finish_groups(self.metric, totals, self.policy)
        return self._mean_over_series(scores) if series else scores

    def _series_at(self, parts: Parts, sums: Sums) -> dict[str, Any]:
        """The series of `per`; or, where a level adds several of them up, that level's own series."""
        if not self.per:
            return {}
        own = {name: parts.keys[name] for name in self.per}
        if sums.differing(cross([labels(column, name)[parts.kept] for name, column in own.items()])[0]).any():
            known = table(parts.source, "column")
            return {name: known[name] for name in sums.level.columns if name in known}
        return own


def _positions(kept: Mask | slice) -> Any:
    return np.arange(kept.stop) if isinstance(kept, slice) else np.flatnonzero(kept)


def _take(parts: Parts, names: Sequence[str], rows: Any) -> Frame | None:
    """The key columns `names`, at some of the kept rows."""
    if not names:
        return None
    return as_frame({name: parts.keys[name] for name in names}, parts.source)[_positions(parts.kept)[rows], :]
