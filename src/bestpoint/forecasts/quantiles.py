"""Forecasts given as quantiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.forecasts.base import Forecast, Law, OnlyZero, Part
from bestpoint.forecasts.ensembles import Members
from bestpoint.forecasts.labelled import labels_without, with_last_dimension
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Domain, Floats, Ints, Rule, numbers
from bestpoint.inputs.screening import is_clean, require_rows, screen
from bestpoint.inputs.types import Interpolation, Values
from bestpoint.metrics import Sample
from bestpoint.parallel import BLOCK, blocks
from bestpoint.questions import setting
from bestpoint.wording import counted

INTERPOLATIONS = ("probit-log", "linear")
FEWEST_IN_BATCH = 8192  # forecasts; a batch is split by the number of zeros, and tiny parts are slow


def as_levels(levels: Any, name: str) -> Floats:
    """Rounded, so that 0.15 is one level however it was computed or stored."""
    given = numbers(levels, name)
    return given.astype(np.float64).round(7 if given.itemsize < 8 else 14)


class Quantiles(Forecast):
    """Forecasts given as quantiles. Crossing quantiles are sorted, and equal ones are an atom.

    Parameters
    ----------
    values : array-like
        The quantiles. The last axis runs over `levels`.
    levels : array-like
        Two or more shares between 0 and 1, in any order.
    interpolation : {"probit-log", "linear"}
        "probit-log" joins log quantiles by straight lines against normal scores, with capped tails, which is
        exact for a lognormal. It joins a forecast that has a negative quantile without the log, which is
        exact for a normal. "linear" is the linear CDF, with each tail's mass on the end quantile.
    nonnegative : bool, default False
        Read a negative quantile as zero.

    Attributes
    ----------
    values, levels : ndarray
    shape : tuple of int
        That of the array of forecasts.

    Examples
    --------
    >>> from bestpoint import optimum
    >>> forecast = Quantiles([50, 100, 200], [0.1, 0.5, 0.9])
    >>> optimum(forecast, "mae"), round(optimum(forecast, "mape"), 1)
    (100.0, 74.6)
    """

    def __init__(
        self,
        values: Values,
        levels: Values,
        *,
        interpolation: Interpolation = "probit-log",
        nonnegative: bool = False,
    ) -> None:
        values = with_last_dimension(values, "quantile")
        self.values, self.levels = numbers(values, "values", flat=False), as_levels(levels, "levels")
        self.interpolation, self.shape = interpolation, self.values.shape[:-1]
        if interpolation not in INTERPOLATIONS:
            raise InputError(f'interpolation must be "probit-log" or "linear", not {interpolation!r}.')
        if not ((self.levels >= 0) & (self.levels <= 1)).all():
            raise InputError("levels must lie between 0 and 1, such as 0.9 for the 90th percentile.")
        if interpolation != "linear" and np.isin(self.levels, (0, 1)).any():
            raise InputError(
                f"The levels 0 and 1 need {setting('interpolation', 'linear')}. Use that, or leave them out."
            )
        if len(np.unique(self.levels)) < max(2, len(self.levels)):
            raise InputError("levels must hold two or more levels, all different.")
        if self.values.shape[-1:] != self.levels.shape:
            raise InputError(
                f"values has shape {self.values.shape}, but there are {len(self.levels)} levels. "
                "Give one row for each forecast and one column for each level."
            )
        require_rows(self.size, {})
        if nonnegative:
            self.values = np.maximum(self.values, 0)
        self.labels = labels_without(values, -1)
        self._rows = self.values.reshape(self.size, -1)

    def __repr__(self) -> str:
        return f"<Quantiles: {counted(self.size, 'forecast')} at the levels {self.levels.tolist()}>"

    def describe(self) -> str:
        return f"{len(self.levels)} quantiles, from {self.levels.min():g} to {self.levels.max():g}"

    def batches(self, task: Task) -> list[slice]:
        if task.integer or not is_clean(self._rows, Domain.POSITIVE):
            self.check(task)
        return blocks(self.size, size=max(FEWEST_IN_BATCH, self._cached_rows))

    @property
    def _cached_rows(self) -> int:
        return max(1, BLOCK // 2 // len(self.levels))

    def check(self, task: Task) -> None:
        screen({"values": self._rows}, [_by_row(rule) for rule in quantile_rules("values", task)])

    def laws(self, rows: slice, task: Task) -> Iterator[Part]:
        order = self.levels.argsort()
        block, positions = self._rows[rows].T[order].astype(np.float64), np.arange(rows.start, rows.stop)
        present = ~np.isnan(block)
        if present.all():
            yield from self._laws_by_zeros(block, self.levels[order], positions, task)
            return
        patterns, kinds = np.unique(present, axis=1, return_inverse=True)
        for kind, given in enumerate(patterns.T):
            if given.any():
                alike = kinds == kind
                yield from self._laws_by_zeros(
                    block[given][:, alike], self.levels[order][given], positions[alike], task
                )

    def _laws_by_zeros(self, values: Floats, levels: Floats, positions: Ints, task: Task) -> Iterator[Part]:
        """The laws of forecasts that share their levels, in groups that share their number of zeros."""
        from bestpoint.forecasts.interpolation import Interpolated, Probit, ProbitLog

        crossing = np.flatnonzero((values[1:] < values[:-1]).any(axis=0))
        values[:, crossing] = np.sort(values[:, crossing], axis=0)
        linear, signed = self.interpolation == "linear", values[0] < 0
        zeros = (values == 0).sum(axis=0) * (not linear or not task.metric.actuals.holds_zero)
        nothing = values[-1] < 0.5 if task.integer and task.needs_nonzero else values[-1] == 0
        kinds = np.where(signed, -1, np.where(nothing, len(levels), zeros))
        alike = {kind: np.flatnonzero(kinds == kind) for kind in np.unique(kinds).tolist()}
        parts = [
            (kind, rows[part])
            for kind, rows in alike.items()
            for part in blocks(len(rows), size=self._cached_rows)
        ]
        for kind, rows in parts:
            own = task.take(positions[rows])
            if kind == len(levels):
                yield positions[rows], _nothing_but_zero(own, len(rows))
                continue
            # The atom at zero ends somewhere between the last zero level and the next: take the middle.
            first, zero = max(kind, 0), float(levels[kind - 1 : kind + 1].mean()) if kind > 0 else 0.0
            law = Interpolated if linear else Probit if kind < 0 else ProbitLog
            rest = (levels[first:] - zero) / (1 - zero)
            yield (
                positions[rows],
                law(own, values[first:].take(rows, 1), rest, zero, task.integer and kind >= 0),
            )

    def why_not(self, row: int, task: Task) -> str:
        if np.nanmax(abs(self._rows[row])) < (0.5 if task.integer else np.finfo(float).tiny):
            return super().why_not(row, task)
        return (
            "Its expected loss is infinite in the extrapolated tails. "
            f"{setting('interpolation', 'linear')} has none."
        )

    def remarks(self, points: Floats, task: Task) -> list[str]:
        below = above = 0
        for rows in blocks(self.size, size=BLOCK // 8):
            block = np.ascontiguousarray(self._rows[rows].T, dtype=np.float64)
            low, high = np.fmin.reduce(block), np.fmax.reduce(block)
            if task.steps is not None:
                step = task.steps[rows]
                low, high = np.floor(low / step) * step, np.maximum(np.ceil(high / step), high >= 0) * step
            below += int(np.count_nonzero(points[rows] < low - 1e-7 * abs(low)))
            above += int(np.count_nonzero(points[rows] > high + 1e-7 * abs(high)))
        return [
            f"The optimum lies outside the given quantiles, {side}, in {counted(count, 'forecast')}. "
            "There it rests on an extrapolated tail."
            for side, count in (("below the lowest", below), ("above the highest", above))
            if count
        ]


def _nothing_but_zero(task: Task, size: int) -> Law:
    if task.needs_nonzero and task.policy.zeros == "skip":
        return OnlyZero(task, size)
    return Members(task, Sample(np.zeros(size), None, np.arange(size + 1)))


def quantile_rules(name: str, task: Task) -> list[Rule]:
    """The rules for any actuals, but a zero or negative quantile tells of the outcomes around it too."""
    domain, label = task.metric.actuals, task.metric.label
    rules = [rule for rule in task.policy.rules({name: Domain.REAL}, None, label) if not rule.skip_as]
    if domain is not Domain.REAL:
        advice = (
            f"A negative quantile allows outcomes on both sides of zero, and {label} needs them {domain}. "
            f"If outcomes cannot be negative, say so with {setting('nonnegative', True)}. "
            "Otherwise use MAE or RMSE."
        )
        rules.append(Rule(name, "is negative", lambda x: x < 0, advice))
    if not domain.holds_zero and task.policy.zeros == "raise":
        advice = (
            f"A quantile of zero means that the outcome can be zero, so {label} has no optimum. "
            f"Answer for the non-zero part with {setting('zeros', 'skip')}, or use WAPE or MAE."
        )
        is_zero = (lambda x: x < 0.5) if task.integer else (lambda x: x == 0)
        rules.append(Rule(name, "rounds to zero" if task.integer else "is zero", is_zero, advice))
    return rules


def _by_row(rule: Rule) -> Rule:
    return rule._replace(breaks=lambda values: rule.breaks(values).any(axis=1))
