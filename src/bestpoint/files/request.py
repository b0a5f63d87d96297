"""Which columns are asked for, and which columns of the files those are."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bestpoint.errors import InputError
from bestpoint.files import roles
from bestpoint.files.headers import Wanted
from bestpoint.files.parts import PERIOD, Part
from bestpoint.header_words import matching_names, plain_name
from bestpoint.wording import listed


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

    @property
    def figures(self) -> list[Wanted]:
        """The forecasts, and then the actuals."""
        preds = [Wanted("--pred", name, roles.PRED) for name in self.preds or [None]]  # type: ignore[list-item]
        return preds + [Wanted("--actual", self.actual, roles.ACTUAL)] * self.has_actuals

    @property
    def extras(self) -> list[str]:
        """The columns that have no role of their own here."""
        return [*self.numbers, *self.numbers_with_gaps, *self.labels, *self.optional_labels, *self.categories]

    @property
    def others(self) -> list[Wanted]:
        by_option = {
            "--by": self.groups,
            "--time": self.time,
            "--issued": [self.issued] if self.issued else [],
            "--feature": self.features,
            "--key": self.keys,
            "": [*self.numbers, *self.numbers_with_gaps, *self.labels, *self.categories],
        }
        return [Wanted(option, name) for option, names in by_option.items() for name in names]


class Names:
    """The names that all parts offer, each spelled as the first part that has it spells it."""

    def __init__(self, parts: Sequence[Part], files: str, other_sheets: Sequence[str]) -> None:
        self.parts, self.files, self.other_sheets = parts, files, other_sheets
        spellings: dict[str, str] = {}
        self._shared: list[dict[str, str]] = []
        for part in parts:
            own = [*part.figures, *part.columns, *[PERIOD] * bool(part.across)]
            self._shared.append({name: spellings.get(plain_name(name), name) for name in own})
            spellings = {plain_name(name): name for name in own} | spellings
        self.all = list(dict.fromkeys(name for shared in self._shared for name in shared.values()))
        figures = (
            shared[name] for part, shared in zip(parts, self._shared, strict=True) for name in part.figures
        )
        self.figures = list(dict.fromkeys(figures))

    def in_part(self, number: int) -> dict[str, str]:
        """A part's own names, by the shared ones."""
        return {shared: own for own, shared in self._shared[number].items()}

    def find(self, wanted: Wanted, among: Sequence[str] | None = None) -> str:
        names = self.all if among is None else among
        try:
            if len(self.parts) == 1 and self.parts[0].figures == self.parts[0].names:
                return self.parts[0].table.find(wanted)  # which knows repeated headers and the encoding
            return names[wanted.position(self.files, names)]
        except InputError as error:
            if among is None:
                raise
            message = str(error)
            if any(part.across for part in self.parts):
                message = message.replace("The columns are", "The periods run across, and the figures are")
            elif any(part.amount is not None for part in self.parts):
                message = message.replace("The columns are", "The figures are")
            if self.other_sheets and not wanted.positions(names):
                message += f" {wanted.option} may also name a sheet: {listed(self.other_sheets)}."
            raise InputError(message) from None

    def forecasts(self, wanted: Sequence[Wanted]) -> list[str]:
        """Those that are named, or else every one that is obvious."""
        found = [self.figures[position] for position in wanted[0].positions(self.figures)]
        if wanted[0].name is None and len(found) > 1 and not any("(column " in name for name in found):
            return [name for name in found if not self.holds_words(name)] or found
        return list(dict.fromkeys(self.find(column, self.figures) for column in wanted))

    def holds_words(self, name: str) -> bool:
        """Whether a column's first cells are all text, as under "Forecast Group"."""
        owners = ((part, self.in_part(number).get(name)) for number, part in enumerate(self.parts))
        return any(part.holds_words(own) for part, own in owners if own in part.columns)

    def obvious(self, *patterns: Sequence[str], pred: str, taken: Sequence[str | None]) -> list[str]:
        """For each set of patterns, the first free column that it fits beside the forecast `pred`."""
        beside = next(shared.values() for shared in self._shared if pred in shared.values())
        free = [name for name in beside if name not in taken]
        found = (matching_names(free, each) for each in patterns)
        return [free[positions[0]] for positions in found if positions]


def resolve(request: Request, names: Names) -> tuple[Request, dict[str, str]]:
    """The request in the files' own spelling, and that spelling for each name that was typed."""
    wanted = request.figures
    actual = names.find(wanted.pop(), names.figures) if request.has_actuals else None
    preds = names.forecasts(wanted)
    present = [name for name in request.optional_labels if Wanted("", name).positions(names.all)]
    request = replace(request, labels=[*request.labels, *present], optional_labels=())
    spelled = {str(column.name): names.find(column) for column in request.others}
    lists = ("groups", "time", "features", "numbers", "labels", "keys", "numbers_with_gaps", "categories")
    own = {role: list(dict.fromkeys(spelled[name] for name in getattr(request, role))) for role in lists}
    issued = spelled.get(request.issued or "")
    if actual and actual in (*preds, *own["groups"], *own["time"], *own["features"], issued):
        raise InputError(
            f'"{actual}" holds the actuals, which are not known when a forecast is made. '
            "It cannot also be given to --pred, --by, --time or --feature."
        )
    if actual and not (request.actual and request.preds):
        _require_one_unit(actual, preds, names)
    return replace(request, actual=actual, preds=preds, issued=issued, **own), spelled  # type: ignore[arg-type]


def _require_one_unit(actual: str, preds: Sequence[str], names: Names) -> None:
    """Refuse money against a quantity, and a name with no unit if another like it has the other side's."""
    units = {unit: name for name in (*reversed(preds), actual) if (unit := roles.unit_of(name))}
    doubt = " and ".join(f'"{name}" holds {unit}' for unit, name in units.items()) if len(units) > 1 else ""
    for own, patterns in ((actual, roles.ACTUAL), (preds[0], roles.PRED)):
        rivals = Wanted("", None, patterns).rivals(names.figures)
        if not roles.unit_of(own) and (
            closer := [name for name in rivals if roles.unit_of(name) in units and name not in preds]
        ):
            doubt = f'"{own}" and "{closer[0]}" could each be meant'
    if doubt:
        raise InputError(
            f"{names.files}: {doubt}. Say what to compare with --actual COLUMN and --pred COLUMN, "
            f"among {listed(names.figures)}."
        )
