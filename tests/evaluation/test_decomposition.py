from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.evaluation import decomposition
from bestpoint.metrics.catalog import EXAMPLES


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(1, 0.6, rows)
    return x * rng.lognormal(0, 0.4, rows), np.round(1.2 * x**0.9, 1), rng.uniform(0.2, 3, rows)


@pytest.mark.parametrize(
    ("metric", "peer", "arguments", "weighted"),
    [
        ("mse", "SquaredError", {}, True),
        ("poisson", "PoissonDeviance", {}, True),
        ("gamma", "GammaDeviance", {}, True),
        ("tweedie(1.5)", "HomogeneousExpectileScore", {"degree": 0.5, "level": 0.5}, True),
        ("pinball(0.9)", "PinballLoss", {"level": 0.9}, False),
        ("pinball(0.5)", "PinballLoss", {"level": 0.5}, False),
        ("2 * abs((y <= c) - 0.8) * (y - c)**2", "HomogeneousExpectileScore", {"level": 0.8}, True),
    ],
)
def test_agrees_with_model_diagnostics(metric, peer, arguments, weighted):
    scoring = pytest.importorskip("model_diagnostics.scoring")
    y, p, w = sample(300)
    w = w if weighted else None
    expected = scoring.decompose(y, p, w, scoring_function=getattr(scoring, peer)(**arguments))
    found = bp.diagnose(y, p, metric, sample_weight=w).decomposition
    for part in expected.columns:
        assert found[part][0] == pytest.approx(expected[part][0], rel=1e-7)


def test_expectile_is_half_of_model_diagnostics():
    scoring = pytest.importorskip("model_diagnostics.scoring")
    y, p, w = sample(300)
    expected = scoring.decompose(y, p, w, scoring_function=scoring.HomogeneousExpectileScore(level=0.8))
    report = bp.diagnose(y, p, "expectile(0.8)", sample_weight=w)
    assert 2 * report.miscalibration == pytest.approx(expected["miscalibration"][0])
    assert 2 * report.discrimination == pytest.approx(expected["discrimination"][0])


@pytest.mark.parametrize("metric", ["mape", "mre", "wape", "smape", "maape", "pinball(0.2)", "abs_log_error"])
def test_agrees_with_trying_every_monotone_fit(metric):
    y, p, w = np.array([3.0, 1, 8, 2, 9]), np.arange(1.0, 6), np.array([1.0, 2, 1, 3, 1])
    scores = {
        fit: bp.score(y, fit, metric, sample_weight=w) for fit in combinations_with_replacement(sorted(y), 5)
    }
    report = bp.diagnose(y, p, metric, sample_weight=w)
    assert report.score - report.miscalibration == pytest.approx(min(scores.values()))
    assert report.uncertainty == pytest.approx(min(v for fit, v in scores.items() if fit[0] == fit[-1]))


@given(st.sampled_from(list(EXAMPLES.values())), st.integers(1, 60), st.integers(0, 99))
def test_parts_sum_to_the_score(metric, rows, seed):
    y, p, w = sample(rows, seed)
    report = bp.diagnose(y, p, metric, sample_weight=w)
    total = report.miscalibration - report.discrimination + report.uncertainty
    assert total == pytest.approx(bp.score(y, p, metric, sample_weight=w))
    assert min(report.miscalibration, report.discrimination) >= 0


def test_a_root_metric_also_gives_the_decomposition_of_its_square():
    y, p, _ = sample(100)
    squared = bp.diagnose(y, p, "rmse").decomposition.row(1)[1:]
    assert squared == pytest.approx(bp.diagnose(y, p, "mse").decomposition.row(0)[1:])


@pytest.mark.parametrize("metric", ["smape", "maape", "within_pct(0.3)"])
def test_a_curve_stands_in_for_a_costly_fit_and_says_so(metric, monkeypatch):
    y, p, _ = sample(3000)
    exact = bp.diagnose(y, 1.3 * p, metric).score_parts
    monkeypatch.setattr(decomposition, "EXACT_CELLS", 1000)
    rough = bp.diagnose(y, 1.3 * p, metric).score_parts
    assert 0.8 * exact.miscalibration < rough.miscalibration <= exact.miscalibration
    assert exact.is_exact and "lower bounds" in " ".join(str(bp.diagnose(y, 1.3 * p, metric)).split())


def test_a_run_of_zero_counts_is_fitted_by_its_limit():
    report = bp.diagnose([0, 0, 2, 2], [1, 1, 2, 2], "poisson")
    assert report.miscalibration == pytest.approx(1)
    assert report.discrimination == pytest.approx(2 * np.log(2))


@pytest.mark.parametrize("unit", [1e-200, 1e-20, 1e20, 1e200])
def test_scales_with_the_unit(unit):
    y, p, _ = sample(100)
    expected = bp.diagnose(y, p, "rmse").miscalibration
    assert bp.diagnose(y * unit, p * unit, "rmse").miscalibration / unit == pytest.approx(expected)
