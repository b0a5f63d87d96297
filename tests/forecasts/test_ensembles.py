import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bestpoint as bp
from bestpoint.forecasts import fit_lognormal
from bestpoint.metrics.catalog import EXAMPLES

CONTAINERS = [list, np.array, pd.Series, lambda x: pl.Series(x, dtype=pl.Float64), pa.array]


def draws(*shape):
    return np.random.default_rng(0).lognormal(1, 0.7, shape)


def mape_optima(values, weights=1, axis=-1):
    return np.quantile(values, 0.5, weights=weights / values, axis=axis, method="inverted_cdf")


@pytest.mark.parametrize("container", CONTAINERS)
def test_reference_samples(shared, container):
    for case in json.loads((shared / "cases/oracle.json").read_text())["samples"]:
        spec = f"{case['metric']}({', '.join(f'{key}={value}' for key, value in case['params'].items())})"
        values, weights = container(case["values"]), case["weights"] and container(case["weights"])
        best = bp.optimum(values, spec, sample_weight=weights)
        assert type(best) is float
        assert best == pytest.approx(case["optimum"], rel=1e-9, abs=1e-15 * min(map(abs, case["values"]))), (
            case
        )
        loss = bp.expected_loss(values, spec, sample_weight=weights)
        assert loss == pytest.approx(case["min_loss"], rel=1e-9, abs=1e-30), case


@pytest.mark.parametrize("container", CONTAINERS)
def test_weights_act_as_repeats(container):
    assert bp.optimum(container([2, 5, 11, 30]), "mae", sample_weight=container([1, 1, 1, 3])) == 20.5
    assert bp.optimum(container([3, 4, 9]), "mae", sample_weight=container([1, 0, 1])) == 6
    with pytest.raises(ValueError, match="zero weight"):
        bp.optimum(container([3, 4, 9]), "mae", sample_weight=container([0, 0, 0]))


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_any_axis_with_member_weights(axis):
    values = draws(41, 52, 63)
    weights = np.arange(1.0, values.shape[axis] + 1)
    full = np.moveaxis(np.moveaxis(np.ones(values.shape), axis, -1) * weights, -1, axis)
    assert np.array_equal(bp.optimum(values, "mape", axis=axis), mape_optima(values, axis=axis))
    for given in (weights, full):
        found = bp.optimum(values, "mape", axis=axis, sample_weight=given)
        assert np.array_equal(found, mape_optima(values, full, axis))


@pytest.mark.parametrize("spec", [*EXAMPLES.values(), lambda y, c: np.abs(np.asarray(y) - c) ** 1.5])
def test_whole_numbers_and_gaps_against_brute_force(spec):
    metric, values = bp.metric(spec), draws(6, 9) * 2
    values[::2, :3] = np.nan
    found = bp.optimum(values, metric, axis=1, missing="skip", integer=True)
    for row, point in zip(values, found, strict=True):
        row = row[~np.isnan(row)]
        totals = metric.loss(row[:, None], np.arange(1.0, 60)).sum(axis=0)
        assert point == round(point)
        assert metric.loss(row, point).sum() <= totals.min() * (1 + 1e-9)


def test_a_refusal_counts_the_forecasts_of_every_batch():
    values = draws(3000, 50)
    values[[7, 2900], :2] = 0
    with pytest.raises(ValueError, match=r'is zero in 2 rows, first at position 7.*zeros="skip"'):
        bp.optimum(values, "mape", axis=1)
    assert bp.optimum(values, "mape", axis=1, zeros="skip")[7] == mape_optima(values[7, 2:])


def test_forecasts_with_nothing_left_are_announced():
    values = np.array([[np.nan, np.nan], [0, 0], [0, 4]])
    with pytest.warns(bp.BestpointWarning) as caught:
        found = bp.optimum(values, "mape", axis=1, zeros="skip", missing="skip")
    assert np.array_equal(found, [np.nan, 0, 4], equal_nan=True)
    assert len(caught) == 2
    with pytest.raises(ValueError, match="no optimum for 1 forecast, first at position 0"):
        bp.optimum(values[1:], "mre", axis=1)
    with pytest.warns(bp.BestpointWarning, match="Every value is zero in 1 forecast"):
        assert bp.optimum(values[1:], "mre", axis=1, zeros="skip", integer=True).tolist() == [1, 4]


def test_a_useless_optimum_is_announced():
    with pytest.warns(bp.BestpointWarning, match="RMSE"):
        assert bp.optimum([0, 0, 0, 5], "wape") == 0


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "empty"),
        (3.0, {}, "several values"),
        ([1, np.nan], {}, "missing"),
        ([1, np.inf], {}, "infinite"),
        ([1, 2], {"axis": 1}, "not an axis"),
        ([1, 2], {"sample_weight": [1, -1]}, "negative"),
        ([1, 2], {"sample_weight": [1]}, "2 rows"),
        ([[1, 2, 3]], {"sample_weight": [1, 2], "axis": 1}, "shape"),
        (pd.Series([1, 2]), {"sample_weight": pd.Series([1, 2], index=[1, 0])}, "indexes"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.optimum(values, "mae", **options)


def test_expected_loss_broadcasts():
    values, points = draws(4, 30), np.array([[1.0], [2.0], [3.0]])
    expected = abs(1 - points[..., None] / values).mean(axis=-1)
    assert bp.expected_loss(values, "mape", points, axis=1) == pytest.approx(expected)
    with pytest.raises(ValueError, match="at is zero"):
        bp.expected_loss(values, "mre", 0, axis=1)


def test_float32_members_are_not_copied_whole():
    values = draws(50, 200, 400).astype(np.float32)
    bp.optimum(values[:, :2], "mape", axis=0)
    tracemalloc.start()
    found = bp.optimum(values, "mape", axis=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes
    assert np.array_equal(found[0], mape_optima(values[:, 0].astype(float), axis=0))


def test_a_fitted_lognormal_steadies_small_ensembles():
    members = draws(4000, 10)
    fitted, logs = fit_lognormal(members, axis=1), np.log(members)
    assert bp.optimum(fitted, "mape") == pytest.approx(np.exp(logs.mean(axis=1) - logs.var(axis=1)))
    outcomes = np.random.default_rng(1).lognormal(1, 0.7, (1000, 1))
    plain, steady = bp.optimum(members, "mape", axis=1), bp.optimum(fitted, "mape")
    assert abs(1 - steady / outcomes).mean() < abs(1 - plain / outcomes).mean()
    assert bp.optimum(fit_lognormal([3, 3]), "mape") == pytest.approx(3)


def test_a_sample_needs_no_scipy():
    code = "import sys, bestpoint; bestpoint.optimum([1, 2], 'mape'); assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("spec", ["mape", "rmsle"])
def test_one_long_float32_sample_is_not_widened_whole(spec):
    values = draws(2_000_000).astype(np.float32)
    wide = values.astype(float)
    expected = bp.optimum(wide, spec)
    tracemalloc.start()
    found = bp.optimum(values, spec)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * values.nbytes
    assert found == expected
    score = bp.score(wide, np.full(len(wide), expected), spec)
    assert bp.expected_loss(values, spec) == pytest.approx(score, rel=1e-12)


@pytest.mark.parametrize("unit", [1e-300, 1e200])
def test_the_expected_loss_follows_the_unit(unit):
    assert bp.expected_loss(np.array([1, 7]) * unit, "rmse") / unit == pytest.approx(3)
    assert bp.expected_loss(np.array([-2, 2]) * unit, "rmse") / unit == pytest.approx(2)
