import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr, ndtri

import bestpoint as bp
from bestpoint.metrics.catalog import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::bestpoint.errors.BestpointWarning")
DECILES = np.arange(1, 10) / 10
FINE = (np.arange(40_000) + 0.5) / 40_000
TWO_PEAKS = stats.Mixture(
    [stats.exp(stats.Normal(mu=mu, sigma=0.25)) for mu in (0, np.log(4))], weights=[0.35, 0.65]
)


def drawn(quantiles, interpolation="probit-log"):
    """The interpolated law, written out plainly, at evenly spread levels."""
    values, levels = np.sort(quantiles), DECILES
    if interpolation == "linear":
        return np.interp(FINE, levels, values)
    zeros = 0 if values[0] < 0 else np.sum(values == 0)
    atom = levels[zeros - 1 : zeros + 1].mean() if zeros else 0
    knots, z = ndtri((levels[zeros:] - atom) / (1 - atom)), ndtri((FINE[atom < FINE] - atom) / (1 - atom))
    heights = values if values[0] < 0 else np.log(values[zeros:])
    slopes = np.diff(heights) / np.diff(knots)
    first, last = np.minimum(slopes[[0, -1]], np.inf if values[0] < 0 else max(1, np.median(slopes)))
    line = (
        np.interp(z, knots, heights)
        + first * np.minimum(z - knots[0], 0)
        + last * np.maximum(z - knots[-1], 0)
    )
    return line if values[0] < 0 else np.append(np.zeros(len(FINE) - len(z)), np.exp(line))


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("interpolation", ["probit-log", "linear"])
@pytest.mark.parametrize("spec", [*EXAMPLES.values(), lambda y, c: np.abs(np.asarray(y) - c) ** 1.5])
def test_every_metric_against_the_law_written_out(spec, interpolation, integer):
    rows = [[2, 3, 3, 5, 4, 6, 8, 11, 13], [20, 26, 29, 33, 36, 39, 44, 50, 60]]
    metric = bp.metric(spec)
    if interpolation == "probit-log" or metric.actuals.holds_zero:
        rows.append([0, 0, 1, 1.4, 2, 3, 4, 5, 7])
    if metric.actuals == "real":
        rows.append([-3, -1.5, 0, 1, 2, 3, 4, 6, 9])
    forecast = bp.Quantiles(rows, DECILES, interpolation=interpolation)
    options = {"zeros": "skip", "integer": integer}
    points = bp.optimum(forecast, metric, **options)
    for row, point, loss in zip(rows, points, bp.expected_loss(forecast, metric, **options), strict=True):
        law = drawn(row, interpolation)
        law = np.floor(law + 0.5) if integer and min(row) >= 0 else law
        assert not integer or point == round(point)
        actual = bp.expected_loss(law, metric, point, zeros="skip")
        assert actual <= bp.expected_loss(law[::7], metric, **options) * 1.01
        assert loss == pytest.approx(actual, rel=0.01)


@pytest.mark.parametrize("truth", [stats.gamma(3), stats.weibull_min(3), TWO_PEAKS])
def test_deciles_lose_under_half_a_percent_of_mape(truth):
    quantile = getattr(truth, "ppf", None) or truth.icdf
    y = np.geomspace(1e-4, 60, 100_000)
    masses = truth.pdf(y) * y
    best = np.quantile(y, 0.5, weights=masses / y, method="inverted_cdf")
    point = bp.optimum(bp.Quantiles(quantile(DECILES), DECILES), "mape")
    assert abs(1 - point / y) @ masses < 1.005 * (abs(1 - best / y) @ masses)


@pytest.mark.parametrize("sigma", [0.1, 1, 2.5])
@pytest.mark.parametrize(
    ("spec", "beta"), [("mape", -1), ("rmspe", -1.5), ("mse", 0.5), ("mre", 1), ("smape", 0)]
)
def test_exact_for_a_lognormal(spec, beta, sigma):
    forecast = bp.Quantiles(stats.lognorm(sigma, scale=1e-20).ppf(DECILES), DECILES)
    assert bp.optimum(forecast, spec) == pytest.approx(1e-20 * np.exp(beta * sigma**2), rel=1e-7, abs=0)


