"""Numbers as people type them, read by one rule for each column."""

import math
import re

import polars as pl

from bestpoint.files.read.table import cell_error, mapped

OTHER_MARK = {".": ",", ",": "."}


# Not NFKC, which would read the footnote in 12² as a digit.
_LOOKALIKES = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)} | {
    "−": "-",
    "–": "-",
    "▲": "-",
    "△": "-",
    "’": "'",
}
_CURRENCY = (
    r"(?:US|AU?|CA?|NZ|HK|NT|[RS])?\p{Sc}|[円元원\\]|kr\.?|zł|Kč|Ft|Fr\."  # cp932 stores ¥ as a backslash
    r"|USD|EUR|JPY|GBP|CHF|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|KRW|SGD|HKD|ZAR"
)


def tidy(text: pl.Expr) -> pl.Expr:
    """Text with ASCII in place of its lookalikes, and with single plain spaces."""
    return (
        text.str.replace_many(_LOOKALIKES)
        .str.replace_all(r"[\s\x00\u200b-\u200f\ufeff]+", " ")
        .str.strip_chars()
    )


def read_numbers(text: pl.Series, mark: str) -> pl.Series:
    """The finite number in each cell when `mark` is the decimal mark, and null where there is none."""
    cell = pl.first()
    if mark == ",":
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
    numbers = mapped(text, cell.cast(pl.Float64, strict=False))
    if numbers.null_count() > text.null_count():
        dressed = (numbers.is_null() & text.is_not_null()).arg_true()
        numbers = numbers.scatter(dressed, _undress(text.gather(dressed), mark))
    if not math.isfinite(numbers.sum()):
        numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    return numbers.alias(text.name)


def _undress(text: pl.Series, mark: str) -> pl.Series:
    """Read cells with thousands separators, currency signs, accountants' minus signs or percent signs."""
    point, other = re.escape(mark), re.escape(OTHER_MARK[mark])
    whole = (
        rf"[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{3}})+|(?: [0-9]{{3}})+|(?:'[0-9]{{3}})+)"
        rf"|[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}"  # lakh and crore
    )
    digits = rf"(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    bare = tidy(pl.first()).str.replace(rf"^([-+(]?) ?(?:{_CURRENCY}) ?| ?(?:{_CURRENCY})(\)?)$", "${1}${2}")
    parts = bare.str.extract_groups(
        rf"^(?<before>[-+(]?) ?(?<digits>{digits}) ?(?<percent>%?)(?<after>[-)]?)$"
    )
    size = pl.col("digits").str.replace_all(rf"[{other} ']", "").str.replace(mark, ".", literal=True)
    signs = {"|": 1.0, "+|": 1.0, "-|": -1.0, "|-": -1.0, "(|)": -1.0}
    sign = pl.format("{}|{}", "before", "after").replace_strict(signs, default=None, return_dtype=pl.Float64)
    percent = pl.when(pl.col("percent") == "%").then(100.0).otherwise(1.0)
    cells = text.to_frame().lazy().select(parts.struct.unnest())
    return cells.select(sign * size.cast(pl.Float64, strict=False) / percent).collect().to_series()


def shown_mark(text: pl.Series) -> str | None:
    """The decimal mark of the first cell that can be read with only one, such as 12,5 or 1,200,000.

    Empty when no cell has a point or a comma, and None when those that have one do not tell.
    """
    start, size, marked = 0, 200, False
    while start < len(text):
        block = text.slice(start, size)
        block = block.filter(_has_mark(block))
        if len(block):
            marked = True
            point, comma = (read_numbers(block, mark).is_not_null() for mark in ".,")
            if len(telling := (point != comma).arg_true()):
                return "." if point[telling[0]] else ","
        start, size = start + size, size * 20
    return None if marked else ""


def unshown_mark(text: pl.Series, likely: str | None) -> str:
    """The mark for a column in which no cell shows it: the `likely` one, unless that could misread a cell."""
    twofold = read_numbers(text, ".") != read_numbers(text, ",")
    if not twofold.any():
        return "."
    if likely:
        # 950 beside 1.200 or 1.234 suggests thousands: no program pads one and not the other.
        bare, mark = text.filter(~_has_mark(text)), re.escape(likely)
        hints = {rf"{mark}\d\d0": r"\d", rf"^\D*\d{mark}": r"^\D*\d{3}\D*$"}
        if not any(text.str.contains(a).any() and bare.str.contains(b).any() for a, b in hints.items()):
            return likely
    # Three digits after a mark are more often thousands than decimals.
    meanings = {"comma": "1.200 is twelve hundred", "point": "1,200 is twelve hundred"}
    choices = meanings if "." in text.filter(twofold)[0] else dict(reversed(meanings.items()))
    raise cell_error(text, twofold, "has a number that can be read in two ways, {},", ("decimal", choices))


def _has_mark(text: pl.Series) -> pl.Series:
    return mapped(text, pl.first().str.contains_any([".", ",", "．", "，"]))
