"""A worksheet's XML as a table of its cells, which is many times quicker to work through than a tree."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import polars as pl
from lxml import etree

PARSER = etree.XMLParser(resolve_entities=False)
BLOCK = 1 << 22  # bytes
ROW_TAG = -1  # the column under which a row's own tag is listed


class SheetXml:
    """`root` is the sheet without its rows. `prefix` is that of its tags, such as "x:", and mostly empty."""

    def __init__(self, xml: bytes) -> None:
        start = re.search(rb"<(\w+:|)sheetData\b[^>]*>", xml)
        self._xml, self.prefix = xml, start[1].decode() if start else ""
        self._start = start.end() if start else len(xml)
        self._end = max(self._start, xml.rfind(f"</{self.prefix}sheetData".encode()))
        self.size = len(xml)
        self.root: Any = etree.fromstring(xml[: self._start] + xml[self._end :], PARSER)

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Whole rows at a time: each row tag's and cell's "row" from 1, "column" from 0, and "xml"."""
        start, last_row, tags = self._start, 0, f"<{self.prefix}"
        while start < self._end:
            end = self._xml.find(f"{tags}row".encode(), start + BLOCK, self._end)
            end = self._end if end < 0 else end
            text = self._xml[start:end].replace(f"</{self.prefix}row>".encode(), b"")
            for tag in (f"{tags}row".encode(), *(f"{tags}c{after}".encode() for after in " >/\n")):
                text = text.replace(tag, b"\0" + tag)
            cells = pl.Series("xml", [text.decode()]).str.split("\0").explode()[1:]
            if len(cells):
                yield (block := _numbered(cells, f"{tags}row", last_row))
                last_row = block["row"][-1]
            start = end

    def formulas(self) -> pl.DataFrame:
        """The cells that hold a formula, each with its stored "result"."""
        tag, result = f"<{self.prefix}f", pl.col("xml").str.extract(f"<{self.prefix}v>([^<]*)").fill_null("")
        has_any = re.compile(f"{tag}[ >/]".encode()).search(self._xml, self._start, self._end)
        found = (
            [block.filter(pl.col("xml").str.contains(f"{tag}[ >/]")) for block in self.blocks()]
            if has_any
            else []
        )
        return pl.concat([NO_CELLS, *found]).with_columns(result=result)

    def with_rows(self, blocks: Iterable[pl.DataFrame]) -> Iterator[bytes]:
        """The XML of `root` with these cells. Of two in one place, the later is kept."""
        self.root.find("{*}sheetData").append(etree.Comment("rows"))
        before, after = serialised(self.root).split(b"<!--rows-->")
        yield before
        place, close = pl.col("row") * 2**15 + pl.col("column"), f"</{self.prefix}row>"
        for block in blocks:
            cells = block.sort(place, maintain_order=True).filter(place.ne_missing(place.shift(-1)))["xml"]
            tags = cells.str.starts_with(f"<{self.prefix}row").arg_true()
            cells.scatter(
                tags, close + cells.gather(tags).str.replace_all(r""" spans=\S+?["']|/(>)""", "${1}")
            )
            yield (cells.str.join().item().removeprefix(close) + close).encode()
        yield after


NO_CELLS = pl.DataFrame(schema={"row": pl.Int64, "column": pl.Int64, "xml": pl.String})


def _numbered(cells: pl.Series, row_tag: str, last_row: int) -> pl.DataFrame:
    """A row or cell with no reference of its own follows the one before it."""
    xml, is_row, reference = pl.col("xml"), pl.col("is_row"), pl.col("reference")
    found = (
        cells.to_frame()
        .lazy()
        .with_columns(
            is_row=xml.str.starts_with(row_tag),
            reference=xml.str.extract(r"""^<[^>]*?\sr=["']([A-Z]+|[0-9]+)"""),
        )
        .collect()
    )
    columns = {
        letters: column_number(letters)
        for letters in found.filter(~is_row)["reference"].drop_nulls().unique()
    }
    row = pl.when(is_row).then(reference.cast(pl.Int64, strict=False))
    column = (
        pl.when(is_row)
        .then(ROW_TAG)
        .otherwise(reference.replace_strict(columns, default=None, return_dtype=pl.Int64))
    )
    counts = {"row": (row, is_row.cum_sum().cast(pl.Int64)), "column": (column, pl.int_range(pl.len()))}
    numbers = {
        name: count + (given - count).forward_fill().fill_null(last_row)
        for name, (given, count) in counts.items()
    }
    return found.select(**numbers, xml=xml)


def serialised(root: Any) -> bytes:
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True))


def column_number(reference: str) -> int:
    """0 for A7, and 26 for AA7."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


@cache
def column_letters(number: int) -> str:
    return (column_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def corners(reference: str) -> list[tuple[int, int]]:
    """The column from 0 and the row from 1 of a range's first and last cells."""
    ends = reference.replace("$", "").split(":")
    return [(column_number(end), int(re.sub("[A-Z]", "", end) or 0)) for end in (ends[0], ends[-1])]
