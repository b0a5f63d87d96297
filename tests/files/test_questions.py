"""What the headers settle, and what is asked."""

import datetime as dt
import random

import pytest

import bestpoint as bp
from bestpoint.errors import InputError
from bestpoint.inputs import read_times


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (tmp_path / "in.csv").write_text("\n".join(lines), encoding="utf-8")
        return bp.read(tmp_path / "in.csv", **options)

    return load


def days(plan):
    return [dt.date(1970, 1, 1) + dt.timedelta(day) for day in read_times(plan.frame[plan.time]).values]


@pytest.mark.parametrize(
    "header",
    [
        "unique_id,ds,cutoff,y,pred",
        "SKU,Month,Forecast Date,Actual Qty,Final Forecast Qty",
        "品目コード,年月,作成日,実績,予測",
        "Artikel,Monat,Snapshot,Ist,Prognose",
    ],
)
def test_obvious_columns_are_used_unless_that_is_turned_off(load, header):
    lines = [f"{header},Forecast Error", "a,2026-02,2026-01,1,2,1", "a,2026-03,2026-02,3,5,2"]
    plan = load(*lines)
    assert [*plan.groups, plan.time, plan.issued, plan.actual, *plan.preds] == header.split(",")
    plan = load(*lines, detect=False)
    assert (plan.groups, plan.time, plan.issued) == ([], None, None)


def test_a_header_alone_does_not_make_a_time(load):
    plan = load("origin,time,actual,forecast", "JFK,12.75,1,2", "LAX,3.125,3,5")
    assert (plan.time, plan.issued) == (None, None)


def test_an_obvious_time_that_cannot_be_read_is_asked_about(load):
    with pytest.raises(InputError, match=r"(?s)two ways.*day-first.*month-first"):
        load("date,actual,forecast", "03/04/2026,1,2", "05/02/2026,3,5")
    with pytest.raises(InputError, match=r'(?s)"date" is empty on line 3.*detect=False'):
        load("date,actual,forecast", "2026-01-01,1,2", ",3,5")


def test_columns_that_cannot_help_are_left_out_of_the_structure(load):
    header = "item,month,actual,forecast"
    assert set(load(header, "a,2026-01,1,2", "b,2026-01,3,5", "a,2026-02,,4").structure().values()) == {None}
    found = load(header, "a,2026-01,1,2", "b,2026-01,3,5", "a,2026-02,7,4").structure()
    assert found == {"groups": ["item"], "time": "month", "issued": None}


def test_money_is_not_compared_with_a_quantity_unasked(load):
    lines = ["Shipped,Actual (EUR),Forecast Units", "1,20,2"]
    with pytest.raises(InputError, match=r"(?s)holds money.*actual="):
        load(*lines)
    assert load(*lines, actual="Shipped").preds == ["Forecast Units"]


def test_labels_that_differ_by_a_slip(load):
    plan = load("item,actual,forecast", "Green tea,1,2", "Green\u00a0tea,3,5", "GREEN TEA,9,4")
    assert plan.frame["item"].to_list() == ["Green tea", "Green tea", "GREEN TEA"]
    assert 'both "Green tea" and "GREEN TEA"' in plan.notes[0]


FISCAL = [dt.date(2025 + month // 12, month % 12 + 1, 1) for month in range(3, 21)]


@pytest.mark.parametrize(
    ("header", "pattern", "is_shuffled"),
    [
        ("年度,月", "{},{:%m}", True),
        ("年度,月", "{}年度,{:%m}月", False),
        ("Fiscal Year,Month", "FY{},{:%b}", False),
        ("Jahr,Monat", "{},{:%m}", False),
    ],
)
def test_a_fiscal_year_beside_a_month(load, header, pattern, is_shuffled):
    months = random.Random(0).sample(FISCAL, len(FISCAL)) if is_shuffled else FISCAL
    lines = (f"{pattern.format(day.year - (day.month < 4), day)},{day.month},1" for day in months)
    assert days(load(f"{header},actual,forecast", *lines)) == months


def test_a_fiscal_year_whose_start_does_not_show_is_asked_about(load):
    lines = ["FY,month,actual,forecast", "2025,Feb,1,2", "2025,Nov,3,5", "2025,Jul,9,4"]
    with pytest.raises(InputError, match="fiscal_start="):
        load(*lines)
    assert [day.year for day in days(load(*lines, fiscal_start=7))] == [2026, 2025, 2025]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("year,month", ["2026,1", "2025,12", "2026,7"], [(2026, 1, 1), (2025, 12, 1), (2026, 7, 1)]),
        ("year,week", ["2026,2", "2026,3"], [(2026, 1, 5), (2026, 1, 12)]),
        ("year,quarter", ["2026,2", "2026,3"], [(2026, 4, 1), (2026, 7, 1)]),
        ("date", ["46023", "46054"], [(2026, 1, 1), (2026, 2, 1)]),
        ("date", ["01/01/2026", "01/02/2026", "01/03/2026"], [(2026, 1, 1), (2026, 2, 1), (2026, 3, 1)]),
    ],
)
def test_times_in_parts_or_as_numbers(load, header, cells, expected):
    plan = load(f"{header},actual,forecast", *(f"{cell},1,2" for cell in cells))
    assert days(plan) == [dt.date(*day) for day in expected]


