"""Add columns or a sheet to a copy of a workbook. Every other part is copied byte for byte.

Libraries that load and save whole workbooks drop the stored results of formulas, and what they do not model,
such as shapes, slicers and details of charts. No cell moves here, so no formula or range needs rewriting.
"""

import copy
import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any
from xml.sax.saxutils import escape

import polars as pl
from lxml import etree

from bestpoint.files.layout.parts import Part
from bestpoint.files.read.package import Package
from bestpoint.files.read.sheet_xml import NO_CELLS, ROW_TAG, SheetXml, column_letters, corners, serialised
from bestpoint.files.write.additions import NewColumn, NewRows
from bestpoint.files.write.xlsx import SHEET_COLUMNS
from bestpoint.inputs.calendar.headings import stamp_of
from bestpoint.wording import free_name

Element = Any
LONGEST_TITLE = 31
RANGES_OF_A_SHEET = ("_xlnm.Print_Area", "_xlnm._FilterDatabase")
KEPT_IN_A_NEW_SHEET = ("sheetViews", "sheetFormatPr", "cols", "sheetData", "mergeCells")
_STYLE = pl.col("xml").str.extract(r"""^<[^>]*?(\ss=["'][0-9]+["'])""")


class CannotKeep(Exception):
    """Something in the workbook would be lost. The message says what."""


