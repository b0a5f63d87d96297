"""scikit-learn wrappers. The modules `lightgbm`, `xgboost` and `catboost` serve the native training calls."""

from bestpoint.learners.calibrated_regressor import CalibratedRegressor
from bestpoint.learners.evaluation import scorer
from bestpoint.learners.metric_regressor import MetricRegressor

__all__ = ["CalibratedRegressor", "MetricRegressor", "scorer"]
