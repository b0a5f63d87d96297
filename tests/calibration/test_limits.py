"""Outside what it has seen, a calibrator does little. The data is generated, unless it is the grocery set."""

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bestpoint as bp
from tests.strategies import SPECS, lognormal

KINDS = ("amounts", "counts", "signed", "rates")


def sample(kind, models, seed, count=400):
    """Actuals of about unit size, and biased predictions."""
    rng = np.random.default_rng(seed)
    truth = rng.uniform(2, 10, count)
    y = {
        "amounts": truth * rng.lognormal(0, 0.3, count),
        "counts": rng.poisson(truth / 2) + 0.0,
        "signed": truth - 6 + rng.normal(size=count),
        "rates": np.minimum(truth * rng.lognormal(0, 0.2, count) / 9, 1),
    }[kind]
    centre = {"amounts": truth, "counts": truth / 2, "signed": truth - 6, "rates": truth / 9}[kind]
    return y, 0.8 * centre[:, None] * rng.lognormal(0, 0.1, (count, models))


@st.composite
def cases(draw):
    metric = bp.metric(draw(st.sampled_from(SPECS)))
    kinds = [x for x in KINDS if metric.actuals.covers(*np.quantile(sample(x, 1, 0)[0], [0, 1]))]
    kind = draw(st.sampled_from([x for x in kinds if x != "signed" or metric.predictions.edge == -np.inf]))
    # A metric with a size of its own, such as Huber's, is about another question in another unit.
    unit = draw(st.sampled_from([1e-6, 1, 1e9] if metric.loss.degree is not None else [1]))
    return metric, kind, unit, draw(st.integers(1, 3)), draw(st.booleans()), draw(st.integers(0, 100))


def check_far_outside(metric, kind, unit, models, in_time, seed):
    y, p = (unit * x for x in sample(kind, models, seed))
    options = {"time": np.arange(len(y))} if in_time else {}
    low, high = bounds = (0, unit) if kind == "rates" else (-np.inf if kind == "signed" else 0, np.inf)
    calibrator = bp.calibrate(y, p, metric, bounds=bounds if seed % 2 else None, zeros="skip", **options)

    sizes = unit * np.geomspace(1e-9, 1e6, 3000)
    x = np.concatenate([-sizes[::-1], [0], sizes]) if kind == "signed" else np.append(0, sizes)
    new = x[:, None].repeat(models, axis=1)
    points, quantiles = calibrator.predict(new), calibrator.quantiles(new, [0.001, 0.5, 0.999])
    is_outside = (x < p.min() - 0.1 * abs(p.min())) | (x > 1.1 * p.max())
    slack = 1e-6 * (abs(points) + unit)

    assert np.isfinite(points).all() and np.isfinite(quantiles).all()
    for values in (points, *quantiles.T):
        is_pair = is_outside[1:] & is_outside[:-1]
        assert (np.diff(values) >= -slack[1:])[is_pair].all()
        rounding = 1.0 * (kind == "counts" and values is not points)
        assert (abs(np.diff(values)) <= 0.2 * (abs(values[1:]) + unit) + rounding).all()
    assert (np.diff(points) >= -0.002 * (abs(points[1:]) + unit)).all()
    assert low <= quantiles.min() and quantiles.max() <= high
    if calibrator.summary.strength or seed % 2:
        assert low <= points.min() and points.max() <= high
    if calibrator.summary.strength == 1:
        slack = 0.005 * abs(points) + slack + 0.5 * (kind == "counts")  # a total's factor comes last
        assert (quantiles[:, 0] - slack <= points).all() and (points <= quantiles[:, -1] + slack).all()
    if kind != "signed":
        assert points[0] < 1e-9 * unit and not quantiles[0].any()


@given(cases())
@settings(max_examples=150)
def test_far_outside_the_fitted_range_outputs_are_finite_rising_continuous_and_within_bounds(case):
    check_far_outside(*case)


def large(models=1):
    rng = np.random.default_rng(0)
    truth = rng.uniform(200, 2000, 2000)
    return 1.2 * truth * rng.lognormal(0, 0.2, 2000), truth[:, None] * rng.lognormal(0, 0.1, (2000, models))


@pytest.mark.parametrize("models", [1, 2])
@pytest.mark.parametrize("metric", ["mape", "rmse", "pinball(0.9)"])
def test_small_forecasts_stay_in_proportion_also_in_sql(metric, models):
    (y, p), small = large(models), np.array([0, 0.001, 1, 10, 50])
    names = ["a", "b"][:models]
    calibrator = bp.calibrate(y, dict(zip(names, p.T, strict=True)), metric)
    new = pl.DataFrame(dict.fromkeys(names, small))
    points, (low, high) = calibrator.predict(new), calibrator.quantiles(new, [0.05, 0.95]).T
    assert points == pytest.approx(small * points[-1] / 50) and 50 < points[-1] < 90
    assert (low <= points).all() and (points <= high).all() and high[0] == 0
    in_sql = duckdb.from_arrow(new.to_arrow()).project(calibrator.to_sql()).fetchall()
    assert np.ravel(in_sql) == pytest.approx(points)


