"""Planners' sheets, with the right values from their README. tests/files has generated ones of each kind."""

import re
import shlex
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.inputs import read_times


@pytest.fixture
def sheets(shared):
    return shared / "cases" / "sheets"


@pytest.fixture
def on(run, sheets):
    """Run a command in which a word that starts with @ is one of the sheets."""
    return lambda command: run(*(sheets / word[1:] if word[0] == "@" else word for word in command.split()))


def percents(result):
    return [round(100 * record["value"], 1) for record in result.json]


def assert_asks(result, *words):
    assert result.code == 2 and all(word in result.err for word in words), result.err


@pytest.mark.parametrize(
    ("files", "wape", "rows"),
    [
        ("@ibp_keyfigure.xlsx", 0.2954, 480),
        ("@months_across_actual_forecast_pairs.xlsx", 0.2954, 480),
        ("@months_across_named.xlsx", 0.3144, 120),
        ("@two_sheets.xlsx", 0.2954, 480),
        ("@actuals.csv @forecasts.csv", 0.2954, 480),
        ("@sheet_per_year.xlsx", 0.2954, 480),
        ("@formatted.xlsx --totals skip", 0.2954, 480),
        ("@future_actual_zero_sumifs.xlsx --trailing-zeros future", 0.2954, 480),
        ("@german_headers.csv", 149.5 / 2150, 2),
        ("@german_zwischensumme.csv --totals skip", 1 / 3, 4),
        ("@sap_bw_result_rows.csv --totals skip", 1 / 3, 4),
        ("@pivot_subtotal_on_top.csv --totals skip", 1 / 3, 4),
        ("@pivot_subtotal_on_top_2col.csv --totals skip", 2 / 7, 4),
        ("@units_vs_revenue.csv --actual Shipped_Qty", 0.1, 2),
        ("@blank_actual_means_no_sales.csv --blank-actuals zero", 0.2, 6),
    ],
)
def test_the_right_score(on, files, wape, rows):
    (record,) = on(f"score {files} -m wape --json").json
    assert (record["value"], record["rows"]) == (pytest.approx(wape, abs=5e-5), rows)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("calibrate @future_actual_zero_sumifs.xlsx --by item --time date", "--trailing-zeros"),
        ("score @german_zwischensumme.csv", "--totals"),
        ("score @sap_bw_result_rows.csv", "--totals"),
        ("score @pivot_subtotal_on_top.csv", "--totals"),
        ("score @pivot_subtotal_on_top_2col.csv", "--totals"),
        ("calibrate @sales_forecast_picked.csv", "--pred Statistical Sales Consensus"),
        ("score @units_vs_revenue.csv", "--actual Shipped"),
        ("score @blank_actual_means_no_sales.csv", "--blank-actuals zero unknown"),
    ],
)
def test_two_readings_are_asked_about(on, command, words):
    assert_asks(on(f"{command} -m wape"), *words.split())


def test_versions_and_lags(on):
    assert percents(on("score @versions.xlsx -m wape --json")) == [29.5, 36.1, 31.7]
    assert percents(on("score @lags_long.xlsx -m wape --by lag --json")) == [30.0, 30.7, 31.7]
    assert percents(on("score @sales_forecast_picked.csv -m wape --json")) == [10, 50, 10]
    assert percents(on("score @versions_uneven_rows.csv -m wape --pred Stat --pred Sales --json")) == [10, 20]
    for file in ("@versions.xlsx", "@lags_long.xlsx"):
        assert all(words in on(f"score {file} -m wape").out for words in ("31.7%", "naive", "Value added"))


def test_zeros_for_the_future_equal_blanks(on):
    options = "-m wape --by item --time date -o"
    on(f"calibrate @future_actual_zero_sumifs.xlsx --trailing-zeros future {options} zero.csv")
    on(f"calibrate @future_actual_blank.xlsx {options} blank.csv")
    assert pl.read_csv("zero.csv")["calibrated"].equals(pl.read_csv("blank.csv")["calibrated"])


def test_a_formatted_workbook_is_kept(on, sheets):
    assert on("calibrate @formatted.xlsx -m mape --totals skip -o out.xlsx").code == 0
    before, after = (openpyxl.load_workbook(path) for path in (sheets / "formatted.xlsx", "out.xlsx"))
    assert before.sheetnames == after.sheetnames
    for sheet in before:
        twin = after[sheet.title]
        assert sheet.merged_cells == twin.merged_cells
        for cell in (cell for row in sheet for cell in row):
            assert (cell.value, cell._style) == (twin[cell.coordinate].value, twin[cell.coordinate]._style)
    assert (after["Plan"]["G4"].value, after["Plan"]["G5"]._style) == (
        "calibrated",
        after["Plan"]["E5"]._style,
    )


def test_codes_that_lost_their_zeros_are_not_taken_for_new_items(on):
    on("calibrate @history_sap_zero_padded.csv -m mape --method scale --by item --save fix.json")
    assert_asks(on("apply fix.json @next_month_excel_dropped_zeros.xlsx"), "1402", "00001402")


