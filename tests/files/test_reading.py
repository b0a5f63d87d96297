import datetime as dt

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.errors import InputError
from bestpoint.roles import Wanted

PLAIN = "item,actual,forecast\n007,1200.5,1300\nNA,480,529.25\n"
EXPECTED = [(1200.5, 1300), (480, 529.25)]
FORMS = {
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "mac line ends": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 1).replace("1300\n", "1300\r"),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "excel unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "german": "item;actual;forecast\nKäse;1.200,5 €;1.300 €\nÖl;480 €;529,25 €".encode("cp1252"),
    "japanese": '品目名,actual,forecast\n東京の緑茶,"1,200.5",\\1300\n大阪の紅茶,480,529.25'.encode("cp932"),
    "pipes": PLAIN.replace(",", "|"),
    "titles": 'Forecast\n"Made: today,\nby us",a,b,c,d\n\n' + PLAIN,
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "two header rows": ",Values,\n" + PLAIN,
    "units": PLAIN.replace("forecast\n", "forecast\n,pcs,(1000 pcs)\n"),
    "empty rows": PLAIN.replace("\n", "\n\n  \n,,\n"),
    "spaces and case": PLAIN.upper().replace(",", " , "),
    "separator after each row": PLAIN.replace("\n", ",\n"),
    "separator after data rows": PLAIN.replace("\n", ",\n").replace("forecast,", "forecast"),
    "footnote": PLAIN + "Source: our system\n",
    "inches": PLAIN.replace("007", '5" pipe'),
    "doubled quotes and apostrophes": PLAIN.replace("007", '"5"" pipe"').replace("NA", "O'Neil's"),
    "nul": PLAIN.replace("007", "007\0"),
    "repeated and odd headers": "a,a,,*,actual,forecast\n1,2,3,4,1200.5,1300\n1,2,3,4,480,529.25",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_csv(pairs, form):
    assert pairs(FORMS[form]) == EXPECTED


def test_ids_stay_apart_and_lose_only_stray_spaces(read):
    content = "item,actual,forecast\n" + "".join(
        f"{item},1,2\n" for item in ("007", "07", "7", " 7 ", "NA", "")
    )
    assert read(content, labels=["item"]).frame["item"].to_list() == ["007", "07", "7", "7", "NA", None]


