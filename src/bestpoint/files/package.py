"""An xlsx file as the zip of XML parts that it is, for what a reader of values does not tell."""

import io
import posixpath
import re
import zipfile
from functools import cache
from typing import Any

from lxml import etree

PARSER = etree.XMLParser(resolve_entities=False)
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c ([^>]*)><(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)


class Package:
    """Parts are read from `content`. Those in `changed` take their place when the package is saved."""

    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        self.changed: dict[str, Any] = {}
        self.book = next(iter(self.related("", "/officeDocument").values()))

    @classmethod
    def of(cls, content: bytes) -> "Package | None":
        """None for a workbook of another format, such as xls, xlsb or ods."""
        try:
            package = cls(content)
        except (zipfile.BadZipFile, StopIteration):
            return None
        return package if package.book.endswith(".xml") else None

    @property
    def has_macros(self) -> bool:
        return b"sheet.macroEnabled.main" in self.archive.read("[Content_Types].xml")

    @property
    def first_title(self) -> str:
        return str(next(self.read(self.book).iter("{*}sheet")).get("name"))

    def read(self, part: str) -> Any:
        return (
            self.changed[part] if part in self.changed else etree.fromstring(self.archive.read(part), PARSER)
        )

    def edit(self, part: str) -> Any:
        """A part's root element. Changes to it are saved."""
        return self.changed.setdefault(part, self.read(part))

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that `part` refers to, by the ids under which it does."""
        if relationships_of(part) not in self.archive.namelist():
            return {}
        folder = posixpath.join("/", posixpath.dirname(part))
        return {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            for link in self.read(relationships_of(part))
            if link.get("Type", "").endswith(kind)
        }

    def sheet_entry(self, title: str) -> tuple[Any, str]:
        """A sheet's element in the workbook, and the name of the attribute that links it to its part."""
        entry = next(sheet for sheet in self.read(self.book).iter("{*}sheet") if sheet.get("name") == title)
        return entry, next(name for name in entry.attrib if name.endswith("}id"))

    def sheet_part(self, title: str) -> str:
        entry, link = self.sheet_entry(title)
        return self.related(self.book, "/worksheet")[entry.get(link)]

    def uncalculated(self, title: str) -> dict[int, str]:
        """By column, the first formula of a sheet if its column's formulas have never been calculated.

        Libraries that write formulas store nothing or 0 as the result, and ask for a calculation on opening.
        """
        settings = self.read(self.book).find("{*}calcPr")
        is_pending = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
        placeholders = (b"", b"0") if is_pending else (b"",)
        firsts: dict[bytes, bytes] = {}
        calculated = set()
        for cell in _FORMULA_CELL.finditer(self.archive.read(self.sheet_part(title))):
            if place := re.search(rb'\br="(([A-Z]+)[0-9]+)"', cell[1]):
                firsts.setdefault(place[2], place[1])
                if (cell[2] or b"") not in placeholders or b't="str"' in cell[1]:
                    calculated.add(place[2])
        return {
            column_number(first.decode()): first.decode()
            for key, first in firsts.items()
            if key not in calculated
        }


def relationships_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def column_number(reference: str) -> int:
    """0 for A7, and 26 for AA7."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


@cache
def column_letters(number: int) -> str:
    return (column_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
