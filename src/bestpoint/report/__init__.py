"""Plots, each of which takes `ax=` and returns the axes, and the self-contained HTML page."""

from bestpoint.evaluation.words.translations import LANGUAGES
from bestpoint.report.bias import plot_bias
from bestpoint.report.curves import plot_optimal_curves, plot_reliability
from bestpoint.report.losses import plot_losses, plot_murphy
from bestpoint.report.page import write_report
from bestpoint.report.periods import plot_periods

__all__ = [
    "LANGUAGES",
    "plot_bias",
    "plot_losses",
    "plot_murphy",
    "plot_optimal_curves",
    "plot_periods",
    "plot_reliability",
    "write_report",
]
