from typing import NamedTuple

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import bestpoint as bp
from bestpoint.learners import catboost as for_catboost
from bestpoint.learners import lightgbm as for_lightgbm
from bestpoint.learners import xgboost as for_xgboost

BOTH = np.array([[0.0], [1.0]])
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LEARNERS = {
    "lightgbm": lambda rounds: lightgbm.LGBMRegressor(n_estimators=rounds, verbose=-1, n_jobs=1),
    "xgboost": lambda rounds: xgboost.XGBRegressor(n_estimators=rounds, n_jobs=1),
    "catboost": lambda rounds: catboost.CatBoostRegressor(iterations=rounds, **QUIET),
    "histogram": lambda rounds: HistGradientBoostingRegressor(max_iter=rounds // 8, learning_rate=0.4),
    "boosting": lambda rounds: GradientBoostingRegressor(n_estimators=rounds // 8, learning_rate=0.4),
    "linear": lambda rounds: LinearRegression(),
    "tree": lambda rounds: DecisionTreeRegressor(),
}


class Groups(NamedTuple):
    """Two groups told apart by one feature, so that each group's best prediction is known."""

    X: np.ndarray
    y: np.ndarray
    w: np.ndarray | None

    @classmethod
    def of(cls, first, second, w=None):
        X = BOTH.repeat([len(first), len(second)], axis=0)
        return cls(X, np.concatenate([first, second]).astype(float), w)

    def optima(self, metric):
        """By brute force."""
        loss, found = bp.metric(metric).loss, []
        for rows in (self.X[:, 0] == 0, self.X[:, 0] == 1):
            y = self.y[rows]
            grid = np.append(y, np.linspace(y.min(), y.max(), 4000))
            weights = None if self.w is None else self.w[rows]
            found.append(grid[np.nanargmin(np.average(loss(y, grid[:, None]), axis=1, weights=weights))])
        return np.array(found)

    def predicted(self, route, metric, rounds=200):
        """Each group's prediction after training by one of the routes."""
        X, y, w = self
        match route:
            case "lightgbm.train":
                rows = lightgbm.Dataset(X, y, weight=w)
                return for_lightgbm.train(metric, {"verbose": -1}, rows, rounds).predict(BOTH)
            case "xgboost.train":
                booster = for_xgboost.train(metric, {}, xgboost.DMatrix(X, y, weight=w), rounds)
                return booster.predict(xgboost.DMatrix(BOTH))
            case "catboost.train":
                pool = catboost.Pool(X, y, weight=w)
                return for_catboost.train(metric, QUIET | {"iterations": rounds}, pool).predict(BOTH)
        return bp.MetricRegressor(LEARNERS[route](rounds), metric).fit(X, y, w).predict(BOTH)


@pytest.fixture
def groups():
    return Groups.of


@pytest.fixture
def learner():
    """A quiet learner by name, with any further parameters."""
    return lambda name, rounds=60, **params: LEARNERS[name](rounds).set_params(**params)


@pytest.fixture
def skewed():
    """Two skewed groups, with weights that favour the large targets of each."""

    def make(unit=1.0, ratio=10, weighted=True):
        rng = np.random.default_rng(0)
        first, second = rng.lognormal(0, 0.6, 200), rng.gamma(8, 1 / 8, 200)
        w = rng.integers(1, 5, 400) * np.where(np.append(first, second) > 1, 2.0, 1)
        return Groups.of(first * unit, second * unit * ratio, w if weighted else None)

    return make


@pytest.fixture
def sales():
    """Lognormal targets whose level follows the first feature and whose spread follows the second."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(rows, 2))
        return X, np.exp(1 + 2 * X[:, 0] + (0.2 + X[:, 1]) * rng.normal(size=rows))

    return make
