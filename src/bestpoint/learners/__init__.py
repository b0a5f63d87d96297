"""scikit-learn wrappers. The boosters' native calls are in the modules `lightgbm`, `xgboost` and `catboost`."""

from bestpoint.learners.calibrated_regressor import CalibratedRegressor
from bestpoint.learners.evaluation import scorer
from bestpoint.learners.metric_regressor import MetricRegressor

__all__ = ["CalibratedRegressor", "MetricRegressor", "scorer"]
