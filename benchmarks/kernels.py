"""The speed targets of scoring, optima, monotone fits and calibration: python -m benchmarks.kernels"""

import subprocess
import sys

import lightgbm
import numpy as np
import polars as pl
from model_diagnostics._utils.isotonic import IsotonicRegression as QuantileIsotonic
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import mean_absolute_percentage_error

import bestpoint as bp
from benchmarks.timing import duration, extra_bytes, header, race, row, seconds
from bestpoint.metrics.catalog import EXAMPLES


def predictions(count):
    rng = np.random.default_rng(count)
    p = rng.lognormal(2, 0.7, count)
    return p * rng.lognormal(0, 0.5, count), p


def beside_peers():
    header()
    y, p = predictions(10**7)
    frame, expression = (
        pl.DataFrame({"y": y, "p": p}),
        ((pl.col("y") - pl.col("p")) / pl.col("y")).abs().mean(),
    )
    race(
        "`score`, 1e7 rows",
        lambda: bp.score(y, p, "mape"),
        "scikit-learn",
        lambda: mean_absolute_percentage_error(y, p),
        "5x",
    )
    race(
        "`score`, 1e7 rows of a frame",
        lambda: bp.score("y", "p", "mape", data=frame),
        "Polars",
        lambda: frame.select(expression),
        "1x",
    )
    few = predictions(100)
    race(
        "`score`, 100 rows",
        lambda: bp.score(*few, "mape"),
        "scikit-learn",
        lambda: mean_absolute_percentage_error(*few),
        "10x",
    )
    some = predictions(20_000)
    median = QuantileIsotonic(functional="median")
    race(
        "median `isotonic`, 20,000 rows",
        lambda: bp.isotonic(*some, "mae"),
        "model-diagnostics",
        lambda: median.fit(*some[::-1]).predict(some[1]),
        "100x",
    )
    many = predictions(10**6)
    race(
        "mean `isotonic`, 1e6 rows",
        lambda: bp.isotonic(*many, "mse"),
        "scikit-learn",
        lambda: IsotonicRegression().fit_transform(*many[::-1]),
        "2x",
    )

    def importing(module):
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    race("`import bestpoint`", importing("bestpoint"), "`import numpy`", importing("numpy"), "0.5x")
    race(
        "the same, with `score` loaded",
        importing("bestpoint; bestpoint.score"),
        "`import numpy`",
        importing("numpy"),
        "0.5x",
    )


def beside_retraining():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10**6, 20))
    p = np.exp(3 + X[:, :5] @ rng.uniform(0.1, 0.4, 5))
    y = p * np.exp(rng.normal(size=len(p)) * (0.4 + 0.2 * np.tanh(X[:, 5])) + 0.1 * np.sin(X[:, 6]))
    learner = lightgbm.LGBMRegressor(objective="mape", n_estimators=100, verbose=-1)
    retraining = seconds(lambda: learner.fit(X, y))
    for case, features, target in (("`calibrate`, 1e6 rows", None, "20x"), ("with 20 features", X, "2x")):
        ours = seconds(lambda features=features: bp.calibrate(y, p, "mape", X=features))
        row(
            case, duration(ours), "LightGBM `mape`", duration(retraining), f"{retraining / ours:.1f}x", target
        )


def across_the_catalog():
    y, p = predictions(10**6)
    header("1e6 rows", "`optimum`", "times MAPE's", "`calibrate`", "times MAPE's")
    calls = (lambda spec: bp.optimum(y, spec), lambda spec: bp.calibrate(y, p, spec))
    usual = [seconds(lambda call=call: call("mape")) for call in calls]
    for spec in EXAMPLES.values():
        times = [seconds(lambda call=call, spec=spec: call(spec), budget=0.2) for call in calls]
        row(
            spec,
            *(
                cell
                for ours, unit in zip(times, usual, strict=True)
                for cell in (duration(ours), f"{ours / unit:.1f}")
            ),
        )


def growth():
    header("ten times the rows", "rows", "time", "memory", "memory over input")
    jobs = {
        "`score`": (10**6, lambda y, p: bp.score(y, p, "mape")),
        "`optimum`": (10**6, lambda y, p: bp.optimum(y, "mape")),
        "`optimum`, sMAPE": (10**6, lambda y, p: bp.optimum(y, "smape")),
        "`isotonic`": (10**6, lambda y, p: bp.isotonic(y, p, "mape")),
        "`calibrate`": (10**6, lambda y, p: bp.calibrate(y, p, "mape")),
        "`calibrate`, groups of 12": (
            120_000,
            lambda y, p: bp.calibrate(y, p, "mape", groups=np.arange(len(y)) // 12),
        ),
    }
    for name, (count, job) in jobs.items():
        calls = [lambda job=job, data=data: job(*data) for data in map(predictions, (count, 10 * count))]
        (small, large), (light, heavy) = map(seconds, calls), map(extra_bytes, calls)
        times = f"{duration(small)} to {duration(large)} ({large / small:.1f}x)"
        row(name, f"{count:,}", times, f"{heavy / light:.1f}x", f"{heavy / (160 * count):.2f}")


if __name__ == "__main__":
    beside_peers()
    beside_retraining()
    across_the_catalog()
    growth()
