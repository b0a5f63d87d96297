"""Several models side by side."""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.diagnostics.comparison_words import sections, verdict
from bestpoint.diagnostics.diagnosis import Diagnosis
from bestpoint.diagnostics.layout import Section
from bestpoint.diagnostics.loading import in_memory
from bestpoint.diagnostics.references import own_and_references
from bestpoint.diagnostics.report import Report, frame
from bestpoint.diagnostics.rows import Rows, read_rows
from bestpoint.diagnostics.significance import DieboldMariano
from bestpoint.diagnostics.tuning import calibrated, scores_by_label
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Policy, select, table
from bestpoint.metrics import MetricLike, specs

if TYPE_CHECKING:
    from polars import DataFrame

MOST_MODELS = 100  # every pair is tested


def compare(
    y_true: Any,
    predictions: Any,
    metric: MetricLike,
    *,
    groups: Any = None,
    time: Any = None,
    horizon: int | None = None,
    sample_weight: Any = None,
    zeros: str = "raise",
    missing: str = "raise",
    data: Any = None,
) -> "Comparison":
    """Rank models on the rows that they all predict, before and after calibration.

    `predictions` is a dict, list or dataframe of columns, or their names with `data`. `horizon` is how many
    periods ahead the forecasts look, for the Diebold-Mariano test.

    >>> compare([1, 2, 3], {"a": [1, 2, 5], "b": [1, 2, 4]}, "mae").ranking
    ['b', 'a']
    """
    data = in_memory(data, y_true, predictions, groups, time, sample_weight)
    if isinstance(predictions, list | tuple) and all(isinstance(one, np.ndarray) for one in predictions):
        predictions = {f"model{position}": column for position, column in enumerate(predictions)}
    columns = table(predictions, "model", data)
    if not 2 <= len(columns) <= MOST_MODELS:
        raise InputError(
            f"compare takes 2 to {MOST_MODELS} columns of predictions, such as {{'old': a, 'new': b}}, "
            f"but got {len(columns):,}. For one model use diagnose."
        )
    if horizon is not None and not (isinstance(horizon, int | np.integer) and horizon >= 1):
        raise InputError(f"horizon must be a whole number of periods, 1 or more, not {horizon!r}.")
    labels, names = (table(groups, "group", data), select(data, time)), list(columns)
    if data is not None:
        names = list(dict.fromkeys(predictions))
    elif {"y_true", "sample_weight"} & set(columns):
        raise InputError('A model cannot be called "y_true" or "sample_weight".')
    else:  # as named columns, so that a refusal tells which model is at fault
        data = {"y_true": y_true, "sample_weight": sample_weight, **columns}
        y_true, sample_weight = "y_true", None if sample_weight is None else "sample_weight"
    judge, policy = specs.metric(metric), Policy(zeros, missing)
    models = read_rows(y_true, names, sample_weight, data, judge, policy, *labels)
    return Comparison(dict(zip(columns, models, strict=True)), horizon)


class Comparison(Report):
    """`comparison[name]` is one model's `Diagnosis`. Tables are Polars dataframes, the best model first."""

    def __init__(self, models: Mapping[str, Rows], horizon: int | None = None) -> None:
        super().__init__(models)
        self.horizon = horizon
        self._reports = {name: Diagnosis(rows, name) for name, rows in models.items()}
        self.ranking = sorted(models, key=lambda name: self[name].score)

    def __getitem__(self, name: str) -> Diagnosis:
        return self._reports[name]

    @property
    def verdict(self) -> str:
        return verdict(self)

    @cached_property
    def scores(self) -> "DataFrame":
        """`before` and `after` calibration are over the same `held_out` rows, none seen by its own fit."""
        held_out, before, after = self._held_out
        return frame(
            [
                {"model": name, "score": self[name].score}
                | {
                    stage: held_out.score(fits[name]) if fits else np.nan
                    for stage, fits in (("before", before), ("after", after))
                }
                | {"held_out": len(held_out)}
                | self[name].corp.parts
                | {"implied_quantile": float(self[name].implied_quantile)}
                for name in self.ranking
            ]
        )

    @cached_property
    def tests(self) -> "DataFrame":
        """The Diebold-Mariano test of each pair. The statistic is negative where `model` beats `against`."""
        held_out, _, after = self._held_out
        records = self._test(
            self.data, {name: rows.p for name, rows in self.models.items()}, calibrated=False
        )
        return frame(records + (self._test(held_out, after, calibrated=True) if after else []))

    @cached_property
    def by_metric(self) -> "DataFrame":
        """The predictions as given, under the usual metrics too."""
        metrics = own_and_references(self.data)
        return frame(
            [
                {"model": name} | scores_by_label(self.data, self.models[name].p, metrics)
                for name in self.ranking
            ]
        )

    def sections(self) -> list[Section]:
        return sections(self)

    @cached_property
    def _held_out(self) -> tuple[Rows, dict[str, Floats], dict[str, Floats]]:
        fits = {name: calibrated(rows, self.metric) for name, rows in self.models.items()}
        known = np.logical_and.reduce([~np.isnan(fit) for fit in fits.values()])
        names = self.ranking if known.any() else []
        before = {name: self.models[name].p[known] for name in names}
        return self.data.take(known), before, {name: fits[name][known] for name in names}

    def _test(
        self, rows: Rows, predictions: Mapping[str, Floats], *, calibrated: bool
    ) -> list[dict[str, Any]]:
        test = DieboldMariano(rows, self.horizon)
        losses = {name: rows.losses(values) for name, values in predictions.items()}
        return [
            {"model": first, "against": second, "calibrated": calibrated}
            | dict(zip(("statistic", "p_value"), test(losses[first], losses[second]), strict=True))
            for first, second in combinations(self.ranking, 2)
        ]

    def _contents(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("verdict", "ranking", "scores", "tests", "by_metric")}
