"""Weights, validation rows and metadata reach every stage, or the call is refused."""

from functools import partial

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.validation import has_fit_parameter

import bestpoint as bp
from bestpoint.errors import InputError

WRAPPERS = [partial(bp.CalibratedRegressor, features=False), bp.MetricRegressor]
X = np.random.default_rng(0).normal(size=(400, 2))
Y, W = np.tile([10.0, 20], 200), np.tile([1.0, 9], 200)


def pipeline(learner=None, **options):
    return Pipeline([("scale", StandardScaler()), ("model", learner or Ridge())], **options)


@pytest.fixture(params=[False, True], ids=["plain", "routed"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=["calibrated", "metric"])
@pytest.mark.parametrize("name", ["sample_weight", "model__sample_weight"])
def test_weights_reach_each_step_and_the_calibration(wrapper, name):
    model = wrapper(pipeline(), "mse").fit(X, Y, **{name: W})
    assert model.predict(X).mean() == pytest.approx(19, abs=0.1)
    assert_allclose(model.estimator_[0].mean_, np.average(X, axis=0, weights=W))


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=["calibrated", "metric"])
def test_weights_reach_a_model_that_selects_features(wrapper):
    model = wrapper(make_pipeline(SelectFromModel(Ridge()), Ridge()), "mse").fit(X, Y, W)
    assert_allclose(model.estimator_[0].estimator_.coef_, Ridge().fit(X, Y, W).coef_)


def test_an_exact_fix_is_weighted_too():
    model = bp.CalibratedRegressor(pipeline(), "mse", method="shift").fit(X, Y, model__sample_weight=W)
    assert model.predict(X).mean() == pytest.approx(19, abs=0.1)


@pytest.mark.parametrize(
    "composite",
    [
        make_pipeline("passthrough", pipeline()),
        TransformedTargetRegressor(pipeline(), transformer=StandardScaler()),
        VotingRegressor([("a", Ridge()), ("b", DummyRegressor())]),
        StackingRegressor([("a", Ridge())], final_estimator=Ridge(), cv=2),
        BaggingRegressor(Ridge(), n_estimators=5, random_state=0),
        RFE(Ridge()),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2),
        bp.MetricRegressor(pipeline(), "mse"),
    ],
    ids=lambda composite: type(composite).__name__,
)
def test_weights_reach_the_learner_inside_a_composite(composite):
    model = bp.CalibratedRegressor(composite, "mse", cv=2, method="none").fit(X, Y, W)
    assert model.predict(X).mean() == pytest.approx(19, abs=0.3)


@pytest.mark.parametrize(
    "composite",
    [
        VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]),
        VotingRegressor([("a", pipeline())]),
        GridSearchCV(pipeline(), {"model__alpha": [1, 2]}),  # its scorer would choose without the weights
    ],
)
def test_weights_that_cannot_reach_a_stage_are_refused(composite):
    with pytest.raises(InputError, match="cannot reach every stage"):
        bp.CalibratedRegressor(composite, "mse").fit(X, Y, W)


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=["calibrated", "metric"])
def test_two_sets_of_weights_are_refused(wrapper):
    with pytest.raises(InputError, match="differ"):
        wrapper(pipeline(), "mse").fit(X, Y, W, model__sample_weight=W[::-1])


def test_a_member_with_another_loss_is_refused():
    with pytest.raises(InputError, match="SVR with a loss of its own"):
        bp.MetricRegressor(BaggingRegressor(SVR()), "mse").fit(X, Y)


@pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_validation_rows_pass_the_earlier_steps(sales, learner, routing, name):
    (X, y), (X_valid, y_valid) = sales(400), sales(200, seed=1)
    X, X_valid = 1000 + X, 1000 + X_valid
    booster, scaler = learner(name, 100, early_stopping_rounds=5), StandardScaler().fit(X)
    if routing:
        if name == "catboost":
            pytest.skip("CatBoost cannot request metadata")
        booster.set_fit_request(eval_set=True)
    by_hand = bp.MetricRegressor(booster)
    by_hand.fit(scaler.transform(X), y, eval_set=[(scaler.transform(X_valid), y_valid)])
    valid = {"eval_set" if routing else "model__eval_set": [(X_valid, y_valid)]}
    model = bp.MetricRegressor(pipeline(booster, transform_input=["eval_set"])).fit(X, y, **valid)
    assert_allclose(model.predict(X_valid), by_hand.predict(scaler.transform(X_valid)))
    for wrapper in WRAPPERS:
        with pytest.raises(InputError, match="would skip the pipeline's earlier steps"):
            wrapper(pipeline(booster)).fit(X, y, **valid)


