"""The best point prediction for the metric you are judged on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator as Calibrator
    from bestpoint.calibration import Calibrators as Calibrators
    from bestpoint.calibration import Summary as Summary
    from bestpoint.calibration import calibrate as calibrate
    from bestpoint.calibration import load as load
    from bestpoint.errors import BestpointError as BestpointError
    from bestpoint.errors import BestpointWarning as BestpointWarning
    from bestpoint.evaluation import compare as compare
    from bestpoint.evaluation import diagnose as diagnose
    from bestpoint.evaluation.backtesting import backtest as backtest
    from bestpoint.files.assembling import read as read
    from bestpoint.files.dataset import Dataset as Dataset
    from bestpoint.files.forecasts import read_forecasts as read_forecasts
    from bestpoint.forecasts import Quantiles as Quantiles
    from bestpoint.forecasts import expected_loss as expected_loss
    from bestpoint.forecasts import optimum as optimum
    from bestpoint.forecasts import optimum_by as optimum_by
    from bestpoint.learners import CalibratedRegressor as CalibratedRegressor
    from bestpoint.learners import MetricRegressor as MetricRegressor
    from bestpoint.learners import scorer as scorer
    from bestpoint.metrics import Metric as Metric
    from bestpoint.metrics import isotonic as isotonic
    from bestpoint.metrics import metric as metric
    from bestpoint.questions import QuestionError as QuestionError
    from bestpoint.scoring import naive_scales as naive_scales
    from bestpoint.scoring import score as score
    from bestpoint.scoring import score_by as score_by
    from bestpoint.scoring import value_added as value_added
    from bestpoint.workflows.calibrating import apply_file as apply_file
    from bestpoint.workflows.calibrating import calibrate_file as calibrate_file
    from bestpoint.workflows.optimum import optimum_file as optimum_file
    from bestpoint.workflows.scoring import score_file as score_file

__version__ = "0.1.0"

# Names load on first use, so that scoring never pays for scikit-learn or Matplotlib.
_EXPORTS = {
    "evaluation.backtesting": ["backtest"],
    "calibration": ["Calibrator", "Calibrators", "Summary", "calibrate", "load"],
    "evaluation": ["compare", "diagnose"],
    "errors": ["BestpointError", "BestpointWarning"],
    "files.forecasts": ["read_forecasts"],
    "files.assembling": ["read"],
    "files.dataset": ["Dataset"],
    "forecasts": ["Quantiles", "expected_loss", "optimum", "optimum_by"],
    "learners": ["CalibratedRegressor", "MetricRegressor", "scorer"],
    "metrics": ["Metric", "isotonic", "metric"],
    "scoring": ["naive_scales", "score", "score_by", "value_added"],
    "questions": ["QuestionError"],
    "workflows.calibrating": ["apply_file", "calibrate_file"],
    "workflows.optimum": ["optimum_file"],
    "workflows.scoring": ["score_file"],
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bestpoint' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bestpoint.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
