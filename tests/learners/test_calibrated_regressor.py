import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import bestpoint as bp
from bestpoint.errors import InputError, RowError
from bestpoint.learners.features import row_codes
from bestpoint.metrics.catalog import EXAMPLES


def on_log(regressor=None):
    return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)


def best_factor(y, p, w=1):
    """For squared error."""
    return np.sum(w * y * p) / np.sum(w * p * p)


@parametrize_with_checks([bp.CalibratedRegressor(Ridge())])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_nears_the_true_optimum_of_each_metric(sales):
    (X, y), (X_test, y_test) = sales(4000), sales(20_000, seed=1)
    model = bp.CalibratedRegressor(on_log(), "mape").fit(X, y)
    for metric, beta in ((None, -1), ("mre", 1)):
        best = np.exp(1 + 2 * X_test[:, 0] + beta * (0.2 + X_test[:, 1]) ** 2)
        scores = [bp.score(y_test, p, metric or "mape") for p in (model.predict(X_test, metric=metric), best)]
        assert scores[0] < 1.025 * scores[1]


def test_another_metric_needs_no_training(sales, monkeypatch):
    X, y = sales(300)
    model = pickle.loads(pickle.dumps(bp.CalibratedRegressor(Ridge(), "mape").fit(X, y)))
    direct, before = bp.CalibratedRegressor(Ridge(), "pinball(0.9)").fit(X, y), model.predict(X)
    monkeypatch.delattr(Ridge, "fit")
    assert_array_equal(model.predict(X, metric="pinball(0.9)"), direct.predict(X))
    assert_array_equal(model.predict(X), before)


def test_the_fix_comes_from_unseen_rows(sales):
    X, y = sales(300)
    tree, cv = DecisionTreeRegressor(random_state=0), KFold(3)
    with joblib.parallel_config("threading"):
        model = bp.CalibratedRegressor(tree, "mse", cv=cv, method="scale", n_jobs=2).fit(X, y)
    assert_allclose(model.predict(X), y * best_factor(y, cross_val_predict(tree, X, y, cv=cv)))


def test_repeats_of_an_outcome_stay_in_one_fold(sales):
    X, y = sales(100)
    X, y = X.repeat(5, axis=0) + np.random.default_rng(0).normal(0, 1e-6, (500, 2)), y.repeat(5)
    model = bp.CalibratedRegressor(KNeighborsRegressor(1), "mse", method="scale").fit(X, y)
    assert model.calibrator_.summary.before > 0.5 * y.var()  # a repeat among the training rows would give 0


def test_rows_have_one_code_if_all_their_features_are_equal():
    rows = np.array([[1, 2], [1, 3], [0, 2], [1, 2]])
    frame = pd.DataFrame({"a": rows[:, 0], "b": rows[:, 1].astype(str)})
    for X in (rows, frame, csr_array(rows), rows[:, :, None], [str(row) for row in rows]):
        codes = row_codes(X)
        assert codes[0] == codes[3] and len(set(codes)) == 3


def test_several_estimators_are_blended():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = 50 + X.sum(axis=1) + 0.3 * rng.normal(size=2000)
    halves = [make_pipeline(make_column_transformer(("passthrough", [k])), Ridge()) for k in (0, 1)]
    both, *alone = (
        bp.CalibratedRegressor(given, "rmse", features=False).fit(X[:1000], y[:1000])
        for given in (halves, *halves)
    )
    errors = [bp.score(y[1000:], model.predict(X[1000:]), "rmse") for model in (both, *alone)]
    assert errors[0] < 0.8 * min(errors[1:])
    assert both.calibrator_.columns.preds == ("Ridge 1", "Ridge 2")
    assert len(both.estimators_) == 2 and not hasattr(halves[0][-1], "coef_")


