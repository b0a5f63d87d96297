"""One calibration job, and the views of its rows that the methods share."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from bestpoint.calibration.boosting import as_features
from bestpoint.calibration.cells import summarise
from bestpoint.calibration.features import by_features
from bestpoint.calibration.fix import Fix
from bestpoint.calibration.limits import bound_total
from bestpoint.calibration.rows import SAMPLED_ROWS, SAMPLED_ROWS_BY_GROUP, Evidence, Rows, some
from bestpoint.calibration.selection import HeldOut, Procedure, Stage
from bestpoint.formula import Program
from bestpoint.metrics import Metric
from bestpoint.metrics.loss import P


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
    by_row: bool = False  # every row needs its own held-out prediction, so none is summed or left out

    whole: Evidence | None = None  # with the zero actuals that were skipped, which count in any total

    @cached_property
    def share(self) -> float:
        """The part of the predicted total that is in the evidence."""
        if self.whole is None:
            return 1.0
        sums = [(rows.mean(rows.p), rows.mean(rows.y)) for rows in (self.evidence.rows, self.whole.rows)]
        (p, y), (every_p, every_y) = sums
        return p / y * (every_y / every_p) if p * every_p > 0 and y * every_y > 0 else 1.0

    @cached_property
    def cells(self) -> Rows:
        evidence = self.evidence
        if self.by_row or evidence.rows.are_cells:
            return evidence.rows
        cells = summarise(self.metric, evidence.rows, list(evidence.groups.values()), evidence.forward)
        return self.sample if cells is None else cells

    @cached_property
    def sample(self) -> Rows:
        rows = self.evidence.rows
        most = SAMPLED_ROWS_BY_GROUP if self.evidence.groups else SAMPLED_ROWS
        return rows if self.by_row or rows.are_cells or len(rows) <= most else rows[some(len(rows), most)]

    def procedure(self, rows: Rows) -> Procedure:
        """A procedure on `rows` that has no stages yet."""
        forward = self.evidence.forward
        return Procedure.on(self.metric, rows.dealt(forward), forward)

    @property
    def features(self) -> Stage:
        return partial(by_features, self.metric, as_features(self.evidence.features), self.evidence.forward)

    def total_limit(self, may_bend: bool) -> list[Stage]:
        return (
            []
            if self.max_bias is None
            else [partial(bound_total, self.metric, self.max_bias, self.share, may_bend)]
        )

    def settled(self, fix: Fix) -> Fix:
        """A fix from cells or a sample, moved so that its total keeps `max_bias` on every row as well."""
        if self.max_bias is None:
            return fix
        evidence = self.whole or self.evidence
        rows, stored = evidence.rows, fix.stored(fix.unbounded)
        values = replace(rows, p=Program(stored)(p=rows.p, **evidence.variables(rows.index)))
        (last,) = bound_total(
            self.metric, self.max_bias, 1.0, False, values, replace(fix, base=P, change=None)
        )
        return fix if last.change is None else replace(last, base=fix.unbounded)
