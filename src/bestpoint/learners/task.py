"""What a learner must be told so that it trains on a metric: a loss that it knows, weights and a scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.inputs import Domain, Floats, Mask, Policy, checked, floats
from bestpoint.inputs.types import RaiseOrSkip
from bestpoint.learners.fit_params import take
from bestpoint.metrics import Metric, MetricLike, Sample, specs
from bestpoint.metrics.functionals import Link, Mean, Quantile, Tilted
from bestpoint.metrics.functionals.tilted import IDENTITY

LEAF_ROWS = 20  # the boosters' usual least size of a leaf
SHORT = 1 / 3  # the share of a leaf below which light rows would stall, and not just share one
WIDE = 30  # the mean over the first decile
LEAST_CURVATURE = 1e-3  # of a row; below it the boosters' fixed limits stop a built-in loss from splitting
ORDINARY = (1e-2, 1e9)  # spreads that the learners' fixed tolerances and float32 sums can bear


class Squares(NamedTuple):
    """Squared error."""


class Pinball(NamedTuple):
    tau: float


class Deviance(NamedTuple):
    """From Poisson (1) to gamma (2). Learners give these a log link of their own."""

    power: float


Builtin = Squares | Pinball | Deviance


@dataclass(frozen=True)
class Scale:
    """How a learner's outputs stand for predictions."""

    link: Link = IDENTITY
    unit: float = 1.0
    offset: float = 0.0
    floor: float = -np.inf

    def encode(self, y: Floats) -> Floats:
        return (self.link.forward(y) - self.offset) / self.unit  # type: ignore[no-any-return]

    def decode(self, outputs: Any) -> Floats:
        linked = self.offset + self.unit * np.asarray(outputs, dtype=np.float64)
        return np.maximum(self.link.inverse(linked), self.floor)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Task:
    """A metric and the checked training targets. `kept` picks the same rows from the features."""

    metric: Metric
    y: Floats
    w: Floats | None
    kept: Mask | slice
    policy: Policy
    given_weights: Floats | None  # in the user's unit, where the heaviest of `w` is 1

    @classmethod
    def of(cls, metric: MetricLike, y: Any, sample_weight: Any = None, zeros: RaiseOrSkip = "raise") -> Self:
        chosen, policy = learnable_metric(metric), Policy(zeros)
        given = None if sample_weight is None else floats(sample_weight, "sample_weight")
        try:
            rows = checked(y, y, given, (chosen.actuals, Domain.REAL), chosen.label, policy)
        except RowError as error:
            if error.problem == "is missing":  # there is no option here to skip them
                error.advice = "Fill them in, or remove those rows."
            raise
        return cls(chosen, rows.y, rows.w, rows.kept, policy, None if given is None else given[rows.kept])

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.given_weights is None else float(self.given_weights.sum())

    @property
    def typical_curvature(self) -> float:
        """Of one row under the built-in loss, on the labels and weights as they are."""
        loss = self.builtin
        size = self.best_constant ** (2 - loss.power) if isinstance(loss, Deviance) else 1.0
        return float(size * self.total_weight / len(self.y))

    def rows_of(self, X: Any) -> Any:
        return X if isinstance(self.kept, slice) else take(X, np.flatnonzero(self.kept))

    def refusal(self, estimator: Any, reason: str) -> InputError:
        return InputError(
            f"{type(estimator).__name__} {reason}, so it cannot be trained on {self.metric.label}. "
            "Use CalibratedRegressor, which takes any regressor."
        )

    @cached_property
    def best_constant(self) -> float:
        return self.metric.optimum(self.y, self.w)

    @cached_property
    def floor(self) -> float:
        """The least prediction to give, where the metric has a bound that a learner could cross."""
        bound = self.metric.predictions.edge
        if bound == -np.inf:
            return bound
        if self.y.min() > bound:
            return float(self.y.min())
        return bound + (1e-3 * float(np.mean(abs(self.y - bound))) or float(np.finfo(np.float32).tiny))

    @cached_property
    def builtin(self) -> Builtin | None:
        """The common loss that has the metric's optimum, and reaches it, given `weights` and `link`."""
        match self.metric.functional, self.metric.loss.degree:
            case Quantile(tau=tau), _:
                return Pinball(tau)
            case Mean(), float() if self._wants_log_link and self._is_wide:
                return None
            case Mean(beta=beta), float(degree) if self._wants_log_link:
                # The degree tells which weighted Tweedie deviance this is. Gamma refuses zeros.
                return Deviance(min(max(2 + beta - degree, 1), 2 if self.y.min() > 0 else 1.9))
            case Mean(), _:
                return Squares()
        return None

    @property
    def is_plain(self) -> bool:
        """Whether the built-in loss takes the labels and weights as they are, and beats a derived one."""
        functional = self.metric.functional
        if not isinstance(functional, Tilted) or functional.beta or self.link != IDENTITY:
            return False
        better = isinstance(self.builtin, Deviance) or (isinstance(self.builtin, Pinball) and self.w is None)
        return (
            better
            and self.typical_curvature > LEAST_CURVATURE
            and unit_if_extreme(float(np.ptp(self.y))) == 1
        )

    @property
    def _wants_log_link(self) -> bool:
        return self.link == IDENTITY and self.metric.predictions is Domain.POSITIVE and bool(self.y.any())

    @property
    def _is_wide(self) -> bool:
        """Whether many targets are so far below the mean that a deviance's steps stall or overshoot."""
        return bool(self.y.min() > 0 and np.quantile(self.y, 0.1) * WIDE < self.best_constant)

    @property
    def link(self) -> Link:
        return self.metric.functional.link if isinstance(self.metric.functional, Tilted) else IDENTITY

    @property
    def row_weights(self) -> Floats | None:
        return relative(self.w)  # type: ignore[no-any-return]

    @cached_property
    def weights(self) -> Floats | None:
        """The rows' weights times the functional's, with mean 1. None where they are all the same."""
        functional, sample = self.metric.functional, Sample.whole(self.y, self.w)
        weights = functional.weights(sample) if isinstance(functional, Tilted) else sample.weights
        self.metric.require_finite(weights)  # refuses targets that are all zero and so have no weight
        return None if weights.min() == weights.max() else weights / weights.mean()

    @cached_property
    def slack(self) -> float:
        return 1.0 if self.weights is None else slack(self.weights)

    @property
    def booster_weights(self) -> Floats | None:
        return None if self.weights is None else self.weights / self.slack

    def standard(self, loss: Builtin) -> Scale:
        """The scale on which the targets of a built-in loss are of size 1."""
        linked = self.link.forward(self.y)
        mean = float(np.average(linked, weights=self.weights))
        if isinstance(loss, Deviance):
            return Scale(unit=mean, floor=1e-30 * mean)
        return Scale(self.link, spread(linked, mean, self.weights), mean, self.floor)


