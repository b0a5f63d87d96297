"""The values that a metric's parameter may take."""

from enum import StrEnum
from typing import Any


class Limit(StrEnum):
    POSITIVE = "positive"
    SHARE = "between 0 and 1"
    NONZERO = "nonzero"

    def excludes(self, x: Any) -> Any:
        """Where a number or a column breaks the limit. Only operators are used, so it runs on any engine."""
        if self is Limit.SHARE:
            return (x <= 0) | (x >= 1)
        return x <= 0 if self is Limit.POSITIVE else x == 0
