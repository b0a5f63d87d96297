"""Every route to a trained booster, on every metric and at every size of target, against the known optimum.

    python -m benchmarks.booster_routes

The generated rows fall into two groups that one feature tells apart, so brute force gives each group's best
prediction. A case passes if its predictions are within 3% of those, or its score within 1% of theirs.
"""

import argparse
import itertools
from collections import Counter
from importlib import import_module
from typing import NamedTuple

import numpy as np

import bestpoint as bp
from benchmarks.timing import header, row
from bestpoint.errors import BestpointError
from bestpoint.metrics.catalog import EXAMPLES

BOTH = np.array([[0.0], [1.0]])
LIBRARIES = ["lightgbm", "xgboost", "catboost"]
ROUTES = [f"{library}{call}" for call in ("", ".train", ".objective") for library in LIBRARIES]
SIZES = [1e-3, 1e-1, 1, 30, 1e3, 1e6]
QUIET = {
    "lightgbm": {"verbose": -1, "n_jobs": 1},
    "xgboost": {"n_jobs": 1},
    "catboost": {"verbose": 0, "allow_writing_files": False, "thread_count": 1},
}


def booster(library, rounds):
    name = {"lightgbm": "LGBMRegressor", "xgboost": "XGBRegressor", "catboost": "CatBoostRegressor"}[library]
    return getattr(import_module(library), name)(n_estimators=rounds, **QUIET[library])


class Groups(NamedTuple):
    """Two groups told apart by one feature, so that each group's best prediction is known."""

    X: np.ndarray
    y: np.ndarray
    w: np.ndarray | None

    @classmethod
    def of(cls, first, second, w=None):
        X = BOTH.repeat([len(first), len(second)], axis=0)
        return cls(X, np.concatenate([first, second]).astype(float), w)

    @classmethod
    def skewed(cls, unit=1.0, ratio=10, weighted=True):
        """With weights that favour the large targets of each group."""
        rng = np.random.default_rng(0)
        first, second = rng.lognormal(0, 0.6, 200), rng.gamma(8, 1 / 8, 200)
        w = rng.integers(1, 5, 400) * np.where(np.append(first, second) > 1, 2.0, 1)
        return cls.of(first * unit, second * unit * ratio, w if weighted else None)

    @classmethod
    def peaked(cls, unit=1.0, weighted=True):
        """Two rows in five are at the least value. On smooth data, a hit rate's optimum would be noise."""
        values = unit * np.append(np.ones(80), np.linspace(1.6, 9, 120))
        return cls.of(values, 10 * values, np.tile([1.0, 3], 200) if weighted else None)

    @np.errstate(all="ignore")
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
        """Each group's prediction after training by a route: its name, or a learner for MetricRegressor."""
        if not isinstance(route, str) or route in LIBRARIES:
            learner = booster(route, rounds) if isinstance(route, str) else route
            return bp.MetricRegressor(learner, metric).fit(*self).predict(BOTH)
        name, call = route.split(".")
        library, ours = import_module(name), import_module(f"bestpoint.learners.{name}")
        return getattr(self, f"_by_{name}")(library, ours, call, metric, rounds)

    def _by_lightgbm(self, lightgbm, ours, call, metric, rounds):
        rows = lightgbm.Dataset(self.X, self.y, weight=self.w)
        if call == "train":
            return ours.train(metric, QUIET["lightgbm"], rows, rounds).predict(BOTH)
        objective = ours.objective(metric, rows)
        rows.set_init_score(np.full(len(self.y), objective.start))
        return (
            lightgbm.train(objective.params(QUIET["lightgbm"]), rows, rounds).predict(BOTH) + objective.start
        )

    def _by_xgboost(self, xgboost, ours, call, metric, rounds):
        rows, both = xgboost.DMatrix(self.X, self.y, weight=self.w), xgboost.DMatrix(BOTH)
        if call == "train":
            return ours.train(metric, QUIET["xgboost"], rows, rounds).predict(both)
        objective = ours.objective(metric, rows)
        return xgboost.train(objective.params(QUIET["xgboost"]), rows, rounds, obj=objective).predict(both)

    def _by_catboost(self, catboost, ours, call, metric, rounds):
        pool, params = (
            catboost.Pool(self.X, self.y, weight=self.w),
            QUIET["catboost"] | {"iterations": rounds},
        )
        if call == "train":
            return ours.train(metric, params, pool).predict(BOTH)
        objective = ours.objective(metric, pool)
        pool.set_baseline(np.full(len(self.y), objective.start))
        return catboost.train(pool, objective.params(params)).predict(BOTH) + objective.start

    def reaches_optimum(self, predicted, metric):
        best = self.optima(metric)
        if np.allclose(predicted, best, rtol=0.03, atol=0):
            return True
        loss, group = bp.metric(metric).loss, self.X[:, 0].astype(int)
        found, least = (np.average(loss(self.y, p[group]), weights=self.w) for p in (predicted, best))
        return bool(found <= 1.01 * least < np.inf)


def outcome(route, metric, size, weighted):
    groups = (Groups.peaked if metric.startswith("within") else Groups.skewed)(size, weighted=weighted)
    try:
        predicted = groups.predicted(route, metric).astype(float)
    except BestpointError as error:
        return "refused", str(error)
    found = "passed" if groups.reaches_optimum(predicted, metric) else "missed"
    return found, f"{predicted / size} for {groups.optima(metric) / size}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--routes", nargs="+", default=ROUTES, choices=ROUTES)
    parser.add_argument("--metrics", nargs="+", default=list(EXAMPLES.values()))
    parser.add_argument("--sizes", nargs="+", default=SIZES, type=float)
    options = parser.parse_args()
    counts = {route: Counter() for route in options.routes}
    for case in itertools.product(options.routes, options.metrics, options.sizes, [False, True]):
        found, detail = outcome(*case)
        counts[case[0]][found] += 1
        if found != "passed":
            print(found, *case, detail, flush=True)
    header("route", "passed", "refused", "missed")
    for route, count in counts.items():
        row(route, *(str(count[found]) for found in ("passed", "refused", "missed")))


if __name__ == "__main__":
    main()
