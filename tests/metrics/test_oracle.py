"""Reference cases that were minimised in exact arithmetic."""

import json

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.metrics import Sample


@pytest.fixture(scope="module")
def cases(shared):
    found = json.loads((shared / "cases/oracle.json").read_text())["samples"]
    for case in found:
        params = ", ".join(f"{key}={value}" for key, value in case["params"].items())
        case["metric"] = bp.metric(f"{case['metric']}({params})")
        y, w = np.array(case["values"]), np.array(case["weights"] or np.ones(len(case["values"])))
        case["y"], case["w"] = y[w > 0], w[w > 0] / w.max()
    return found


def test_every_optimum_and_its_score(cases):
    for case in cases:
        metric, y, w = case["metric"], case["y"], case["w"]
        best = metric.optimum(y, w if case["weights"] else None)
        assert best == pytest.approx(case["optimum"], rel=1e-9, abs=1e-15 * abs(y).min()), case
        score = bp.score(y, np.full(len(y), best), metric, sample_weight=w)
        assert score == pytest.approx(case["min_loss"], rel=1e-9, abs=1e-30), case


def test_every_optimum_as_one_run_among_others(cases):
    for case in cases:
        y, w = case["y"], case["w"]
        runs = Sample(np.r_[y[:1], y, y[::-1]], np.r_[1, w, w[::-1]], np.cumsum([0, 1, len(y), len(y)]))
        assert case["metric"].solve(runs)[1:] == pytest.approx([case["optimum"]] * 2, rel=1e-9, abs=1e-300), (
            case
        )


def test_the_general_search_reaches_every_minimum(cases):
    for case in cases:
        known, y, w = case["metric"], case["y"], case["w"]
        own = bp.Metric("own", known.loss.formula, actuals=known.actuals, predictions=known.predictions)
        score = bp.score(y, np.full(len(y), own.optimum(y, w)), known, sample_weight=w)
        assert score <= case["min_loss"] * (1 + 1e-7) + 1e-25 or "touch" in case["note"], case


def test_published_m3_scores(shared):
    m3 = pl.read_parquet(shared / "data/forecasts/m3.parquet")
    m3 = m3.with_columns(share=1 / pl.len().over("method", "series"))
    published = pl.read_csv(shared / "data/forecasts/m3_published_scores.csv").drop_nulls("smape_hyndman")
    assert len(published) == 7
    for row in published.iter_rows(named=True):
        rows = m3.filter(method=row["method"])
        for name in ("mape", "smape"):
            score = bp.score("y", "forecast", name, sample_weight="share", data=rows)
            assert 100 * score == pytest.approx(row[f"{name}_hyndman"], abs=0.0051)
        y, p = (rows[name] / rows["mase_scale"] for name in ("y", "forecast"))
        assert bp.score(y, p, "mase(1)", sample_weight=rows["share"]) == pytest.approx(
            row["mase_hyndman"], abs=0.0051
        )
