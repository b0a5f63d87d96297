"""Which columns are asked for, and which columns of the files those are."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bestpoint import roles
from bestpoint.errors import InputError
from bestpoint.files.layout.parts import ITEM, PERIOD, Part
from bestpoint.questions import ask, setting
from bestpoint.roles import Wanted, as_list, is_obvious, matching_names, plain_name
from bestpoint.wording import listed

LISTS = ("groups", "time", "features", "numbers", "labels", "keys", "numbers_with_gaps", "categories")
MOST_CHOICES = 12


@dataclass(frozen=True)
class Request:
    """Names as the user typed them. `bestpoint.read` explains those that it shares."""

    actual: str | None = None
    preds: Sequence[str] = ()
    groups: Sequence[str] = ()
    time: Sequence[str] = ()
    issued: str | None = None
    features: Sequence[str] = ()
    numbers: Sequence[str] = ()
    labels: Sequence[str] = ()
    keys: Sequence[str] = ()
    detect: bool = True
    has_actuals: bool = True
    needs_time: bool = True  # if not, an obvious time column that cannot be read is passed over
    numbers_with_gaps: Sequence[str] = ()  # in which NA counts as blank
    categories: Sequence[str] = ()  # labels that may be empty anywhere
    optional_labels: Sequence[str] = ()
    earlier_names: dict[str, str] = field(default_factory=dict)  # of "time" and "issued", tried first

    def __post_init__(self) -> None:
        for role in ("preds", *LISTS):
            object.__setattr__(self, role, as_list(getattr(self, role)))

    @property
    def figures(self) -> list[Wanted]:
        """The forecasts, and then the actuals."""
        preds = [Wanted("pred", name, roles.PRED) for name in self.preds or [None]]  # type: ignore[list-item]
        return [*preds, Wanted("actual", self.actual, roles.ACTUAL)] if self.has_actuals else preds

    @property
    def clocks(self) -> dict[str, Sequence[str]]:
        return {"time": self.time, "issued": as_list(self.issued)}

    @property
    def amounts(self) -> list[str]:
        return [*as_list(self.actual), *self.preds]

    @property
    def all_numbers(self) -> list[str]:
        return list(dict.fromkeys([*self.amounts, *self.numbers, *self.numbers_with_gaps]))

    @property
    def extras(self) -> list[str]:
        """The columns that have no role of their own here."""
        return [*self.numbers, *self.numbers_with_gaps, *self.labels, *self.optional_labels, *self.categories]

    @property
    def others(self) -> list[Wanted]:
        by_role = {role: getattr(self, role) for role in ("groups", "features", "keys")} | self.clocks
        by_role[""] = [name for name in self.extras if name not in self.optional_labels]
        return [Wanted(role, name) for role, names in by_role.items() for name in names]


class Names:
    """The names that all parts offer, each spelled as the first part that has it spells it."""

    def __init__(self, parts: Sequence[Part], files: str, other_sheets: Sequence[str]) -> None:
        self.parts, self.files, self.other_sheets = parts, files, other_sheets
        spellings: dict[str, str] = {}
        self._shared: list[dict[str, str]] = []
        for part in parts:
            across = [] if part.across is None else [ITEM if part.across.are_items else PERIOD]
            own = [*part.figures, *part.columns, *across]
            self._shared.append({name: spellings.get(plain_name(name), name) for name in own})
            spellings = {plain_name(name): name for name in own} | spellings
        pairs = list(zip(parts, self._shared, strict=True))
        self.all = list(dict.fromkeys(name for shared in self._shared for name in shared.values()))
        self.figures = list(dict.fromkeys(shared[name] for part, shared in pairs for name in part.figures))
        self.columns = {shared[name] for part, shared in pairs for name in part.columns}
        self.sizes = {
            shared[name]: size
            for part, shared in pairs
            for name, size in part.sizes.items()
            if name in shared
        }

    def in_part(self, number: int) -> dict[str, str]:
        """A part's own names, by the shared ones."""
        return {shared: own for own, shared in self._shared[number].items()}

    def with_numbers(self, names: Sequence[str]) -> list[str]:
        """The `names` without empty columns and those of words, such as "Forecast Group"."""
        owners = [(part, self.in_part(number)) for number, part in enumerate(self.parts)]
        return [
            name
            for name in names
            if name not in self.columns
            or any(own.get(name) in part.columns and part.holds_numbers(own[name]) for part, own in owners)
        ]

    def named(self, wanted: Wanted, among: Sequence[str]) -> str:
        if len(self.parts) == 1 and self.parts[0].figures == self.parts[0].names:
            return self.parts[0].table.find(wanted)  # which knows repeated headers and the encoding
        return str(wanted.find(among, self.files))

    def figures_for(self, wanted: Wanted, other: str | None) -> list[str]:
        """The figure that is named, or those that are obvious. `other` is the one to compare them with."""
        if wanted.name is not None:
            return [self.named(wanted, self.figures)]
        rivals = wanted.rivals(self.figures)
        for among in (self.with_numbers(rivals), rivals):
            if found := [among[position] for position in wanted.positions(among)]:
                # Of "Forecast North" and "Forecast South", only one goes with "Actual North".
                item = roles.item_in(other or "") if wanted.role == "pred" else None
                found = [name for name in found if item and roles.item_in(name) == item] or found
                if found[1:] and (wanted.role == "actual" or any("(column " in name for name in found)):
                    raise ask(f"{self.files}: {listed(found)} could each be meant.", wanted.role, found)
                return found

        def unlikeliness(name: str) -> tuple[bool, float]:
            size = self.sizes.get(other or "")
            distance = abs(self.sizes.get(name, size) - size) if size else 0
            return is_obvious([name], roles.SOLD) != (wanted.role == "actual"), distance

        choices = dict.fromkeys(
            sorted((x for x in self.with_numbers(self.figures) if x != other), key=unlikeliness)[
                :MOST_CHOICES
            ],
            "",
        )
        what = "actuals" if wanted.role == "actual" else "forecasts"
        problem = f"{self.files}: no name says which are the {what}. It has {listed(self.figures, 20)}."
        raise ask(problem, wanted.role, choices | dict.fromkeys(self.other_sheets, "that sheet"))

    def obvious(self, *patterns: Sequence[str], pred: str, taken: Sequence[str | None]) -> list[str]:
        """For each set of patterns, the first free column that it fits beside the forecast `pred`."""
        beside = next(shared.values() for shared in self._shared if pred in shared.values())
        free = [name for name in beside if name not in taken and (name in self.columns or name == ITEM)]
        found = (matching_names(free, each) for each in patterns)
        return [free[positions[0]] for positions in found if positions]


