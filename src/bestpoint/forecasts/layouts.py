"""Which columns of a table hold its probabilistic forecasts, and in what layout. Only names are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from bestpoint.errors import InputError
from bestpoint.forecasts.column_names import (
    Levels,
    bound_columns,
    quantile_columns,
    sample_columns,
    split_series,
)
from bestpoint.inputs.columns import require_column
from bestpoint.questions import ask, setting
from bestpoint.roles import OUTCOME, VALUE, Wanted
from bestpoint.wording import listed

# Patterns for a name without its case, spaces and unit, the surest first.
LEVEL = ("quantiles?|quantilelevel|outputtypeid",)
PERHAPS_LEVEL = ("level|tau|q|prob|probability",)
MEMBER = ("(?:sample|member|ensemblemember|draw|reali[sz]ation|simulation|path)(?:id|no|index)?",)
KIND = ("outputtype", "type")
WEIGHT = ("(?:sample|member)?weights?",)
PROPHET_INTERVAL = 0.8
PROPHET_PARTS = ("trend", "cap", "floor")  # and every component that has bounds


@dataclass(frozen=True)
class Roles:
    """The columns that a user has named. `bestpoint.read_forecasts` describes them."""

    pred: str | None = None
    quantile: str | None = None
    samples: Sequence[str] = ()
    keys: Sequence[str] = ()
    weight: str | None = None
    actual: str | None = None
    time: str | None = None
    issued: str | None = None
    interval: float | None = None


@dataclass(frozen=True)
class Wide:
    """A row for each forecast. Each model or series has its own `quantiles`, or else its own `samples`."""

    quantiles: dict[str, Levels] = field(default_factory=dict)
    samples: dict[str, list[str]] = field(default_factory=dict)
    unused: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def numbers(self) -> list[str]:
        return [name for names in (*self.quantiles.values(), *self.samples.values()) for name in names]

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.unused]


@dataclass(frozen=True)
class Long:
    """A row for each member or, with a `level`, each quantile. A hub's `kind` says which a row is."""

    value: str
    level: str | None = None
    members: Sequence[str] = ()
    weight: str | None = None
    kind: str | None = None

    @property
    def numbers(self) -> list[str]:
        return [self.value, *filter(None, [self.weight])]

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.members, *filter(None, [self.level, self.kind])]


@dataclass(frozen=True)
class Layout:
    """Where a table has its forecasts, the `keys` that identify them, and their outcomes."""

    forecasts: Wide | Long
    keys: list[str]
    actual: str | None


def find_layout(names: Sequence[str], roles: Roles) -> Layout:
    """The layout that `roles` name, or else that the `names` of the columns show."""
    for name in filter(
        None, [roles.pred, roles.quantile, roles.weight, roles.time, roles.issued, *roles.keys]
    ):
        require_column(name, list(names))
    actual = Wanted("actual", roles.actual, OUTCOME).find(names)
    free = [
        name for name in names if name not in (actual, roles.weight, roles.time, roles.issued, *roles.keys)
    ]
    forecasts = _find_wide(free, roles) or _find_long(names, free, roles)
    if roles.weight and (isinstance(forecasts, Wide) or (forecasts.level and not forecasts.kind)):
        raise InputError(
            f"{setting('weight')} weighs members, so it needs a table with one row for each sample."
        )
    if actual in (*forecasts.columns, *roles.keys):
        raise InputError(f'"{actual}" holds the outcomes, so it cannot also be a forecast or a key.')
    keys = list(roles.keys) or [name for name in names if name not in (actual, *forecasts.columns)]
    return Layout(forecasts, keys, actual)


def _find_wide(names: list[str], roles: Roles) -> Wide | None:
    if roles.samples:
        return Wide(samples=split_series(_matching(names, roles.samples)))
    if roles.pred is not None or roles.quantile is not None:
        return None
    if roles.interval is not None and not 0 < roles.interval < 1:
        raise InputError(
            f"{setting('interval', roles.interval)} is not a share, such as 0.8 for an 80% interval."
        )
    if {"yhat_lower", "yhat_upper"} <= set(names):
        return _prophet(names, roles.interval)
    if quantiles := quantile_columns(names):
        return _with_note_on_middle(quantiles)
    if samples := sample_columns(names):
        return Wide(samples=samples)
    if bounds := bound_columns(names, roles.interval or 0.5):
        if roles.interval is not None:
            return _with_note_on_middle(bounds)
        if not Wanted("quantile", None, LEVEL + MEMBER).find(names):
            problem = f"The columns {listed(Wide(bounds).numbers)} do not say how wide their interval is."
            raise ask(problem, "interval", {share: f"it covers {share:.0%}" for share in (0.95, 0.9, 0.8)})
    return None


def _with_note_on_middle(quantiles: dict[str, Levels]) -> Wide:
    note = (
        "Two quantiles do not show where the middle lies, so positive ones are taken for a lognormal's. "
        f"If they are symmetric about it, add the median or use {setting('interpolation', 'linear')}."
    )
    return Wide(quantiles, notes=[note] * any(len(levels) == 2 for levels in quantiles.values()))


def _prophet(names: list[str], interval: float | None) -> Wide:
    """Prophet gives bounds for the forecast and for each of its components, without their coverage."""
    bounds = bound_columns(names, interval or PROPHET_INTERVAL)
    forecast = {"": bounds.pop("yhat")}
    note = (
        f"Took Prophet's interval for its default, {PROPHET_INTERVAL:.0%}. "
        f"If interval_width was another, give it, as in {setting('interval', 0.95)}."
    )
    return Wide(forecast, unused=[*Wide(bounds).numbers, *PROPHET_PARTS], notes=[note] * (interval is None))


def _find_long(names: Sequence[str], free: list[str], roles: Roles) -> Long:
    level = Wanted("quantile", roles.quantile, LEVEL).find(names)
    member = None if level else Wanted("keys", None, MEMBER).find(free)
    if level is None and member is None:
        level = Wanted("quantile", None, PERHAPS_LEVEL).find(free)
    if level is None and member is None and roles.pred is None and not roles.keys:
        raise InputError(
            "No columns clearly hold quantiles or samples. Quantile columns have names such as 0.1, q10, p90 "
            f"or model-lo-80. Name sample columns with {setting('samples', 'draw*')}. For one row per "
            f"quantile give {setting('pred')} and {setting('quantile')}, and for one row per sample "
            f"{setting('pred')} and {setting('keys')}. The columns are {listed(names)}."
        )
    value = Wanted("pred", roles.pred, VALUE).find(names)
    if value is None:
        raise InputError(
            f"No column clearly holds the values. Name it with {setting('pred')}. "
            f"The columns are {listed(names)}."
        )
    if level:
        return Long(value, level, weight=roles.weight, kind=Wanted("keys", None, KIND).find(names))
    # Left as keys, a weight or a chain would split each forecast.
    weight = roles.weight or (None if roles.keys else Wanted("weight", None, WEIGHT).find(names))
    chain = member and Wanted("keys", None, ["chain"]).find(free)
    return Long(value, members=list(filter(None, [member, chain])), weight=weight)


def _matching(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    found: list[str] = []
    for pattern in patterns:
        some = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
        if not some:
            raise InputError(
                f"No column matches {setting('samples', pattern)}. The columns are {listed(names)}."
            )
        found += some
    return list(dict.fromkeys(found))
