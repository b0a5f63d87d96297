"""One HTML page that holds everything it shows, with a first page for managers."""

import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from bestpoint.errors import BestpointError, InputError
from bestpoint.evaluation import Comparison, Diagnosis
from bestpoint.evaluation.words.layout import Section, as_html, printable
from bestpoint.evaluation.words.translations import phrases_in
from bestpoint.inputs.types import Language
from bestpoint.report.bias import draw_group_bias, plot_bias
from bestpoint.report.curves import plot_optimal_curves, plot_reliability
from bestpoint.report.losses import plot_murphy
from bestpoint.report.periods import plot_periods
from bestpoint.saving import replacing

if TYPE_CHECKING:
    from bestpoint.calibration import Calibrator

Picture = tuple[Callable[..., Any], str]  # what draws on `ax`, and the caption
PAGE = """<!DOCTYPE html>
<html lang="{lang}">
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
{first_page}
<h1 class="details">{details_title}</h1>
<div lang="en">
{details}
<footer>Made with bestpoint. {label} = {formula}, where y is the actual and c the prediction.</footer>
</div>
</main></body>
</html>
"""
SIZE = (5.4, 3.5)  # inches; at a phone's width the labels of a larger picture are too small to read
# Text stays text, so the browser sets it in its own fonts; and the same report gives the same bytes.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bestpoint", "svg.image_inline": True}


def write_report(
    path: str | os.PathLike[str],
    report: Diagnosis | Comparison,
    *,
    calibrator: "Calibrator | None" = None,
    lang: Language = "en",
) -> None:
    """Write a diagnosis or a comparison as one HTML page, which has no scripts and loads nothing.

    Parameters
    ----------
    path : str or path-like
        The file, which is written whole or not at all.
    report : Diagnosis or Comparison
        A comparison's first page is about the blend of its models.
    calibrator : Calibrator, optional
        One that was fitted to the diagnosis's own rows, to report in place of the default one.
    lang : {"en", "ja"}
        The language of the first page. The statistician's sections are in English.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import bestpoint as bp
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     write_report(path, bp.diagnose([4, 6, 9], [5, 5, 7], "mae"), lang="ja")
    ...     "実績" in path.read_text("utf-8")
    True
    """
    metric, reported, phrases = report.metric, report.reported, phrases_in(lang)
    if isinstance(report, Diagnosis):
        report = diagnosis = (
            report if calibrator is None else Diagnosis(report.observations, calibrator=calibrator)
        )
        diagnosis.reported = reported
        pictures = _pictures(diagnosis)
    elif calibrator is None:
        caption = "Murphy diagram: where on the scale each model's loss arises. Lower is better."
        diagnosis, pictures = report.blend, {"murphy": (partial(plot_murphy, report), caption)}
    else:
        raise InputError("A comparison calibrates each model itself. Pass the calibrator with a diagnosis.")
    pictures["periods"] = (partial(plot_periods, diagnosis, lang=lang), "")
    texts = {
        "title": phrases["title"].format(
            name=diagnosis.name, metric=phrases.get(reported.label, reported.label)
        ),
        "details_title": phrases["details title"],
        "label": metric.label,
        "formula": metric.formula,
    }
    page = PAGE.format(
        lang=lang,
        style=files(__package__).joinpath("page.css").read_text(encoding="utf-8"),
        details=_sections(report.details(), pictures),
        first_page=_sections(report.first_page(lang), pictures),
        **{name: escape(printable(text)) for name, text in texts.items()},
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _sections(sections: Sequence[Section], pictures: Mapping[str, Picture]) -> str:
    return "".join(
        as_html(
            section, _figure(section.title, *pictures[section.topic]) if section.topic in pictures else ""
        )
        for section in sections
    )


def _pictures(report: Diagnosis) -> dict[str, Picture]:
    bars = "Bars are 95% intervals. One that ends in an arrowhead goes on past the edge."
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
    } | {
        f"group:{name}": (partial(draw_group_bias, report, name), bars) for name in report.observations.groups
    }


def _figure(title: str, draw: Callable[..., Any], caption: str) -> str:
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
    svg, name = drawing.getvalue().partition("<svg")[2], escape(printable(title))
    words = caption and f"<figcaption>{escape(printable(caption))}</figcaption>"
    return f'<figure><svg role="img" aria-label="{name}"{svg}{words}</figure>'
