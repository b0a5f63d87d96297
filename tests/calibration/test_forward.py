"""What is tested is what is served, on generated panels of every shape."""

import warnings
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bestpoint as bp
from tests.strategies import SPECS

LEVELS = [0.1, 0.9]


class Job(NamedTuple):
    """A panel, in which `known` is the last time whose actuals were known at a row's issue."""

    frame: pl.DataFrame
    models: list[str]
    metric: str
    options: dict

    def fit(self, frame):
        return bp.calibrate("y", self.models, self.metric, data=frame, **self.options)


def make_job(seed, metric, series, periods, horizons, models, features, bias, clock, kind):
    rng = np.random.default_rng(seed)
    item, period, ahead = np.indices((series, periods, max(horizons, 1))).reshape(3, -1)
    level, x = rng.lognormal(1.5, 0.5, series)[item], rng.normal(size=(series, periods))[item, period]
    errors = rng.normal(0, 0.2, (series, periods)) + bias * rng.normal(1, 1, (series, 1))
    y = level * np.exp(errors[item, period] + bias * x * features)
    y = {"amounts": y, "counts": np.ceil(y), "signed": y - 4}[kind]
    known = period - ahead - 1
    columns = {"y": y, "item": item, "x": x, "period": period, "known": known}
    for name, numbers in (("time", period), ("issued", known)):
        columns[name] = (
            numbers if clock == "" else (np.datetime64("2020-01", clock) + numbers).astype("M8[ms]")
        )
    for k in range(models):
        p = level * rng.lognormal(0, 0.05 + 0.1 * k, len(y)) - 4 * (kind == "signed")
        columns[f"p{k}"] = np.where((k == 2) & (rng.random(len(y)) < 0.1), np.nan, p)
    options = {"time": "time"}
    options |= {"groups": "item"} if series > 1 else {}
    options |= {"issued": "issued"} if horizons else {}
    options |= {"X": ["x"]} if features else {}
    frame = pl.DataFrame(columns).filter(rng.random((series, periods))[item, period] > 0.05)
    return Job(
        frame.sample(fraction=1, shuffle=True, seed=seed), [f"p{k}" for k in range(models)], metric, options
    )


@st.composite
def jobs(draw):
    metric, features = draw(st.sampled_from(SPECS)), draw(st.booleans())
    series, periods = draw(st.sampled_from([(1, 400), (3, 300), (12, 30), (40, 14)]))
    takes_any = bp.metric(metric).actuals.holds_zero and bp.metric(metric).predictions.edge == -np.inf
    return make_job(
        draw(st.integers(0, 1000)),
        metric,
        series,
        periods,
        horizons=draw(st.sampled_from([0, 1, 3])),
        models=draw(st.integers(1, 3)),
        features=features,
        bias=draw(st.sampled_from([0, 0.04, 0.3])),
        clock=draw(st.sampled_from(["", "M", "D", "h"])),
        kind=draw(st.sampled_from(["amounts", "counts", *["signed"] * takes_any])),
    )


def assert_a_refit_gives_held_out(job, whole, origin):
    is_new = (job.frame["known"] == origin).to_numpy()
    refit, new = job.fit(job.frame.filter(pl.col("period") <= origin)), job.frame.filter(is_new).drop("y")
    with warnings.catch_warnings(action="ignore", category=bp.BestpointWarning):  # a series may be new
        values, quantiles = refit.predict(job.models, data=new), refit.quantiles(job.models, LEVELS, data=new)
    np.testing.assert_allclose(values, whole.held_out[is_new], rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(quantiles, whole.held_out_quantiles(LEVELS)[is_new], rtol=1e-6, atol=1e-9)
    return refit


@given(jobs(), st.floats(0.5, 1))
@settings(max_examples=40)
def test_a_refit_on_the_rows_known_at_an_origin_gives_its_held_out_values(job, share):
    origins = job.frame["known"].unique().sort()
    assert_a_refit_gives_held_out(job, job.fit(job.frame), origins[int(share * (len(origins) - 1))])


def test_it_does_so_at_every_origin_while_the_strength_grows():
    job = make_job(1, "mape", 12, 30, 3, 1, False, 0.06, "M", "amounts")
    whole = job.fit(job.frame)
    strengths = [
        assert_a_refit_gives_held_out(job, whole, origin).summary.strength for origin in range(1, 29)
    ]
    assert min(strengths) == 0 and any(0 < strength < 1 for strength in strengths)


@given(jobs(), st.floats(0.2, 0.9), st.sampled_from(["auto", "auto", "scale"]))
@settings(max_examples=25)
def test_actuals_that_were_unknown_at_its_issue_do_not_move_a_row(job, share, method):
    job = job if "X" in job.options else job._replace(options=job.options | {"method": method})
    origin = int(share * job.frame["period"].max())
    factors = np.random.default_rng(0).lognormal(1, 1, len(job.frame))
    changed = job.frame.with_columns(y=pl.col("y") * np.where(job.frame["period"] > origin, factors, 1))
    first, second = job.fit(job.frame), job.fit(changed)
    is_early = (job.frame["known"] <= origin).to_numpy()
    np.testing.assert_allclose(first.held_out[is_early], second.held_out[is_early], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_printed_figures_are_scores_of_the_held_out_values(seed):
    job = make_job(seed, "mae", 12, 30, 3, 1 + seed % 2, seed > 1, 0.1, "M", "amounts")
    calibrator = job.fit(job.frame)
    rows, summary = calibrator.tested, calibrator.summary
    y, (low, high) = job.frame["y"].to_numpy()[rows], calibrator.held_out_quantiles(LEVELS)[rows].T
    assert summary.before == pytest.approx(np.mean(abs(y - calibrator.baseline[rows])))
    assert summary.after == pytest.approx(np.mean(abs(y - calibrator.held_out[rows])))
    assert summary.coverage["80%"] == pytest.approx(np.mean((low <= y) & (y <= high)))
