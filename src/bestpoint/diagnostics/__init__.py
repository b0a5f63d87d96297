"""What a model predicts and what that costs, as numbers, tables and words. Nothing here draws."""

from bestpoint.diagnostics.comparison import Comparison, compare
from bestpoint.diagnostics.diagnosis import Diagnosis, diagnose
from bestpoint.diagnostics.margins import Estimate

__all__ = ["Comparison", "Diagnosis", "Estimate", "compare", "diagnose"]