def test_options_override_encoding_and_separator(read):
    content = "item:actual:forecast\nМосква:1:2".encode("cp1251")
    assert read(content, labels=["item"], encoding="cp1251", separator=":").frame.row(0) == ("Москва", 1, 2)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (PLAIN + "x,1,200,1300\n", {}, "line 4 has 4 cells, and the header has 3"),
        ("item,actual,forecast,note\na,1,2,\nb,1,200,1300,\n", {}, "line 3 has 5 cells"),
        (PLAIN + '"a, b",1,2\n' * 100 + '"c,1,2\nd,1,2\n"e",1,2\n', {}, "line 104 has a quote mark"),
        (PLAIN.encode() + b"\xff,1,2", {"encoding": "utf-8"}, "encoding="),
        ("item,actual,forecast\n茶,1,2\n".encode("cp932"), {}, "(?s)cp1252.*cp932"),
        (PLAIN, {"encoding": "base64"}, "is not known"),
        ("item,actuals,forecast\n", {}, 'Did you mean "actuals"'),
        ("actual,actual,forecast\n1,2,3", {}, "Rename all but one"),
        ('item,actual,forecast\n"two\nlines",1,2\n\nb,1,x', {}, "on line 5"),
        (b"PK\x03\x04 cut short", {}, "cannot be read as a workbook"),
        (b"PAR1 cut short", {}, "cannot be read as Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


PIECES = [*',;\t"\n\r 019.-#\0é', "actual", "forecast", "Total", "\n1,2,3"]


@settings(max_examples=120)
@given(st.sampled_from(["", PLAIN]), st.lists(st.sampled_from(PIECES)), st.binary(max_size=2))
def test_any_content_is_read_or_refused(read, start, pieces, end):
    try:
        frame = read((start + "".join(pieces)).encode() + end).frame
    except InputError as error:
        assert "in.csv" in str(error)
    else:
        assert frame.dtypes == [pl.Float64] * 2


def test_an_exact_name_wins_over_one_in_another_case():
    assert Wanted("groups", "Item").find(["item", "Item"]) == "Item"
    assert Wanted("groups", "unit price").find(["x", "Unit_Price"]) == "Unit_Price"


def test_features_are_numbers_where_they_can_be(read):
    content = "price;code;kind;actual;forecast\n1.200;01;1;1,5;2\nNA;02;b;1;2\n"
    frame = read(content, features=["price", "code", "kind"]).frame
    assert frame.select("price", "code", "kind").rows() == [(1200, "01", "1"), (None, "02", "b")]


HEADER = ["item", "actual", "forecast"]


def test_a_workbooks_numbers_are_not_read_as_text(pairs, workbook):
    rows = [["Plan"], [], [None, *HEADER], [None, "a", 1.234, "1.300"], [None, "b", "2,5", 2.5]]
    assert pairs(workbook(Plan=rows)) == [(1.234, 1300), (2.5, 2.5)]


def test_a_workbooks_error_cell_is_named_by_row(pairs, workbook):
    with pytest.raises(InputError, match='"#N/A", on row 4'):
        pairs(workbook(Plan=[[], HEADER, ["a", 1, 2], ["b", 1, "#N/A"]]))


def test_a_date_is_not_an_amount(pairs, workbook):
    with pytest.raises(InputError, match="2026-01-02"):
        pairs(workbook(Plan=[HEADER, ["a", 1, dt.date(2026, 1, 2)]]))


def test_the_sheet_is_found_by_its_header_or_asked_for(pairs, workbook):
    assert pairs(workbook(Notes=[["Forecast"]], Plan=[HEADER, ["a", 1, 2]], Empty=[])) == [(1, 2)]
    two = workbook(East=[HEADER, ["a", 1, 2]], West=[HEADER, ["a", 3, 4]])
    with pytest.raises(InputError, match=r'(?s)sheet="East".*sheet="West"'):
        pairs(two)
    assert pairs(two, sheet="west") == [(3, 4)]
    with pytest.raises(InputError, match='no sheet "North"'):
        pairs(two, sheet="North")


def test_a_merged_label_belongs_to_each_row_and_a_merged_amount_to_one(read, workbook):
    path = workbook(merged=["A2:A3", "B2:B3"], Plan=[HEADER, [7, 1, 2], [None, None, 4], ["b", 5, 6]])
    assert read(path, labels=["item"]).frame.rows() == [("7", 1, 2), ("7", None, 4), ("b", 5, 6)]


def test_a_folder_of_parquet_with_partitions_and_markers(read, tmp_path):
    folder = tmp_path / "plan [1]"
    for part in ("store=a", "store=b", "_temporary"):
        (folder / part).mkdir(parents=True)
        pl.DataFrame({"actual": [1], "forecast": [float("nan")]}).write_parquet(folder / part / "0.parquet")
    (folder / "_SUCCESS").touch()
    assert read(folder, labels=["store"]).frame.rows() == [("a", 1, None), ("b", 1, None)]


def test_parquet_columns_of_text_and_of_dates(pairs, tmp_path):
    pl.DataFrame({"actual": ["1,5"], "forecast": [2]}).write_parquet(tmp_path / "text.parquet")
    assert pairs(tmp_path / "text.parquet") == [(2, 1.5)]
    pl.DataFrame({"actual": [dt.date(2026, 1, 1)], "forecast": [2]}).write_parquet(tmp_path / "date.parquet")
    with pytest.raises(InputError, match="holds Date values"):
        pairs(tmp_path / "date.parquet")


def test_labels_on_the_first_row_only_are_refused_until_an_option_settles_it(read):
    content = "item,actual,forecast\na,1,2\n,3,5\n,4,1\nb,1,2\n,2,2\n"
    with pytest.raises(
        InputError, match=r'(?s)"item" is empty in 3 rows, first on line 3.*empty_labels=.above'
    ):
        read(content, labels=["item"])
    assert read(content, labels=["item"], empty_labels="above").frame["item"].to_list() == list("aaabb")
    assert read(content, labels=["item"], empty_labels="keep").frame["item"].null_count() == 3


def test_japanese_in_the_header_alone_shows_cp932(read):
    rows = "".join(f"{k},{k},{k * 7.3:.1f},{k}\r\n" for k in range(500))
    assert read(f"実績,予測,actual,forecast\r\n{rows}".encode("cp932")).table.header[:2] == ["実績", "予測"]


def test_a_garbled_header_points_to_the_encoding(read):
    with pytest.raises(InputError, match=r"(?s)read as cp932"):
        read("réel,prévision\n1,2".encode("cp1252"), encoding="cp932")


def test_partitions_keep_their_leading_zeros(read, tmp_path):
    for part in ("store=007/year=2026", "store=7/year=2027"):
        (tmp_path / "plan" / part).mkdir(parents=True)
        pl.DataFrame({"actual": [1], "forecast": [2]}).write_parquet(tmp_path / "plan" / part / "0.parquet")
    frame = read(tmp_path / "plan", labels=["store", "year"]).frame
    assert frame.select("store", "year").rows() == [("007", 2026), ("7", 2027)]


def test_parquet_with_a_fixed_offset(read, tmp_path):
    when = pd.Timestamp("2026-01-01T00:00+05:30")
    pd.DataFrame({"when": [when], "actual": [1], "forecast": [2]}).to_parquet(tmp_path / "in.parquet")
    assert read(tmp_path / "in.parquet", labels=["when"]).frame["when"].to_list() == [when]


@pytest.mark.skipif(pl.__version__.startswith("1."), reason="Polars 1 cannot open the file")
@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "D"])
def test_parquet_with_pandas_periods(read, tmp_path, frequency):
    periods = pd.period_range("2000-01-01", periods=2, freq=frequency)
    pd.DataFrame({"when": periods, "actual": 1, "forecast": 2}).to_parquet(tmp_path / "in.parquet")
    assert read(tmp_path / "in.parquet", labels=["when"]).frame["when"].to_list() == list(
        periods.start_time.date
    )


