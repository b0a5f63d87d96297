"""Actuals against predictions, with the curves that the metrics reward."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.evaluation import Diagnosis
from bestpoint.evaluation.corrections import Curves
from bestpoint.evaluation.scores import is_outside, own_and_usual_metrics, sample_rows
from bestpoint.inputs import Floats, Mask
from bestpoint.metrics import MetricLike, metric
from bestpoint.observations import Observations
from bestpoint.report.style import COLOURS, GREY, INK, axes, is_skewed, label, set_log_scale, stroke

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DOTS = 4000
ROWS_FOR_CURVES, ROWS_PER_POINT = 500_000, 250


def plot_optimal_curves(
    report: Diagnosis,
    metrics: Sequence[MetricLike] | None = None,
    *,
    ratio: bool | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The rows, and for each metric the best prediction at each size of the model's own.

    Parameters
    ----------
    report : Diagnosis
    metrics : list of str or Metric, optional
        By default, the report's own metric and the usual ones.
    ratio : bool, optional
        Whether to divide the heights by the prediction. By default it does so where the curves would merge.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bestpoint as bp
    >>> ax = plot_optimal_curves(bp.diagnose([4, 6, 9], [5, 5, 7], "mae"), ["mae", "rmse"])
    >>> ax.get_legend().get_texts()[1].get_text()
    'best for RMSE'
    """
    chosen = own_and_usual_metrics(report.forecast) if metrics is None else list(map(metric, metrics))
    rows = sample_rows(report.forecast, ROWS_FOR_CURVES)
    for judge in chosen:
        if is_outside(rows.y, judge.actuals).any():
            raise InputError(f"{judge.label} needs actuals that are {judge.actuals}, and some are not.")
    scatter = _Scatter(report, ratio, ax)
    curves = Curves(rows, report.is_relative, int(np.clip(len(rows) // ROWS_PER_POINT, 2, 10)))
    at = np.unique(np.quantile(scatter.predictions, np.linspace(0, 1, 200)))
    entries = []
    for position, judge in enumerate(chosen):
        best = scatter.heights(at, curves.best(judge, at))
        (line,) = scatter.ax.plot(at, best, marker="o" if len(at) == 1 else "", **stroke(position))
        entries.append((line, f"best for {judge.label}"))
    return scatter.finish(entries)


def plot_reliability(report: Diagnosis, *, ratio: bool | None = None, ax: "Axes | None" = None) -> "Axes":
    """The best prediction under the report's metric, with a 95% band.

    Parameters
    ----------
    report : Diagnosis
    ratio : bool, optional
        As in `plot_optimal_curves`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bestpoint as bp
    >>> plot_reliability(bp.diagnose([4, 6, 9], [5, 5, 7], "mae"), ratio=True).get_ylabel()
    'actual / prediction'
    """
    scatter = _Scatter(report, ratio, ax)
    at, *columns = (column.to_numpy() for column in report.reliability)
    best, low, high = (scatter.heights(at, column) for column in columns)
    (line,) = scatter.ax.plot(at, best, marker="o", markersize=3.5, **stroke(0))
    entries: list[tuple[Any, str]] = [(line, f"best for {report.metric.label}")]
    if not np.isnan(low).all():
        low, high = (np.clip(end, *scatter.ax.get_ylim()) for end in (low, high))
        scatter.ax.vlines(at, low, high, color=COLOURS[0], linewidth=1)
        entries.append(
            (scatter.ax.fill_between(at, low, high, color=COLOURS[0], alpha=0.25, lw=0), "95% band")
        )
    return scatter.finish(entries)


class _Scatter:
    """A sample of the rows, on scales that suit them, for curves to be drawn over."""

    def __init__(self, report: Diagnosis, ratio: bool | None, ax: "Axes | None") -> None:
        few = sample_rows(report.forecast, DOTS)
        skewed = report.is_relative and is_skewed(few.y)
        if ratio and not few.p.max() > 0:
            raise InputError("ratio=True divides by the predictions, and none is positive.")
        self.ratio = report.is_relative and _curves_would_merge(few, skewed) if ratio is None else ratio
        few = few[few.p > 0] if self.ratio else few
        self.ax, inner = axes(ax), _is_inner(few.p)
        inner &= self.ratio | _is_inner(few.y)
        self.predictions = few.p[inner]
        heights, crowd = self.heights(few.p, few.y), np.sqrt(max(len(few), 100) / 100)
        dots = self.ax.scatter(
            few.p, heights, s=8 + 16 / crowd, color=GREY, alpha=0.2 + 0.6 / crowd, lw=0, rasterized=crowd > 2
        )
        self.ax.ignore_existing_data_limits = True  # the limits come from the inner rows alone
        self._dots = dots, "rows" if len(few) == report.rows else f"{len(few):,} of the rows"
        both = np.append(few.p, few.y)
        if skewed:
            set_log_scale(self.ax, "x", few.p if self.ratio else both)
        if self.ratio:
            self._fit_ratios(heights)
        elif skewed:
            set_log_scale(self.ax, "y", both)
        self.ax.update_datalim(np.column_stack([few.p, heights])[inner])
        self.ax.autoscale_view()
        self.ax.set_autoscale_on(False)

    @np.errstate(all="ignore")
    def heights(self, predictions: Floats, values: Floats) -> Floats:
        return values / predictions if self.ratio else values

    def finish(self, entries: list[tuple[Any, str]]) -> "Axes":
        scale = self.ax.xaxis.get_transform()
        left, right = scale.transform(np.array(self.ax.get_xlim()))
        at = scale.inverted().transform(np.linspace(left, right, 200))
        (line,) = self.ax.plot(at, self.heights(at, at), color=INK, linewidth=1)
        height = "actual / prediction" if self.ratio else "actual"
        label(self.ax, "prediction", height, [*entries, (line, "as predicted"), self._dots])
        return self.ax

    def _fit_ratios(self, ratios: Floats) -> None:
        """Leave out the wildest hundredth at each end, which would flatten the curves."""
        ends = np.append(np.quantile(ratios, [0.01, 0.99], method="nearest"), [0.99, 1.01])
        low, high = ends.min(), ends.max()
        if 0 < 3 * low < high:
            set_log_scale(self.ax, "y", ends)
            self.ax.set_ylim(low / 1.1, high * 1.1)
        else:
            self.ax.set_ylim(low - (high - low) / 20, high + (high - low) / 20)


def _curves_would_merge(rows: Observations, skewed: bool) -> bool:
    """Whether the rows lie in a band that is narrow beside the range of the predictions."""
    if not rows.y.min() > 0 < rows.p.max():
        return False
    positive = rows[rows.p > 0]
    sizes, ratios = (
        np.ptp(np.log(np.quantile(x, [0.2, 0.8]))) for x in (positive.p, positive.y / positive.p)
    )
    return bool(sizes > (1.3 if skewed else 3) * ratios)


def _is_inner(values: Floats) -> Mask:
    """All but the few farthest out, which would crowd the others into a corner."""
    ordered, outer = np.sort(values), len(values) // 400
    return (ordered[outer] <= values) & (values <= ordered[-1 - outer])  # type: ignore[no-any-return]