def resolve(request: Request, names: Names) -> tuple[Request, dict[str, str]]:
    """The request in the files' own spelling, and that spelling for each name that was typed."""
    wanted, actual = request.figures, None
    if request.has_actuals:
        likely = [names.figures[position] for position in wanted[0].positions(names.figures)]
        (actual,) = names.figures_for(wanted.pop(), next(iter(likely), None))
    preds = list(dict.fromkeys(name for column in wanted for name in names.figures_for(column, actual)))
    present = [name for name in request.optional_labels if Wanted("", name).positions(names.all)]
    request = replace(request, labels=[*request.labels, *present], optional_labels=())
    spelled = {str(column.name): names.named(column, names.all) for column in request.others}
    own = {role: list(dict.fromkeys(spelled[name] for name in getattr(request, role))) for role in LISTS}
    issued = spelled.get(request.issued or "")
    if actual and actual in (*preds, *own["groups"], *own["time"], *own["features"], issued):
        raise InputError(
            f'"{actual}" holds the actuals, which are not known when a forecast is made. It cannot also be '
            f"given to {', '.join(map(setting, ('pred', 'groups', 'time')))} or {setting('features')}."
        )
    if actual and not request.actual:
        _require_one_unit(names, Wanted("actual", None, roles.ACTUAL), [actual], preds[0])
    if actual and not request.preds:
        _require_one_unit(names, wanted[0], preds, actual)
    return replace(request, actual=actual, preds=preds, issued=issued, **own), spelled  # type: ignore[arg-type]


def _require_one_unit(names: Names, wanted: Wanted, found: Sequence[str], other: str) -> None:
    """Ask about money against a quantity, and about a name with no unit if one like it has the `other`'s."""
    unit = roles.unit_of(other)
    alike = [x for x in names.figures if unit and roles.unit_of(x) == unit and x != other]
    alike = names.with_numbers(alike)
    for name in found if unit else ():
        if roles.unit_of(name) not in (None, unit):
            problem = f'"{name}" holds {roles.unit_of(name)}, and "{other}" holds {unit}'
        elif not roles.unit_of(name) and (alike := [x for x in wanted.rivals(alike) if x not in found]):
            problem = f'"{name}" and "{alike[0]}" could each be meant'
        else:
            continue
        raise ask(f"{names.files}: {problem}.", wanted.role, list(dict.fromkeys([*alike, name])))
