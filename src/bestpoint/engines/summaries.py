"""One pass over a lazy frame that applies the rules for input and sums formulas by key."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw

from bestpoint.engines import column_names, schema_of
from bestpoint.engines.frames import Computed, Lazy, Names, collect, derive, require_numbers, wrap
from bestpoint.errors import InputError, RowError
from bestpoint.formula import Expr, substitute, variable
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Domain, Floats, Mask, Policy, Rule, floats
from bestpoint.inputs.screening import is_nan, pair_rules, paired, require_rows
from bestpoint.metrics import Metric
from bestpoint.metrics.rows import column_rules

ROLES = ("y", "c", "w")
W = variable("w")
FAULT, ROWS = "fault", "rows"


class Summary(NamedTuple):
    """A row for each key and each reason to skip, if any. Sums mean something only where `kept`."""

    table: nw.DataFrame[Any]
    kept: Mask
    skipped: dict[str, int]

    def numbers(self, name: str) -> Floats:
        """A column of the table, with 0 for rows that were skipped."""
        values = floats(self.table[name].to_numpy(), name).copy()
        values[~self.kept] = 0
        return values


@dataclass(frozen=True)
class LazyRows:
    """Actuals, predictions and perhaps weights on an engine. Formulas know them as y, c and w."""

    frame: Lazy
    roles: dict[str, Expr]
    beside: Names
    rules: list[tuple[str, Rule]]
    columns: dict[str, Expr] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        frame: Lazy,
        columns: Sequence[Any],
        domains: tuple[Domain, Domain],
        label: str,
        policy: Policy,
        beside: Names,
    ) -> Self:
        """`columns` names the actuals, the predictions, and any weights. Those `beside` come along."""
        arguments = paired(columns[0], columns[1], columns[2], None)
        given = column_names(frame, list(arguments.values()))
        require_numbers(schema_of(frame), given)
        names = list(arguments) if len(set(given)) < len(given) else given
        rules = pair_rules(names, domains, label, policy)
        roles = dict(zip(ROLES, map(variable, given), strict=False))
        return cls(frame, roles, beside, [(ROLES[names.index(rule.column)], rule) for rule in rules])

    def with_columns_of(self, metric: Metric, policy: Policy) -> Self:
        """The same rows, which check the metric's columns too. Formulas know those as "number:NAME"."""
        try:
            require_numbers(schema_of(self.frame), column_names(self.frame, metric.columns))
        except InputError as error:
            raise InputError(f"Cannot use the metric {metric.spec}. {error}") from error
        aliases = {name: f"parameter{position}" for position, name in enumerate(metric.columns)}
        return replace(
            self,
            roles=self.roles | {alias: variable(name) for name, alias in aliases.items()},
            rules=self.rules + [(aliases[rule.column], rule) for rule in column_rules(metric, policy)],
            columns={COLUMN + name: variable(name) for name in metric.columns},
        )

    @property
    def weighted(self) -> bool:
        return "w" in self.roles

    def screened(self, formulas: Mapping[str, Expr]) -> Lazy:
        """The columns, the `formulas`, and the number of the first rule that each row breaks, or 0."""
        renamed = self.roles | {
            name: substitute(formula, **self.roles, **self.columns) for name, formula in formulas.items()
        }
        schema = schema_of(self.frame)
        fault: nw.Expr = nw.lit(0, nw.Int16)
        for number, (name, rule) in reversed(list(enumerate(self.rules, start=1))):
            column = nw.col(name)
            if rule.breaks is not is_nan:
                broken = rule.breaks(column)
            elif name in self.roles or schema[self.beside[name]].is_float():
                broken = column.is_null() | column.is_nan()  # on most engines NaN is equal to itself
            else:
                broken = column.is_null()
            fault = nw.when(broken).then(nw.lit(number, nw.Int16)).otherwise(fault)
        computed = {name: Computed.of(formula) for name, formula in renamed.items()}
        return derive(self.frame, self.beside, computed).with_columns(fault.alias(FAULT))

    def summarise(self, screened: Lazy, keys: Iterable[str], aggregates: Sequence[nw.Expr]) -> Summary:
        """Collect `aggregates` and the count of rows by `keys`, or refuse the rows as the gate would."""
        table = _aggregate(screened, [*keys, FAULT], [*aggregates, nw.len().alias(ROWS)])
        faults, rows = table[FAULT].to_numpy(), table[ROWS].to_numpy()
        skipped: dict[str, int] = {}
        for number, (_, rule) in enumerate(self.rules, start=1):
            if count := int(rows[faults == number].sum(dtype=int)):
                if rule.skip_as is None:
                    raise RowError(rule.column, rule.problem, count, None, rule.advice, rule.answers)
                skipped[rule.skip_as] = skipped.get(rule.skip_as, 0) + count
        require_rows(int((faults == 0).sum()), skipped)
        return Summary(table, faults == 0, skipped)


def _aggregate(frame: Lazy, keys: list[str], aggregates: Sequence[nw.Expr]) -> nw.DataFrame[Any]:
    if not frame.implementation.is_dask():
        return collect(frame.group_by(keys).agg(aggregates))
    # With pandas 2, Dask fails to merge groups of ordered categories when one is missing.
    native = frame.to_native()
    ordered = {key: native[key].dtype for key in keys if getattr(native[key].dtype, "ordered", False)}
    native = native.assign(**{key: native[key].cat.as_unordered() for key in ordered})
    table = collect(wrap(native).group_by(keys).agg(aggregates)).to_native()
    return nw.from_native(table.astype(ordered))  # type: ignore[no-any-return]
