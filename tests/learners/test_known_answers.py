"""Every route to a trained model, against each group's optimum."""

import json
from itertools import cycle

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bestpoint as bp
from benchmarks import booster_routes
from bestpoint.errors import InputError
from bestpoint.learners import lightgbm as for_lightgbm
from bestpoint.metrics.catalog import EXAMPLES

BOOSTERS = ["lightgbm", "xgboost", "catboost", "lightgbm.train", "xgboost.train", "catboost.train"]
ROUTES = [*BOOSTERS, "histogram", "boosting", "linear", "tree"]
HIT_RATES = ["within_pct(0.1)", "within(0.5)"]


def opaque(y, c):
    return np.abs(np.asarray(y) - c) ** 1.5


KINDS = ["mape", "rmspe", "msre", "rmsle", "pinball(0.9)", "tweedie(1.5)", "expectile(0.8)", "smape"]
OWN = ["3 * max(y - c, 0) + max(c - y, 0)", opaque]


@pytest.mark.parametrize("metric", KINDS + OWN)
@pytest.mark.parametrize("route", ROUTES)
def test_each_route_reaches_the_weighted_optimum(skewed, route, metric):
    data = skewed()
    assert_allclose(data.predicted(route, metric, 120), data.optima(metric), rtol=0.03)


def drawn_cases():
    """Each metric once, on routes and sizes in turn. `benchmarks.booster_routes` runs every combination."""
    metrics = sorted(set(EXAMPLES.values()) - {*HIT_RATES, "linex(0.5)"})
    cases = zip(metrics, cycle(booster_routes.ROUTES), cycle([*booster_routes.SIZES, 1e4]))
    return [*cases, *(("linex(0.5)", route, 0.1) for route in BOOSTERS[:3])]


@pytest.mark.filterwarnings("ignore:(Can't|Failed to) optim")  # CatBoost cannot compile the objective
@pytest.mark.parametrize(("metric", "route", "size"), drawn_cases())
def test_every_metric_in_the_catalog(skewed, metric, route, size):
    data = skewed(size, weighted=False)
    assert data.reaches_optimum(data.predicted(route, metric, 120), metric)


@pytest.mark.parametrize(("size", "weight"), [(1e-3, 1), (1e-3, 1e-4), (58, 1), (1e6, 1)])
@pytest.mark.parametrize("route", BOOSTERS[3:])
def test_a_native_poisson_loss_at_any_size(skewed, route, size, weight):
    data = skewed(size, weighted=False)._replace(w=np.full(400, weight))
    assert_allclose(data.predicted(route, "poisson"), data.optima("poisson"), rtol=0.03)


@pytest.mark.parametrize("metric", HIT_RATES)
def test_a_hit_rate_moves_from_the_median_to_the_mode(metric):
    data = booster_routes.Groups.peaked(30)
    assert data.reaches_optimum(data.predicted("lightgbm", metric), metric)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
@pytest.mark.parametrize("metric", ["mape", "poisson"])
@pytest.mark.parametrize("route", [*BOOSTERS, "histogram", "tree"])
def test_any_unit_of_targets_and_weights(skewed, route, metric, unit):
    data = skewed(unit)
    predicted = data._replace(w=data.w * unit**0.4).predicted(route, metric, 120)
    assert_allclose(predicted, data.optima(metric), rtol=0.03)


@pytest.mark.parametrize("metric", ["rmspe", "gamma", "huber(1.5)"])
@pytest.mark.parametrize("route", BOOSTERS)
def test_targets_of_very_different_sizes(skewed, route, metric):
    data = skewed(ratio=1000, weighted=False)
    assert_allclose(data.predicted(route, metric), data.optima(metric), rtol=0.03)


@pytest.mark.parametrize("metric", ["poisson", "mre", "rmsle"])
@pytest.mark.parametrize("route", BOOSTERS)
def test_counts_with_zeros(groups, route, metric):
    rng = np.random.default_rng(0)
    data = groups(rng.poisson(0.3, 200), rng.poisson(6, 200))
    assert_allclose(data.predicted(route, metric), data.optima(metric), rtol=0.04)


@pytest.mark.parametrize("route", ["lightgbm", "xgboost", "catboost"])
def test_a_steep_linex_ends_no_worse_than_a_constant(skewed, route):
    data = skewed(ratio=1000, weighted=False)
    constant = np.full(400, bp.metric("linex(0.5)").optimum(data.y))
    predicted = data.predicted(route, "linex(0.5)").repeat(200)
    assert bp.score(data.y, predicted, "linex(0.5)") < bp.score(data.y, constant, "linex(0.5)")


@pytest.mark.parametrize("route", BOOSTERS)
def test_a_steep_linex_does_not_overshoot(skewed, route):
    data = skewed(30)
    assert data.reaches_optimum(data.predicted(route, "linex(0.5)"), "linex(0.5)")


@pytest.mark.parametrize("route", BOOSTERS)
def test_a_loss_too_steep_to_follow_is_refused(skewed, route):
    with pytest.raises(InputError, match="too steep"):
        skewed(1000).predicted(route, "linex(0.5)")


@pytest.fixture
def field_case(shared, groups):
    cases = {case["id"]: case for case in json.loads((shared / "cases/field_cases.json").read_text())}

    def load(name):
        inputs = cases[name]["inputs"]
        first, second = (np.tile(inputs[group], inputs["repeat"]) for group in ("group0", "group1"))
        w = (
            np.tile(inputs["weights_in_group"], 2 * inputs["repeat"])
            if "weights_in_group" in inputs
            else None
        )
        return groups(first, second, w), cases[name]["expected"]

    return load


@pytest.mark.parametrize("name", ["mape-labels-below-one", "custom-mape-objective-stalls"])
@pytest.mark.parametrize("route", BOOSTERS)
def test_reported_mape_faults(field_case, route, name):
    data, expected = field_case(name)
    predicted = data.predicted(route, "mape")
    assert_allclose(predicted, expected["group_predictions"], rtol=expected["training_rtol"])
    larger = data._replace(y=1000 * data.y).predicted(route, "mape")
    assert_allclose(larger, 1000 * predicted, rtol=expected["training_rtol"])


@pytest.mark.parametrize("route", ["lightgbm", "lightgbm.train"])
def test_reported_weights_and_start(field_case, route):
    data, expected = field_case("custom-objective-weights-and-start")
    start = for_lightgbm.objective("mse", lightgbm.Dataset(data.X, data.y, weight=data.w)).start
    assert start == pytest.approx(expected["start_value"])
    for rounds, key in ((1, "after_1_round"), (200, "group_predictions")):
        assert_allclose(data.predicted(route, "mse", rounds), expected[key], rtol=expected["training_rtol"])
