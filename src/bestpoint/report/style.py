"""What all plots share: colours, scales, and labels that stay literal text."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.evaluation.words.layout import shortened
from bestpoint.inputs import Floats
from bestpoint.wording import text_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours stay apart under colour blindness; the dashes do in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9")
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2.5, 1)), (0, (5, 1, 1, 1, 1, 1)))
GREY, INK = "#9a9a9a", "#222222"
SIZE = (7.6, 4.4)
LETTERS_PER_INCH, MOST_PERIOD_LABELS = 12, 12
SKEWED = 30  # the ratio of the largest values to the smallest from which a log scale reads better
JAPANESE_FONTS = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic")


def axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e8e8e8", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def stroke(position: int, width: float = 2) -> dict[str, Any]:
    return {
        "color": COLOURS[position % len(COLOURS)],
        "linestyle": DASHES[position % len(DASHES)],
        "linewidth": width,
    }


def literal(texts: Iterable[Any]) -> None:
    """Show names as they are: no mathematics between dollar signs, and Japanese in a font that has it."""
    for text in texts:
        text.set_parse_math(False)
        if not text.get_text().isascii():
            text.set_fontfamily([*text.get_fontfamily(), *_japanese_fonts()])


@cache
def _japanese_fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    return [name for name in JAPANESE_FONTS if name in fontManager.get_font_names()]


def label(ax: "Axes", x: str, y: str, entries: Sequence[tuple[Any, str]] = ()) -> None:
    """Name the axes, and list `entries` above the plot, where they hide nothing."""
    literal([ax.set_xlabel(shortened(x, 70)), ax.set_ylabel(shortened(y, 50))])
    if entries:
        names = [shortened(name) for _, name in entries]
        legend = ax.legend(
            [handle for handle, _ in entries],
            ["-"] * len(names),  # Matplotlib hides a name that begins with an underscore
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=min(len(names), max(_width_in_letters(ax) // (max(map(text_width, names)) + 6), 1)),
            frameon=False,
            fontsize=9,
            handlelength=2.6,
            columnspacing=1.2,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
        literal(legend.get_texts())


def set_period_ticks(ax: "Axes", periods: Sequence[str]) -> None:
    """Label as many of the periods, which stand at 0, 1, 2 and so on, as there is room for."""
    names = [shortened(period, 28) for period in periods]
    room = int(0.75 * _width_in_letters(ax)) // (max(map(text_width, names)) + 2)
    every = -(-len(names) // max(min(room, MOST_PERIOD_LABELS), 1))
    ax.set_xticks(np.arange(len(names))[::every], names[::every])
    literal(ax.get_xticklabels())


def _width_in_letters(ax: "Axes") -> int:
    """The width of the plot with its margins."""
    place = ax.get_subplotspec()
    share = len(place.colspan) / place.get_gridspec().ncols if place else ax.get_position().width
    return int(LETTERS_PER_INCH * share * ax.figure.bbox.width / ax.figure.dpi)


def is_skewed(values: Floats) -> bool:
    """Whether a linear scale would crowd most of the values into a corner."""
    if not len(values) or values.min() < 0 or not (positive := values[values > 0]).size:
        return False
    low, middle, high = np.quantile(positive, [0.005, 0.5, 0.995])
    return bool(high > SKEWED * low and high > 6 * middle)


def set_log_scale(ax: "Axes", side: str, values: Floats) -> None:
    """It is linear near zero if some of the values are zero or less."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    axis, positive = getattr(ax, f"{side}axis"), values[values > 0]
    if not len(positive):
        return
    if len(positive) == len(values):
        getattr(ax, f"set_{side}scale")("log")
        if (spread := values.max() / values.min()) < 300:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if spread > 10 else (1, 1.5, 2, 3, 5, 7)))
    else:
        edge = 10 ** np.ceil(np.log10(np.quantile(positive, 0.02)))
        getattr(ax, f"set_{side}scale")("symlog", linthresh=edge, linscale=0.5)
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short_number(value)))
    axis.set_minor_formatter(NullFormatter())


def _short_number(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e10:
            return f"{value / size:,g}{suffix}"
    return f"{value:,.7g}" if abs(value) < 1e4 else f"{value:g}"