@pytest.mark.parametrize("routing", [False, True])
def test_a_list_may_mix_trained_and_untrained_estimators(sales, routing):
    trained, (X, y) = FrozenEstimator(on_log().fit(*sales(100))), sales(200, seed=1)
    w = np.arange(1.0, 201)
    with sklearn.config_context(enable_metadata_routing=routing):
        ridge = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
        model = sklearn.clone(bp.CalibratedRegressor([trained, ridge])).fit(X, y, w)
    assert model.estimators_[0] is trained
    assert_allclose(model.estimators_[1].coef_, Ridge().fit(X, y, w).coef_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


class LatestPeriod(DummyRegressor):
    """Fails if it is asked about a forecast that was issued before its training rows were known."""

    def fit(self, X, y):
        self.latest_ = X["time"].max()
        return super().fit(X, y)

    def predict(self, X):
        assert X["issued"].min() >= self.latest_
        return super().predict(X)


@pytest.mark.parametrize("by_name", [True, False])
def test_folds_know_only_what_was_known_at_issue(by_name):
    rng = np.random.default_rng(0)
    issued, lead = np.divmod(rng.permutation(180), 3)
    X = pd.DataFrame({"issued": issued, "time": issued + lead + 1})
    y = rng.lognormal(size=70)[X["time"]]
    clocks = {name: name if by_name else X[name].to_numpy() for name in X}
    model = bp.CalibratedRegressor(LatestPeriod(), features=False).fit(X, y, **clocks)
    assert model.calibrator_.columns.issued and model.predict(X + 100).shape == (180,)
    with pytest.raises(AssertionError):
        bp.CalibratedRegressor(LatestPeriod()).fit(X, y, time="time")


def test_an_ensemble_averages_the_folds(sales):
    X, y = sales(100)
    model = bp.CalibratedRegressor(Ridge(), cv=KFold(2), method="none", ensemble=True).fit(X, y)
    halves = [Ridge().fit(X[rows], y[rows]).predict(X) for rows in (slice(50), slice(50, 100))]
    assert_allclose(model.predict(X), np.mean(halves, axis=0))


def test_time_series_split_uses_only_later_rows(sales):
    X, y = sales(300)
    model = bp.CalibratedRegressor(DummyRegressor(), "mse", cv=TimeSeriesSplit(2), method="scale").fit(X, y)
    held = np.repeat([y[:100].mean(), y[:200].mean()], 100)
    assert_allclose(model.predict(X), y.mean() * best_factor(y[100:], held))


def test_a_row_tested_twice_counts_once(sales):
    X, y = sales(200)
    cv = ShuffleSplit(6, test_size=0.5, random_state=0)
    tested = {row for _, test in cv.split(X) for row in test}
    model = bp.CalibratedRegressor(Ridge(), cv=cv, method="scale").fit(X, y)
    assert model.calibrator_.summary.rows == len(tested)


def test_a_frozen_model_is_not_trained_again(sales):
    trained, (X, y) = on_log().fit(*sales(100)), sales(200, seed=1)
    model = bp.CalibratedRegressor(FrozenEstimator(trained), "mse", method="scale").fit(X, y)
    assert_allclose(model.predict(X), trained.predict(X) * best_factor(y, trained.predict(X)))


def test_copies_of_a_row_are_no_further_evidence(sales):
    frozen, (X, y) = FrozenEstimator(on_log().fit(*sales(100))), sales(60, seed=1)
    once = bp.CalibratedRegressor(frozen).fit(X, y)
    tenfold = bp.CalibratedRegressor(frozen).fit(X.repeat(10, axis=0), y.repeat(10))
    first, second = (model.calibrator_.summary for model in (once, tenfold))
    errors = [(summary.declined or [0, summary.uncertainty])[1] for summary in (first, second)]
    assert errors[1] == pytest.approx(errors[0], rel=0.2)  # and not a third as large
    assert_allclose(tenfold.predict(X), once.predict(X), rtol=0.03)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_pipeline_and_groups_the_splitter(sales, routing):
    X, y = sales(200)
    w, groups, cv = np.arange(1.0, 201), np.arange(200) % 7, GroupKFold(3)
    held = cross_val_predict(LinearRegression(), X, y, groups=groups, cv=cv, params={"sample_weight": w})
    expected = LinearRegression().fit(X, y, w).predict(X) * best_factor(y, held, w)
    with sklearn.config_context(enable_metadata_routing=routing):
        scaler, linear = StandardScaler(), LinearRegression()
        if routing:
            scaler.set_fit_request(sample_weight=False), linear.set_fit_request(sample_weight=True)
        model = bp.CalibratedRegressor(make_pipeline(scaler, linear), "mse", cv=cv, method="scale")
        assert_allclose(model.fit(X, y, w, groups=groups).predict(X), expected)


def test_weights_reach_a_log_target_model_or_only_the_fix(sales):
    X, y = sales(100)
    w = np.arange(1.0, 101)
    model = bp.CalibratedRegressor(on_log(make_pipeline(Ridge())), method="none").fit(X, y, w)
    assert_allclose(model.predict(X), np.exp(Ridge().fit(X, np.log(y), w).predict(X)))
    model = bp.CalibratedRegressor(KNeighborsRegressor(), "mse", cv=KFold(3), method="scale").fit(X, y, w)
    factor = best_factor(y, cross_val_predict(KNeighborsRegressor(), X, y, cv=3), w)
    assert_allclose(model.predict(X), factor * KNeighborsRegressor().fit(X, y).predict(X))


@pytest.mark.parametrize("features", [True, ["kind"]])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_frames_with_text_lists_gaps_and_infinities(make, features):
    rng = np.random.default_rng(0)
    kind = np.tile(["steady", "wild"], 750)
    frame = make(
        {"kind": kind, "noise": rng.choice([1, 2, np.nan, np.inf], 1500), "tags": [[1], [2, 3]] * 750}
    )
    y = rng.lognormal(0, np.where(kind == "wild", 0.8, 0.1))
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), DummyRegressor())
    model = bp.CalibratedRegressor(pipeline, features=features).fit(frame, y)
    assert_allclose(model.predict(frame[:2]), np.exp([-0.01, -0.64]), rtol=0.2)


