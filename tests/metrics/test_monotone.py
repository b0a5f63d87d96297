import numpy as np
import pytest
from model_diagnostics._utils.isotonic import isotonic_regression
from sklearn.isotonic import IsotonicRegression

import bestpoint as bp
from tests.strategies import lognormal


def test_means_equal_scikit_learn():
    y, p = lognormal(6000)
    p, w = p.round(1), np.random.default_rng(1).uniform(0.1, 3, len(y))
    expected = IsotonicRegression().fit_transform(p, y, sample_weight=w / y**2)
    assert bp.isotonic(y, p, "mspe", sample_weight=w) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "functional"), [("pinball", "quantile"), ("expectile", "expectile")])
def test_quantiles_and_expectiles_score_as_model_diagnostics(name, functional):
    y, p = lognormal(400)
    y, spec = y[np.argsort(p)], f"{name}(0.8)"
    theirs, _ = isotonic_regression(y, functional=functional, level=0.8)
    assert bp.score(y, bp.isotonic(y, np.sort(p), spec), spec) == pytest.approx(
        bp.score(y, theirs, spec), rel=1e-9
    )


def test_pooling_would_miss_the_best_smape_fit():
    y = [1, 2, 3, 1]
    assert 4 * bp.score(y, bp.isotonic(y, [1, 2, 3, 4], "smape"), "smape") == pytest.approx(1.0)


def test_a_tie_gives_the_midpoint():
    assert bp.isotonic([4, 2], [1, 2], "mae").tolist() == [3, 3]


def test_zero_actuals_carry_no_weight_under_mre():
    assert bp.isotonic([0, 2, 0, 5, 0], [1, 2, 3, 4, 5], "mre")[[1, 3]].tolist() == [2, 5]
    assert (bp.isotonic([0, 2, 0, 5, 0], [1, 2, 3, 4, 5], "msre") >= 2).all()


def test_skipped_rows_keep_their_place():
    fit = bp.isotonic(
        [9, 1, 3, None, 7], [0, 1, 3, 2, None], "mse", sample_weight=[0, 1, 1, 1, 1], missing="skip"
    )
    np.testing.assert_array_equal(fit, [1, 1, 3, 2, np.nan])


@pytest.mark.parametrize("spec", ["mse", "mape", "qerror", "expectile(0.3)"])
def test_tiny_units_do_not_collapse_the_fit(spec):
    y, p = lognormal(200)
    assert bp.isotonic(y * 1e-20, p * 1e-20, spec) * 1e20 == pytest.approx(bp.isotonic(y, p, spec))


def test_a_non_convex_fit_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="past the limit"):
        bp.isotonic(*lognormal(50_000), "smape")
