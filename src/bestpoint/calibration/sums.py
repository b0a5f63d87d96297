"""The points that are best when sums are judged too."""

from itertools import product

import numpy as np

from bestpoint.calibration.judge import Judge
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Fit, Replay, Term
from bestpoint.calibration.scale import Scale
from bestpoint.calibration.totals import MEAN
from bestpoint.formula import Expr
from bestpoint.metrics.loss import P

MOST_ROWS = 200_000
ROUNDS = 6


def best_for_sums(replay: Replay, objective: Objective, scale: Scale, point: Term, mean: Term) -> Term:
    """A mix of each row's best point and its mean, with one more step for all rows.

    The noise of rows cancels in a sum, whose best prediction is therefore near the sum of their means.
    """

    def learn(fit: Fit) -> Expr:
        rows = fit.train
        if len(rows) > MOST_ROWS and (periods := replay.validation.periods) is not None:
            rows = rows[periods[rows] >= np.sort(periods[rows])[-MOST_ROWS]]
        points, means = (replay.as_seen_by(fit, term)[rows] for term in (point, mean))
        parts = [
            (x, x.total(points), x.total(means - points), x.total(np.ones(len(rows))))
            for x in Judge(replay, objective, rows).levels
        ]

        def score(choice: tuple[float, float]) -> float:
            way, step = choice
            scores = [
                level.score(scale.stepped(sums + way * gaps, step * (1 if scale.multiplies else counts)))
                for level, sums, gaps, counts in parts
            ]
            return float(np.nan_to_num(np.mean(scores), nan=np.inf))

        best = (0.5, 0.0)
        for width in 0.5 ** np.arange(2, 2 + ROUNDS):
            ways = np.unique(np.clip(best[0] + np.array([0, -width, width]), 0, 1))
            best = min(
                product(ways.tolist(), (best[1] + np.array([0, -width, width]) / 2).tolist()), key=score
            )
        return scale.stepped(P + best[0] * (MEAN - P), best[1])  # type: ignore[no-any-return]

    return replay.term([learn(fit) for fit in replay.fits], {"p": point, "mean": mean})
