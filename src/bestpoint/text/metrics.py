"""The catalog of metrics, in words."""

import shutil
import textwrap
from collections.abc import Mapping, Sequence

TITLES = {"use": "use", "formula": "formula", "optimum": "rewards", "domain": "needs"}


def catalog_text(entries: Sequence[Mapping[str, str]]) -> str:
    width, lines = min(shutil.get_terminal_size().columns, 110), []
    for entry in entries:
        lines.append(entry["name"])
        for key, title in TITLES.items():
            lines.append(
                textwrap.fill(entry[key], width, initial_indent=f"  {title:9}", subsequent_indent=" " * 11)
            )
        lines.append("")
    own = 'y is the actual and c the forecast. Your own formula for one row works too: -m "abs(y - c) / y"'
    return "\n".join([*lines, own])
