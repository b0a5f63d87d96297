"""The command writes and prints what is served, also at the edges of what it has seen."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bestpoint as bp

EXAMPLE = Path(__file__).parents[2] / "examples" / "sales.csv"


def future(run, path, *options):
    assert run("calibrate", path, "-o", "out.csv", *options).code == 0
    return pl.read_csv("out.csv").filter(pl.col("Actual").is_null())


def test_a_delisted_item_stays_at_zero(run, shared):
    rows = future(run, shared / "cases/monthly_cycle/delisted.csv", "-m", "wape", "--quantile", "0.9")
    assert rows.filter(Forecast=0).select("calibrated", "q90").rows() == [(0, 0)] * 3


def test_an_item_under_contract_stays_as_it_is(run, shared):
    rows = future(run, shared / "cases/monthly_cycle/contract_item.csv", "-m", "wape")
    assert rows.filter(Item="P07")["calibrated"].to_list() == [1200] * 3


def test_the_operators_load_forecast_gains_about_a_quarter(run, shared):
    summary = run(
        "calibrate", shared / "data/published/german_load.parquet", "-m", "mae", "--pred", "TSO", "--json"
    )
    assert 0.2 < summary.json["gain"] / summary.json["before"] < 0.35


def test_at_partial_strength_the_text_and_the_past_rows_describe_what_is_served():
    partial = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        p, item = rng.lognormal(3, 0.5, 500), np.arange(500) % 10
        calibrator = bp.calibrate(1.07 * p * rng.lognormal(0, 0.4, 500), p, "mae", groups=item)
        if 0 < (summary := calibrator.summary).strength < 0.7:
            served = calibrator.predict(p, groups=item).sum() / p.sum()
            assert (1 + summary.bias_after) / (1 + summary.bias_before) == pytest.approx(served, abs=0.02)
            assert calibrator.held_out.sum() / p.sum() == pytest.approx(served, abs=0.02)
            partial += 1
    assert partial


def test_the_gain_is_printed_for_the_leads_of_the_files_future_rows(run):
    assert (
        run("calibrate", EXAMPLE, "-m", "mape", "--json").json["ahead"].items()
        >= {"from": 1, "to": 3}.items()
    )


def test_bounds_and_keep_together(run):
    assert run("calibrate", EXAMPLE, "-m", "pinball(0.9)", "--bounds", "0,9000", "-o", "out.csv").code == 0
    assert pl.read_csv("out.csv")["calibrated"].max() <= 9000
    assert "outside" in run("calibrate", EXAMPLE, "-m", "mae", "--bounds", ",100").err
    assert run("calibrate", EXAMPLE, "-m", "mae", "--bounds", "100").code == 2
    known, new = (
        run("calibrate", EXAMPLE, "-m", "mae", "--json", *x).json for x in ((), ("--keep-together", "item"))
    )
    assert known["after"] < new["after"]


def test_apply_takes_a_calibrator_of_several_targets(run):
    frame = pl.DataFrame({"a": [2, 4], "b": [3, 6], "p": [1, 2], "q": [1, 2]})
    bp.calibrate(["a", "b"], ["p", "q"], "mae", method="scale", data=frame).save("fix.json")
    Path("new.csv").write_text("q,p\n10,100\n")
    assert run("apply fix.json new.csv -o out.csv --quantile 0.5").code == 0
    assert pl.read_csv("out.csv").select("calibrated_a", "calibrated_b").row(0) == (200, 30)


def test_a_report_does_not_stop_a_run_on_totals_with_zero_actuals(run):
    sales = pl.read_csv(EXAMPLE).with_columns(pl.col("actual") * (pl.int_range(pl.len()) % 50 > 0))
    sales.write_csv("sales.csv")
    assert run("calibrate sales.csv -m mape --judged-at total --report report.html").code == 0
    assert Path("report.html").stat().st_size
