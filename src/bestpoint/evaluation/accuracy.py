"""Accuracy, which is minimised as WAPE and reported as what is left of 100%."""

from bestpoint.metrics import Metric, MetricLike, specs


class Accuracy(Metric):
    """WAPE in every number. Only its name and its scores as text differ."""

    def __init__(self) -> None:
        vars(self).update(vars(specs.metric("wape")), label="accuracy")

    def format(self, score: float, digits: int = 3) -> str:
        return super().format(1 - score, digits)


def as_reported(spec: MetricLike) -> Metric:
    """The metric in the terms in which the user asked for it."""
    return Accuracy() if isinstance(spec, str) and spec.strip().lower() == "accuracy" else specs.metric(spec)
