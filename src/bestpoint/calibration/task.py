"""One calibration job, and the views of its rows that the methods share."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from bestpoint.calibration.boosting import as_features
from bestpoint.calibration.cells import summarise
from bestpoint.calibration.features import by_features
from bestpoint.calibration.fix import Fix
from bestpoint.calibration.limits import bound_total
from bestpoint.calibration.rows import Evidence, Rows, some
from bestpoint.calibration.selection import HeldOut, Procedure, Stage
from bestpoint.formula import Program
from bestpoint.metrics import Metric
from bestpoint.metrics.loss import P

FEATURE_ROWS, FEATURE_ROWS_BY_GROUP = 60_000, 2_000_000


@dataclass(frozen=True, eq=False)
class Outcome:
    fix: Fix
    held_out: HeldOut | None
    refusal: str = ""  # why auto left the predictions alone


@dataclass(frozen=True, eq=False)
class Task:
    metric: Metric
    evidence: Evidence
    max_bias: float | None = None
    by_row: bool = False  # use the evidence's rows as they are: neither summed into cells nor sampled

    @cached_property
    def cells(self) -> Rows:
        evidence = self.evidence
        if self.by_row:
            return evidence.rows
        return summarise(evidence.rows, list(evidence.groups.values()), evidence.forward)

    @cached_property
    def sample(self) -> Rows:
        rows = self.evidence.rows
        most = FEATURE_ROWS_BY_GROUP if self.evidence.groups else FEATURE_ROWS
        return rows if self.by_row else rows[some(len(rows), most)]

    def procedure(self, rows: Rows) -> Procedure:
        """A procedure on `rows` that has no stages yet."""
        forward = self.evidence.forward
        return Procedure.on(self.metric, rows if forward else rows.dealt(), forward)

    @property
    def features(self) -> Stage:
        return partial(by_features, self.metric, as_features(self.evidence.features), self.evidence.forward)

    def total_limit(self, may_bend: bool) -> list[Stage]:
        return [] if self.max_bias is None else [partial(bound_total, self.metric, self.max_bias, may_bend)]

    def settled(self, fix: Fix) -> Fix:
        """A fix from cells or a sample, moved so that its total keeps `max_bias` on every row as well."""
        if self.max_bias is None:
            return fix
        rows, stored = self.evidence.rows, fix.stored(fix.unbounded)
        values = replace(rows, p=Program(stored)(p=rows.p, **self.evidence.variables(rows.index)))
        (last,) = bound_total(self.metric, self.max_bias, False, values, replace(fix, base=P, change=None))
        return fix if last.change is None else replace(last, base=fix.unbounded)
