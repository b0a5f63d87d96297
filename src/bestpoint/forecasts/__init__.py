"""The best point from a probabilistic forecast: a sample, an ensemble, quantiles or a distribution."""

from bestpoint.forecasts.ensembles import Ensemble
from bestpoint.forecasts.frames import optimum_by
from bestpoint.forecasts.points import expected_loss, optimum
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.forecasts.smoothing import fit_lognormal

__all__ = ["Ensemble", "Quantiles", "expected_loss", "fit_lognormal", "optimum", "optimum_by"]
