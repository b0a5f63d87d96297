"""The columns that a calibrator reads, and the names by which its formula knows them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Floats, Labels
from bestpoint.observations import Observations

Variables = dict[str, Floats | Labels]
CLOCKS = ("time", "issued")


@dataclass(frozen=True)
class Columns:
    """The names of the columns that a calibrator was fitted to.

    Attributes
    ----------
    pred : str or None
        The one prediction, if it had a name.
    groups, features : tuple of str
    text_features : tuple of str
        Those features that hold categories.
    date_features : tuple of str or None
        Those that hold dates. None for a file of format 1, which did not say.
    preds : tuple of str
        The predictions, where there are several.
    parameters : tuple of str
        The columns that the metric or `multiple_of` reads.
    multiple : str or None
        The column of pack sizes.
    time, issued : str or None
    time_is_date, time_reading : bool, str
        How the times were read, so that later ones are read in the same way.
    time_is_spelled : bool
        Whether they were neither dates nor plain numbers, but such as "Jan 2026" or 202601.
    """

    pred: str | None = None
    groups: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    text_features: tuple[str, ...] = ()
    date_features: tuple[str, ...] | None = None
    preds: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    time: str | None = None
    issued: str | None = None
    time_is_date: bool = False
    time_reading: str = ""
    time_is_spelled: bool = False
    multiple: str | None = None

    @property
    def variables(self) -> dict[str, dict[str, str]]:
        """For each kind of column, the formula's variables with the columns that they stand for."""
        return {
            "groups": {group_variable(name): name for name in self.groups},
            "X": {feature_variable(name, name in self.text_features): name for name in self.features},
            "parameters": {COLUMN + name: name for name in self.parameters},
        }

    @property
    def clocks(self) -> dict[str, str]:
        """The variables "time" and "issued" with their columns. New rows need not have them."""
        return {clock: name for clock in CLOCKS if (name := getattr(self, clock))}


def group_variable(name: str) -> str:
    return f"group:{name}"


def feature_variable(name: str, is_text: bool) -> str:
    return f"text:{name}" if is_text else COLUMN + name


def prediction_variables(names: Mapping[str, object] | tuple[str, ...]) -> list[str]:
    return [f"pred:{name}" for name in names] if len(names) > 1 else ["p"]


def variables_of(rows: Observations, *, timed: bool = True) -> Variables:
    """The rows' columns under the names by which a formula reads them."""
    found: Variables = dict(
        zip(prediction_variables(rows.predictions), rows.predictions.values(), strict=True)
    )
    found |= {group_variable(name): column for name, column in rows.groups.items()}
    found |= {feature_variable(name, isinstance(x, Labels)): x for name, x in rows.features.items()}
    for clock in CLOCKS:
        times = getattr(rows, clock) if timed else None
        found[clock] = np.broadcast_to(np.nan, len(rows)) if times is None else times.values
    return found | dict(rows.parameters)
