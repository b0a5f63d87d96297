import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import bestpoint as bp
from benchmarks.diagnosis import SIGMA, lognormal
from bestpoint.evaluation import corrections
from bestpoint.evaluation.bias import most_biased


def test_the_interval_of_a_mean_is_students():
    y, p = np.random.default_rng(0).normal(size=(2, 12))
    line = bp.diagnose(y, p, "mse", groups=["a"] * 12).bias_by_group.row(0, named=True)
    expected = tuple(stats.ttest_1samp(p - y, 0).confidence_interval())
    assert line["bias"] == pytest.approx(np.mean(p - y))
    assert (line["bias_low"], line["bias_high"]) == pytest.approx(expected, rel=0.03)
    assert (line["total_bias_low"], line["total_bias_high"]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("metric", "power"),
    [("mape", -1), ("mae", 0), ("mre", 1), ("smape", 0), ("poisson", 0.5), ("log(y / c)**2", 0)],
)
def test_intervals_cover_the_true_bias(metric, power):
    y, median = lognormal(40_000, seed=3)
    table = bp.diagnose(y, median, metric, groups=np.arange(40_000) % 400).bias_by_group
    for stem, truth in (("bias", -power), ("total_bias", -0.5)):
        bias = float(np.expm1(truth * SIGMA**2))
        assert 0.9 <= ((table[f"{stem}_low"] < bias) & (bias < table[f"{stem}_high"])).mean() <= 0.985


def test_finds_a_bias_that_grows_with_size():
    y, median = lognormal(20_000, seed=4)
    table = bp.diagnose(y, np.where(median > 50, 1.3, 1) * median, "mae").bias_by_size
    assert table["rows"].to_list() == [2000] * 10
    assert table["bias"][0] == pytest.approx(0, abs=0.04)
    assert table["bias"][-1] == pytest.approx(0.3, abs=0.06)


def test_the_reliability_curve_follows_the_metrics_own_optimum():
    y, median = lognormal(50_000, seed=5)
    curve = bp.diagnose(y, median, "mape").reliability
    np.testing.assert_allclose(curve["best"] / curve["prediction"], np.exp(-(SIGMA**2)), rtol=0.06)
    assert ((curve["low"] < curve["best"]) & (curve["high"] < curve["prediction"])).all()


def test_groups_keep_their_names_and_a_lone_row_has_no_interval():
    groups = {"shop": ["10", "9", None, "9"], "kind": ["東", "東", "西", "西"]}
    table = bp.diagnose([1, 2, 4, 2], [2, 1, 4, 1], "mae", groups=groups).bias_by_group
    assert table.select("by", "slice", "rows").rows() == [
        ("shop", "(missing)", 1),
        ("shop", "9", 2),
        ("shop", "10", 1),
        ("kind", "東", 2),
        ("kind", "西", 2),
    ]
    assert table["bias"].to_list()[:3] == [0, -0.5, 1]
    assert np.isnan(table["bias_low"][2])


DAYS = [datetime.date(2024, 1, day) for day in (3, 1, 2)] * 12


@pytest.mark.parametrize(
    "time",
    [
        DAYS,
        list(map(str, DAYS)),
        np.array(DAYS, "M8[D]"),
        pd.to_datetime(pd.Series(DAYS)),
        pl.Series(DAYS),
        pa.array(DAYS),
    ],
)
def test_time_is_put_in_order(time):
    table = bp.diagnose(np.ones(36), [4, 2, 3] * 12, "mae", time=time).bias_by_time
    assert table.select("slice", "bias").rows() == [(f"2024-01-0{day}", day) for day in (1, 2, 3)]


def test_many_periods_are_joined_into_stretches():
    y, p = lognormal(4800, seed=6)
    table = bp.diagnose(y, p, "mae", time=np.arange(4800)).bias_by_time
    assert table["slice"].to_list() == [f"{first} to {first + 199}" for first in range(0, 4800, 200)]


def test_one_refund_leaves_bias_a_total_over_a_total():
    y, p = lognormal(100)
    y[0] = -5
    table = bp.diagnose(y, p, "mae", groups=["a"] * 100).bias_by_group
    assert table["total_bias"][0] == pytest.approx(p.sum() / y.sum() - 1)


def test_a_shock_in_one_period_is_clear_in_that_period():
    y, p = lognormal(4000)
    time = np.arange(4000) // 100
    table = bp.diagnose(
        y * np.where(time == 2, 0.5, 1), p * np.exp(SIGMA**2 / 2), "mae", time=time
    ).bias_by_time
    assert table.filter(pl.col("total_bias_low") > 0.1)["slice"].to_list() == ["2 to 3"]


def test_large_slices_are_sampled_but_totals_and_small_slices_are_whole(monkeypatch):
    y, p = lognormal(20_000)
    groups = np.arange(20_000) < 300
    whole = bp.diagnose(y, p, "mae", groups=groups).bias_by_group
    monkeypatch.setattr(corrections, "ROWS_FOR_INTERVALS", 4000)
    sampled = bp.diagnose(y, p, "mae", groups=groups).bias_by_group
    assert sampled["total_bias"].to_list() == whole["total_bias"].to_list()
    widths = [(table["bias_high"] - table["bias_low"]).to_numpy() for table in (sampled, whole)]
    assert widths[0] / widths[1] == pytest.approx([np.sqrt(19_700 / 2000), 1], rel=0.25)


def test_a_weighted_total_and_its_interval_are_the_ratio_estimators():
    y, p = lognormal(5000)
    p, w = 3 * p, np.random.default_rng(1).uniform(0, 1, 5000) * p
    line = bp.diagnose(y, p, "mae", groups=["a"] * 5000, sample_weight=w).bias_by_group.row(0, named=True)
    ratio = (w @ p) / (w @ y)
    margin = 1.96 * np.linalg.norm(w * (p - ratio * y)) / (w @ y)
    assert line["total_bias"] == pytest.approx(ratio - 1)
    assert line["total_bias_high"] - line["total_bias"] == pytest.approx(margin, rel=0.01)


def test_the_interval_of_a_median_holds_in_slices_of_four_rows():
    y, median = lognormal(4000, seed=7)
    table = bp.diagnose(y, median, "mae", groups=np.arange(4000) % 1000).bias_by_group
    assert ((table["bias_low"] < 0) & (table["bias_high"] > 0)).mean() > 0.93


def test_a_slice_with_no_interval_leaves_the_others_theirs():
    y, p = lognormal(200)
    groups = np.arange(200) >= 100
    both = bp.diagnose(np.where(groups, 0, y), p, "poisson", groups=groups).bias_by_group
    alone = bp.diagnose(y[:100], p[:100], "poisson", groups=groups[:100]).bias_by_group
    assert both["bias_low"][0] == pytest.approx(alone["bias_low"][0], abs=0.005)


def test_the_most_biased_are_those_farthest_from_zero_and_then_the_least_doubtful():
    ends = {"tiny": (0.001, 0.0011), "large": (0.2, 0.9), "narrow": (-0.01, 0.01), "doubtful": (-0.1, 0.5)}
    table = pl.DataFrame(
        [(name, low, high, low + high) for name, (low, high) in ends.items()],
        ["slice", "total_bias_low", "total_bias_high", "total_bias"],
        orient="row",
    )
    assert set(most_biased(pl.concat([table] * 12), True)["slice"]) == {"large"}
    assert set(most_biased(pl.concat([table] * 4), True)["slice"]) == {"large", "tiny", "doubtful"}