def test_an_order_for_a_forecast_of_zero_is_zero():
    y, p = large()
    calibrator = bp.calibrate(y.round(), p, "newsvendor(u=9, o=1)", multiple_of=6)
    assert calibrator.predict([0]) == 0 == bp.optimum(calibrator.distribution([0]), "pinball(0.99)")


def test_a_rare_negative_forecast_keeps_its_sign():
    rng = np.random.default_rng(0)
    p = rng.normal(16, 7, 3000)
    calibrator = bp.calibrate(p - 1 + rng.normal(0, 1.5, 3000), p, "mae")
    assert calibrator.predict([-15]) == pytest.approx([-16], abs=0.7)


@pytest.mark.parametrize("broken", [0, 1e6])
@pytest.mark.parametrize("models", [2, 3])
def test_a_model_that_breaks_is_outvoted(models, broken):
    rng = np.random.default_rng(0)
    truth = rng.normal(100, 10, 1000)
    calibrator = bp.calibrate(
        truth + rng.normal(0, 3, 1000), truth[:, None] + rng.normal(0, 5, (1000, models)), "mae"
    )
    assert calibrator.predict(np.where(np.eye(models), broken, 100.0)) == pytest.approx(100, abs=3)


def test_limits_at_which_actuals_pile_up_are_kept_unasked():
    rng = np.random.default_rng(0)
    p = rng.uniform(0.5, 1, 2000)
    rates = bp.calibrate(np.minimum(p + rng.normal(0, 0.15, 2000), 1), p, "pinball(0.9)")
    assert rates.predict(p).max() == 1
    stars = bp.calibrate(np.clip(np.round(5 * p + rng.normal(size=2000)), 1, 5), 5 * p, "mae")
    assert np.unique(stars.quantiles(5 * p, [0.001, 0.95, 0.999])[:, [0, 2]].max()) == 5


def test_a_largest_actual_that_few_rows_reach_is_no_limit():
    y, p = lognormal(2000)
    assert bp.calibrate(y.round(), p, "pinball(0.9)").predict([10 * y.max()]) > 10 * y.max()


@pytest.mark.parametrize("method", ["auto", "scale"])
def test_bounds_are_kept_and_checked(method):
    y, p = large()
    calibrator = bp.calibrate(y, p, "pinball(0.9)", method=method, bounds=(100, 6000))
    assert calibrator.predict([0, 1e5]).tolist() == [100, 6000]
    assert calibrator.quantiles([0, 1e5], [0.5]).ravel().tolist() == [100, 6000]
    with pytest.raises(ValueError, match="outside bounds"):
        bp.calibrate(y, p, "mae", bounds=(None, 1000))
    with pytest.raises(ValueError, match="bounds is a pair"):
        bp.calibrate(y, p, "mae", bounds=100)


@pytest.mark.parametrize("count", [15, 30])
def test_an_interval_from_few_rows_holds_its_level(count):
    (fresh, fresh_p), held = lognormal(500, seed=999), []
    for seed in range(120):
        low, high = bp.calibrate(*lognormal(count, seed=seed), "mae").quantiles(fresh_p, [0.05, 0.95]).T
        held.append(np.mean((low <= fresh) & (fresh <= high)))
    assert np.mean(held) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("factor", [0.1, 10])
def test_one_of_three_noisy_models_that_is_off_by_a_digit_is_outvoted(factor):
    rng = np.random.default_rng(0)
    truth = rng.lognormal(4, 0.7, 3000)
    models = truth[:, None] * rng.lognormal(0, 0.15, (3000, 3))
    calibrator = bp.calibrate(truth * rng.lognormal(0, 0.25, 3000), models, "mae")
    assert calibrator.predict(np.array([[60 * factor, 60, 60]])) == pytest.approx([60], rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_high_quantile_of_rare_claims_rises_with_the_prediction(seed):
    rng = np.random.default_rng(seed)
    chance = np.exp(rng.normal(-3, 0.6, 3000))
    y = (rng.random(3000) < chance) * rng.lognormal(7, 1, 3000)
    highs = bp.calibrate(y, 2700 * chance, "mae").quantiles(np.linspace(30, 600, 200), [0.99])[:, 0]
    assert (np.diff(highs) > -1e-6 * highs[1:]).all()


def test_the_tails_of_skewed_sales_are_those_that_the_data_supports(shared):
    sales = pl.read_parquet(shared / "data/grocery/weekly.parquet")
    calibrator = bp.calibrate(
        "y", ["SES", "MA8"], "wape", groups="unique_id", time="ds", issued="cutoff", data=sales
    )
    is_test = (sales["split"] == "test").to_numpy()
    y, given = sales["y"].to_numpy(), sales.select("SES", "MA8").to_numpy().mean(axis=1)
    rival = (given[is_test] + 1) * np.quantile((y / (given + 1))[~is_test], 0.99)
    order, highest = calibrator.held_out_quantiles([0.99, 0.999])[is_test].T
    mean = calibrator.held_out_quantiles((np.arange(100) + 0.5) / 100)[is_test].mean(axis=1)
    assert bp.score(y[is_test], order, "pinball(0.99)") < bp.score(y[is_test], rival, "pinball(0.99)")
    assert bp.score(y[is_test], mean, "rmse") < bp.score(y[is_test], given[is_test], "rmse")
    assert highest.max() < 20 * y.max()
