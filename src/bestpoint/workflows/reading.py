"""What the jobs on actuals and forecasts share: reading them, and the record of what was read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from bestpoint.files.dataset import Dataset
from bestpoint.metrics.levels import PERIODS, Level, LevelsLike, read_levels

Record = dict[str, Any]
Setting = str | Sequence[str] | float | None
# Entered around each stage of a job, with what it does and whether the table is very large.
Progress = Callable[[str, bool], AbstractContextManager[None]]


def unseen(doing: str, is_long: bool) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Reading:
    """A `dataset`, and the names of the columns that a job `used` as "groups", "time" and "issued"."""

    dataset: Dataset
    used: Mapping[str, Any]

    def to_dict(self) -> Record:
        """What was read, with the counts of the rows that lack a number."""
        dataset = self.dataset
        read = {"from": dataset.name, **self.used}
        return {"actual": dataset.actual, "pred": dataset.pred, "read": read, "blank": dataset.blanks()}


def label_columns(labels: Sequence[str], judged_at: LevelsLike | None) -> Record:
    """The settings to read `labels` and the levels' columns. One such as "quarter" may be the calendar's."""
    levels: Sequence[Level] = read_levels(judged_at) if judged_at else ()
    names = [name for level in levels for name in level.needed_columns(level.names)]
    optional = [name for name in names if name.lower() in PERIODS]
    return {
        "labels": [*labels, *(name for name in names if name not in optional)],
        "optional_labels": optional,
    }
