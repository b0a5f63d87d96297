"""Add columns or a sheet to a copy of a workbook. Every other part is copied byte for byte.

Libraries that load and save whole workbooks drop the stored results of formulas, and what they do not model,
such as shapes, slicers and details of charts. No cell moves here, so no formula or range needs rewriting.
"""

import copy
import posixpath
import re
import shutil
import zipfile
from collections.abc import Callable, Sequence
from typing import IO, Any

from lxml import etree

from bestpoint.files.additions import NewColumn, NewRows
from bestpoint.files.package import Package, column_letters, column_number, relationships_of
from bestpoint.files.parts import Part
from bestpoint.files.xlsx import SHEET_COLUMNS
from bestpoint.wording import free_name

Element = Any
LONGEST_TITLE = 31
KEPT_IN_A_NEW_SHEET = ("sheetViews", "sheetFormatPr", "cols", "sheetData", "mergeCells")


class CannotKeep(Exception):
    """Something in the workbook would be lost. The message says what."""


def add_columns(package: Package, part: Part, columns: Sequence[NewColumn]) -> None:
    """Add the columns right of the last one that is in use."""
    name, first, header = package.sheet_part(part.page.title), len(part.names), part.position
    if first + len(columns) > SHEET_COLUMNS:
        raise CannotKeep("its sheet has no room for more columns")
    places = [
        (column_letters(first + offset), column_letters(column.like)) for offset, column in enumerate(columns)
    ]
    values = [[None] * (header + 1) + column.values.fill_nan(None).to_list() for column in columns]

    def extend(row: Element, number: int) -> bool:
        if not len(row) or number > len(values[0]):
            return True
        row.attrib.pop("spans", None)
        cells = _cells(row, number)
        # Formatted cells may lie further right, and the cells of a row must stay in order.
        later = (
            []
            if _column_of(row[-1]) in range(first)
            else [cell for cell in row if _column_of(cell) not in range(first)]
        )
        for column, (letters, like), own in zip(columns, places, values, strict=True):
            content = column.headings.get(number - 1, own[number - 1])
            model = cells.get(f"{like}{number}")
            if isinstance(content, int):
                model = cells.get(f"{column_letters(content)}{number}")
            if content is None and (model is None or number <= header):
                continue
            if len(cells.get(f"{letters}{number}", ())):
                raise CannotKeep(f"the cell {letters}{number} is in use")
            row.append(
                _copy_of(model, f"{letters}{number}")
                if isinstance(content, int)
                else _cell(row, f"{letters}{number}", model, content)
            )
        if later:
            in_order = {_column_of(cell): cell for cell in row}
            row[:] = [in_order[column] for column in sorted(in_order)]
        return True

    root, rows = _rewritten(package, name, extend)
    last = first + len(columns) - 1
    for merged in root.iter("{*}mergeCell"):
        (left, _), (right, bottom) = _corners(merged.get("ref"))
        if right >= first and left <= last and bottom > header:
            raise CannotKeep(f"the merged cells {merged.get('ref')} lie where the new column belongs")
    for offset, column in enumerate(columns):
        _copy_width(root, column.like, first + offset)
    for element in root.iterchildren("{*}dimension", "{*}autoFilter"):
        _widen(element, first, last)
    for table in package.related(name, "/table").values():
        _extend_table(package, table, header, first, columns)
    package.changed[name] = _joined(root, rows)


