"""Is a printed gain a delivered gain? On generated data: python -m benchmarks.honesty [RUNS]

Each case makes rows to fit and fresh rows from the same law, or from its continuation in time.
"""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np

import bestpoint as bp
from benchmarks.timing import header, row
from bestpoint.calibration import Summary


class Case(NamedTuple):
    """`fit` and `fresh` are keywords, with "y" and "p". `best` is the best prediction for the fresh rows."""

    fit: dict
    fresh: dict
    best: np.ndarray
    metric: str = "mae"


def independent(rng, rows=1000, timed=False, heavy=False, metric="mae", features=0):
    def draw(count):
        median = rng.lognormal(4, 0.7, count)
        shift = {"mae": 0, "mape": -1, "rmse": 0.5}[metric] * 0.4**2
        noise = {"X": rng.normal(size=(count, features))} if features else {}
        return {"y": median * rng.lognormal(0, 0.4, count), "p": median * np.exp(shift), **noise}

    fit, fresh = draw(rows), draw(5000)
    fit |= {"time": np.arange(rows)} if timed else {}
    fit |= {"sample_weight": np.append(1e6, np.ones(rows - 1))} if heavy else {}
    return Case(fit, fresh, fresh["p"], metric)


def panel(rng, names="", series=100, periods=12, horizons=1, copies=1, shared=0.0, whole=False, bias=0.0):
    """`names` lists the columns that `calibrate` is told of: groups, time, issued, or origin (as time)."""
    levels, factors = rng.lognormal(4, 0.7, series), rng.lognormal(0, bias, series)

    def draw(periods, horizons, copies):
        item, period, horizon = np.indices((series, periods, horizons)).reshape(3, -1)
        noise = np.sqrt(1 - shared) * rng.normal(size=(series, periods)) + np.sqrt(shared) * rng.normal(
            size=periods
        )
        y = (levels * factors)[item] * np.exp(0.4 * noise[item, period])
        origin = period - horizon - 1
        columns = {"groups": item, "time": origin if "origin" in names else period, "issued": origin}
        told = {name: x for name, x in columns.items() if name in names.replace("origin", "time")}
        drawn = {"y": y.round() if whole else y, "p": levels[item] * rng.lognormal(0, 0.03, len(y)), **told}
        return {name: x.repeat(copies) for name, x in drawn.items()}, (levels * factors)[item]

    fit, (fresh, best) = draw(periods, horizons, copies)[0], draw(100, 1, 1)
    return Case(fit, {name: x for name, x in fresh.items() if name not in ("time", "issued")}, best)


def autocorrelated(rng, rows=1000, memory=0.9, metric="mae"):
    errors = rng.normal(size=rows) * np.sqrt(1 - memory**2)
    for k in range(1, rows):
        errors[k] += memory * errors[k - 1]
    case = independent(rng, rows, timed=True, metric=metric)
    shift = {"mae": 0, "mape": -1}[metric] * 0.4**2
    case.fit["y"] = case.fit["p"] * np.exp(0.4 * errors - shift)
    return case


def shared_walk(rng, series=50, periods=36, horizon=6):
    """All series follow one random walk, and each forecast is the level that was known at its issue."""
    levels = rng.lognormal(4, 0.7, series)

    def draw(periods):
        item, period = np.indices((series, periods)).reshape(2, -1)
        walk = rng.normal(0, 0.1, periods + horizon).cumsum()
        y = levels[item] * np.exp(walk[period + horizon] - walk[period] + rng.normal(0, 0.2, len(item)))
        return {"y": y, "p": levels[item], "groups": item, "time": period, "issued": period - horizon}

    fit, fresh = draw(periods), draw(400)
    return Case(fit, {name: fresh[name] for name in ("y", "p", "groups")}, fresh["p"])


def drifting(rng, factor, rows=2000, metric="mae"):
    """`factor` is a function of the share of the fitted span that has passed."""
    p, best = rng.lognormal(4, 0.7, rows + 400), factor(np.arange(rows + 400) / rows)
    y = p * best * rng.lognormal(0, 0.15, len(p))
    fit = {"y": y[:rows], "p": p[:rows], "time": np.arange(rows)}
    return Case(fit, {"y": y[rows:], "p": p[rows:]}, (p * best)[rows:], metric)


def turning(share):
    blocks = np.array([1.17, 0.90, 0.97, 1.02, 1.03, 1.08, 1.13, 1.11])
    return blocks[np.minimum(8 * share, 7).astype(int)]


