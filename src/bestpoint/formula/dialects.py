"""How DuckDB, PostgreSQL and Spark spell names and values, so that users' text stays text."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bestpoint.errors import StorageError

NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)((\.[0-9]+)?(e[-+][0-9]{1,3})?)")


@dataclass(frozen=True)
class Dialect:
    quote: str
    double: str
    as_text: str  # in an order that is the order of code points, whatever the server's locale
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

    def label(self, key: str, kind: str) -> tuple[Any, str] | None:
        """What a lookup's key sorts by, and its literal. None if no column of this kind can hold it."""
        if kind == "number":
            numeral = NUMERAL.fullmatch(key) or key in ("inf", "-inf")
            if isinstance(numeral, re.Match) and not numeral[2] and len(key) < 39:
                return int(key), key  # a long id has more digits than a double
            return (float(key), self.number(float(key))) if numeral else None
        if kind == "date":
            try:
                moment = datetime.fromisoformat(key)
            except ValueError:
                return None
            literal = f"{self.zoned if moment.tzinfo else 'TIMESTAMP'} '{moment.isoformat(' ')}'"
            return moment.replace(tzinfo=moment.tzinfo or UTC), literal
        return key, self.text(key)


STANDARD = Dialect(
    '"', "DOUBLE PRECISION", 'CAST({} AS VARCHAR) COLLATE "C"', "TIMESTAMPTZ", "\\", 12_000_000
)
SPARK = Dialect("`", "DOUBLE", "CAST({} AS STRING)", "TIMESTAMP", "\\'$", 1_500_000)
DIALECTS = {"duckdb": STANDARD, "postgresql": STANDARD, "postgres": STANDARD, "spark": SPARK}
