"""Several models side by side."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import InputError, MetricError
from bestpoint.evaluation.accuracy import as_reported
from bestpoint.evaluation.diagnosis import Diagnosis
from bestpoint.evaluation.murphy import share_below
from bestpoint.evaluation.reading import read_rows
from bestpoint.evaluation.report import Report, frame
from bestpoint.evaluation.scores import own_and_usual_metrics, row_losses, score, scores_by_label
from bestpoint.evaluation.significance import DifferenceTest
from bestpoint.evaluation.words import comparison as words
from bestpoint.evaluation.words.first_page import FirstPage
from bestpoint.evaluation.words.layout import Section
from bestpoint.inputs import Floats, Ints, Policy
from bestpoint.inputs.columns import are_unnamed
from bestpoint.inputs.types import Column, Columns, Frame, Language, RaiseOrSkip
from bestpoint.metrics import MetricLike, specs
from bestpoint.observations import Observations, Request
from bestpoint.observations.reading import UNNAMED
from bestpoint.validation import Validation
from bestpoint.validation.gain import ROUNDING

if TYPE_CHECKING:
    from polars import DataFrame

ROWS_FOR_A_GLANCE = 100


def compare(
    y_true: Column,
    predictions: Columns,
    metric: MetricLike,
    *,
    groups: Columns | None = None,
    time: Column | None = None,
    issued: Column | None = None,
    horizon: int | None = None,
    sample_weight: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    data: Frame | None = None,
) -> "Comparison":
    """Rank models on the rows that they all predict, before and after calibration.

    Parameters
    ----------
    y_true : array-like or str
        The actuals.
    predictions : mapping, list, dataframe or array-like
        A column for each of 2 to 100 models, or their names with `data`.
    metric : str, Metric or callable
        What the models are judged on. With `data`, its parameters may name columns.
    groups, time, issued
        As in `diagnose`.
    horizon : int, optional
        How many periods ahead the forecasts look. It selects the classical Diebold-Mariano test.
    sample_weight, zeros, missing, data
        As in `diagnose`.

    Returns
    -------
    Comparison
        Print it to read it.

    Examples
    --------
    >>> compare([1, 2, 3], {"a": [1, 2, 5], "b": [1, 2, 4]}, "mae").ranking
    ['b', 'a']
    """
    if horizon is not None and not (isinstance(horizon, int | np.integer) and horizon >= 1):
        raise InputError(f"horizon must be a whole number of periods, 1 or more, not {horizon!r}.")
    policy = Policy(zeros, missing)
    request = Request(y_true, predictions, sample_weight, groups, None, time, issued, data, policy)
    rows, with_zeros = read_rows(specs.metric(metric), request, allow_gaps=False)
    if len(rows.predictions) < 2:
        raise InputError(
            "compare takes 2 or more columns of predictions, such as {'old': a, 'new': b}, but got 1. "
            "For one model use diagnose."
        )
    comparison = Comparison(_as_models(rows), with_zeros and _as_models(with_zeros), horizon)
    comparison.reported = comparison.blend.reported = as_reported(metric)
    return comparison


def _as_models(rows: Observations) -> Observations:
    models = _merge_rounded_copies(rows.predictions)
    if are_unnamed(models, UNNAMED):
        models = {f"model{position}": column for position, column in enumerate(models.values())}
    return replace(rows, predictions=models)


def _only(rows: Observations, *names: str) -> Observations:
    return replace(rows, predictions={name: rows.predictions[name] for name in names})


def _merge_rounded_copies(models: Mapping[str, Floats]) -> dict[str, Floats]:
    """A model that differs from an earlier one by rounding alone gets its values, so that the two tie."""

    def is_copy(first: Floats, second: Floats) -> bool:
        parts = (slice(ROWS_FOR_A_GLANCE), slice(None))
        return all(np.allclose(first[rows], second[rows], rtol=ROUNDING, atol=0) for rows in parts)

    merged: dict[str, Floats] = {}
    for name, column in models.items():
        merged[name] = next((other for other in merged.values() if is_copy(column, other)), column)
    return merged


class Comparison(Report):
    """What `compare` returns. `comparison[name]` is one model's `Diagnosis`.

    Tables are Polars frames, with the best model first.

    Attributes
    ----------
    ranking : list of str
        The models' names, the best first.
    blend : Diagnosis
        The diagnosis of all the models together.
    metric, rows, skipped
        As in `Diagnosis`.

    Examples
    --------
    >>> compare([1, 2], {"a": [1, 4], "b": [2, 2]}, "mae")["b"].score
    0.5
    """

    def __init__(
        self, observations: Observations, with_zeros: Observations | None, horizon: int | None
    ) -> None:
        super().__init__(observations)
        self.horizon, self.blend = horizon, Diagnosis(observations, with_zeros)
        self._reports = {
            name: Diagnosis(_only(observations, name), with_zeros and _only(with_zeros, name))
            for name in observations.predictions
        }
        self.ranking = sorted(self._reports, key=lambda name: self[name].score)

    def __getitem__(self, name: str) -> Diagnosis:
        return self._reports[name]

    @property
    def verdict(self) -> str:
        """Which model leads, before and after calibration, and whether that could be chance."""
        return words.verdict(self.metric, self.scores, self.tests)

    @cached_property
    def scores(self) -> "DataFrame":
        """Each model's score and its parts.

        `before` and `after` calibration are over the same `held_out` rows, none seen by its own fit.
        """
        tested, after = self._held_out
        rows = self.observations[tested]
        return frame(
            [
                {"model": name, "score": self[name].score}
                | {
                    stage: score(rows, values[name]) if after else math.nan
                    for stage, values in (("before", rows.predictions), ("after", after))
                }
                | {"held_out": len(rows)}
                | self[name].score_parts.parts
                | {"implied_quantile": float(self[name].implied_quantile)}
                for name in self.ranking
            ]
        )

    @cached_property
    def tests(self) -> "DataFrame":
        """The test of each pair. The statistic is negative where `model` beats `against`."""
        tested, after = self._held_out
        records = self._test_pairs(slice(None), self.observations.predictions, calibrated=False)
        return frame(records + (self._test_pairs(tested, after, calibrated=True) if after else []))

    @cached_property
    def by_metric(self) -> "DataFrame":
        """The predictions as given, under the usual metrics too."""
        rows, metrics = self.observations, own_and_usual_metrics(self.observations)
        return frame(
            [
                {"model": name} | scores_by_label(rows, rows.predictions[name], metrics)
                for name in self.ranking
            ]
        )

    @cached_property
    def _validation(self) -> Validation:
        return Validation.of(self.observations)

    @cached_property
    def _held_out(self) -> tuple[Ints, dict[str, Floats]]:
        """The rows that every model's calibration was tested on, and its values there."""
        fits = {name: report.calibration for name, report in self._reports.items()}
        tested = np.flatnonzero(np.all([fit.is_tested for fit in fits.values()], axis=0))
        return tested, {name: fit.after[tested] for name, fit in fits.items() if len(tested)}

    def _test_pairs(
        self, chosen: Ints | slice, predictions: Mapping[str, Floats], *, calibrated: bool
    ) -> list[dict[str, Any]]:
        test, rows = DifferenceTest(self._validation, chosen, self.horizon), self.observations[chosen]
        losses = {name: row_losses(rows, values) for name, values in predictions.items()}
        return [
            {"model": first, "against": second, "calibrated": calibrated}
            | dict(zip(("statistic", "p_value"), test(losses[first], losses[second]), strict=True))
            for first, second in combinations(self.ranking, 2)
        ]

    def first_page(self, lang: Language = "en") -> list[Section]:
        return self.blend.first_page(lang)

    def details(self) -> list[Section]:
        rows = self.observations
        try:
            below: float | MetricError = share_below(_only(rows, *self.ranking[:2]))
        except MetricError as error:
            below = error
        return [
            words.scores(rows, self.scores, self.tests, self.horizon),
            words.decomposition(self.metric, self.scores, self[self.ranking[0]].score_parts),
            words.other_metrics(rows, self.by_metric, below),
        ]

    def _sections(self) -> list[Section]:
        return (
            self.details() + FirstPage(self.observations, self.metric, self.blend.calibration, "en").blend()
        )

    def _contents(self) -> dict[str, Any]:
        names, blend = ("verdict", "ranking", "scores", "tests", "by_metric"), self.blend.calibrator
        return {name: getattr(self, name) for name in names} | {"blend": blend and blend.summary.to_dict()}
