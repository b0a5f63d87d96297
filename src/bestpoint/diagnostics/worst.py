"""How much of the loss the worst rows own."""

from typing import Any

import numpy as np

from bestpoint.diagnostics.rows import Rows, spelled

LISTED = 10


class Worst:
    """Shares of the total weighted loss, over the rows whose prediction the metric accepts."""

    def __init__(self, rows: Rows) -> None:
        losses = rows.losses(rows.p)
        losses[losses == np.inf] = 0
        if rows.w is not None:
            losses *= rows.w
        total, count = losses.sum(), len(losses)
        self.note = ""
        if not total > 0 or losses.min() < -1e-9 * total:
            self.note = (
                "There is no loss to share out." if not losses.any() else "Losses below zero have no shares."
            )
        sizes = {LISTED, count // 100, count // 10}
        counts = [] if self.note else [1, *sorted(k for k in sizes if LISTED <= k < count)]
        listed = 0 if self.note else min(LISTED, count)
        top = losses.argpartition(count - max(listed, 1))[count - listed :]
        top = top[np.lexsort((top, -losses[top]))]
        self.rows: dict[str, Any] = {
            "row": top if rows.positions is None else rows.positions[top],
            "actual": rows.y[top],
            "prediction": rows.p[top],
            "share_of_loss": losses[top] / total,
        }
        named = {**rows.groups, **({} if rows.stamps is None else {"time": rows.stamps})}
        for name, column in named.items():
            self.rows[name + "_" * (name in self.rows)] = spelled(column, top) if listed else []
        if counts:
            losses.partition([count - k for k in counts])
        self.shares: dict[str, Any] = {
            "rows": np.array(counts, dtype=np.intp),
            "share_of_rows": np.array(counts) / count,
            "share_of_loss": np.array([losses[-k:].sum() / total for k in counts]),
        }
