"""The headers here are as darts 0.48, sktime 1.3, Prophet 1.6 and the hubverse standard have them."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.special import ndtri

import bestpoint as bp
from bestpoint.forecasts.column_names import quantile_columns

pytestmark = pytest.mark.filterwarnings("ignore::bestpoint.errors.BestpointWarning")
SIGMA = 0.4
BEST = np.exp(-(SIGMA**2))  # MAPE's optimum for a lognormal with median 1
HUB = "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value"


def at(*levels, median=100):
    return ",".join(str(median * np.exp(SIGMA * ndtri(level))) for level in levels)


def write(*lines, name="in.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def rows(run, options="-m mape", name="in.csv"):
    return [tuple(row.values()) for row in run(f"optimum {name} {options} --json").json["points"]]


def best(*keys, median=100):
    return (*keys, pytest.approx(median * BEST))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("darts_samples", [2, 200]),
        ("hub_mean_rows", [100, 100]),
        ("prophet", [100, 200]),
        ("sktime_q", [100, 200]),
    ],
)
def test_reference_files(run, shared, name, expected):
    path = shared / f"cases/forecast_files/{name}.csv"
    assert [row[-1] for row in rows(run, "-m mae", path)] == pytest.approx(expected)
    assert bp.optimum(bp.read_forecasts(path), "mae")["optimum"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("north_s0,north_s1,north_s2,south_s0,south_s1,south_s2", ""),
        ("north_s0,north_s1,north_s2,south_s0,south_s1,south_s2", "--samples *_s*"),
        ("draw_1_north,draw_2_north,draw_3_north,draw_1_south,draw_2_south,draw_3_south", ""),
        ("north.1,north.2,north.3,south.1,south.2,south.3", "--samples north* --samples south*"),
    ],
)
def test_samples_of_several_series_stay_apart(run, header, options):
    write(f"time,{header}", "2026-01-01,1,2,3,100,200,300")
    assert rows(run, f"-m mae {options}") == [("2026-01-01", "north", 2), ("2026-01-01", "south", 200)]


def test_darts_quantiles(run):
    write("time,a_q0.050,a_q0.950,b_q0.050,b_q0.950", f"1,{at(0.05, 0.95)},{at(0.05, 0.95, median=7)}")
    assert rows(run) == [best("1", "a"), best("1", "b", median=7)]


def test_chains_are_one_forecast(run):
    write(",id,chain,draw,value", "0,a,0,0,1", "1,a,0,1,2", "2,a,1,0,3", "3,a,1,1,10")
    assert rows(run, "-m mse") == [("a", 4)]


@pytest.mark.parametrize(("options", "low"), [("", 0.1), ("--interval 0.95", 0.025)])
def test_prophet(run, options, low):
    header = ",ds,trend,yhat_lower,yhat_upper,trend_lower,trend_upper,lag_7,lag_7_lower,lag_7_upper,yhat"
    write(header, f"0,2026-01-03,90,{at(low, 1 - low)},80,95,1,1,1,100")
    assert rows(run, f"-m mape {options}") == [best("0", "2026-01-03")]
    assert ("80%" in run(f"optimum in.csv -m mape {options}").err) == (not options)


def test_bounds_without_a_coverage_need_one(run):
    write("id,lower y,upper y", f"a,{at(0.025, 0.975)}")
    assert "--interval 0.95" in run("optimum in.csv -m mape").err
    assert rows(run, "-m mape --interval 0.95") == [best("a")]


def sktime_frame(columns, levels, index):
    values = [100 * np.exp(SIGMA * ndtri(levels)), 7 * np.exp(SIGMA * ndtri(levels))]
    return pd.DataFrame(values, index, pd.MultiIndex.from_tuples(columns))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", None])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["2026-01", "2026-02"]),
        pd.Index([20, 21], name="step"),
        pd.MultiIndex.from_tuples([("a", "x", 1), ("b", "x", 1)], names=["h0", "h1", "time"]),
    ],
)
@pytest.mark.parametrize(
    ("columns", "levels"),
    [
        ([("air passengers", 0.05), ("air passengers", 0.5), ("air passengers", 0.95)], [0.05, 0.5, 0.95]),
        ([(0, 0.05), (0, 0.95)], [0.05, 0.95]),
        ([("y", 0.9, "lower"), ("y", 0.9, "upper")], [0.05, 0.95]),
    ],
)
def test_sktime(run, columns, levels, index, suffix):
    frame = sktime_frame(columns, levels, index)
    if suffix is None:
        found = list(bp.optimum(frame, "mape").itertuples(index=False))
    else:
        getattr(frame, f"to_{suffix}".replace("xlsx", "excel"))(f"in.{suffix}")
        found = rows(run, name=f"in.{suffix}")
    assert [row[-1] for row in found] == pytest.approx([100 * BEST, 7 * BEST])
    assert [str(row[0]) for row in found] == [str(key) for key in index.get_level_values(0)]


def test_a_line_is_named_below_a_header_of_several_rows(run):
    write(",sales,sales", ",0.05,0.95", "day,,", "1,5,9", "2,0,9")
    assert "is zero on line 5" in run("optimum in.csv -m mape").err


def test_rows_of_small_numbers_are_no_header(run):
    write("id,q10,q50,q90", "a,0,0,0", ",0.1,0.2,0.5")
    assert rows(run, "-m mae") == [("a", 0), (None, 0.2)]


def hub_rows(location, median, date="2026-01-10", target="inc"):
    horizon = "NA" if date == "NA" else 1
    start = f"2026-01-03,{target},{horizon},{date},{location}"
    return [f"{start},quantile,{level},{at(level, median=median)}" for level in (0.25, 0.5, 0.75)]


def test_each_hub_forecast_uses_its_own_kind_of_rows(run):
    start = "2026-01-03,inc,1,2026-01-10"
    samples = [
        f"{start},{place},sample,s{k},{value}" for place in ("01", "02") for k, value in enumerate([4, 5, 9])
    ]
    write(HUB, *hub_rows("01", 100), *samples, f"{start},01,mean,NA,108", f"{start},US,pmf,increase,0.2")
    assert [row[-2:] for row in rows(run, "-m mae")] == [("01", pytest.approx(100)), ("02", 5)]
    assert "Left out: 5 rows" in run("optimum in.csv -m mae").err


@pytest.mark.parametrize("kind", ["cdf", "pmf"])
def test_probabilities_are_not_read_as_quantiles(run, kind):
    write("location,output_type,output_type_id,value", *(f"US,{kind},{x},{x / 60}" for x in (10, 20, 30)))
    result = run("optimum in.csv -m mae")
    assert (result.code, f'only rows of "{kind}"' in result.err) == (2, True)


def test_a_column_called_type_may_be_a_key(run):
    write("type,quantile,value", "tea,0.1,1", "tea,0.5,2", "rice,0.1,3", "rice,0.5,4")
    assert rows(run, "-m mae") == [("tea", 2), ("rice", 4)]


@pytest.mark.parametrize("gap", ["NA", ""])
def test_hub_rows_with_no_date_are_left_out_of_the_backtest(run, gap):
    peaks = [row.replace("NA", gap) for place in "ABC" for row in hub_rows(place, 500, "NA", "peak")]
    lines = [*hub_rows("01", 100), *hub_rows("01", 100, "2026-01-17"), *peaks]
    write(f"{HUB},observation", *(f"{line},90" for line in lines))
    found = run("optimum in.csv -m mape --json").json
    backtest = found["models"][0]["backtest"]
    assert (backtest["rows"], backtest["skipped"]) == (2, {"no time": 3})
    assert found["points"][-1]["optimum"] == pytest.approx(500 * BEST)


@pytest.mark.parametrize("given", ["hub", "hub/model-output"])
def test_a_hubs_folder_keeps_its_models_apart(run, given):
    header = "location,output_type,output_type_id,value"
    write(header, "01,sample,1,1", "01,sample,2,3", name="hub/model-output/team-a/2026-01-03-team-a.csv")
    write("date,value", "2026-01-03,5", name="hub/target-data/time-series.csv")
    write("About the models.", name="hub/model-output/README.md")
    Path("hub/model-output/team-b").mkdir()
    other = {"value": [100, 300], "output_type_id": [1, 2], "output_type": "sample", "location": "01"}
    pl.DataFrame(other).write_parquet("hub/model-output/team-b/2026_1_flu-team-b.gz.parquet")
    assert rows(run, "-m mse", given) == [("team-a", "01", 2), ("team-b", "01", 200)]
    write(header, "01,sample,1,4", "01,sample,2,0", name="hub/model-output/team-c/2026-01-03-team-c.csv")
    error = run(f"optimum {given} -m mape").err
    assert "line 3 of" in error
    assert "team-c.csv" in error


def test_samples_under_the_same_keys_are_not_pooled(run):
    write("id,horizon,draw,value", "a,1,1,1", "a,1,2,3", "a,2,1,100", "a,2,2,300")
    assert "repeats a member of the same forecast" in run("optimum in.csv -m mae --key id").err


def test_packs_and_costs_from_columns(run):
    write("id,pack,margin,s1,s2,s3", "a,6,1,3,7,8", "b,6,9,3,7,8", "c,5,9,3,7,8")
    arguments = "optimum", "in.csv", "-m", "newsvendor(u=margin, o=1)", "-o", "-", "--multiple-of"
    assert run(*arguments, "pack").out == "id,optimum\na,6\nb,12\nc,10\n"
    assert run(*arguments, "2.5").out == "id,pack,optimum\na,6,7.5\nb,6,7.5\nc,5,7.5\n"
    write("id,pack,draw,value", "a,6,1,3", "a,6,2,7", "b,0,1,3", "b,0,2,7")
    assert '"pack" is not a positive number on line 4' in run("optimum in.csv -m mae --multiple-of pack").err


def test_forecasts_keep_the_order_of_the_file_and_a_mean_is_left_out(run):
    write("id,quantile,value", "9,mean,50", "3,median,2", "9,0.9,8", "9,median,7", "3,0.9,4")
    assert rows(run, "-m mae") == [("3", 2), ("9", 7)]


def test_members_whose_numbers_run_on_are_one_series(run):
    write("id,cf1,cf2,pf3,pf4", "a,1,2,3,10")
    assert rows(run, "-m mse --samples ?f?") == [("a", 4)]


def test_the_files_of_any_other_folder_stay_apart(run):
    write("draw,value", "1,1", "2,3", name="runs/a.csv")
    write("draw,value", "3,10", "4,30", name="runs/b.csv")
    assert run("optimum runs -m mse -o -").out == "file,optimum\na.csv,2.0\nb.csv,20.0\n"


def test_bounds_that_are_named_by_their_levels():
    law = stats.lognorm(0.5, scale=100)
    frame = pl.DataFrame({"lower_2.5": [law.ppf(0.025)], "median": [100.0], "upper_97.5": [law.ppf(0.975)]})
    assert bp.optimum(frame, "mape")["optimum"][0] == pytest.approx(100 * np.exp(-0.25))


def test_an_index_with_no_name_is_no_key():
    draws = [pd.DataFrame({"item": item, "sample": [0, 1, 2], "value": [1, 5, 9]}) for item in "ab"]
    for frame in (pd.concat(draws), pd.concat(draws, ignore_index=True).iloc[::-1]):
        assert sorted(bp.optimum(frame, "mae").itertuples(index=False)) == [("a", 5), ("b", 5)]


def test_nixtlas_names():
    names = ["SES_0.1", "SES_0.5", "M_0.2", "M_0.2-lo-0.8", "M_0.2-hi-0.8", "M_0.4"]
    assert quantile_columns(names) == {"M_0.2": {"M_0.2-lo-0.8": 0.496, "M_0.2-hi-0.8": 0.504, "M_0.2": 0.5}}
    models = pl.DataFrame(np.random.default_rng(0).uniform(1, 9, (30, 2)), ["mine_0.1", "mine_0.5"])
    with pytest.raises(bp.BestpointError, match="not quantiles"):
        bp.optimum(models, "mae")


def test_a_hub_with_arrow_files(run):
    rows = pl.DataFrame(
        {"location": "a", "output_type": "quantile", "output_type_id": [0.1, 0.5, 0.9], "value": [1, 2, 4]}
    )
    for model, ending, write in (("one", "csv", rows.write_csv), ("two", "arrow", rows.write_ipc)):
        Path("hub", model).mkdir(parents=True)
        write(Path("hub", model, f"2026-01-03-{model}.{ending}"))
    assert [row["model_id"] for row in run("optimum hub -m mae --json").json["points"]] == ["one", "two"]
