import numpy as np
import pytest
from scipy import optimize, stats

import bestpoint as bp
from benchmarks.diagnosis import POWERS, SIGMA, coverage, lognormal


@pytest.mark.parametrize(("metric", "power"), POWERS.items())
def test_recovers_the_statistic_of_each_of_the_five_metrics(metric, power):
    y, median = lognormal(20_000, seed=1)
    report = bp.diagnose(y, median * np.exp(power * SIGMA**2), "mae")
    assert report.suits == [metric]
    assert report.implied_beta == pytest.approx(power, abs=0.12)
    assert report.implied_quantile == pytest.approx(stats.norm.cdf(power * SIGMA), abs=0.012)


@pytest.mark.parametrize("power", POWERS.values())
def test_intervals_cover_the_truth_95_times_in_100(power):
    for measure, share in coverage(power, rows=300, trials=500).items():
        assert 0.92 <= share <= 0.98, measure


@pytest.mark.parametrize("below", [0, 60])
def test_the_quantile_interval_is_wilsons(below):
    found = bp.diagnose(np.arange(200), np.full(200, below - 0.5), "mae").implied_quantile
    expected = stats.binomtest(below, 200).proportion_ci(method="wilson")
    assert (found, found.low, found.high) == pytest.approx(
        (below / 200, expected.low, expected.high), abs=1e-3
    )


def test_repeats_of_an_outcome_do_not_narrow_the_intervals():
    y, p = lognormal(300)
    once, often = (bp.diagnose(y.repeat(k), p.repeat(k), "mae").implied for k in (1, 5))
    np.testing.assert_allclose(often["low"], once["low"], rtol=1e-6)


def test_the_expectile_level_and_beta_solve_their_equations():
    y, w = lognormal(50, seed=2)
    report = bp.diagnose(y, np.full(50, 40.0), "mae", sample_weight=w)
    assert stats.expectile(y, float(report.implied_expectile), weights=w) == pytest.approx(40)
    beta = optimize.brentq(lambda beta: np.sum(w * np.sign(40 - y) * y**beta), -20, 20)
    assert report.implied_beta == pytest.approx(beta)


def test_a_median_of_counts_suits_mae_despite_ties():
    y = np.random.default_rng(0).poisson(1.2, 5000)
    report = bp.diagnose(y, np.ones(5000), "mae")
    assert report.suits == ["mae"]
    assert report.implied_quantile.low < np.mean(y < 1) < np.mean(y <= 1) < report.implied_quantile.high


@pytest.mark.parametrize("by", ["time", "groups"])
def test_intervals_allow_for_errors_that_move_together(by):
    rng, labels = np.random.default_rng(0), np.arange(64).repeat(10)
    covered = np.zeros(2)
    for _ in range(200):
        y = rng.normal(size=64)[labels] + rng.normal(0, 0.3, 640)
        report = bp.diagnose(y, np.zeros(640), "mae", **{by: labels})
        covered += [
            level.low < 0.5 < level.high for level in (report.implied_quantile, report.implied_expectile)
        ]
    assert np.all((covered >= 182) & (covered <= 198))


@pytest.mark.parametrize(
    ("y", "p", "reason"), [([-1, 2, 3], [1, 1, 4], "positive actuals"), ([1, 2, 3], [2, 3, 4], "both sides")]
)
def test_says_why_there_is_no_beta(y, p, reason):
    report = bp.diagnose(y, p, "mae")
    assert np.isnan(report.implied_beta)
    assert reason in report.to_dict()["notes"][0]
