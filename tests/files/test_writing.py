import datetime as dt

import openpyxl
import polars as pl
import pytest

from bestpoint.errors import InputError
from bestpoint.files.write import xlsx
from bestpoint.files.write.writing import write_extended, write_table
from bestpoint.saving import replacing


@pytest.fixture
def halved(read, tmp_path):
    """Write the table again with half of each forecast, and return the path."""

    def halved(content, name, **options):
        columns = read(content, **options)
        write_extended(tmp_path / name, columns, columns.frame.select(half=pl.col("forecast") / 2))
        return tmp_path / name

    return halved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_a_csv_is_written_as_it_was_typed(halved, encoding):
    lines = [
        ("販売計画の一覧", ""),
        ("", ""),
        ("品目; actual ;forecast", ";half"),
        ("007;1.200,50;1.301", ";650,5"),
        (";;", ";"),
        ('"緑茶;\n大";NA; 5 ', ";2,5"),
        ("8;1;2", ";1,0"),
        ("Total;1.201,50;1.308", ";"),
    ]
    content = "".join(f"{line}\r\n" for line, _ in lines) + "\r\n"
    written = halved(
        content.encode(encoding), "out.csv", totals="skip", encoding="cp932" if encoding == "cp932" else None
    ).read_bytes()
    assert written == "".join(f"{line}{added}\r\n" for line, added in lines).encode(encoding)


def test_a_decimal_comma_between_commas_is_quoted(halved):
    assert halved('actual,forecast\n"1,5",3\n', "out.csv").read_text().endswith('"1,5",3,"1,5"\n')


def test_an_added_column_never_replaces_one(halved):
    assert halved("actual,forecast,half\n1,2,x\n", "out.tsv").read_text().split("\n")[:2] == [
        "actual\tforecast\thalf\thalf_2",
        "1\t2\tx\t1.0",
    ]


def test_csv_to_xlsx_keeps_ids_and_formulas_as_text(halved):
    content = 'id,n,=note,actual,forecast\n007,1,=1+1,NA,"$1,200"\n7,2.5,http://a.example,3,4\n'
    sheet = openpyxl.load_workbook(halved(content, "out.xlsx")).active
    assert list(sheet.values)[1:] == [
        ("007", 1, "=1+1", "NA", 1200, 600),
        ("7", 2.5, "http://a.example", 3, 4, 2),
    ]
    assert (sheet["C1"].data_type, sheet["C2"].data_type, sheet["C3"].hyperlink) == ("s", "s", None)


def test_a_workbook_keeps_its_layout_and_each_cells_type(halved, workbook):
    day = dt.datetime(2026, 3, 4)
    rows = [["Plan"], [], ["id", "day", "actual", "forecast"], ["007", day, 1, 3], [7, "=A1", None, "5"]]
    sheet = openpyxl.load_workbook(halved(workbook(Sales=rows), "out.xlsx"))["Sales"]
    assert sheet["A1"].value == "Plan"
    assert list(sheet.values)[2:] == [(*rows[2], "half"), (*rows[3], 1.5), (*rows[4], 2.5)]
    assert sheet["B5"].data_type == "s"


def test_csv_to_parquet_has_numbers_where_no_cell_is_lost(halved):
    frame = pl.read_parquet(halved("id;actual;forecast\n007;n/a;1,5\n", "out.parquet"))
    assert frame.rows() == [("007", "n/a", 1.5, 0.75)]


def test_parquet_keeps_its_types_and_long_ids_survive_a_workbook(halved, tmp_path):
    frame = pl.DataFrame({"id": [2**60], "day": [dt.date(2026, 1, 2)], "actual": [1], "forecast": [3]})
    frame.write_parquet(tmp_path / "in.parquet")
    assert pl.read_parquet(halved(tmp_path / "in.parquet", "out.parquet")).equals(
        frame.with_columns(half=1.5)
    )
    assert openpyxl.load_workbook(halved(tmp_path / "in.parquet", "out.xlsx")).active["A2"].value == str(
        2**60
    )


def test_a_new_table_takes_the_inputs_dialect(read, tmp_path):
    write_table(
        tmp_path / "out.csv", pl.DataFrame({"a": ["x"], "b": [0.5]}), read("Hi\nactual;forecast\n1,5;2")
    )
    assert (tmp_path / "out.csv").read_text() == "a;b\nx;0,5\n"


def test_a_failed_write_leaves_the_old_file_and_no_other(halved, tmp_path, monkeypatch):
    (tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(InputError, match="too long for a sheet"):
        halved(f"actual,forecast,note\n1,2,a\n1,2,{'x' * 40_000}", "out.xlsx")
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 2)
    with pytest.raises(InputError, match="A sheet holds"):
        halved("actual,forecast\n1,2\n1,2", "out.xlsx")
    assert (tmp_path / "out.xlsx").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.xlsx"]


def test_text_that_a_spreadsheet_would_run_stays_text_in_a_csv(halved, read, workbook, tmp_path):
    rows = [["=title"], ["note", "actual", "forecast"], ["=1+1", -1, 2], ["@A1", "-1.5", 4], ["-2+3", 7, 6]]
    path = workbook(Plan=rows)
    assert halved(path, "out.csv").read_text("utf-8-sig").splitlines() == [
        "'=title,,",
        "note,actual,forecast,half",
        "'=1+1,-1,2,1.0",
        "'@A1,-1.5,4,2.0",
        "'-2+3,7,6,3.0",
    ]
    write_table(tmp_path / "new.csv", pl.DataFrame({"item": ["=1+1"]}), read("actual,forecast\n1,2"))
    assert (tmp_path / "new.csv").read_text() == "item\n'=1+1\n"


def test_a_draft_gets_the_rights_of_a_new_file_or_of_the_old_one(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "private").touch(0o600)
    for name, like in (("new", "usual"), ("private", "private")):
        with replacing(tmp_path / name) as draft:
            assert draft.parent == tmp_path and draft.stat().st_mode == (tmp_path / like).stat().st_mode
