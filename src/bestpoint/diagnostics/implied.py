"""Which statistic of the actuals a model predicts, on average over its rows."""

import math
from dataclasses import dataclass

import numpy as np

from bestpoint.diagnostics.corrections import has_slope
from bestpoint.diagnostics.margins import UNKNOWN, Estimate, Margins, Z
from bestpoint.diagnostics.references import usual_metrics
from bestpoint.diagnostics.rows import Rows
from bestpoint.formula import Program
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.metrics import Metric
from bestpoint.metrics.functionals import Tilted
from bestpoint.metrics.roots import find_roots
from bestpoint.parallel import blocks

NEGLIGIBLE_LEAN = 0.02  # the 0.49 quantile is the median for any purpose, however many rows tell them apart


@dataclass(frozen=True)
class Implied:
    quantile: Estimate
    expectile: Estimate
    beta: Estimate
    tied: float  # the share of rows predicted exactly
    suits: list[Metric]  # the closest first
    between: list[Metric]  # the nearest that reward lower and higher predictions, where there are any
    on_target: bool | None  # whether they suit the user's own metric; None if it has no slope to tell by
    notes: list[str]


def implied(rows: Rows) -> Implied:
    margins = Margins(rows)
    quantile, tied = _quantile_level(rows, margins), float(margins.mean(rows.y == rows.p)[0])
    errors = rows.p - rows.y
    share, margin = _share(margins, np.maximum(errors, 0), np.abs(errors, out=errors))
    del errors
    expectile = Estimate.between(share, *np.clip([share - margin, share + margin], 0, 1))
    positive = rows.take(rows.p > 0) if rows.y.min() > 0 < rows.p.max() else None
    positive_margins = margins if positive is None or positive is rows else Margins(positive)
    beta = UNKNOWN if positive is None else _beta(positive, positive_margins)
    notes = []
    if positive is None:
        notes.append("There is no beta, which needs positive actuals and predictions.")
    elif math.isnan(beta):
        notes.append("There is no beta, which needs errors on both sides.")
    elif left_out := len(rows) - len(positive):
        notes.append(f"Beta leaves out the predictions at or below zero ({left_out:,}).")

    def lean(metric: Metric) -> tuple[float, bool]:
        if not (isinstance(metric.functional, Tilted) and metric.functional.beta):
            return _lean(rows, margins, metric, as_ratios=False)
        return _lean(positive or rows, positive_margins, metric, as_ratios=positive is not None)

    leans = {other: lean(other) for other in usual_metrics(rows.y)}
    nearest = sorted(leans, key=lambda other: abs(leans[other][0]))
    suits = [other for other in nearest if leans[other][1]]
    between = [other for side in (1, -1) for other in [m for m in nearest if side * leans[m][0] > 0][:1]]
    on_target = (leans.get(rows.metric) or lean(rows.metric))[1] if has_slope(rows) else None
    return Implied(quantile, expectile, beta, tied, suits, between, on_target, notes)


def _quantile_level(rows: Rows, margins: Margins) -> Estimate:
    """The share at or below the prediction. With ties, the interval reaches down to the share below it."""
    independent = len(rows) if rows.w is None else rows.w.sum() ** 2 / np.square(rows.w).sum()

    def wilson(hits: Mask, side: int) -> tuple[float, float]:
        share, margin = (min(float(part[0]), 1.0) for part in margins.measure(hits)[:2])
        n = independent
        if margins.clustered and margin > 0 and share < 1:
            n = min(n, share * (1 - share) * (Z / margin) ** 2)
        reach = Z * math.sqrt(share * (1 - share) / n + (Z / (2 * n)) ** 2)
        return share, min(max((share + Z**2 / (2 * n) + side * reach) / (1 + Z**2 / n), 0), 1)

    share, high = wilson(rows.y <= rows.p, 1)
    return Estimate.between(share, wilson(rows.y < rows.p, -1)[1], high)


@np.errstate(all="ignore")
def _share(margins: Margins, part: Floats, whole: Floats) -> tuple[float, float]:
    """The ratio of two means, and its margin."""
    total = margins.mean(whole)[0]
    share = margins.mean(part)[0] / total
    return float(share), float(margins.margin(part - share * whole)[0] / total)


@np.errstate(all="ignore")
def _beta(rows: Rows, margins: Margins) -> Estimate:
    """The power of y / c that balances the rows above the prediction with those below it."""
    logs = np.log(rows.y / rows.p)
    ends = np.array([logs.argmin(), logs.argmax()])
    if not logs[ends[0]] < 0 < logs[ends[1]]:
        return UNKNOWN

    def imbalance(beta: Floats, _: object) -> Floats:
        above = below = 0.0
        for block in blocks(len(logs)):
            terms = np.exp(beta[0] * logs[block]) * (1 if rows.w is None else rows.w[block])
            above += np.einsum("i,i", terms, logs[block] > 0)
            below += np.einsum("i,i", terms, logs[block] < 0)
        return np.log([above / below])

    # At these powers the most extreme row of one side outweighs the whole other side.
    outweigh = 1 + np.log(len(logs) if rows.w is None else rows.w.sum() / rows.w[ends])
    low, high = outweigh / logs[ends]
    beta = find_roots(imbalance, np.array([low]), np.array([high]), tolerance=1e-9)[0]
    terms = np.sign(logs) * np.exp(beta * logs)
    margin = margins.margin(terms)[0] / margins.mean(terms * logs)[0]
    return Estimate.between(beta, beta - margin, beta + margin)


@np.errstate(all="ignore")
def _lean(rows: Rows, margins: Margins, metric: Metric, *, as_ratios: bool) -> tuple[float, bool]:
    """The lean under a metric, from -1 (all too low) to 1 (all too high); and whether it could be none.

    Weighing by (y / c) ** beta and not y ** beta keeps the rows of one size from deciding alone.
    """
    identify = Program(metric.functional.identification(metric.loss))

    def pull(chosen: slice | Ints, *, just_below: bool = False) -> Floats:
        y, c = (rows.y[chosen] / rows.p[chosen], 1.0) if as_ratios else (rows.y[chosen], rows.p[chosen])
        return identify(y=y, c=np.nextafter(c, -np.inf) if just_below else c)  # type: ignore[no-any-return]

    pulls, tied = np.empty(len(rows)), np.flatnonzero(rows.y == rows.p)
    for block in blocks(len(rows)):
        pulls[block] = pull(block)
    sizes = abs(pulls)
    highest, margin = _share(margins, pulls, sizes)
    lowest = highest
    if len(tied):  # an exact hit may count for either side
        pulls[tied] = pull(tied, just_below=True)
        lowest = _share(margins, pulls, sizes)[0]
    lean = float(np.nan_to_num(np.clip(0, lowest, highest), nan=1)) if sizes.any() else 0.0
    return lean, abs(lean) <= NEGLIGIBLE_LEAN or abs(lean) <= margin
