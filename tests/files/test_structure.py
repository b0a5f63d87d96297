"""What the rows show where the names do not: series, closed periods, periods in file names, more layouts."""

import csv
import datetime as dt

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.inputs import read_times

ITEMS, MONTHS = ["Tea", "Rice", "Soap"], [f"2026-{month:02}" for month in range(1, 9)]
RNG = np.random.default_rng(0)
ACTUAL, FORECAST = (
    {(item, month): int(RNG.integers(100, 999)) for item in ITEMS for month in MONTHS} for _ in "ab"
)
PAIRS = sorted((item, ACTUAL[item, month], FORECAST[item, month]) for item, month in ACTUAL)


@pytest.fixture
def save(tmp_path):
    def save(rows, name="in.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    return save


def pairs_of(plan):
    return sorted(plan.frame.select(plan.series[0], plan.actual, plan.preds[0]).drop_nulls().rows())


def long(*more):
    return [[*key, ACTUAL[key], FORECAST[key], *more] for key in ACTUAL]


def test_the_columns_that_make_rows_unique_are_the_series(save):
    rows = [
        [*row, number, number % 2, 1.5 + (row[-1] == "N")] for number, row in enumerate(long("N") + long("S"))
    ]
    plan = bp.read(save([["Ding", "Month", "Actual", "Forecast", "Zone", "Line", "Promo", "Price"], *rows]))
    assert sorted(plan.series) == ["Ding", "Zone"]


def test_a_row_pasted_twice_makes_no_series_of_a_flag(save):
    rows = [[*row, "ab"[number % 2]] for number, row in enumerate(long())]
    plan = bp.read(save([["Item", "Month", "Actual", "Forecast", "Promo"], *rows, [*rows[0][:-1], "b"]]))
    assert plan.series == ["Item"]


def test_a_column_under_which_the_actual_repeats_tells_the_issue(save):
    header = ["Item", "Month", "Actual", "Forecast", "Round"]
    plan = bp.read(save([header, *long(1), *long(2)]))
    assert (plan.series, plan.lag) == (["Item"], "Round")
    with pytest.raises(bp.QuestionError) as raised:
        bp.read(save([header, *long("2025-11-03"), *long("2025-12-01")]))
    assert raised.value.answers == {"issued": "Round"}
    rolling = [
        [i, m, ACTUAL[i, m], 5, MONTHS[issue]] for i in ITEMS for issue in range(6) for m in snapshot(issue)
    ]
    with pytest.raises(bp.QuestionError, match="Round"):
        bp.read(save([header, *rolling]))


def test_a_run_of_periods_is_the_time_whatever_its_name(save):
    assert bp.read(save([["Item", "Wann", "Actual", "Forecast"], *long()])).time == "Wann"


def overwritten(months):
    rows = [[item, month, y, y if month in months else p] for item, month, y, p in long()]
    return [["Item", "Month", "Actual", "Forecast"], *rows]


@pytest.mark.parametrize("closed", [MONTHS[:5], MONTHS[3:4]])
def test_overwritten_forecasts_are_left_out_and_counted(save, closed):
    path = save(overwritten(closed))
    plan = bp.read(path)
    assert pairs_of(plan) == sorted((item, y, p) for item, month, y, p in long() if month not in closed)
    assert plan.blanks() == {"no forecast": 3 * len(closed)} and f"{3 * len(closed)} rows" in plan.notes[0]
    assert not bp.read(path, closed_periods="keep").blanks()


def test_actuals_that_repeat_the_last_forecasts_are_the_future(save):
    assert bp.read(save(overwritten(MONTHS[-2:]))).blanks() == {"no actual": 6}
    with pytest.raises(bp.QuestionError, match="all of the past"):
        bp.read(save(overwritten(MONTHS)))


def test_small_counts_that_are_exact_by_chance_stay(save):
    counts = np.random.default_rng(0).poisson(1, (300, 3, 2))
    rows = [
        [item, day, *pair]
        for day, pairs in enumerate(counts)
        for item, pair in zip(ITEMS, pairs, strict=True)
    ]
    assert (counts[..., 0] == counts[..., 1]).all(axis=1).any()
    assert not bp.read(save([["Item", "Period", "Actual", "Forecast"], *rows])).blanks()


@pytest.mark.parametrize(
    "name", ["accuracy_{:%Y-%m}", "{:%b %Y} review v2", "plan{:%Y%m}", "{:%Y年%m月}", "{:%Y/%m}"]
)
def test_a_folder_with_a_file_for_each_month(save, tmp_path, name):
    for month in MONTHS:
        rows = [[item, ACTUAL[item, month], FORECAST[item, month]] for item in ITEMS]
        stem = name.format(dt.date.fromisoformat(f"{month}-01"))
        save([["SKU", "Actual", "Forecast"], *rows], f"months/{stem}.csv")
    plan = bp.read(tmp_path / "months")
    days = dict(zip(plan.frame["Actual"], read_times(plan.frame[plan.time]).values, strict=True))
    assert pairs_of(plan) == PAIRS
    assert [days[ACTUAL["Tea", month]] for month in MONTHS] == list(read_times(MONTHS).values)


def snapshot(issue, lags=(1, 2)):
    return {month: lag for lag in lags for month in MONTHS[issue + lag : issue + lag + 1]}


def forecast_at(item, month, lag):
    return FORECAST[item, month] + lag


def lagged(plan):
    """Each forecast that has an actual, with the months between its issue and its time."""
    rows = plan.frame.drop_nulls([plan.actual, *plan.preds])
    time, issued = (read_times(rows[name]).values for name in (plan.time, plan.issued))
    return sorted(
        zip(
            rows["Item"], rows[plan.actual], rows[plan.preds[0]], np.rint((time - issued) / 30.4), strict=True
        )
    )


def expected_lags(lags=(1, 2), shift=0):
    return sorted(
        (item, ACTUAL[item, month], forecast_at(item, month, lag), lag + shift)
        for item in ITEMS
        for issue in range(6)
        for month, lag in snapshot(issue, lags).items()
    )


@pytest.mark.parametrize(("lags", "shift"), [((1, 2), 0), ((0, 1), 1)])
@pytest.mark.parametrize("is_wide", [False, True])
def test_snapshot_files_with_one_file_of_actuals(save, is_wide, lags, shift):
    for issue in range(6):
        months = snapshot(issue, lags)
        rows = [
            ["Item", "Month", "Forecast"],
            *([i, m, forecast_at(i, m, months[m])] for i in ITEMS for m in months),
        ]
        if is_wide:
            rows = [
                ["Item", *months],
                *([i, *(forecast_at(i, *pair) for pair in months.items())] for i in ITEMS),
            ]
        save(rows, f"all/forecast_{MONTHS[issue]}.csv")
    folder = save([["Item", "Month", "Actual"], *(row[:3] for row in long())], "all/actuals.csv").parent
    assert lagged(bp.read(folder)) == expected_lags(lags, shift)


def test_snapshots_that_each_hold_the_actuals_so_far(save):
    for issue in range(8):
        months = snapshot(issue) if issue < 6 else {}
        past = [[item, month, y, None] for item, month, y, _ in long() if month <= MONTHS[issue]]
        future = [
            [item, month, None, forecast_at(item, month, months[month])] for item in ITEMS for month in months
        ]
        folder = save(
            [["Item", "Month", "Actual", "Forecast"], *past, *future], f"all/{MONTHS[issue]}.csv"
        ).parent
    assert lagged(bp.read(folder)) == expected_lags()


@pytest.mark.parametrize(("ending", "label"), [("csv", "{}"), ("xlsx", "{}"), ("csv", "Forecast {}")])
def test_a_waterfall_with_a_row_of_actuals(workbook, tmp_path, ending, label):
    rows = [["Item", "Snapshot", *MONTHS]]
    for item in ITEMS:
        for issue in range(6):
            months = snapshot(issue)
            rows.append(
                [
                    item,
                    label.format(MONTHS[issue]),
                    *(forecast_at(item, m, months[m]) if m in months else None for m in MONTHS),
                ]
            )
        rows.append([item, "Actual", *(ACTUAL[item, month] for month in MONTHS)])
    plan = bp.read(workbook(Waterfall=rows))
    assert lagged(plan) == expected_lags()
    plan.write(tmp_path / f"calibrated.{ending}", plan.frame["Forecast"])
    again = bp.read(tmp_path / f"calibrated.{ending}", pred="calibrated", has_actuals=False)
    assert again.frame["Snapshot", "calibrated"].rows() == plan.frame["Snapshot", "Forecast"].rows()


BY_ITEM = [[month, *(x[item, month] for item in ITEMS for x in (ACTUAL, FORECAST))] for month in MONTHS]
KEY_FIGURES = [
    [item, name, *(x[item, month] for month in MONTHS)]
    for item in ITEMS
    for name, x in (("Actual", ACTUAL), ("Forecast", FORECAST))
]
YEARS, WEEKS = [None, None, *[2025] * 3, *[2026] * 5], [50, 51, 52, 1, 2, 3, 4, 5]
MONDAYS = [dt.date(2025, 12, 8) + dt.timedelta(weeks=week) for week in range(8)]
LABELS = ["Item", "Key Figure"]
LAYOUTS = {
    "items across": [
        ["Month", *(f"{item} {name}" for item in ITEMS for name in ("Actual", "Forecast"))],
        *BY_ITEM,
    ],
    "items over pairs": [
        [None, *(cell for item in ITEMS for cell in (item, None))],
        ["Month", *["Actual", "Forecast"] * 3],
        *BY_ITEM,
    ],
    "figures over items": [
        [None, "Actual", None, None, "Forecast"],
        ["Month", *ITEMS, *ITEMS],
        *([row[0], *row[1::2], *row[2::2]] for row in BY_ITEM),
    ],
    "a year above each month": [
        YEARS,
        [*LABELS, "Oct", "Nov", "Dec", "Jan", "Feb", "Mar", "Apr", "May"],
        *KEY_FIGURES,
    ],
    "a year above each month's number": [YEARS, [*LABELS, 10, 11, 12, 1, 2, 3, 4, 5], *KEY_FIGURES],
    "a year above each week": [YEARS, [*LABELS, *(f"W{week}" for week in WEEKS)], *KEY_FIGURES],
    "a year above each week's number": [YEARS, [*LABELS, *WEEKS], *KEY_FIGURES],
    "year, week and date": [
        [None, "Year", *YEARS[2:]],
        [None, "Week", *WEEKS],
        [*LABELS, *MONDAYS],
        *KEY_FIGURES,
    ],
    "year, week and day": [
        YEARS,
        [None, None, *WEEKS],
        [*LABELS, *(f"{day:%d-%b}" for day in MONDAYS)],
        *KEY_FIGURES,
    ],
    "date above week": [[None, None, *MONDAYS], [*LABELS, *(f"W{week}" for week in WEEKS)], *KEY_FIGURES],
    "a title with both words": [["販売見込・実績表"], [], [*LABELS, *MONTHS], *KEY_FIGURES],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_more_layouts_behind_a_sheet_of_prose(workbook, tmp_path, layout):
    prose = [["How we compare actual and forecast"], ["Actual", "What was shipped"], ["Forecast", "The plan"]]
    plan = bp.read(workbook(About=prose, Plan=LAYOUTS[layout]))
    tea = plan.frame.filter(pl.col(plan.series[0]) == "Tea")
    times = read_times(tea[plan.time]).values
    assert pairs_of(plan) == PAIRS
    assert tea[plan.actual].gather(times.argsort()).to_list() == [ACTUAL["Tea", month] for month in MONTHS]
    assert np.ptp(np.diff(np.sort(times))) <= 3
    plan.write(tmp_path / "out.xlsx", plan.frame[plan.preds[0]])
    assert pairs_of(bp.read(tmp_path / "out.xlsx", pred="calibrated")) == PAIRS


def test_a_named_forecast_raises_no_question_about_the_others(save):
    header = ["Item", "Month", "Actuals Qty", "Stat Fcst Qty", "Consensus Demand Plan"]
    path = save([header, *long(5)])
    assert (bp.read(path).preds, bp.read(path, pred=header[-1]).preds) == (header[-2:], header[-1:])


def test_items_that_stand_on_their_first_row_only_are_asked_about(save):
    rows = [[item if month == MONTHS[0] else None, month, *rest] for item, month, *rest in long()]
    path = save([["Item", "Month", "Actual", "Forecast"], *rows])
    with pytest.raises(bp.QuestionError) as raised:
        bp.read(path)
    assert pairs_of(bp.read(path, **raised.value.answers)) == PAIRS


def test_forecasts_that_start_far_down_count_and_an_empty_column_does_not(save):
    rows = [[day, 5, 4, 6 if day > 150 else None, None] for day in range(200)]
    assert bp.read(save([["t", "actual", "a_forecast", "b_forecast", "c_forecast"], *rows])).preds == [
        "a_forecast",
        "b_forecast",
    ]


def test_one_of_several_quantities_brings_its_own_forecast(save):
    header = ["a", "b", "c", "d", "actual_rain", "actual_wind", "forecast_rain", "forecast_wind"]
    assert bp.read(save([header, range(8)]), actual="actual_wind").preds == ["forecast_wind"]


def test_numbered_versions_are_no_lags(save):
    plan = bp.read(save([["Item", "Month", "Actual", "Forecast", "Run"], *long("Model 1"), *long("Model 2")]))
    assert (plan.series, plan.lag) == (["Item", "Run"], None)


def test_week_numbers_with_no_year_run_on_down_a_column(save):
    plan = bp.read(save([["Week", "Actual", "Forecast"], *([week, 1, 2] for week in WEEKS)]))
    assert plan.frame["Week"].to_list() == list(range(50, 58))


def test_issue_days_with_no_year_may_lie_in_the_year_before(save):
    rows = [[f"{day:%d-%b}", f"{day - dt.timedelta(14):%d-%b}", 1, 2] for day in MONDAYS[4:]]
    plan = bp.read(save([["Week", "Snapshot", "Actual", "Forecast"], *rows]))
    assert set(plan.frame["Week"] - plan.frame["Snapshot"]) == {14}


def test_dated_files_that_disagree_on_the_actuals_are_not_snapshots(save):
    header = ["Item", "Month", "Actual", "Forecast"]
    paths = [
        save([header, *([item, month, size * y, size * p] for item, month, y, p in long())], name)
        for size, name in [(1, "North_2026-09-01.csv"), (10, "South_2026-09-02.csv")]
    ]
    found = bp.read(*paths).frame.select("Item", "Actual", "Forecast").rows()
    assert sorted(found) == sorted((item, size * y, size * p) for item, y, p in PAIRS for size in (1, 10))


def test_each_snapshots_new_sheet_is_named_after_its_period(workbook, tmp_path):
    sheets = {"Actuals": [["Item", *MONTHS], *([i, *(ACTUAL[i, m] for m in MONTHS)] for i in ITEMS)]}
    for issue in range(4):
        months = snapshot(issue, (1, 2, 3))
        rows = ([i, *(forecast_at(i, *pair) for pair in months.items())] for i in ITEMS)
        sheets[f"Fcst {MONTHS[issue]}"] = [["Item", *months], *rows]
    path, copy = workbook(**sheets), tmp_path / "copy.xlsx"
    bp.calibrate_file(path, metric="mae", method="none", output=copy)
    assert bp.read(copy, pred="calibrated").frame.rows() == bp.read(path).frame.rows()
