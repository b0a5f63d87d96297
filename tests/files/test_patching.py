"""The copy of a workbook: what is added is formatted as the forecasts are, and nothing else changes."""

import io
import re
import shutil
import subprocess
import zipfile

import openpyxl
import pytest
import xlsxwriter

import bestpoint as bp

SHEET = "xl/worksheets/sheet1.xml"


def make(path, is_wide=False, has_table=False):
    with xlsxwriter.Workbook(path) as book:
        sheet, bold = book.add_worksheet("Plan"), book.add_format({"bold": True, "bg_color": "#DDEEFF"})
        amount, code = book.add_format({"num_format": "#,##0"}), book.add_format({"num_format": "000000"})
        sheet.merge_range("A1:D1", "Demand plan", bold)
        sheet.set_column("A:B", 11)
        sheet.set_column("D:D", 21)
        sheet.set_column("E:XFD", 3)
        if is_wide:
            sheet.write_row("A2", ["Item", "Figure", "Jan-26", "Feb-26", "Total"], bold)
            for row, item in ((2, 1402), (4, 1403)):
                sheet.merge_range(row, 0, row + 1, 0, item, code)
                sheet.write_row(row, 1, ["Actual", 1000 * row, 1300], amount)
                sheet.write_row(row + 1, 1, ["Forecast", 1100 * row], amount)
                sheet.write_formula(row + 1, 3, f"=C{row + 2}+1", amount, 1100 * row + 1)
                sheet.write_formula(row + 1, 4, f"=C{row + 2}+D{row + 2}", amount, 2200 * row + 1)
        else:
            header = ["Item", "Month", "Actual", "Forecast"]
            if has_table:
                sheet.add_table("A2:D4", {"columns": [{"header": name} for name in header]})
            else:
                sheet.autofilter("A2:D4")
            sheet.write_row("A2", header, bold)
            for row in (2, 3):
                sheet.write(row, 0, 1402, code)
                sheet.write_row(row, 1, [f"2026-0{row}", 1000 * row], amount)
                sheet.write_formula(row, 3, f"=C{row + 1}*1.1", amount, 1100 * row)
            sheet.write_blank("E3", None, bold)
            sheet.write_blank("H3", None, bold)
        sheet.conditional_format("C3:C9", {"type": "data_bar"})
        sheet.write_comment("A2", "Codes from the ERP")
        sheet.insert_textbox("A9", "A shape")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Plan!$D$3:$D$4"})
        sheet.insert_chart("A16", chart)
        book.add_worksheet("Summary").write_formula("A1", "=SUM(Plan!C3:C4)", None, 4200 if is_wide else 5000)
    return path


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(path, change):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in parts(path).items():
            archive.writestr(name, change(name, part))
    path.write_bytes(content.getvalue())
    return path


def halved(path, name="out.xlsx"):
    plan = bp.read(path)
    return path.with_name(name), plan.write(path.with_name(name), plan.frame["Forecast"] / 2)


def changed(before, after):
    return {name for name, part in parts(after).items() if parts(before).get(name) != part}


def test_a_new_column(tmp_path):
    out, _ = halved(make(tmp_path / "in.xlsx"))
    assert changed(tmp_path / "in.xlsx", out) == {SHEET, "xl/workbook.xml"}  # which names the filter's range
    old_cells = re.findall(rb"<c r=\"[A-DH].*?(?:/>|</c>)", parts(tmp_path / "in.xlsx")[SHEET])
    assert len(old_cells) == 17 and all(cell in parts(out)[SHEET] for cell in old_cells)
    assert re.findall(rb'<c r="(.)3"', parts(out)[SHEET]) == [b"A", b"B", b"C", b"D", b"E", b"H"]
    sheet = openpyxl.load_workbook(out)["Plan"]
    assert [cell.value for cell in sheet["E"]] == [None, "calibrated", 1100, 1650]
    assert (sheet["E2"].font.b, sheet["E3"].font.b, sheet["E3"].number_format) == (True, False, "#,##0")
    widths = {name: round(column.width) for name, column in sheet.column_dimensions.items()}
    assert (widths["D"], widths["E"], widths["F"], sheet.auto_filter.ref) == (22, 22, 4, "A2:E4")


