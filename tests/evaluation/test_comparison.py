import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import bestpoint as bp
from benchmarks.diagnosis import lognormal
from bestpoint.errors import InputError


def raw_test(*arguments, **options):
    return bp.compare(*arguments, **options).tests.row(0, named=True)


def diebold_mariano(d, horizon):
    n, centred = len(d), d - d.mean()
    gammas = [sum(centred[t] * centred[t - k] for t in range(k, n)) / n for k in range(horizon)]
    variance = gammas[0] + 2 * sum(gammas[1:])
    if variance <= 0:
        variance = gammas[0] + 2 * sum((1 - k / horizon) * gammas[k] for k in range(1, horizon))
    statistic = d.mean() / np.sqrt(variance / n)
    statistic *= np.sqrt((n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n)
    return statistic, 2 * stats.t(n - 1).sf(abs(statistic))


def test_independent_rows_get_the_paired_t_test_at_the_level_that_decides():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=40)
    differences = noise - noise.mean() + stats.t(39).ppf(0.975) * stats.sem(noise)
    assert stats.ttest_1samp(differences, 0).pvalue == pytest.approx(0.05)
    y = rng.normal(size=40)
    found = raw_test(y, {"a": y + 10, "b": y + 10 + differences}, "mae")
    assert found["statistic"] < 0 and found["p_value"] == pytest.approx(0.05, rel=1e-3)


def test_an_actual_forecast_at_several_horizons_is_one_piece_of_evidence():
    y, a, b = np.random.default_rng(0).normal(size=(3, 200))
    time, lag = np.arange(200).repeat(4), np.tile([1, 2, 3, 4], 200)
    once = raw_test(y, {"a": a, "b": 1.2 * b}, "mse", time=np.arange(200))
    models = {"a": a.repeat(4), "b": 1.2 * b.repeat(4)}
    assert raw_test(y.repeat(4), models, "mse", time=time, issued=time - lag) == pytest.approx(once)


@pytest.mark.parametrize("horizon", [1, 2, 4])
@pytest.mark.parametrize("zigzag", [0, 3])
def test_a_shuffled_panel_is_averaged_by_date_and_follows_the_formula(horizon, zigzag):
    rng, time = np.random.default_rng(1), np.arange(30).repeat(3)
    a, b = rng.uniform(size=90), rng.uniform(size=90) + 0.1 + zigzag * (time % 2)
    order = rng.permutation(90)
    found = raw_test(np.zeros(90), {"a": a[order], "b": b[order]}, "mae", time=time[order], horizon=horizon)
    expected = diebold_mariano((a - b).reshape(30, 3).mean(axis=1), horizon)
    assert (found["statistic"], found["p_value"]) == pytest.approx(expected)


def test_calibration_can_overturn_a_ranking():
    y, median = lognormal(3000)
    noisy = 0.85 * median * np.random.default_rng(9).lognormal(0, 0.2, 3000)
    report = bp.compare(y, {"sharp": 1.4 * median, "noisy": noisy}, "mape")
    assert report.ranking == ["noisy", "sharp"]
    assert report.scores["after"][1] == pytest.approx(bp.score(y, np.exp(-0.16) * median, "mape"), rel=0.01)
    assert report.tests["statistic"].sign().to_list() == [-1, 1]
    assert "After calibration sharp leads, a clear lead" in report.verdict
    assert report["sharp"].score == pytest.approx(bp.score(y, 1.4 * median, "mape"))


def test_says_whether_the_ranking_depends_on_the_metric():
    y = np.arange(1.0, 21)
    words = " ".join(str(bp.compare(y, {"near": y + 1, "far": y + 2}, "mae")).split())
    assert "near never rises above that of far" in words
    assert "curves cross" in str(bp.compare(y, {"a": y + (y < 9), "b": y + (y >= 9)}, "mae"))


def test_equal_models_tie():
    report = bp.compare([1, 2, 4], {"a": [1, 3, 3], "b": [1, 3, 3]}, "mae")
    assert report.tests["p_value"][0] == 1
    assert "a and b tie" in report.verdict


@pytest.mark.parametrize("horizon", [None, 2])
def test_models_that_differ_by_rounding_tie(horizon):
    y, a = lognormal(2000)
    assert (a * 0.1 * 10 != a).any()
    report = bp.compare(y, {"a": a, "b": a * 0.1 * 10}, "mape", horizon=horizon)
    assert report.verdict.startswith("a and b tie") and report.verdict.endswith("a and b tie.")
    assert "coincide" in str(report) and "is best on" not in str(report)


def test_scores_that_differ_are_never_printed_alike():
    y = np.arange(1.0, 21)
    assert "3.25000 against 3.25001" in bp.compare(y, {"a": y + 3.25, "b": y + 3.25001}, "mae").verdict


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_only_rows_that_every_model_predicts_count(frame):
    data = frame({"y": [1.0, 2, 0, 4, 5], "a": [None, 2.0, 3, 5, 5], "b": [1.0, 3, 3, 4, None]})
    report = bp.compare("y", ["a", "b"], "mape", data=data, zeros="skip", missing="skip")
    assert report.scores.select("model", "score").rows() == [("a", 0.125), ("b", 0.25)]
    assert (report.rows, report.skipped) == (2, {"missing": 2, "zero actual": 1})


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ([1, 2], {}, "use diagnose"),
        ({"a": [1, 2], "b": [1, None]}, {}, "b is missing in 1 row"),
        ({"a": [1, 2], "b": [1]}, {}, "b has 1"),
        ({"a": [1, 2], "b": [2, 1]}, {"horizon": 0}, "horizon"),
    ],
)
def test_refuses_bad_input(predictions, options, message):
    with pytest.raises(InputError, match=message):
        bp.compare([1, 2], predictions, "mae", **options)


def test_a_list_of_arrays_is_a_model_each():
    found = bp.compare([1, 2], [np.array([3, 4]), np.array([1, 3])], "mae")
    assert (found["model0"].score, found["model1"].score) == (2, 0.5)


def test_whole_weights_count_as_repeated_rows_within_a_period():
    rng = np.random.default_rng(2)
    (y, a, b), time, w = rng.normal(size=(3, 60)), np.arange(60) // 3, rng.integers(1, 5, 60)
    weighted = raw_test(y, {"a": a, "b": b}, "mae", time=time, horizon=2, sample_weight=w)
    repeated = raw_test(
        y.repeat(w), {"a": a.repeat(w), "b": b.repeat(w)}, "mae", time=time.repeat(w), horizon=2
    )
    assert weighted == pytest.approx(repeated)


def test_many_groups_count_as_a_sample_of_groups():
    rng, item = np.random.default_rng(3), np.arange(40).repeat(25)
    y, errors = rng.normal(size=1000), rng.uniform(1, 2, (2, 40))
    found = raw_test(y, {"a": y + errors[0][item], "b": y + errors[1][item]}, "mae", groups=item)
    assert abs(found["statistic"]) == pytest.approx(abs(stats.ttest_rel(*errors).statistic), rel=0.05)