def test_encodings(on, sheets):
    on("calibrate @encoding_history_cp932.csv -m mape --method scale --by item --save fix.json")
    assert_asks(on("apply fix.json @encoding_next_month_cp932.csv"), "--encoding cp932")
    own = on("apply fix.json @encoding_next_month_cp932.csv --encoding cp932 --json").json["calibrated"]
    assert own[0] == pytest.approx(bp.load("fix.json").predict([3000], groups=["茶"])[0]) != own[1]

    on("calibrate @encoding_hankaku_40_items.csv -m mape --method scale -o out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["A2"].value == "ｺｰﾗ 280ml"


def test_a_no_break_space_makes_no_second_item(on, sheets):
    items = pl.read_csv(sheets / "nbsp_splits_item.csv")["item"]
    assert len(on("score @nbsp_splits_item.csv -m wape --by item --json").json) == items.n_unique() - 1


@pytest.mark.parametrize(
    ("file", "time", "right"),
    [
        ("japan_fiscal_year_month.xlsx", ["年度", "月"], "年月"),
        ("sap_month_as_number.xlsx", "mmyyyy", "text"),
        ("sap_month_as_number.xlsx", "number", "text"),
    ],
)
def test_fiscal_and_month_first_periods(sheets, file, time, right):
    found, expected = (bp.read(sheets / file, time=names) for names in (time, right))
    assert (
        read_times(found.frame[found.time]).values.tolist()
        == read_times(expected.frame[right]).values.tolist()
    )


def test_a_bare_percentage_gets_advice_that_works(run):
    Path("in.csv").write_text("actual,forecast\n10,20\n")
    assert_asks(run("calibrate in.csv -m mape --max-bias 3"), "3%")
    assert "300%" not in run("calibrate in.csv -m mape --max-bias 3").err


def test_scoring_the_output_gives_the_honest_figure(on):
    summary = on("calibrate @ibp_keyfigure.xlsx -m mape -o out.xlsx --json").json
    written = bp.read("out.xlsx", pred=["calibrated", "Forecast"]).frame.drop_nulls()
    tested = written.filter(
        pl.col("period").is_in(
            written["period"].unique(maintain_order=True).tail(summary["rows"] // 40).implode()
        )
    )
    assert bp.score("Actual", "calibrated", "mape", data=tested) == pytest.approx(summary["after"])


def test_one_return_is_named_and_the_gain_on_the_others_stays(on):
    command = "calibrate @one_return.xlsx -m mape"
    summary, words = on(f"{command} --json").json, " ".join(on(command).out.split())
    assert summary["after"] < 0.9 * summary["before"] < 0.9
    assert "N1404" in words and "actual of -5" in words


def test_the_words_on_spare_parts_describe_what_is_written(on):
    words = " ".join(on("calibrate @spare_parts.csv -m mape --zeros skip -o out.csv").out.split())
    written = pl.read_csv("out.csv")
    zeros = written.filter(pl.col("forecast") == 0)["calibrated"]
    share, value = re.search(r"zero or less, (\d+)% of all, become about (\d+\.?\d*)", words).groups()
    assert (int(share), float(value)) == (
        round(100 * len(zeros) / len(written)),
        pytest.approx(zeros.median(), abs=0.01),
    )
    excess = int(re.search(r"total goes from .*? to (\d+)% high", words)[1])
    assert excess == pytest.approx(100 * (written["calibrated"].sum() / written["actual"].sum() - 1), abs=1)


def test_quarters_after_a_colon(shared):
    path = shared / "cases" / "forecast_files" / "spf_quarters.csv"
    plan = bp.read(path, actual="Realiz1", pred="SPFfor_Step5", time="column 1")
    times = read_times(plan.frame[plan.time])
    assert times.is_date and list(times.values) == list(
        read_times(["Q3 2020", "Q4 2020", "Q1 2021", "Q2 2021", "Q3 2021"]).values
    )


@pytest.mark.parametrize(
    ("command", "value", "rows"),
    [
        ("waterfall_closed_months.xlsx -m accuracy", 0.806, 1056),
        ("waterfall_headline.xlsx -m accuracy", 0.806, 1056),
        ("named_forecast.xlsx -m wape --pred Consensus_Demand_Plan", 0.164, 936),
    ],
)
def test_a_monthly_cycle_is_scored(run, shared, command, value, rows):
    name, *options = command.split()
    (record,) = run("score", shared / "cases" / "monthly_cycle" / name, *options, "--json").json
    assert (round(record["value"], 3), record["rows"]) == (value, rows)


def test_what_the_files_of_a_monthly_cycle_mean(shared):
    folder = shared / "cases" / "monthly_cycle"
    assert bp.calibrate_file(folder / "region_ignored.csv", metric="wape").calibrator.summary.after < 0.1
    real = pl.read_csv(folder / "history_overwritten.csv").filter(pl.col("Month") >= "2026-07").drop_nulls()
    (record,) = bp.score_file(folder / "history_overwritten.csv", metric="wape").records
    assert record["value"] == pytest.approx(
        (real["Actual"] - real["Forecast"]).abs().sum() / real["Actual"].sum()
    )
    months = bp.read(folder / "one_file_a_month")
    assert (months.frame[months.time].n_unique(), months.series) == (13, ["SKU"])
    assert bp.read(folder / "japanese_title.xlsx").preds == ["見込"]


def test_no_sheet_needs_more_than_two_runs(run, shared):
    apart = (
        "actuals.csv",
        "forecasts.csv",
        "next_month_excel_dropped_zeros.xlsx",
        "encoding_next_month_cp932.csv",
    )
    paths = [*(shared / "cases" / "sheets").glob("*.[cx]*"), *(shared / "cases" / "monthly_cycle").iterdir()]
    for path in (path for path in paths if path.name not in apart):
        result = run("calibrate", path, "-m", "mape", "--method", "none")
        if result.code:
            result = run(*shlex.split(result.err.splitlines()[-1])[1:])
        assert result.code == 0, result.err
