"""Outcomes, splits and standard errors, on layouts whose truth is known by construction."""

import numpy as np
import pytest
from scipy import stats

import bestpoint as bp
from bestpoint.observations import Request, read_observations
from bestpoint.validation import Validation
from bestpoint.validation.gain import Uncertainty


def validation(y, p, **columns):
    return Validation.of(read_observations(bp.metric("mae"), Request(y, p, **columns)))


def panel(series=100, periods=12, horizons=6, whole=False, seed=0):
    rng = np.random.default_rng(seed)
    item, period, horizon = np.indices((series, periods, horizons)).reshape(3, -1)
    level, outcome = rng.lognormal(4, 0.7, series)[item], item * periods + period
    y = level * rng.lognormal(0, 0.4, series * periods)[outcome]
    p = level * rng.lognormal(0, 0.03, len(y))
    return y.round() if whole else y, p, item, period, period - horizon - 1, outcome


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("naming", ["groups", "origin as time", "time", "time and issued"])
def test_repeats_of_an_outcome_stay_on_one_side(whole, naming):
    y, p, item, period, origin, outcome = panel(whole=whole)
    clocks = {"groups": {}, "origin as time": {"time": origin}, "time": {"time": period}}
    splits = validation(y, p, groups=item, **clocks.get(naming, {"time": period, "issued": origin})).splits()
    assert len(splits) >= 4
    for train, test in splits:
        assert not np.isin(outcome[test], outcome[train]).any()


def test_repeats_are_found_with_no_column_named():
    y, p, *_, outcome = panel()
    assert len(set(zip(validation(y, p).outcomes, outcome, strict=True))) == outcome.max() + 1


@pytest.mark.parametrize("rate", [0.3, 3, 30])
@pytest.mark.parametrize("constant", [False, True])
def test_counts_that_tie_by_chance_are_not_repeats(rate, constant):
    rng = np.random.default_rng(0)
    item = np.arange(200).repeat(24)
    level = rate * rng.lognormal(0, 0.5, 200)[item]
    y, p = rng.poisson(level), level * (1 if constant else rng.lognormal(0, 0.03, len(item)))
    for columns in ({}, {"groups": item}, {"time": np.tile(np.arange(24), 200)}):
        assert validation(y, p, **columns).repeats.mean() < 1.05


def test_a_forecast_is_tested_only_with_actuals_known_when_it_was_made():
    y, p, item, period, origin, _ = panel()
    for train, test in validation(y, p, groups=item, time=period, issued=origin).splits():
        assert period[train].max() == origin[test].min()


def test_a_forecast_issued_in_its_own_period_does_not_know_that_period():
    y, p, _, period, *_ = panel(horizons=1)
    for train, test in validation(y, p, time=period, issued=period).splits():
        assert period[train].max() < period[test].min()


def test_folds_do_not_depend_on_order_or_unit():
    y, p, *_ = panel(horizons=2, whole=True)
    tests = [y[test] for _, test in validation(y, p).splits()]
    turned = [y[::-1][test] for _, test in validation(8 * y[::-1], 8 * p[::-1]).splits()]
    assert list(map(sorted, tests)) == list(map(sorted, turned))


@pytest.mark.parametrize("count", [5, 30, 500])
def test_independent_rows_get_students_interval(count):
    y = np.random.default_rng(0).normal(size=count)
    (error,) = validation(y, y).uncertainty().measure(y).error
    assert 1.96 * error == pytest.approx(stats.t.ppf(0.975, count - 1) * stats.sem(y), rel=0.01)


def test_copies_add_no_evidence():
    y = np.random.default_rng(0).normal(size=200)
    once, copied = (validation(x, x).uncertainty().measure(x).error for x in (y, y.repeat(5)))
    assert copied == pytest.approx(once)


def test_a_shock_that_a_period_shares_counts_once():
    rng = np.random.default_rng(0)
    period = np.arange(12).repeat(200)
    y = np.tile([1.0, -1.0], 6)[period] * rng.uniform(1, 2, 12)[period] + rng.normal(size=2400)
    (error,) = validation(y, y, time=period).uncertainty().measure(y).error
    assert 1.96 * error == pytest.approx(
        stats.t.ppf(0.975, 11) * stats.sem(y.reshape(12, -1).mean(1)), rel=0.01
    )


def test_one_heavy_row_is_no_evidence():
    y = np.random.default_rng(0).normal(size=500)
    falls = np.append(5, y[1:])
    uncertainty = validation(y, y, sample_weight=np.append(1e6, np.ones(499))).uncertainty()
    assert not uncertainty.gain(falls + 10, np.full(500, 10.0)).is_clear


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": [1, 2], "issued": [2, 3]}, "swapped"),
        ({"time": ["2026-01", "2026-02"], "issued": [1, 2]}, "of one kind"),
        ({"time": [1, 2], "issued": [0, None]}, "issued is missing"),
    ],
)
def test_bad_clocks_are_explained(columns, message):
    with pytest.raises(bp.BestpointError, match=message):
        validation([1, 2], [1, 2], **columns)


def test_periods_that_err_together_widen_the_error():
    y = np.sin(np.arange(30) / 3)
    in_order, shuffled = (
        validation(y, y, time=time).uncertainty().measure(y).error[0]
        for time in (np.arange(30), np.arange(30) * 11 % 30)
    )
    assert in_order > 2 * shuffled


def test_three_periods_that_all_fell_do_not_make_a_gain_certain():
    periods = np.repeat(np.arange(3), 200)
    falls = np.array([0.1, 0.2, 3.0])[periods]
    gain = Uncertainty(None, np.arange(600), periods, [], None, 1).gain_of(falls, 10.0)
    assert gain.error >= np.std([0.1, 0.2, 3.0], ddof=1) / np.sqrt(3)
