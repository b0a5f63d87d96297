import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import bestpoint as bp
from benchmarks.backtests import hub

ROWS, SIGMA = 2000, 0.6


def world(bias=1.0, rows=ROWS):
    """Lognormal forecasts that are `bias` times too high, their outcomes, and their days."""
    rng = np.random.default_rng(0)
    medians = rng.lognormal(3, 0.5, rows)
    return (
        stats.lognorm(SIGMA, scale=bias * medians),
        medians * rng.lognormal(0, SIGMA, rows),
        np.arange(rows) // 20,
    )


def test_a_right_forecast_needs_no_calibration():
    forecast, y, _ = world()
    result = bp.backtest(forecast, y, "mape")
    for name, points in [("mean", forecast.mean()), ("median", forecast.median())]:
        assert result.scores[name] == pytest.approx(np.mean(abs(1 - points / y)))
    assert result.points == pytest.approx(forecast.median() * np.exp(-(SIGMA**2)), rel=0.03)
    assert result.score == pytest.approx(np.mean(abs(1 - result.replayed / y)))
    assert result.score < 0.9 * result.scores["median"]
    assert "shuffled" in str(result)


def test_a_biased_forecast_is_calibrated_also_where_the_outcome_is_unknown():
    forecast, y, days = world(bias=2)
    y[-100:] = np.nan
    result = bp.backtest(forecast, y, "mape", time=days)
    assert (result.winner, result.rows, result.skipped) == (
        "calibrated optimum",
        ROWS - 100,
        {"no outcome": 100},
    )
    best = forecast.median() / 2 * np.exp(-(SIGMA**2))
    assert np.median(result.points[-100:] / best[-100:]) == pytest.approx(1, abs=0.1)
    assert "Using the calibrated optimum" in str(result)
    json.dumps(result.to_dict(), default=str)


def test_the_median_can_win():
    forecast, y, days = world(bias=np.exp(-(SIGMA**2)))
    result = bp.backtest(forecast, y, "mape", time=days)
    assert result.winner == "median"
    assert result.points == pytest.approx(forecast.median())


@pytest.mark.parametrize("lead", [0, 15])
def test_no_replayed_point_has_seen_an_outcome_that_came_after_its_issue(lead):
    forecast, y, days = world(bias=2)
    times = {"time": days + lead, "issued": days}
    before = bp.backtest(forecast, y, "mape", **times).replayed
    after = bp.backtest(forecast, np.where(days + lead > 50, 9 * y, y), "mape", **times).replayed
    assert np.array_equal(before[days < 60], after[days < 60])
    assert not np.allclose(before[days >= 70], after[days >= 70])


@pytest.mark.parametrize(
    "dated",
    [
        lambda days: pd.Series(pd.to_datetime(days, unit="D", utc=True)),
        lambda days: pl.Series(days).cast(pl.Date),
        lambda days: [str(np.datetime64("2026-01-01") + day) for day in days],
    ],
)
def test_times_of_any_kind_in_any_order(dated):
    forecast, y, days = world(bias=2, rows=400)
    expected = bp.backtest(forecast, y, "mape", time=days + 2, issued=days).scores
    flipped = stats.lognorm(SIGMA, scale=forecast.median()[::-1])
    found = bp.backtest(flipped, y[::-1], "mape", time=dated(days[::-1] + 2), issued=dated(days[::-1]))
    assert found.scores == pytest.approx(expected, rel=0.01)


def test_groups_are_calibrated_apart():
    forecast, y, days = world()
    store = np.arange(ROWS) % 2
    y *= np.where(store, 3, 1 / 3)
    pooled, apart = (bp.backtest(forecast, y, "mape", time=days, groups=groups) for groups in (None, store))
    assert apart.scores["calibrated optimum"] < 0.9 * pooled.scores["calibrated optimum"]


@pytest.mark.parametrize("rows", [1, 5, 25])
def test_few_outcomes(rows):
    forecast, y, _ = world(bias=0.3, rows=rows)
    result = bp.backtest(forecast, y, "mape", time=np.ones(rows))
    assert result.rows == rows
    assert (result.winner == "optimum") == (rows < 20) == ("it takes 20 outcomes" in str(result))


@pytest.mark.filterwarnings("ignore::bestpoint.errors.BestpointWarning")
@pytest.mark.parametrize(
    "spec", ["mape", "mre", "wape", "poisson", lambda y, c: np.abs(np.asarray(y) - c) ** 1.5]
)
def test_ensembles_of_small_counts(spec):
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 1.5, 300)
    members, y = rng.poisson(2 * rates, (12, 300)), rng.poisson(rates)
    result = bp.backtest(members, y, spec, axis=0, zeros="skip", integer=True)
    assert np.array_equal(result.points, np.rint(result.points))
    assert np.isfinite(result.score)
    assert result.scores[result.winner] <= result.scores["optimum"]


def test_the_optimum_is_not_left_for_a_win_that_luck_explains():
    # The median, 1, is right on 11 rows. The optimum, 4, is right on 9.
    y = np.where(np.arange(20) < 11, 1.0, 4.0)
    result = bp.backtest(np.tile([1, 1, 10], (20, 1)), y, "mse", axis=1)
    assert (result.scores["median"], result.scores["optimum"]) == pytest.approx((9 * 9 / 20, 9 * 11 / 20))
    assert result.winner == "optimum"
    assert "did not clearly beat" in str(result)


