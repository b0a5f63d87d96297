import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bestpoint as bp
from benchmarks.diagnosis import SIGMA, lognormal
from bestpoint.errors import InputError
from bestpoint.evaluation import reading
from bestpoint.metrics.catalog import EXAMPLES

Y, MEDIAN = lognormal(4000)
MEAN, MODE = MEDIAN * np.exp(SIGMA**2 / 2), MEDIAN * np.exp(-(SIGMA**2))
AWKWARD = {
    "one row": ([3.0], [2.0]),
    "five rows": (Y[:5], MEAN[:5]),
    "either sign": (Y[:40] - 50, MEAN[:40] - 50),
    "all negative": (-Y[:40], -MEAN[:40]),
    "mostly zeros": (np.floor(Y[:40] / 70), MEAN[:40] / 70),
    "all zeros": (np.zeros(20), MEAN[:20]),
    "constant predictions": (Y[:40], np.full(40, 50.0)),
    "zero predictions": (Y[:40], np.zeros(40)),
    "perfect": (Y[:20], Y[:20]),
    "tiny": (Y[:40] * 1e-20, MEAN[:40] * 1e-20),
}


def words(report):
    return " ".join(str(report).split())


def test_the_verdict_names_the_statistic_and_its_true_cost():
    report = bp.diagnose(Y, MEAN, "mape")
    cost = 1 - bp.score(Y, MODE, "mape") / bp.score(Y, MEAN, "mape")
    assert report.gain / report.score == pytest.approx(cost, abs=0.015)
    share = f"{report.gain / report.score:.0%}"
    assert (
        report.verdict == f"Your model predicts the mean, you are judged on MAPE, and that costs you {share}."
    )


