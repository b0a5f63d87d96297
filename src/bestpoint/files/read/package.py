"""An xlsx file as the zip of XML parts that it is, for what a reader of values does not tell."""

import io
import posixpath
import zipfile
from typing import Any

from lxml import etree

from bestpoint.files.read.sheet_xml import PARSER, SheetXml


class Package:
    """Parts are read from `content`. Those in `changed` take their place when the package is saved."""

    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        self.changed: dict[str, Any] = {}
        self._spellings = {name.lower(): name for name in self.archive.namelist()}  # names ignore case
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
        return b"macroEnabled.main" in self.archive.read("[Content_Types].xml")

    @property
    def titles(self) -> list[str]:
        return [sheet.get("name") for sheet in self.read(self.book).iter("{*}sheet")]

    def read(self, part: str) -> Any:
        return (
            self.changed[part] if part in self.changed else etree.fromstring(self.archive.read(part), PARSER)
        )

    def edit(self, part: str) -> Any:
        """A part's root element. Changes to it are saved."""
        return self.changed.setdefault(part, self.read(part))

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that `part` refers to, by the ids under which it does."""
        if (links := self.relationships_of(part)) not in self.archive.namelist():
            return {}
        folder = posixpath.join("/", posixpath.dirname(part))
        return {
            link.get("Id"): self._spelled(
                posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            )
            for link in self.read(links)
            if link.get("Type", "").endswith(kind)
        }

    def relationships_of(self, part: str) -> str:
        folder, name = posixpath.split(part)
        return self._spelled(posixpath.join(folder, "_rels", f"{name}.rels"))

    def _spelled(self, name: str) -> str:
        return self._spellings.get(name.lower(), name)

    def sheet_entry(self, title: str) -> tuple[Any, str]:
        """A sheet's element in the workbook, and the name of the attribute that links it to its part."""
        entry = next(sheet for sheet in self.read(self.book).iter("{*}sheet") if sheet.get("name") == title)
        return entry, next(name for name in entry.attrib if name.endswith("}id"))

    def sheet_part(self, title: str) -> str:
        entry, link = self.sheet_entry(title)
        return self.related(self.book, "/worksheet")[entry.get(link)]

    def sheet(self, title: str) -> SheetXml:
        return SheetXml(self.archive.read(self.sheet_part(title)))

    def is_set(self, element: str, attribute: str) -> bool:
        """Whether a setting of the workbook is on."""
        found = self.read(self.book).find(f"{{*}}{element}")
        return found is not None and found.get(attribute) in ("1", "true")
