"""Totals, costs by row, packs, sums, quantiles and several targets, on generated data."""

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import stats

import bestpoint as bp
from bestpoint.calibration import arguments, fitting
from tests.strategies import lognormal


def demand(seed, periods=30, items=120):
    """Poisson demand, with each item's costs and pack."""
    own, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    item, time = np.tile(np.arange(items), periods), np.arange(periods).repeat(items)
    rate = own.lognormal(1, 1.2, items)[item] * rng.lognormal(0, 0.2, len(item))
    costs = {
        "u": own.uniform(0.5, 8, items),
        "o": own.uniform(0.3, 2, items),
        "pack": own.choice([1, 6], items),
    }
    columns = {"item": item, "store": item % 4, "time": time, "y": rng.poisson(rate), "p": rate}
    return pl.DataFrame(columns | {name: column[item] for name, column in costs.items()})


@pytest.mark.parametrize("metric", ["rmse", "poisson"])
@pytest.mark.parametrize("options", [{}, {"groups": "item", "time": "time"}])
def test_a_mean_leaves_the_total_unbiased(metric, options):
    frame = demand(0).with_columns(pl.col("p") * (1 + pl.col("time") / 20))
    found = bp.calibrate("y", "p", metric, data=frame, **options).transform(frame)
    assert found["calibrated"].sum() == pytest.approx(frame["y"].sum())


def test_max_bias_is_not_met_by_inflating_one_group():
    rng = np.random.default_rng(0)
    p, is_calm = rng.lognormal(3, 0.5, 6000), np.arange(6000) % 2 == 0
    y = p * rng.lognormal(0, np.where(is_calm, 0.1, 0.9))
    fixed = bp.calibrate(y, p, "mape", groups=is_calm, max_bias=0.03).predict(p, groups=is_calm)
    assert fixed.sum() / y.sum() == pytest.approx(0.97, abs=1e-3)
    assert fixed[is_calm].sum() / y[is_calm].sum() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("options", [{"groups": "item", "time": "time"}, {"integer": True}])
def test_max_bias_holds_with_time_or_without_it_and_in_whole_numbers(options):
    frame = demand(0).with_columns(pl.col("p") * (1 + pl.col("time") / 20))
    calibrator = bp.calibrate("y", "p", "mape", max_bias=0.03, zeros="skip", data=frame, **options)
    for given in (frame, frame.drop("time")):
        assert abs(calibrator.transform(given)["calibrated"].sum() / frame["y"].sum() - 1) <= 0.03


@pytest.mark.parametrize("lazy", [False, True])
def test_max_bias_holds_on_the_rows_outside_a_sample(monkeypatch, lazy):
    for module in (arguments, fitting):
        monkeypatch.setattr(module, "MOST_ROWS", 500)
    frame = pl.DataFrame(dict(zip("yp", lognormal(5000, 1.0), strict=True)))
    calibrator = bp.calibrate("y", "p", "mape", max_bias=0.03, data=frame.lazy() if lazy else frame)
    assert calibrator.summary.rows == 500
    assert 0.97 <= calibrator.predict(frame["p"]).sum() / frame["y"].sum() <= 1.03


@pytest.mark.parametrize("metric", ["newsvendor(u=u, o=o)", "u * max(y - c, 0) + o * max(c - y, 0)"])
def test_costs_and_packs_by_item_come_close_to_the_best_possible(metric, tmp_path):
    new = demand(1, 60)
    bp.calibrate("y", "p", metric, multiple_of="pack", data=demand(0)).save(tmp_path / "cal.json")
    orders = bp.load(tmp_path / "cal.json").transform(new.drop("y"))["calibrated"].to_numpy()
    rate, u, o, pack = new.select("p", "u", "o", "pack").to_numpy().T

    def cost(order):
        over = order * stats.poisson.cdf(order, rate) - rate * stats.poisson.cdf(order - 1, rate)
        return o * over + u * (over - order + rate)

    below = np.floor(stats.poisson.ppf(u / (u + o), rate) / pack) * pack
    assert not (orders % pack).any()
    assert cost(orders).mean() < 1.02 * np.minimum(cost(below), cost(below + pack)).mean()


def test_the_best_multiple_is_not_the_nearest():
    y = np.random.default_rng(0).normal(13, 0.3, 500)
    calibrator = bp.calibrate(y, np.full(500, 13.0), "newsvendor(9, 1)", multiple_of=6)
    assert calibrator.predict([13]).tolist() == [18]  # 12 falls short by 1 at 9 each; 18 is over by 5


def test_a_scale_column_weighs_the_series_and_is_not_needed_later():
    y, p = lognormal(4000, 0.1)
    frame = {"y": y * np.tile([1.2, 2], 2000), "p": p, "scale": np.tile([1, 100], 2000)}
    assert bp.calibrate("y", "p", "mase(scale=scale)", data=frame).predict([7]) == pytest.approx(
        [8.4], rel=0.03
    )


def test_per_aims_at_the_mean_of_the_series_own_scores():
    y, p = lognormal(4000, 0.05)
    series = np.arange(4000) % 10
    size = np.where(series == 0, 1000, 1)
    y, p = y * size * np.where(series == 0, 2, 1.3), p * size
    calibrator = bp.calibrate(y, p, "wape", method="scale", per=series)
    assert calibrator.predict([1]) == pytest.approx([1.3], rel=0.03)
    assert calibrator.summary.before == pytest.approx(bp.score(y, p, "wape", per=series))


