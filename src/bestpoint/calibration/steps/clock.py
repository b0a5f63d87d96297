"""The calendar of the rows: the length of a period, the season, and how far ahead a row lies."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bestpoint.calibration.scale import is_known
from bestpoint.formula import Expr, variable
from bestpoint.inputs import Times

TIME, ISSUED = variable("time"), variable("issued")  # missing where the user gives none
# Periods in days, with the number of them in a season. Months and years vary by a tenth or less.
SEASONS = {1 / 96: 96, 1 / 48: 48, 1 / 24: 24, 1.0: 7, 7.0: 52, 30.4375: 12, 91.3125: 4}


@dataclass(frozen=True)
class Clock:
    """`last` is the latest time that has an actual. `season` is in periods, and 0 if there is none."""

    last: float
    period: float
    season: int

    @classmethod
    def of(cls, time: Times) -> Self:
        stamps = np.unique(time.values)
        period = float(np.median(np.diff(stamps))) if len(stamps) > 1 else 1.0
        usual = [days for days in SEASONS if time.is_date and abs(period / days - 1) < 0.1]
        return (
            cls(float(stamps[-1]), usual[0], SEASONS[usual[0]])
            if usual
            else cls(float(stamps[-1]), period, 0)
        )

    def periods_between(self, start: Any, end: Any) -> Any:
        return np.floor((end - start) / self.period + 0.5)

    @property
    def is_past(self) -> Expr:
        """Whether a row to predict is of a time that already had actuals. One with no time is new."""
        return is_known(TIME) & (self.last >= TIME)  # type: ignore[no-any-return]
