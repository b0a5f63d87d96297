"""Metrics whose parameters are columns, against the same metric with numbers, one row at a time."""

import pickle
from itertools import combinations_with_replacement

import numpy as np
import pytest

import bestpoint as bp
from bestpoint.errors import InputError, MetricError, RowError
from bestpoint.formula import Program
from bestpoint.formula.text import spell
from bestpoint.metrics import Sample, read_columns
from tests.strategies import SPECS, lognormal

WITH_PARAMETERS = [metric for metric in map(bp.metric, SPECS) if metric.params]
each_family = pytest.mark.parametrize("example", WITH_PARAMETERS, ids=lambda metric: metric.name)


def from_columns(example, count, seed=0):
    """The metric with a column for each parameter, its data, and each row's metric with plain numbers."""
    rng = np.random.default_rng(seed)
    y, p = lognormal(count, seed=seed)
    data = {key.title(): value * rng.uniform(0.3, 1.1, count) for key, value in example.params.items()}
    each = [
        bp.metric(f"{example.name}({', '.join(str(column[row]) for column in data.values())})")
        for row in range(count)
    ]
    metric = bp.metric(f"{example.name}({', '.join(data)})")
    return metric, data | {"y": y, "p": p, "w": rng.uniform(1, 3, count)}, each


def total(each, data, c):
    c = np.broadcast_to(c, (*np.shape(c)[:-1], len(each)))
    return sum(data["w"][row] * one.loss(data["y"][row], c[..., row]) for row, one in enumerate(each))


@each_family
def test_the_score_is_the_mean_of_each_rows_own_metric(example):
    metric, data, each = from_columns(example, 12)
    mean = total(each, data, data["p"]) / data["w"].sum()
    expected = np.sqrt(mean) if example.root else mean
    assert bp.score("y", "p", metric, sample_weight="w", data=data) == pytest.approx(expected)
    assert bp.metric(metric.spec) == metric == pickle.loads(pickle.dumps(metric))


@each_family
@pytest.mark.parametrize("seed", range(3))
def test_nothing_beats_the_optimum_the_factor_or_the_offset(example, seed):
    metric, data, each = from_columns(example, 9, seed)
    p = data["p"]
    sample = Sample.whole(data["y"], data["w"], p, read_columns(metric, data))
    grid = np.geomspace(0.05, 60, 4000)[:, None]
    for found, rivals in [
        (metric.solve(sample), grid),
        (metric.scale(sample) * p, grid * p),
        (metric.shift(sample) + p, grid - p.min() + p),
    ]:
        assert total(each, data, found) <= total(each, data, rivals).min() + 1e-9


@each_family
def test_no_monotone_fit_beats_isotonic(example):
    metric, data, each = from_columns(example, 5, seed=4)
    data["p"] = runs = np.array([0, 1, 1, 2, 3])
    fit = bp.isotonic("y", "p", metric, sample_weight="w", data=data)
    values = np.unique([*data["y"], *fit, *(fit * 1.01), *(fit * 0.99)])
    rivals = np.array(list(combinations_with_replacement(values, 4)))[:, runs]
    assert (np.diff(fit) >= 0).all()
    assert total(each, data, fit) <= total(each, data, rivals).min() + 1e-9


@pytest.mark.parametrize("spec", ["newsvendor(u, o)", "mase(u)", "huber(u)", "within(u)"])
def test_many_runs_at_once_equal_each_alone(spec):
    metric, (y, u), o = bp.metric(spec), lognormal(600), lognormal(600, seed=1)[0]
    columns, codes = read_columns(metric, {"u": u, "o": o}), np.arange(600) ** 2 % 7
    expected = [
        metric.optimum(y[codes == code], None, {name: part[codes == code] for name, part in columns.items()})
        for code in np.unique(codes)
    ]
    assert metric.solve(Sample.grouped(codes, y, columns=columns)) == pytest.approx(expected)


def test_a_long_sample_with_costs_is_a_weighted_quantile():
    (y, u), o = lognormal(40_000), lognormal(40_000, seed=1)[0]
    expected = np.quantile(y, u.sum() / (u + o).sum(), weights=u + o, method="inverted_cdf")
    own = bp.metric("where(y > c, u * (y - c), o * (c - y))")
    assert own.optimum(y, None, read_columns(own, {"u": u, "o": o})) == expected


@pytest.mark.parametrize(
    "formula", ["abs(y - c) + u * abs(y - c - y)", "max(y - c, u * (c - y)) + y", "(c - u)^2 + y"]
)
def test_only_a_loss_of_the_error_alone_has_unit_costs(formula):
    assert bp.metric(formula).loss.unit_costs is None


def test_a_column_is_not_mistaken_for_the_actual():
    assert not bp.metric("abs(c - u) + y").loss.sees_only_error


def test_the_domain_does_not_hang_on_one_guess_at_the_columns():
    assert bp.metric("(price - cost) * max(y - c, 0) + cost * max(c - y, 0)").domains == ("real", "real")


