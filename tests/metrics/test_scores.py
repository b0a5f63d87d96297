"""Scores against published definitions and peers, and on inputs that trip other libraries."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import special
from sklearn import metrics as sk

import bestpoint as bp
from tests.strategies import every_metric, lognormal

Y, P = np.array([10.0, 20, 30, 100]), np.array([12.0, 18, 50, 80])
BASE = {"mape": 7 / 24, "mae": 11, "mse": 202, "pinball(0.9)": 5.5}
PEERS = {
    "rmse": sk.root_mean_squared_error,
    "mape": sk.mean_absolute_percentage_error,
    "rmsle": sk.root_mean_squared_log_error,
    "poisson": sk.mean_poisson_deviance,
    "gamma": sk.mean_gamma_deviance,
    "tweedie(1)": sk.mean_poisson_deviance,
    "tweedie(power=1.5)": lambda *a, **k: sk.mean_tweedie_deviance(*a, power=1.5, **k),
    "tweedie(3)": lambda *a, **k: sk.mean_tweedie_deviance(*a, power=3, **k),
    "pinball(0.2)": lambda *a, **k: sk.mean_pinball_loss(*a, alpha=0.2, **k),
    "newsvendor(3, 1)": lambda *a, **k: 4 * sk.mean_pinball_loss(*a, alpha=0.75, **k),
    "mre": lambda y, p, **k: sk.mean_absolute_percentage_error(p, y, **k),
    "rmsse(4)": lambda *a, **k: sk.root_mean_squared_error(*a, **k) / 4,
    "abs_log_error": lambda y, p, **k: sk.mean_absolute_error(np.log(y), np.log(p), **k),
    "squared_log_ratio": lambda y, p, **k: sk.mean_squared_error(np.log(y), np.log(p), **k),
    "huber(2)": lambda y, p, sample_weight: np.average(special.huber(2, y - p), weights=sample_weight),
    "logcosh": lambda y, p, sample_weight: np.average(np.log(np.cosh(y - p)), weights=sample_weight),
    "within(2)": lambda y, p, sample_weight: np.average(abs(y - p) > 2, weights=sample_weight),
    "power_weighted(1)": lambda y, p, sample_weight: np.average(y * (y - p) ** 2, weights=sample_weight),
}


@pytest.mark.parametrize("spec", PEERS)
def test_equals_its_peer(spec):
    y, p = lognormal(500_000 if spec == "mape" else 300)
    w = np.random.default_rng(1).uniform(size=len(y))
    assert bp.score(y, p, spec, sample_weight=w) == pytest.approx(PEERS[spec](y, p, sample_weight=w))


@pytest.mark.parametrize(
    "kind",
    [
        list,
        pd.Series,
        pl.Series,
        pa.array,
        lambda x: pa.chunked_array([x[:1], x[1:]]),
        lambda x: pd.Series(x, dtype="Int64"),
        lambda x: [Decimal(int(item)) for item in x],
        lambda x: x[:, None],
        lambda x: pl.DataFrame({"x": x}),
        *(lambda x, dtype=dtype: x.astype(dtype) for dtype in ("int8", "uint8", "uint32", "float16")),
    ],
)
def test_any_container_gives_the_same_score(kind):
    for spec, expected in BASE.items():
        assert bp.score(kind(Y), kind(P), spec) == pytest.approx(expected)
        assert bp.score(Y, kind(P), spec) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-20, 1e-300, 1e300])
def test_any_unit(unit):
    assert bp.score(Y * unit, P * unit, "mape") == pytest.approx(BASE["mape"])
    assert bp.score(Y * unit, P * unit, "wape") == pytest.approx(44 / 160)
    assert bp.score(Y * unit, P * unit, "rmse") / unit == pytest.approx(202**0.5)
    assert bp.score(Y, P, "mse", sample_weight=np.full(4, unit * 1e7)) == pytest.approx(202)


def test_float32_does_not_overflow():
    y, p = ((values * 1e20).astype("float32") for values in (Y, P))
    assert bp.score(y, p, "rmse") == pytest.approx(202**0.5 * 1e20)


@pytest.mark.parametrize("first_prediction", [0, 3])
def test_zero_actuals_are_refused_or_counted(first_prediction):
    y, p = [0, 10, 20], [first_prediction, 12, 15]
    with pytest.raises(ValueError, match=r'y_true is zero in 1 row, first at position 0.*zeros="skip"'):
        bp.score(y, p, "mape")
    score = bp.score(y, p, "mape", zeros="skip")
    assert (score, score.rows, score.skipped) == (pytest.approx(0.225), 2, {"zero actual": 1})
    assert bp.score(y, p, "mae", zeros="skip").rows == 3


@pytest.mark.parametrize(
    "gappy",
    [
        [11, None, 33],
        [11, np.nan, 33],
        [11, pd.NA, 33],
        np.ma.array([11, 999, 33], mask=[0, 1, 0]),
        pd.Series([11, None, 33], dtype="Int64"),
        pl.Series([11, None, 33]),
        pa.array([11, None, 33]),
    ],
)
def test_missing_values_are_refused_or_counted(gappy):
    with pytest.raises(ValueError, match="y_pred is missing in 1 row, first at position 1"):
        bp.score([10, 20, 30], gappy, "mae")
    assert bp.score([10, 20, 30], gappy, "mae", missing="skip") == 2
    assert bp.score([10, 20, 30], gappy, "wape", missing="skip") == pytest.approx(0.1)


@every_metric
def test_infinity_is_refused_even_where_the_loss_is_bounded(metric):
    for infinity in (np.inf, -np.inf):
        with pytest.raises(ValueError, match="y_pred is infinite"):
            bp.score(Y, [12, infinity, 50, 80], metric, missing="skip")
        with pytest.raises(ValueError, match="y_true is infinite"):
            bp.score([12, infinity, 50, 80], P, metric)


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        (pd.Series(Y, index=[2, 0, 1, 3]), pd.Series(P), {}, "different indexes"),
        (pd.Series(Y, index=[3, 4, 5, 6]), pd.Series(P), {}, "different indexes"),
        (pd.Series(Y), pd.DataFrame({"p": P}, index=[3, 2, 1, 0]), {}, "different indexes"),
        (Y, P, {"sample_weight": [1, -1, 1, 1]}, "sample_weight is negative"),
        (Y, P, {"sample_weight": [0, 0, 0, 0]}, "Every row was skipped"),
        ([], [], {}, "empty"),
        (Y, P[:3], {}, "4 rows but y_pred has 3"),
        (Y, 5, {}, "one column"),
        (Y, np.ones((4, 2)), {}, "one column"),
        (["1", "2"], [1, 2], {}, "not a number"),
        ([1j], [1], {}, "real numbers"),
        ("y", "p", {}, "data="),
        ("y", "pred", {"data": pl.DataFrame({"y": Y, "pred_": P})}, "Did you mean 'pred_'"),
        (Y, P, {"zeros": "drop"}, '"raise" or "skip"'),
        (Y * 1e300, P, {}, "too large"),
    ],
)
def test_refusals_name_the_cause(y, p, options, message):
    with pytest.raises(bp.BestpointError, match=message):
        bp.score(y, p, "mse", **options)


@pytest.mark.parametrize(
    ("spec", "y", "p", "message"),
    [
        ("mre", [1, 2], [1, 0], "y_pred is zero"),
        ("poisson", [1, -2], [1, 1], "y_true is negative"),
        ("rmsle", [1, 2], [1, -1], "y_pred is -1 or less"),
        ("wape", [0, 0], [1, 1], "every actual is zero"),
    ],
)
def test_values_outside_the_domain_are_refused(spec, y, p, message):
    with pytest.raises(ValueError, match=message):
        bp.score(y, p, spec)


def test_a_zero_weight_row_meets_no_check():
    assert bp.score([0, np.nan, 10], [1, 1, 12], "mape", sample_weight=[0, 0, 1]) == pytest.approx(0.2)


def test_smape_counts_zero_for_zero_as_perfect_and_prints_its_scale():
    assert bp.score([0, 10, 0], [0, 30, 5], "smape") == pytest.approx(1.0)
    assert "2 * abs(y - c) / (abs(y) + abs(c))" in repr(bp.metric("smape"))
