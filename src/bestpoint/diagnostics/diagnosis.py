"""One model's diagnosis."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bestpoint.diagnostics import slices
from bestpoint.diagnostics.bias import Curves, bias_columns
from bestpoint.diagnostics.decomposition import Decomposition, decompose
from bestpoint.diagnostics.diagnosis_words import sections
from bestpoint.diagnostics.implied import Implied, implied
from bestpoint.diagnostics.layout import Section
from bestpoint.diagnostics.loading import in_memory
from bestpoint.diagnostics.margins import Estimate
from bestpoint.diagnostics.report import Report, frame
from bestpoint.diagnostics.rows import Rows, read_rows
from bestpoint.diagnostics.tuning import calibration, trade_off_records
from bestpoint.diagnostics.verdict import verdict
from bestpoint.diagnostics.worst import Worst
from bestpoint.inputs import Policy, select, table
from bestpoint.metrics import MetricLike, specs

if TYPE_CHECKING:
    from polars import DataFrame

    from bestpoint.calibration import Calibrator


def diagnose(
    y_true: Any,
    y_pred: Any,
    metric: MetricLike,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    zeros: str = "raise",
    missing: str = "raise",
    data: Any = None,
) -> "Diagnosis":
    """Which statistic the predictions are, and what that costs under `metric`. Print the result to read it.

    >>> report = diagnose([0, 0, 1, 1], [-1, 1, 1, 2], "mse")
    >>> report.score, report.miscalibration, report.discrimination, report.uncertainty
    (0.75, 0.625, 0.125, 0.25)
    """
    data = in_memory(data, y_true, y_pred, groups, time, sample_weight)
    labels = table(groups, "group", data), select(data, time)
    judge, policy = specs.metric(metric), Policy(zeros, missing)
    (rows,) = read_rows(y_true, [y_pred], sample_weight, data, judge, policy, *labels)
    return Diagnosis(rows, "predictions" if data is None else str(y_pred))


class Diagnosis(Report):
    """Numbers are floats, NaN where they do not exist, and tables are Polars dataframes."""

    def __init__(self, rows: Rows, name: str) -> None:
        super().__init__({name: rows})
        self.name = name
        self.score = rows.score(rows.p)

    @property
    def verdict(self) -> str:
        return verdict(self, self.calibrator)

    @property
    def implied_quantile(self) -> Estimate:
        """The share of actuals at or below the prediction: 0.5 for a median."""
        return self.findings.quantile

    @property
    def implied_expectile(self) -> Estimate:
        """The share of all error that is over-prediction: 0.5 for a mean."""
        return self.findings.expectile

    @property
    def implied_beta(self) -> Estimate:
        """The beta for which the predictions are the median weighted by y ** beta: -1 suits MAPE, 1 MRE."""
        return self.findings.beta

    @property
    def suits(self) -> list[str]:
        """Those of RMSE, MAE, RMSPE, MAPE and MRE whose optimum the predictions may be, the closest first."""
        return [metric.spec for metric in self.findings.suits]

    @property
    def miscalibration(self) -> float:
        """What the best monotone correction takes off the score on these same rows. It overstates `gain`."""
        return self.corp.miscalibration

    @property
    def discrimination(self) -> float:
        """How far the corrected predictions beat the best constant."""
        return self.corp.discrimination

    @property
    def uncertainty(self) -> float:
        """The score of the best constant."""
        return self.corp.uncertainty

    @property
    def gain(self) -> float:
        """What `calibrate` takes off the score on rows that it did not use."""
        gain = None if self.calibrator is None else self.calibrator.summary.gain
        return math.nan if gain is None else gain

    @property
    def calibrator(self) -> "Calibrator | None":
        """What `calibrate` makes of the same rows; None if it refuses them."""
        return None if isinstance(self._calibration, str) else self._calibration

    @cached_property
    def _calibration(self) -> "Calibrator | str":
        return calibration(self.data)

    @cached_property
    def ungrouped(self) -> "Calibrator | str":
        """One fix for all rows, whose gain owes nothing to the groups; or why there is none."""
        return calibration(replace(self.data, groups={})) if self.data.groups else self._calibration

    @property
    def implied(self) -> "DataFrame":
        found = {name: getattr(self.findings, name) for name in ("quantile", "expectile", "beta")}
        return frame(
            [{"measure": k, "value": float(v), "low": v.low, "high": v.high} for k, v in found.items()]
        )

    @property
    def decomposition(self) -> "DataFrame":
        """A metric that takes a root has a second line, for its square."""
        label = self.metric.label
        forms = {label: self.corp} | ({f"{label} squared": self.corp.squared()} if self.metric.root else {})
        return frame([{"metric": name, **form.parts} for name, form in forms.items()])

    @cached_property
    def bias_by_size(self) -> "DataFrame":
        return frame(bias_columns(self.data, slices.by_size(self.data)))

    @cached_property
    def bias_by_group(self) -> "DataFrame | None":
        """`by` names the column of groups. None without groups."""
        import polars as pl

        tables = [
            frame(bias_columns(self.data, slices.by_group(self.data, name))).select(
                pl.lit(name).alias("by"), pl.all()
            )
            for name in self.data.groups
        ]
        return pl.concat(tables) if tables else None

    @cached_property
    def bias_by_time(self) -> "DataFrame | None":
        return (
            None if self.data.periods is None else frame(bias_columns(self.data, slices.by_time(self.data)))
        )

    @cached_property
    def reliability(self) -> "DataFrame":
        """For each size of prediction, the one that the metric would reward most, with its interval."""
        return frame(Curves(self.data).reliability_columns())

    @property
    def concentration(self) -> "DataFrame":
        """The share of the loss that the worst 1 row, 10 rows, 1% and 10% own."""
        return frame(self.worst.shares)

    @property
    def worst_rows(self) -> "DataFrame":
        """`row` is the position in the input."""
        return frame(self.worst.rows)

    @cached_property
    def trade_offs(self) -> "DataFrame":
        """Predictions calibrated for each metric and scored on every one, on rows not used for fitting."""
        return frame(trade_off_records(self.data))

    @cached_property
    def findings(self) -> Implied:
        return implied(self.data)

    @cached_property
    def corp(self) -> Decomposition:
        return decompose(self.data, self.score)

    @cached_property
    def worst(self) -> Worst:
        return Worst(self.data)

    def sections(self, calibrator: "Calibrator | None" = None) -> list[Section]:
        """The report in words and tables. The verdict tells of `calibrator`, if one is given."""
        return sections(self, calibrator or self.calibrator)

    def _contents(self) -> dict[str, Any]:
        names = (
            *("verdict", "score", "miscalibration", "discrimination", "uncertainty", "gain", "suits"),
            *("implied_quantile", "implied_expectile", "implied_beta", "implied"),
            *("bias_by_size", "bias_by_group", "bias_by_time", "concentration", "worst_rows", "trade_offs"),
        )
        return {"pred": self.name, **{name: getattr(self, name) for name in names}} | {
            "bias_unit": "fraction" if self.data.relative else "data",
            "calibration": self.calibrator and self.calibrator.summary.to_dict(),
            "notes": list(filter(None, [*self.findings.notes, self.corp.note, self.worst.note])),
        }
