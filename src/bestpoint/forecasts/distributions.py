"""Forecasts given as SciPy distributions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts.base import Forecast, Law, OnlyZero, Part
from bestpoint.forecasts.densities import Density
from bestpoint.forecasts.ensembles import Ensemble
from bestpoint.forecasts.families import closed_form, middle
from bestpoint.forecasts.handles import Frozen, Handle, handle
from bestpoint.forecasts.lattices import Lattice
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints, Mask, Policy
from bestpoint.inputs.screening import require_rows
from bestpoint.metrics.functionals import Mean, Quantile
from bestpoint.metrics.functionals.tilted import IDENTITY
from bestpoint.metrics.sample import Term
from bestpoint.parallel import BLOCK, blocks
from bestpoint.questions import setting

BATCH = 2048
ONLY_ZERO, UNDEFINED = -1, -2


def as_distribution(given: Any) -> Forecast:
    if isinstance(given, stats.rv_continuous | stats.rv_discrete):
        if given.shapes:
            raise InputError(f"Give the distribution its parameters: {given.name}({given.shapes}).")
        given = given()
    if hasattr(getattr(given, "dist", None), "xk"):  # rv_discrete(values=...) need not lie on a lattice
        return Ensemble(
            given.dist.xk + (given.support()[0] - given.dist.xk.min()), sample_weight=given.dist.pk
        )
    return Distributions(handle(given))


class Distributions(Forecast):
    def __init__(self, handle: Handle) -> None:
        self.handle, self.shape = handle, handle.shape
        require_rows(self.size, {})

    @np.errstate(all="ignore")
    def batches(self, task: Task) -> list[slice]:
        if task.policy.missing == "raise" or not self.shape:
            parts = (np.arange(part.start, part.stop) for part in blocks(self.size, size=BLOCK))
            invalid = np.concatenate([np.isnan(self._support(rows)[1]).any(axis=0) for rows in parts])
            if invalid.any():
                advice = (
                    f"Correct the parameters, or leave such forecasts out with {setting('missing', 'skip')}."
                )
                problem = "has a missing or invalid parameter"
                raise RowError("The distribution", problem, int(invalid.sum()), int(invalid.argmax()), advice)
        return blocks(self.size, size=BATCH)

    def laws(self, rows: slice, task: Task) -> Iterator[Part]:
        positions = np.arange(rows.start, rows.stop)
        support, ends = self._support(positions)
        kinds = np.isfinite(support[0]) + 2 * np.isfinite(support[1]) + 4 * (self.handle.loc[rows] != 0)
        kinds[self._only_zero(positions, task)] = ONLY_ZERO
        kinds[self._too_low(ends, task) | self._meets_zero(positions, ends, task)] = UNDEFINED
        valid = ~np.isnan(ends).any(axis=0)
        for kind in np.unique(kinds[valid]):
            alike = valid & (kinds == kind)
            chosen = positions[alike]
            own = task.take(chosen)
            if kind < 0:
                yield chosen, (OnlyZero if kind == ONLY_ZERO else Undefined)(own, len(chosen))
            elif self.handle.discrete:
                yield chosen, WithClosedForms(Lattice(own, self.handle, chosen))
            else:
                yield (
                    chosen,
                    WithClosedForms(Density(own, self.handle, chosen, support[:, alike], ends[:, alike])),
                )

    @np.errstate(all="ignore")
    def why_not(self, row: int, task: Task) -> str:
        rows, label = np.array([row]), task.metric.label
        ends = self._support(rows)[1]
        if self._too_low(ends, task)[0]:
            return (
                f"The distribution reaches down to {ends[0, 0]:g}, and {label} needs outcomes that are "
                f"{task.metric.actuals}. Use MAE or RMSE, or a distribution of such outcomes."
            )
        if self._meets_zero(rows, ends, task)[0]:
            if self.handle.discrete:
                return (
                    f"The outcome can be zero, where {label} is undefined. "
                    f"Answer for the non-zero part with {setting('zeros', 'skip')}, or use WAPE or MAE."
                )
            return (
                "The distribution has density at zero, which makes the expected loss infinite for any "
                "prediction but 0. Use MAE or sMAPE, or a positive distribution such as the lognormal."
            )
        if self._only_zero(rows, replace(task, policy=Policy(zeros="skip")))[0]:
            return super().why_not(row, task)
        place = "near zero or in a tail" if 0 in ends and not task.metric.actuals.holds_zero else "in a tail"
        return (
            f"The distribution has so much weight {place} that the expected loss is infinite, or cannot "
            "be told from infinite. MAE has an optimum for every distribution."
        )

    def _support(self, rows: Ints) -> tuple[Floats, Floats]:
        """The ends of x and of the outcome. Those of the outcome are NaN where a parameter is invalid."""
        support = np.array(self.handle.call("support", rows), dtype=np.float64)
        loc, scale = self.handle.loc[rows], self.handle.scale[rows]
        ends = loc + scale * support
        ends[abs(ends) < 1e-14 * abs(loc)] = 0  # a truncation at zero, blurred by rounding
        return support, np.where(np.isfinite(loc + scale) & (scale > 0), ends, np.nan)

    def _too_low(self, ends: Floats, task: Task) -> Mask:
        edge = task.metric.actuals.edge
        mass_on_edge = (ends[0] == edge) & (self.handle.discrete and -np.inf < edge < 0)
        return np.logical_or(ends[0] < edge, mass_on_edge)  # type: ignore[no-any-return]

    def _meets_zero(self, rows: Ints, ends: Floats, task: Task) -> Mask:
        """Where the metric is undefined at zero, and there is mass on it or density across it."""
        meets = np.zeros(len(rows), dtype=bool)
        discrete = self.handle.discrete
        if not task.metric.actuals.holds_zero and not (discrete and task.policy.zeros == "skip"):
            inside = (ends[0] <= 0) & (ends[1] >= 0) if discrete else (ends[0] < 0) & (ends[1] > 0)
            zero = -self.handle.loc[rows[inside]] / self.handle.scale[rows[inside]]
            if inside.any():
                meets[inside] = (
                    self.handle.call("logpmf" if discrete else "logpdf", rows[inside], zero) > -np.inf
                )
        return meets

    def _only_zero(self, rows: Ints, task: Task) -> Mask:
        if not (self.handle.discrete and task.needs_nonzero and task.policy.zeros == "skip"):
            return np.zeros(len(rows), dtype=bool)
        return self.handle.call("logpmf", rows, -self.handle.loc[rows]) == 0  # type: ignore[no-any-return]


class Undefined(OnlyZero):
    """Forecasts of outcomes for which the metric is not defined."""

    def optimum(self) -> Floats:
        return np.full(self.size, np.nan)


class WithClosedForms(Law):
    """A law whose optimum comes from a formula where there is one."""

    def __init__(self, law: Density | Lattice) -> None:
        super().__init__(law.task, law.size)
        self.law, self.handle, self.rows = law, law.handle, law.rows

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        return self.law.expect(term, at, which)

    def landmarks(self) -> Floats:
        return self.law.landmarks()

    def optimum(self) -> Floats:
        handle, rows, metric = self.handle, self.rows, self.task.metric
        if (found := closed_form(handle, rows, self.task)) is not None:
            return found
        whole = metric.actuals.holds_zero or not handle.discrete  # no zeros are left out
        match self.task.functional:
            case Quantile(beta=0, tau=tau) if whole:
                quantile = partial(handle.quantiles, rows)
                x = middle(quantile, tau) if handle.discrete else quantile(tau)
            case Mean(beta=0, link=link) if whole and link == IDENTITY and self._has_plain_mean():
                x = handle.call("mean", rows)
            case _:
                return self.law.optimum()
        if not np.isfinite(x).all():  # SciPy gives up on some that exist
            return self.law.optimum()
        return handle.loc[rows] + handle.scale[rows] * x

    def _has_plain_mean(self) -> bool:
        """Where a tail falls as 1 / x**2 or slower, SciPy's mean may be made up."""
        if not isinstance(self.handle, Frozen):
            return False
        far = np.array([1e9, -1e9, 1e15, -1e15])[:, None]
        logs = self.handle.call("logpmf" if self.handle.discrete else "logpdf", self.rows, far)
        return not (logs[2:] - logs[:2] > -2.001 * np.log(1e6)).any()
