"""`calibrate`, and `apply` with what it saved."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bestpoint.files import parquet

EXAMPLE = Path(__file__).parents[2] / "examples" / "sales.csv"
# The best factor for MAE is the median of the ratios 2, 2, 3 weighted by the forecasts: 2.
DOUBLE = "Plan\nitem;actual;forecast\n007;3;1,5\nNA;4;2\n7;3;1\n;;\n007;;1.000,25\nNA;9;\n"


@pytest.fixture(autouse=True)
def sales(run):
    shutil.copy(EXAMPLE, "sales.csv")


def test_every_row_is_written_and_the_summary_moves_aside_for_it(run):
    result = run("calibrate - -m mae --method scale -o -", stdin=DOUBLE.encode())
    added = ["", ";calibrated", ";3,0", ";4,0", ";2,0", ";", ";2000,5", ";"]
    assert result.out.splitlines() == [a + b for a, b in zip(DOUBLE.splitlines(), added, strict=True)]
    assert "1 row (no actual), 1 row (no forecast)" in result.err and "MAE" in result.err


def test_it_lowers_the_error_on_months_that_it_did_not_see(run):
    truth = pl.read_csv("sales.csv")
    truth.with_columns(actual=pl.when(pl.col("month") < "2026-07").then("actual")).write_csv("early.csv")
    assert run("calibrate early.csv -m mape --by item --time month -o out.csv").code == 0
    late = pl.read_csv("out.csv").with_columns(truth["actual"]).filter(pl.col("month") >= "2026-07")
    before, after = late.select((pl.col("forecast", "calibrated") / pl.col("actual") - 1).abs().mean()).row(0)
    assert after < 0.85 * before


def test_apply_gives_what_calibrate_wrote(run):
    summary = run("calibrate sales.csv -m mape --by item --save fix.json -o first.csv --json").json
    assert (summary["actual"], summary["pred"], summary["blank"]) == ("actual", "forecast", {"no actual": 72})
    assert run("apply fix.json sales.csv").out == Path("first.csv").read_text()
    expected = pl.read_csv("first.csv")["calibrated"].to_list()

    pl.read_csv("sales.csv").select(Plan="forecast", ITEM="item").write_parquet("renamed.parquet")
    assert "--pred" in run("apply fix.json renamed.parquet").err
    assert run("apply fix.json renamed.parquet --pred plan --json").json["calibrated"] == expected
    result = run("apply", "fix.json", "-", stdin=b"forecast\n1\n")
    assert result.code == 2 and 'no column "item"' in result.err


def test_features_are_read_the_same_way_when_the_fix_is_applied(run):
    rng = np.random.default_rng(0)
    kind, size = rng.choice(["1", "2", "x"], 600), rng.uniform(1, 2, 600)
    actual = np.where(kind == "1", 20, 10) * size * rng.lognormal(0, 0.05, 600)
    table = pl.DataFrame({"kind": kind, "size": size, "actual": actual, "forecast": 15})
    table.with_columns(size=pl.when(pl.col("size") < 1.95).then("size")).write_csv("in.csv", null_value="NA")
    options = "-m mae --method features --feature kind --feature size --save fix.json -o out.parquet"
    assert run(f"calibrate in.csv {options}").code == 0
    written = pl.read_parquet("out.parquet")
    assert (written["calibrated"] - actual).abs().mean() < 0.5 * np.abs(15 - actual).mean()

    # These rows' kinds all look like numbers.
    ones = written.filter(kind="1")
    applied = run("apply", "fix.json", "-", "--json", stdin=ones.drop("calibrated").write_csv().encode())
    assert applied.json["calibrated"] == pytest.approx(ones["calibrated"].to_list())


def test_max_bias_holds_the_total(run):
    assert run("calibrate sales.csv -m mape --method scale --max-bias 3% -o out.csv").code == 0
    known = pl.read_csv("out.csv").drop_nulls()
    assert known["calibrated"].sum() / known["actual"].sum() == pytest.approx(0.97, abs=1e-3)
    for share in ("3", "-1%", "some"):
        assert run("calibrate", "sales.csv", "-m", "mape", f"--max-bias={share}").code == 2


def test_a_large_folder_of_parquet_is_streamed_in_order(run, monkeypatch):
    Path("parts").mkdir()
    table = pl.read_csv("sales.csv")
    for number, part in enumerate(table.iter_slices(200)):
        part.write_parquet(f"parts/{number}.parquet")
    options = "-m mape --by item --time month --save fix.json -o out.parquet"
    monkeypatch.setattr(parquet, "STREAM_ABOVE", 100)
    result = run(f"calibrate parts {options}")
    assert result.code == 0 and "Calibrating for MAPE..." in result.err
    written = pl.read_parquet("out.parquet")
    assert written.drop("calibrated").equals(table) and (written["calibrated"] != table["forecast"]).any()
    in_memory = run("apply fix.json sales.csv --json").json["calibrated"]
    assert written["calibrated"].to_list() == pytest.approx(in_memory)
    assert "Choose another name" in run("apply fix.json parts -o parts/more.parquet").err


def test_the_report_is_written(run):
    assert run("calibrate sales.csv -m mape --report report.html").code == 0
    assert "MAPE" in Path("report.html").read_text(encoding="utf-8")


def test_its_own_output_can_be_calibrated_again(run, tmp_path):
    (tmp_path / "in.csv").write_text("actual,forecast\n10,20\n,40\n")
    run("calibrate in.csv -m mae --method scale -o once.csv")
    again = run("calibrate once.csv -m mae --method shift -o -").out
    assert again == "actual,forecast,calibrated,calibrated_2\n10,20,10.0,10.0\n,40,20.0,30.0\n"


def test_the_actuals_are_no_time(run, tmp_path):
    (tmp_path / "in.csv").write_text("actual,forecast\n10,20\n30,40\n")
    result = run("calibrate in.csv -m mae --time actual")
    assert result.code == 2
    assert "holds the actuals" in result.err