def test_the_gain_is_that_of_calibrate():
    options = {"groups": np.arange(4000) % 7, "time": np.arange(4000) // 100 * 3.5, "sample_weight": MEDIAN}
    expected = bp.calibrate(Y, MEAN, "mape", **options).summary.gain
    assert bp.diagnose(Y, MEAN, "mape", **options).gain == pytest.approx(expected)


def test_a_perfect_model_is_promised_nothing_whatever_its_miscalibration():
    reports = [bp.diagnose(*lognormal(100, seed), "mae") for seed in range(100)]
    assert np.mean([report.miscalibration / report.score for report in reports]) > 0.1
    assert sum("no reliable gain" in report.verdict for report in reports) >= 92


def test_a_fault_that_is_not_the_metrics_is_not_blamed_on_it():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    assert "suits MSE on average. Calibration still lowers" in bp.diagnose(x + noise, 2 * x, "mse").verdict


def test_the_groups_biases_are_not_blamed_on_the_metric():
    shops = np.arange(4000) % 8
    p = MEAN * np.where(shops % 2, 1.4, 1 / 1.4)
    plain, grouped = bp.diagnose(Y, p, "mape"), bp.diagnose(Y, p, "mape", groups={"shop": shops})
    assert grouped.gain == pytest.approx(plain.score - bp.score(Y, MODE, "mape"), rel=0.12)
    share = f"{grouped.gain / grouped.calibrator.summary.before:.0%}"
    assert grouped.verdict == f"{plain.verdict.partition(',')[0]}. Calibration lowers MAPE by {share}."


def test_one_period_is_no_obstacle():
    assert bp.diagnose(Y, MEAN, "mape", time=[7] * 4000).verdict == bp.diagnose(Y, MEAN, "mape").verdict


def test_each_metric_is_best_served_by_its_own_tuning():
    table = bp.diagnose(Y, 1.3 * MEAN, "mape").trade_offs
    assert table["MAPE"][0] == pytest.approx(bp.score(Y, 1.3 * MEAN, "mape"))
    for label in ("MAPE", "RMSE", "MAE", "RMSPE", "MRE"):
        assert table["tuned_for"][table[label].arg_min()] == label


def test_the_worst_rows_keep_their_place_in_the_input():
    y, p = [0, 10, 10, 10, 10], [5, 11, 16, 10, 13]
    report = bp.diagnose(y, p, "mape", zeros="skip", sample_weight=[1, 5, 1, 1, 3], groups=list("abcde"))
    assert report.worst_rows["row"].to_list() == [4, 2, 1, 3]
    assert report.worst_rows["group"].to_list() == list("ecbd")
    assert report.worst_rows["share_of_loss"].to_list() == pytest.approx([0.45, 0.3, 0.25, 0])
    assert "left out (zero actual: 1)" in words(report)


def test_the_worst_rows_share_of_the_loss():
    losses = np.sort(abs(Y - MEAN))[::-1]
    table = bp.diagnose(Y, MEAN, "mae").concentration
    assert table["rows"].to_list() == [1, 10, 40, 400]
    np.testing.assert_allclose(table["share_of_loss"], losses.cumsum()[[0, 9, 39, 399]] / losses.sum())


@pytest.mark.parametrize("metric", [*EXAMPLES.values(), lambda y, c: np.hypot(y - c, 1) - 1])
def test_every_metric_gets_a_whole_report(metric):
    options = {"groups": np.arange(60) % 3, "time": np.arange(60), "sample_weight": MEDIAN[:60]}
    found = bp.diagnose(Y[:60] / 20, MEAN[:60] / 20, metric, **options).to_dict()
    assert found["score"] == pytest.approx(
        bp.score(Y[:60] / 20, MEAN[:60] / 20, metric, sample_weight=MEDIAN[:60])
    )
    for table in ("bias_by_size", "bias_by_group", "bias_by_time"):
        assert sum(line["rows"] for line in found[table] if line["bias"] is not None) == 60


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("metric", ["rmse", "mae", "smape", "within(1)"])
def test_awkward_rows_get_a_report_with_no_stray_nan(metric, case):
    report = bp.diagnose(*AWKWARD[case], metric)
    assert "nan" not in words(report).lower().split()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["score"] == pytest.approx(
        bp.score(*AWKWARD[case], metric)
    )


def test_predictions_that_the_metric_refuses_are_reported():
    report = bp.diagnose(Y[:200], np.append([-1, 0], MEAN[2:200]), "mre")
    assert report.score == np.inf and 0 < report.discrimination < report.uncertainty
    assert "MRE is undefined" in report.verdict and "fails in 2 rows" in words(report)


def test_a_missing_piece_is_explained():
    assert "There is no decomposition. Every actual is zero" in words(bp.diagnose([0] * 5, [1] * 5, "mre"))
    assert "has no interval" in words(bp.diagnose(Y[:50], MEAN[:50], "within_pct(0.2)"))


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_a_lazy_frame_is_read_up_to_a_limit(engine, monkeypatch):
    frame = pl.DataFrame({"y": [0, 0, 1, 1], "p": [-1, 1, 1, 2], "g": list("abab")})
    data = frame.lazy() if engine == "polars" else pytest.importorskip("duckdb").from_arrow(frame.to_arrow())
    assert bp.diagnose("y", "p", "mse", groups="g", data=data).miscalibration == 0.625
    monkeypatch.setattr(reading, "MOST_ROWS", 3)
    with pytest.raises(InputError, match="4 are past the limit of 3"):
        bp.diagnose("y", "p", "mse", data=data)


def test_later_changes_to_the_input_do_not_reach_the_report():
    y, p = np.array([0.0, 0, 1, 1]), np.array([-1.0, 1, 1, 2])
    report = bp.diagnose(y, p, "mse")
    y[:], p[:] = 7, 9
    assert report.miscalibration == 0.625


def test_names_stay_text_in_a_notebook_and_a_terminal():
    data = pd.DataFrame({"y": Y[:20], "p": MEAN[:20], "<i>": ["<script>\x1b[2J", "東京"] * 10})
    report = bp.diagnose("y", "p", "mae", groups="<i>", data=data)
    assert "&lt;script&gt;" in report._repr_html_() and "<i>" not in report._repr_html_()
    assert "東京" in str(report) and "\x1b" not in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_true": [0, 2, 3]}, 'zeros="skip"'),
        ({"y_pred": [1, np.inf, 3]}, "infinite"),
        ({"groups": ["a"]}, "rows"),
        ({"time": [1, None, 3]}, "time is missing"),
        ({"time": 3}, "time"),
    ],
)
def test_refuses_bad_input_at_once(options, message):
    with pytest.raises(InputError, match=message):
        bp.diagnose(**{"y_true": [1, 2, 3], "y_pred": [1, 2, 2], "metric": "mape"} | options)


def test_what_the_model_predicts_is_said_once():
    forecast = np.random.default_rng(0).uniform(10, 100, 400)
    report = bp.diagnose(forecast * np.random.default_rng(1).lognormal(0, 0.6, 400), forecast, "mape")
    assert " ".join(str(report).split()).count("Your model") <= 2
    assert "Fix: multiply by" in str(report)