def add_sheet(package: Package, part: Part, new: NewRows) -> str:
    """Add a sheet with the part's header and the new rows, formatted as they are there. Return its title."""
    assert part.across
    across, top = part.across, part.position + 1
    positions = {top + row + 1: position for position, row in enumerate(new.rows)}
    values = {column: own.fill_nan(None).to_list() for column, own in new.values.items()}
    first_period, above = min(values), {}

    def copy_row(row: Element, number: int) -> bool:
        cells = {column_number(place): cell for place, cell in _cells(row, number).items()}
        labels = {
            column: _copy_of(cell, "")
            for column, cell in cells.items()
            if column < first_period and len(cell)
        }
        if number > top and labels.keys() - {across.figure_column}:
            above.update(labels)
        if number > top and number not in positions:
            return False
        target = number if number <= top else top + 1 + positions[number]
        copies = []
        for column in sorted(cells.keys() | (() if number <= top else {*values, *above})):
            place, cell = f"{column_letters(column)}{target}", cells.get(column)
            if number > top and column in values:
                copies.append(_cell(row, place, cell, values[column][positions[number]]))
            elif number > top and column == across.figure_column:
                copies.append(_cell(row, place, cell, new.name))
            elif (
                number > top
                and column in above
                and column not in labels
                and column in new.has_label
                and new.has_label[column][positions[number]]
            ):
                copies.append(_copy_of(above[column], place))  # a label that was merged over the item's rows
            elif cell is not None and (column < first_period or column in values or number < top):
                copies.append(_copy_of(cell, place))  # but no total or remark, which was about the forecasts
        row[:] = copies
        for attribute in set(row.attrib) - {"s", "customFormat", "ht", "customHeight"}:
            del row.attrib[attribute]
        row.set("r", str(target))
        return True

    root, rows = _rewritten(package, package.sheet_part(part.page.title), copy_row)
    root[:] = [child for child in root if etree.QName(child).localname in KEPT_IN_A_NEW_SHEET]
    for name in [name for name in root.attrib if name.endswith("}uid")]:
        del root.attrib[name]
    for view in root.iter("{*}sheetView"):
        view.attrib.pop("tabSelected", None)
    for merges in root.findall("{*}mergeCells"):
        merges[:] = [merged for merged in merges if _corners(merged.get("ref"))[1][1] <= top]
        merges.set("count", str(len(merges)))
        if not len(merges):
            root.remove(merges)
    return _register(package, part, f"{new.name} {part.year or ''}".strip(), _joined(root, rows))


def save(package: Package, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        for name in dict.fromkeys([*package.archive.namelist(), *package.changed]):
            content = package.changed.get(name)
            if content is None:
                with package.archive.open(name) as source, archive.open(name, "w") as target:
                    shutil.copyfileobj(source, target)
            else:
                archive.writestr(name, content if isinstance(content, bytes) else _serialised(content))


def _rewritten(
    package: Package, name: str, edit: Callable[[Element, int], bool]
) -> tuple[Element, list[bytes]]:
    """A sheet without its rows, and the rows that `edit` changed and kept. One row is parsed at a time."""
    rows, number, declarations = [], 0, None
    with package.archive.open(name) as source:
        events = etree.iterparse(source, tag="{*}row", resolve_entities=False, remove_comments=True)
        for _, row in events:
            holder = row.getparent()
            if not holder.tag.endswith("}sheetData"):
                continue
            if declarations is None:  # lxml would repeat the sheet's namespaces on every row
                declarations = [
                    f' xmlns{":" * bool(prefix)}{prefix or ""}="{uri}"'.encode()
                    for prefix, uri in holder.nsmap.items()
                ]
            number = int(row.get("r", number + 1))
            if edit(row, number):
                text = etree.tostring(row, encoding="utf-8", with_tail=False)
                for declaration in declarations:
                    text = text.replace(declaration, b"", 1)
                rows.append(text)
            row.clear()
            del holder[: holder.index(row)]
    return events.root, rows


def _joined(root: Element, rows: Sequence[bytes]) -> bytes:
    holder = root.find("{*}sheetData")
    holder[:], holder.text = [], None
    holder.append(etree.Comment("rows"))
    before, after = _serialised(root).split(b"<!--rows-->")
    return b"".join([before, *rows, after])


def _serialised(root: Element) -> bytes:
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True))


def _cells(row: Element, number: int) -> dict[str, Element]:
    """A row's cells by their references, which some programs leave out."""
    cells = {cell.get("r"): cell for cell in row}
    if None not in cells:
        return cells
    column = -1
    for cell in row.iterchildren("{*}c"):
        column = column_number(cell.get("r")) if cell.get("r") else column + 1
        cell.set("r", f"{column_letters(column)}{number}")
    return {cell.get("r"): cell for cell in row.iterchildren("{*}c")}


def _column_of(cell: Element) -> int:
    return column_number(cell.get("r")) if cell.get("r") else SHEET_COLUMNS  # an extension comes last


def _cell(row: Element, place: str, model: Element | None, content: float | str | None) -> Element:
    """A new cell in the format of `model`. Text is stored as text, so it is never a formula."""
    namespace = row.tag.removesuffix("row")
    cell = row.makeelement(f"{namespace}c", {"r": place}, {row.prefix: namespace[1:-1]})
    if model is not None and (style := model.get("s")):
        cell.set("s", style)
    if isinstance(content, str):
        cell.set("t", "inlineStr")
        etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t").text = content
    elif content is not None:
        etree.SubElement(cell, f"{namespace}v").text = repr(content)
    return cell


