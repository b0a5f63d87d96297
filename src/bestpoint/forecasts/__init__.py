"""The best point from a probabilistic forecast: a sample, an ensemble, quantiles or a distribution."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bestpoint.forecasts.ensembles import Ensemble
from bestpoint.forecasts.frames import optimum_by
from bestpoint.forecasts.points import expected_loss, optimum
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.forecasts.smoothing import fit_lognormal

if TYPE_CHECKING:
    from bestpoint.forecasts.tables import ForecastTable

__all__ = [
    "Ensemble",
    "ForecastTable",
    "Quantiles",
    "expected_loss",
    "fit_lognormal",
    "optimum",
    "optimum_by",
]


def __getattr__(name: str) -> Any:
    """Tables need narwhals, which a plain sample does not wait for."""
    if name != "ForecastTable":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.tables").ForecastTable
