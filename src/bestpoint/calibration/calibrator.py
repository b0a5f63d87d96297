"""A fitted calibrator."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.calibration import storage
from bestpoint.calibration.columns import LARGEST, Columns, as_variables, feature_column
from bestpoint.calibration.summary import Summary
from bestpoint.errors import InputError
from bestpoint.formula import Expr, Program
from bestpoint.formula.tree import variables
from bestpoint.inputs import Domain, Floats, Policy, floats, labels, require_aligned, table
from bestpoint.inputs.columns import are_unnamed
from bestpoint.inputs.screening import is_clean, screen
from bestpoint.metrics import Metric
from bestpoint.parallel import blocks, map_blocks


@dataclass(frozen=True, eq=False, repr=False)
class Calibrator:
    """Turns a model's predictions into the best ones for a metric. Print it to see what it gains and costs.

    `formula` is in the prediction "p" and in columns named "group:NAME", "text:NAME" and "number:NAME".
    """

    metric: Metric
    formula: Expr
    columns: Columns
    summary: Summary

    def predict(self, y_pred: Any, *, X: Any = None, groups: Any = None) -> Floats:
        """The calibrated predictions. Give `X` and `groups` as they were given to `calibrate`."""
        p = floats(y_pred, "y_pred")
        if len(p) and not is_clean(p, Domain.REAL):
            rules = Policy().rules({"y_pred": Domain.REAL}, None, "")
            screen({"y_pred": p}, [rule._replace(advice="Calibrate the other rows only.") for rule in rules])
        by_group = self._pick(groups, "groups", "group")
        by_feature = self._pick(X, "X", "x")
        require_aligned({"y_pred": y_pred, **by_group, **by_feature})
        text = self.columns.text_features
        values = as_variables(
            {name: labels(column, name) for name, column in by_group.items()},
            {name: feature_column(column, name, name in text) for name, column in by_feature.items()},
        )
        calibrated = np.empty(len(p))

        def fill(rows: slice) -> None:
            found = self._program(p=p[rows], **{name: column[rows] for name, column in values.items()})
            np.clip(found, -LARGEST, LARGEST, out=calibrated[rows])

        # A lookup spells each of its labels once a call, so it gets all rows at once.
        map_blocks(fill, [slice(None)] if values and len(p) else blocks(len(p)))
        return calibrated

    def transform(self, frame: Any, column: str | None = None) -> Any:
        """The same kind of frame with one more column, "calibrated". A lazy frame stays lazy."""
        from bestpoint.calibration.export import transform

        return transform(self, frame, column)

    def to_sql(self, column: str | None = None, dialect: str = "duckdb") -> str:
        """One SQL expression for the calibrated value of `column`."""
        from bestpoint.calibration.export import to_sql

        return to_sql(self, column, dialect)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON, which `bestpoint.load` opens."""
        storage.write(path, self.metric, self.formula, self.columns, self.summary)

    def __repr__(self) -> str:
        return str(self.summary)

    @cached_property
    def _program(self) -> Program:
        return Program(self.formula)

    @cached_property
    def arguments(self) -> dict[str, tuple[str, ...]]:
        """The keywords that `predict` needs, with their columns."""
        used = variables(self.formula)
        return {
            keyword: tuple(names.values())
            for keyword, names in self.columns.variables.items()
            if not used.isdisjoint(names)
        }

    def _pick(self, given: Any, argument: str, stem: str) -> Mapping[str, Any]:
        """The fitted columns from `given`: by name, or by position where either side had no names."""
        names = self.arguments.get(argument)
        if names is None:
            return {}
        columns = table(given, stem)
        if columns.keys() >= set(names):
            return {name: columns[name] for name in names}
        if len(columns) == len(names) and (are_unnamed(columns, stem) or are_unnamed(names, stem)):
            return dict(zip(names, columns.values(), strict=True))
        found = f"has {list(columns)[:20]}" if columns else "was not given"
        raise InputError(
            f"This calibrator needs {argument}= with the columns {list(names)}, and {argument} {found}."
        )


def load(path: str | os.PathLike[str]) -> Calibrator:
    """Open a saved calibrator. The file holds only data, and nothing in it is run."""
    return Calibrator(*storage.read(path))