def _copy_of(cell: Element, place: str) -> Element:
    """The cell's value and format, without its formula."""
    twin = copy.deepcopy(cell)
    twin[:] = [child for child in twin if not child.tag.endswith("}f")]
    twin.attrib.pop("cm", None)
    twin.set("r", place)
    return twin


def _corners(reference: str) -> list[tuple[int, int]]:
    """The column from 0 and the row from 1 of a range's first and last cells."""
    ends = reference.replace("$", "").split(":")
    return [(column_number(end), int(re.sub("[A-Z]", "", end) or 0)) for end in (ends[0], ends[-1])]


def _widen(element: Element, first: int, last: int) -> None:
    """Take the new columns into a range that ends beside them, so that sorting keeps each row together."""
    if element.get("ref"):
        (left, top), (right, bottom) = _corners(element.get("ref"))
        if first - 1 <= right < last:
            element.set("ref", f"{column_letters(left)}{top}:{column_letters(last)}{bottom}")


def _extend_table(package: Package, name: str, header: int, first: int, columns: Sequence[NewColumn]) -> None:
    table = package.read(name)
    (_, top), (right, _) = _corners(table.get("ref"))
    titles = [column.headings.get(header) for column in columns]
    has_own_names = all(isinstance(title, str) for title in titles) and len(set(titles)) == len(titles)
    # A query fills its table anew, and knows nothing of more columns.
    if (top, right) != (header + 1, first - 1) or table.get("tableType") or not has_own_names:
        return
    table = package.edit(name)
    for element in (table, *table.iterchildren("{*}autoFilter")):
        _widen(element, first, first + len(columns) - 1)
    entries = table.find("{*}tableColumns")
    for title in titles:
        number = 1 + max(int(entry.get("id")) for entry in entries)
        etree.SubElement(entries, entries[0].tag, id=str(number), name=title)
    entries.set("count", str(len(entries)))


def _copy_width(root: Element, like: int, column: int) -> None:
    """Give `column` the width and format of `like`. Each entry covers a range, which counts from 1."""
    for entries in root.findall("{*}cols"):
        kept = []
        for entry in entries:
            low, high = int(entry.get("min")), int(entry.get("max"))
            ranges = [(low, min(high, column)), (max(low, column + 2), high)]
            for start, end in ranges + [(column + 1, column + 1)] * (low <= like + 1 <= high):
                if start <= end:
                    kept.append(copy.deepcopy(entry))
                    kept[-1].attrib.update({"min": str(start), "max": str(end)})
                    for attribute in ("hidden", "collapsed", "outlineLevel") * (start == column + 1):
                        kept[-1].attrib.pop(attribute, None)
        entries[:] = sorted(kept, key=lambda entry: int(entry.get("min")))
        if not kept:
            root.remove(entries)


def _register(package: Package, like: Part, title: str, content: bytes) -> str:
    """Enter a new last sheet in the workbook, its relationships and its content types."""
    book, links = package.edit(package.book), package.edit(relationships_of(package.book))
    types, model_part = package.edit("[Content_Types].xml"), package.sheet_part(like.page.title)
    model, link_attribute = package.sheet_entry(like.page.title)
    sheets = list(book.iter("{*}sheet"))
    title = re.sub(r"[][:*?/\\']", "_", title)[: LONGEST_TITLE - 3]
    title = free_name(title, {sheet.get("name").casefold() for sheet in sheets})
    number = 1 + max(int(sheet.get("sheetId")) for sheet in sheets)
    stems = {
        posixpath.splitext(name)[0].casefold() for name in (*package.archive.namelist(), *package.changed)
    }
    name = free_name(posixpath.join(posixpath.dirname(model_part), f"sheet{number}"), stems) + ".xml"
    link = free_name(f"rIdSheet{number}", {entry.get("Id").casefold() for entry in links})
    package.changed[name] = content
    etree.SubElement(
        model.getparent(), model.tag, {"name": title, "sheetId": str(number), link_attribute: link}
    )
    model_link = next(entry for entry in links if entry.get("Id") == model.get(link_attribute))
    target = posixpath.relpath(name, posixpath.dirname(package.book) or ".")
    etree.SubElement(links, model_link.tag, Id=link, Type=model_link.get("Type"), Target=target)
    content_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
    etree.SubElement(
        types, types.tag.replace("}Types", "}Override"), PartName=f"/{name}", ContentType=content_type
    )
    return title
