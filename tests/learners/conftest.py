import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from benchmarks.booster_routes import Groups, booster

SCIKIT_LEARNERS = {
    "histogram": lambda rounds: HistGradientBoostingRegressor(max_iter=rounds // 8, learning_rate=0.4),
    "boosting": lambda rounds: GradientBoostingRegressor(n_estimators=rounds // 8, learning_rate=0.4),
    "linear": lambda rounds: LinearRegression(),
    "tree": lambda rounds: DecisionTreeRegressor(),
}


def require(route):
    if route.startswith("catboost"):
        pytest.importorskip("catboost", reason="CatBoost has no build for the newest Python")


class RoutedGroups(Groups):
    def predicted(self, route, metric, rounds=200):
        require(route)
        learner = SCIKIT_LEARNERS[route](rounds) if route in SCIKIT_LEARNERS else route
        return super().predicted(learner, metric, rounds)


@pytest.fixture
def groups():
    return RoutedGroups.of


@pytest.fixture
def skewed():
    return RoutedGroups.skewed


@pytest.fixture
def learner():
    """A quiet learner by name, with any further parameters."""

    def make(name, rounds=60, **params):
        require(name)
        found = SCIKIT_LEARNERS[name](rounds) if name in SCIKIT_LEARNERS else booster(name, rounds)
        return found.set_params(**params)

    return make


@pytest.fixture
def sales():
    """Lognormal targets whose level follows the first feature and whose spread follows the second."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(rows, 2))
        return X, np.exp(1 + 2 * X[:, 0] + (0.2 + X[:, 1]) * rng.normal(size=rows))

    return make