def test_texts_go_to_the_estimator_alone():
    texts, y = ["small box", "large box"] * 50, np.tile([1.0, 10, 3, 30], 25)
    model = bp.CalibratedRegressor(make_pipeline(CountVectorizer(), LinearRegression())).fit(texts, y)
    assert_allclose(model.predict(texts[:2]), [1, 10], rtol=0.15)


def test_catboost_with_categories(skewed, learner):
    X, y, _ = skewed()
    frame = pd.DataFrame({"store": np.where(X[:, 0], "north", "south")})
    model = bp.CalibratedRegressor(learner("catboost", cat_features=[0]), cv=3).fit(frame, y)
    assert bp.score(y, model.predict(frame), "mape") < bp.score(y, model.estimator_.predict(frame), "mape")


def test_grid_search_picks_by_the_metric(sales):
    grid = {"method": ["none", "scale"], "estimator__alpha": [0.1, 1e5]}
    search = GridSearchCV(bp.CalibratedRegressor(Ridge()), grid, scoring=bp.scorer("mape"), cv=3)
    assert search.fit(*sales(600)).best_params_["method"] == "scale"


@pytest.mark.parametrize(
    ("settings", "params", "message"),
    [
        ({"method": "best"}, {}, "Unknown method"),
        ({"max_bias": 3}, {}, "max_bias"),
        ({"features": ["size"]}, {}, "no column 'size'"),
        ({"cv": [(np.arange(20), np.arange(30))]}, {}, "trains on"),
        ({"cv": 1}, {}, "2 or more"),
        ({}, {"time": np.arange(3)}, "time has 3"),
        ({}, {"time": np.zeros(30)}, "cannot be split"),
        ({}, {"groups": np.arange(30)}, "GroupKFold"),
        ({}, {"sample_weight": -np.ones(30)}, "negative"),
    ],
)
def test_refuses_before_training(sales, monkeypatch, settings, params, message):
    monkeypatch.delattr(Ridge, "fit")
    with pytest.raises(InputError, match=message):
        bp.CalibratedRegressor(Ridge(), **settings).fit(*sales(30), **params)


def test_zero_targets_are_refused_or_skipped(sales):
    X, y = sales(100)
    y[:10] = 0
    with pytest.raises(RowError, match='zeros="skip"'):
        bp.CalibratedRegressor(Ridge()).fit(X, y)
    assert bp.CalibratedRegressor(Ridge(), zeros="skip").fit(X, y).calibrator_.summary.rows == 90


@pytest.mark.parametrize("metric", EXAMPLES.values())
def test_a_scorer_for_every_metric(sales, metric):
    X, y = sales(50)
    model, w = on_log().fit(X, y), np.arange(1.0, 51)
    scorer = pickle.loads(pickle.dumps(bp.scorer(metric)))
    assert scorer(model, X, y, sample_weight=w) == -bp.score(y, model.predict(X), metric, sample_weight=w)
