"""The metric catalog and data that suits every metric in it."""

import numpy as np
import pytest
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.metrics.catalog import EXAMPLES

SPECS = list(EXAMPLES.values())
OWN = [
    bp.Metric("traced", lambda y, c: np.where(c > y, 2, 1) * np.abs(y - c) ** 1.5),
    bp.Metric("opaque", lambda y, c: np.hypot(1, y - c) - 1),
]
every_metric = pytest.mark.parametrize(
    "metric", [*map(bp.metric, SPECS), *OWN], ids=lambda metric: metric.name
)
built_in_metrics = pytest.mark.parametrize(
    "metric", list(map(bp.metric, SPECS)), ids=lambda metric: metric.name
)

# Tenths give plenty of ties.
amounts = st.integers(1, 200).map(lambda tenths: tenths / 10)


def rows(most=12, least=1):
    """Actuals, predictions and whole-number weights."""
    triples = st.lists(st.tuples(amounts, amounts, st.integers(1, 4)), min_size=least, max_size=most)
    return triples.map(
        lambda found: tuple(np.array(column, dtype=float) for column in zip(*found, strict=True))
    )


def lognormal(count, sigma=0.5, seed=0):
    """Actuals, and the predictions of a model that knows their median."""
    rng = np.random.default_rng(seed)
    median = rng.lognormal(2, 0.6, count)
    return median * rng.lognormal(0, sigma, count), median


@np.errstate(over="ignore")
def total(metric, y, c, w=1.0):
    """The total loss, for each row of `c` if it has several."""
    return np.sum(metric.loss(y, c) * w, axis=-1)