def test_a_table_takes_in_the_new_column(tmp_path):
    out, _ = halved(make(tmp_path / "in.xlsx", has_table=True))
    (table,) = openpyxl.load_workbook(out)["Plan"].tables.values()
    assert (table.ref, table.autoFilter.ref, table.column_names[-1]) == ("A2:E4", "A2:E4", "calibrated")


def test_a_new_sheet(tmp_path):
    out, said = halved(make(tmp_path / "in.xlsx", is_wide=True))
    assert 'a copy of your workbook, plus the sheet "calibrated"' in said
    registers = {"[Content_Types].xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"}
    assert changed(tmp_path / "in.xlsx", out) == {*registers, "xl/worksheets/sheet3.xml"}
    sheet = openpyxl.load_workbook(out)["calibrated"]
    assert list(sheet.values) == [
        ("Demand plan", None, None, None),
        ("Item", "Figure", "Jan-26", "Feb-26"),
        (1402, "calibrated", 1100, 1100.5),
        (1403, "calibrated", 2200, 2200.5),
    ]
    assert (sheet["A3"].number_format, sheet["C3"].number_format) == ("000000", "#,##0")
    assert ([str(cells) for cells in sheet.merged_cells], sheet.sheet_view.tabSelected) == (["A1:D1"], None)
    assert 'the sheet "calibrated_2"' in halved(out, "again.xlsx")[1]


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda part: re.sub(rb"<(/?)(?=[a-z]\w*[ />])", rb"<\1x:", part).replace(
            b' xmlns="', b' xmlns:x="', 1
        ),
        lambda part: re.sub(rb'<c r="[A-D]2"', b"<c", part),
        lambda part: part.replace(b"><", b">\n  <"),
    ],
    ids=["prefixes", "no references", "indented"],
)
def test_xml_as_other_programs_write_it(tmp_path, change, is_wide):
    path = repacked(
        make(tmp_path / "in.xlsx", is_wide), lambda name, part: change(part) if name == SHEET else part
    )
    out, said = halved(path)
    assert "a copy of your workbook" in said
    assert bp.read(out, pred="calibrated").frame["calibrated"][0] == 1100


def test_macros_are_kept_only_under_their_own_ending(tmp_path):
    kinds = (b"openxmlformats-officedocument.spreadsheetml.sheet.main", b"ms-excel.sheet.macroEnabled.main")
    path = repacked(make(tmp_path / "in.xlsm"), lambda _, part: part.replace(*kinds))
    assert "a copy of your workbook" in halved(path, "out.xlsm")[1]
    out, said = halved(path)
    assert "separate workbook" in said and ".xlsm" in said
    assert openpyxl.load_workbook(out).sheetnames == ["Plan"]


def test_a_cell_in_the_way_is_never_overwritten(tmp_path):
    formula = b'<c r="E3"><f>A3</f></c>'
    path = repacked(make(tmp_path / "in.xlsx"), lambda _, part: re.sub(rb'<c r="E3"[^>]*/>', formula, part))
    sheet = openpyxl.load_workbook(halved(path)[0])["Plan"]
    assert (sheet["E3"].value, sheet["F3"].value) == ("=A3", 1100)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_shows_the_new_values_in_the_forecasts_format(tmp_path):
    paths = [halved(make(tmp_path / "in.xlsx", is_wide), f"{is_wide}.xlsx")[0] for is_wide in (False, True)]
    every_sheet_as_shown = "csv:Text - txt - csv (StarCalc):59,34,76,1,,1033,false,true,true,false,false,-1"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", every_sheet_as_shown, "--outdir", tmp_path]
    subprocess.run([*command, *paths], check=True, capture_output=True, timeout=120)
    assert "001402;2026-02;2,000;2,200;1,100" in (tmp_path / "False-Plan.csv").read_text()
    assert "001403;calibrated;2,200;2,201" in (tmp_path / "True-calibrated.csv").read_text()
    assert (tmp_path / "True-Summary.csv").read_text().strip() == "4200"


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_another_format_gives_a_separate_workbook(tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "ods", "--outdir", tmp_path]
    subprocess.run([*command, make(tmp_path / "in.xlsx")], check=True, capture_output=True, timeout=120)
    out, said = halved(tmp_path / "in.ods")
    assert "separate workbook" in said and openpyxl.load_workbook(out).active["E3"].value == 1100


