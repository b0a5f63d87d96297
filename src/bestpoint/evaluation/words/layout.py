"""A report as titled sections of text and tables, set for a terminal or as HTML."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from bestpoint.wording import aligned

WIDTH = 100
LONGEST_NAME = 40


@dataclass(frozen=True)
class Grid:
    """A table of text. The first `names` columns are set left, and the figures after them right.

    On a page, `bars` has a signed length to draw beside each line, and a table with a `folded_as` heading
    opens on a click.
    """

    header: Sequence[str]
    body: Sequence[Sequence[str]]
    names: int = 1
    bars: Sequence[float] = ()
    folded_as: str = ""


@dataclass(frozen=True)
class Section:
    """`topic` tells a page which picture belongs here."""

    title: str
    parts: Sequence[str | Grid]
    topic: str = ""


def printable(text: str) -> str:
    """Users' text with control characters, which would move a cursor or break a picture, made spaces."""
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)


def shortened(name: str, most: int = LONGEST_NAME) -> str:
    """Without its middle, since long names tend to differ at either end."""
    half = most // 2
    return printable(name if len(name) <= most else f"{name[: half - 1]}…{name[-half:]}")


def as_text(sections: Sequence[Section]) -> str:
    lines: list[str] = []
    for section in sections:
        indent = "  " if section.title else ""
        lines += ["", printable(section.title)] if section.title else [""]
        for part in filter(None, section.parts):
            if isinstance(part, Grid):
                lines += [indent + line for line in _aligned(part)]
            else:
                lines += textwrap.wrap(
                    printable(part), WIDTH, initial_indent=indent, subsequent_indent=indent
                )
    return "\n".join(lines[1:])


def _aligned(grid: Grid) -> list[str]:
    header, *body = ([shortened(cell, 2 * LONGEST_NAME) for cell in row] for row in (grid.header, *grid.body))
    return aligned(header, body, text_columns=grid.names).split("\n")


def as_html(section: Section, picture: str = "") -> str:
    """The picture goes before the first table."""
    title = f"<h2>{_text(section.title)}</h2>" if section.title else ""
    shown = [part for part in section.parts if part]
    parts = [_table(part) if isinstance(part, Grid) else f"<p>{_text(part)}</p>" for part in shown]
    parts.insert(next((k for k, part in enumerate(shown) if isinstance(part, Grid)), len(shown)), picture)
    return f'<section class="{"detail" if section.title else "verdict"}">{title}{"".join(parts)}</section>\n'


def _table(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str, bar: str = "") -> str:
        sides = ["left"] * grid.names + ["right"] * (len(cells) - grid.names)
        contents = [*map(_cell, cells[:-1]), _cell(cells[-1]) + bar]
        set_cells = (
            f'<{tag} style="text-align:{side}">{content}</{tag}>'
            for content, side in zip(contents, sides, strict=True)
        )
        return f"<tr>{''.join(set_cells)}</tr>"

    bars = _bars(grid.bars) or [""] * len(grid.body)
    head = row(grid.header, "th")
    body = "".join(row(cells, "td", bar) for cells, bar in zip(grid.body, bars, strict=True))
    table = f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
    if grid.folded_as:
        return f"<details><summary>{_text(grid.folded_as)}</summary>{table}</details>"
    return table


def _bars(lengths: Sequence[float]) -> list[str]:
    longest = max(map(abs, filter(math.isfinite, lengths)), default=0) or 1
    kinds = [("gain" if length > 0 else "loss", min(abs(length) / longest, 1)) for length in lengths]
    return [f'<span class="{kind}" style="width:{width:.0%}"></span>' for kind, width in kinds]


def _cell(text: str) -> str:
    """A browser would break a date at its hyphens."""
    return re.sub(r"\d+(-\d+)+", r'<span class="whole">\g<0></span>', _text(text))


def _text(text: str) -> str:
    return escape(printable(text))
