"""Named methods are fitted exactly as asked."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import minimize

import bestpoint as bp
from tests.strategies import built_in_metrics, every_metric, lognormal, rows

METHODS = ["auto", "none", "scale", "shift", "power", "curve", "isotonic"]


@pytest.mark.parametrize(
    ("metric", "expected"), [("mse", 37), ("mae", 10), ("mape", 1), ("mspe", 1.11 / 1.0101), ("mre", 100)]
)
def test_scale_corrects_the_back_transform_of_a_log_model(metric, expected):
    assert bp.calibrate([1, 10, 100], [10, 10, 10], metric, method="scale").predict([10]) == pytest.approx(
        [expected]
    )


def test_scale_and_shift_are_least_squares_with_predictions_of_either_sign():
    p = np.random.default_rng(0).normal(size=50)
    y = 1.7 * p + np.random.default_rng(1).normal(size=50)
    assert bp.calibrate(y, p, "mse", method="scale").predict(p) == pytest.approx(p * (y @ p) / (p @ p))
    assert bp.calibrate(y, p, "mse", method="shift").predict(p) == pytest.approx(p + (y - p).mean())


def test_msle_finds_the_better_of_two_far_apart_factors():
    assert bp.calibrate([0, 1e6], [100, 1], "msle", method="scale").predict([1]) == pytest.approx(
        [94.8], abs=0.05
    )


@pytest.mark.parametrize("metric", ["mape", "rmse", "huber(1)"])
def test_power_is_as_good_as_a_general_minimiser(metric):
    y, median = lognormal(300)
    p = 3 * median**0.6
    peer = minimize(lambda x: bp.score(y, np.exp(x[0]) * p ** x[1], metric), [-1, 1.5], method="Nelder-Mead")
    assert bp.score(y, bp.calibrate(y, p, metric, method="power").predict(p), metric) <= peer.fun * (1 + 1e-6)


@built_in_metrics
def test_isotonic_gives_the_exact_fit_on_its_own_rows(metric):
    y, p = lognormal(60)
    assert bp.calibrate(y, p, metric, method="isotonic").predict(p) == pytest.approx(
        bp.isotonic(y, p, metric)
    )


def test_isotonic_is_not_tested_on_rows_that_it_has_learnt():
    y, p = lognormal(40_000)
    assert bp.calibrate(y, p, "mae", method="isotonic").summary.gain < 0  # p is already the best


@pytest.mark.parametrize(("metric", "shift"), [("mape", -1), ("mse", 0.5), ("mre", 1)])
def test_curve_is_monotone_and_near_the_known_optimum(metric, shift):
    y, median = lognormal(30_000)
    calibrator = bp.calibrate(y, np.sqrt(median), metric, method="curve")
    assert calibrator.predict(np.sqrt([4, 7, 14])) == pytest.approx(
        np.array([4, 7, 14]) * np.exp(shift / 4), rel=0.05
    )
    assert (np.diff(calibrator.predict(np.append([-5, 0], np.geomspace(1e-9, 1e9, 999)))) >= 0).all()


def test_with_groups_each_gets_its_exact_factor():
    y, p = lognormal(90)
    groups = np.repeat(["a", "b", "c"], 30)
    calibrator = bp.calibrate(y, p, "mape", method="scale", groups=groups)
    expected = [bp.optimum((y / p)[chosen], "mape") for chosen in (groups == "b", slice(None))]
    assert calibrator.predict([1, 1], groups=["b", "unseen"]) == pytest.approx(expected)


@built_in_metrics
@given(rows(least=2))
@settings(max_examples=5)
def test_weights_equal_repeats(metric, data):
    y, p, w = data
    weighted = bp.calibrate(y, p, metric, method="scale", sample_weight=w)
    repeated = bp.calibrate(y.repeat(w.astype(int)), p.repeat(w.astype(int)), metric, method="scale")
    assert weighted.predict(p) == pytest.approx(repeated.predict(p), rel=1e-6)


def awkward():
    y, p = lognormal(40)
    return {
        "one row": (y[:1], p[:1]),
        "five rows": (y[:5], p[:5]),
        "constant predictions": (y, np.full(40, 3.0)),
        "constant actuals": (np.full(40, 3.0), p),
        "perfect": (y, y),
        "some predictions negative": (y, np.append([0, -2, -0.5], 3 * p[3:])),
        "all predictions negative": (y, -p),
        "all predictions zero": (y, 0 * p),
        "some actuals zero": (y * (np.arange(40) % 3 > 0), p),
        "all actuals zero": (0 * y, p),
        "either sign": (y - 8, p - 5),
    }


@every_metric
@pytest.mark.parametrize("method", METHODS)
def test_awkward_data_gives_finite_values_in_the_domain(metric, method):
    far = [-1.7e308, -3, 0, 5e-324, 1e-9, 2, 1e9, 1.7e308]
    for name, (y, p) in awkward().items():
        if not all(metric.actuals.covers(value, value) for value in y) or (
            name == "all actuals zero" and method == "isotonic"
        ):
            continue
        if method in ("auto", "power") and metric.name in ("traced", "opaque") and name != "either sign":
            continue  # searches within searches are slow, and add nothing to the built-in metrics' cases
        calibrator = bp.calibrate(y, p, metric, method=method)
        values = calibrator.predict(far)
        assert np.isfinite(values).all() and (values > metric.predictions.edge).all(), name
        assert "nan" not in str(calibrator), name


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "Unknown method"),
        ({"method": "features"}, "needs X"),
        ({"method": "scale", "X": [[1], [2]]}, "does not use X"),
        ({"max_bias": 3}, "0.03 for 3%"),
        ({"groups": ["a"]}, "has 2"),
        ({"groups": "item"}, "data="),
        ({"time": [1, 1]}, "same time"),
        ({"time": [1, None]}, "time is missing"),
        ({"X": [[1], [np.inf]]}, "infinite"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.calibrate([1, 2], [1, 2], "mape", **options)