def test_exact_for_a_normal_with_negative_quantiles():
    forecast = bp.Quantiles(stats.norm(1, 2).ppf(DECILES), DECILES)
    assert bp.optimum(forecast, "linex(0.5)") == pytest.approx(1 - 0.5 * 4 / 2, abs=1e-7)
    assert ndtr((bp.optimum(forecast, "pinball(0.99)") - 1) / 2) == pytest.approx(0.99)
    with pytest.raises(ValueError, match="negative quantile"):
        bp.optimum(forecast, "mape", zeros="skip")
    floored = bp.Quantiles(forecast.values, DECILES, nonnegative=True)
    assert bp.optimum(floored, "pinball(0.1)") == 0


@pytest.mark.parametrize("spec", ["smape", "maape"])
def test_the_lowest_of_several_valleys(spec):
    rng = np.random.default_rng(0)
    rows = np.exp(rng.gamma(0.25, 1.2, (60, 9)).cumsum(axis=1).round(1))
    rows[::4, :3] = 0
    for row, point in zip(rows, bp.optimum(bp.Quantiles(rows, DECILES), spec), strict=True):
        law = drawn(row)[10::20]
        risks = bp.metric(spec).loss(law[:, None], np.append(point, law[::10])).mean(axis=0)
        assert risks[0] <= risks.min() * 1.001


def test_crossing_quantiles():
    levels, crossing = [0.1, 0.3, 0.5, 0.7, 0.9], [1, 4, 3, 6, 20]
    assert bp.optimum(bp.Quantiles(crossing, levels), "mae") == 4
    mean = bp.optimum(bp.Quantiles(crossing, levels), "mse")
    assert mean == bp.optimum(bp.Quantiles(sorted(crossing), levels), "mse") > 4.8
    assert bp.optimum(bp.Quantiles(crossing, levels, interpolation="linear"), "mse") == pytest.approx(6.8)


