from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks.diagnosis import lognormal

Y, MEDIAN = lognormal(600)


@pytest.fixture
def sheet(tmp_path):
    columns = {
        "店": ["東京", "大阪", "007"] * 200,
        "month": [f"2024-{1 + row // 50:02}" for row in range(600)],
        "実績": [*Y[:-3].tolist(), None, None, None],
        "予測": 1.2 * MEDIAN,
        "new": 0.85 * MEDIAN,
    }
    pl.DataFrame(columns).write_csv(tmp_path / "s.csv")
    return "s.csv"


def test_prints_the_verdict_first_and_writes_the_page(run, sheet):
    result = run("diagnose", sheet, "-m", "mape", "--by", "店", "--time", "month", "--report", "r.html")
    assert result.code == 0 and result.out.startswith("Calibration lowers MAPE from")
    assert "3 rows (no actual)" in result.err
    for text in (result.out, Path("r.html").read_text(encoding="utf-8")):
        assert all(word in text for word in ("Your model predicts", "東京", "007", "2024-12"))


def test_json(run, sheet):
    found = run("diagnose", sheet, "-m", "mape", "--json").json
    assert (found["pred"], found["rows"], found["blank"]) == ("予測", 597, {"no actual": 3})
    assert found["score"] == pytest.approx(np.mean(abs(1 - 1.2 * MEDIAN / Y)[:-3]))
    assert found["implied_quantile"] == pytest.approx(np.mean((Y <= 1.2 * MEDIAN)[:-3]))


def test_several_columns_are_compared(run, sheet):
    found = run(
        "diagnose", sheet, "-m", "mape", "--pred", "予測", "--pred", "new", "--horizon", 2, "--json"
    ).json
    assert found["ranking"] == ["new", "予測"]
    assert found["tests"][0]["p_value"] < 0.001


def test_calibrate_writes_the_same_verdict(run, sheet):
    assert run("calibrate", sheet, "-m", "mape", "--report", "r.html").code == 0
    assert run("diagnose", sheet, "-m", "mape", "--json").json["verdict"] in Path("r.html").read_text("utf-8")


def test_a_zero_actual_is_refused_or_skipped(run):
    Path("z.csv").write_text("actual,forecast\n1,2\n0,1\n3,2\n")
    result = run("diagnose", "z.csv", "-m", "mape")
    assert result.code == 2 and "--zeros skip" in result.err
    assert "zero actual: 1" in run("diagnose", "z.csv", "-m", "mape", "--zeros", "skip").out


@pytest.mark.parametrize("extra", [("--report", "s.csv"), ("--horizon", "2")])
def test_refusals_leave_the_file_alone(run, sheet, extra):
    before = Path(sheet).read_bytes()
    assert run("diagnose", sheet, "-m", "mape", *extra).code == 2
    assert Path(sheet).read_bytes() == before
