"""Auto against known optima, on fresh rows from the same law."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bestpoint as bp
from tests.strategies import every_metric, lognormal

LOG_SHIFTS = {"mape": -1, "rmspe": -1.5, "mae": 0, "rmse": 0.5, "mre": 1}  # of the optimum, in sigma^2


@pytest.mark.parametrize("count", [3000, 200_000])
@pytest.mark.parametrize("metric", LOG_SHIFTS)
def test_it_comes_close_to_the_true_optimum_and_reports_what_it_gets(metric, count):
    (y, median), (fresh, fresh_median) = lognormal(count), lognormal(200_000, seed=1)
    calibrator = bp.calibrate(y, 2 * median**0.8, metric)
    got = bp.score(fresh, calibrator.predict(2 * fresh_median**0.8), metric)
    assert got < 1.01 * bp.score(fresh, fresh_median * np.exp(LOG_SHIFTS[metric] / 4), metric)
    summary = calibrator.summary
    assert summary.before == pytest.approx(bp.score(y, 2 * median**0.8, metric), rel=2e-3)
    assert abs(bp.score(fresh, 2 * fresh_median**0.8, metric) - got - summary.gain) < 4 * summary.uncertainty


@every_metric
def test_every_metric_gains_from_a_plain_bias(metric):
    (y, p), (fresh, fresh_p) = lognormal(400, 0.2), lognormal(4000, 0.2, seed=1)
    y, p, fresh, fresh_p = y / 4, p / 4, fresh / 4, fresh_p / 4  # near the scale of the examples' parameters
    fixed = bp.calibrate(y, p / 2, metric).predict(fresh_p / 2)
    assert bp.score(fresh, fixed, metric) < 0.9 * bp.score(fresh, fresh_p / 2, metric)


@pytest.mark.parametrize("in_time", [False, True])
def test_optimal_predictions_are_rarely_changed(in_time):
    claims = []
    for seed in range(20):
        for metric, shift in LOG_SHIFTS.items():
            y, median = lognormal(200, seed=seed * 7 + len(claims))
            time = np.arange(200) if in_time else None
            claims.append(bp.calibrate(y, median * np.exp(shift / 4), metric, time=time).summary.changed)
    assert np.mean(claims) <= 0.05


def test_declining_changes_nothing_and_says_so():
    y, p = lognormal(500)
    calibrator = bp.calibrate(y, p, "mae")
    assert "No reliable gain. Predictions left unchanged." in str(calibrator)
    assert calibrator.predict([-1, 0, 2.5]).tolist() == [-1, 0, 2.5]


def test_targets_of_either_sign_get_an_offset():
    rng = np.random.default_rng(0)
    p = rng.normal(0, 5, 4000)
    calibrator = bp.calibrate(p + rng.normal(size=4000), p, "pinball(0.9)")
    assert calibrator.predict([-3, 0, 3]) == pytest.approx(np.array([-3, 0, 3]) + 1.2816, abs=0.15)


@pytest.mark.parametrize("unit", [1e-200, 1e-20, 1e20, 1e200])
@pytest.mark.parametrize(("metric", "count"), [("mape", 500), ("rmse", 500), ("rmse", 30_000)])
def test_units_and_row_order_do_not_matter(metric, count, unit):
    y, p = lognormal(count)
    expected = bp.calibrate(y, p / 2, metric).predict(p)
    turned = bp.calibrate(y[::-1] * unit, p[::-1] / 2 * unit, metric).predict(p * unit) / unit
    assert turned == pytest.approx(expected, rel=1e-6 if count == 500 else 0.03)


def test_inputs_are_not_modified():
    y, p = lognormal(20_000)
    w = np.ones(len(y))
    for column in (y, p, w):
        column.flags.writeable = False
    assert bp.calibrate(y, p, "mape", sample_weight=w).summary.changed


def test_a_few_rows_that_own_the_loss_do_not_set_the_fix():
    (y, p), (fresh, fresh_p) = lognormal(3000, 0.2), lognormal(20_000, 0.2, seed=1)
    y[:4] /= 500
    raw = bp.score(fresh, fresh_p, "rmspe")
    assert bp.score(fresh, bp.calibrate(y, p, "rmspe", method="scale").predict(fresh_p), "rmspe") > 2 * raw
    assert bp.score(fresh, bp.calibrate(y, p, "rmspe").predict(fresh_p), "rmspe") < 1.05 * raw


def test_in_time_the_fix_follows_a_lasting_change():
    y, p = lognormal(4000, 0.1)
    y[2400:] *= 1.5
    shuffled = np.random.default_rng(0).permutation(4000)
    calibrator = bp.calibrate(y[shuffled], p[shuffled], "mae", time=shuffled)
    assert calibrator.predict([7.0]) == pytest.approx([10.5], rel=0.03)


def test_in_time_a_bias_that_has_passed_is_not_corrected():
    y, p = lognormal(4000, 0.1)
    y[:2000] *= 1.5
    assert bp.calibrate(y, p, "mae", time=np.arange(4000)).predict([7.0]) == pytest.approx([7], rel=0.02)


def test_a_time_stamp_is_never_split_and_the_future_never_seen():
    y, p = lognormal(900)
    time = np.repeat([1, 2, 3], 300)
    first, second = (
        bp.calibrate(actuals, p, "mape", method="scale", time=time).held_out
        for actuals in (y, np.where(time == 3, 9 * y, y))
    )
    assert (first == p).tolist() == (time == 1).tolist()
    np.testing.assert_array_equal(first, second)


def grouped(groups, size, effect, seed):
    y, p = lognormal(groups * size, 0.3, seed)
    ids = np.arange(groups).repeat(size)
    return y * np.random.default_rng(99).lognormal(0, effect, groups)[ids], p, ids


@pytest.mark.parametrize("effect", [0, 0.1, 0.5])
def test_groups_are_shrunk_as_far_as_the_data_supports(effect):
    (y, p, ids), (fresh, fresh_p, _) = grouped(400, 12, effect, 0), grouped(400, 12, effect, 1)
    auto, shared, exact = (
        bp.score(fresh, bp.calibrate(y, p, "mape", **options).predict(fresh_p, groups=ids), "mape")
        for options in ({"groups": ids}, {}, {"groups": ids, "method": "scale"})
    )
    assert auto <= min(shared, exact) * 1.002


def test_several_group_columns_and_unseen_levels():
    y, p = lognormal(6000, 0.1)
    rng = np.random.default_rng(1)
    frame = pl.DataFrame(
        {"p": p, "item": rng.choice(list("abc"), 6000), "store": rng.integers(40, size=6000)}
    )
    frame = frame.with_columns(
        y=pl.Series(y) * pl.when(item="a").then(2).otherwise(1) * (1 + pl.col("store") % 2 / 2)
    )
    calibrator = bp.calibrate("y", "p", "mae", groups=["item", "store"], data=frame)
    new = pd.DataFrame({"store": ["1", "2", "99", "99"], "item": ["a", "b", "a", "b"]})
    values = calibrator.predict([7] * 4, groups=new)
    assert values[:2] == pytest.approx([21, 7], rel=0.06)
    assert values[2] / values[3] == pytest.approx(2, rel=0.15)
    assert "of the groups got worse" in str(calibrator)
    with pytest.raises(ValueError, match="needs groups="):
        calibrator.predict([7])


def featured(count, seed):
    rng = np.random.default_rng(seed)
    kind, size = rng.choice(["calm", "wild"], count), rng.normal(size=count)
    sigma, p = np.where(kind == "calm", 0.1, 0.8), rng.lognormal(2, 0.5, count)
    median = p * np.where(size > 0, 1.2, 1)
    size[(size > 0) & (rng.uniform(size=count) < 0.3)] = np.nan
    return (
        median * rng.lognormal(0, sigma),
        p,
        pd.DataFrame({"kind": kind, "size": size}),
        median * np.exp(-(sigma**2)),
    )


def test_features_find_each_rows_spread_and_survive_saving(tmp_path):
    (y, p, X, _), (fresh, fresh_p, fresh_X, best) = featured(3000, 0), featured(20_000, 1)
    calibrator = bp.calibrate(y, p, "mape", X=X)
    fixed = calibrator.predict(fresh_p, X=fresh_X)
    shared = bp.calibrate(y, p, "mape").predict(fresh_p)
    assert bp.score(fresh, fixed, "mape") < min(
        1.05 * bp.score(fresh, best, "mape"), 0.9 * bp.score(fresh, shared, "mape")
    )
    calibrator.save(tmp_path / "cal.json")
    np.testing.assert_array_equal(
        bp.load(tmp_path / "cal.json").predict(fresh_p, X=pl.from_pandas(fresh_X)), fixed
    )
    assert np.isfinite(calibrator.predict([5, 5], X={"kind": ["new", None], "size": [None, 1e300]})).all()


@pytest.mark.parametrize("method", ["auto", "scale", "shift", "power", "curve", "isotonic"])
@pytest.mark.parametrize("count", [2000, 30_000])
def test_max_bias_holds(method, count):
    y, p = lognormal(count)
    fixed = bp.calibrate(y, p, "mape", method=method, max_bias=0.03).predict(p)
    assert 0.97 <= fixed.sum() / y.sum() < 0.971
    if method == "auto":
        assert bp.score(y, fixed, "mape") <= 1.01 * bp.score(y, p * 0.97 * y.sum() / p.sum(), "mape")


def zero_heavy():
    rng = np.random.default_rng(0)
    rate = rng.uniform(0.05, 0.4, 3000)
    return rng.poisson(rate).astype(float), rate


@pytest.mark.parametrize("metric", ["mae", "wape", "smape"])
def test_forecasting_nothing_is_declined_unless_asked_for(metric):
    y, p = zero_heavy()
    calibrator = bp.calibrate(y, p, metric)
    np.testing.assert_array_equal(calibrator.predict(p), p)
    assert "forecasting nothing" in str(calibrator) and "RMSE" in str(calibrator)
    assert not bp.calibrate(y, p, metric, method="scale").predict(p).any()


@pytest.mark.parametrize("name", ["zero_car_claim_cost", "zero_carparts"])
def test_real_zero_heavy_demand_is_left_alone(shared, name):
    calib = pl.read_parquet(shared / f"data/tabular/{name}.parquet").filter(split="calib")
    for column in ("pred_l2", "pred_log"):
        assert "forecasting nothing" in str(bp.calibrate("y", column, "wape", data=calib))


def test_the_summary_gives_gain_fix_cost_and_what_was_skipped():
    y, p = lognormal(5000, 0.4)
    y[:3] = 0
    text = " ".join(str(bp.calibrate(y, p, "mape", method="scale", zeros="skip")).split())
    assert text.startswith(f"MAPE {bp.score(y, p, 'mape', zeros='skip'):.1%} -> ")
    for words in (
        "4,997 rows",
        "multiply by 0.8",
        "about the median",
        "MAE",
        "do not add",
        "Skipped 3 rows",
    ):
        assert words in text


def test_a_few_returns_among_many_rows_do_not_mislead():
    rng = np.random.default_rng(0)
    p = rng.lognormal(4, 2, 20_000)
    y = p * rng.lognormal(0, 0.4, len(p))
    y[::200] *= -1
    calibrator = bp.calibrate(y, p, "mape")
    assert calibrator.summary.before == pytest.approx(bp.score(y, p, "mape"), rel=5e-3)
    assert bp.score(y, calibrator.predict(p), "mape") < 0.93 * bp.score(y, p, "mape")


@pytest.mark.parametrize("metric", ["mae", "within(1)", "rmse"])
def test_tiny_errors_on_large_values_are_left_alone(metric):
    rng = np.random.default_rng(0)
    p = rng.lognormal(8, 1.5, 20_000) + 10
    y = p + rng.normal(size=len(p))
    summary = bp.calibrate(y, p, metric).summary
    assert (summary.changed, summary.before) == (False, pytest.approx(bp.score(y, p, metric), rel=3e-3))


def test_one_zero_prediction_does_not_raise_the_other_low_ones():
    y, p = lognormal(2000)
    p[0] = 0
    assert bp.calibrate(y, p, "mape").predict([0.01, 0.1]) == pytest.approx([0.0078, 0.078], rel=0.2)


def test_in_time_a_bias_that_has_just_ended_does_no_harm():
    (y, p), (fresh, fresh_p) = lognormal(2400, 0.4), lognormal(20_000, 0.4, seed=1)
    time = np.arange(24).repeat(100)
    fixed = bp.calibrate(y * np.where(time < 20, 0.6, 1), p, "mae", time=time).predict(fresh_p)
    assert bp.score(fresh, fixed, "mae") < 1.02 * bp.score(fresh, fresh_p, "mae")


@pytest.mark.parametrize("method", ["auto", "scale"])
def test_max_bias_counts_the_rows_whose_zero_actual_is_skipped(method):
    y, p = lognormal(600)
    y[::3] = 0
    fixed = bp.calibrate(y, 2 * p, "mape", method=method, zeros="skip", max_bias=0.03).predict(2 * p)
    assert abs(fixed.sum() / y.sum() - 1) <= 0.03


def test_columns_of_other_names_are_not_matched_by_position():
    y, p = lognormal(40)
    calibrator = bp.calibrate(y, p, "mae", method="scale", groups=pd.Series(["a", "b"] * 20, name="item"))
    assert calibrator.predict(p, groups=["a", "b"] * 20).shape == (40,)
    with pytest.raises(ValueError, match="needs groups="):
        calibrator.predict(p, groups=pd.Series(["a", "b"] * 20, name="store"))


def test_a_frame_of_other_features_is_never_taken_by_position():
    y, p, X, _ = featured(300, 0)
    calibrator = bp.calibrate(y, p, "mape", method="features", X=X.set_axis(["x0", "x1"], axis="columns"))
    with pytest.raises(ValueError, match="needs X="):
        calibrator.predict(p, X=X)
    with pytest.warns(bp.BestpointWarning, match="'Calm'"):
        calibrator.predict([7, 7], X={"x0": ["Calm", "wild"], "x1": [0, 0]})


def test_a_value_that_many_rows_share_is_found_by_a_hit_rate():
    rng = np.random.default_rng(0)
    y = np.where(rng.uniform(size=400) < 0.4, 5.0, rng.lognormal(3, 0.5, 400))
    assert bp.calibrate(y, np.full(400, 15.0), "within_pct(0.1)").predict([15]) == pytest.approx([5], rel=0.1)


def test_under_smape_a_dead_item_gets_exactly_zero():
    y, p = lognormal(2000, 0.3)
    y[:400], p[:400] = 0, p[:400] / 1000
    assert bp.calibrate(y, p, "smape").predict([0.005, 7]) == pytest.approx([0, 7], rel=0.06, abs=0)


def test_a_few_stock_outs_move_a_mape_fix_only_part_of_the_way():
    fresh, fresh_p = lognormal(5000, seed=99)
    scores = []
    for seed in range(5):
        y, p = lognormal(1000, seed=seed)
        y[:15] *= 0.02
        scores.append(bp.score(fresh, bp.calibrate(y, p, "mape").predict(fresh_p), "mape"))
    assert np.mean(scores) < 1.33 * bp.score(fresh, fresh_p, "mape")


def test_a_thousand_rows_find_most_of_a_smooth_effect_of_features():
    misses = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, p = rng.normal(size=(4000, 6)), rng.lognormal(3, 1, 4000)
        best = p * np.exp(0.3 * np.sin(2 * X[:, 0]) + 0.2 * X[:, 1])
        y = best * rng.lognormal(0, 0.3, 4000)
        calibrator = bp.calibrate(y[:1000], p[:1000], "mae", X=X[:1000])
        misses.append(np.std(np.log(calibrator.predict(p[1000:], X=X[1000:]) / best[1000:])))
    assert np.mean(misses) < 0.125  # the effect itself is 0.29


def test_an_outlier_pulls_a_fix_no_harder_as_it_grows():
    y, p, ids = grouped(40, 25, 0.3, 0)
    wild, wilder = (
        bp.calibrate(y * np.where(np.arange(len(y)) == 3, factor, 1), p, "mae", groups=ids).predict(
            p, groups=ids
        )
        for factor in (30, 3000)
    )
    assert wilder == pytest.approx(wild, rel=0.05)


def test_the_order_of_many_rows_does_not_matter():
    y, p, X, _ = featured(30_000, 0)
    order, groups = np.random.default_rng(0).permutation(len(y)), np.arange(len(y)) % 50
    for options in ({}, {"groups": groups}, {"X": X}, {"time": np.arange(len(y)) // 100, "groups": groups}):
        shuffled = {name: x.iloc[order] if name == "X" else x[order] for name, x in options.items()}
        first = bp.calibrate(y, p, "mape", **options)
        second = bp.calibrate(y[order], p[order], "mape", **shuffled)
        np.testing.assert_allclose(second.predict(p, **options), first.predict(p, **options), rtol=1e-9)
        np.testing.assert_allclose(second.held_out, first.held_out[order], rtol=1e-9)


def test_the_share_of_groups_that_got_worse_is_that_of_the_held_out_values():
    y, p, ids = grouped(40, 30, 0.3, 0)
    calibrator = bp.calibrate(y, p, "mae", groups=ids)
    before, after = (np.bincount(ids, abs(y - c)) for c in (p, calibrator.held_out))
    assert 0 < calibrator.summary.groups_worse == np.mean(after > before) < 0.5


def test_a_gain_that_lies_in_a_long_tail_of_percentage_errors_is_taken():
    rng = np.random.default_rng(0)
    p = rng.lognormal(8, 0.5, 40_000)
    y = p * np.exp(rng.normal(size=len(p)) * rng.lognormal(-2.5, 1, len(p)).clip(max=1))
    fixed = bp.calibrate(y[:30_000], p[:30_000], "rmspe").predict(p[30_000:])
    assert bp.score(y[30_000:], fixed, "rmspe") < 0.97 * bp.score(y[30_000:], p[30_000:], "rmspe")
