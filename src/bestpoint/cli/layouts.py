"""Which columns of a file hold its probabilistic forecasts, and in what layout."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from bestpoint.cli.history import OBVIOUS_PRED
from bestpoint.cli.level_names import Levels, quantile_columns
from bestpoint.errors import InputError
from bestpoint.files.headers import Wanted, listed
from bestpoint.files.table import Table

OBVIOUS_VALUE = ("value", *OBVIOUS_PRED)
OBVIOUS_LEVEL = ("quantiles?|quantilelevel|outputtypeid", "level|tau|q|prob|probability")
OBVIOUS_MEMBER = ("(?:sample|member|ensemblemember|draw|reali[sz]ation|simulation|path)(?:id|no|index)?",)
OBVIOUS_KIND = ("outputtype", "type")
MEMBER_COLUMN = re.compile(
    r"(?:.*[-_ ])?(?:samples?|members?|draws?|sim|simulation|path|ens|reali[sz]ation|scenario|s|m)[-_ .]?\d+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Wide:
    """A row for each forecast, with each model's `quantiles` or else with `members`."""

    quantiles: dict[str, Levels] = field(default_factory=dict)
    members: Sequence[str] = ()

    @property
    def numbers(self) -> list[str]:
        return [*self.members, *(name for levels in self.quantiles.values() for name in levels)]


@dataclass(frozen=True)
class Long:
    """A row for each member or, with a `level`, each quantile. Where there is a `kind`, rows of others go."""

    value: str
    level: str | None = None
    member: str | None = None
    kind: tuple[str, str] | None = None  # a column, and what it says in the rows to use

    @property
    def numbers(self) -> list[str]:
        return [self.value]


def obvious(table: Table, option: str, name: str | None, patterns: Sequence[str]) -> str | None:
    """The column given to `option`, or else one with an obvious header, if there is one."""
    wanted = Wanted(option, name, patterns)
    return table.find(wanted) if name is not None or wanted.positions(table.header) else None


def find_layout(
    table: Table,
    taken: Sequence[str],
    pred: str | None,
    level: str | None,
    samples: Sequence[str],
    keyed: bool,
) -> Wide | Long:
    """The layout that the options name or the header shows. The columns `taken` have other roles."""
    names = [name for name in table.names if name not in taken]
    if samples:
        return Wide(members=_matching(table.name, names, samples))
    if pred is None and level is None:
        if quantiles := quantile_columns(names):
            return Wide(quantiles)
        if len(members := list(filter(MEMBER_COLUMN.fullmatch, names))) > 1:
            return Wide(members=members)
    named_level = obvious(table, "--quantile", level, OBVIOUS_LEVEL[:1])
    member = obvious(table, "--key", None, OBVIOUS_MEMBER) if named_level is None else None
    if named_level is None and member is None:
        named_level = obvious(table, "--quantile", None, OBVIOUS_LEVEL[1:])
        named_level = None if named_level in taken else named_level
    if named_level is None and member is None and pred is None and not keyed:
        raise InputError(
            f"{table.name}: no columns clearly hold quantiles or samples. Quantile columns have names such "
            "as 0.1, q10, p90 or model-lo-80. Name sample columns with --samples 'draw*'. For one row per "
            "quantile give --pred and --quantile, and for one row per sample --pred and --key. "
            f"The columns are {listed(table.names)}."
        )
    value = table.find(Wanted("--pred", pred, OBVIOUS_VALUE))
    kind = _kind(table) if named_level else None
    return (
        Long(value, None, named_level, kind)
        if kind and kind[1] == "sample"
        else Long(value, named_level, member, kind)
    )


def _kind(table: Table) -> tuple[str, str] | None:
    """A hub's file has rows of several kinds. Its quantiles are used, or failing those its samples."""
    import polars as pl

    column = obvious(table, "--key", None, OBVIOUS_KIND)
    if column is None:
        return None
    kinds = set(table.column(pl.col(column).cast(pl.String).unique()))
    return next(((column, kind) for kind in ("quantile", "sample") if kind in kinds), None)


def _matching(file: str, names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    found: list[str] = []
    for pattern in patterns:
        some = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
        if not some:
            raise InputError(
                f'{file}: no column matches --samples "{pattern}". The columns are {listed(names)}.'
            )
        found += some
    return list(dict.fromkeys(found))
