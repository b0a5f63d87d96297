import shutil
import textwrap

from bestpoint.cli import options
from bestpoint.cli.printing import say, say_json


def metrics(as_json: options.Json = False) -> None:
    """List the metrics, with the forecast that each one rewards."""
    from bestpoint.metrics.specs import describe

    entries = describe()
    if as_json:
        say_json(entries)
        return
    width = min(shutil.get_terminal_size().columns, 110)
    for entry in entries:
        say(entry["name"])
        for title, key in (
            ("use", "use"),
            ("formula", "formula"),
            ("rewards", "optimum"),
            ("needs", "domain"),
        ):
            say(textwrap.fill(entry[key], width, initial_indent=f"  {title:9}", subsequent_indent=" " * 11))
        say()
    say('y is the actual and c the forecast. Your own formula for one row works too: -m "abs(y - c) / y"')
