"""Read new rows as a calibrator's formulas need them, and run those."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.calibration.columns import CLOCKS, Columns, Variables, prediction_variables
from bestpoint.calibration.evaluating import evaluate
from bestpoint.calibration.scale import is_known
from bestpoint.errors import InputError, RowError
from bestpoint.formula import Expr, Program
from bestpoint.formula.tables import known_labels
from bestpoint.formula.text import COLUMN
from bestpoint.formula.tree import variables
from bestpoint.inputs import (
    Floats,
    Ints,
    Labels,
    check_labels,
    feature_kind,
    floats,
    labels,
    read_feature,
    read_times,
    require_aligned,
    select,
    table,
)
from bestpoint.inputs.columns import are_unnamed
from bestpoint.metrics import Metric
from bestpoint.metrics.limits import Limit
from bestpoint.observations.reading import UNNAMED, prediction_columns


class Predictor:
    """Some formulas with the columns that they read. A file of format 1 does not know every fitted label."""

    def __init__(
        self, formulas: list[Expr], columns: Columns, metric: Metric, *, knows_every_label: bool = True
    ) -> None:
        self.formulas, self.columns, self._knows_every_label = formulas, columns, knows_every_label
        used = frozenset().union(*map(variables, formulas))
        #: For each kind of column that is needed, its variables with their columns' names.
        self.needs = {kind: names for kind, names in columns.variables.items() if not used.isdisjoint(names)}
        self._limits = [*metric.limits, *([(columns.multiple, Limit.POSITIVE)] if columns.multiple else [])]
        self.clocks = {clock: name for clock, name in columns.clocks.items() if clock in used}

    def __call__(self, values: Variables) -> list[Floats]:
        return [evaluate(program, values) for program in self._programs]

    def read(
        self,
        y_pred: Any,
        X: Any = None,
        groups: Any = None,
        time: Any = None,
        issued: Any = None,
        data: Any = None,
    ) -> Variables:
        """The variables from the arguments of `predict`, checked."""
        held = {} if data is None else table(data, "column")
        models = self._pick_models(prediction_columns(y_pred, data if _are_names(y_pred, held) else None))

        def offered(argument: Any, stem: str) -> Mapping[str, Any]:
            return (
                held
                if argument is None
                else table(argument, stem, data if _are_names(argument, held) else None)
            )

        features = offered(X, "x")
        # A frame's columns have names of their own, so they are never taken by position.
        sources = {
            "groups": (offered(groups, "group"), "groups", "group"),
            "X": (features, "X", "" if hasattr(X, "columns") else "x"),
            "parameters": ({**features, **held}, "data", ""),
        }
        given: dict[str, Any] = {}
        for kind, names in self.needs.items():
            picked = _pick(tuple(names.values()), *sources[kind])
            given |= {variable: picked[name] for variable, name in names.items()}
        for clock, name in self.clocks.items():
            argument = time if clock == "time" else issued
            column = (
                held.get(name)
                if argument is None
                else select(data if isinstance(argument, str) else None, argument)
            )
            given |= {} if column is None else {clock: column}
        require_aligned({**models, **given})
        values = self.convert([*models.values()], given)
        _require_predictions(dict(zip(models, values.values(), strict=False)))
        self.require_parameters(values)
        self.check(values)
        return values

    def _pick_models(self, offered: Mapping[str, Any]) -> Mapping[str, Any]:
        if self.columns.preds:
            return _pick(self.columns.preds, offered, "y_pred", UNNAMED)
        if len(offered) > 1:
            offered = _pick((self.columns.pred or UNNAMED,), offered, "y_pred", "")
        return {UNNAMED: next(iter(offered.values()))}

    def convert(self, models: list[Any], given: Mapping[str, Any]) -> Variables:
        """Columns as numbers and labels, the predictions first. The others are `given` by variable."""
        names = prediction_variables(self.columns.preds)
        values: dict[str, Any] = {name: floats(x, "y_pred") for name, x in zip(names, models, strict=True)}
        for variable, name in self.needs.get("groups", {}).items():
            values[variable] = labels(given[variable], name)
        for variable, name in self.needs.get("X", {}).items():
            values[variable] = self._read_feature(given[variable], name)
        for variable, name in self.needs.get("parameters", {}).items():
            values[variable] = floats(given[variable], name)
        for clock in CLOCKS:
            unknown = np.broadcast_to(np.nan, len(values[names[0]]))
            values[clock] = self.read_clock(given[clock], clock) if clock in given else unknown
        return values

    def read_clock(self, column: Any, clock: str) -> Floats:
        name, was_date = self.clocks[clock], self.columns.time_is_date
        times = read_times(column, name, like=self.columns.time_reading)
        if times.is_date != was_date and not np.isnan(times.values).all():
            raise InputError(
                f"{name} was fitted as {'dates' if was_date else 'numbers'}, and holds something else here."
            )
        return times.values

    def faults(self, values: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
        """For each rule on a column of costs or packs, where it is broken. It takes arrays or formulas."""
        needed = self.needs.get("parameters", {})
        found = [
            (name, "is missing or infinite", np.where(is_known(values[x]), 0, 1) == 1)
            for x, name in needed.items()
        ]
        limits = [(name, limit) for name, limit in self._limits if name in needed.values()]
        return found + [
            (name, f"is not {limit}", limit.excludes(values[COLUMN + name])) for name, limit in limits
        ]

    def require_parameters(self, values: Variables, predicted: Any = True) -> None:
        for name, problem, broken in self.faults(values):
            if (bad := broken & predicted).any():
                raise RowError(name, problem, int(bad.sum()), int(bad.argmax()), "Correct those rows.")

    def check(self, values: Variables, counts: Ints | None = None) -> None:
        """Warn of labels that were not fitted. Refuse groups that are fitted ones in another spelling."""
        groups = self.needs.get("groups", {})
        known, given = {}, {}
        for variable, name in (self.needs.get("X", {}) | groups).items():
            if variable in self._known and isinstance(column := values.get(variable), Labels) and len(column):
                known[name], given[name] = self._known[variable], column
        check_labels(
            known, given, counts=counts, strict=[*groups.values()] if self._knows_every_label else []
        )

    def _read_feature(self, column: Any, name: str) -> Floats | Labels:
        if name in self.columns.text_features:
            return read_feature(column, name, "text")
        dates = self.columns.date_features
        is_date = feature_kind(column, name) == "date" if dates is None else name in dates
        return read_feature(column, name, "date" if is_date else "number")

    @cached_property
    def _programs(self) -> list[Program]:
        return [Program(formula) for formula in self.formulas]

    @cached_property
    def _known(self) -> dict[str, Any]:
        return {name: known for formula in self.formulas for name, known in known_labels(formula).items()}


def _are_names(given: Any, held: Mapping[str, Any]) -> bool:
    if isinstance(given, str):
        return bool(held)
    return (
        isinstance(given, list | tuple)
        and bool(given)
        and all(isinstance(x, str) and x in held for x in given)
    )


def _pick(names: tuple[str, ...], offered: Mapping[str, Any], argument: str, stem: str) -> Mapping[str, Any]:
    """The fitted columns: by name, or by position where either side has names made from `stem`."""
    if offered.keys() >= set(names):
        return {name: offered[name] for name in names}
    if stem and len(offered) == len(names) and (are_unnamed(offered, stem) or are_unnamed(names, stem)):
        return dict(zip(names, offered.values(), strict=True))
    found = f"has {list(offered)[:20]}" if offered else "was not given"
    raise InputError(
        f"This calibrator needs {argument}= with the columns {list(names)}, and {argument} {found}."
    )


def _require_predictions(models: Mapping[str, Any]) -> None:
    faults = [(name, "is infinite", np.isinf(p)) for name, p in models.items()]
    faults.append(("y_pred", "is missing", np.logical_and.reduce([np.isnan(p) for p in models.values()])))
    for name, problem, bad in faults:
        if bad.any():
            raise RowError(name, problem, int(bad.sum()), int(bad.argmax()), "Calibrate the other rows only.")
