"""Metrics whose parameters name columns, against the plain metrics that they equal."""

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from benchmarks.diagnosis import lognormal

Y, P = lognormal(400)
SCALE = np.random.default_rng(1).uniform(1, 9, 400)
DATA = pl.DataFrame({"y": Y, "p": 1.3 * P, "q": P, "scale": SCALE, "three": 3.0, "item": np.arange(400) % 4})
TWINS = [
    ("mase(scale=scale)", "mae", 1 / SCALE, np.mean(1 / SCALE)),
    ("rmsse(scale=scale)", "rmse", SCALE**-2, np.mean(SCALE**-2) ** 0.5),
    ("newsvendor(u=three, o=1)", "newsvendor(u=3, o=1)", None, 1),
    ("huber(three)", "huber(3)", None, 1),
]


@pytest.mark.parametrize(("metric", "plain", "weights", "factor"), TWINS)
def test_a_column_metric_is_diagnosed_as_its_plain_twin(metric, plain, weights, factor):
    found = bp.diagnose("y", "p", metric, groups="item", data=DATA.lazy())
    expected = bp.diagnose(Y, 1.3 * P, plain, groups=DATA["item"], sample_weight=weights)
    for part in ("score", "miscalibration", "uncertainty"):
        assert getattr(found, part) == pytest.approx(factor * getattr(expected, part), rel=1e-6)
    tables = found.bias_by_group, expected.bias_by_group
    np.testing.assert_allclose(tables[0]["bias"], tables[1]["bias"], rtol=1e-6)
    # Unequal weights leave fewer degrees of freedom, so the twin's interval may be a little wider.
    np.testing.assert_allclose(*(table["bias_high"] - table["bias_low"] for table in tables), rtol=0.15)
    assert found.worst_rows["row"].equals(expected.worst_rows["row"])
    curves = [report.murphy([20, 50, 80])["loss"] for report in (found, expected)]
    np.testing.assert_allclose(curves[0], factor ** (1 + found.metric.root) * curves[1], rtol=1e-4)
    assert found.metric.label in str(found)


def test_models_are_compared_under_a_column_metric():
    found = bp.compare("y", ["p", "q"], "mase(scale)", data=DATA)
    assert found.scores["score"].to_list() == pytest.approx(
        [np.mean(abs(Y - c) / SCALE) for c in (P, 1.3 * P)]
    )
    assert str(found).startswith("q has the lowest MASE(scale)")
