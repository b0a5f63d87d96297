"""Calibration: learn the map from a model's predictions to the best ones for a metric."""

from bestpoint.calibration.calibrator import Calibrator, load
from bestpoint.calibration.fitting import calibrate, out_of_fold

__all__ = ["Calibrator", "calibrate", "load", "out_of_fold"]
