"""How DuckDB, PostgreSQL and Spark spell names and values, so that users' text stays text."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from bestpoint.errors import StorageError


@dataclass(frozen=True)
class Dialect:
    quote: str
    double: str
    as_text: str  # in an order that is the order of code points, whatever the server's locale
    is_text: str
    microseconds: str  # since 1970
    zoned: str
    unsafe: str  # characters whose meaning in a literal hangs on a server's settings
    longest: int  # characters in an expression, past which planning it takes minutes

    def name(self, name: str) -> str:
        if not name or "\0" in name or ("$" in self.unsafe and "${" in name):
            raise StorageError(f"SQL cannot name the column {name!r}. Rename it.")
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            word = "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
            return f"CAST('{word}' AS {self.double})"
        digits = repr(float(value)).removesuffix(".0")
        digits += "" if "e" in digits else "e0"  # without an exponent it would be a decimal
        return f"({digits})" if digits[0] == "-" else digits

    def text(self, value: str) -> str:
        pieces = re.split(f"([\\x00-\\x1f{re.escape(self.unsafe)}])", value)
        parts = [
            f"CHR({ord(piece)})" if position % 2 else "'" + piece.replace("'", "''") + "'"
            for position, piece in enumerate(pieces)
        ]
        return f"({' || '.join(parts)})" if parts[1:] else parts[0]

    def literal(self, value: Any) -> str:
        """A label of any kind but bytes, for which the dialects share no literal."""
        match value:
            case str():
                return self.text(value)
            case bool() | int():
                return str(value).upper()
            case float():
                return self.number(value)
            case datetime():
                return f"{self.zoned if value.tzinfo else 'TIMESTAMP'} '{value.isoformat(' ')}'"
        sign, span = "-" if value < timedelta(0) else "", abs(value)
        parts = {"days": span.days, "seconds": span.seconds, "microseconds": span.microseconds}
        return "INTERVAL '" + " ".join(f"{sign}{count} {unit}" for unit, count in parts.items()) + "'"


STANDARD = Dialect(
    quote='"',
    double="DOUBLE PRECISION",
    as_text='CAST({} AS VARCHAR) COLLATE "C"',
    is_text="CAST(pg_typeof({}) AS VARCHAR) IN ('varchar', 'text', 'character varying')",
    microseconds="EPOCH_US({})",
    zoned="TIMESTAMPTZ",
    unsafe="\\",
    longest=12_000_000,
)
SPARK = Dialect(
    quote="`",
    double="DOUBLE",
    as_text="CAST({} AS STRING)",
    is_text="typeof({}) = 'string'",
    microseconds="UNIX_MICROS(CAST({} AS TIMESTAMP))",
    zoned="TIMESTAMP",
    unsafe="\\'$",
    longest=1_500_000,
)
DIALECTS = {"duckdb": STANDARD, "postgresql": STANDARD, "postgres": STANDARD, "spark": SPARK}
