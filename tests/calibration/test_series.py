"""Several predictions, and what each series' earlier errors tell. The panels are generated."""

import datetime

import duckdb
import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from tests.strategies import built_in_metrics, lognormal

NIXTLA = {"groups": "unique_id", "time": "ds", "issued": "cutoff"}


def months(numbers):
    return (np.datetime64("2020-01") + numbers).astype("M8[D]")


def panel(errors, horizons=2):
    """Past rows and the next origin's, where `errors` has each series' log error in each month."""
    series, periods = errors.shape
    rng = np.random.default_rng(1)
    item, origin, ahead = np.indices((series, periods - horizons, horizons)).reshape(3, -1)
    level = rng.lognormal(4, 1, series)[:, None] * rng.lognormal(0, 0.5, errors.shape)
    time = origin + ahead + 1
    columns = {"unique_id": item, "ds": months(time), "cutoff": months(origin), "ahead": ahead + 1}
    frame = pl.DataFrame(columns | {"y": (level * np.exp(errors))[item, time], "p": level[item, time]})
    last = frame["cutoff"].max()
    return frame.filter(pl.col("ds") <= last), frame.filter(cutoff=last)


def noise(size=1.0, shape=(300, 40), seed=0):
    return np.random.default_rng(seed).normal(0, size, shape)


def log_error(calibrator, new):
    return np.abs(np.log(calibrator.transform(new.drop("y"))["calibrated"] / new["y"]).to_numpy())


def test_the_last_error_carries_into_each_horizon():
    errors = noise(0.1)
    for t in range(1, 40):
        errors[:, t] += 0.8 * errors[:, t - 1]
    past, new = panel(errors)
    found = log_error(bp.calibrate("y", "p", "mae", **NIXTLA, data=past), new)
    best = np.abs(errors[:, -2:] - errors[:, -3, None] * [0.8, 0.64]).mean(axis=0)
    assert found.reshape(-1, 2).mean(axis=0) == pytest.approx(best, rel=0.06)


def test_the_season_is_taken_from_the_dates():
    past, new = panel(np.tile(noise(0.3, (300, 12)), 4) + noise(0.05, (300, 48), 2))
    assert log_error(bp.calibrate("y", "p", "mae", **NIXTLA, data=past), new).mean() < 0.07


def test_a_new_series_gets_the_shared_fix():
    past, new = panel(0.2 + noise(0.3, (300, 1)) + noise(0.1))
    calibrator = bp.calibrate("y", "p", "mae", **NIXTLA, data=past)
    with pytest.warns(bp.BestpointWarning, match="not seen at fitting"):
        found = calibrator.transform(new.with_columns(unique_id=-1))
    assert (found["calibrated"] / found["p"]).to_numpy() == pytest.approx(np.exp(0.2), rel=0.06)


def test_a_series_own_spread_sets_how_far_mape_lies_below_the_median():
    sigma = np.repeat([0.1, 0.7], 150)
    past, new = panel(sigma[:, None] * noise())
    found = bp.calibrate("y", "p", "mape", **NIXTLA, data=past).transform(new)
    factors = np.median((found["calibrated"] / found["p"]).to_numpy().reshape(2, -1), axis=1)
    assert factors == pytest.approx(np.exp([-0.01, -0.49]), abs=0.05)


@pytest.fixture(scope="module")
def two_models():
    """Model a suits the even series, and b the odd ones."""
    frames = []
    for seed, frame in enumerate(panel(noise(0.05) + noise(0.1, (300, 1), 3))):
        is_even, rng = frame["unique_id"].to_numpy() % 2 == 0, np.random.default_rng(seed)
        a, b = (frame["p"] * rng.lognormal(0, np.where(suits, 0.02, 0.4)) for suits in (is_even, ~is_even))
        frames.append(frame.with_columns(a=a, b=b))
    return bp.calibrate("y", ["a", "b"], "wape", **NIXTLA, data=frames[0]), frames[1]


