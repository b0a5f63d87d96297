"""The blend against its rivals, on generated models: python -m benchmarks.blending [RUNS]"""

import sys
from functools import partial

import numpy as np
from sklearn.linear_model import RidgeCV

import bestpoint as bp
from benchmarks.timing import header, row


def correlated(rng, rows, metric="rmse"):
    """Eleven models of different skill, which share most of their error."""
    truth, shared = rng.lognormal(3, 0.6, rows), rng.normal(0, 0.15, (rows, 3))
    errors = shared[:, np.arange(11) % 3] + rng.normal(0, np.linspace(0.05, 0.3, 11), (rows, 11))
    return truth * rng.lognormal(0, 0.3, rows), truth[:, None] * np.exp(errors), metric


def mostly_zeros(rng, rows):
    """Claims, of which 97% are zero. The third model was trained for the median, and is near zero."""
    chance, size = rng.lognormal(np.log(0.024), 0.7, rows), rng.lognormal(7, 0.3, rows)
    y = (rng.random(rows) < chance) * size * rng.gamma(2, 0.5, rows)
    p = (chance * size)[:, None] * rng.lognormal(0, [0.4, 0.5, 0.5, 0.7], (rows, 4)) * [1, 1, 0.01, 1]
    return y, p, "tweedie(1.5)"


CASES = {
    "eleven correlated models, RMSE": (correlated, 2000),
    "the same, RMSLE": (partial(correlated, metric="rmsle"), 2000),
    "the same, MAE, 300 rows": (partial(correlated, metric="mae"), 300),
    "97% zeros, tweedie(1.5)": (mostly_zeros, 20_000),
}


def hill_climbing(score, columns, rounds=20):
    """Caruana's ensemble selection: each round adds the column that most improves the mean so far."""
    counts = np.zeros(len(columns))
    for size in range(1, rounds + 1):
        counts[np.argmin([score((counts @ columns + one) / size) for one in columns])] += 1
    return counts / rounds


def ridge(y, p, metric, new):
    there, back = (np.log1p, np.expm1) if metric == "rmsle" else (np.asarray, np.asarray)
    model = RidgeCV(np.geomspace(1e-4, 1e3, 15) * len(y) * there(p).var()).fit(there(p), there(y))
    return np.maximum(back(model.predict(there(new))), p.min())


def scores(case, seed):
    """Each method's score on fresh rows, over that of the plain average."""
    (make, rows), rng = case, np.random.default_rng(seed)
    (y, p, metric), (fresh, new, _) = make(rng, rows), make(rng, 50_000)
    found = {
        "average": new.mean(axis=1),
        "ridge stacking": ridge(y, p, metric, new),
        "hill-climbing": new @ hill_climbing(lambda c: bp.score(y, c, metric), p.T),
        "calibrate": bp.calibrate(y, p, metric).predict(new),
    }
    return {
        name: bp.score(fresh, c, metric) / bp.score(fresh, found["average"], metric)
        for name, c in found.items()
    }


def mean_scores(case, runs):
    found = [scores(case, seed) for seed in range(runs)]
    return {name: np.mean([one[name] for one in found]) for name in found[0]}


if __name__ == "__main__":
    header("against the plain average", "ridge stacking", "hill-climbing", "calibrate")
    for title, one in CASES.items():
        row(title, *(f"{x:.3f}" for x in [*mean_scores(one, int([*sys.argv, 20][1])).values()][1:]))
