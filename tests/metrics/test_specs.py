"""Names, specs, and metrics of the user's own."""

import pickle
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.errors import MetricError
from bestpoint.formula.text import spell
from bestpoint.metrics.specs import describe
from tests.strategies import SPECS, built_in_metrics, lognormal


@built_in_metrics
def test_a_metric_survives_its_spec_its_formula_and_pickle(metric):
    y, p = lognormal(20)
    assert bp.metric(metric.spec.upper()) == metric
    assert pickle.loads(pickle.dumps(metric)) == metric
    assert bp.metric(spell(metric.loss.formula)).loss(y, p) == pytest.approx(metric.loss(y, p))


@pytest.mark.parametrize("row", describe(), ids=lambda row: row["name"])
def test_the_printed_formula_is_the_metric(row):
    (y, p), metric = lognormal(50), bp.metric(row["name"])
    data = {"y": y, "p": p} | {key: np.full(50, value) for key, value in metric.params.items()}
    loss = re.match(r"(?:sqrt\()?mean\((.*?)\)(?: / mean.*)?" + r"\)" * metric.root + "$", row["formula"])[1]
    assert bp.score("y", "p", loss, data=data) == pytest.approx(metric.loss(y, p).mean())


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("pinball(0.9)", "mean(max(0.9 * (y - c), -0.1 * (y - c)))"),
        ("poisson", "mean(2 * (where(y > 0, y * log(y / c), 0) - (y - c)))"),
        ("(y < c) < (y > 2)", "mean((y < c) < (y > 2))"),
    ],
)
def test_formulas_print_as_they_are_written(spec, text):
    assert bp.metric(spec).formula == text


def test_spellings():
    assert bp.metric(" Pinball( tau = 0.9 ) ") == bp.metric("pinball(.9)") != bp.metric("pinball(0.8)")
    assert bp.metric("abs. log error") == bp.metric("abs_log_error")
    assert bp.metric("power-weighted(beta=-2)").params == {"beta": -2}


@pytest.mark.parametrize(
    "loss",
    [
        "abs(y - c) / y",
        lambda y, c: np.abs(y - c) / y,
        lambda y, c: np.array([abs(a - b) / a for a, b in zip(y, c, strict=True)]),
    ],
    ids=["formula", "traced", "opaque"],
)
def test_a_users_own_mape_does_all_that_the_built_in_one_does(loss):
    y, p = lognormal(101)
    own = bp.Metric("own", loss)
    assert bp.score(y, p, own) == pytest.approx(bp.score(y, p, "mape"))
    assert bp.optimum(y, own) == pytest.approx(bp.optimum(y, "mape"))
    assert bp.score(y, bp.isotonic(y, p, own), own) == pytest.approx(
        bp.score(y, bp.isotonic(y, p, "mape"), own)
    )
    mine, theirs = (bp.calibrate(y, p, metric, method="scale").predict(p) for metric in (own, "mape"))
    assert mine == pytest.approx(theirs)
    assert bp.score([0, 10], [1, 12], own, zeros="skip") == pytest.approx(0.2)


def test_the_search_stays_where_the_loss_means_something():
    assert bp.optimum([1, 2, 3, 10], "abs(y - c) / c") == pytest.approx(10)


def test_the_search_keeps_the_tie_rule():
    assert bp.optimum([1, 2, 5, 9], "abs(y - c)") == 3.5


def test_log_loss_rewards_the_share_of_ones():
    assert bp.optimum([0, 1, 1, 1], "-y * log(c) - (1 - y) * log(1 - c)") == pytest.approx(0.75)


def test_the_search_reaches_beyond_the_data():
    assert bp.optimum([1, 2, 3], "(y - c - 100)^2") == pytest.approx(-98)


def test_a_loss_with_no_minimum_is_refused():
    with pytest.raises(ValueError, match="no minimum"):
        bp.optimum([1, 2, 3], bp.Metric("bias", "y - c", actuals="real", predictions="real"))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mapee", "Did you mean 'mape'"),
        ("pinball(1.5)", "between 0 and 1"),
        ("pinball(q=0.5)", "unexpected keyword"),
        ("mase", "scale"),
        ("beta_median(0)", "must be nonzero"),
        ("huber(1e999)", "finite"),
        ("abs(y - z)", "'z' can only name a column"),
        ("y * 2", "both"),
        ("y.real - c", "not arithmetic"),
        ("open(y, c)", "not a known operation"),
        ("y-c" + "+c" * 998, "Cannot read"),
        ("y-c" + "+c" * 5000, "2,000 characters"),
        (lambda y, c: np.mean(abs(y - c)), "one value for each row"),
        (lambda y, c: abs(y - c) / np.mean(y), "that row alone"),
        (lambda y, c: y - c if y > c else 0, "np.where"),
        (3, "not a int"),
    ],
)
def test_bad_metrics_are_explained(spec, message):
    with pytest.raises(MetricError, match=message):
        bp.metric(spec)


PIECES = [
    *"yc()+-*/^,=<>.&~ 01\0é",
    "abs(",
    "max(",
    "where(",
    "log(",
    "1e308",
    "tau=",
    *(s.partition("(")[0] for s in SPECS),
]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=20))
@settings(max_examples=1500)
def test_any_text_works_or_is_refused(text):
    with suppress(bp.BestpointError):
        assert np.isfinite(bp.score([1.0, 2.0], [1.5, 3.0], text))
