import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor, Ridge
from sklearn.metrics import mean_absolute_percentage_error, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter

import bestpoint as bp
from bestpoint.errors import InputError, NoOptimumError, RowError

BOOSTERS = ["lightgbm", "xgboost", "catboost"]


@parametrize_with_checks([bp.MetricRegressor(Ridge(), "rmspe"), bp.MetricRegressor(Ridge(), "mape")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_lightgbm_equals_weighted_l1(sales, learner):
    X, y = sales(1000)
    by_hand = learner("lightgbm", objective="l1").fit(X, y, sample_weight=1 / y / np.mean(1 / y))
    model = bp.MetricRegressor(learner("lightgbm"), "mape").fit(X, y)
    assert bp.score(y, model.predict(X), "mape") == pytest.approx(
        bp.score(y, by_hand.predict(X), "mape"), rel=0.01
    )


def test_a_penalty_keeps_its_meaning(sales):
    X, y = sales(50)
    w = np.arange(1.0, 51)
    model = bp.MetricRegressor(Ridge(30), "mse").fit(X, y, w)
    assert_allclose(model.predict(X), Ridge(30).fit(X, y, w).predict(X))


@pytest.mark.parametrize(("metric", "tau", "power"), [("mape", 0.5, -1), ("pinball(0.9)", 0.9, 0)])
def test_least_squares_reaches_the_linear_programme(sales, metric, tau, power):
    X, y = sales(300)
    exact = QuantileRegressor(quantile=tau, alpha=0).fit(X, y, y**power).predict(X)
    for estimator in (LinearRegression(), QuantileRegressor(alpha=0)):
        predicted = bp.MetricRegressor(estimator, metric).fit(X, y).predict(X)
        assert bp.score(y, predicted, metric) == pytest.approx(bp.score(y, exact, metric), rel=2e-3)


@pytest.mark.parametrize("name", [*BOOSTERS, "linear"])
def test_nested_pipelines_with_text(skewed, learner, name):
    data = X, y, w = skewed()
    frame = pd.DataFrame({"store": np.where(X[:, 0], "north", "south")})
    inner = make_pipeline(StandardScaler(), "passthrough", learner(name, 120))
    model = bp.MetricRegressor(make_pipeline(OneHotEncoder(sparse_output=False), inner)).fit(frame, y, w)
    assert_allclose(model.predict(frame.iloc[[0, -1]]), data.optima("mape"), rtol=0.03)
    assert list(model.feature_names_in_) == ["store"]


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("mape", mean_absolute_percentage_error),
        ("abs(y - c) / y", mean_absolute_percentage_error),
        ("poisson", mean_poisson_deviance),
    ],
)
@pytest.mark.parametrize("name", BOOSTERS)
def test_early_stopping_follows_the_metric(sales, learner, name, metric, peer):
    (X, y), (X_valid, y_valid) = sales(500), sales(300, seed=1)
    estimator = learner(name, 300, early_stopping_rounds=5)
    takes_arrays = has_fit_parameter(estimator, "eval_X")  # LightGBM from 4.7
    valid = {"eval_X": X_valid, "eval_y": y_valid} if takes_arrays else {"eval_set": [(X_valid, y_valid)]}
    model = bp.MetricRegressor(estimator, metric).fit(X, y, **valid)
    match name:
        case "lightgbm":
            (best,) = model.estimator_.best_score_["valid_0"].values()
        case "xgboost":
            best = model.estimator_.best_score
        case _:
            best = model.estimator_.best_score_["validation"]["EvalMetric"]
    assert best == pytest.approx(peer(y_valid, model.predict(X_valid)), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "rising"), [("lightgbm", [1, 0]), ("xgboost", (1, 0)), ("catboost", [1, 0])]
)
def test_monotone_constraints_hold(sales, learner, name, rising):
    model = bp.MetricRegressor(learner(name, monotone_constraints=rising), "mae").fit(*sales(500))
    predicted = model.predict(np.column_stack([np.linspace(0, 1, 200), np.full(200, 0.5)]))
    assert np.diff(predicted).min() >= -1e-6
    assert predicted[-1] > 3 * predicted[0]


