"""How much of the loss the worst rows own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bestpoint.evaluation.scores import row_losses
from bestpoint.evaluation.slices import group_columns
from bestpoint.observations import Observations

LISTED = 10
FIGURES = ("row", "actual", "prediction", "share_of_loss")


@dataclass(frozen=True)
class Worst:
    """The columns of two tables. Both are empty where there is no loss, or some is below zero."""

    rows: dict[str, Any]
    shares: dict[str, Any]


def find_worst(rows: Observations) -> Worst:
    """Shares of the total weighted loss, over the rows whose prediction the metric accepts."""
    losses = row_losses(rows, rows.p)
    losses[losses == np.inf] = 0
    losses *= rows.w
    total, count = losses.sum(), len(losses)
    has_shares = total > 0 and losses.min() >= -1e-9 * total
    listed = min(LISTED, count) if has_shares else 0
    top = losses.argpartition(count - max(listed, 1))[count - listed :]
    top = top[np.lexsort((top, -losses[top]))]
    positions = top if rows.positions is None else rows.positions[top]
    worst: dict[str, Any] = dict(
        zip(FIGURES, (positions, rows.y[top], rows.p[top], losses[top] / total), strict=True)
    )
    worst |= group_columns(rows, top, (*FIGURES, "time") if rows.time else FIGURES)
    if rows.time:
        worst["time"] = rows.time_labels(top) if listed else []

    counts = [1, *sorted(k for k in {LISTED, count // 100, count // 10} if LISTED <= k < count)] * bool(
        listed
    )
    if counts:
        losses.partition([count - k for k in counts])
    shares = {
        "rows": np.array(counts, dtype=np.intp),
        "share_of_rows": np.array(counts) / count,
        "share_of_loss": np.array([losses[-k:].sum() / total for k in counts]),
    }
    return Worst(worst, shares)
