"""How a label is written as text, how that text is read back, and which values are equal."""

import ast
import datetime
import math
import numbers
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np

KIND_TYPES = {
    "text": (str,),
    "boolean": (bool, np.bool_),
    "number": (numbers.Real, Decimal),
    "date": (datetime.date,),
    "duration": (datetime.timedelta,),
    "bytes": (bytes,),
}
TRUTHS = {
    case(word): word == "true" for word, case in product(["true", "false"], [str.lower, str.title, str.upper])
}
# No leading zeros, since "007" is a code, and no bare exponent, since "1e3" may be one too.
NUMERAL = re.compile(r"-?(?:inf|(?:0|[1-9][0-9]{0,308})(?:\.[0-9]{1,400})?(?:[eE][-+][0-9]{1,3})?)")
ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def kind_of(value_type: type) -> str:
    """Which of `KIND_TYPES` a type belongs to. Any other, such as UUID, counts as the text it prints."""
    return next((kind for kind, types in KIND_TYPES.items() if issubclass(value_type, types)), "text")


def spell(value: Any) -> str:
    """The text under which a label is shown and saved. Saved calibrators depend on it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, numbers.Real) and float(value).is_integer()):
        return str(int(value))  # type: ignore[arg-type]
    if isinstance(value, datetime.timedelta):
        return f"{spell(value.total_seconds())} s"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def read_as(text: str, kind: str) -> Any:
    """The value of this kind that the text spells, or None. True and false count as the numbers 1 and 0."""
    with suppress(ValueError, OverflowError, SyntaxError):
        match kind:
            case "text":
                return text
            case "number" | "boolean" if text in TRUTHS:
                return int(TRUTHS[text])
            case "number" | "boolean" if NUMERAL.fullmatch(text):
                return int(text) if text.lstrip("-").isdigit() else Decimal(text)
            case "date" if ISO_DAY.match(text):
                return datetime.datetime.fromisoformat(text)
            case "duration" if text.endswith(" s") and NUMERAL.fullmatch(text[:-2]):
                return datetime.timedelta(seconds=float(text[:-2]))
            case "bytes" if text.startswith(("b'", 'b"')):
                return value if isinstance(value := ast.literal_eval(text), bytes) else None
    return None


def standard_spelling(value: Any) -> str:
    """One text for all the values that are equal to this one."""
    if isinstance(value, str):
        return value.lower() if value in TRUTHS else unicodedata.normalize("NFC", value)
    if isinstance(value, Decimal):
        if value.is_finite() and value == value.to_integral_value():
            return str(int(value))
        if Decimal(repr(float(value))) != value:  # it has more digits than a double holds
            return f"{value:f}".rstrip("0")
        value = float(value)
    if isinstance(value, float):
        return spell(_without_float32_noise(value))
    if isinstance(value, datetime.datetime) and value.tzinfo:
        with suppress(OverflowError):  # the first and last days of the calendar
            return spell(value.astimezone(datetime.UTC))
    return spell(value)


def _without_float32_noise(value: float) -> float:
    """0.2 for 0.20000000298023224, which is what a column of float32 makes of 0.2."""
    if value.is_integer() or not math.isfinite(value):
        return value
    short = float(f"{value:.6g}")  # float32 keeps any six digits
    return short if abs(short) < 1e7 and float(np.float32(short)) == value else value


def loose_spelling(text: str) -> str:
    """One text for labels that differ but look like a slip: case, spaces, accents, zeros or a time zone."""
    text = text.strip()
    if (raw := read_as(text, "bytes")) is not None:
        text = raw.decode(errors="replace")
    if (moment := read_as(text, "date")) is not None:
        text = spell(moment.replace(tzinfo=None))
    text = unicodedata.normalize("NFKD", text).casefold()
    with suppress(ValueError):
        number = float(TRUTHS.get(text, text))
        if not text.isdigit() or number < 1e15:
            return spell(number if number.is_integer() else float(f"{number:.6g}"))
    return re.sub(r"[\W_]+", "", re.sub(r"(?<![0-9])0+(?=[0-9])", "", text)) or text
