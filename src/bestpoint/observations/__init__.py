"""The one table of checked rows that calibration and evaluation read."""

from bestpoint.observations.reading import Request, read_observations
from bestpoint.observations.table import Observations, sample_indices, sum_by

__all__ = ["Observations", "Request", "read_observations", "sample_indices", "sum_by"]