@pytest.mark.parametrize("stored", ["", 0])
def test_formulas_that_were_never_calculated_are_refused(read, tmp_path, stored):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["actual", "forecast"])
        sheet.write_row(1, 0, [1])
        sheet.write_formula(1, 1, "=A2*2", None, stored)
    with pytest.raises(InputError, match=r'"forecast", first in B2, have no stored results. Open .* save it'):
        read(tmp_path / "in.xlsx")


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1250", "Masło Jabłko Mleko"),
        ("cp1250", "Chléb Pečivo"),
        ("cp1254", "Şeker Fındık"),
        ("cp949", "제품A 제품B"),
    ],
)
def test_text_that_fits_a_wrong_encoding_too_is_asked_about(read, encoding, items):
    content = "item,actual,forecast\n" + "".join(f"{item},10,12\n" for item in items.split())
    with pytest.raises(InputError, match="encoding="):
        read(content.encode(encoding))
    assert (
        read(content.encode(encoding), labels=["item"], encoding=encoding).frame["item"].to_list()
        == items.split()
    )


def test_a_japanese_plan_needs_no_option(read):
    items = ["緑茶", "コーラ", "牛乳", "りんごジュース", "食パン", "ヨーグルト", "水"]
    rows = "".join(f"{item},2025/{month:02},{month * 31},250\r\n" for item in items for month in range(1, 13))
    columns = read(f"品目,年月,actual,forecast\r\n{rows}".encode("cp932"), labels=["品目"])
    assert set(columns.frame["品目"]) == set(items)


@pytest.mark.parametrize("place", ["Z1048576", "CQ1048576", "XFD900"])
def test_a_stray_cell_far_from_the_table_is_named(read, tmp_path, place):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *(["a", 1, 2] for _ in range(120))]):
            sheet.write_row(number, 0, row)
        sheet.write(place, "x")
    with pytest.raises(InputError, match=f"Delete .* {place}"):
        read(tmp_path / "in.xlsx")


def test_a_far_cell_that_is_only_formatted_costs_nothing(pairs, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("C3", HEADER)
        sheet.write_row("C4", ["a", 1, 2])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert pairs(tmp_path / "in.xlsx") == [(1, 2)]


def test_day_numbers_in_a_workbook_that_counts_from_1904(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "actual", "forecast"])
        sheet.write_row(1, 0, [(dt.date(2026, 1, 1) - dt.date(1904, 1, 1)).days, 1, 2])
    assert bp.read(tmp_path / "in.xlsx").frame["date"][0] == dt.datetime(2026, 1, 1)
