"""`calibrate`, and `apply` with what it saved."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.files.read import parquet

EXAMPLE = Path(__file__).parents[2] / "examples" / "sales.csv"
# The best factor for MAE is the median of the ratios 2, 2, 3 weighted by the forecasts: 2.
DOUBLE = "Plan\nitem;actual;forecast\n007;3;1,5\nNA;4;2\n7;3;1\n;;\n007;;1.000,25\nNA;9;\n"


@pytest.fixture(autouse=True)
def sales(run):
    shutil.copy(EXAMPLE, "sales.csv")


def test_every_row_is_written_and_the_summary_moves_aside_for_it(run):
    result = run("calibrate - -m mae --method scale -o -", stdin=DOUBLE.encode())
    typed, added = zip(*(line.rpartition(";")[::2] for line in result.out.splitlines()), strict=True)
    assert ([*added[:1], *typed[1:]], added[1], added[5:]) == (
        DOUBLE.splitlines(),
        "calibrated",
        ("", "2000,5", ""),
    )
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
    first, applied = pl.read_csv("first.csv"), pl.read_csv(run("apply fix.json sales.csv").out.encode())
    assert applied.filter(pl.col("actual").is_null()).equals(first.filter(pl.col("actual").is_null()))
    expected = applied["calibrated"].to_list()

    pl.read_csv("sales.csv").select(Plan="forecast", ITEM="item", Date="month").write_parquet(
        "renamed.parquet"
    )
    assert "--pred" in run("apply fix.json renamed.parquet").err
    assert run("apply fix.json renamed.parquet --pred plan --json").json["calibrated"] == pytest.approx(
        expected
    )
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
    run("apply fix.json in.csv -o applied.parquet")
    ones = pl.read_parquet("applied.parquet").filter(kind="1")
    applied = run("apply", "fix.json", "-", "--json", stdin=ones.drop("calibrated").write_csv().encode())
    assert applied.json["calibrated"] == pytest.approx(ones["calibrated"].to_list())


def test_max_bias_holds_the_total(run):
    assert (
        run("calibrate sales.csv -m mape --method scale --max-bias 3% -o out.csv --save fix.json").code == 0
    )
    assert run("apply fix.json sales.csv -o fitted.csv").code == 0
    for name, tolerance in (("fitted.csv", 1e-3), ("out.csv", 0.02)):  # past rows are written as held out
        known = pl.read_csv(name).drop_nulls()
        assert known["calibrated"].sum() / known["actual"].sum() == pytest.approx(0.97, abs=tolerance)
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
    assert run("calibrate sales.csv -m mape --report report.html --lang ja").code == 0
    assert "実績" in Path("report.html").read_text(encoding="utf-8")


def test_its_own_output_can_be_calibrated_again(run, tmp_path):
    (tmp_path / "in.csv").write_text("actual,forecast\n10,20\n,40\n")
    run("calibrate in.csv -m mae --method scale -o once.csv")
    again = run("calibrate once.csv -m mae --method shift -o -").out
    assert again.splitlines()[::2] == ["actual,forecast,calibrated,calibrated_2", ",40,20.0,30.0"]


def test_the_actuals_are_no_time(run, tmp_path):
    (tmp_path / "in.csv").write_text("actual,forecast\n10,20\n30,40\n")
    result = run("calibrate in.csv -m mae --time actual")
    assert result.code == 2
    assert "holds the actuals" in result.err


def test_past_rows_hold_values_from_fits_that_did_not_see_them(run):
    Path("in.csv").write_text("item,actual,forecast\n" + "".join(f"{k},{10 + k % 7},10\n" for k in range(60)))
    run("calibrate in.csv -m mae --method scale --by item -o out.csv")
    # A factor for each item would give every row its own actual.
    assert run("score out.csv -m mae --pred calibrated --json").json[0]["value"] > 1


def test_obvious_columns_are_used_and_named_unless_turned_off(run):
    assert 'Using series "item", time "month"' in run("calibrate sales.csv -m mape").out
    found, named, off = (
        run(f"calibrate sales.csv -m mape --json {more}").json
        for more in ("", "--by item --time month", "--no-detect")
    )
    assert found == named and found["periods"]
    assert not off["periods"] and (off["read"]["groups"], off["read"]["time"]) == (None, None)
    assert run("calibrate sales.csv -m mape --method scale --json").json["read"]["groups"] is None


@pytest.fixture
def panel():
    """Two models that err in opposite ways, at two lags, with packs and costs. The last month is to come."""
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"unique_id": np.repeat([f"s{k}" for k in range(12)], 20), "ds": np.tile(range(20), 12)}
    )
    rows = rows.with_columns(
        y=rng.uniform(100, 200, 240).round(), pack=pl.col("unique_id").str.len_chars() * 2
    )
    rows = pl.concat([rows.with_columns(cutoff=pl.col("ds") - lag) for lag in (1, 2)])
    noise = rng.normal(0, 15, len(rows))
    rows = rows.with_columns(
        a=pl.col("y") + noise, b=pl.col("y") - noise + rng.normal(0, 3, len(rows)), margin=9
    )
    rows.with_columns(y=pl.when(pl.col("ds") < 19).then("y")).write_csv("panel.csv")
    return rows.filter(ds=19)


def test_a_blend_with_quantiles_and_packs_is_applied_as_it_was_written(run, panel):
    options = "--pred a --pred b --multiple-of pack --quantile 0.1 --quantile 90%"
    summary = run(f"calibrate panel.csv -m accuracy {options} -o out.csv --save fix.json --json").json
    assert (summary["metric"], summary["pred"], summary["read"]["issued"]) == ("wape", ["a", "b"], "cutoff")
    new = pl.read_csv("out.csv").filter(ds=19)
    assert (new["calibrated"] - panel["y"]).abs().mean() < 0.5 * (new["a"] - panel["y"]).abs().mean()
    assert (new["calibrated"] % new["pack"] == 0).all() and (new["q10"] < new["q90"]).all()

    panel.drop("y").rename({"a": "first", "b": "second", "cutoff": "origin"}).write_csv("new.csv")
    applied = run("apply fix.json new.csv --pred first --pred second --quantile 0.9 --json").json
    assert applied["calibrated"] == new["calibrated"].to_list() and applied["q90"] == pytest.approx(
        new["q90"].to_list()
    )
    assert "needs 2 forecasts" in run("apply fix.json new.csv --pred first").err


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("-m mae --integer", {"metric": "mae", "integer": True}),
        ("-m wape --per Unique_ID", {"metric": "wape", "per": "unique_id"}),
        (
            "-m mape --judged-at unique_id --judged-at total",
            {"metric": "mape", "judged_at": [["unique_id"], []]},
        ),
        ("-m newsvendor(u=margin,o=1)", {"metric": "newsvendor(u=margin,o=1)"}),
    ],
)
def test_options_give_what_the_library_gives(run, panel, options, keywords):
    rows = pl.read_csv("panel.csv")
    structure = {"groups": "unique_id", "time": "ds", "issued": "cutoff"}
    expected = bp.calibrate("y", "a", data=rows.drop_nulls(), **structure, **keywords)
    summary = run(f"calibrate panel.csv --pred a {options} --save fix.json --json").json
    assert summary["after"] == pytest.approx(expected.summary.after)
    assert run("apply fix.json panel.csv --json").json["calibrated"] == pytest.approx(
        expected.transform(rows)["calibrated"].to_list()
    )


def test_quantiles_need_a_table_and_a_level(run):
    for more in ("--quantile 0.9", "--quantile 90 -o out.csv", "--quantile 0 -o out.csv"):
        assert run(f"calibrate sales.csv -m mape {more}").code == 2


def test_a_panel_is_validated_forward_by_origin(run, shared):
    printed = run(
        "calibrate", shared / "data/panels/walmart.parquet", "--metric", "wape", "--pred", "ets"
    ).out
    assert 'series "unique_id", time "ds", issue time "cutoff"' in printed and "on later rows" in printed


def test_apply_finds_the_time_under_the_name_that_it_was_fitted_with(run, panel):
    pl.read_csv("panel.csv").rename({"ds": "step", "cutoff": "start"}).write_csv("own.csv")
    run("calibrate own.csv -m mae --pred a --time step --issued start --save fix.json")
    assert 'time "step", issue time "start"' in run("apply fix.json own.csv --quantile 0.5").err
