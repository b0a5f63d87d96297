import datetime as dt

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestpoint.errors import InputError, RowError
from bestpoint.files.dates import read_times


def times(*cells, dates=None):
    return read_times(pl.Series("when", cells, dtype=pl.String), dates).to_list()


IN_ORDER = [
    ["2025-12-31", "2026-1-2", "2026-01-10"],
    ["31/12/2025", "2/1/2026", "01/02/2026"],
    ["12/31/25", "1/2/26", "2/1/26"],
    ["31.12.2025", "02.01.2026"],
    ["31 Dec 2025", "2nd January 2026", "Feb 1, 2026", "Tue, 03-Feb-26", "04MAR2026"],
    ["Dec-25", "Jan-26", "Feb-26"],
    ["Dez 2025", "März 2026", "Okt. 2026"],
    ["2025年12月", "2026年2月", "２０２６年１０月"],
    ["2026年2月1日(日)", "2026年10月1日(木)"],
    ["2026.9", "2026.10", "2027.1"],
    ["12.2025", "2.2026", "10.2026"],
    ["12/2025", "2/2026"],
    ["2025-W52", "2026-W2", "2026-W10"],
    ["Q4 2025", "Q1 2026"],
    ["FY25 Q4", "FY26 Q1"],
    ["4Q25", "1Q26"],
    ["2025M12", "2026M2", "2026M10"],
    ["-1", "2", "10", "46023.5"],
    ["202512", "202601"],
    ["Week 2", "week 10"],
    ["d_9", "d_10"],
    ["第2週", "第10週"],
    ["2026-01-01 9:00", "2026-01-01T10:00:00.5", "2026-01-01 1:00 PM"],
    ["2026-10-25T02:30:00+02:00", "2026-10-25T02:10:00+01:00", "2026-10-25T01:20:00Z"],
]


@pytest.mark.parametrize("cells", IN_ORDER, ids=lambda cells: cells[0])
def test_times_sort_in_time_order(cells):
    latest_first = times(*reversed(cells))
    assert latest_first == sorted(set(latest_first), reverse=True)


def test_a_date_with_two_readings_is_refused_until_an_option_settles_it(read):
    content = "when,actual,forecast\n01/01/2026,1,2\n03/04/2026,1,2\n"
    with pytest.raises(
        InputError, match=r'"when".*"03/04/2026", on line 3.*--dates day-first or --dates month'
    ):
        read(content, time=["when"])
    assert times("03/04/2026", dates="day-first") == [dt.datetime(2026, 4, 3)]
    assert times("03/04/2026", dates="month-first") == [dt.datetime(2026, 3, 4)]
    assert times("26/04/03", dates="year-first") == [dt.datetime(2026, 4, 3)]
    assert times("03|26|04", dates="%d|%y|%m") == [dt.datetime(2026, 4, 3)]


def test_months_with_no_year_must_come_in_calendar_order():
    assert times("Jan", "February", "Jan", "Oct", None, " ") == [1, 2, 1, 10, None, None]
    for fiscal in (["Apr", "Dec", "Jan"], ["4月", "12月", "1月"]):
        with pytest.raises(RowError):
            times(*fiscal)


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-01-01", "soon"],
        ["2026-01-01", "2026-02-30"],
        ["13/01/2026", "01/13/2026"],
        ["2026-01-01", "46023"],
        ["Jan-01", "Jan-02", "Jan-03"],
        ["week 1", "month 2"],
    ],
)
def test_times_that_have_no_order_are_refused(cells):
    with pytest.raises(RowError, match="cannot be put in order"):
        times(*cells)


@pytest.mark.parametrize("dates", ["sideways", "%Q", "%"])
def test_a_bad_format_is_refused(dates):
    with pytest.raises(InputError, match="--dates"):
        times("2026-01-01", dates=dates)


def test_year_and_month_apart_and_a_footnote_below(read):
    content = "year,month,actual,forecast\n2026,Jan,1,2\n2025,Dec,1,2\nSource: ERP,export\n"
    found = read(content, time=["year", "month"]).frame[:, -1]
    assert found.to_list() == [dt.datetime(2026, 1, 1), dt.datetime(2025, 12, 1), None]


FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y/%m/%d", "%d %b %Y", "%B %d, %Y"]


@settings(max_examples=60)
@given(
    st.lists(st.dates(dt.date(1990, 1, 1), dt.date(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(FORMATS),
)
def test_formatted_dates_are_read_right_or_refused(days, pattern):
    try:
        assert [time.date() for time in times(*(day.strftime(pattern) for day in days))] == days
    except RowError as error:
        assert "two ways" in error.problem and pattern[1] != "Y" and "b" not in pattern.lower()


PIECES = [*"0123456789-/.: TZ+WQ年月", "2026", "12", "Jan", "pm", "99999999999", "\0", "٣"]


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=3))
def test_any_cells_give_times_or_a_refusal(cells):
    try:
        found = times(*cells)
    except RowError as error:
        assert "--dates" in error.advice
    else:
        assert [time is None for time in found] == [not cell.strip(" \0") for cell in cells]