@pytest.mark.parametrize("metric", ["wape", "mape", "rmse"])
def test_sums_are_judged_and_served(metric):
    def draw(seed):
        frame = demand(seed)
        return frame.with_columns(y=pl.col("p") * np.random.default_rng(seed).lognormal(0, 0.9, len(frame)))

    past, new, aim = draw(0), draw(1), {"judged_at": [["item"], ["store"], []], "time": "time"}
    calibrator = bp.calibrate("y", "p", metric, data=past, **aim)
    tested = bp.score("y", "p", metric, data=past[calibrator.tested], **aim)
    assert {name: x[0] for name, x in calibrator.summary.levels.items()} == pytest.approx(dict(tested.levels))
    best = min(
        bp.score("y", "c", metric, data=new.with_columns(c=pl.col("p") * k), **aim)
        for k in np.arange(0.3, 1.8, 0.1)
    )
    fits = [calibrator, *(bp.calibrate("y", "p", metric, data=draw(seed), **aim) for seed in (2, 3, 4))]
    served = [fit.transform(new.drop("time")).with_columns(new["time"]) for fit in fits]
    assert np.median([bp.score("y", "calibrated", metric, data=x, **aim) for x in served]) < 1.04 * best


def test_quantiles_match_the_law_and_report_their_coverage():
    y, p = lognormal(20_000)
    calibrator = bp.calibrate(y, p, "mape")
    levels = [0.9, 0.1, 0.5]
    assert calibrator.quantiles([7.0], levels)[0] == pytest.approx(
        7 * np.exp(0.5 * stats.norm.ppf(levels)), rel=0.06
    )
    assert calibrator.summary.coverage == pytest.approx(
        {"50%": 0.5, "80%": 0.8, "90%": 0.9, "98%": 0.98}, abs=0.015
    )
    assert bp.optimum(calibrator.distribution([7.0]), "mse") == pytest.approx([7 * np.exp(0.125)], rel=0.03)


def test_quantiles_of_counts_are_whole_and_never_cross():
    calibrator, rates, levels = (
        bp.calibrate("y", "p", "rmse", data=demand(0, 100)),
        [0.3, 1, 4, 20],
        [0.1, 0.5, 0.8],
    )
    expected = stats.poisson.ppf(levels, np.c_[rates])
    assert calibrator.quantiles(rates, levels) == pytest.approx(expected, rel=0.1)
    found = calibrator.quantiles([-1, 0, *np.geomspace(1e-3, 1e300, 500)], np.arange(1, 100) / 100)
    assert (np.diff(found) >= 0).all() and (found == found.round()).all() and found.min() == 0


def test_several_targets_are_calibrated_column_by_column(tmp_path):
    y, p = lognormal(500, 0.05)
    bp.calibrate(np.c_[2 * y, 3 * y], np.c_[p, p], "mae").save(tmp_path / "cal.json")
    assert bp.load(tmp_path / "cal.json").predict([[7, 7]]) == pytest.approx(np.array([[14, 21]]), rel=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"integer": True, "multiple_of": 2}, "not both"),
        ({"multiple_of": 0}, "positive number"),
        ({"multiple_of": "store"}, "store is not a positive number"),
        ({"judged_at": [[]], "method": "scale"}, "fits single rows"),
        ({"X": ["y", "p"]}, "names the actuals"),
    ],
)
def test_bad_aims_are_explained(options, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.calibrate("y", "p", "mae", data=demand(0, 2), **options)


@pytest.mark.parametrize("bad", [{"pack": None}, {"pack": 0}, {"u": -1}, {"u": None}])
def test_a_bad_cost_or_pack_size_is_refused_or_gives_no_value(bad):
    calibrator = bp.calibrate("y", "p", "newsvendor(u=u, o=1)", multiple_of="pack", data=demand(0, 5))
    ((name, value),) = bad.items()
    new = demand(1, 1)[:2].with_columns(pl.Series(name, [value, 6], pl.Float64))
    with pytest.raises(bp.BestpointError, match=f"{name} is (missing|not positive)"):
        calibrator.transform(new)
    relation = duckdb.from_arrow(new.to_arrow())
    for found in (
        calibrator.transform(new.lazy()).collect(),
        relation.project(f"{calibrator.to_sql()} AS calibrated").pl(),
    ):
        assert np.isnan(found["calibrated"].to_numpy()).tolist() == [True, False]


def test_quantiles_count_the_zeros_that_the_metric_skipped():
    y, p = lognormal(6000)
    y[np.arange(6000) % 5 < 3] = 0
    found = bp.calibrate(y, p, "mape", zeros="skip").quantiles([7.0], [0.5, 0.8])
    assert found[0] == pytest.approx([0, 7], rel=0.1)


def test_without_time_the_rows_of_a_sum_do_not_learn_from_each_other():
    claims = []
    for seed in range(10):
        frame = demand(seed, periods=6, items=40)
        claims.append(
            bp.calibrate("y", "p", "wape", groups="item", judged_at=[["item"]], data=frame).summary.changed
        )
    assert sum(claims) <= 1
    assert "a single total" in str(bp.calibrate("y", "p", "wape", judged_at=[["item"], []], data=frame))