@pytest.mark.parametrize("unit", [1e-300, 1e200])
def test_scores_follow_the_unit(unit):
    members, y = np.tile([1.0, 1, 10], (30, 1)), np.full(30, 2.0)
    scores = bp.backtest(members * unit, y * unit, "rmse", axis=1).scores
    assert (scores["median"] / unit, scores["mean"] / unit) == pytest.approx((1, 2))


def test_a_forecast_with_no_time_is_counted_and_gets_its_point():
    result = bp.backtest([[1, 2, 9]] * 3, [1, 2, 3], "mae", axis=1, time=[1, None, 3])
    assert (result.rows, result.skipped, result.points.tolist()) == (2, {"no time": 1}, [2, 2, 2])


def test_repeats_of_an_outcome_are_not_more_evidence():
    y = np.repeat(np.where(np.arange(20) < 12, 1.0, 4.0) + np.arange(20) / 1000, 30)
    result = bp.backtest(np.tile([1, 1, 10], (600, 1)), y, "mse", axis=1, time=np.arange(600) // 30)
    assert result.scores["median"] < 0.8 * result.scores["optimum"]
    assert result.winner != "median"


def test_a_forecast_with_no_mean():
    y = np.random.default_rng(0).standard_cauchy(50)
    assert "mean" not in bp.backtest(stats.cauchy(np.zeros(50)), y, "mae").scores


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 2], {}, "one outcome for each"),
        ([1, 0, 2], {}, 'y_true is zero in 1 row.*zeros="skip"'),
        ([np.nan] * 3, {}, "no outcome: 3"),
        ([1, 2, 3], {"time": [1, 2]}, "time has 2"),
        ([1, 2, 3], {"time": "day"}, "one value for each forecast"),
        ([1, 2, 3], {"time": [1, 2, 3], "issued": [2, 3, 4]}, "swapped"),
        ([1, 2, 3], {"time": [1, 2, 3], "issued": np.arange(3).astype("datetime64[D]")}, "of one kind"),
    ],
)
def test_refusals(y, options, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.backtest(stats.lognorm([1, 1, 1]), y, "mape", **options)


@pytest.mark.filterwarnings("ignore::bestpoint.errors.BestpointWarning")
def test_flusight_beats_its_median_by_a_tenth(shared):
    rows = pl.read_parquet(shared / "data/forecasts/flusight_quantiles.parquet")
    forecast, arguments = hub(rows, "Flusight-ensemble")
    result = bp.backtest(forecast, metric="mape", zeros="skip", **arguments)
    y, median = arguments["y_true"].to_numpy(), forecast.values[:, forecast.levels == 0.5][:, 0]
    for points in (result.replayed, result.points):
        assert np.mean(abs(1 - points[y > 0] / y[y > 0])) < 0.9 * np.mean(abs(1 - median[y > 0] / y[y > 0]))


def test_a_period_has_no_say_in_its_own_pick():
    # The median, 1, is right from the sixth day on. Before that the optimum, 4, is level with it.
    days = np.arange(400) // 40
    y = np.where(days < 5, 2.5, 1) + np.random.default_rng(0).normal(0, 0.01, 400)
    moved = np.where(days == 9, 400, y)
    picks = [
        [period.pick for period in bp.backtest([[1, 1, 10]] * 400, one, "mse", axis=1, time=days).periods]
        for one in (y, moved)
    ]
    assert picks[0] == picks[1]
    assert picks[0][-1] != "optimum"


def test_a_point_that_is_no_prediction_for_a_future_forecast_does_not_win():
    members, y = [[1, 1, 9]] * 40 + [[0, 0, 9]], [*np.linspace(0.9, 1.1, 40), np.nan]
    assert bp.backtest(members[:40], y[:40], "poisson", axis=1).winner == "median"
    assert bp.backtest(members, y, "poisson", axis=1).points.min() > 0


def test_costs_and_packs_for_each_forecast():
    rng = np.random.default_rng(0)
    items = {"margin": rng.choice([1, 9], 600), "pack": rng.choice([2, 5], 600)}
    y, spec = rng.poisson(30, 600), "newsvendor(u=margin, o=1)"
    result = bp.backtest(stats.poisson(np.full(600, 20)), y, spec, multiple_of="pack", data=items)
    assert result.winner == "calibrated optimum"
    assert not (result.points % items["pack"]).any()
    errors = y - result.replayed
    assert result.score == pytest.approx(np.maximum(items["margin"] * errors, -errors).mean())
    assert result.points[items["margin"] == 9].mean() == pytest.approx(stats.poisson.ppf(0.9, 30), abs=2.5)
    assert result.points[items["margin"] == 1].mean() == pytest.approx(30, abs=2.5)


def test_calibrated_points_come_in_packs():
    forecast, y, days = world(bias=4, rows=400)
    result = bp.backtest(forecast, y, "mre", time=days, multiple_of=24)
    assert result.winner == "calibrated optimum"
    assert not (result.points % 24).any()
    assert result.points.min() == 24
