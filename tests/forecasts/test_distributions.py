import functools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import bestpoint as bp
from bestpoint.metrics.catalog import EXAMPLES

needs_discrete_new_style = pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="needs SciPy 1.16")
new_style = functools.cache(stats.make_distribution)


def reference_cases(shared):
    for case in json.loads((shared / "cases/oracle.json").read_text())["distributions"]:
        params = ", ".join(f"{key}={value}" for key, value in case["params"].items())
        yield f"{case['metric']}({params})", getattr(stats, case["distribution"]), case


def assert_reference(forecast, spec, case):
    if case["optimum"] is None:
        with pytest.raises(ValueError, match="has no optimum"):
            bp.optimum(forecast, spec)
    else:
        assert bp.optimum(forecast, spec) == pytest.approx(case["optimum"], rel=1e-6), case
        assert bp.expected_loss(forecast, spec) == pytest.approx(case["min_loss"], rel=1e-6), case


def test_reference_distributions(shared):
    for spec, family, case in reference_cases(shared):
        assert_reference(family(**case["dist_params"]), spec, case)


@needs_discrete_new_style
def test_reference_distributions_without_closed_forms(shared):
    for spec, family, case in reference_cases(shared):
        shapes = dict(case["dist_params"])
        loc, scale = shapes.pop("loc", 0), shapes.pop("scale", 1)
        forecast = new_style(family)(**shapes)
        assert_reference(forecast if (loc, scale) == (0, 1) else forecast * scale + loc, spec, case)


def asymmetric(y, c):
    """Runs on arrays only, so that bestpoint cannot look inside it."""
    error = np.asarray(y) - c
    return np.where(error > 0, 3 * error, error**2)


def brute_force(density, metric, low, high):
    """The best of a grid, refined by Brent's method, on a fine sum over the density."""
    y = np.linspace(low, high, 200_001)[1::2]
    masses = density(y) / density(y).sum()

    def risk(c):
        return metric.loss(y, c) @ masses

    grid = np.linspace(low, high, 41)
    best = grid[1 + np.argmin([risk(c) for c in grid[1:-1]])]
    return risk, optimize.minimize_scalar(risk, bounds=best + np.diff(grid)[0] * np.array([-1, 1])).fun


@pytest.mark.parametrize("spec", [*EXAMPLES.values(), asymmetric, "abs(y - c) > 0.7"])
def test_every_metric_on_a_mixture(spec):
    parts = [stats.truncate(stats.Normal(mu=mu, sigma=sigma), 1, 12) for mu, sigma in [(3, 0.4), (7, 1)]]
    mixture, metric = stats.Mixture(parts, weights=[0.35, 0.65]), bp.metric(spec)
    risk, least = brute_force(mixture.pdf, metric, 1, 12)
    assert risk(bp.optimum(mixture, metric)) <= least * (1 + 2e-4)


@pytest.mark.parametrize("spec", ["mape", "rmspe", "smape", "huber(1)", "within_pct(0.1)", asymmetric])
@pytest.mark.parametrize(
    "build",
    [
        lambda a, b: stats.gamma(a, scale=b),
        lambda a, b: stats.gamma(a, b),
        lambda a, b: stats.beta(a, b=b),
        lambda a, b: stats.poisson(a * b, loc=1),
        lambda a, b: stats.exp(stats.Normal(mu=b, sigma=1 / a)),
        lambda a, b: stats.truncate(stats.exp(stats.Normal(mu=b, sigma=1)) + a, ub=10 * a),
        lambda a, b: stats.Uniform(a=b, b=a + b) * a,
        pytest.param(lambda a, b: stats.Binomial(n=10 * b, p=1 / a), marks=needs_discrete_new_style),
    ],
)
def test_array_parameters_give_what_each_gives_alone(build, spec):
    a, b = np.array([[3.0], [5.0]]), np.array([2.0, 3.0])
    together = build(a, b)
    alone = [[build(first, second) for second in b] for first in a[:, 0]]
    found = bp.optimum(together, spec, zeros="skip")
    assert found.shape == (2, 2)
    for row, column in [(0, 1), (1, 0)]:
        loss = bp.expected_loss(alone[row][column], spec, found[row, column], zeros="skip")
        assert loss == pytest.approx(bp.expected_loss(alone[row][column], spec, zeros="skip"), rel=1e-6)


@pytest.mark.parametrize("spec", [*EXAMPLES.values(), asymmetric])
def test_counts_against_their_table(spec):
    forecast, counts = stats.nbinom(4, 0.45), np.arange(600)
    expected = bp.optimum(counts, spec, sample_weight=forecast.pmf(counts), zeros="skip")
    assert bp.optimum(forecast, spec, zeros="skip") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("spec", ["squared_log_ratio", "beta_median(0.5)", "power_weighted(-0.5)", "qerror"])
@pytest.mark.parametrize("family", [stats.lognorm, stats.gamma, stats.weibull_min, stats.fisk, stats.pareto])
def test_closed_forms_agree_with_the_numeric_route(family, spec):
    shape = {family.shapes: 0.6 if family is stats.lognorm else 3.5}
    numeric = bp.optimum(new_style(family)(**shape) * 7, spec)
    assert bp.optimum(family(**shape, scale=7), spec) == pytest.approx(numeric, rel=1e-6)


