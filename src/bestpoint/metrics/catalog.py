"""Every built-in metric: a function of its parameters, whose docstring says when to use it."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from bestpoint.errors import MetricError
from bestpoint.formula import C, Expr, Y, where
from bestpoint.formula.text import column
from bestpoint.inputs import Domain
from bestpoint.metrics.definition import Metric
from bestpoint.metrics.functionals import (
    LOG,
    LOG1P,
    DataPoint,
    Expectile,
    Exponential,
    Functional,
    Huber,
    LogCosh,
    Mean,
    Quantile,
    RatioBalance,
    Window,
)
from bestpoint.metrics.limits import Limit

y: Any = Y  # NumPy's functions build formulas from these, which its type stubs cannot know
c: Any = C
e = y - c
Definition = tuple[Expr, Functional]
CATALOG: dict[str, Callable[..., Metric]] = {}
EXAMPLES: dict[str, str] = {}  # a valid spec for each name
TEXTBOOK: dict[str, str] = {}  # the usual way to write a loss that is computed in another

NONZERO = {"actuals": Domain.NONZERO}
POSITIVE = {"actuals": Domain.POSITIVE, "predictions": Domain.POSITIVE}
COUNTS = {"actuals": Domain.NONNEGATIVE, "predictions": Domain.POSITIVE}
SHIFTED = {"actuals": Domain.ABOVE_MINUS_ONE, "predictions": Domain.ABOVE_MINUS_ONE}

# A parameter is a number or a column's variable, and its annotation says which values it may take.
Positive = Annotated[Any, Limit.POSITIVE]
Share = Annotated[Any, Limit.SHARE]
Nonzero = Annotated[Any, Limit.NONZERO]


def entry(
    name: str, example: str = "", textbook: str = "", **traits: Any
) -> Callable[[Callable[..., Definition]], Callable[..., Definition]]:
    """Add a metric to the catalog. `traits` go to `Metric`; one that is a function gets the parameters."""

    def register(define: Callable[..., Definition]) -> Callable[..., Definition]:
        def build(**params: float | str) -> Metric:
            values = {
                key: column(value) if isinstance(value, str) else value for key, value in params.items()
            }
            options: dict[str, Any] = {"actuals": Domain.REAL, "predictions": Domain.REAL}
            options |= {key: trait(**values) if callable(trait) else trait for key, trait in traits.items()}
            limits = _column_limits(define, params)
            return Metric(name, *define(**values), params=params, limits=limits, **options)

        build.__doc__, build.__signature__ = define.__doc__, inspect.signature(define)  # type: ignore[attr-defined]
        CATALOG[name.lower()], EXAMPLES[name.lower()] = build, name.lower() + example
        TEXTBOOK[name.lower()] = textbook
        return define

    return register


def _column_limits(
    define: Callable[..., Definition], params: dict[str, float | str]
) -> tuple[tuple[str, Limit], ...]:
    """Check the parameters that are numbers, and list the limits that the others put on their columns."""
    limits = []
    for key, value in params.items():
        for limit in getattr(define.__annotations__[key], "__metadata__", ()):
            if isinstance(value, str):
                limits.append((value, limit))
            elif limit.excludes(value):
                raise MetricError(f"{key} must be {limit}")
    return tuple(limits)


@entry("MSE")
def mse() -> Definition:
    """Large errors cost most, and forecasts should add up."""
    return e**2, Mean()


@entry("MAE")
def mae() -> Definition:
    """Every unit of error costs the same."""
    return abs(e), Quantile()


@entry("MSPE", **NONZERO, percent=True)
def mspe() -> Definition:
    """Large percentage errors cost most. Small actuals dominate it."""
    return (e / y) ** 2, Mean(beta=-2)


@entry("MAPE", **NONZERO, percent=True)
def mape() -> Definition:
    """Errors count as a share of the actual. Rewards predicting low."""
    return abs(e / y), Quantile(beta=-1)


@entry("MRE", **COUNTS, percent=True)
def mre() -> Definition:
    """Errors count as a share of the prediction. Rewards predicting high."""
    return abs(e) / c, Quantile(beta=1)


@entry("RMSE", root=True)
def rmse() -> Definition:
    """MSE in the unit of the data."""
    return mse()


@entry("RMSPE", **NONZERO, root=True, percent=True)
def rmspe() -> Definition:
    """MSPE as a percentage."""
    return mspe()


@entry("MSRE", **COUNTS, percent=True)
def msre() -> Definition:
    """Large errors relative to the prediction cost most."""
    return (e / c) ** 2, Mean(beta=1)


@entry("WAPE", divisor=abs(y), percent=True)
def wape() -> Definition:
    """Total error as a share of total actuals. Accepts zeros."""
    return mae()


@entry("MASE", "(2)")
def mase(scale: Positive) -> Definition:
    """MAE against a naive forecast's MAE, given as `scale`."""
    return mae()[0] / scale, Quantile()


