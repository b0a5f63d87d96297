"""The gain is measured for whom it is used on. The customers are generated."""

import warnings

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

import bestpoint as bp


def customers(seed, count=100, effect=1.0):
    """Twenty rows each. A customer's features and own effect are constant."""
    rng, customer = np.random.default_rng(seed), np.arange(20 * count) % count
    X = rng.normal(size=(count, 5))[customer]
    return X, 10 + X[:, 0] + rng.normal(0, effect, count)[customer] + rng.normal(0, 0.5, len(X)), customer


@pytest.mark.parametrize("way", ["groups", "a list of splits", "keep_together"])
def test_a_customers_own_effect_is_no_gain_on_new_customers(way):
    (fresh_X, fresh, _), ratios, held = customers(99, 500), [], []
    for seed in range(4):
        X, y, customer = customers(seed)
        raw = Ridge().fit(X, y).predict(fresh_X)
        if way == "keep_together":
            calibrator = bp.calibrate(y, 10 + X[:, 0], "rmse", X=X, keep_together=customer)
        else:
            cv = GroupKFold(5) if way == "groups" else [*GroupKFold(5).split(X, y, customer)]
            given = {"groups": customer} if way == "groups" else {}
            calibrator = bp.CalibratedRegressor(Ridge(), "rmse", cv=cv).fit(X, y, **given).calibrator_
        assert calibrator.summary.after > 0.95 * calibrator.summary.before
        ratios.append(
            bp.score(fresh, calibrator.predict(raw, X=fresh_X), "rmse") / bp.score(fresh, raw, "rmse")
        )
        low, high = calibrator.quantiles(raw, [0.1, 0.9], X=fresh_X).T
        held.append(np.mean((low <= fresh) & (fresh <= high)))
    assert np.mean(ratios) < 1.01 and np.mean(held) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("cv", [GroupKFold(2), GroupKFold(5), KFold(2)], ids=str)
def test_a_bias_that_new_customers_share_is_still_found(cv):
    X, y, customer = customers(0)
    given = {"groups": customer} if isinstance(cv, GroupKFold) else {}
    assert (
        bp.CalibratedRegressor(Ridge(), "pinball(0.9)", cv=cv).fit(X, y, **given).calibrator_.summary.strength
        == 1
    )


def test_with_time_a_group_that_is_kept_together_has_no_history():
    X, y, customer = customers(0)
    options = {"groups": customer, "time": np.arange(len(y)) // 100}
    known, new = (
        bp.calibrate(y, 10 + X[:, 0], "rmse", **options, **x).summary
        for x in ({}, {"keep_together": customer})
    )
    assert known.after < 0.6 * known.before and new.after > 0.95 * new.before


def test_a_batch_of_only_new_customers_gets_the_shared_fix_and_one_warning():
    X, y, customer = customers(0, effect=0.3)
    rng = np.random.default_rng(0)
    texts = {f"text {k}": rng.zipf(1.5, len(y)).astype(str) for k in range(5)}
    calibrator = bp.calibrate(1.5 * y, 10 + X[:, 0], "mae", groups=customer, X=texts)
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = calibrator.predict([10, 10], groups=[500, 501], X=dict.fromkeys(texts, ("new", "newer")))
    assert found == pytest.approx([15, 15], rel=0.05)
    assert [(x.category, x.filename) for x in caught] == [(bp.BestpointWarning, __file__)]


def test_named_estimators_can_be_searched_and_name_the_weights():
    X, y, _ = customers(0)
    model = bp.CalibratedRegressor([("loose", Ridge()), ("tight", Ridge(1e3))], "rmse", features=False)
    best = GridSearchCV(model, {"tight__alpha": [5.0]}, cv=2).fit(X, y).best_estimator_
    assert best.estimators_[1].alpha == 5 and list(best.calibrator_.summary.weights) == ["loose", "tight"]
    assert model.get_params()["tight__alpha"] == 1e3
    assert clone(model).set_params(loose=Ridge(7.0)).get_params()["loose__alpha"] == 7
    with pytest.raises(ValueError, match="names must differ"):
        bp.CalibratedRegressor([("cv", Ridge())]).fit(X, y)


@pytest.mark.parametrize("wrapper", [bp.CalibratedRegressor, bp.MetricRegressor])
def test_skops_holds_a_fitted_wrapper(wrapper):
    X, y, customer = customers(0)
    X = pd.DataFrame({"a": X[:, 0], "kind": pd.Categorical(customer % 3)})
    model = wrapper(Ridge(), "rmspe").fit(X, y)
    saved = skops.io.dumps(model)
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    options = {"metric": "pinball(0.9)"} if wrapper is bp.CalibratedRegressor else {}
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict(X, **options), model.predict(X, **options))
