"""What a calibrator gains, does and costs."""

import textwrap
from dataclasses import asdict, dataclass, field
from typing import Any

from bestpoint.inputs.types import JsonObject

WIDTH = 110


@dataclass(frozen=True)
class Summary:
    """The figures of a calibration, and the sentences made from them. Print it to read it.

    Scores are measured on `rows` rows that were used neither to fit nor to choose. They are None if there
    are no such rows.

    Attributes
    ----------
    metric, method : str
    changed : bool
        Whether the predictions are changed. With several, whether they reliably beat the best single one.
    before, after, gain : float or None
        With several predictions, `before` is the score of the best single one.
    uncertainty : float or None
        One standard error of `gain`.
    bias_before, bias_after : float or None
        The predicted total over the actual total, less 1.
    others : dict
        Other metrics' scores before and after.
    moved : dict
        The groups whose totals change most, with that change.
    groups_worse : float or None
        The share of groups whose score got worse.
    skipped : dict
        How many rows were left out, for each reason.
    strength : float
        The share of the tested change that is made. It is below 1 where the evidence is moderate.
    declined : list of float
        Where `auto` makes no change, the gain of the one that it tested, and its standard error.
    whole_gain : float or None
        What the tested change would have gained on the same rows, had all of it been made all along.
    ahead : dict
        With `ahead`, the leads "from" and "to", and the scores "before" and "after" at those leads.
    steps : dict
        What each step adds to the gain.
    periods : list of dict
        With time, "from", "to", "rows", "before" and "after" for stretches of the periods tested.
    weights : dict
        With several predictions, each one's weight in the blend.
    baseline : str
        The name of the best single prediction.
    rivals : dict
        With several predictions, the scores of the "best single" one, their "average" and their "median".
    levels : dict
        With `judged_at`, each level's score before and after.
    coverage : dict
        How often the "50%", "80%", "90%" and "98%" intervals of `quantiles` held the actual.
    left_out : list of int
        The positions of rows that own most of the loss, and are therefore not in the fit or the scores.
    headline, fix, reason, cost, notes, table
        The text.

    Examples
    --------
    >>> import bestpoint as bp
    >>> summary = bp.calibrate([2, 4, 6, 8], [1, 2, 3, 4], "mae", method="scale").summary
    >>> summary.before, summary.after
    (2.5, 0.0)
    >>> summary.to_dict()["gain"]
    2.5
    """

    metric: str
    method: str
    changed: bool
    rows: int
    before: float | None = None
    after: float | None = None
    gain: float | None = None
    uncertainty: float | None = None
    bias_before: float | None = None
    bias_after: float | None = None
    others: dict[str, list[float]] = field(default_factory=dict)
    moved: dict[str, float] = field(default_factory=dict)
    groups_worse: float | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    strength: float = 1.0
    declined: list[float] = field(default_factory=list)
    whole_gain: float | None = None
    ahead: dict[str, float] = field(default_factory=dict)
    steps: dict[str, float] = field(default_factory=dict)
    periods: list[dict[str, Any]] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    baseline: str = ""
    rivals: dict[str, float] = field(default_factory=dict)
    levels: dict[str, list[float]] = field(default_factory=dict)
    coverage: dict[str, float] = field(default_factory=dict)
    left_out: list[int] = field(default_factory=list)
    headline: str = ""
    fix: str = ""
    reason: str = ""
    cost: str = ""
    notes: list[str] = field(default_factory=list)
    table: str = ""

    def to_dict(self) -> JsonObject:
        """The attributes as plain data, ready for JSON.

        Returns
        -------
        dict
        """
        return asdict(self)

    def __str__(self) -> str:
        parts = [("Fix:  ", f"{self.fix} {self.reason}".strip()), ("Cost: ", self.cost)]
        lines = [
            textwrap.fill(text, WIDTH, initial_indent=tag, subsequent_indent=" " * 6)
            for tag, text in [*parts, *(("Note: ", note) for note in self.notes)]
            if text
        ]
        return "\n".join([self.headline, *lines, *(["", self.table] if self.table else [])])
