"""One HTML page that holds everything it shows, with the verdict first."""

import io
import os
import warnings
from collections.abc import Callable
from functools import partial
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from bestpoint.diagnostics import Comparison, Diagnosis
from bestpoint.diagnostics.layout import as_html, printable
from bestpoint.errors import BestpointError, InputError
from bestpoint.report.bias import draw_group_bias, plot_bias
from bestpoint.report.curves import plot_optimal_curves, plot_reliability
from bestpoint.report.losses import plot_murphy
from bestpoint.report.style import SIZE
from bestpoint.saving import replacing

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator

Picture = tuple[Callable[..., Any], str]  # what draws on `ax`, and the caption
PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body><main>
<h1>{title}</h1>
{sections}
<footer>Made with bestpoint. {label} = {formula}, where y is the actual and c the prediction.</footer>
</main></body>
</html>
"""
# Text stays text, so the browser sets it in its own fonts; and the same report gives the same bytes.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bestpoint", "svg.image_inline": True}


def write_report(
    path: str | os.PathLike[str], report: Diagnosis | Comparison, *, calibrator: "Calibrator | None" = None
) -> None:
    """Write a diagnosis or a comparison as a page. The verdict tells of `calibrator`, if one is given."""
    metric = report.metric
    if isinstance(report, Diagnosis):
        title, sections = f"Diagnosis of {report.name}", report.sections(calibrator)
        pictures = _pictures(report)
    elif calibrator is None:
        title, sections = f"Comparison of {len(report.ranking)} models", report.sections()
        caption = "Murphy diagram: where on the scale each model's loss arises. Lower is better."
        pictures = {"murphy": (partial(plot_murphy, report), caption)}
    else:
        raise InputError("A calibrator belongs to one model. Pass it with that model's diagnosis.")
    texts = {"title": f"{title} under {metric.label}", "label": metric.label, "formula": metric.formula}
    page = PAGE.format(
        style=files(__package__).joinpath("page.css").read_text(encoding="utf-8"),
        sections="".join(
            as_html(section, _figure(*pictures[section.topic]) if section.topic in pictures else "")
            for section in sections
        ),
        **{name: escape(printable(text)) for name, text in texts.items()},
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _pictures(report: Diagnosis) -> dict[str, Picture]:
    bars = "Bars are 95% intervals."
    return {
        "curves": (
            partial(plot_optimal_curves, report),
            "Each metric rewards its own curve. The model suits the one nearest to the thin black line.",
        ),
        "reliability": (
            partial(plot_reliability, report),
            f"Where the band misses the thin black line, {report.metric.label} rewards another prediction.",
        ),
        "size": (partial(plot_bias, report, "size"), bars),
        "time": (partial(plot_bias, report, "time"), bars),
    } | {f"group:{name}": (partial(draw_group_bias, report, name), bars) for name in report.data.groups}


def _figure(draw: Callable[..., Any], caption: str) -> str:
    """Empty for a picture that does not exist, as the section's own words then say."""
    import matplotlib.style
    from matplotlib.figure import Figure

    drawing = io.StringIO()
    with matplotlib.style.context(["default", SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=SIZE, layout="constrained")
        try:
            draw(ax=figure.subplots())
        except BestpointError:
            return ""
        figure.savefig(
            drawing, format="svg", dpi=130, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg, words = drawing.getvalue().partition("<svg")[2], escape(printable(caption))
    return f'<figure><svg role="img" aria-label="{words}"{svg}<figcaption>{words}</figcaption></figure>'