@entry("RMSSE", "(2)", root=True)
def rmsse(scale: Positive) -> Definition:
    """RMSE against a naive forecast's RMSE, given as `scale`."""
    return (e / scale) ** 2, Mean()


@entry("sMAPE", percent=True)
def smape() -> Definition:
    """A percentage error between 0 and 200%, as in the M3 competition. 0/0 counts as 0."""
    size = abs(y) + abs(c)
    return where(size > 0, 2 * abs(e) / size, 0), DataPoint()


@entry("MAAPE")
def maape() -> Definition:
    """A bounded MAPE, in radians, that accepts zero actuals."""
    return np.arctan2(abs(e), abs(y)), DataPoint()


@entry("MSLE", **SHIFTED)
def msle() -> Definition:
    """Ratios matter, and actuals can be zero."""
    return (np.log1p(y) - np.log1p(c)) ** 2, Mean(link=LOG1P)


@entry("RMSLE", **SHIFTED, root=True)
def rmsle() -> Definition:
    """The root of MSLE."""
    return msle()


@entry("abs_log_error", **POSITIVE)
def abs_log_error() -> Definition:
    """Twice too high is as bad as twice too low."""
    return abs(np.log(y / c)), Quantile(link=LOG)


@entry("squared_log_ratio", **POSITIVE)
def squared_log_ratio() -> Definition:
    """The loss of a model trained on log y."""
    return np.log(y / c) ** 2, Mean(link=LOG)


@entry("qerror", **POSITIVE)
def qerror() -> Definition:
    """The factor by which a prediction is off, as in query planning. Perfect is 1."""
    return np.maximum(y / c, c / y), RatioBalance()


@entry("pinball", "(0.9)")
def pinball(tau: Share = 0.5) -> Definition:
    """The actual should fall below the prediction a share `tau` of the time."""
    return np.maximum(tau * e, (tau - 1) * e), Quantile(tau)


@entry("newsvendor", "(3, 1)")
def newsvendor(u: Positive, o: Positive) -> Definition:
    """Each unit short costs `u`, and each unit over costs `o`."""
    level = u / (u + o)
    if not isinstance(level, Expr) and Limit.SHARE.excludes(level):
        raise MetricError("one cost is so much larger than the other that the other counts for nothing")
    return np.maximum(u * e, -o * e), Quantile(level)


@entry("expectile", "(0.8)")
def expectile(tau: Share = 0.5) -> Definition:
    """Squared error that weighs shortfalls by `tau` and overshoots by 1 - `tau`."""
    return abs((y <= c) - tau) * e**2, Expectile(tau)


@entry("huber", "(1.5)", "where(abs(y - c) <= delta, (y - c)^2 / 2, delta * (abs(y - c) - delta / 2))")
def huber(delta: Positive = 1.0) -> Definition:
    """Squared error up to `delta` and absolute error beyond, so outliers count less."""
    squared_part = np.minimum(abs(e), delta)
    return squared_part * (abs(e) - squared_part / 2), Huber(delta)