def test_a_negative_factor_has_no_optimum():
    with pytest.raises(ValueError, match="factor u is negative"):
        bp.metric("u * abs(y - c)").optimum(np.ones(2), None, {"number:u": np.array([2.0, -1])})


def test_a_cost_of_zero_in_a_users_formula_is_solved_too():
    own = bp.metric("u * max(y - c, 0) + max(c - y, 0)")
    assert own.optimum(np.array([1.0, 2, 3]), None, {"number:u": np.array([0, 0, 5.0])}) == pytest.approx(3)


@pytest.mark.parametrize(
    ("spec", "plain", "weight"),
    [
        ("mase(s)", "abs(y - c)", 1 / 4),
        ("rmsse(s)", "(y - c)^2", 1 / 16),
        ("2 * s * abs((y - c) / y) / (s + 1)", "abs((y - c) / y)", 8 / 5),
        ("mape", "abs((y - c) / y)", 1),
    ],
)
def test_columns_that_only_multiply_the_loss_are_weights(spec, plain, weight):
    metric, factor = bp.metric(spec).as_weighted()
    assert spell(metric.loss.formula) == plain
    assert Program(factor)(**{"number:s": np.array(4.0)}) == pytest.approx(weight)


@pytest.mark.parametrize("spec", ["newsvendor(s, 1)", "huber(s)", "power_weighted(s)", "abs(y - c * s)"])
def test_other_columns_are_not(spec):
    assert bp.metric(spec).as_weighted() is None


def test_which_metrics_reward_the_mean():
    rewarding = {spec.partition("(")[0] for spec in SPECS if bp.metric(spec).rewards_mean}
    assert rewarding == {"mse", "rmse", "rmsse", "poisson", "qlike", "gamma", "tweedie"}
    for spec in ["rmsse(s)", "tweedie(s)", "expectile(0.5)", "price * (y - c)^2"]:
        assert bp.metric(spec).rewards_mean
    for spec in ["huber(1e6)", "expectile(s)", "(y - c - 1)^2", "(abs(y) - c)^2"]:
        assert not bp.metric(spec).rewards_mean


@pytest.mark.parametrize("name", ["Margin", "unit cost", "a^b", "it's", 'a"\\', "c", "yield", "ＡＢ", "売価"])
def test_any_name_survives_the_spec_and_the_formula(name):
    data = {"y": [5.0], "pred": [3.0], name: [4.0]}
    for metric in map(bp.metric, [f"Newsvendor(U={name!r}, o=0.2)", f"{name!r} * abs(y - c)"]):
        assert metric.columns == (name,)
        assert bp.metric(metric.spec) == metric
        assert bp.score("y", "pred", spell(metric.loss.formula), data=data) == 8


@pytest.mark.parametrize("size", [np.abs, np.fabs], ids=["traced", "opaque"])
def test_a_functions_further_arguments_are_columns(size):
    data = {"y": [5, 1], "p": [3, 2], "price": [4, 2]}
    assert bp.score("y", "p", lambda y, c, price, k=1: k * price * size(y - c), data=data) == 5


DATA = {"y": [1, 2, 3], "p": [2, 4, 9], "margin": [2, np.nan, 0], "w": [1, 1, 0]}


def test_a_gap_in_a_column_is_a_missing_value():
    score = bp.score("y", "p", "mase(margin)", data=DATA, missing="skip", sample_weight="w")
    assert (score, score.rows, score.skipped) == (0.5, 1, {"zero weight": 1, "missing": 1})


@pytest.mark.parametrize(
    ("spec", "options", "error", "message"),
    [
        ("mase(margin)", {}, RowError, "margin is missing in 1 row, first at position 1"),
        (
            "mase(margin)",
            {"missing": "skip"},
            RowError,
            "margin is not positive in 1 row, first at position 2",
        ),
        ("pinball(margin)", {"missing": "skip"}, RowError, "not between 0 and 1 in 2 rows"),
        ("mase(Margn)", {}, InputError, "no column 'Margn'. Did you mean 'margin'"),
        ("abs(y - c) * margn", {}, InputError, "no column 'margn'"),
        ("mase(unit cost)", {}, MetricError, "in quotes"),
        ("mase(margin + 1)", {}, MetricError, "a column's name"),
    ],
)
def test_faults_are_named(spec, options, error, message):
    with pytest.raises(error, match=message):
        bp.score("y", "p", spec, data=DATA, **options)


def test_rows_skipped_for_either_cause_stay_out():
    data = {"y": [np.nan, 2, 3], "p": [1, 4, 9], "margin": [1, np.nan, 3]}
    score = bp.score("y", "p", "mase(margin)", data=data, missing="skip")
    assert (score, score.rows, score.skipped) == (2, 1, {"missing": 2})


def test_a_call_without_the_column_says_so():
    with pytest.raises(InputError, match=r"reads the column 'margin'.*data="):
        bp.score([1], [2], "mase(margin)")
    with pytest.raises(InputError, match="reads the column 'margin'"):
        bp.metric("newsvendor(margin, 1)").optimum(np.ones(3))
