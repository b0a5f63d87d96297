"""The one calendar: from labels to times, and from times to periods, lags and seasons."""

from bestpoint.inputs.calendar.periods import Period, calendar_periods, on_even_weeks, without_repeated_hour
from bestpoint.inputs.calendar.reading import Times, ranks, read_times, without_gaps

__all__ = [
    "Period",
    "Times",
    "calendar_periods",
    "on_even_weeks",
    "ranks",
    "read_times",
    "without_gaps",
    "without_repeated_hour",
]
