"""How SQL tells which key a label column matches.

SQL gets no rule of its own. Each way in which a column could hold a key is listed, and `KnownLabels` says
which key that value matches, as it does in Python.
"""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from bestpoint.formula.dialects import Dialect
from bestpoint.inputs import KnownLabels, Labels
from bestpoint.inputs.spelling import ISO_DAY, NUMERAL, TRUTHS, read_as, standard_spelling

# A database that prints 7.0 or a midnight adds these, which the keys "7" and "2026-01-31" lack.
EMPTY_ENDING = "([.]0+| 00:00:00)$"
PLAIN_NUMERAL = "^-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][-+][0-9]+)?;$"  # the mark keeps empty text from passing
BOOLEAN_TEXTS = [*TRUTHS, "1", "0", "1.0", "0.0"]


class ColumnType(NamedTuple):
    """What a table's column holds: a `Labels.kind`, whether dates have a time zone, and texts that occur."""

    kind: str
    zoned: bool | None = None
    texts: Sequence[str] = ()


class Comparison(NamedTuple):
    """The SQL for a column's label, for its being missing, and for each key's values with their ranks.

    Where `is_unreadable` holds, the operand cannot be computed and the label matches no key.
    """

    operand: str
    is_missing: str
    literals: dict[str | None, list[tuple[int, str]]]
    is_unreadable: str | None = None


def compare_labels(known: KnownLabels, name: str, held: ColumnType | None, dialect: Dialect) -> Comparison:
    """`held` is None for exported SQL, which must suit a column of the fitted kind and one of text."""
    column, keys = dialect.name(name), [key for key in known.keys if key is not None]
    if held is not None:
        return _typed_comparison(known, column, held, dialect)
    if known.kind == "boolean":  # a table may hold booleans, numbers or words, and all can be read as text
        return _typed_comparison(known, column, ColumnType("text", texts=BOOLEAN_TEXTS), dialect)
    values = [read_as(key, known.kind) for key in keys]
    if known.kind == "text" or None in values:
        return _text_comparison(known, column, dialect)
    if known.kind == "date":
        moment = dialect.zoned if any(value.tzinfo for value in values) else "TIMESTAMP"
        return _typed_comparison(known, f"CAST({column} AS {moment})", ColumnType("date"), dialect)
    if known.kind == "number" and all(abs(value) < 2**53 for value in values):
        text = f"{dialect.as_text.format(column)} || ';'"
        rest = f"REGEXP_REPLACE({text}, {dialect.text(PLAIN_NUMERAL)}, '')"
        number = f"CAST({column} AS {dialect.double})"
        is_unreadable = f"{dialect.is_text.format(column)} AND {rest} <> ''"
        return _typed_comparison(known, number, ColumnType("number"), dialect)._replace(
            is_unreadable=is_unreadable
        )
    return _typed_comparison(known, column, ColumnType(known.kind), dialect)


def _text_comparison(known: KnownLabels, column: str, dialect: Dialect) -> Comparison:
    """Labels that were fitted as text, as from a CSV file, may be whole numbers or days in a table."""
    keys = [key for key in known.keys if key is not None]
    found = _typed_comparison(known, column, ColumnType("text"), dialect)
    if not all(NUMERAL.fullmatch(key) or ISO_DAY.match(key) for key in keys):
        return found
    aliases = {short: key for key in keys if (short := re.sub(EMPTY_ENDING, "", key)) != key}
    aliases |= {key: key for key in keys}
    is_long = any(NUMERAL.fullmatch(key) and len(key) > 7 for key in keys)  # as a double, it has an exponent
    text = dialect.as_digits.format(found.operand) if is_long else found.operand
    trimmed = f"REGEXP_REPLACE({text}, {dialect.text(EMPTY_ENDING)}, '')"
    operand = f"CASE WHEN {dialect.is_text.format(column)} THEN {found.operand} ELSE {trimmed} END"
    return Comparison(operand, found.is_missing, _ranked_literals(aliases.items(), dialect))


def _typed_comparison(known: KnownLabels, column: str, held: ColumnType, dialect: Dialect) -> Comparison:
    values = list(dict.fromkeys(_possible_values([key for key in known.keys if key is not None], held)))
    positions = known.match(Labels(np.arange(len(values)), values)).tolist()
    operand, is_missing = column, f"{column} IS NULL"
    if held.kind == "number":
        is_missing += f" OR {column} = {dialect.number(math.nan)}"
    elif held.kind == "text":
        operand = dialect.as_text.format(column)
    elif held.kind == "bytes":  # the dialects share no literal for bytes, but they share this function
        operand = dialect.as_text.format(f"MD5({column})")
        values = [hashlib.md5(value, usedforsecurity=False).hexdigest() for value in values]
    pairs = [(value, known.keys[at]) for value, at in zip(values, positions, strict=True) if at >= 0]
    return Comparison(operand, is_missing, _ranked_literals(pairs, dialect))


def _ranked_literals(
    pairs: Iterable[tuple[Any, str | None]], dialect: Dialect
) -> dict[str | None, list[tuple[int, str]]]:
    """From values with their keys."""
    literals: dict[str | None, list[tuple[int, str]]] = {}
    for rank, (value, key) in enumerate(sorted(pairs, key=_order)):
        literals.setdefault(key, []).append((rank, dialect.literal(value)))
    return literals


def _possible_values(keys: list[str], column_type: ColumnType) -> Iterator[Any]:
    """The values by which a column of this type could match the keys."""
    yield from column_type.texts
    for key in keys:
        value = read_as(key, column_type.kind)
        match column_type.kind:
            case _ if value is None:
                pass
            case "text" if key in TRUTHS:
                yield from TRUTHS
            case "text":
                yield from (key, unicodedata.normalize("NFC", key), unicodedata.normalize("NFD", key))
            case "boolean":
                yield bool(value)
            case "number":
                yield from _possible_numbers(value)
            case "date" if column_type.zoned not in (None, bool(value.tzinfo)):
                pass
            case _:
                yield value


def _possible_numbers(number: int | Decimal) -> list[int | float]:
    if -(10**38) < number < 10**38 and number == int(number):
        return [int(number)]  # a long id has more digits than a double
    short = float(standard_spelling(number))
    return [float(Decimal(number)), short, *([float(np.float32(short))] if abs(short) < 1e7 else [])]


def _order(pair: tuple[Any, str | None]) -> Any:
    value = pair[0]
    return value.replace(tzinfo=value.tzinfo or UTC) if isinstance(value, datetime) else value
