"""Metrics in the forms that model selection and early stopping call."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sklearn.metrics import make_scorer

from bestpoint.inputs import Policy, floats
from bestpoint.inputs.screening import is_clean, paired
from bestpoint.inputs.types import RaiseOrSkip
from bestpoint.learners.task import Scale, learnable_metric
from bestpoint.metrics import Metric, MetricLike
from bestpoint.metrics.scores import score_columns
from bestpoint.scoring import score


def scorer(
    metric: MetricLike, *, zeros: RaiseOrSkip = "raise", missing: RaiseOrSkip = "raise"
) -> Callable[..., float]:
    """The metric for scikit-learn's `scoring=`.

    Parameters
    ----------
    metric : str, Metric or callable
    zeros : {"raise", "skip"}
        Whether to refuse or leave out rows with a zero target, where the metric is undefined for them.
    missing : {"raise", "skip"}
        The same for rows with a missing value.

    Returns
    -------
    scorer
        It negates the score, because scikit-learn maximises. Several targets are scored alone and averaged.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> scorer("mae")(DummyRegressor().fit([[0], [1]], [1, 3]), [[2]], [5])
    -3.0
    """
    Policy(zeros, missing)  # a search would report a bad option only as failed scores
    return make_scorer(  # type: ignore[no-any-return]
        score, greater_is_better=False, metric=learnable_metric(metric), zeros=zeros, missing=missing
    )


@dataclass(eq=False)
class Evaluation:
    """A metric of a booster's outputs. It is infinite while any prediction is outside its domain."""

    metric: Metric
    policy: Policy
    scale: Scale = field(default_factory=Scale)

    def score(self, y_true: Any, outputs: Any, sample_weight: Any = None) -> float:
        predictions = self.scale.decode(outputs)
        if not is_clean(predictions, self.metric.predictions):
            return math.inf
        weights = None if sample_weight is None or len(sample_weight) == 0 else sample_weight
        given = paired(floats(y_true, "y_true"), predictions, weights, None)
        return float(score_columns(self.metric, given, self.policy))
