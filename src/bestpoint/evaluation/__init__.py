"""What a model predicts and what that costs. The modules here hold numbers, and `words` their sentences."""

from bestpoint.evaluation.comparison import Comparison, compare
from bestpoint.evaluation.diagnosis import Diagnosis, diagnose
from bestpoint.evaluation.estimates import Estimate

__all__ = ["Comparison", "Diagnosis", "Estimate", "compare", "diagnose"]
