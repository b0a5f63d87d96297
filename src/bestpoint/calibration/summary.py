"""What a calibrator gains, does and costs, in numbers and in words."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

WIDTH = 110


@dataclass(frozen=True)
class Summary:
    """Figures come from `rows` rows that were used neither to fit nor to choose; None if there are none.

    `uncertainty` is one standard error of `gain`. A bias is predicted total / actual total - 1.
    `others` has other metrics' scores before and after, and `moved` the groups whose totals changed most.
    """

    metric: str
    method: str
    changed: bool
    rows: int
    before: float | None
    after: float | None
    gain: float | None
    uncertainty: float | None
    bias_before: float | None
    bias_after: float | None
    others: dict[str, list[float]]
    moved: dict[str, float]
    groups_worse: float | None
    skipped: dict[str, int]
    headline: str
    fix: str
    cost: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        parts = [("Fix:  ", self.fix), ("Cost: ", self.cost), *(("Note: ", note) for note in self.notes)]
        lines = [
            textwrap.fill(text, WIDTH, initial_indent=tag, subsequent_indent=" " * 6)
            for tag, text in parts
            if text
        ]
        return "\n".join([self.headline, *lines])
