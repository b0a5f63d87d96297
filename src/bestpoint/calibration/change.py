"""Measure what a calibrator's formula does to the rows that it was given."""

from dataclasses import dataclass, replace

import numpy as np

from bestpoint.calibration.basis import SAMPLE_ROWS
from bestpoint.calibration.columns import variables_of
from bestpoint.calibration.evaluating import evaluate
from bestpoint.calibration.figures import bias, other_scores
from bestpoint.calibration.pipeline import Calibration
from bestpoint.formula import Program
from bestpoint.formula.tree import variables
from bestpoint.inputs import Floats
from bestpoint.observations import Observations, sample_indices

SHOWN_ROWS, TOTALLED_ROWS = 1000, 250_000
SKEWED = np.exp(np.linspace(-1, 1, 41))  # a sample on which the usual statistics differ


@dataclass(frozen=True)
class Change:
    """The change to new rows like those given, skipped zeros among them.

    Attributes
    ----------
    sizes : list of float
        The 5%, 50% and 95% quantiles of the factor or, if it `adds`, of the offset.
    unmovable, raised_to : float
        The share of predictions that are zero or less, which no factor moves, and what they become.
    biases : tuple or None
        The total's bias before and after, where the tested rows alone would not tell it.
    others : dict
        Other metrics' scores before and after, where the tested rows lack zeros that those would count.
    predicts, rewarded : str
        "mean" or "median", if the model plainly predicts that; and "below" or "above", for the optimum.
    """

    adds: bool
    sizes: list[float]
    unmovable: float
    raised_to: float
    biases: tuple[float | None, float | None] | None
    others: dict[str, list[float]]
    predicts: str
    rewarded: str
    by_group: bool
    by_features: bool


@np.errstate(all="ignore")
def measure_change(found: Calibration) -> Change:
    objective, fitted = found.objective, found.rows
    rows = objective.every_row or fitted
    skips_zeros = fitted.y.all() and not rows.y.all()
    needs_totals = objective.max_bias is not None or skips_zeros
    rows = rows[sample_indices(len(rows), TOTALLED_ROWS if needs_totals else SHOWN_ROWS)]
    values = variables_of(rows, timed=False) | ({} if needs_totals else _next_origin(found, rows))
    before, after = (evaluate(Program(x), values) for x in (found.given, found.formula))
    movable = before > 0
    adds = not (found.basis.scale.multiplies and movable.any()) or objective.method == "shift"
    is_plain = (
        found.chain.strength
        and objective.max_bias is None
        and not objective.levels
        and objective.multiple is None
    )
    used = {name.split(":", 1)[-1] for name in variables(found.formula) if ":" in name}
    return Change(
        adds,
        np.quantile(after - before if adds else after[movable] / before[movable], [0.05, 0.5, 0.95]).tolist(),
        0.0 if adds else rows.mean(~movable),
        0.0 if movable.all() else float(np.median(after[~movable])),
        (bias(rows, before), bias(rows, after)) if needs_totals else None,
        other_scores(replace(rows, metric=fitted.metric, predictions={"p": before}), after)
        if skips_zeros
        else {},
        *(_statistic(found) if is_plain and len(rows.predictions) == 1 and len(found.tested) else ("", "")),
        by_group=not used.isdisjoint(rows.groups),
        by_features=not used.isdisjoint(rows.features),
    )


def _next_origin(found: Calibration, rows: Observations) -> dict[str, Floats]:
    """For series, the clocks of rows like these that are issued at the last time that has an actual."""
    clock, time = found.basis.clock, found.rows.time
    if not (clock and clock.is_series and time and rows.time):
        return {}
    last = np.full(len(rows), time.values.max())
    return {
        "issued": last,
        "time": last + (rows.time.values - rows.issued.values if rows.issued else clock.period),
    }


def _statistic(found: Calibration) -> tuple[str, str]:
    tested = found.tested[sample_indices(len(found.tested), SAMPLE_ROWS)]
    rows, before, after = found.rows[tested], found.values["before"][tested], found.values["after"][tested]
    effective = rows.w.sum() ** 2 / (rows.w @ rows.w)
    now, wanted = (rows.mean(rows.y < c) + rows.mean(rows.y == c) / 2 for c in (before, after))
    weighted = rows.metric.as_weighted()
    if effective < 30 or abs(now - wanted) < 0.02 or weighted is None:
        return "", ""
    noise, excess = 1 / np.sqrt(effective), bias(rows, before)
    is_mean = excess is not None and abs(excess) < max(0.015, noise / 2)
    name, value = ("median", 1.0) if abs(now - 0.5) < max(0.015, noise) else ("mean", SKEWED.mean())
    best = weighted[0].optimum(SKEWED) / value
    if (name == "mean" and not is_mean) or abs(best - 1) < 0.01 or (best < 1) != (wanted < now):
        return "", ""
    return name, "below" if best < 1 else "above"
