"""What a backtest found, as numbers and in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bestpoint.calibration import Calibrator
from bestpoint.inputs import Floats
from bestpoint.inputs.types import JsonObject
from bestpoint.metrics import Metric
from bestpoint.wording import aligned, counted

CALIBRATED = "calibrated optimum"
ORDER = ("mean", "median", "optimum", CALIBRATED)
FEWEST_OUTCOMES = 20  # on fewer, luck would choose the winner


class Period(NamedTuple):
    """One period of a backtest.

    Attributes
    ----------
    start : str or None
        When its first forecast was made, as that time was written. None where rows were shuffled.
    rows : int
        How many outcomes it holds.
    pick : str
        The point that had done best on the outcomes known before it.
    scores : mapping of str to float
        Each candidate's score in it.
    """

    start: str | None
    rows: int
    pick: str
    scores: Mapping[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` found. Print it for a summary.

    Attributes
    ----------
    metric : Metric
    winner : str
        "mean", "median", "optimum" or "calibrated optimum": the pick over all periods.
    points : ndarray
        The winner's point for every forecast, also those with no outcome yet.
    score : float
        The score of `replayed`. No row in it was used to fit or to choose.
    scores : mapping of str to float
        Each candidate's score on the same rows. They chose the winner, so they flatter it a little.
    replayed : ndarray
        The points that each period's pick gave; NaN for a forecast that was not scored.
    periods : sequence of Period
    calibrator : Calibrator or None
        What turns optima into `points`, if the calibrated optimum won.
    skipped : mapping of str to int
        How many forecasts were not scored, for each reason.

    Examples
    --------
    >>> import bestpoint as bp
    >>> found = bp.backtest([[1, 1, 10]] * 40, [1.0, 1.2] * 20, "rmse", axis=1)
    >>> found.to_dict()["winner"]
    'median'
    """

    metric: Metric
    winner: str
    points: Floats
    score: float
    scores: Mapping[str, float]
    replayed: Floats
    periods: Sequence[Period]
    calibrator: Calibrator | None
    skipped: Mapping[str, int]

    @property
    def rows(self) -> int:
        """How many forecasts were scored."""
        return sum(period.rows for period in self.periods)

    def to_dict(self) -> JsonObject:
        """The scores and picks as plain data, for JSON.

        Returns
        -------
        dict
        """
        fields = {name: getattr(self, name) for name in ("winner", "score", "scores", "rows", "skipped")}
        return {
            "metric": self.metric.spec,
            **fields,
            "periods": [period._asdict() for period in self.periods],
        }

    def __repr__(self) -> str:
        return f"<Backtest: the {self.winner} won on {counted(self.rows, 'outcome')}>"

    def __str__(self) -> str:
        timed = self.periods[0].start is not None
        part, label = "period" if timed else "part", self.metric.label
        order = "forward in time" if timed else "in shuffled order"
        columns = {label: self.scores} | ({"last period": self.periods[-1].scores} if timed else {})
        rows = [
            [name, *(self._shown(scores[name]) for scores in columns.values())]
            for name in ORDER
            if name in self.scores
        ]
        lines = [
            f"Backtest on {counted(self.rows, 'outcome')}, in {counted(len(self.periods), part)} {order}:",
            aligned(["point", *columns], rows),
            self._choice(),
            f"On rows not used to fit or to choose, picking the best so far scored {label} "
            f"{self._shown(self.score)}; the median scored {self._shown(self.scores['median'])}.",
        ]
        if self.skipped:
            reasons = ", ".join(f"{count:,} ({reason})" for reason, count in self.skipped.items())
            lines.append(f"Forecasts not scored: {reasons}.")
        return "\n".join(lines)

    def _choice(self) -> str:
        if self.rows < FEWEST_OUTCOMES:
            return f"Using the optimum: it takes {FEWEST_OUTCOMES} outcomes to choose another point."
        if self._shown(self.scores[self.winner]) == self._shown(min(self.scores.values())):
            return f"Using the {self.winner}, which scored best."
        return f"Using the {self.winner}: what scored better did not clearly beat the optimum."

    def _shown(self, score: float) -> str:
        return self.metric.format(score) if math.isfinite(score) else "undefined"
