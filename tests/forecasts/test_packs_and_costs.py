import warnings

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import ndtri

import bestpoint as bp
from bestpoint.forecasts import Ensemble
from tests.strategies import every_metric

pytestmark = pytest.mark.filterwarnings("ignore::bestpoint.errors.BestpointWarning")
DECILES = np.arange(1, 10) / 10
FINE = (np.arange(4000) + 0.5) / 4000
PACKS = np.array([6, 4, 2.5, 12])
MEDIANS = np.array([9.2, 13.9, 6.1, 17.0])


def forecasts():
    """Four forecasts of each kind, with outcomes and weights that spell out their laws."""
    members = np.random.default_rng(0).lognormal(0, 0.6, (4, 15)) * MEDIANS[:, None]
    law = MEDIANS[:, None] * np.exp(0.2 * ndtri(FINE))
    counts = np.tile(np.arange(1.0, 80), (4, 1))
    yield Ensemble(members), members, np.ones(members.shape), 1e-9
    quantiles = bp.Quantiles(MEDIANS[:, None] * np.exp(0.2 * ndtri(DECILES)), DECILES)
    yield quantiles, law, np.ones(law.shape), 3e-3
    yield stats.lognorm(0.2, scale=MEDIANS), law, np.ones(law.shape), 3e-3
    yield stats.poisson(MEDIANS, loc=1), counts, stats.poisson.pmf(counts - 1, MEDIANS[:, None]), 1e-9


def risks(metric, y, weights, points):
    losses = metric.loss(y[:, None], np.atleast_1d(points))
    return np.nan_to_num(weights @ losses / weights.sum(), nan=np.inf)


@every_metric
def test_the_best_multiple_against_brute_force(metric):
    for forecast, outcomes, weights, tolerance in forecasts():
        found = bp.optimum(forecast, metric, multiple_of=PACKS)
        assert not (found % PACKS).any()
        for y, w, pack, point in zip(outcomes, weights, PACKS, found, strict=True):
            assert risks(metric, y, w, point) <= risks(metric, y, w, pack * np.arange(25)).min() * (
                1 + tolerance
            )


def test_the_best_multiple_is_not_the_nearest():
    assert bp.optimum([7], "newsvendor(9, 1)", multiple_of=6) == 12
    assert bp.expected_loss([7], "newsvendor(9, 1)", multiple_of=6) == 5
    assert bp.optimum([1], "mre", multiple_of=6) == 6
    assert bp.optimum([0.31], "mae", multiple_of=0.1) == 0.3
    assert bp.optimum([-7], "mae", multiple_of=6) == -6
    assert bp.optimum(stats.cauchy(2.9), "mae", integer=True) == 3


def test_counts_that_are_all_zero_get_a_pack_where_zero_is_no_prediction():
    members = [[0, 0], [5, 7]]
    assert bp.optimum(members, "mre", axis=1, zeros="skip", integer=True, multiple_of=6).tolist() == [6, 6]


@pytest.mark.parametrize("packs", [None, PACKS])
@pytest.mark.parametrize(
    ("spec", "values"),
    [
        ("newsvendor(u={}, o=2)", [0.5, 2, 7, 30]),
        ("pinball({})", [0.1, 0.35, 0.9, 0.97]),
        ("mase({})", [1, 2, 3, 4]),
        ("rmsse({})", [1, 2, 3, 4]),
        ("huber({})", [0.1, 1, 3, 20]),
        ("expectile({})", [0.1, 0.5, 0.6, 0.9]),
        ("within({})", [0.4, 1, 2, 5]),
        ("within_pct({})", [0.05, 0.1, 0.3, 0.6]),
        ("beta_median({})", [-1, -0.5, 0.5, 1]),
        ("{} * max(y - c, 0) ** 2 + max(c - y, 0)", [0.1, 1, 2, 5]),
    ],
)
def test_a_parameter_for_each_forecast(spec, values, packs):
    for forecast, outcomes, weights, tolerance in forecasts():
        options = {"multiple_of": packs, "data": {"k": values}}
        points = bp.optimum(forecast, spec.format("k"), **options)
        scores = bp.expected_loss(forecast, spec.format("k"), **options)
        for row, (y, w) in enumerate(zip(outcomes, weights, strict=True)):
            metric = bp.metric(spec.format(values[row]))
            grid = np.linspace(1, 40, 200) if packs is None else packs[row] * np.arange(25)
            risk = risks(metric, y, w, points[row])[0]
            assert risk <= risks(metric, y, w, grid).min() * (1 + tolerance) + tolerance / 10
            assert scores[row] == pytest.approx(metric.finish(risk), rel=5 * tolerance, abs=tolerance / 5)


