"""Each functional against brute force."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings

import bestpoint as bp
from bestpoint.formula import Program
from bestpoint.metrics import Sample
from tests.strategies import SPECS, built_in_metrics, every_metric, lognormal, rows, total

GRID = np.arange(1, 2501) / 100


def at_most(value, bound):
    return value <= bound + 1e-9 * abs(bound) + 1e-12


@every_metric
@given(rows())
def test_no_point_beats_the_optimum(metric, data):
    y, _, w = data
    assert at_most(total(metric, y, metric.optimum(y, w), w), total(metric, y, GRID[:, None], w).min())


@built_in_metrics
@given(rows())
def test_weights_equal_repeats_and_order_does_not_matter(metric, data):
    y, _, w = data
    assert metric.optimum(y, w) == pytest.approx(metric.optimum(y.repeat(w.astype(int))[::-1]), rel=1e-9)


WITH_UNITS = {"msle", "rmsle", "huber", "logcosh", "linex", "within"}


@pytest.mark.parametrize("spec", [spec for spec in SPECS if spec.partition("(")[0] not in WITH_UNITS])
@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_units_do_not_matter_where_the_loss_has_none(spec, unit):
    metric, (y, p) = bp.metric(spec), lognormal(41)
    assert metric.loss(3 * y, 3 * p) == pytest.approx(3**metric.loss.degree * metric.loss(y, p))
    assert metric.optimum(y * unit) / unit == pytest.approx(metric.optimum(y), rel=1e-9)


@every_metric
@given(rows())
@settings(max_examples=12)
def test_no_factor_or_offset_beats_the_fitted_one(metric, data):
    y, p, w = data
    sample = Sample.whole(y, w, p)
    factors = np.geomspace(1e-3, 300, 3000)[:, None]
    assert at_most(total(metric, y, metric.scale(sample) * p, w), np.nanmin(total(metric, y, factors * p, w)))
    offsets = (GRID - p.min())[:, None]
    assert at_most(total(metric, y, metric.shift(sample) + p, w), total(metric, y, offsets + p, w).min())


@every_metric
@given(rows(most=5))
@settings(max_examples=12)
def test_no_monotone_fit_beats_isotonic(metric, data):
    y, p, w = data
    p = p // 5  # ties
    fit = bp.isotonic(y, p, metric, sample_weight=w)
    order = np.argsort(p)
    assert (np.diff(fit[order]) >= 0).all()
    assert (np.diff(fit[order])[np.diff(p[order]) == 0] == 0).all()
    distinct, runs = np.unique(p, return_inverse=True)
    values = np.unique([*y, *fit, *(fit * 1.01), *(fit * 0.99)])
    rivals = np.array(list(combinations_with_replacement(values, len(distinct))))[:, runs]
    assert at_most(total(metric, y, fit, w), total(metric, y, rivals, w).min())


@built_in_metrics
def test_many_runs_at_once_equal_each_alone(metric):
    y, _ = lognormal(3000)
    codes = np.random.default_rng(1).integers(12, size=len(y)) ** 3 // 300
    expected = [metric.optimum(y[codes == code]) for code in np.unique(codes)]
    assert metric.solve(Sample.grouped(codes, y)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("swap", [[0, 0], [2000, 2001], [2998, 2999]])
def test_runs_that_are_nearly_in_order_are_sorted(swap):
    y, starts = np.arange(3000.0), np.array([0, 1000, 2000, 3000])
    y[swap] = y[swap[::-1]]
    assert Sample(y, None, starts).sorted().y.tolist() == list(range(3000))


LONG = 140_000
SHAPES = {
    "sorted": lambda rng: np.sort(rng.lognormal(size=LONG)),
    "tied": lambda rng: rng.integers(1, 4, LONG).astype(float),
    "heavy": lambda rng: rng.lognormal(0, 5, LONG),
    "signed": lambda rng: rng.standard_cauchy(LONG),
    "one tiny": lambda rng: np.append(rng.lognormal(size=LONG - 1), 1e-9),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("spec", "tau", "beta"), [("mape", 0.5, -1), ("pinball(0.999)", 0.999, 0)])
def test_long_quantiles_equal_numpy(shape, spec, tau, beta):
    rng = np.random.default_rng(0)
    y, w = SHAPES[shape](rng), rng.pareto(1.2, LONG)
    expected = np.quantile(y, tau, weights=w * abs(y) ** beta, method="inverted_cdf")
    assert bp.metric(spec).optimum(y, w) == expected


def test_a_tie_survives_a_million_weights_of_a_tenth():
    y = np.random.default_rng(0).permutation(1_000_000).astype(float)
    assert bp.metric("mae").optimum(y, np.full(len(y), 0.1)) == np.median(y)


@built_in_metrics
def test_a_long_sample_has_no_better_point_nearby(metric):
    y, _ = lognormal(LONG)
    best = metric.optimum(y)
    nearby = best * (1 + np.array([-0.2, -1e-2, -1e-4, 1e-4, 1e-2, 0.2]))
    assert at_most(total(metric, y, best), total(metric, y, nearby[:, None]).min())


@pytest.mark.parametrize("spec", ["smape", "maape"])
def test_branch_and_bound_equals_trying_every_value(spec):
    rng = np.random.default_rng(3)
    y = np.exp(rng.choice([0, 4, 8], 1500) + rng.normal(size=1500)) * rng.choice(
        [-1, 0, 1, 1, 1, 1, 1, 1], 1500
    )
    metric = bp.metric(spec)
    assert metric.optimum(y) == y[total(metric, y, y[:, None]).argmin()]


@built_in_metrics
def test_identification_and_slope_follow_the_loss(metric):
    y, c = lognormal(50)
    numeric = (metric.loss(y, c * (1 + 1e-7)) - metric.loss(y, c * (1 - 1e-7))) / (2e-7 * c)
    assert metric.loss.slope(y=y, c=c) == pytest.approx(numeric, rel=1e-4, abs=1e-7)
    assert (Program(metric.functional.identification(metric.loss))(y=y, c=c) * numeric >= 0).all()


@pytest.mark.parametrize("spec", ["mre", "msre"])
def test_all_zero_actuals_have_no_relative_optimum(spec):
    with pytest.raises(ValueError, match="Every actual is zero"):
        bp.metric(spec).optimum(np.zeros(3))