def test_merged_cells_in_the_way_are_never_written_into(tmp_path):
    merge = (b'<mergeCell ref="A1:D1"/>', b'<mergeCell ref="E3:F4"/>')
    path = repacked(make(tmp_path / "in.xlsx"), lambda _, part: part.replace(*merge))
    assert "separate workbook of values, because the merged cells E3:F4" in halved(path)[1]


def test_a_formula_whose_result_is_empty_text_was_calculated(tmp_path):
    empty = b'<c r="C4" t="str"><f>""</f><v></v></c>'
    path = repacked(make(tmp_path / "in.xlsx"), lambda _, part: re.sub(rb'<c r="C4".*?</c>', empty, part))
    assert bp.read(path).frame["Actual"].to_list() == [2000, None]


def edited(path, old, new):
    """The workbook with one piece of text replaced, in whichever part has it."""
    return repacked(path, lambda _, part: part.replace(old, new))


def test_formulas_that_show_nothing_keep_their_column(tmp_path):
    formula = b'<c r="E3" t="str"><f>IF(A3,"","x")</f><v></v></c>'
    path = repacked(make(tmp_path / "in.xlsx"), lambda _, part: re.sub(rb'<c r="E3"[^>]*/>', formula, part))
    out, said = halved(path)
    assert "a copy of your workbook" in said and formula in parts(out)[SHEET]


def test_the_copy_of_a_template_is_a_workbook(tmp_path):
    out, _ = halved(
        edited(
            make(tmp_path / "in.xltx"), old=b"spreadsheetml.sheet.main", new=b"spreadsheetml.template.main"
        )
    )
    assert b"spreadsheetml.sheet.main" in parts(out)["[Content_Types].xml"]


def test_a_part_may_be_named_in_another_case(tmp_path):
    out, _ = halved(
        edited(make(tmp_path / "in.xlsx"), old=b'Target="worksheets/sheet1', new=b'Target="worksheets/Sheet1')
    )
    assert bp.read(out, pred="calibrated").frame["calibrated"][0] == 1100


def test_a_control_character_in_a_header(workbook, tmp_path):
    header = [
        "Item",
        *(f"{name}\v{month} 2026" for month in ("Jan", "Feb") for name in ("Actual", "Forecast")),
    ]
    out, _ = halved(workbook(Plan=[header, ["a", 1, 2, 3, 4]]))
    assert bp.read(out, pred="calibrated").frame["calibrated"].to_list() == [1, 2]


def test_ranges_take_in_the_new_column(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet("Plan")
        for number, row in enumerate([["Actual", "Forecast"], [1, 2]]):
            sheet.write_row(number, 0, row)
        sheet.print_area("A1:B2")
    state = b'</sheetData><sortState ref="A2:B2"><sortCondition ref="B2:B2"/></sortState>'
    copy = parts(halved(edited(tmp_path / "in.xlsx", old=b"</sheetData>", new=state))[0])
    assert b'<sortState ref="A2:C2"><sortCondition ref="B2:B2"/>' in copy[SHEET]
    assert b"Plan!$A$1:$C$2" in copy["xl/workbook.xml"]


def test_a_new_sheet_selects_no_pivot_table(tmp_path):
    view = b'workbookViewId="0"><pivotSelection pane="topLeft"/></sheetView>'
    path = edited(make(tmp_path / "in.xlsx", is_wide=True), old=b'workbookViewId="0"/>', new=view)
    copy = parts(halved(path)[0])
    assert b"pivotSelection" in copy[SHEET] and b"pivotSelection" not in copy["xl/worksheets/sheet3.xml"]


@pytest.mark.parametrize("is_wide", [False, True])
def test_rows_in_several_blocks(tmp_path, monkeypatch, is_wide):
    whole = parts(halved(make(tmp_path / "in.xlsx", is_wide))[0])
    monkeypatch.setattr("bestpoint.files.read.sheet_xml.BLOCK", 1)
    assert parts(halved(tmp_path / "in.xlsx", "blocks.xlsx")[0]) == whole
