"""Bias by size, group or time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.evaluation import Diagnosis
from bestpoint.evaluation.bias import most_biased
from bestpoint.evaluation.words.layout import shortened
from bestpoint.evaluation.words.phrases import signed
from bestpoint.inputs import Floats
from bestpoint.report.style import COLOURS, INK, axes, label, literal, set_period_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from polars import DataFrame

ROOM = 3  # intervals are cut off at this multiple of the largest bias
WILD = 2.0  # a few biases past 200% are cut off too, since they would flatten all the others


def plot_bias(report: Diagnosis, by: str = "size", *, ax: "Axes | None" = None) -> "Axes":
    """Bias with 95% intervals. An arrowhead marks a bias or an interval that goes on past the edge.

    Parameters
    ----------
    report : Diagnosis
    by : str
        "size", "time", "group", or the name of one column of groups.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bestpoint as bp
    >>> ax = plot_bias(bp.diagnose([4, 6], [5, 5], "mae", groups=["east", "west"]), "group")
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['east', 'west']
    """
    groups = list(report.observations.groups)
    if by == "size":
        return _draw_bias(report, report.bias_by_size, "prediction", ax)
    if by == "time" and report.bias_by_time is not None:
        return _draw_bias(report, report.bias_by_time, "time", ax, across=True)
    if by in groups or (by == "group" and groups):
        return draw_group_bias(report, by if by in groups else groups[0], ax)
    known = ["size", *["time"] * (report.observations.time is not None), *groups]
    raise InputError(f"by must be one of {known}, not {by!r}. Pass groups= or time= to diagnose for more.")


def draw_group_bias(report: Diagnosis, column: str, ax: "Axes | None") -> "Axes":
    assert report.bias_by_group is not None
    table = report.bias_by_group.filter(by=column)
    shown = most_biased(table, report.is_relative)
    name = column if shown is table else f"{shortened(column, 20)}: {len(shown)} of {len(table):,}"
    return _draw_bias(report, shown, name, ax)


def _draw_bias(
    report: Diagnosis, table: "DataFrame", name: str, ax: "Axes | None", *, across: bool = False
) -> "Axes":
    """Slices run down the plot, where their names have room, or `across` it."""
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    ax, places = axes(ax), np.arange(len(table))
    series = {"total_bias": "bias", "bias": f"over best for {shortened(report.metric.label, 16)}"}
    values = table.select(list(series)).to_numpy()
    sizes = np.append(abs(values[np.isfinite(values)]), 0)
    limit = ROOM * sizes.max() or 1
    if report.is_relative:
        limit = min(limit, max(WILD, ROOM * np.quantile(sizes, 0.75)))

    def plot(at: Floats, biases: Floats, style: str, colour: str) -> Any:
        points = (at, biases) if across else (biases, at)
        return ax.plot(*points, style, color=colour, markersize=5, linewidth=1)[0]

    entries = []
    for position, (stem, words) in enumerate(series.items()):
        value, low, high = (table[stem + end].to_numpy() for end in ("", "_low", "_high"))
        at, colour = places + 0.24 * position - 0.12, COLOURS[position]
        (ax.vlines if across else ax.hlines)(
            at, low.clip(-limit, limit), high.clip(-limit, limit), color=colour
        )
        entries.append(
            (
                plot(at, np.where(abs(value) > limit, np.nan, value), "os"[position] + "-" * across, colour),
                words,
            )
        )
        for side, end, arrowhead in zip(
            (-1, 1), (np.fmin(low, value), np.fmax(high, value)), "v^" if across else "<>", strict=True
        ):
            if (is_cut := side * end > limit).any():
                plot(at[is_cut], np.full(is_cut.sum(), side * limit), arrowhead, colour)
    (ax.axhline if across else ax.axvline)(0, color=INK, linewidth=1)
    if across:
        set_period_ticks(ax, table["first"].to_list())
    else:
        ax.set_yticks(places, [shortened(text, 24) for text in table["slice"]])
        literal(ax.get_yticklabels())
        ax.set_ylim(len(table) - 0.5, -0.5)
    axis = ax.yaxis if across else ax.xaxis
    axis.set_major_locator(MaxNLocator(6 if across else 4, steps=[1, 2, 5, 10]))
    if report.is_relative:
        axis.set_major_formatter(FuncFormatter(lambda value, _: signed(value, True).replace(".0%", "%")))
    titles = (name, "plus is too high")
    label(ax, titles[not across], titles[across], entries)
    return ax
