import importlib
import sys

import lightgbm
import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.metrics import mean_absolute_percentage_error, mean_poisson_deviance, mean_squared_error

from bestpoint.errors import MetricError, RowError
from bestpoint.learners import lightgbm as for_lightgbm
from bestpoint.learners import xgboost as for_xgboost

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
PEERS = [("mape", mean_absolute_percentage_error), ("poisson", mean_poisson_deviance)]
BOTH = np.array([[0.0], [1.0]])


@pytest.fixture
def split(sales):
    (X, y), (X_valid, y_valid) = sales(600), sales(300, seed=1)
    return X, y / 100, X_valid, y_valid / 100, np.arange(1.0, 301)


@pytest.mark.parametrize(("metric", "peer"), PEERS)
def test_lightgbm_stops_early_and_saves(split, metric, peer):
    X, y, X_valid, y_valid, w = split
    booster = for_lightgbm.train(
        metric,
        {"verbose": -1, "metric": "l2", "loss": "huber"},
        lightgbm.Dataset(X, y),
        500,
        valid_sets=[lightgbm.Dataset(X_valid, y_valid, weight=w)],
        feval=lambda preds, rows: ("own", peer(rows.get_label(), preds, sample_weight=w), False),
        callbacks=[lightgbm.early_stopping(5, verbose=False)],
    )
    loaded = lightgbm.Booster(model_str=booster.model_to_string())
    expected = peer(y_valid, loaded.predict(X_valid), sample_weight=w)
    assert 1 < booster.best_iteration < 495
    assert list(booster.best_score["valid_0"].values()) == pytest.approx([expected] * 2, rel=1e-5)


@pytest.mark.parametrize(("metric", "peer"), PEERS)
def test_xgboost_stops_early_and_saves(split, metric, peer):
    X, y, X_valid, y_valid, w = split
    valid = xgboost.DMatrix(X_valid, y_valid, weight=w)
    options = {"evals": [(valid, "valid")], "early_stopping_rounds": 5, "verbose_eval": False}
    booster = for_xgboost.train(metric, {"max_depth": 2}, xgboost.DMatrix(X, y), 500, **options)
    loaded = xgboost.Booster(model_file=booster.save_raw())
    predicted = loaded.predict(valid, iteration_range=(0, booster.best_iteration + 1))
    assert 1 < booster.best_iteration < 495
    assert booster.best_score == pytest.approx(peer(y_valid, predicted, sample_weight=w), rel=1e-4)


@pytest.mark.parametrize(("metric", "peer"), PEERS)
def test_catboost_stops_early_and_saves(split, tmp_path, metric, peer):
    catboost = pytest.importorskip("catboost")
    for_catboost = importlib.import_module("bestpoint.learners.catboost")
    X, y, X_valid, y_valid, w = split
    options = {"eval_set": catboost.Pool(X_valid, y_valid, weight=w), "early_stopping_rounds": 5}
    model = for_catboost.train(metric, QUIET | {"iterations": 200}, catboost.Pool(X, y), **options)
    model.save_model(tmp_path / "model")
    predicted = catboost.CatBoostRegressor().load_model(tmp_path / "model").predict(X_valid)
    expected = peer(y_valid, predicted, sample_weight=w)
    assert 1 < model.best_iteration_ < 195
    assert model.best_score_["validation"]["EvalMetric"] == pytest.approx(expected, rel=1e-4)


def test_catboost_validates_on_pairs_and_leaves_the_pool_alone(split):
    catboost = pytest.importorskip("catboost")
    X, y, X_valid, y_valid, _ = split
    pool = catboost.Pool(X, 1e4 * y)
    model = importlib.import_module("bestpoint.learners.catboost").train(
        "poisson", QUIET | {"iterations": 20}, pool, eval_set=(X_valid, 1e4 * y_valid)
    )
    expected = mean_poisson_deviance(1e4 * y_valid, model.predict(X_valid))
    assert model.best_score_["validation"]["EvalMetric"] == pytest.approx(expected, rel=1e-4)
    assert not pool.get_baseline().size


