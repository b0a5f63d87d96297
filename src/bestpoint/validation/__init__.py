"""What was known when, which rows are one outcome, the splits, and the one test of a gain."""

from bestpoint.validation.gain import Gain, MeanWithError, Uncertainty
from bestpoint.validation.outcomes import find_outcomes
from bestpoint.validation.splits import Split, Validation

__all__ = ["Gain", "MeanWithError", "Split", "Uncertainty", "Validation", "find_outcomes"]
