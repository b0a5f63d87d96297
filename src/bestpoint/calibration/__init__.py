"""Calibration: learn the map from models' predictions to the best ones for a metric."""

from bestpoint.calibration.calibrator import Calibrator
from bestpoint.calibration.fitting import calibrate, fit_calibrator
from bestpoint.calibration.summary import Summary
from bestpoint.calibration.targets import Calibrators, load

__all__ = ["Calibrator", "Calibrators", "Summary", "calibrate", "fit_calibrator", "load"]