NOTHING_TO_GAIN = {
    "1,000 independent rows": independent,
    "the same, with time": partial(independent, timed=True),
    "the same, under MAPE": partial(independent, timed=True, metric="mape"),
    "the same, under RMSE": partial(independent, metric="rmse"),
    "the same, with 10 useless features": partial(independent, features=10),
    "40 independent rows": partial(independent, rows=40),
    "500 rows, one of weight 1e6": partial(independent, rows=500, heavy=True),
    "100 series x 12 periods": partial(panel, names="groups time"),
    "the same at 6 horizons, with groups": partial(panel, names="groups", horizons=6),
    "the same, whole numbers": partial(panel, names="groups", horizons=6, whole=True),
    "the same, the origin as time": partial(panel, names="groups origin", horizons=6),
    "the same, both": partial(panel, names="groups origin", horizons=6, whole=True),
    "the same, with time and issued": partial(panel, names="groups time issued", horizons=6),
    "the same, 6 periods, no column named": partial(panel, periods=6, horizons=6),
    "the same, whole numbers too": partial(panel, periods=6, horizons=6, whole=True),
    "520 series x 6, every row four times": partial(panel, names="groups", series=520, periods=6, copies=4),
    "200 series x 6, whole numbers, four times": partial(
        panel, names="groups", series=200, periods=6, copies=4, whole=True
    ),
    "200 series x 12, half the variance shared": partial(panel, names="time", series=200, shared=0.5),
    "the same, with groups": partial(panel, names="groups time", series=200, shared=0.5),
    "the same, 36 periods at 3 horizons": partial(
        panel, names="groups time issued", series=50, periods=36, horizons=3, shared=0.5
    ),
    "a shared random walk, 6 periods ahead": shared_walk,
    "one series, errors AR(0.9)": autocorrelated,
    "a shock from 80% to 85%": partial(drifting, factor=lambda x: np.where((x > 0.8) & (x < 0.85), 1.4, 1)),
}
MUCH_TO_GAIN = {
    "1.25 throughout": partial(drifting, factor=lambda x: 1.25 + 0 * x),
    "rises steadily from 1 to 1.25": partial(drifting, factor=lambda x: 1 + 0.25 * x),
    "steps from 1 to 1.25 at 75%": partial(drifting, factor=lambda x: np.where(x < 0.75, 1, 1.25)),
    "steps at 90%": partial(drifting, factor=lambda x: np.where(x < 0.9, 1, 1.25)),
    "the same, under RMSE": partial(drifting, factor=lambda x: np.where(x < 0.9, 1, 1.25), metric="rmse"),
    "falls to 0.8 at 85%, 600 rows": partial(drifting, factor=lambda x: np.where(x < 0.85, 1, 0.8), rows=600),
    "turns: 1.17, 0.90, then up to 1.11": partial(drifting, factor=turning),
}
REAL_GAINS = {
    "100 series x 24 at 3 horizons": partial(
        panel, names="groups time issued", periods=24, horizons=3, bias=0.3
    ),
    "200 series x 12": partial(panel, names="groups time", series=200, bias=0.3),
    "the same, a tenth of the variance shared": partial(
        panel, names="groups time", series=200, bias=0.3, shared=0.1
    ),
    "100 series x 12 at 6 horizons, no time": partial(panel, names="groups", horizons=6, bias=0.3),
}


class Run(NamedTuple):
    summary: Summary
    raw: float
    calibrated: float
    best: float


def run(make, seed):
    fit, fresh, best, metric = make(np.random.default_rng(seed))
    calibrator = bp.calibrate(fit.pop("y"), fit.pop("p"), metric, **fit)
    y, p = fresh.pop("y"), fresh.pop("p")
    return Run(
        calibrator.summary, *(bp.score(y, c, metric) for c in (p, calibrator.predict(p, **fresh), best))
    )


def false_claims(make, runs):
    """The share of runs that claim a gain, and the mean harm over all runs."""
    found = [run(make, seed) for seed in range(runs)]
    return np.mean([x.summary.changed for x in found]), np.mean([x.calibrated / x.raw - 1 for x in found])


def recovered(make, runs):
    found = [run(make, seed) for seed in range(runs)]
    return sum(x.raw - x.calibrated for x in found) / sum(x.raw - x.best for x in found)


def delivered(make, runs):
    """The mean printed and delivered gains, and how often they are within two printed standard errors."""
    found = [run(make, seed) for seed in range(runs)]
    within = [abs(x.raw - x.calibrated - x.summary.gain) <= 2 * x.summary.uncertainty for x in found]
    printed = np.mean([x.summary.gain / x.summary.before for x in found])
    return printed, np.mean([1 - x.calibrated / x.raw for x in found]), np.mean(within)


def main(runs=100):
    header("nothing to gain", "gain claimed", "mean harm")
    for name, make in NOTHING_TO_GAIN.items():
        claims, harm = false_claims(make, runs)
        row(name, f"{claims:.0%}", f"{harm:.2%}")
    header("much to gain", "share recovered")
    for name, make in MUCH_TO_GAIN.items():
        row(name, f"{recovered(make, runs // 2):.0%}")
    header("a real gain", "printed", "delivered", "within two standard errors")
    for name, make in REAL_GAINS.items():
        row(name, *(f"{share:.1%}" for share in delivered(make, runs)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
