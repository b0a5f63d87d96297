"""Functionals: the statistic that a loss rewards, and the fastest exact way to it."""

from bestpoint.metrics.functionals.convex import Expectile, Exponential, Huber, LogCosh, RatioBalance, Root
from bestpoint.metrics.functionals.nonconvex import DataPoint, Window
from bestpoint.metrics.functionals.search import Functional
from bestpoint.metrics.functionals.tilted import LOG, LOG1P, Link, Mean, Quantile, RowQuantile, Tilted

__all__ = [
    "LOG",
    "LOG1P",
    "DataPoint",
    "Expectile",
    "Exponential",
    "Functional",
    "Huber",
    "Link",
    "LogCosh",
    "Mean",
    "Quantile",
    "RatioBalance",
    "Root",
    "RowQuantile",
    "Tilted",
    "Window",
]