def add_columns(package: Package, part: Part, columns: Sequence[NewColumn]) -> None:
    """Add the columns right of the last one that is in use, as by formulas that show nothing."""
    sheet, top = package.sheet(part.page.title), part.position + 1
    first = max(
        [len(part.names), *(column + 1 for column in (part.table.sheet.formulas if part.table.sheet else ()))]
    )
    last = first + len(columns) - 1
    if last >= SHEET_COLUMNS:
        raise CannotKeep("its sheet has no room for more columns")
    for merged in sheet.root.iter("{*}mergeCell"):
        (left, _), (right, bottom) = corners(merged.get("ref"))
        if right >= first and left <= last and bottom >= top:
            raise CannotKeep(f"the merged cells {merged.get('ref')} lie where the new column belongs")
    for offset, column in enumerate(columns):
        _copy_width(sheet.root, column.like, first + offset)
    _widen(sheet.root, first, last)
    _widen_names(package, part.page.title, first, last)
    name = package.sheet_part(part.page.title)
    for table in package.related(name, "/table").values():
        _extend_table(package, table, part.position, first, columns)

    numbers = pl.concat(
        _number_cells(column.values, first + offset, column.like).with_columns(
            row=top + 1 + pl.int_range(pl.len())
        )
        for offset, column in enumerate(columns)
    )

    def extended(cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
        yield cells
        yield _formatted(
            numbers.filter(pl.col("row").is_between(cells["row"][0], cells["row"][-1])), cells, sheet
        )
        head = cells.filter(pl.col("row") <= top)
        for position, column in enumerate(columns, start=first) if len(head) else ():
            for row, heading in column.headings.items():
                own = head.filter(row=row + 1, column=heading if isinstance(heading, int) else column.like)
                if isinstance(heading, str):
                    own = _with_text(
                        own if len(own) else head.filter(row=row + 1, column=ROW_TAG), heading, sheet
                    )
                yield _moved(own.with_columns(column=pl.lit(position, pl.Int64)), sheet)

    package.changed[name] = sheet.with_rows(pl.concat(extended(cells)) for cells in sheet.blocks())


def add_sheet(package: Package, part: Part, new: NewRows) -> str:
    """Add a sheet with the part's header and the new rows, formatted as they are there. Return its title."""
    sheet, top = package.sheet(part.page.title), part.position + 1
    root = sheet.root
    root[:] = [child for child in root if etree.QName(child).localname in KEPT_IN_A_NEW_SHEET]
    etree.strip_elements(root, "{*}pivotSelection")
    etree.strip_attributes(root, "tabSelected", "{*}uid")
    for merges in root.findall("{*}mergeCells"):
        merges[:] = [merged for merged in merges if corners(merged.get("ref"))[1][1] <= top]
        merges.set("count", str(len(merges)))
        if not len(merges):
            root.remove(merges)
    content = sheet.with_rows(_copied_rows(sheet, part, new))
    period = stamp_of(part.page.title) or part.year or ""
    return _register(package, part, f"{new.name} {period}".strip(), content)


def _copied_rows(sheet: SheetXml, part: Part, new: NewRows) -> Iterator[pl.DataFrame]:
    """The header and the new rows, block by block."""
    top, row, column = part.position + 1, pl.col("row"), pl.col("column")
    rows, labels = pl.Series("row", new.rows) + top + 1, NO_CELLS
    numbers = pl.concat(
        _number_cells(values, like, like).with_columns(rows) for like, values in new.values.items()
    )
    is_label, is_copied = column.is_between(0, min(new.values) - 1), (row <= top) | row.is_in(rows.implode())
    # A total or a remark right of the periods was about the forecasts, so it is left out.
    is_kept = is_label | (column.is_in(list(new.values)) & (row == top)) | (row < top) | (column == ROW_TAG)
    target = pl.when(row > top).then(top + 1 + pl.lit(rows).search_sorted(row).cast(pl.Int64)).otherwise(row)
    for block in sheet.blocks():
        cells, is_here = block.filter(is_copied), row.is_between(block["row"][0], block["row"][-1])
        labels = pl.concat([labels, block.filter(row > top, is_label, pl.col("xml").str.contains("</"))])
        pieces = [cells.filter(is_kept)]
        for position, has_label in new.has_label.items():  # a label may stand on an earlier row of its item
            wanted = rows.filter(pl.Series(has_label)).to_frame().filter(is_here)
            pieces.append(wanted.join_asof(labels.filter(column=position), on="row").drop_nulls())
        if part.figure_column is not None:
            pieces.append(_with_text(cells.filter(row > top, column=part.figure_column), new.name, sheet))
        if len(cells):
            own = _formatted(
                numbers.filter(is_here).with_columns(row=target), cells.with_columns(row=target), sheet
            )
            yield pl.concat([_moved(pl.concat(pieces).with_columns(row=target), sheet), own])


def save(package: Package, file: IO[bytes]) -> None:
    if b"template" in package.archive.read("[Content_Types].xml"):  # the copy of a template is a workbook
        for entry in package.edit("[Content_Types].xml"):
            entry.set(
                "ContentType",
                re.sub(r"template(?=(?:.macroEnabled)?.main)", "sheet", entry.get("ContentType")),
            )
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in dict.fromkeys([*package.archive.namelist(), *package.changed]):
            content = package.changed.get(name)
            with archive.open(name, "w") as target:
                if content is None:
                    with package.archive.open(name) as source:
                        shutil.copyfileobj(source, target)
                elif isinstance(content, Iterator):
                    target.writelines(content)
                else:
                    target.write(serialised(content))


def _number_cells(values: pl.Series, column: int, like: int) -> pl.DataFrame:
    return (
        values.fill_nan(None)
        .to_frame("value")
        .with_columns(column=pl.lit(column, pl.Int64), like=pl.lit(like, pl.Int64))
    )


def _formatted(numbers: pl.DataFrame, cells: pl.DataFrame, sheet: SheetXml) -> pl.DataFrame:
    """Cells for the `numbers`, each in the format of the cell in its row and in the column "like"."""
    models = cells.filter(pl.col("column").is_in(numbers["like"].unique().implode()))
    found = numbers.join(models.select("row", like="column", style=_STYLE), on=["row", "like"], how="left")
    found = found.filter(pl.any_horizontal(pl.col("value", "style").is_not_null()))
    value = pl.format(f"<{sheet.prefix}v>{{}}</{sheet.prefix}v>", "value").fill_null("")
    xml = pl.format(
        f'<{sheet.prefix}c r="{{}}"{{}}>{{}}</{sheet.prefix}c>',
        _reference(found),
        pl.col("style").fill_null(""),
        value,
    )
    return found.select("row", "column", xml=xml)


def _with_text(cells: pl.DataFrame, text: str, sheet: SheetXml) -> pl.DataFrame:
    """The cells in their own formats, holding `text`. It is stored as text, so it is never a formula."""
    tag = sheet.prefix
    content = f' t="inlineStr"><{tag}is><{tag}t>{escape(_as_stored(text))}</{tag}t></{tag}is></{tag}c>'
    return cells.with_columns(xml=pl.lit(f"<{tag}c") + _STYLE.fill_null("") + pl.lit(content))


def _as_stored(text: str) -> str:
    """XML has no control characters, so a workbook spells them out."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", lambda found: f"_x{ord(found[0]):04X}_", text)


def _moved(cells: pl.DataFrame, sheet: SheetXml) -> pl.DataFrame:
    """Cells and row tags that refer to their "row" and "column", with their values and no formulas."""
    tag, is_row = sheet.prefix, pl.col("column") == ROW_TAG
    height = pl.col("xml").str.extract_all(r' (?:s|customFormat|ht|customHeight)="[^"]*"').list.join("")
    rest = (
        pl.col("xml")
        .str.replace_all(rf"(?s)<{tag}f\b[^>]*/>|<{tag}f\b.*?</{tag}f>", "")
        .str.strip_prefix(f"<{tag}c")
    )
    for name in ("r", "cm"):
        rest = rest.str.replace(rf"""^([^>]*?)\s{name}=["'][^"']*["']""", "${1}")
    start = pl.when(is_row).then(pl.lit(f'<{tag}row r="')).otherwise(pl.lit(f'<{tag}c r="'))
    return cells.with_columns(
        xml=start + _reference(cells) + '"' + pl.when(is_row).then(height + ">").otherwise(rest)
    )


def _reference(cells: pl.DataFrame) -> pl.Expr:
    letters = {
        column: "" if column == ROW_TAG else column_letters(column) for column in cells["column"].unique()
    }
    return pl.col("column").replace_strict(letters, return_dtype=pl.String) + pl.col("row").cast(pl.String)


def _widened(reference: str, first: int, last: int) -> str:
    """Ranges that end beside the new columns take them in, so that sorting and printing keep rows whole."""
    return re.sub(
        r"(?<=:)(\$?)([A-Z]+)(?=\$?[0-9]*(?:,|$))",
        lambda end: end[1] + column_letters(last) if first - 1 <= corners(end[2])[0][0] < last else end[0],
        reference,
    )


def _widen(root: Element, first: int, last: int) -> None:
    for element in root.iter("{*}dimension", "{*}autoFilter", "{*}sortState", "{*}table"):
        if element.get("ref"):
            element.set("ref", _widened(element.get("ref"), first, last))


def _widen_names(package: Package, title: str, first: int, last: int) -> None:
    """The sheet's print area, and the name by which its filter is known."""
    book, number = package.read(package.book), str(package.titles.index(title))
    for name in book.iter("{*}definedName"):
        if name.get("localSheetId") == number and name.get("name") in RANGES_OF_A_SHEET:
            name.text, package.changed[package.book] = _widened(name.text or "", first, last), book


def _extend_table(package: Package, name: str, header: int, first: int, columns: Sequence[NewColumn]) -> None:
    table = package.read(name)
    (_, top), (right, _) = corners(table.get("ref"))
    titles = [column.headings.get(header) for column in columns]
    has_own_names = all(isinstance(title, str) for title in titles) and len(set(titles)) == len(titles)
    # A query fills its table anew, and knows nothing of more columns.
    if (top, right) != (header + 1, first - 1) or table.get("tableType") or not has_own_names:
        return
    table = package.edit(name)
    _widen(table, first, first + len(columns) - 1)
    entries = table.find("{*}tableColumns")
    for title in titles:
        number = 1 + max(int(entry.get("id")) for entry in entries)
        etree.SubElement(entries, entries[0].tag, id=str(number), name=_as_stored(str(title)))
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


def _register(package: Package, like: Part, title: str, content: Iterator[bytes]) -> str:
    """Enter a new last sheet in the workbook, its relationships and its content types."""
    book, links = package.edit(package.book), package.edit(package.relationships_of(package.book))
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
