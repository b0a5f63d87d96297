"""The blend suits the metric, against ridge stacking and hill-climbing. The models are generated."""

import numpy as np
import pytest

import bestpoint as bp
from benchmarks import blending
from tests.strategies import lognormal


@pytest.mark.parametrize("case", blending.CASES)
def test_the_blend_is_as_good_as_its_rivals(case):
    scores = blending.mean_scores(blending.CASES[case], 3)
    assert scores.pop("calibrate") < 1.005 * min(scores.values())


def test_the_model_that_is_nearest_zero_does_not_win_where_most_actuals_are_zero():
    y, p, _ = blending.mostly_zeros(np.random.default_rng(0), 20_000)
    assert bp.calibrate(y, p, "tweedie(1.5)").summary.weights["y_pred2"] < 0.3


def test_no_weight_is_negative_even_where_one_would_help():
    y, truth = lognormal(3000, 0.05)
    shared = np.random.default_rng(1).normal(0, 0.1, 3000)
    weights = bp.calibrate(
        y, {"a": truth * (1 + shared), "b": truth * (1 + 2 * shared)}, "mse"
    ).summary.weights
    assert weights == pytest.approx({"a": 1, "b": 0}, abs=1e-3)  # 2a - b would be exact


def test_a_model_with_gaps_lends_its_weight_to_the_others_in_proportion():
    (y, truth), rng = lognormal(4000, 0.05), np.random.default_rng(1)
    models = {
        name: truth * rng.lognormal(0, size, 4000) for name, size in [("a", 0.1), ("b", 0.1), ("wild", 1)]
    }
    found = bp.calibrate(y, models, "mae").predict({"a": [7.0], "b": [np.nan], "wild": [14.0]})
    assert found == pytest.approx([7], rel=0.08)


def test_the_headline_gives_the_better_of_the_average_and_the_median():
    (y, truth), rng = lognormal(3000, 0.1), np.random.default_rng(1)
    for noise, name, combine in [
        (rng.normal, "average", np.mean),
        (rng.standard_cauchy, "median", np.median),
    ]:
        p = truth[:, None] + 0.5 * noise(size=(3000, 8))
        headline = bp.calibrate(y, p, "mae").summary.headline
        assert (
            f"plain {name} of the predictions scores {np.mean(abs(y - combine(p, axis=1))):.3g}" in headline
        )


@pytest.mark.parametrize("count", [1, 3, 400])
def test_method_none_only_blends_and_never_calls_a_loss_better(count):
    y, p = lognormal(count, 0.1)
    calibrator = bp.calibrate(y, {"right": y, "off": 3 * p}, "mae", method="none")
    assert "only blended" in str(calibrator) and "better" not in str(calibrator)
    assert 7 <= calibrator.predict({"right": [7], "off": [21]})[0] <= 14
