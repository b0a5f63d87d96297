"""The diagnosis of one model, or of several to be blended."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.evaluation import breakdowns, slices
from bestpoint.evaluation.accuracy import as_reported
from bestpoint.evaluation.bias import bias_columns
from bestpoint.evaluation.calibrating import CalibratedRows, fit_calibration, read_calibration
from bestpoint.evaluation.corrections import Curves, has_slope
from bestpoint.evaluation.decomposition import Decomposition, decompose
from bestpoint.evaluation.estimates import Estimate
from bestpoint.evaluation.implied import Implied, find_implied
from bestpoint.evaluation.reading import read_rows
from bestpoint.evaluation.report import Report, frame
from bestpoint.evaluation.scores import are_amounts, score
from bestpoint.evaluation.trade_offs import trade_off_records
from bestpoint.evaluation.words import details as words
from bestpoint.evaluation.words.first_page import FirstPage
from bestpoint.evaluation.words.layout import Section
from bestpoint.evaluation.words.verdict import verdict
from bestpoint.evaluation.worst import Worst, find_worst
from bestpoint.inputs import Policy
from bestpoint.inputs.types import Column, Columns, Frame, Language, RaiseOrSkip
from bestpoint.metrics import MetricLike, specs
from bestpoint.observations import Observations, Request
from bestpoint.validation import Validation

if TYPE_CHECKING:
    from polars import DataFrame

    from bestpoint.calibration import Calibrator

TIME_SLICES, ROWS_PER_TIME_SLICE = 24, 10


def diagnose(
    y_true: Column,
    y_pred: Columns,
    metric: MetricLike,
    *,
    groups: Columns | None = None,
    time: Column | None = None,
    issued: Column | None = None,
    sample_weight: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    data: Frame | None = None,
) -> "Diagnosis":
    """What calibrating would gain, where, and which statistic the predictions are.

    Parameters
    ----------
    y_true : array-like or str
        The actuals.
    y_pred : array-like, str, list or dataframe
        One model's predictions, or those of several to be blended.
    metric : str, Metric or callable
        What the predictions are judged on. With `data`, its parameters may name columns.
    groups : array-like, str or list, optional
        The columns that name a series or a kind of row.
    time, issued : array-like or str, optional
        The period that each row is about, and when its forecast was made.
    sample_weight : array-like or str, optional
        Each row's weight.
    zeros, missing : {"raise", "skip"}
        What to do with a zero actual that the metric cannot score, and with a missing value.
    data : dataframe, optional
        The frame whose columns the other arguments name. Those columns of a lazy frame are collected.

    Returns
    -------
    Diagnosis
        Print it to read it. Its gain is that of `calibrate` with the same arguments.

    Examples
    --------
    >>> report = diagnose([0, 0, 1, 1], [-1, 1, 1, 2], "mse")
    >>> report.score, report.miscalibration, report.discrimination, report.uncertainty
    (0.75, 0.625, 0.125, 0.25)
    """
    request = Request(y_true, y_pred, sample_weight, groups, None, time, issued, data, Policy(zeros, missing))
    diagnosis = Diagnosis(*read_rows(specs.metric(metric), request, allow_gaps=True))
    diagnosis.reported = as_reported(metric)
    return diagnosis


class Diagnosis(Report):
    """What `diagnose` returns. Numbers are floats, NaN where they do not exist, and tables are Polars frames.

    Attributes
    ----------
    metric : Metric
    name : str
        The names of the predictions.
    rows : int
        How many rows were used.
    skipped : mapping of str to int
        How many were left out, for each reason.

    Examples
    --------
    >>> diagnose([1, 2, 4], [1, 3, 4], "mae").worst_rows.row(0)
    (1, 2.0, 3.0, 1.0)
    """

    def __init__(
        self,
        observations: Observations,
        with_zeros: Observations | None = None,
        calibrator: "Calibrator | None" = None,
    ) -> None:
        super().__init__(observations)
        self.name = ", ".join(observations.predictions)
        self._with_zeros, self._given_calibrator = with_zeros, calibrator

    @cached_property
    def score(self) -> float:
        """The score of the predictions on all rows. Infinite if the metric does not accept them all."""
        return score(self.forecast, self.forecast.p)

    @property
    def verdict(self) -> str:
        """What the model predicts and what that costs, in a sentence or two."""
        return verdict(self.forecast, self._implied, self.calibration, self.score)

    @property
    def calibrator(self) -> "Calibrator | None":
        """What `calibrate` makes of the same rows; None if it refuses them."""
        return self.calibration.calibrator

    @property
    def gain(self) -> float:
        """What `calibrate` takes off the score on rows that it did not use."""
        gain = None if self.calibrator is None else self.calibrator.summary.gain
        return math.nan if gain is None else gain

    @cached_property
    def by_period(self) -> "DataFrame | None":
        """The `actual`, `forecast` and `calibrated` totals of each `period`. None without time.

        Many periods are joined into runs of `periods`, and the totals are then means over the run.
        """
        if self.observations.time is None:
            return None
        return frame(breakdowns.period_columns(self._validation, self.calibration))

    @cached_property
    def by_item(self) -> "DataFrame | None":
        """Each series' score `before` and `after` calibration, and its `gain` as a share of the whole loss.

        The largest gain comes first. None without groups, or where no row could be tested.
        """
        if not (self.observations.groups and self.calibration.is_tested.any()):
            return None
        return frame(breakdowns.item_columns(self.forecast, self.calibration))

    @cached_property
    def value_added(self) -> "DataFrame | None":
        """`bestpoint.value_added` of each prediction and of the calibrated one; a null `lag` is all lags.

        None without time, or where the groups do not tell the series apart.
        """
        return breakdowns.value_added_table(self.observations, self.calibration)

    @property
    def implied_quantile(self) -> Estimate:
        """The share of actuals at or below the prediction: 0.5 for a median."""
        return self._implied.quantile

    @property
    def implied_expectile(self) -> Estimate:
        """The share of all error that is over-prediction: 0.5 for a mean."""
        return self._implied.expectile

    @property
    def implied_beta(self) -> Estimate:
        """The beta for which the predictions are the median weighted by y ** beta: -1 suits MAPE, 1 MRE."""
        return self._implied.beta

    @property
    def implied(self) -> "DataFrame":
        """The implied quantile level, expectile level and beta, with their intervals."""
        found = {name: getattr(self._implied, name) for name in ("quantile", "expectile", "beta")}
        return frame(
            [{"measure": k, "value": float(v), "low": v.low, "high": v.high} for k, v in found.items()]
        )

    @property
    def suits(self) -> list[str]:
        """Those of RMSE, MAE, RMSPE, MAPE and MRE whose optimum the predictions may be, the closest first."""
        return [metric.spec for metric in self._implied.suits]

    @property
    def miscalibration(self) -> float:
        """What the best monotone correction takes off the score on these same rows. It overstates `gain`."""
        return self.score_parts.miscalibration

    @property
    def discrimination(self) -> float:
        """How far the corrected predictions beat the best constant."""
        return self.score_parts.discrimination

    @property
    def uncertainty(self) -> float:
        """The score of the best constant."""
        return self.score_parts.uncertainty

    @property
    def decomposition(self) -> "DataFrame":
        """The score and its three parts. A metric that takes a root has a second line, for its square."""
        label, parts = self.metric.label, self.score_parts
        forms = {label: parts} | ({f"{label} squared": parts.squared()} if self.metric.root else {})
        return frame([{"metric": name, **form.parts} for name, form in forms.items()])

    @cached_property
    def bias_by_size(self) -> "DataFrame":
        """For each size of prediction, `total_bias` against the actual total, and `bias` against the best."""
        return frame(bias_columns(self._validation, slices.by_size(self.forecast.p), self.is_relative))

    @cached_property
    def bias_by_group(self) -> "DataFrame | None":
        """As `bias_by_size`, for each group. `by` names the column of groups. None without groups."""
        import polars as pl

        tables = [
            frame(bias_columns(self._validation, slices.by_group(column), self.is_relative)).select(
                pl.lit(name).alias("by"), pl.all()
            )
            for name, column in self.observations.groups.items()
        ]
        return pl.concat(tables) if tables else None

    @cached_property
    def bias_by_time(self) -> "DataFrame | None":
        """As `bias_by_size`, for each period, or run of periods from `first` on. None without time."""
        if self.observations.time is None:
            return None
        most = min(max(self.rows // ROWS_PER_TIME_SLICE, 1), TIME_SLICES)
        periods, starts, _ = slices.by_period(self._validation, most)
        # Each interval is about its own periods, so a shock that they share is bias and not noise.
        columns = bias_columns(replace(self._validation, periods=None), periods, self.is_relative)
        return frame(columns | {"first": starts})

    @cached_property
    def reliability(self) -> "DataFrame":
        """For each size of prediction, the one that the metric would reward most, with its interval."""
        return frame(Curves(self.forecast, self.is_relative).reliability_columns(self._validation))

    @property
    def concentration(self) -> "DataFrame":
        """The share of the loss that the worst 1 row, 10 rows, 1% and 10% own."""
        return frame(self._worst.shares)

    @property
    def worst_rows(self) -> "DataFrame":
        """The ten rows with the largest loss. `row` is the position in the input."""
        return frame(self._worst.rows)

    @cached_property
    def trade_offs(self) -> "DataFrame":
        """Predictions calibrated for each metric and scored on every one, on rows not used for fitting."""
        return frame(trade_off_records(self.observations, self.calibration, self.is_relative))

    @cached_property
    def is_relative(self) -> bool:
        """Whether the biases are fractions. Otherwise they are in the unit of the data."""
        return are_amounts(self.forecast)

    @cached_property
    def forecast(self) -> Observations:
        """The rows with the one prediction that is diagnosed: of several, the best single one."""
        rows = self.observations
        if len(rows.predictions) == 1:
            return rows
        name, others = (
            self.calibrator.summary.baseline if self.calibrator else "average",
            self.calibration.before,
        )
        best = rows.predictions.get(name, others)
        return replace(rows, predictions={name: np.where(np.isnan(best), others, best)})

    @property
    def _models(self) -> Observations:
        return self.forecast

    @cached_property
    def calibration(self) -> CalibratedRows:
        """The calibrator with its value for each row."""
        if self._given_calibrator is not None:
            return read_calibration(self.observations, self._given_calibrator)
        return fit_calibration(self.observations, self._with_zeros)

    @cached_property
    def _validation(self) -> Validation:
        """Only what the intervals need is kept, and narrowly, since it lives as long as the report."""
        found = Validation.of(self.observations)
        periods = None if found.periods is None else found.periods.astype(np.int32)
        return Validation(self.forecast, found.outcomes.astype(np.int32), periods)  # type: ignore[arg-type]

    @cached_property
    def _implied(self) -> Implied:
        return find_implied(self._validation)

    @cached_property
    def score_parts(self) -> Decomposition:
        """The figures of `decomposition`, and whether they are exact."""
        return decompose(self.forecast, self.score)

    @cached_property
    def _worst(self) -> Worst:
        return find_worst(self.forecast)

    def first_page(self, lang: Language = "en") -> list[Section]:
        page = FirstPage(self.observations, self.reported, self.calibration, lang)
        return [
            page.headline(self.score),
            *page.blend(),
            *page.periods(self.by_period),
            *page.items(self.by_item),
            *page.value_added(self.value_added),
            *page.worst_rows(self.worst_rows, self.concentration),
        ]

    def details(self) -> list[Section]:
        # These two need the most memory, so they go before the parts that keep arrays.
        parts, calibration = self.score_parts, self.calibration
        biases = self.bias_by_size, self.bias_by_group, self.bias_by_time
        return [
            *words.calibration(calibration),
            words.implied(self.verdict, self._implied),
            words.decomposition(self.forecast, parts),
            *words.biases(self.metric, *biases, self.is_relative, has_slope(self.forecast)),
            words.trade_offs(self.observations, self.trade_offs, self.is_relative),
        ]

    def _contents(self) -> dict[str, Any]:
        names = (
            *("score", "miscalibration", "discrimination", "uncertainty", "gain", "verdict", "suits"),
            *("implied_quantile", "implied_expectile", "implied_beta", "implied"),
            *("by_period", "by_item", "value_added", "concentration", "worst_rows"),
            *("bias_by_size", "bias_by_group", "bias_by_time", "trade_offs"),
        )
        return {"pred": self.name, **{name: getattr(self, name) for name in names}} | {
            "bias_unit": "fraction" if self.is_relative else "data",
            "calibration": self.calibrator and self.calibrator.summary.to_dict(),
            "notes": words.notes(self.metric, self._implied, self.score_parts),
        }
