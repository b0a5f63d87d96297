import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestpoint.errors import InputError, RowError
from bestpoint.inputs import read_times


def times(*cells, dates=None):
    found = read_times(list(cells), "when", dates=dates)
    if found.is_date:
        return [
            dt.datetime(1970, 1, 1) + dt.timedelta(days) if days == days else None for days in found.values
        ]
    return [None if np.isnan(number) else number for number in found.values]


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


def test_a_date_with_two_readings_is_refused_until_an_option_settles_it():
    with pytest.raises(InputError, match=r'when.*"03/04/2026",.*Convert'):
        times("01/01/2026", "03/04/2026")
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
        ["week 1", "month 2"],
    ],
)
def test_times_that_have_no_order_are_refused(cells):
    with pytest.raises(RowError, match="cannot be put in order"):
        times(*cells)


@pytest.mark.parametrize("dates", ["sideways", "%Q", "%"])
def test_a_bad_format_is_refused(dates):
    with pytest.raises(InputError, match="dates="):
        times("2026-01-01", dates=dates)


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-04", "Apr 2026", "Q2 2026", "2026Q2", "2026年4月度", "令和8年4月", "2026年度4月", "042026"),
        *("2026:02", "04.2026", "2026M04", "2026年第2四半期", "2026-04-01T09:00+09:00"),
        *(202604, 20260401, 42026, 4.2026, 2026.04, pd.Period("2026-04"), dt.date(2026, 4, 1)),
        pd.Timestamp("2026-04-01 09:00", tz="Asia/Tokyo"),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [list, pd.Series, lambda cells: pd.Series(cells, dtype="category")])
def test_one_month_is_one_number_however_it_is_written(cell, kind):
    found = read_times(kind([cell, None]))
    assert found.is_date and np.isnan(found.values[1])
    assert found.values[0] == (dt.date(2026, 4, 1) - dt.date(1970, 1, 1)).days


@pytest.mark.parametrize("kind", [pl.Series, pa.array, lambda cells: pa.chunked_array([cells])])
def test_moments_are_read_in_utc(kind):
    moment = dt.datetime(1970, 1, 2, 21, tzinfo=dt.timezone(dt.timedelta(hours=9)))
    assert read_times(kind([moment, None])).values[0] == 1.5


def test_weeks_and_fiscal_months():
    assert times("KW 04.2026") == [dt.datetime(2026, 1, 19)]
    assert times("04.2026", "16.2026") == times(202604, 202616) == times("2026-W04", "2026-W16")
    assert times("2025年度1月") == [dt.datetime(2026, 1, 1)]
    assert times("Nov", "Dec", "Jan") == [11, 12, 13]


def test_a_later_column_is_read_like_the_first():
    for first, later in ([[202604, 202616], [202604]], [["03/04/2026", "13/04/2026"], ["03/04/2026"]]):
        earlier = read_times(first)
        assert read_times(later, like=earlier.reading).values[0] == earlier.values[0]


@pytest.mark.parametrize("numbers", [[1, 2], [2025, 2026], [42001, 42002, 42003], [202601, 7], [2025.25]])
def test_other_numbers_stay_as_they_are(numbers):
    assert times(*numbers) == read_times(np.array(numbers)).values.tolist() == numbers


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
def test_a_run_of_months_shows_the_order_of_its_dates(pattern):
    months = [dt.datetime(2025 + month // 12, month % 12 + 1, 1) for month in range(14)]
    assert times(*(month.strftime(pattern) for month in months)) == months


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
        assert error.column == "when"
    else:
        assert [time is None for time in found] == [not cell.strip(" \0") for cell in cells]