def learnable_metric(metric: MetricLike) -> Metric:
    chosen = specs.metric(metric)
    if chosen.columns:
        raise InputError(
            f"{chosen.label} reads the columns {list(chosen.columns)}, which a learner's loss cannot see. "
            "Give what weighs each row as sample_weight, or use bestpoint.calibrate with data=."
        )
    return chosen


def relative(weights: Any) -> Any:
    """Weights with mean 1, since tiny ones stop all splitting."""
    return None if weights is None or not len(weights) else weights / np.mean(weights, dtype=np.float64)


def spread(values: Floats, centre: float, weights: Floats | None) -> float:
    return float(np.average(abs(values - centre), weights=weights)) or abs(centre) or 1.0


def unit_if_extreme(size: float) -> float:
    return 1.0 if ORDINARY[0] < size < ORDINARY[1] else size


def slack(weights: Floats) -> float:
    """How far a booster's limits on a leaf must be lowered for the lightest tenth of the rows to fill one.

    Those limits count weight and not rows, so under weights such as 1 / y**2 large targets get no leaf.
    """
    weights = weights[weights > 0]
    if not len(weights):
        return 1.0
    usual = np.minimum(
        weights, np.quantile(weights, 0.75)
    )  # lower limits would only overfit a few heavy rows
    count = max(len(usual) // 10, 1)
    filled = np.partition(usual, count - 1)[:count].sum() / usual.mean() / min(count, LEAF_ROWS)
    return max(float(filled), 1e-20) if filled < SHORT else 1.0
