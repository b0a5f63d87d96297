import numpy as np
import pytest

import bestpoint as bp
from bestpoint.errors import InputError, MetricError
from bestpoint.metrics.catalog import EXAMPLES

RNG = np.random.default_rng(1)
X = RNG.lognormal(1, 0.5, 60)
Y, P, W = np.round(X * RNG.lognormal(0, 0.4, 60), 1), np.round(X, 1), RNG.uniform(0.5, 2, 60)
JUMPY = ["within(0.5)", "within_pct(0.1)", "y > c"]


@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        ("mae", {"functional": "quantile", "alpha": 0.5}),
        ("pinball(0.9)", {"functional": "quantile", "alpha": 0.9}),
        ("mse", {"functional": "expectile", "alpha": 0.5}),
        ("expectile(0.8)", {"functional": "expectile", "alpha": 0.8}),
        ("huber(0.7)", {"functional": "huber", "alpha": 0.5, "huber_a": 0.7}),
    ],
)
def test_agrees_with_scores(metric, arguments):
    peer, xarray = pytest.importorskip("scores.continuous"), pytest.importorskip("xarray")
    y, p = Y - 3, P - 3
    thresholds = np.unique(np.concatenate([y, p, np.linspace(-4, 9, 37)]))
    expected = peer.murphy_score(xarray.DataArray(p), xarray.DataArray(y), list(thresholds), **arguments)
    found = bp.diagnose(y, p, metric).murphy(thresholds)["score"]
    np.testing.assert_allclose(found, expected["total"], atol=1e-13)


@pytest.mark.parametrize(
    "spec", [*(spec for spec in EXAMPLES.values() if spec not in JUMPY), lambda y, c: np.hypot(y - c, 1) - 1]
)
def test_the_area_gives_back_the_loss(spec):
    metric = bp.metric(spec)
    edges = np.arange(0, 20, 0.002)  # every jump falls on an edge
    curve = bp.diagnose(Y, P, metric, sample_weight=W).murphy(edges + 0.001)
    score, perfect = (bp.score(Y, c, metric, sample_weight=W) ** (1 + metric.root) for c in (P, Y))
    assert curve["loss"].sum() * 0.002 == pytest.approx(score - perfect, rel=1e-4)


def test_the_default_thresholds_trace_few_rows_exactly():
    curve = bp.diagnose(Y, P, "mse").murphy()
    assert np.trapezoid(curve["loss"], curve["threshold"]) == pytest.approx(np.mean((Y - P) ** 2))


def test_the_default_thresholds_follow_many_rows_closely():
    p = np.random.default_rng(0).lognormal(0, 1, 200_000)
    y = p * np.random.default_rng(1).lognormal(0, 0.5, len(p))
    curve = bp.diagnose(y, p, "mape").murphy()
    assert np.trapezoid(curve["loss"], curve["threshold"]) == pytest.approx(np.mean(abs(1 - p / y)), rel=0.01)


def test_a_heavy_row_does_not_drown_light_ones():
    curve = bp.diagnose([1e-9, 1e6], [2e-9, 2e6], "mspe").murphy([1.5e-9, 1, 1.5e6])
    np.testing.assert_allclose(curve["loss"], [0.5e9, 0, 0.5e-6], rtol=1e-6)


def test_thresholds_keep_their_order():
    assert bp.diagnose([0], [4], "mse").murphy([3, 1, 3, 9])["score"].to_list() == [1.5, 0.5, 1.5, 0]


@pytest.mark.parametrize("metric", JUMPY)
def test_a_loss_that_jumps_has_none(metric):
    with pytest.raises(MetricError, match="no Murphy diagram"):
        bp.diagnose(Y, P, metric).murphy()


@pytest.mark.parametrize("thresholds", [[], [1, np.nan], "many"])
def test_refuses_bad_thresholds(thresholds):
    with pytest.raises(InputError, match="thresholds"):
        bp.diagnose(Y, P, "mae").murphy(thresholds)
