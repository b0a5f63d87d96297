"""How DuckDB, PostgreSQL and Spark spell names and values, so that users' text stays text."""

import math
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from bestpoint.errors import StorageError


class Steps(NamedTuple):
    """Templates by which one expression computes a value once and reads it many times.

    Each step turns a record into the next, and reads the fields of the one before under the name `record`.
    """

    start: str
    field: str
    step: str
    finish: str
    most: int


@dataclass(frozen=True)
class Dialect:
    quote: str
    double: str
    as_text: str  # in an order that is the order of code points, whatever the server's locale
    is_text: str
    microseconds: str  # since 1970
    as_digits: str  # the text of a number, with no exponent
    zoned: str
    unsafe: str  # characters whose meaning in a literal hangs on a server's settings
    element: str  # of a list of numbers, from 1 up
    median: str  # of those numbers in a list that are not missing
    steps: Steps
    longest: int  # characters in an expression, past which planning it takes minutes
    holds_trees: bool  # planning a forest exhausts the memory of Spark's driver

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


DUCKDB = Dialect(
    quote='"',
    double="DOUBLE PRECISION",
    as_text='CAST({} AS VARCHAR) COLLATE "C"',
    is_text="CAST(PG_TYPEOF({}) AS VARCHAR) IN ('varchar', 'text', 'character varying')",
    microseconds="EPOCH_US({})",
    as_digits="{}",
    zoned="TIMESTAMPTZ",
    unsafe="\\",
    element="(ARRAY[{items}])[{at}]",
    median="LIST_MEDIAN(LIST_FILTER([{items}], LAMBDA item: item <> {nan}))",
    steps=Steps(  # a subquery would become a join, which reorders the rows
        start="[0]",
        field="'{name}': {value}",
        step="LIST_TRANSFORM({before}, LAMBDA {record}: {{{fields}}})",
        finish="LIST_TRANSFORM({before}, LAMBDA {record}: {value})[1]",
        most=250,
    ),
    longest=12_000_000,
    holds_trees=True,
)
POSTGRESQL = replace(
    DUCKDB,
    microseconds="(CAST(EXTRACT(EPOCH FROM {}) * 1000000 AS DOUBLE PRECISION))",
    median=(
        "(SELECT PERCENTILE_CONT(5e-1) WITHIN GROUP (ORDER BY item) FROM UNNEST(ARRAY[{items}]) AS item "
        "WHERE item <> {nan})"
    ),
    steps=Steps(
        start="(SELECT)",
        field="{value} AS {name}",
        step="(SELECT {fields} FROM {before} AS {record} OFFSET 0)",  # the offset keeps it from being inlined
        finish="(SELECT {value} FROM {before} AS {record})",
        most=250,
    ),
)
SPARK = Dialect(
    quote="`",
    double="DOUBLE",
    as_text="CAST({} AS STRING)",
    is_text="typeof({}) = 'string'",
    # A cast to TIMESTAMP would put a date, or a time with no zone, in the session's zone.
    microseconds=(
        "(CASE WHEN typeof({0}) = 'timestamp' THEN UNIX_MICROS(CAST({0} AS TIMESTAMP)) ELSE "
        "CAST(CAST(CAST({0} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01' AS INTERVAL SECOND) "
        "AS DECIMAL(19, 6)) * 1000000 END)"
    ),
    as_digits="COALESCE(CAST(TRY_CAST(REGEXP_SUBSTR({0}, '.*E[0-9]+') AS DECIMAL(38, 9)) AS STRING), {0})",
    zoned="TIMESTAMP",
    unsafe="\\'$",
    element="ELEMENT_AT(ARRAY({items}), {at})",
    median=(
        "TRANSFORM(ARRAY(SORT_ARRAY(FILTER(ARRAY({items}), item -> item <> {nan}))), items -> "
        "GET(items, CAST((SIZE(items) - 1) / 2 AS INT)) / 2 "
        "+ GET(items, CAST(SIZE(items) / 2 AS INT)) / 2)[0]"
    ),
    steps=Steps(
        start="ARRAY(0)",
        field="'{name}', {value}",
        step="TRANSFORM({before}, {record} -> NAMED_STRUCT({fields}))",
        finish="TRANSFORM({before}, {record} -> {value})[0]",
        most=30,  # its analyser takes three rounds for each, and stops after a hundred
    ),
    longest=1_500_000,
    holds_trees=False,
)
DIALECTS = {"duckdb": DUCKDB, "postgresql": POSTGRESQL, "postgres": POSTGRESQL, "spark": SPARK}
