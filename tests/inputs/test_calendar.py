"""Labels as periods: spellings with a trap in them, and counting by periods."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.errors import RowError
from bestpoint.inputs import read_times
from bestpoint.inputs.calendar import Period, on_even_weeks


def moments(cells, name="when", **options):
    values = read_times(cells, name, **options).values
    return [dt.datetime(1970, 1, 1) + dt.timedelta(days) for days in values]


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["2026-W05-1"], {}, "2026-01-26"),
        (["2026-01-05/2026-01-11", "2026-01-12/2026-01-18"], {}, "2026-01-05"),
        (["31.01.2026 10:00 - 31.01.2026 11:00"], {}, "2026-01-31 10:00"),
        (["2026-01-31 10:00-11:00"], {}, "2026-01-31 10:00"),
        (["2026-01-31 23:00-00:00", "2026-02-01 00:00-01:00"], {}, "2026-01-31 23:00"),
        (["2026-01-31 04:00-05:00", "2026-01-31 05:00-05:00"], {}, "2026-01-31 09:00"),
        (["Sat, 31 Jan 2026 10:00:00 GMT"], {}, "2026-01-31 10:00"),
        (["2026-01-31 10:00 GMT+2"], {}, "2026-01-31 08:00"),
        (["2026-01-31T10:00+02:00"], {"local": True}, "2026-01-31 10:00"),
        (["2026-05"], {"dates": "%Y-%W"}, "2026-02-02"),
        (["2026-00", "2025-52"], {"dates": "%Y-%W"}, "2026-01-01"),
        (["2026-W05"], {"dates": "%G-W%V"}, "2026-01-26"),
        (np.array([260503]), {"dates": "%y%d%m"}, "2026-03-05"),
        (np.array([202602, 202612]), {"name": "Fiscal Week"}, "2026-01-05"),
        (["2026-02", "2026-12"], {"name": "week"}, "2026-01-05"),
        (np.array([202602, 202604]), {"name": "quarter"}, "2026-04-01"),
        (np.array([202602, 202612]), {}, "2026-02-01"),
    ],
    ids=str,
)
def test_a_spelling_names_its_start(cells, options, first):
    assert moments(cells, **options)[0] == dt.datetime.fromisoformat(first)


@pytest.mark.parametrize(
    "weeks",
    [
        ["FY2023 W51", "FY2023 W52", "FY2023 W53", "FY2024 W01", "FY2024 W02"],
        ["2025-W51", "2025-W52", "2026-W00", "2026-W01"],
        ["2028-W52", "2028-W53", "2028-W54", "2029-W01"],
        ["2024-W52", "2024-W53", "2025-W00", "2025-W01"],
        ["FY2026 W51", "FY2026 W52", "FY2027 W01"],
        [202352, 202353, 202401],
    ],
    ids=lambda weeks: str(weeks[0]),
)
def test_weeks_follow_one_another_under_any_numbering(weeks):
    (even,) = on_even_weeks(read_times(weeks))
    assert set(np.diff(even.values)) == {7}


@pytest.mark.parametrize("pattern", ["%d-%b", "%m/%d", "%d/%m", "%b %d"])
@pytest.mark.parametrize("first", [dt.date(2026, 1, 5), dt.date(2027, 11, 8)])
def test_days_with_no_year_are_counted(pattern, first):
    cells = [(first + dt.timedelta(weeks=week)).strftime(pattern) for week in range(20)]
    assert set(np.diff(read_times(cells).values)) == {7}


def test_days_that_could_be_years_are_asked_about():
    with pytest.raises(RowError) as raised:
        read_times(["Jan-01", "Jan-02", "Jan-03"])
    name, choices = raised.value.answers
    steps = {round(np.diff(read_times(["Jan-01", "Jan-02"], **{name: x}).values)[0]) for x in choices}
    assert steps == {1, 365}


@pytest.mark.parametrize(
    ("cells", "earlier"),
    [
        (["2026-03-31", "2026-04-30", "2026-05-31"], ["2026-01-31", "2026-02-28", "2026-03-31"]),
        (["2026-01", "2026-02", "2026-06"], ["2025-11-01", "2025-12-01"]),
        (["2026-01-31", "2026-02-28", "2026-04-04", "2026-05-02"], None),  # months of 4, 4 and 5 weeks
    ],
)
def test_stepping_back_lands_on_periods(cells, earlier):
    times = read_times(cells)
    found = Period.of(times).before(times.values, 2)
    if earlier:
        assert list(found[: len(earlier)]) == list(read_times(earlier).values)
    else:
        assert list(found[2:]) == list(times.values[:2])


@pytest.mark.parametrize("minutes", [60, 15])
def test_an_hour_that_comes_twice_counts_twice(minutes):
    start = dt.datetime(2026, 10, 24, 20, tzinfo=dt.UTC)
    zoned = pl.datetime_range(start, start + dt.timedelta(hours=9), f"{minutes}m", eager=True)
    local = zoned.dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)
    y = np.random.default_rng(0).uniform(1, 9, len(local))
    naive = bp.value_added(y, {"flat": np.ones(len(y))}, "mae", time=local).row(0, named=True)
    assert (naive["value"], naive["rows"]) == (pytest.approx(abs(np.diff(y)).mean()), len(y) - 1)