def test_the_tail_is_capped_and_its_use_announced():
    with pytest.warns(bp.BestpointWarning, match="outside the given quantiles, below the lowest"):
        assert bp.optimum(bp.Quantiles([0.3, *range(2, 10)], DECILES), "mape") == pytest.approx(
            0.23, abs=0.005
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spec", EXAMPLES.values())
def test_equal_quantiles_are_a_certainty(spec):
    assert bp.optimum(bp.Quantiles([7] * 9, DECILES), spec) == pytest.approx(bp.optimum([7], spec), rel=1e-9)


def test_a_steep_piece_does_not_overflow():
    row = [1e-12, 1e-12, 1e-12, 1e-12, 5, 6, 7, 8, 9]
    assert bp.optimum(bp.Quantiles(row, DECILES), "mape") == pytest.approx(1e-12, abs=0)
    assert bp.optimum(bp.Quantiles(row, DECILES), "msre") == pytest.approx(
        bp.optimum(drawn(row), "msre"), 1e-3
    )


@settings(max_examples=150)
@given(
    row=st.lists(
        st.sampled_from([0, 1e-25, 1e-9, 0.02, 0.4, 0.5, 1, 2, 3, 32.5, 40, 1e3, 1e7]), min_size=9, max_size=9
    ),
    spec=st.sampled_from(
        ["mape", "rmspe", "mse", "mre", "mae", "smape", "rmsle", "qerror", "huber", "within_pct"]
    ),
    interpolation=st.sampled_from(["probit-log", "linear"]),
)
def test_any_counts_have_a_whole_optimum(row, spec, interpolation):
    forecast = bp.Quantiles(row, DECILES, interpolation=interpolation)
    point = bp.optimum(forecast, spec, zeros="skip", integer=True)
    assert point == round(point) >= 0


@pytest.mark.parametrize("top", [1e-25, 3])
def test_counts_that_are_nearly_always_zero(top):
    forecast = bp.Quantiles([0] * 8 + [top], DECILES, interpolation="linear")
    assert bp.optimum(forecast, "mae", integer=True) == 0


@pytest.mark.parametrize("spec", ["mape", "rmspe", "mre", "rmse"])
def test_ties_anywhere_against_the_law_written_out(spec):
    rows = np.sort(1 + np.random.default_rng(0).poisson(3, (25, 9)))
    expected = [bp.optimum(drawn(row), spec) for row in rows]
    assert bp.optimum(bp.Quantiles(rows, DECILES), spec) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("level", 0.5 + np.array([-1e-16, 0, 2e-16]))
def test_counts_that_tie_between_zero_and_one(level):
    forecast = bp.Quantiles([0, 0, 0, 0, 0.5, 0.5, 0.5, 0.5, 40], DECILES, interpolation="linear")
    assert bp.optimum(forecast, f"pinball({level})", integer=True) == 0


def test_counts_that_leave_next_to_nothing_above_the_atoms():
    tops = np.linspace(3.1, 3.5, 200)
    rows = np.column_stack([np.tile([1, 1, 1, 2, 2, 2, 3, 3], (200, 1)), tops])
    assert set(bp.optimum(bp.Quantiles(rows, DECILES), "smape", integer=True)) == {2}


def test_zeros():
    forecast = bp.Quantiles([range(1, 10), range(9), [0] * 8 + [3], [0] * 9], DECILES)
    with pytest.raises(ValueError, match=r'is zero in 3 rows, first at position 1.*zeros="skip"'):
        bp.optimum(forecast, "mape")
    assert bp.optimum(forecast, "mape", zeros="skip")[2:].tolist() == [3, 0]
    assert bp.optimum(forecast, "mape", zeros="skip", integer=True)[2:].tolist() == [3, 1]
    assert bp.optimum(forecast, "mse")[2:] == pytest.approx([3 * 0.15, 0])


def test_missing_quantiles_and_levels_in_any_order():
    forecast = bp.Quantiles([[9, 1, 4], [9, np.nan, 4], [np.nan] * 3], [0.9, 0.1, 0.5])
    with pytest.raises(ValueError, match="missing in 2 rows"):
        bp.optimum(forecast, "mape")
    alone = [bp.Quantiles([1, 4, 9], [0.1, 0.5, 0.9]), bp.Quantiles([4, 9], [0.5, 0.9])]
    expected = [*(bp.optimum(one, "mape") for one in alone), np.nan]
    assert bp.optimum(forecast, "mape", missing="skip") == pytest.approx(expected, nan_ok=True)


def test_many_batches_keep_their_order():
    sigma = np.linspace(0.1, 0.9, 30_000).reshape(3, -1)
    values = np.exp(sigma[..., None] * ndtri(DECILES))
    assert np.allclose(bp.optimum(bp.Quantiles(values, DECILES), "mape"), np.exp(-(sigma**2)))


@pytest.mark.parametrize(
    ("values", "levels", "message"),
    [
        ([1, 2], [10, 90], "between 0 and 1"),
        ([1, 2], [0, 1], "linear"),
        ([1, 2], [0.5, 0.5], "all different"),
        ([1], [0.5], "two or more"),
        ([[1, 2, 3]] * 2, [0.1, 0.9], "one column for each level"),
        ([1, np.inf], [0.1, 0.9], "infinite"),
        (np.empty((0, 2)), [0.1, 0.9], "empty"),
    ],
)
def test_refusals(values, levels, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.optimum(bp.Quantiles(values, levels), "mae")


def test_smape_of_a_very_wide_forecast_keeps_its_digits():
    forecast = bp.Quantiles([1, 46, 137_000], [0.25, 0.5, 0.9])
    slope = np.diff(np.log(forecast.values)) / np.diff(ndtri(forecast.levels))
    z = ndtri(FINE)
    logs = np.log(46) + np.where(z < 0, slope[0], slope[1]) * z
    logs += (slope.mean() - slope[1]) * np.maximum(z - ndtri(0.9), 0)  # the steeper tail is capped
    grid = np.linspace(2, 5, 301)
    best = grid[np.tanh(abs(logs[5::10, None] - grid) / 2).mean(axis=0).argmin()]
    assert np.log(bp.optimum(forecast, "smape")) == pytest.approx(best, abs=0.03)
