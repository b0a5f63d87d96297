"""Plots of loss: against a constant prediction, and against the threshold of a decision."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.evaluation import Comparison, Diagnosis
from bestpoint.evaluation.scores import is_outside, usual_metrics
from bestpoint.evaluation.words.layout import shortened
from bestpoint.inputs import Domain, Floats, Policy, checked
from bestpoint.inputs.types import RaiseOrSkip, Values
from bestpoint.metrics import Metric, MetricLike, Sample, metric
from bestpoint.observations import sample_indices
from bestpoint.report.style import COLOURS, GREY, axes, is_skewed, label, set_log_scale, stroke
from bestpoint.wording import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROWS_FOR_CURVE = 100_000
POINTS = 160
HIGHEST = 2.0  # times the least loss


def plot_losses(
    values: Values,
    metrics: Sequence[MetricLike] | None = None,
    *,
    sample_weight: Values | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    ax: "Axes | None" = None,
) -> "Axes":
    """Each metric's score on a sample against the one number predicted, with its optimum marked.

    Parameters
    ----------
    values : array-like
        The sample.
    metrics : list of str or Metric, optional
        By default RMSE and MAE, and for positive values RMSPE, MAPE and MRE too.
    sample_weight, zeros, missing
        As in `bestpoint.score`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> [text.get_text() for text in plot_losses([1, 2, 9], ["mse", "mae"]).get_legend().get_texts()]
    ['MSE: 4.00', 'MAE: 2.00']
    """
    chosen = None if metrics is None else list(map(metric, metrics))
    # The values stand on both sides of the gate, and each metric gets the rows that the one before it kept.
    y: Any = values
    w: Any = sample_weight
    for judge in chosen or [metric("mae")]:
        data, domains = {"values": y, "y_pred": y, "sample_weight": w}, (judge.actuals, Domain.REAL)
        weight = None if w is None else "sample_weight"
        y, _, w, *_ = checked("values", "y_pred", weight, domains, judge.label, Policy(zeros, missing), data)
    chosen = chosen or usual_metrics(y)
    optima = [judge.optimum(y, w) for judge in chosen]
    rows = sample_indices(len(y), ROWS_FOR_CURVE)
    few = Sample.whole(y[rows], None if w is None else w[rows])
    ends = np.append(np.quantile(few.y, [0.03, 0.97]), optima)
    skewed = is_skewed(few.y) and ends.min() > 0
    margin = 0.05 * (np.ptp(ends) or abs(ends[0]) or 1)
    grid = (
        np.geomspace(ends.min() / 1.3, ends.max() * 1.3, POINTS)
        if skewed
        else np.linspace(ends.min() - margin, ends.max() + margin, POINTS)
    )
    ax, entries = axes(ax), []
    for position, (judge, best) in enumerate(zip(chosen, optima, strict=True)):
        at = np.union1d(grid[~is_outside(grid, judge.predictions)], [best])
        (line,) = ax.plot(at, _relative_scores(judge, few, at, best), **stroke(position))
        ax.plot(best, 1, "o", color=line.get_color(), markersize=8, markeredgecolor="white", zorder=3)
        entries.append((line, f"{shortened(judge.label, 24)}: {number(best)}"))
    if skewed:
        set_log_scale(ax, "x", grid)
    ax.set_ylim(0.95, HIGHEST)
    label(ax, "prediction", "score, as a multiple of the best", entries)
    return ax


@np.errstate(all="ignore")
def _relative_scores(judge: Metric, sample: Sample, at: Floats, best: float) -> Floats:
    totals = sample.totals(judge.loss.value, at, np.zeros(len(at), dtype=np.intp))
    least = totals[at.searchsorted(best)]
    return (1 + (totals - least) / abs(least)) ** (0.5 if judge.root else 1)  # type: ignore[no-any-return]


def plot_murphy(
    report: Diagnosis | Comparison, thresholds: Values | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Each model's loss at each threshold; the area under a curve is its mean loss.

    Where curves cross, the ranking depends on the metric. Beyond the best six, models are grey.

    Parameters
    ----------
    report : Diagnosis or Comparison
    thresholds : array-like, optional
        Where to evaluate the curves.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bestpoint as bp
    >>> plot_murphy(bp.compare([1, 2], {"a": [1, 4], "b": [2, 2]}, "mae")).get_ylabel()
    'MAE per unit'
    """
    table = report.murphy(thresholds).sort("threshold")
    names = report.ranking if isinstance(report, Comparison) else list(report.forecast.predictions)
    ax, entries = axes(ax), []
    at = table["threshold"].unique().sort().to_numpy()
    skewed = is_skewed(at[at > 0]) and report.observations.y.min() >= 0
    for position, name in enumerate(names):
        curve = table.filter(model=name)
        at, loss = curve["threshold"].to_numpy(), curve["loss"].to_numpy()
        if skewed:  # a log axis stretches the small thresholds, so the heights make up for it
            at, loss = at[at > 0], (loss * at * np.log(10))[at > 0]
        if position < len(COLOURS):
            entries.append((ax.plot(at, loss, **stroke(position, 1.6))[0], name))
        else:
            ax.plot(at, loss, color=GREY, linewidth=0.6, zorder=1)
    if skewed:
        set_log_scale(ax, "x", at)
    ax.set_ylim(bottom=0)
    loss_name = shortened(report.metric.label, 20) + " squared" * report.metric.root
    label(ax, "threshold", f"{loss_name} per {'tenfold step' if skewed else 'unit'}", entries)
    return ax
