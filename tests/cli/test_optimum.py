import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtr, ndtri

import bestpoint as bp
from bestpoint.forecasts.column_names import quantile_columns

EXAMPLES = Path(__file__).parents[2] / "examples"
LEVELS, SIGMA = (0.1, 0.5, 0.9), 0.5
BEST = np.exp(-(SIGMA**2))  # MAPE's optimum for a lognormal with median 1


def quantiles(median):
    return [str(median * np.exp(SIGMA * ndtri(level))) for level in LEVELS]


def write(*lines):
    Path("in.csv").write_text(
        "".join(f"{line if isinstance(line, str) else ','.join(line)}\n" for line in lines)
    )


def points(run, options="", metric="mape"):
    result = run(f"optimum in.csv -m {metric} -o out.csv {options}")
    assert result.code == 0, result.err
    return pl.read_csv("out.csv", infer_schema=False).cast({"optimum": pl.Float64}).to_dict(as_series=False)


@pytest.mark.parametrize(
    "header",
    [
        "0.1,0.5,0.9",
        "q10,q50,q90",
        "P10,P50,P90",
        "q0.1,q0.5,q0.9",
        "quantile_0.1,median,quantile_0.9",
        "10%,50%,90%",
        "q100,q500,q900",
        "sales_p10,sales_p50,sales_p90",
        "ETS-lo-80,ETS,ETS-hi-80",
        "NHITS-lo-80.0,NHITS-median,NHITS-hi-80.0",
    ],
)
def test_wide_quantiles(run, header):
    write(f"item,{header}", ["007", *quantiles(10)], "", ["7", *quantiles(20)])
    assert points(run) == {"item": ["007", "7"], "optimum": pytest.approx([10 * BEST, 20 * BEST])}


@pytest.mark.parametrize(
    ("names", "levels"),
    [
        ("q025 q50 q975", [0.025, 0.5, 0.975]),
        ("q05 q5.5 q95", [0.05, 0.055, 0.95]),
        ("p2.5 p97.5", [0.025, 0.975]),
        ("p0.5 p1 p99", [0.005, 0.01, 0.99]),
        ("p010 p090", [0.1, 0.9]),
        ("q0 q50 q100", [0, 0.5, 1]),
        ("lower_95 upper_95", [0.025, 0.975]),
        ("Q1 Q2 Q3 Q4", None),
        ("2024 2025", None),
        ("top10 top20", None),
    ],
)
def test_levels_from_names(names, levels):
    found = quantile_columns(names.split())
    assert [list(model.values()) for model in found.values()] == ([levels] if levels else [])


def test_several_models_are_stacked(run):
    write("unique_id,A-lo-80,A,A-hi-80,B-lo-80,B,B-hi-80", ["x", *quantiles(1), *quantiles(2)])
    assert points(run) == {
        "unique_id": ["x", "x"],
        "model": ["A", "B"],
        "optimum": pytest.approx([BEST, 2 * BEST]),
    }


@pytest.mark.parametrize(
    ("header", "other"),
    [
        ("location,output_type,output_type_id,value", "pmf,large_increase"),
        ("location,type,quantile,value", "point,NA"),
    ],
)
def test_hub_files(run, header, other):
    rows = [
        [place, "quantile", str(level), value]
        for place, median in (("US", 100), ("01", 5))
        for level, value in zip(LEVELS, quantiles(median), strict=True)
    ]
    write(header, *rows[::2], f"US,{other},0.2", *rows[1::2])
    assert points(run) == {"location": ["US", "01"], "optimum": pytest.approx([100 * BEST, 5 * BEST])}


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (["id,sample_1,sample_2,sample_3", "a,1,10,100", "b,5,,7"], "--missing skip"),
        (["id,P1,P2,ctr", "a,1,10,100", "b,5,6,7"], "--samples P* --samples ctr"),
        (["id,member,value", "a,1,1", "b,1,5", "a,2,10", "a,3,100", "b,2,7"], ""),
        (["id,n,x", "a,1,1", "b,2,5", "a,3,10", "a,4,100", "b,5,7"], "--pred x --key id"),
        (["id,w,value", "a,1,1", "a,3,10", "a,1,100", "b,2,6"], "--key id --weight w"),
        (["id,output_type,output_type_id,value", "a,sample,s1,8", "a,sample,s2,12", "b,sample,s1,6"], ""),
    ],
)
def test_samples(run, lines, options):
    write(*lines)
    assert points(run, options, "mae") == {"id": ["a", "b"], "optimum": [10, 6]}


def test_json_tells_what_the_median_would_cost(run):
    write("id,s1,s2,s3", "a,1,10,100")
    found = run("optimum in.csv -m mape --json").json
    assert found["points"] == [{"id": "a", "optimum": 1}]
    assert found["models"][0]["expected"] == pytest.approx({"optimum": 0.63, "median": 3.3, "mean": 13.11})


