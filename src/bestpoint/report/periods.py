"""Actual, forecast and calibrated totals over time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.evaluation import Diagnosis
from bestpoint.evaluation.words.translations import phrases_in
from bestpoint.inputs.types import Language
from bestpoint.report.style import COLOURS, INK, axes, label, set_period_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_MARKERS = 40


def plot_periods(report: Diagnosis, *, lang: Language = "en", ax: "Axes | None" = None) -> "Axes":
    """The actual, forecast and calibrated total of each period.

    Parameters
    ----------
    report : Diagnosis
        One that was given `time`. The calibrated line is drawn if calibration changes the forecasts.
    lang : {"en", "ja"}
        The language of the labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bestpoint as bp
    >>> ax = plot_periods(bp.diagnose([4, 6], [5, 5], "mae", time=["Jan 2026", "Feb 2026"]))
    >>> [text.get_text() for text in ax.get_xticklabels()]
    ['Jan 2026', 'Feb 2026']
    """
    from matplotlib.ticker import FuncFormatter

    table, phrases = report.by_period, phrases_in(lang)
    if table is None:
        raise InputError("There are no periods to plot. Pass time= to diagnose.")
    strokes: dict[str, dict[str, Any]] = {
        "actual": {"color": INK, "linewidth": 2},
        "forecast": {"color": COLOURS[1], "linestyle": (0, (4, 1.5))},
    }
    if report.calibration.has_change:
        strokes["calibrated"] = {"color": COLOURS[0], "linewidth": 2}
    ax, marker = axes(ax), "o" * (len(table) <= MOST_MARKERS)
    entries = [
        (
            ax.plot(np.arange(len(table)), table[name], marker=marker, markersize=3.5, **stroke)[0],
            phrases[name],
        )
        for name, stroke in strokes.items()
    ]
    set_period_ticks(ax, table["period"].to_list())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}"))
    label(ax, "", phrases["total axis"], entries)
    return ax
