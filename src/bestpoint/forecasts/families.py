"""Closed forms for the families that have them. Each gives NaN where there is no optimum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betaincinv, boxcox, digamma, gammaincinv, inv_boxcox, ndtri, poch, xlogy

from bestpoint.forecasts.handles import Frozen, Handle
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.scans import TIE
from bestpoint.metrics.functionals import (
    LOG,
    DataPoint,
    Exponential,
    Huber,
    LogCosh,
    Mean,
    Quantile,
    RatioBalance,
    Window,
)
from bestpoint.metrics.functionals.tilted import IDENTITY
from bestpoint.metrics.loss import Loss

Form = Callable[..., Any]


@dataclass(frozen=True)
class Scaled:
    """A positive family at scale 1 with the shape k. Its quantile and mean are under the weight y ** b."""

    quantile: Form  # of (k, b, tau)
    mean: Form  # of (k, b)
    log_mean: Form  # of k
    has_moment: Form  # of (k, power)
    log_symmetric: bool = False

    def optimum(self, task: Task, k: Floats, scale: Floats) -> Floats | None:
        match task.functional:
            case Quantile(beta=b, tau=tau):
                found, powers = self.quantile(k, b, tau), [b]
            case Mean(beta=b, link=link) if link == IDENTITY:
                found, powers = self.mean(k, b), [b, b + 1]
            case Mean(beta=0, link=link) if link == LOG:
                found, powers = np.exp(self.log_mean(k)), []
            case RatioBalance() if self.log_symmetric:
                found, powers = 1.0, [-1, 1]
            case DataPoint() if self.log_symmetric and _sees_only_log_distance(task.metric.loss):
                found, powers = 1.0, []
            case Window(relative=share) if share and self.log_symmetric:
                found, powers = np.sqrt(1 - share**2), []
            case _:
                return None
        for power in powers:
            found = np.where(self.has_moment(k, power), found, np.nan)
        return scale * found  # type: ignore[no-any-return]


def _sees_only_log_distance(loss: Loss) -> bool:
    ratios = np.array([1.1, 3, 50])
    return loss.degree == 0 and np.allclose(loss(ratios, 1.0), loss(1.0, ratios))


LOGNORMAL = Scaled(
    quantile=lambda k, b, tau: np.exp(k * (b * k + ndtri(tau))),
    mean=lambda k, b: np.exp((b + 0.5) * k**2),
    log_mean=np.zeros_like,
    has_moment=lambda k, power: True,
    log_symmetric=True,
)
GAMMA = Scaled(
    quantile=lambda k, b, tau: gammaincinv(k + b, tau),
    mean=lambda k, b: k + b,
    log_mean=digamma,
    has_moment=lambda k, power: power > -k,
)
WEIBULL = Scaled(
    quantile=lambda k, b, tau: gammaincinv(1 + b / k, tau) ** (1 / k),
    mean=lambda k, b: poch(1 + b / k, 1 / k),
    log_mean=lambda k: -np.euler_gamma / k,
    has_moment=lambda k, power: power > -k,
)
LOG_LOGISTIC = Scaled(
    quantile=lambda k, b, tau: (
        (betaincinv(1 + b / k, 1 - b / k, tau) / betaincinv(1 - b / k, 1 + b / k, 1 - tau)) ** (1 / k)
    ),
    mean=lambda k, b: poch(1 + b / k, 1 / k) * poch(1 - b / k, -1 / k),
    log_mean=np.zeros_like,
    has_moment=lambda k, power: abs(power) < k,
    log_symmetric=True,
)
PARETO = Scaled(
    quantile=lambda k, b, tau: (1 - tau) ** (-1 / (k - b)),
    mean=lambda k, b: (k - b) / (k - b - 1),
    log_mean=lambda k: 1 / k,
    has_moment=lambda k, power: power < k,
)
UNIFORM = Scaled(  # from k to 1
    quantile=lambda k, b, tau: inv_boxcox((1 - tau) * boxcox(k, b + 1), b + 1),
    mean=lambda k, b: boxcox(k, b + 2) / boxcox(k, b + 1),
    log_mean=lambda k: -xlogy(k, k) / (1 - k) - 1,
    has_moment=lambda k, power: (k > 0) | (power > -1),
)


def _gamma(task: Task, k: Floats, scale: Floats) -> Floats | None:
    match task.functional:
        case Window(relative=share) if share:
            return k * scale * (1 - share**2) * np.arctanh(share) / share  # type: ignore[no-any-return]
        case Exponential(a=a):
            return k * np.log1p(a * scale) / a
    return GAMMA.optimum(task, k, scale)


def _lognormal(task: Task, k: Floats, scale: Floats) -> Floats | None:
    if isinstance(task.functional, Exponential) and task.functional.a < 0:
        return np.full(len(k), np.nan)  # however narrow it is, its tail outlasts any exponential
    return LOGNORMAL.optimum(task, k, scale)


def _normal(task: Task, scale: Floats) -> Floats | None:
    match task.functional:
        case Huber() | LogCosh() | Window(relative=0):
            return np.zeros(len(scale))
        case Exponential(a=a):
            return -a * scale**2 / 2
    return None


def _poisson(task: Task, rate: Floats, scale: Floats) -> Floats | None:
    match task.functional:
        case Quantile(beta=1, tau=tau):
            return np.where(rate > 0, 1 + stats.poisson.ppf(tau, rate), np.nan)
        case Mean(beta=1, link=link) if link == IDENTITY:
            return np.where(rate > 0, rate + 1, np.nan)
        case Exponential(a=a):
            return -rate * np.expm1(-a) / a  # type: ignore[no-any-return]
    return None


def _negative_binomial(task: Task, n: Floats, p: Floats, scale: Floats) -> Floats | None:
    match task.functional:
        case Mean(beta=1, link=link) if link == IDENTITY:
            return np.where(p < 1, (n * (1 - p) + 1) / p, np.nan)
        case Quantile(beta=1, tau=tau):
            return np.where(p < 1, 1 + middle(lambda level: stats.nbinom.ppf(level, n + 1, p), tau), np.nan)
        case Exponential(a=a):
            return n / a * np.log1p(-(1 - p) * np.expm1(-a) / p)  # type: ignore[no-any-return]
    return None


def middle(quantile: Callable[[float], Floats], tau: float) -> Floats:
    """The middle of the interval of quantiles that a discrete law can have at `tau`, as for a sample."""
    return quantile(tau * (1 - TIE)) / 2 + quantile(tau + (1 - tau) * TIE) / 2


FORMS: dict[type, Form] = {
    type(stats.lognorm): _lognormal,
    type(stats.gamma): _gamma,
    type(stats.weibull_min): WEIBULL.optimum,
    type(stats.fisk): LOG_LOGISTIC.optimum,
    type(stats.pareto): PARETO.optimum,
    type(stats.poisson): _poisson,
    type(stats.nbinom): _negative_binomial,
}


def closed_form(handle: Handle, rows: Ints, task: Task) -> Floats | None:
    """The optima of `rows`, whose outcomes are all in the metric's domain, if their family has a formula."""
    if not isinstance(handle, Frozen) or (task.columns and not isinstance(task.functional, Quantile)):
        return None
    family, loc, scale = type(handle.family), handle.loc[rows], handle.scale[rows]
    if family is type(stats.norm) and (offsets := _normal(task, scale)) is not None:
        return loc + offsets
    if family is type(stats.uniform) and (loc >= 0).all():
        return UNIFORM.optimum(task, loc / (loc + scale), loc + scale)
    if family in FORMS and not loc.any():
        return FORMS[family](task, *(shape[rows] for shape in handle.shapes), scale)  # type: ignore[no-any-return]
    return None
