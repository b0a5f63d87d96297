"""Quick seeded runs of the honesty benchmark, whose cases have a known best prediction."""

from functools import partial

import numpy as np
import pytest

import bestpoint as bp
from benchmarks import honesty
from tests.strategies import lognormal


@pytest.mark.parametrize("case", honesty.NOTHING_TO_GAIN)
def test_no_gain_is_claimed_where_there_is_none(case):
    claims, harm = honesty.false_claims(honesty.NOTHING_TO_GAIN[case], 6)
    assert claims <= 1 / 6 and harm < 0.005


@pytest.mark.parametrize("case", honesty.MUCH_TO_GAIN)
def test_a_moving_bias_is_followed(case):
    assert honesty.recovered(honesty.MUCH_TO_GAIN[case], 4) > 0.7


@pytest.mark.parametrize("case", honesty.REAL_GAINS)
def test_a_printed_gain_is_delivered(case):
    printed, delivered, within = honesty.delivered(honesty.REAL_GAINS[case], 6)
    assert 0.05 < printed < 1.1 * delivered and within >= 4 / 6


@pytest.mark.parametrize(
    "factor",
    [lambda x: np.where(x < 0.7, 1.25, 1), lambda x: np.where(x > 0.975, 1.5, 1)],
    ids=["a bias that has ended", "a shock in the very last rows"],
)
def test_what_has_passed_or_may_pass_does_no_harm(factor):
    assert honesty.false_claims(partial(honesty.drifting, factor=factor), 4)[1] < 0.015


def test_a_gain_is_claimed_where_the_rows_show_it():
    summaries = [
        bp.calibrate(y, p / 1.12, "mae").summary for y, p in (lognormal(300, seed=k) for k in range(30))
    ]
    assert {0.5 if 0 < x.strength < 1 else x.strength for x in summaries} == {0, 0.5, 1}
    assert all(x.changed == (x.strength > 0) for x in summaries)
    claimed, declined = (
        np.mean([x.whole_gain for x in summaries if x.changed == kind]) for kind in (True, False)
    )
    assert claimed > 2 * declined


def test_moderate_evidence_makes_part_of_the_change():
    fits = (bp.calibrate(y, p / 1.12, "mae") for y, p in (lognormal(300, seed=seed) for seed in range(60)))
    calibrator = next(fit for fit in fits if 0 < fit.summary.strength < 0.6)
    assert 1 < calibrator.predict([7.0])[0] / 7 < 1.1 and "The evidence is moderate" in str(calibrator)


def test_scoring_the_held_out_values_gives_the_printed_figures():
    fit = honesty.panel(np.random.default_rng(0), "groups time issued", horizons=2, periods=20, bias=0.3).fit
    y, p = fit.pop("y"), fit.pop("p")
    calibrator = bp.calibrate(y, p, "rmse", **fit)
    summary, rows = calibrator.summary, calibrator.tested
    assert summary.before == pytest.approx(bp.score(y[rows], p[rows], "rmse"))
    assert summary.after == pytest.approx(bp.score(y[rows], calibrator.held_out[rows], "rmse"))
    assert sum(summary.steps.values()) == pytest.approx(summary.gain)
    last = summary.periods[-1]
    late = rows[fit["time"][rows] >= int(last["from"])]
    assert (last["to"], last["rows"]) == ("19", len(late))
    assert last["after"] == pytest.approx(bp.score(y[late], calibrator.held_out[late], "rmse"))


def test_one_row_that_owns_the_loss_is_named_and_the_gain_is_kept():
    (y, p), (fresh, fresh_p) = lognormal(600), lognormal(5000, seed=1)
    y[17] = -1e-4
    calibrator = bp.calibrate(y, 1.3 * p, "mape")
    assert calibrator.summary.left_out == [17] and "at position 17" in " ".join(str(calibrator).split())
    assert bp.score(fresh, calibrator.predict(1.3 * fresh_p), "mape") < bp.score(fresh, fresh_p, "mape")
    assert calibrator.predict([1e-6, 1]).min() > 0


def later_score(fit, fresh, y):
    """MAPE on fresh rows of every series but the first, after fitting to `y`."""
    options = {name: fit[name] for name in ("groups", "time", "issued")}
    found = bp.calibrate(y, fit["p"], "mape", **options).predict(fresh["p"], groups=fresh["groups"])
    return bp.score(fresh["y"], found, "mape", sample_weight=fresh["groups"] > 0)


@pytest.mark.parametrize(
    ("factor", "series"), [(0.02, 1), (0.1, 15)], ids=["a stock-out", "an incomplete month"]
)
def test_low_actuals_in_the_last_period_do_not_spoil_the_fix(factor, series):
    ratios = []
    for seed in range(5):
        fit, fresh, *_ = honesty.panel(np.random.default_rng(seed), "groups time issued", 15, 30, 3, bias=0.4)
        spoiled = np.where((fit["time"] == 29) & (fit["groups"] < series), factor, 1) * fit["y"]
        ratios.append(later_score(fit, fresh, spoiled) / later_score(fit, fresh, fit["y"]))
    assert np.mean(ratios) < 1.15


@pytest.mark.parametrize("periods", [2, 3])
def test_a_shock_in_a_few_periods_is_not_a_gain(periods):
    case = partial(honesty.panel, names="time", series=60, periods=periods, shared=0.9)
    assert honesty.false_claims(case, 40)[0] <= 0.075


def test_without_time_a_gain_that_differs_by_group_is_as_uncertain_as_the_groups():
    rng = np.random.default_rng(0)
    groups, p = np.repeat(np.arange(60), 100), rng.lognormal(3, 0.1, 6000)
    y = p * np.exp(np.where(groups < 3, 1, 0) + rng.normal(0, 0.05, 6000))
    summary = bp.calibrate(y, p, "mae", groups=groups).summary
    gain, error = summary.declined or (summary.gain, summary.uncertainty)
    # Three groups hold all of the gain, so its relative error is about one over the root of three.
    assert error > 0.4 * gain > 0
