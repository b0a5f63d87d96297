"""Actuals and forecasts from files, and the words that say what was read."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from bestpoint.cli.printing import note, progress
from bestpoint.cli.source import Sources
from bestpoint.files.assembling import read_dataset
from bestpoint.files.dataset import Dataset
from bestpoint.files.request import Request
from bestpoint.wording import counted, listed


def read(source: Sources, **columns: Any) -> Dataset:
    """Read the `columns` of a `Request`, passing over the options that were not given, and show the notes."""
    given = {role: names for role, names in columns.items() if names is not None}
    request = Request(**given, keys=source.keys or (), detect=not source.no_detect)
    with progress(f"Reading {source.file}"):
        dataset = read_dataset(source.files, request, source.options)
    for text in dataset.notes:
        note(text)
    return dataset


def is_large(dataset: Dataset) -> bool:
    return isinstance(dataset.frame, pl.LazyFrame)


def what_was_read(dataset: Dataset, **used: Sequence[str] | str | None) -> str:
    """The files, their layout and their columns. `used` has those for "groups", "time" and "issued"."""
    doing = (
        f'comparing {listed(dataset.preds)} with "{dataset.actual}"'
        if dataset.actual
        else f"forecasts in {listed(dataset.preds)}"
    )
    words = {"groups": "series", "time": "time", "issued": "issue time"}
    columns = {
        role: [names.strip()] if isinstance(names, str) else names for role, names in used.items() if names
    }
    if "issued" in columns and dataset.is_issued_from_lag:
        words["issued"], columns["issued"] = "lag", [str(dataset.lag)]
    text = f"{dataset.name}: {doing}."
    if columns:
        text += f"\nUsing {', '.join(f'{words[role]} {listed(names)}' for role, names in columns.items())}."
        if dataset.actual and dataset.unasked & set(columns):
            text += " To use only the columns that you name, add --no-detect."
    return text


def as_record(dataset: Dataset, **used: Sequence[str] | str | None) -> dict[str, Any]:
    """The same for programs, with the counts of the rows that lack a number."""
    pred = dataset.preds if dataset.preds[1:] else dataset.preds[0]
    return {
        "actual": dataset.actual,
        "pred": pred,
        "read": {"from": dataset.name, **used},
        "blank": dataset.blanks(),
    }


def left_out(skipped: Mapping[str, int]) -> str:
    """Counts by reason in words: "72 rows (no actual), 1 row (zero actual)"."""
    return ", ".join(f"{counted(count, 'row')} ({reason})" for reason, count in skipped.items())
