"""The points that are best when sums are judged too."""

from itertools import product

import numpy as np

from bestpoint.calibration.judge import Judge
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.terms import Refit, values_of
from bestpoint.calibration.totals import MEAN
from bestpoint.formula import Expr
from bestpoint.metrics.loss import P

ROUNDS = 6


def best_for_sums(replay: Replay, point: Expr, mean: Expr) -> Expr:
    """A mix of each row's best point and its mean, with one more step for all rows.

    The noise of rows cancels in a sum, whose best prediction is therefore near the sum of their means.
    """
    scale = replay.scale

    def learn(refit: Refit) -> Expr:
        rows = refit.train[replay.is_original[refit.train]]
        points, means = values_of([point, mean], rows, refit)
        parts = [
            (x, x.total(points), x.total(means - points), x.total(np.ones(len(rows))))
            for x in Judge(replay.given, replay.objective, replay.source[rows]).levels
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
        return scale.stepped(P + best[0] * (MEAN - P), best[1])

    return replay.refitted(replay.for_each_refit(learn), {"p": point, "mean": mean}, P)