def test_xgboost_takes_parameters_as_pairs(skewed):
    X, y, _ = skewed()
    rows, params = xgboost.DMatrix(X, y), {"max_depth": 1, "eta": 0.5}
    for metric in ("mape", "poisson"):
        boosters = [for_xgboost.train(metric, given, rows) for given in (params, list(params.items()))]
        assert_allclose(*(booster.predict(rows) for booster in boosters))


def test_training_continues_from_an_earlier_model(skewed):
    data = X, y, _ = skewed(weighted=False)
    first = for_lightgbm.train("rmspe", {"verbose": -1}, lightgbm.Dataset(X, y), 5)
    booster = for_lightgbm.train("rmspe", {"verbose": -1}, lightgbm.Dataset(X, y), 5, init_model=first)
    assert_allclose(booster.predict(BOTH), data.predicted("lightgbm.train", "rmspe", 10), rtol=1e-4)
    first = for_xgboost.train("rmspe", {}, xgboost.DMatrix(X, y), 2)
    booster = for_xgboost.train("rmspe", {}, xgboost.DMatrix(X, y), 2, xgb_model=first)
    assert_allclose(
        booster.predict(xgboost.DMatrix(BOTH)), data.predicted("xgboost.train", "rmspe", 4), rtol=1e-4
    )


@pytest.mark.parametrize("params", [{"linear_tree": True}, {"monotone_constraints": [1]}])
def test_lightgbm_settings_that_its_l1_refuses(skewed, params):
    data = X, y, _ = skewed(weighted=False)
    booster = for_lightgbm.train("mae", {"verbose": -1} | params, lightgbm.Dataset(X, y), 200)
    assert_allclose(booster.predict(BOTH), data.optima("mae"), rtol=0.03)


def test_xgboost_logs_keep_the_digits_of_small_scores():
    y, predicted = np.array([1e-5, 3e-5, 8e-5]), np.array([2e-5, 3e-5, 5e-5])
    name, value = for_xgboost.eval_metric("mse")(predicted, xgboost.DMatrix(np.zeros((3, 1)), y))
    assert (name, value) == ("MSE_x1e10", pytest.approx(1e10 * mean_squared_error(y, predicted)))


def test_xgboost_logs_can_hold_a_formula(skewed):
    matrix, log = xgboost.DMatrix(*skewed()[:2]), {}
    for_xgboost.train(
        "abs(y - c)", {}, matrix, 3, evals=[(matrix, "train")], evals_result=log, verbose_eval=False
    )
    (scores,) = log["train"].values()
    assert scores[0] > scores[1] > scores[2]


def test_predictions_outside_the_domain_score_infinity():
    assert for_lightgbm.eval_metric("poisson").of_arrays([1, 2], [-1, 2], None)[1] == np.inf


def test_zero_targets_are_refused_or_skipped(groups):
    X, y, _ = groups([0, 2, 3, 5, 7, 9] * 20, [0, 20, 30, 50, 70, 90] * 20)
    with pytest.raises(RowError, match='zeros="skip"'):
        for_lightgbm.train("mape", {}, lightgbm.Dataset(X, y))
    booster = for_lightgbm.train("mape", {"verbose": -1}, lightgbm.Dataset(X, y), zeros="skip")
    assert_allclose(booster.predict(BOTH), [3, 30], rtol=0.05)


def test_a_hit_rate_has_no_objective(skewed):
    with pytest.raises(MetricError, match="no slope"):
        for_lightgbm.objective("within_pct(0.1)", lightgbm.Dataset(*skewed()[:2]))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_missing_booster_names_its_extra(monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"bestpoint.learners.{library}", raising=False)
    with pytest.raises(ImportError, match=rf"bestpoint\[{library}\]"):
        importlib.import_module(f"bestpoint.learners.{library}")


def test_one_lightgbm_dataset_serves_several_metrics(skewed):
    data = X, y, _ = skewed(weighted=False)
    rows = lightgbm.Dataset(X, y)
    for metric in ("mae", "rmspe"):
        booster = for_lightgbm.train(metric, {"verbose": -1}, rows)
        assert_allclose(booster.predict(BOTH), data.optima(metric), rtol=0.03)
