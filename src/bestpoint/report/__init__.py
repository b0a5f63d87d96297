"""Plots, each of which takes `ax=` and returns the axes, and the self-contained HTML page."""

from bestpoint.report.bias import plot_bias
from bestpoint.report.curves import plot_optimal_curves, plot_reliability
from bestpoint.report.losses import plot_losses, plot_murphy
from bestpoint.report.page import write_report

__all__ = [
    "plot_bias",
    "plot_losses",
    "plot_murphy",
    "plot_optimal_curves",
    "plot_reliability",
    "write_report",
]