def test_month_numbers_that_pass_the_years_end(load):
    plan = load("month,actual,forecast", "11,1,2", "12,1,2", "1,1,2")
    assert plan.frame["month"].to_list() == [11, 12, 13]


def series(*actuals):
    """A line for each actual of the items a, b, ..., each given as its months' cells."""
    rows = [
        (item, month, cell)
        for item, cells in zip("abc", actuals, strict=False)
        for month, cell in enumerate(cells.split(","), 1)
    ]
    return ["item,month,actual,forecast", *(f"{item},2026-{month:02},{cell},7" for item, month, cell in rows)]


def test_last_periods_of_zeros(load):
    lines = series("5,0,9,0,0", "4,6,8,0,0")
    with pytest.raises(InputError, match=r"(?s)last 2 periods, from 2026-04 on.*trailing_zeros=.future"):
        load(*lines)
    assert load(*lines, trailing_zeros="future").frame["actual"].to_list()[:5] == [5, 0, 9, None, None]
    assert load(*lines, trailing_zeros="keep").frame["actual"].null_count() == 0
    assert load(*series("0,3,0,0,1,0,0")).frame["actual"].null_count() == 0  # usual for this item


@pytest.mark.parametrize("actuals", [("5,,9,", "4,6,8,"), ("5,,,", "4,6,8,", "3,2,9,")])
def test_blanks_in_the_past(load, actuals):
    lines = series(*actuals)
    with pytest.raises(
        InputError, match=r"(?s)first on line 3 .*blank_actuals=.unknown.*blank_actuals=.zero"
    ):
        load(*lines)
    assert load(*lines, blank_actuals="zero").frame["actual"].to_list()[1:4:2] == [0, None]
    assert load(*lines, blank_actuals="unknown").frame["actual"][1] is None


@pytest.mark.parametrize("actuals", [("5,NA,9", "4,6,8"), ("5,,", "4,6,"), ("5,6", "4,6", "3,")])
def test_blanks_that_raise_no_question(load, actuals):
    assert load(*series(*actuals)).blanks()["no actual"] >= 1


def test_an_unknown_choice_is_refused(load):
    with pytest.raises(InputError, match="totals is one of"):
        load("actual,forecast", "1,2", totals="drop")


def test_other_columns_with_a_forecasts_name(load):
    plan = load("Actual,Forecast,Final Forecast,Forecast Group", "1,2,3,x")
    assert plan.preds == ["Forecast"] and 'Not used: "Final Forecast".' in plan.notes[0]
    assert load("Actual,Final Forecast,Forecast Group", "1,3,x").preds == ["Final Forecast"]
    with pytest.raises(InputError, match='"Actual" and "Actual Revenue" could each be meant'):
        load("Actual,Actual Revenue,Forecast Revenue", "1,20,30")


def test_a_row_that_was_pasted_twice_is_counted(load):
    lines = series("5,6", "4,7")
    assert not load(*lines).notes
    assert "occur again in 1 row, first on line 6" in load(*lines, lines[2]).notes[0]


def test_months_with_no_year_keep_their_labels_where_the_rows_show_their_order(load):
    header, forecast = "item,figure,11月,12月,1月", "Forecast,4,5,6"
    assert load(header, "a,Actual,1,2,3", f"a,{forecast}").frame["period"].to_list() == [
        "11月",
        "12月",
        "1月",
    ]
    late = load(header, "a,Actual,NA,NA,3", f"a,{forecast}", "b,Actual,1,2,9", f"b,{forecast}")
    assert late.frame["period"][:3].to_list() == [11, 12, 13]


def test_a_figures_name_in_the_rows_is_not_taken_for_the_header(load):
    rows = [f"a,2026-0{month},{figure},5" for month in (1, 2) for figure in ("Actual", "Forecast")]
    assert load("Item,Month,Type,Boxes", *rows).frame["Actual", "Forecast"].rows() == [(5, 5)] * 2


@pytest.mark.parametrize(
    ("times", "issued"),
    [
        (("2026Q3", "2026Q4"), dt.datetime(2026, 1, 1)),
        (("2026-01-19", "2026-01-26"), dt.datetime(2026, 1, 5)),
        ((7, 8), 5),
    ],
)
def test_a_lag_counts_the_files_own_periods(load, times, issued):
    plan = load("period,lag,actual,forecast", *(f"{time},2,1,2" for time in times))
    assert plan.frame[plan.issued][0] == issued
