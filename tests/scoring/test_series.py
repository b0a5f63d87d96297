"""Scales from the history, and the mean over series, against utilsforecast and M3's published scores."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.errors import InputError, RowError

losses = pytest.importorskip("utilsforecast.losses")


def assert_agrees_with_utilsforecast(history, forecasts, model, season):
    shuffled = history.sample(frac=1, random_state=0)
    scales = bp.naive_scales("y", "unique_id", time="ds", season=season, data=shuffled)
    data = forecasts.merge(scales)
    for name in ("mase", "rmsse"):
        theirs = getattr(losses, name)(forecasts, [model], season, history)[model]
        found = bp.score("y", model, f"{name}(scale={name}_scale)", per="unique_id", data=data)
        assert found == pytest.approx(theirs[np.isfinite(theirs)].mean())


@pytest.mark.parametrize("season", [1, 4])
def test_generated_series_agree_with_utilsforecast(season):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"unique_id": np.arange(100) // 20, "ds": np.arange(100) % 20})
    frame = frame.assign(y=rng.lognormal(frame["unique_id"]), p=rng.lognormal(frame["unique_id"]))
    assert_agrees_with_utilsforecast(frame[frame["ds"] < 15], frame[frame["ds"] >= 15], "p", season)


@pytest.mark.filterwarnings("ignore::bestpoint.BestpointWarning")
@pytest.mark.parametrize("season", [1, 4])
def test_the_panels_agree_with_utilsforecast(shared, season):
    for path in sorted((shared / "data/panels").glob("*.parquet")):
        panel = pd.read_parquet(path, columns=["unique_id", "ds", "y", "ets", "split"])
        forecasts = panel[panel["split"] == "test"]
        history = panel[panel["ds"] < forecasts["ds"].min()].drop_duplicates(["unique_id", "ds"])
        assert_agrees_with_utilsforecast(history.sort_values(["unique_id", "ds"]), forecasts, "ets", season)


def test_the_published_mase_of_m3(shared):
    m3 = pl.scan_parquet(shared / "data/forecasts/m3.parquet")
    published = pl.read_csv(shared / "data/forecasts/m3_published_scores.csv").drop_nulls("mase_hyndman")
    found = bp.score_by("y", "forecast", "mase(scale=mase_scale)", "method", per="series", data=m3)
    both = published.join(found, on="method")
    assert len(both) == len(published) == 7
    assert both["value"].to_list() == pytest.approx(both["mase_hyndman"].to_list(), abs=0.0051)


def test_each_series_counts_equally():
    score = bp.score([1, 3, 3], [0, 0, 0], "rmse", per=["a", "b", "b"])
    assert (score, score.rows) == (2, 3)
    table = bp.score_by([1, 3, 3, 7], [0] * 4, "rmse", [1, 1, 1, 2], per=list("abba"))
    assert table.rows() == [(1, 2, 3), (2, 7, 1)]


def test_a_series_that_sold_nothing_is_refused_or_counted():
    columns = [0, 0, 4], [1, 1, 3], "wape"
    with pytest.raises(InputError, match="first in 'idle'"):
        bp.score(*columns, per=["idle", "idle", "busy"])
    score = bp.score(*columns, per=["idle", "idle", "busy"], zeros="skip")
    assert (score, score.rows, score.skipped) == (0.25, 1, {"zero actual": 2})


def test_constant_and_short_series_are_named_and_left_out():
    ids = ["flat", "flat", "new", "fine", "fine"]
    with pytest.warns(bp.BestpointWarning, match="2 series with no scale.*: flat, new"):
        assert bp.naive_scales([5, 5, 1, 2, 5], ids).rows() == [("fine", 3, 3)]
    with pytest.raises(InputError, match="No series has a scale"):
        bp.naive_scales([5, 5, 1, 2, 5], ids, season=7)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_gaps_and_repeated_rows_are_passed_over(unit):
    y, time = np.array([1, 2, 2, np.nan, 50, np.nan, 57]) * unit, [1, 2, 2, 3, 4, 5, 5]
    assert bp.naive_scales(y, [0] * 7, time=time).row(0)[1:] == pytest.approx(
        (4 * unit, 5 * unit), rel=1e-12, abs=0
    )


@pytest.mark.parametrize("in_runs", [True, False])
def test_many_series_in_any_order(in_runs):
    ids, times = np.divmod(np.arange(9000), 9)
    frame = pl.DataFrame({"id": [f"s{999 - k}" for k in ids], "t": times, "y": (1000 - ids) * times})
    scales = bp.naive_scales("y", "id", time="t", data=frame if in_runs else frame.sort("t"))
    assert scales["id"].is_sorted()
    assert scales["mase_scale"].to_list() == [int(name[1:]) + 1 for name in scales["id"]]


def test_faults_are_named():
    with pytest.raises(RowError, match="differs from another row of the same series and time"):
        bp.naive_scales([1, 2, 3], [0, 0, 0], time=[1, 2, 2])
    with pytest.raises(RowError, match="infinite"):
        bp.naive_scales([1, np.inf], [0, 0])
    with pytest.raises(InputError, match="season"):
        bp.naive_scales([1, 2], [0, 0], season=0)