def test_lightgbms_validation_arrays_pass_the_earlier_steps(sales, learner):
    (X, y), (X_valid, y_valid) = sales(400), sales(200, seed=1)
    booster, scale = learner("lightgbm", early_stopping_rounds=5), StandardScaler().fit(X).transform
    if not has_fit_parameter(booster, "eval_X"):
        pytest.skip("needs LightGBM 4.7")
    by_hand = bp.MetricRegressor(booster).fit(scale(X), y, eval_X=scale(X_valid), eval_y=y_valid)
    with sklearn.config_context(enable_metadata_routing=True):
        inner = pipeline(booster.set_fit_request(eval_X=True, eval_y=True), transform_input=["eval_X"])
        model = bp.MetricRegressor(inner).fit(X, y, eval_X=X_valid, eval_y=y_valid)
    assert model.estimator_[-1].best_iteration_ == by_hand.estimator_.best_iteration_ > 10


def test_validation_rows_that_were_transformed_by_hand_stay_as_they_are():
    model = bp.MetricRegressor(pipeline(Recorder(), transform_input=[]), "mse").fit(X, Y, model__eval_X=X + 7)
    assert_allclose(model.estimator_[-1].seen_["eval_X"], X + 7)


def test_validation_targets_that_would_stay_untransformed_are_refused(learner):
    on_log = TransformedTargetRegressor(learner("xgboost"), func=np.log, inverse_func=np.exp)
    with pytest.raises(InputError, match="targets untransformed"):
        bp.CalibratedRegressor(on_log).fit(X, Y, eval_set=[(X, Y)])


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, note=None, eval_X=None, eval_y=None):
        self.seen_ = {"X": X, "note": note, "eval_X": eval_X, "eval_y": eval_y}
        self.mean_ = np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=["calibrated", "metric"])
def test_requested_metadata_arrives_through_a_search(wrapper):
    with sklearn.config_context(enable_metadata_routing=True):
        learner = Recorder().set_fit_request(note="label", eval_X=True, sample_weight=True)
        inner = pipeline(learner, transform_input=["eval_X"])
        inner[0].set_fit_request(sample_weight=False)
        scoring = bp.scorer("mse").set_score_request(sample_weight=True)
        params = {"label": np.arange(400), "eval_X": X[:5], "sample_weight": W}
        found = cross_validate(
            wrapper(inner, "mse"), X, Y, cv=2, scoring=scoring, params=params, return_estimator=True
        )
    model = found["estimator"][0]
    assert model.estimator_[-1].seen_["note"].tolist() == list(range(200, 400))
    assert_allclose(model.estimator_[-1].seen_["eval_X"], StandardScaler().fit(X[200:]).transform(X[:5]))
    assert_allclose(found["test_score"], -9, rtol=0.05)


def test_a_learner_need_not_request_the_weights_that_the_metric_sets():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(bp.MetricRegressor(pipeline(), "mse")).fit(X, Y, sample_weight=W)
    assert model.predict(X).mean() == pytest.approx(19, abs=0.1)


def test_validation_rows_are_never_split_like_training_rows():
    model = bp.CalibratedRegressor(Recorder(), "mse", ensemble=True).fit(X, Y, eval_X=X, eval_y=Y, note=W)
    seen = model.estimator_.seen_
    assert len(seen["note"]) == len(seen["X"]) < len(seen["eval_X"]) == len(seen["eval_y"]) == 400


@pytest.fixture
def two_targets(sales):
    X, y = sales(200)
    return X, np.column_stack([y, 50 * y[::-1]])


def test_a_search_scores_several_targets_as_scikit_learn_does(two_targets):
    X, y = two_targets
    model = LinearRegression().fit(X, y)
    assert bp.scorer("rmse")(model, X, y) == pytest.approx(-root_mean_squared_error(y, model.predict(X)))
    ours, theirs = (
        GridSearchCV(Ridge(), {"alpha": [1e4, 1]}, scoring=scoring).fit(X, y).cv_results_["mean_test_score"]
        for scoring in (bp.scorer("rmse"), "neg_root_mean_squared_error")
    )
    assert_allclose(ours, theirs)


def test_each_target_is_calibrated_alone(two_targets):
    X, y = two_targets
    trained, held = Ridge().fit(X, y), cross_val_predict(Ridge(), X, y, cv=KFold(3))
    for estimator, p in ((Ridge(), held), (FrozenEstimator(trained), trained.predict(X))):
        model = bp.CalibratedRegressor(estimator, "mse", cv=KFold(3), method="scale").fit(X, y)
        assert_allclose(model.predict(X), trained.predict(X) * (y * p).sum(0) / (p * p).sum(0))
    assert len(model.calibrator("mae")) == 2


def test_each_target_gets_a_learner_and_its_validation_column(two_targets, learner):
    X, y = two_targets
    model = bp.MetricRegressor(learner("xgboost", early_stopping_rounds=3))
    alone = [model.fit(X[:150], t[:150], eval_set=[(X[150:], t[150:])]).predict(X) for t in y.T]
    assert_allclose(model.fit(X[:150], y[:150], eval_set=[(X[150:], y[150:])]).predict(X).T, alone)


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=["calibrated", "metric"])
def test_a_metric_that_reads_columns_is_refused(wrapper):
    for call in (lambda metric: wrapper(Ridge(), metric).fit(X, Y), bp.scorer):
        with pytest.raises(InputError, match="reads the columns"):
            call("mase(scale=naive)")
