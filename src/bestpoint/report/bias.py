"""Bias by size, group or time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.diagnostics import Diagnosis
from bestpoint.diagnostics.diagnosis_words import most_biased
from bestpoint.diagnostics.layout import shortened
from bestpoint.diagnostics.phrases import signed
from bestpoint.errors import InputError
from bestpoint.report.style import COLOURS, INK, axes, label, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from polars import DataFrame

TIME_LABELS = 7
ROOM = 3  # intervals are cut off at this multiple of the largest bias


def plot_bias(report: Diagnosis, by: str = "size", *, ax: "Axes | None" = None) -> "Axes":
    """Bias with 95% intervals. `by` is "size", "time", "group", or the name of one column of groups."""
    groups = list(report.data.groups)
    if by == "size":
        return draw_bias(report, report.bias_by_size, "prediction", ax)
    if by == "time" and report.bias_by_time is not None:
        return draw_bias(report, report.bias_by_time, "time", ax, across=True)
    if by in groups or (by == "group" and groups):
        return draw_group_bias(report, by if by in groups else groups[0], ax)
    known = ["size", *["time"] * (report.data.periods is not None), *groups]
    raise InputError(f"by must be one of {known}, not {by!r}. Pass groups= or time= to diagnose for more.")


def draw_group_bias(report: Diagnosis, column: str, ax: "Axes | None") -> "Axes":
    assert report.bias_by_group is not None
    table = report.bias_by_group.filter(by=column)
    shown = most_biased(table, report.data.relative)
    name = column if shown is table else f"{shortened(column, 20)}: {len(shown)} of {len(table):,}"
    return draw_bias(report, shown, name, ax)


def draw_bias(
    report: Diagnosis, table: "DataFrame", name: str, ax: "Axes | None", *, across: bool = False
) -> "Axes":
    """Slices run down the plot, where their names have room, or `across` it."""
    from matplotlib.ticker import FuncFormatter

    ax, relative, places = axes(ax), report.data.relative, np.arange(len(table))
    series = {
        "bias": f"against the best for {report.metric.label}",
        "total_bias": f"against the actual {'total' if relative else 'mean'}",
    }
    values = table.select(list(series)).to_numpy()
    limit = ROOM * np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    entries: list[tuple[Any, str]] = []
    for position, (stem, words) in enumerate(series.items()):
        value, low, high = (table[stem + end].to_numpy() for end in ("", "_low", "_high"))
        at, colour = places + 0.24 * position - 0.12, COLOURS[position]
        (ax.vlines if across else ax.hlines)(
            at, low.clip(-limit, limit), high.clip(-limit, limit), color=colour
        )
        points = (at, value) if across else (value, at)
        (line,) = ax.plot(*points, "os"[position] + "-" * across, color=colour, markersize=5, linewidth=1)
        entries.append((line, words))
    (ax.axhline if across else ax.axvline)(0, color=INK, linewidth=1)
    slices, biases = (ax.xaxis, ax.yaxis) if across else (ax.yaxis, ax.xaxis)
    names = [shortened(text.partition(" to ")[0] if across else text, 28) for text in table["slice"]]
    every = -(-len(names) // min(TIME_LABELS, 70 // (max(map(len, names)) + 2))) if across else 1
    slices.set_ticks(places[::every], names[::every])
    literal(slices.get_ticklabels())
    if relative:
        biases.set_major_formatter(FuncFormatter(lambda value, _: signed(value, True).replace(".0%", "%")))
    if not across:
        ax.set_ylim(len(table) - 0.5, -0.5)
    titles = (name, "bias (plus is too high)")
    label(ax, titles[not across], titles[across], entries)
    return ax
