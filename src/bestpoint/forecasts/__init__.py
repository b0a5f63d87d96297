"""The best point from a probabilistic forecast: a sample, an ensemble, quantiles or a distribution."""

from bestpoint.forecasts.points import expected_loss, optimum

__all__ = ["expected_loss", "optimum"]