@entry("logcosh", textbook="log(cosh(y - c))")
def logcosh() -> Definition:
    """A smooth Huber loss."""
    curved = np.minimum(abs(e), 20)  # straight beyond, and spelled so that tiny errors keep their digits
    growth = np.expm1(curved)
    return np.log1p(growth**2 / (2 + 2 * growth)) + (abs(e) - curved), LogCosh()


@entry("linex", "(0.5)")
def linex(a: Nonzero) -> Definition:
    """One side costs exponentially: over-prediction if `a` is positive."""
    return np.expm1(-a * e) + a * e, Exponential(a)


@entry("poisson", **COUNTS)
def poisson() -> Definition:
    """Deviance for counts."""
    return 2 * (where(y > 0, y * np.log(y / c), 0) - e), Mean()


@entry("qlike", **POSITIVE)
def qlike() -> Definition:
    """Variance forecasts; relative errors that still reward the mean."""
    return y / c - np.log(y / c) - 1, Mean()


@entry("gamma", **POSITIVE)
def gamma() -> Definition:
    """Deviance for positive amounts such as claim sizes."""
    return 2 * qlike()[0], Mean()


def _tweedie_domains(power: Any) -> tuple[str, str]:
    if isinstance(power, Expr) or 0 != power < 2:
        return "nonnegative", "positive"
    return ("real", "real") if power == 0 else ("positive", "positive")


@entry(
    "tweedie",
    "(1.5)",
    "2 * (y^(2 - power) / ((1 - power) * (2 - power)) - y * c^(1 - power) / (1 - power)"
    " + c^(2 - power) / (2 - power))",
    actuals=lambda power: _tweedie_domains(power)[0],
    predictions=lambda power: _tweedie_domains(power)[1],
)
def tweedie(power: Any = 1.5) -> Definition:
    """Deviance for amounts with many zeros (`power` between 1 and 2)."""
    one, two = 1 - power, 2 - power
    of_actual = y**two / (one * two) - y * c**one / one
    if isinstance(power, Expr):
        general = 2 * (of_actual + c**two / two)
        return where(power == 1, poisson()[0], where(power == 2, gamma()[0], general)), Mean()
    if power in (0, 1, 2):
        return (mse, poisson, gamma)[int(power)]()
    return 2 * (where(y > 0, of_actual, 0) + c**two / two), Mean()


@entry("beta_median", "(-0.5)", **POSITIVE, percent=True)
def beta_median(beta: Nonzero) -> Definition:
    """The family from MAPE (`beta` = -1) to MRE (`beta` = 1)."""
    return abs(1 - (y / c) ** beta), Quantile(beta=beta)


@entry("power_weighted", "(-1)", actuals=Domain.POSITIVE)
def power_weighted(beta: Any) -> Definition:
    """The family from MSPE (`beta` = -2) to MSE (`beta` = 0) and beyond."""
    return y**beta * e**2, Mean(beta=beta)


@entry("within_pct", "(0.1)", "abs(y - c) > tolerance * abs(y)", percent=True)
def within_pct(tolerance: Share = 0.1) -> Definition:
    """The share of rows missed by more than `tolerance`. PPE10 is 1 minus this at 0.1."""
    window = Window(relative=tolerance)
    return abs(e) > window.reach(y), window


@entry("within", "(0.5)", "abs(y - c) > d", percent=True)
def within(d: Positive) -> Definition:
    """The share of rows missed by more than `d` units."""
    window = Window(absolute=d)
    return abs(e) > window.reach(y), window


class Figure(NamedTuple):
    """A number that planners report. It is summed as a metric is, but is best at `ideal`, not lowest."""

    measure: Metric
    ideal: float


_PERCENT: dict[str, Any] = {"actuals": Domain.REAL, "predictions": Domain.REAL, "percent": True}
FIGURES = {
    "bias": Figure(Metric("bias", c - y, divisor=y, **_PERCENT), 0.0),
    "accuracy": Figure(Metric("accuracy", abs(y) - abs(e), divisor=abs(y), **_PERCENT), 1.0),
}
