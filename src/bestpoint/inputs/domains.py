"""The values that a metric accepts."""

import math
from enum import StrEnum
from typing import Any


class Domain(StrEnum):
    REAL = "real"
    NONZERO = "nonzero"
    POSITIVE = "positive"
    NONNEGATIVE = "nonnegative"
    ABOVE_MINUS_ONE = "above -1"

    def __init__(self, words: str) -> None:
        self.edge: float = {"positive": 0.0, "nonnegative": 0.0, "above -1": -1.0}.get(words, -math.inf)
        self.holds_zero = words not in ("nonzero", "positive")

    def holds(self, values: Any) -> Any:
        """For each value, whether it is not too low."""
        return (values > self.edge) | ((values == 0) & self.holds_zero)

    def covers(self, low: float, high: float) -> bool:
        """Whether every value from `low` to `high` is finite and accepted. False for NaN."""
        if not high < math.inf:
            return False
        return (low > self.edge or low == 0) if self.holds_zero else (low > 0 or self.edge < low <= high < 0)