def test_costs_stay_with_their_forecasts_across_batches_zeros_and_gaps():
    rng = np.random.default_rng(0)
    levels, scale = rng.uniform(0.3, 0.7, 9000), rng.uniform(1, 9, 9000)
    values = scale[:, None] * np.linspace(0.1, 0.9, 17)
    values[::3, :2], values[::5, -1] = 0, np.nan
    linear = bp.Quantiles(values, np.linspace(0.1, 0.9, 17), interpolation="linear")
    found = bp.optimum(linear, "pinball(level)", data={"level": levels}, missing="skip")
    assert found == pytest.approx(scale * levels)


def test_long_form():
    rows = pl.DataFrame(
        {"id": list("baba"), "y": [7.0, 7, 8, 8], "margin": [9, 1, 9, 1], "pack": [6, 5, 6, 5]}
    )
    for data in (rows, rows.lazy()):
        found = bp.optimum_by("y", "newsvendor(u=margin, o=2)", "id", multiple_of="pack", data=data)
        assert found.rows() == [("a", 5), ("b", 12)]
    assert bp.optimum_by(rows["y"], "mae", rows["id"], multiple_of=rows["pack"])["optimum"].to_list() == [
        5,
        6,
    ]
    assert bp.optimum_by("y", "mae", "id", multiple_of=4, data=rows)["optimum"].to_list() == [8, 8]
    with pytest.raises(ValueError, match="y differs within one forecast in 2 rows, first at position 2"):
        bp.optimum_by("pack", "mase(scale='y')", "id", data=rows)


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("mae", {"multiple_of": 0}, "multiple_of=0 is not a positive number"),
        ("mae", {"multiple_of": [6, np.nan]}, "not a positive number in 1 row, first at position 1"),
        ("mae", {"multiple_of": 2.5, "integer": True}, "not a whole number"),
        ("mae", {"multiple_of": [1, 2, 3]}, "one for each forecast"),
        ("mae", {"multiple_of": "pack"}, "data="),
        ("mase(k)", {}, "data="),
        ("mase(k)", {"data": {"k": [1, 0]}}, "k is not positive in 1 row"),
        ("mase(k)", {"data": {"k": [None, 1]}}, "k is missing in 1 row"),
        ("k * abs(y - c)", {"data": {"k": [1, -1]}}, "k is negative"),
    ],
)
def test_refusals(spec, options, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.optimum([[1, 2], [3, 4]], spec, axis=1, **options)


def test_a_share_from_a_column_is_not_taken_for_a_margin():
    point = bp.optimum(stats.norm([10], 4), "within_pct(k)", data={"k": [0.3]})[0]
    grid = np.linspace(5, 15, 2001)
    hits = stats.norm.cdf(grid / 0.7, 10, 4) - stats.norm.cdf(grid / 1.3, 10, 4)
    assert point == pytest.approx(grid[hits.argmax()], abs=0.01)


def test_a_pack_beyond_the_quantiles_is_no_extrapolation():
    with warnings.catch_warnings(action="error"):
        assert bp.optimum(bp.Quantiles([7, 8, 9], [0.1, 0.5, 0.9]), "mae", multiple_of=12) == 12