def test_outcomes_bring_a_backtest_whose_winner_is_written(run):
    shutil.copy(EXAMPLES / "hub.csv", "in.csv")
    (model,) = run("optimum in.csv -m mape -o out.parquet --json").json["models"]
    assert (model["used"], model["forecasts"], model["backtest"]["rows"]) == ("calibrated optimum", 384, 360)
    assert model["backtest"]["periods"][0]["start"].startswith("2026-01-03")
    trusted = points(run, "--no-backtest")["optimum"]
    assert 0.65 < np.median(pl.read_parquet("out.parquet")["optimum"] / np.array(trusted)) < 0.9


def test_counts_with_negative_quantiles(run):
    write("id,q10,q50,q90", "a,-1,3,9")
    assert "--nonnegative" in run("optimum in.csv -m mape").err
    best = bp.optimum(bp.Quantiles([0, 3, 9], LEVELS), "mape", zeros="skip", integer=True)
    written = run("optimum in.csv -m mape --nonnegative --zeros skip --integer -o -").out
    assert written == f"id,optimum\na,{best:.0f}\n"


def test_a_column_called_optimum_is_kept(run):
    write("optimum,s1,s2", "a,1,3")
    assert run("optimum in.csv -m mse -o -").out == "optimum,optimum_2\na,2.0\n"


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["id,P1,P2,P3", "a,1,2,3"], "", "--samples"),
        (["id,q1,median,q3", "a,1,2,3"], "", "not clear"),
        (["id,q025,q5,q975", "a,1,2,3"], "", "not clear"),
        (["id,draw,value", "a,1,1", "a,2,2", "b,1,0", "b,2,0"], "-m mre", "1 forecast, first on line 4"),
        (["id,q10,q90"], "", "no forecasts"),
        (["id,quantile,value"], "", "no forecasts"),
        (["id,q10,q90", "a,1,2", "", "b,0,2"], "", "a value is zero on line 4"),
        (["id,q10,q90", "a,1,2", "b,,2"], "", "--missing skip"),
        (["id,q10,q90", "a,1,2"], "--samples x*", "No column matches --samples"),
        (["id,q10,q90,w", "a,1,2,1"], "--weight w", "one row for each sample"),
        (["id,q10,q90,y", "a,1,2,1", "b,1,2,0"], "", 'column "y" is zero on line 3'),
        (["id,quantile,value", "a,0.1,1", "a,90,2"], "", "not between 0 and 1"),
        (["id,quantile,value", "a,0.1,1", "a,0.1,2"], "", "repeats a level"),
        (["id,quantile,value", "a,0.1,1", "a,0.9,2", "b,0.9,2", "b,0.1,0"], "", '"value" is zero on line 5'),
        (["n,quantile,value", "1,0.1,1", "2,0.9,2"], "", "--key"),
        (["id,draw,value,y", "a,1,1,5", "a,2,2,6"], "", "differs within one forecast on line 3"),
        (["id,draw,value,y", "a,1,1,5", "a,2,2,5", "b,1,1,0", "b,2,2,0"], "", '"y" is zero on line 4'),
    ],
)
def test_refusals(run, lines, options, message):
    write(*lines)
    result = run(f"optimum in.csv -m mape -o out.csv {options}")
    assert result.code == 2
    assert message in result.err
    assert not Path("out.csv").exists()


def test_the_expected_score_of_a_long_file_comes_from_a_sample(run, monkeypatch):
    monkeypatch.setattr("bestpoint.forecasts.solving.MOST_INTEGRATED", 3)
    write("id,q10,q50,q90", *([str(median), *quantiles(median)] for median in range(1, 9)))
    expected = run("optimum in.csv -m mape --json").json["models"][0]["expected"]
    assert expected["optimum"] == pytest.approx(2 * ndtr(SIGMA) - 1)


@pytest.mark.parametrize(
    ("content", "metric", "expected"),
    [
        *(
            (
                "id,quantile,value\n" + "".join(f"a,{form.format(k)},{k + 1}\n" for k in (10, 50, 90)),
                "pinball(0.9)",
                91,
            )
            for form in ("{}", "{}%", "q{}", "P{}")
        ),
        ("id,Point.Forecast,Lo.80,Hi.80\na,6,5,15\n", "mae", 6),
        ("id,sample,value,weight\na,1,1,1\na,2,3,1\na,3,10,2\n", "mse", 6),
    ],
)
def test_other_spellings_of_levels_medians_and_weights(run, tmp_path, content, metric, expected):
    (tmp_path / "in.csv").write_text(content)
    points = run("optimum", "in.csv", "-m", metric, "--json").json["points"]
    assert points == [{"id": "a", "optimum": pytest.approx(expected)}]


def test_a_forecast_split_by_a_mistyped_key_is_pointed_out(run):
    write("id,output_type,quantile,value", "a,quantile,0.1,1", "a,Quantile.,0.5,2", "aa,quantile,0.9,3")
    assert points(run, metric="mae")["optimum"] == [2, 3]
    assert "a single quantile in 1 forecast" in run("optimum in.csv -m mae").err


def test_a_row_with_no_forecast_is_counted(run, tmp_path):
    (tmp_path / "in.csv").write_text("id,q10,q50,q90\na,1,2,4\nb,,,\n,,,\n")
    assert "Left out: 1 row (no forecast)." in run("optimum in.csv -m mae").err
