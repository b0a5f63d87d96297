"""The time that calibration takes, beside retraining: python -m benchmarks.calibration [FOLDER]

FOLDER holds the real sets of docs/accuracy.md. The other cases are generated.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

import bestpoint as bp
from benchmarks.accuracy import IN_TIME_ORDER, feature_names, geometric_mean, positive_sets
from benchmarks.timing import duration, extra_bytes, header, race, row, seconds

MODELS = [f"model{k}" for k in range(5)]
PANEL = {"groups": "series", "time": "time", "issued": "issued"}
LAZY_JOB = """
import resource, sys, time, bestpoint as bp, polars as pl
start = time.perf_counter()
bp.calibrate("y", "model0", "wape", groups="series", time="time", data=pl.scan_parquet(sys.argv[1]))
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""


def retrain(X, y):
    options = {"objective": "l1", "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(X, y, weight=1 / y), num_boost_round=300)


def real_sets(folder):
    header("MAPE with features", "calibration rows", "bestpoint", "LightGBM", "speed-up")
    ratios = []
    for path in positive_sets(folder):
        frame = pl.read_parquet(path)
        names, calib, known = (
            feature_names(frame),
            frame.filter(split="calib"),
            frame.filter(pl.col("split") != "test"),
        )
        time = np.arange(len(calib)) if path.stem in IN_TIME_ORDER else None
        X = known[names].to_pandas()
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]).columns, "category"))
        X.columns = range(len(names))
        mine = seconds(
            partial(bp.calibrate, calib["y"], calib["pred_log"], "mape", X=calib[names], time=time),
            budget=0.3,
        )
        theirs = seconds(partial(retrain, X, known["y"].to_numpy()), budget=0.3)
        ratios.append(theirs / mine)
        row(path.stem, f"{len(calib):,}", duration(mine), duration(theirs), f"{ratios[-1]:.1f}x")
    row("**geometric mean**", "", "", "", f"{geometric_mean(ratios):.1f}x")


def panel(series, periods, horizons=2):
    rng = np.random.default_rng(0)
    item, time, horizon = np.indices((series, periods, horizons)).reshape(3, -1)
    level = rng.lognormal(4, 1, series)[item]
    y = level * rng.lognormal(0, 0.3, (series, periods))[item, time]
    models = {
        name: level * rng.lognormal(0, 0.2, series)[item] * rng.lognormal(0, 0.1, len(y)) for name in MODELS
    }
    return pl.DataFrame({"series": item, "time": time, "issued": time - horizon - 1, "y": y, **models})


def greedy(y, columns, rounds=100):
    total = np.zeros(len(y))
    for size in range(1, rounds + 1):
        total += columns[np.argmin([np.abs(y - (total + one) / size).sum() for one in columns])]
    return total / rounds


def generated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 20))
    p = np.exp(4 + X[:, 0] / 2)
    y = p * rng.lognormal(0, 0.3 + 0.2 * (X[:, 1] > 0))
    header()
    training = seconds(
        lambda: lightgbm.train({"objective": "mape", "verbose": -1}, lightgbm.Dataset(X, y), 100)
    )
    for name, features in (("1e6 rows", None), ("1e6 rows, 20 features", X)):
        mine = seconds(partial(bp.calibrate, y, p, "mape", X=features))
        row(name, duration(mine), "LightGBM, 100 rounds", duration(training), f"{training / mine:.0f}x", "")

    frame = panel(10_000, 50)
    blend = partial(bp.calibrate, "y", MODELS, "wape", **PANEL, data=frame)
    columns = [frame[name].to_numpy() for name in MODELS]
    race(
        "five models, 10,000 series, 1e6 rows",
        blend,
        "greedy, 100 rounds",
        partial(greedy, frame["y"].to_numpy(), columns),
    )

    y, p, X = y[:100_000], p[:100_000], X[:100_000]
    for name, features in (("1e5 rows", None), ("1e5 rows, 20 features", X)):
        fit = partial(bp.calibrate, y, p, "mape", X=features)
        calibrator = fit()
        race(
            f"99 quantiles, {name}",
            partial(calibrator.quantiles, p, np.arange(1, 100) / 100, X=features),
            "the fit",
            fit,
        )
        spread = partial(calibrator.distribution, p, X=features)
        race(f"another metric, {name}", lambda spread=spread: bp.optimum(spread(), "rmse"), "the fit", fit)


def growth():
    header("ten times the", "time", "memory")
    for name, larger in (("series", panel(10_000, 50)), ("periods", panel(1000, 500))):
        jobs = [
            partial(bp.calibrate, "y", MODELS, "wape", **PANEL, data=x) for x in (panel(1000, 50), larger)
        ]
        row(name, *(f"{measure(jobs[1]) / measure(jobs[0]):.1f}x" for measure in (seconds, extra_bytes)))
    with tempfile.TemporaryDirectory() as folder:
        panel(100_000, 100, 1).write_parquet(path := Path(folder, "panel.parquet"))
        time, memory = map(float, subprocess.check_output([sys.executable, "-c", LAZY_JOB, path]).split())
    print(f"\n1e7 lazy rows in 100,000 series: {duration(time)} and {memory / 1e9:.2f} GB.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", bp.BestpointWarning)
    for folder in sys.argv[1:]:
        real_sets(Path(folder))
    generated()
    growth()
