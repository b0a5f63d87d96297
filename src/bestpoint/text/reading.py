"""What was read, in words."""

from collections.abc import Mapping

from bestpoint.questions import setting
from bestpoint.wording import counted, listed
from bestpoint.workflows.reading import Reading


def what_was_read(reading: Reading) -> str:
    """The files, their layout and their columns."""
    dataset, preds = reading.dataset, listed(reading.dataset.preds)
    doing = f'comparing {preds} with "{dataset.actual}"' if dataset.actual else f"forecasts in {preds}"
    words = {"groups": "series", "time": "time", "issued": "issue time"}
    columns = {
        role: [names.strip()] if isinstance(names, str) else names
        for role, names in reading.used.items()
        if names
    }
    if "issued" in columns and dataset.is_issued_from_lag:
        words["issued"], columns["issued"] = "lag", [str(dataset.lag)]
    text = f"{dataset.name}: {doing}."
    if columns:
        text += f"\nUsing {', '.join(f'{words[role]} {listed(names)}' for role, names in columns.items())}."
        if dataset.actual and dataset.unasked & set(columns):
            text += f" To use only the columns that you name, add {setting('detect', False)}."
    return text


def reading_notes(reading: Reading) -> list[str]:
    """What was assumed, what was read, and what was left out."""
    blanks = reading.dataset.blanks() if reading.dataset.actual else {}
    return [
        *reading.dataset.notes,
        what_was_read(reading),
        *([f"Left out: {left_out(blanks)}."] if blanks else []),
    ]


def left_out(skipped: Mapping[str, int]) -> str:
    """Counts by reason in words: "72 rows (no actual), 1 row (zero actual)"."""
    return ", ".join(f"{counted(count, 'row')} ({reason})" for reason, count in skipped.items())
