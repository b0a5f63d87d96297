"""Metrics: each a loss, its domain, and a functional that knows the loss's exact minimiser."""

from bestpoint.metrics.definition import Metric
from bestpoint.metrics.monotone import isotonic
from bestpoint.metrics.rows import checked_rows, read_columns
from bestpoint.metrics.sample import Sample
from bestpoint.metrics.specs import MetricLike, metric

__all__ = ["Metric", "MetricLike", "Sample", "checked_rows", "isotonic", "metric", "read_columns"]