def test_each_series_gets_the_model_that_suits_it(two_models):
    assert log_error(*two_models).mean() < 0.06  # the average's is 0.18, and the best possible 0.043


def test_a_blend_of_series_is_the_same_saved_on_engines_and_in_sql(two_models, tmp_path):
    calibrator, new = two_models
    new = new.with_columns(a=pl.when(pl.col("unique_id") % 7 > 0).then("a"))
    expected = calibrator.predict(
        new[["b", "a"]], groups=new["unique_id"], time=new["ds"], issued=new["cutoff"]
    )
    calibrator.save(tmp_path / "cal.json")
    loaded, relation = bp.load(tmp_path / "cal.json"), duckdb.from_arrow(new.to_arrow())
    as_text = new.with_columns(pl.col("ds", "cutoff").dt.strftime("%Y-%m"))
    for found in (
        loaded.transform(new.to_pandas(), name="best")["best"],
        loaded.transform(new.lazy()).collect()["calibrated"],
        loaded.transform(relation).pl()["calibrated"],
        loaded.transform(duckdb.from_arrow(as_text.to_arrow())).pl()["calibrated"],
        relation.project(f"{loaded.to_sql()} AS c").pl()["c"],
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    untimed = relation.project("unique_id, a, b").project(f"{loaded.to_sql(time=False)} AS c").pl()["c"]
    np.testing.assert_allclose(untimed, loaded.transform(new.drop("ds", "cutoff"))["calibrated"], rtol=1e-9)


def models(count, seed, sizes=(0.1, 0.2)):
    y, median = lognormal(count, 0.1, seed)
    return y, median[:, None] * np.random.default_rng(seed + 10).lognormal(0, sizes, (count, len(sizes)))


def test_the_weights_go_with_precision_and_the_rivals_are_reported():
    y, p = models(5000, 0)
    summary = bp.calibrate(y, {"good": p[:, 0], "poor": p[:, 1]}, "mae").summary
    assert summary.weights == pytest.approx({"good": 0.8, "poor": 0.2}, abs=0.04)
    rivals = {"best single": bp.score(y, p[:, 0], "mae"), "average": bp.score(y, p.mean(axis=1), "mae")}
    rivals["median"] = rivals["average"]
    assert (summary.baseline, summary.rivals) == ("good", pytest.approx(rivals))


@built_in_metrics
def test_every_metric_gains_from_a_blend(metric):
    (y, p), (fresh, fresh_p) = models(600, 0, [0.4] * 4), models(3000, 1, [0.4] * 4)
    blended = bp.calibrate(y / 4, p / 4, metric).predict(fresh_p / 4)
    assert bp.score(fresh / 4, blended, metric) < bp.score(fresh / 4, fresh_p[:, 0] / 4, metric)


@pytest.mark.parametrize("trouble", ["25 alike", "one wild", "one wild later", "gaps"])
def test_a_blend_copes(trouble):
    def spoil(p, is_fresh):
        rng = np.random.default_rng(is_fresh)
        if trouble == "25 alike":
            return np.column_stack([p, p[:, :1] * rng.lognormal(0, 1e-6, (len(p), 24))])
        if trouble == "one wild":
            return np.column_stack([p, 1e4 * rng.standard_cauchy(len(p))])
        spoiled = rng.uniform(size=len(p)) < (0.02 * is_fresh if trouble == "one wild later" else 0.3)
        return np.column_stack([p[:, :2], np.where(spoiled, np.nan if trouble == "gaps" else 1e6, p[:, 2])])

    (y, p), (fresh, fresh_p) = models(2000, 0, [0.2] * 3), models(5000, 1, [0.2] * 3)
    blended = bp.calibrate(y, spoil(p, False), "mae").predict(spoil(fresh_p, True))
    assert bp.score(fresh, blended, "mae") < 1.15 * bp.score(fresh, fresh_p.mean(axis=1), "mae")


def test_a_row_needs_one_prediction_and_models_are_matched_by_name():
    y, p = models(300, 0)
    calibrator = bp.calibrate(y, {"a": p[:, 0], "b": p[:, 1]}, "mae")
    with pytest.raises(bp.BestpointError, match="y_pred is missing in 1 row"):
        calibrator.predict({"a": [1, None], "b": [None, None]})
    with pytest.raises(bp.BestpointError, match=r"needs y_pred= with the columns \['a', 'b'\]"):
        calibrator.predict({"a": [1], "c": [1]})


def test_times_of_another_kind_are_refused(two_models):
    calibrator, new = two_models
    with pytest.raises(bp.BestpointError, match="ds was fitted as dates"):
        calibrator.transform(new.with_columns(ds=3))


def test_forecasts_from_a_single_origin_cannot_be_tested():
    y, p = lognormal(60)
    day = datetime.date(2026, 1, 1)
    times = [day + datetime.timedelta(1 + k % 6) for k in range(60)]
    assert "before any actual was known" in str(bp.calibrate(y, p / 2, "mae", time=times, issued=[day] * 60))


def test_a_model_with_no_values_gets_no_weight():
    y, p = models(300, 0)
    assert bp.calibrate(y, {"a": p[:, 0], "b": np.full(300, np.nan)}, "mae").summary.weights == {
        "a": 1,
        "b": 0,
    }


def test_sql_says_when_it_cannot_read_the_times():
    past, _ = panel(noise(0.3, (30, 1)) + noise(0.1, (30, 20)))
    calibrator = bp.calibrate(
        "y", "p", "mae", **NIXTLA, data=past.with_columns(pl.col("ds", "cutoff").dt.strftime("%b %Y"))
    )
    with pytest.warns(bp.BestpointWarning, match="SQL cannot read ds"):
        assert '"ds"' not in calibrator.to_sql()


def test_a_narrow_lead_over_the_best_model_is_used_but_not_claimed():
    fits = ((p, bp.calibrate(y, p, "mae")) for y, p in (models(60, seed) for seed in range(40)))
    p, calibrator = next(x for x in fits if 0.6 < x[1].summary.gain / (x[1].summary.uncertainty or 1) < 1.1)
    assert not calibrator.summary.changed and "No reliable gain over the best single" in str(calibrator)
    assert (calibrator.predict(p)[:, None] != p).all()


def test_a_series_is_not_dragged_down_by_its_last_month_out_of_stock():
    errors = noise(0.3, (300, 1)) + noise(0.1, seed=3)
    errors[:10, 37] -= 5
    past, new = panel(errors)
    # The noise alone leaves an error of 0.08.
    assert log_error(bp.calibrate("y", "p", "mae", **NIXTLA, data=past), new)[:20].mean() < 0.16


def test_few_short_series_with_one_bias_get_nearly_one_factor():
    spreads = []
    for seed in range(8):
        past, new = panel(0.5 + noise(0.2, (8, 10), seed))
        found = bp.calibrate("y", "p", "mae", **NIXTLA, data=past).transform(new)
        spreads.append(np.log(found["calibrated"] / found["p"]).std(ddof=0))
    assert np.mean(spreads) < 0.2 / 5


def test_equally_good_models_get_nearly_equal_weights_from_few_rows():
    spreads = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        y = rng.lognormal(3, 1, 100)
        p = {f"model {number}": 1.5 * y * rng.lognormal(0, 0.3, 100) for number in range(8)}
        spreads.append(np.std([*bp.calibrate(y, p, "mae").summary.weights.values()]))
    assert np.mean(spreads) < 0.03


def test_a_gain_by_series_is_never_stated_as_nearly_certain():
    past, _ = panel(0.5 + noise(0.3, (300, 1)) + noise(0.1, seed=3))
    summary = bp.calibrate("y", "p", "mae", **NIXTLA, data=past).summary
    assert summary.uncertainty > 0.05 * summary.gain > 0
