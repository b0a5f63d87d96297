"""Match the labels of new rows to those that were fitted, and report the ones that are new."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from bestpoint.errors import InputError, warn
from bestpoint.inputs.columns import Ints
from bestpoint.inputs.labels import Labels
from bestpoint.inputs.spelling import kind_of, loose_spelling, read_as, standard_spelling

EXAMPLES = 3  # of new labels in a message


@dataclass(frozen=True)
class KnownLabels:
    """The distinct labels that one column had at fitting, as `Labels.texts` and `Labels.kind` give them.

    A label matches the key that is spelled as it is. Failing that, it matches a key of equal value: where
    either is a number, a boolean, a date, a duration or bytes, the other is read as one too. So 8 matches
    "8.00", but two texts are never read as numbers: "1.10" does not match "1.1".
    """

    keys: tuple[str | None, ...]
    kind: str

    @classmethod
    def of(cls, keys: Iterable[str | None], kind: str) -> "KnownLabels":
        """From keys that may repeat."""
        return cls(tuple(dict.fromkeys(keys)), kind)

    def match(self, given: Labels) -> Ints:
        """For each row, the position of its key, or -1."""
        given = given if given.as_written is None else given.as_written
        if self not in given.cache:  # the other lookups on this column mostly have the same keys
            positions = self.positions_of(given.texts)
            for code in np.flatnonzero(positions < 0).tolist():
                positions[code] = self._equal_key(given.values[code], given.texts[code])
            given.cache[self] = positions
        return given.cache[self][given.codes]  # type: ignore[no-any-return]

    def positions_of(self, texts: Sequence[str | None]) -> Ints:
        """For each text, the position of the key that is spelled just so, or -1."""
        return np.fromiter(map(self._by_text.get, texts, repeat(-1)), np.intp, len(texts))

    def near_miss(self, text: str | None) -> str | None:
        """A key that differs from `text` only as by a slip."""
        return None if text is None else self._by_loose_spelling.get(loose_spelling(text))

    def _equal_key(self, value: Any, text: str | None) -> int:
        if text is None:
            return -1
        own_kind = kind_of(type(value))
        kind = self.kind if own_kind == "text" else own_kind
        if kind not in self._by_value:
            # The shortest spelling is entered last, so that 7 prefers "7" to "7.0".
            keys = sorted((key for key in self.keys if key is not None), key=len, reverse=True)
            self._by_value[kind] = {_value_of(key, kind): self._by_text[key] for key in keys} | {None: -1}
        return self._by_value[kind].get(_value_of(text, kind), -1)

    @cached_property
    def _by_text(self) -> dict[str | None, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def _by_value(self) -> dict[str, dict[str | None, int]]:
        """Filled for each kind when a label first needs it."""
        return {}

    @cached_property
    def _by_loose_spelling(self) -> dict[str, str]:
        return {loose_spelling(key): key for key in self.keys if key is not None}


def _value_of(text: str, kind: str) -> str | None:
    value = read_as(text, kind)
    return None if value is None else standard_spelling(value)


class NewLabels(NamedTuple):
    """The labels of one column that match no key, the commonest first."""

    column: str
    values: list[Any]
    rows: int
    all_rows: int
    near_misses: list[tuple[Any, str]]  # a new label, and the key that it resembles

    @property
    def is_respelled(self) -> bool:
        """Whether no label matches, and most of them nearly do."""
        return 0 < self.rows == self.all_rows and 2 * len(self.near_misses) >= len(self.values)


def check_labels(
    known: Mapping[str, KnownLabels],
    given: Mapping[str, Labels],
    *,
    counts: Ints | None = None,
    strict: Collection[str] | None = None,
) -> None:
    """Warn once of labels that were not fitted. Refuse a column of fitted ones in another spelling.

    Parameters
    ----------
    known, given : mapping
        The fitted and the new labels, under the names by which the user knows the columns.
    counts : ndarray of int, optional
        How many rows each row of `given` stands for.
    strict : collection of str, optional
        The columns that may be refused, if not all.

    Examples
    --------
    >>> from bestpoint.inputs import labels
    >>> check_labels({"store": KnownLabels(("008",), "text")}, {"store": labels([8], "store")})
    Traceback (most recent call last):
    bestpoint.errors.InputError: No label of store matches one that was fitted. 8 is not the fitted '008'...
    """
    found = [_new_labels(name, known[name], given[name], counts) for name in known]
    for new in found:
        if new.is_respelled and (strict is None or new.column in strict):
            raise InputError(
                f"No label of {new.column} matches one that was fitted.{_near_misses([new])} "
                "Give the same column as at fitting, with its labels written in the same way."
            )
    if found := [new for new in found if new.values]:
        more = len(found) - EXAMPLES
        parts = [
            *map(_unseen, found[:EXAMPLES]),
            *(
                [f"So {'has 1 more column' if more == 1 else f'have {more} more columns'}."]
                if more > 0
                else []
            ),
        ]
        warn(f"{' '.join(parts)} Those rows get the shared fix.{_near_misses(found)}")


def _new_labels(column: str, known: KnownLabels, given: Labels, counts: Ints | None) -> NewLabels:
    unmatched = np.flatnonzero(known.match(given) < 0)
    sizes = np.bincount(given.codes[unmatched], None if counts is None else counts[unmatched])
    codes = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    near = ((given.values[code], known.near_miss(given.texts[code])) for code in codes)
    near_misses = [(value, key) for value, key in near if key is not None]
    all_rows = len(given) if counts is None else int(counts.sum())
    return NewLabels(column, [given.values[code] for code in codes], int(sizes.sum()), all_rows, near_misses)


def _unseen(new: NewLabels) -> str:
    labels = "1 label" if len(new.values) == 1 else f"{len(new.values):,} labels"
    rows = f"{new.rows:,} of {new.all_rows:,} rows"
    return f"{new.column} has {labels} not seen at fitting ({_listed(new.values)}), in {rows}."


def _near_misses(found: list[NewLabels]) -> str:
    pairs = [pair for new in found for pair in new.near_misses][:EXAMPLES]
    return "".join(f" {_shown(value)} is not the fitted {_shown(key)}, but close." for value, key in pairs)


def _listed(values: Sequence[Any]) -> str:
    return ", ".join([*map(_shown, values[:EXAMPLES]), *(["..."] if len(values) > EXAMPLES else [])])


def _shown(value: Any) -> str:
    text = "a missing label" if value is None else repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else text[:57] + "..."