@pytest.mark.parametrize(
    ("forecast", "spec", "reason"),
    [
        (stats.norm(100, 1), "mape", "density at zero"),
        (stats.Normal(mu=100, sigma=1), "mape", "density at zero"),
        (stats.norm(100, 1), "abs(y - c) / abs(y)", "density at zero"),
        (stats.norm(100, 1), "msle", "reaches down to -inf"),
        (stats.expon(), "mape", "near zero"),
        (stats.expon(), "abs(y - c) / y", "near zero"),
        (stats.truncnorm(-10 / 3, np.inf, loc=10, scale=3), "mape", "near zero"),
        (stats.poisson(300), "mape", 'zeros="skip"'),
        (stats.poisson(0), "mre", "Every value is zero"),
        (stats.cauchy(), "mse", "in a tail"),
        (stats.invweibull(0.6), "mse", "in a tail"),
        (stats.t(4), "abs(y - c) ** 4.5", "in a tail"),
        (stats.zipf(1.9), "mse", "in a tail"),
        (stats.geom(0.1), "linex(-0.5)", "in a tail"),
        (stats.lognorm(0.05), "linex(-0.5)", "in a tail"),
        (stats.gamma([2, -1]), "mae", "invalid parameter in 1 row, first at position 1"),
        (stats.gamma, "mae", "its parameters"),
        (stats.multivariate_normal([0, 0]), "mae", "not a univariate"),
    ],
)
def test_refusals_say_why(forecast, spec, reason):
    with pytest.raises(bp.BestpointError, match=reason):
        bp.optimum(forecast, spec)


def test_an_infinite_loss_can_have_an_optimum():
    assert bp.optimum(stats.pareto(1.5), "mse") == pytest.approx(3)
    assert bp.expected_loss(stats.pareto(1.5), "mse") == np.inf
    assert bp.optimum(stats.cauchy(0), "huber(0.5)") == pytest.approx(0, abs=1e-8)
    assert bp.optimum(stats.zipf(3.5), "msre") == pytest.approx(special.zeta(1.5) / special.zeta(2.5))


@pytest.mark.parametrize("forecast", [stats.norm(3, 6), stats.poisson(3), bp.Quantiles([-9, 15], [0.1, 0.9])])
def test_a_loss_that_lies_wholly_in_the_far_tail_is_nil(forecast):
    for reach in (150, 190, 200):
        assert bp.expected_loss(forecast, f"within({reach})", 3) < 1e-50


def test_poles_steps_and_tables():
    assert bp.optimum(stats.beta(0.2, 0.2, loc=5), "huber(0.6)") == pytest.approx(5.5)
    steps = stats.rv_histogram(([3, 0, 1], [1.0, 2, 3, 4]))
    assert bp.optimum(steps, "msre") == pytest.approx((3 * 7 / 3 + 37 / 3) / (3 * 1.5 + 3.5))
    assert bp.optimum(stats.rv_discrete(values=([0.5, 2.5], [0.4, 0.6])), "mape") == 0.5
    assert bp.optimum(stats.randint(0, 10), "mae") == 4.5
    assert bp.optimum(stats.poisson_binom([0.5, 0.5, 1]), "msre") == pytest.approx(4.5 / 2)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
@pytest.mark.parametrize("spec", ["rmspe", "maape", "expectile(0.8)"])
def test_the_unit_does_not_matter(spec, unit):
    expected = unit * bp.optimum(stats.invgamma(4), spec)
    assert bp.optimum(stats.invgamma(4, scale=unit), spec) == pytest.approx(expected, rel=1e-6, abs=0)


def test_whole_numbers():
    forecast = stats.gamma(3, scale=1.5)
    risks = [integrate.quad(lambda y, c=c: abs(1 - c / y) * forecast.pdf(y), 0, 60)[0] for c in range(9)]
    assert bp.optimum(forecast, "mape", integer=True) == np.argmin(risks)


def test_forecasts_without_an_answer_among_others():
    with pytest.raises(ValueError, match="for 2 forecasts, first at position 1"):
        bp.optimum(stats.gamma([3, 1, 0.5]), "mape")
    with pytest.warns(bp.BestpointWarning):
        found = bp.optimum(stats.poisson([0, np.nan, 0.1]), "mape", zeros="skip", missing="skip")
    assert np.array_equal(found, [0, np.nan, 1], equal_nan=True)


@pytest.mark.parametrize("unit", [1e-300, 1e200])
def test_the_expected_loss_follows_the_unit(unit):
    assert bp.expected_loss(stats.logistic(0, unit), "rmse") / unit == pytest.approx(np.pi / np.sqrt(3))


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")
@pytest.mark.parametrize("shapes", [(1, 0.5), (50, 10)])
def test_a_distribution_whose_quantiles_scipy_cannot_find(shapes):
    law = stats.norminvgauss(*shapes)
    assert bp.expected_loss(law, "rmse") == pytest.approx(law.std())
    below = np.linspace(-30, bp.optimum(law, "mae"), 100_000)
    assert np.trapezoid(law.pdf(below), below) == pytest.approx(0.5, abs=1e-5)


def test_parameters_that_could_pair_in_two_ways_are_refused():
    law = stats.lognorm(pd.Series([0.3, 0.4]), scale=pd.Series([1, 2], index=[1, 0]))
    with pytest.raises(bp.BestpointError, match="different indexes"):
        bp.optimum(law, "mape")


def test_a_bounded_loss_is_finite_under_a_heavy_discrete_tail():
    law, counts = stats.zipf(1.5), np.arange(1, 10**6)
    expected = law.pmf(counts) @ (2 * abs(counts - 2) / (counts + 2)) + 2 * law.sf(counts[-1])
    assert bp.expected_loss(law, "smape", at=2) == pytest.approx(expected, rel=1e-5)