@pytest.mark.parametrize("name", BOOSTERS)
def test_pickles_and_leaves_the_given_learner_alone(sales, learner, name):
    X, y = sales(200)
    estimator = learner(name, 10)
    before = repr(estimator.get_params())
    model = bp.MetricRegressor(estimator, "smape").fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert repr(estimator.get_params()) == before


def test_catboost_with_categories_can_be_cloned_and_searched(skewed, learner):
    data = X, y, _ = skewed(weighted=False)
    frame = pd.DataFrame({"store": np.where(X[:, 0], "north", "south")})
    model = bp.MetricRegressor(learner("catboost", 100, cat_features=[0]), "rmspe")
    search = GridSearchCV(clone(model), {"estimator__depth": [1, 2]}, scoring=bp.scorer("rmspe"), cv=3)
    assert_allclose(search.fit(frame, y).predict(frame.iloc[[0, -1]]), data.optima("rmspe"), rtol=0.03)


def test_predictions_stay_in_the_domain(sales):
    X, y = sales(200)
    assert bp.MetricRegressor(LinearRegression(), "mre").fit(X, y).predict([[-50, 0]])[0] == y.min()


@pytest.mark.parametrize("metric", ["mape", "smape", "poisson", "huber(1)"])
@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "linear"])
def test_a_constant_target(sales, learner, name, metric):
    X = sales(50)[0]
    assert_allclose(
        bp.MetricRegressor(learner(name, 5), metric).fit(X, np.full(50, 7.0)).predict(X), 7, rtol=1e-5
    )


def test_zero_targets_are_refused_or_skipped(groups, learner):
    X, y, _ = groups([0, 2, 3, 5, 7, 9] * 20, [0, 20, 30, 50, 70, 90] * 20)
    with pytest.raises(RowError, match='zeros="skip"'):
        bp.MetricRegressor(learner("lightgbm")).fit(X, y)
    model = bp.MetricRegressor(learner("lightgbm", 200), zeros="skip").fit(X, y)
    assert_allclose(model.predict([[0], [1]]), [3, 30], rtol=0.01)
    with pytest.raises(NoOptimumError):
        bp.MetricRegressor(learner("lightgbm"), "mre").fit(X, 0 * y)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SVR(), "loss of its own.*CalibratedRegressor"),
        (KNeighborsRegressor(), "no sample_weight.*CalibratedRegressor"),
        (TransformedTargetRegressor(), "CalibratedRegressor"),
        (LogisticRegression(), "must be a regressor"),
        (lightgbm.Dataset, "bestpoint.calibrate"),
    ],
)
def test_learners_that_cannot_be_trained_on_a_metric(sales, estimator, message):
    with pytest.raises(InputError, match=message):
        bp.MetricRegressor(estimator).fit(*sales(30))


def test_a_starting_value_of_the_users_is_refused(sales, learner):
    with pytest.raises(InputError, match="init_score"):
        bp.MetricRegressor(learner("lightgbm")).fit(*sales(30), init_score=np.ones(30))


def test_missing_targets_are_refused(sales):
    X, y = sales(30)
    with pytest.raises(RowError, match=r"missing in 1 row.*remove those rows"):
        bp.MetricRegressor(Ridge()).fit(X, np.ma.array(y, mask=y == y.max()))


@pytest.mark.filterwarnings("ignore:.*XGBRFRegressor.* is deprecated")
def test_a_forest_cannot_follow_a_gradient(sales):
    with pytest.raises(InputError, match="one step"):
        bp.MetricRegressor(xgboost.XGBRFRegressor(), "expectile(0.9)").fit(*sales(30))
