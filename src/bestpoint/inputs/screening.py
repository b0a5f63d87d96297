"""Which rows a metric can use, and what happens to the others."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import Answers, InputError, RowError
from bestpoint.inputs.columns import Floats, Mask, floats, require_aligned, select
from bestpoint.inputs.domains import Domain
from bestpoint.inputs.types import RaiseOrSkip
from bestpoint.questions import setting

ZERO_ACTUAL = "zero actual"
LIGHTEST = 1e-150  # of the heaviest weight, so that no square of a weight is zero


class Rule(NamedTuple):
    """Rows that are skipped or refused. `breaks` uses operators only, so it runs on any engine's column."""

    column: str
    problem: str
    breaks: Callable[[Any], Any]
    advice: str
    skip_as: str | None = None
    answers: Answers | None = None


@dataclass(frozen=True)
class Policy:
    """What to do with missing values, and with zero actuals where the metric is undefined at zero."""

    zeros: RaiseOrSkip = "raise"
    missing: RaiseOrSkip = "raise"

    def __post_init__(self) -> None:
        for name, choice in (("zeros", self.zeros), ("missing", self.missing)):
            if choice not in ("raise", "skip"):
                raise InputError(f'{name} must be "raise" or "skip", not {choice!r}.')

    def rules(self, domains: Mapping[str, Domain], weight: str | None, label: str) -> list[Rule]:
        """The rules in the order they apply: a skipped row meets no later rule. The actuals come first."""
        skip_missing = "missing" if self.missing == "skip" else None
        skip_zeros = ZERO_ACTUAL if self.zeros == "skip" else None
        fill = f"Fill them in, or leave them out with {setting('missing', 'skip')}."
        skip = {"skip": "leave those rows out"}
        rules = []
        if weight is not None:
            rules.append(Rule(weight, "is zero", lambda x: x == 0, "", "zero weight"))
        names = [*domains, *([] if weight is None else [weight])]
        rules += [Rule(name, "is missing", is_nan, fill, skip_missing, ("missing", skip)) for name in names]
        actual = names[0]
        if not domains[actual].holds_zero:
            advice = (
                f"{label} is undefined there. "
                f"Leave them out with {setting('zeros', 'skip')}, or use WAPE or MAE."
            )
            reason = {"skip": f"leave those rows out, since {label} is undefined there; or use WAPE or MAE"}
            rules.append(Rule(actual, "is zero", lambda x: x == 0, advice, skip_zeros, ("zeros", reason)))
        rules += [Rule(name, "is infinite", _is_infinite, "Correct or remove them.") for name in names]
        if weight is not None:
            rules.append(Rule(weight, "is negative", lambda x: x < 0, "Weights must be zero or more."))
        for name, domain in domains.items():
            advice = f"{label} needs {name} to be {domain}. Correct them, or use a metric such as MAE."
            if domain.edge > -math.inf:
                problem = "is negative" if domain.edge == 0 else f"is {domain.edge:g} or less"
                rules.append(Rule(name, problem, _below(domain.edge), advice))
            if name != actual and not domain.holds_zero:
                rules.append(Rule(name, "is zero", lambda x: x == 0, advice))
        return rules


def is_nan(x: Any) -> Any:
    return x != x


def _is_infinite(x: Any) -> Any:
    return (x == math.inf) | (x == -math.inf)


def _below(lower: float) -> Callable[[Any], Any]:
    return lambda x: (x <= lower) & (x != 0)


def screen(columns: Mapping[str, NDArray[Any]], rules: list[Rule]) -> tuple[Mask, dict[str, int]]:
    """The rows that pass, and how many were skipped for each reason."""
    kept = np.ones(len(next(iter(columns.values()))), dtype=bool)
    skipped: dict[str, int] = {}
    for rule in rules:
        broken = rule.breaks(columns[rule.column]) & kept
        if count := int(np.count_nonzero(broken)):
            if rule.skip_as is None:
                raise RowError(
                    rule.column, rule.problem, count, int(broken.argmax()), rule.advice, rule.answers
                )
            skipped[rule.skip_as] = skipped.get(rule.skip_as, 0) + count
            kept ^= broken
    require_rows(int(np.count_nonzero(kept)), skipped)
    return kept, skipped


def require_rows(count: int, skipped: Mapping[str, int]) -> None:
    if not count:
        reasons = ", ".join(f"{reason}: {rows:,}" for reason, rows in skipped.items())
        raise InputError(f"Every row was skipped ({reasons})." if skipped else "The input is empty: no rows.")


def is_clean(values: NDArray[Any], domain: Domain) -> bool:
    return values.size > 0 and domain.covers(values.min(), values.max())


def argument_names(data: Any, **arguments: Any) -> dict[str, Any]:
    """The given arguments' columns, under the names by which the caller knows them."""
    given = {name: column for name, column in arguments.items() if column is not None}
    if data is None:
        return given
    columns = {name: select(data, column) for name, column in given.items()}
    if len(set(given.values())) < len(given):
        return columns
    return {str(given[name]): column for name, column in columns.items()}


class Checked(NamedTuple):
    """The usable rows as float64. `kept` picks the same rows from any other column."""

    y: Floats
    p: Floats
    w: Floats | None
    kept: Mask | slice
    skipped: dict[str, int]


def checked(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    domains: tuple[Domain, Domain],
    label: str,
    policy: Policy,
    data: Any = None,
    beside: Mapping[str, Any] | None = None,
) -> Checked:
    """Actuals, predictions and weights through the whole gate. The columns `beside` must pair up too."""
    given = paired(y_true, y_pred, sample_weight, data)
    columns = {name: floats(column, name) for name, column in given.items()}
    require_aligned({**(beside or {}), **given})
    kept: Mask | slice = slice(None)
    skipped: dict[str, int] = {}
    if not all(map(is_clean, columns.values(), (*domains, Domain.POSITIVE))):
        kept, skipped = screen(columns, pair_rules(list(columns), domains, label, policy))
    y, p, *w = (column[kept] for column in columns.values())
    return Checked(y, p, np.maximum(w[0] / w[0].max(), LIGHTEST) if w else None, kept, skipped)


def paired(y_true: Any, y_pred: Any, sample_weight: Any, data: Any) -> dict[str, Any]:
    if y_true is None or y_pred is None:
        raise InputError("Both y_true and y_pred are needed, and one is None.")
    return argument_names(data, y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)


def pair_rules(names: list[str], domains: tuple[Domain, Domain], label: str, policy: Policy) -> list[Rule]:
    """The rules for columns named in the order actual, prediction, and weight if there is one."""
    return policy.rules(dict(zip(names, domains, strict=False)), names[2] if names[2:] else None, label)


def are_zeros_unlikely(share: float, count: int) -> bool:
    """Whether chance would hardly give `count` zeros in a row, where that `share` of the values are zero."""
    return bool(share**count < 0.01)
