"""However a file writes its times, the results are those of periods numbered 1, 2, 3."""

import datetime as dt
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bestpoint as bp

PERIODS, ITEMS, EARLY = 12, 3, 2  # the early periods are only issue times
BERLIN = ZoneInfo("Europe/Berlin")
# Each run passes a trap: the change of the clocks, 29 February, a year of 53 weeks, or short months.
RUNS = {
    "hour": [dt.datetime(2026, 10, 24, 18, tzinfo=dt.UTC) + dt.timedelta(hours=k) for k in range(15)],
    "day": [dt.datetime(2028, 2, 22) + dt.timedelta(k) for k in range(15)],
    "week": [dt.datetime(2026, 11, 9) + dt.timedelta(weeks=k) for k in range(15)],
    "month": [dt.datetime(2025 + k // 12, k % 12 + 1, 1) for k in range(9, 24)],
    "quarter": [dt.datetime(2023 + k // 4, 3 * (k % 4) + 1, 1) for k in range(15)],
}


def formatted(*patterns):
    return {pattern: lambda time, _, pattern=pattern: time.strftime(pattern) for pattern in patterns}


def fiscal_week(length):
    return lambda _, k: f"FY2023 W{length - 6 + k}" if k < 7 else f"FY2024 W{k - 6:02}"


DAYS = {
    "date": lambda time, _: time.date(),
    "serial": lambda time, _: (time - dt.datetime(1899, 12, 30)).days,
    "zoned": lambda time, _: time.replace(tzinfo=BERLIN).isoformat(),
    "digits": lambda time, _: int(f"{time:%Y%m%d}"),
    **formatted("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y"),
}
SPELLINGS = {
    "hour": {
        "stored": lambda time, _: time.replace(tzinfo=None),
        "offset": lambda time, _: time.astimezone(BERLIN).isoformat(),
        "span": lambda time, _: f"{time:%Y-%m-%d %H:%M}-{time + dt.timedelta(hours=1):%H:%M}",
        **formatted("%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%dT%H:%MZ"),
    },
    "day": DAYS,
    "week": {
        **DAYS,
        "53 weeks": fiscal_week(53),
        "52 weeks": fiscal_week(52),
        "from 0": lambda _, k: f"2025-W{46 + k}" if k < 7 else f"2026-W{k - 7:02}",
        "span": lambda time, _: f"{time:%Y-%m-%d}/{time + dt.timedelta(6):%Y-%m-%d}",
        "number": lambda time, _: int(f"{time:%G%V}"),
        **formatted("%G-W%V", "%G-W%V-%u", "KW %V.%G", "%d-%b", "%m/%d"),
    },
    "month": {**DAYS, **formatted("%Y-%m", "%b-%y", "%Y%m", "%m.%Y", "%Y年%m月")},
    "quarter": {**DAYS, "named": lambda time, _: f"Q{time.month // 3 + 1} {time.year}"},
}
WAYS = [(frequency, spelling) for frequency in SPELLINGS for spelling in SPELLINGS[frequency]]


def panel(labels, clock):
    """Forecasts that are too high by a drifting factor, so that what was known at each issue matters."""
    rng, rows = np.random.default_rng(0), []
    for item in range(ITEMS):
        actuals = rng.uniform(50, 150, PERIODS).round()
        for period, actual in enumerate(actuals):
            for lag in (1, 2) if clock else (1,):
                forecast = round(actual * (1.2 + period / 20) + rng.normal(0, 3 * lag))
                issue = {"lag": {"lag": lag}, "issued": {"issued": labels[EARLY + period - lag]}}.get(
                    clock, {}
                )
                known = actual if period < PERIODS - 2 else None
                rows.append(
                    {
                        "item": f"i{item}",
                        "period": labels[EARLY + period],
                        **issue,
                        "actual": known,
                        "forecast": forecast,
                    }
                )
    return pl.DataFrame(rows)


def results(frame, path, **answers):
    getattr(frame, {".csv": "write_csv", ".xlsx": "write_excel", ".parquet": "write_parquet"}[path.suffix])(
        path
    )
    records = bp.score_file(path, metric="mae", value_added=True, **answers).records
    values = bp.calibrate_file(path, metric="mae", **answers).values["calibrated"]
    return [entry[key] for entry in records for key in ("value", "rows")], values.to_list()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    @cache
    def expected(frequency, has_lags):
        clock, path = "issued" if has_lags else None, tmp_path_factory.mktemp("plain") / "plain.parquet"
        scores, values = results(panel(range(1, 16), clock), path)
        assert values[-1] < 0.8 * panel(range(1, 16), clock)["forecast"][-1]
        # Numbers have no seasons. These weeks are too few for one, and other periods are held to their dates.
        return scores, values if frequency == "week" else results(panel(RUNS[frequency], clock), path)[1]

    return expected


@settings(max_examples=20)
@given(
    st.sampled_from(WAYS),
    st.booleans(),
    st.sampled_from([None, "lag", "issued"]),
    st.sampled_from(["csv", "xlsx", "parquet"]),
)
@example(("month", "date"), True, "lag", "xlsx")
@example(("week", "53 weeks"), False, "lag", "csv")
@example(("week", "from 0"), False, "issued", "parquet")
@example(("week", "%d-%b"), False, None, "csv")
def test_every_way_of_writing_times(expected, tmp_path, way, at_end, clock, kind):
    frequency, spelling = way
    times = RUNS[frequency]
    if at_end and frequency != "hour":
        times = [time - dt.timedelta(1) for time in times[1:]] if spelling in DAYS else times
    labels = [SPELLINGS[frequency][spelling](time, k) for k, time in enumerate(times)]
    try:
        found = results(panel(labels, clock), tmp_path / f"plan.{kind}")
    except bp.QuestionError as error:
        (question,) = error.questions
        assert question.setting == "dates" and "/" in spelling
        return
    scores, values = expected(frequency, bool(clock))
    assert found == (pytest.approx(scores), pytest.approx(values))


@pytest.mark.parametrize("hours", [1, 12_000])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_months_are_those_of_the_local_clock(tmp_path, kind, hours):
    end = dt.datetime(2026, 4, 1, 0, tzinfo=BERLIN)
    times = pl.datetime_range(end - dt.timedelta(hours=hours), end, "1h", eager=True)
    frame = pl.DataFrame({"time": times, "actual": 1, "forecast": 2})
    text = frame.with_columns(pl.col("time").dt.to_string("%Y-%m-%dT%H:%M%:z"))
    text.write_csv(tmp_path / "in.csv")
    frame.write_parquet(tmp_path / "in.parquet")
    (record,) = bp.score_file(tmp_path / f"in.{kind}", metric="mse", judged_at=[["month"]]).records
    months = times.dt.strftime("%Y-%m").value_counts()["count"]
    assert record["value"] == pytest.approx((months**2).mean())


def test_parquet_with_an_offset_keeps_its_clock(tmp_path):
    import pandas as pd

    times = pd.to_datetime(["2026-03-31T23:00+05:30", "2026-04-01T00:00+05:30"])
    pd.DataFrame({"time": times, "actual": 1, "forecast": 2}).to_parquet(tmp_path / "in.parquet")
    assert (
        bp.score_file(tmp_path / "in.parquet", metric="mae", judged_at=[["month"]]).records[0]["value"] == 1
    )
