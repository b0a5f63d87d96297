"""Accuracy on real data: python -m benchmarks.accuracy FOLDER [METHOD ...]

FOLDER holds tabular/*.parquet, forecasts/m3.parquet and plan.csv, as docs/accuracy.md describes.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.isotonic import IsotonicRegression

import bestpoint as bp
from benchmarks.timing import header, row

METRICS = {name: name for name in ("mape", "rmspe", "mre", "smape", "mae", "rmse")} | {
    "pinball90": "pinball(0.9)"
}
LIGHTGBM = ("pred_l2", "pred_l1", "pred_log")
IN_TIME_ORDER = {
    "appliances_energy",
    "beijing_pm25",
    "bike_sharing",
    "metro_traffic",
    "nyc_taxi_duration",
    "orange_juice",
    "rossmann",
    "walmart",
}


def feature_names(frame):
    return [
        name
        for name in frame.columns
        if name not in ("y", "split") and not name.startswith(("pred_", "rival_"))
    ]


def calibrated(method, calib, test, column, metric, in_time):
    if method == "raw":
        return test[column].to_numpy()
    if method == "sklearn":
        return IsotonicRegression(out_of_bounds="clip").fit(calib[column], calib["y"]).predict(test[column])
    names = feature_names(calib) if method == "auto+X" else None
    calibrator = bp.calibrate(
        calib["y"],
        calib[column],
        metric,
        method=method.removesuffix("+X"),
        X=names and calib[names],
        time=np.arange(len(calib)) if in_time else None,
    )
    return calibrator.predict(test[column], X=names and test[names])


def cases(path, method):
    frame = pl.read_parquet(path)
    calib, test = frame.filter(split="calib"), frame.filter(split="test")
    found = []
    for name, metric in METRICS.items():

        def score(predictions, metric=metric):
            return bp.score(
                test["y"], np.maximum(np.asarray(predictions, float), calib["y"].min() / 2), metric
            )

        for column in (*LIGHTGBM, "pred_ridge"):
            error = score(calibrated(method, calib, test, column, metric, path.stem in IN_TIME_ORDER))
            found.append(
                (path.stem, name, column, error / score(test[column]), error / score(test[f"rival_{name}"]))
            )
    return pl.DataFrame(found, schema=["set", "metric", "column", "gain", "retraining"], orient="row")


def geometric_mean(values):
    return float(np.exp(np.log(np.asarray(values)).mean()))


def tabular(folder, methods):
    paths = sorted(
        path for path in (folder / "tabular").glob("*.parquet") if not path.stem.startswith("zero_")
    )
    os.environ["OMP_NUM_THREADS"] = "1"  # the sets run side by side
    header("method", "gain", "against retraining", "harm", "worst")
    results = {}
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for method in methods:
            found = results[method] = pl.concat(pool.map(cases, paths, [method] * len(paths)))
            harm = found.filter(pl.col("column").is_in(LIGHTGBM))["gain"]
            means = map(geometric_mean, (found["gain"], found.filter(column="pred_log")["retraining"]))
            row(
                method, *(f"{mean:.3f}" for mean in means), f"{(harm > 1.02).mean():.1%}", f"{harm.max():.3f}"
            )
    autos = {method: found.filter(column="pred_log") for method, found in results.items() if "auto" in method}
    for key in ("metric", "set") if autos else ():
        header(f"against retraining, by {key}", *autos)
        for value in next(iter(autos.values()))[key].unique(maintain_order=True):
            row(
                value,
                *(
                    f"{geometric_mean(found.filter(**{key: value})['retraining']):.3f}"
                    for found in autos.values()
                ),
            )


def m3(folder):
    """RMSPE after calibration over RMSPE before, on series that the fit did not see."""
    frame = pl.read_parquet(folder / "forecasts/m3.parquet")
    header("M3, RMSPE after / before", "mean", "worst method")
    for method in ("scale", "auto"):
        ratios = []
        for forecasts in frame.partition_by("method"):
            fit, test = forecasts.filter(pl.col("split") != "test"), forecasts.filter(split="test")
            fixed = bp.calibrate("y", "forecast", "rmspe", method=method, data=fit).predict(test["forecast"])
            ratios.append(bp.score(test["y"], fixed, "rmspe") / bp.score("y", "forecast", "rmspe", data=test))
        row(method, f"{geometric_mean(ratios):.3f}", f"{max(ratios):.3f}")


def plan(folder):
    """Fit on months 1 to 12 of the planner's sheet, and score on months 13 to 18."""
    sheet = pl.read_csv(folder / "plan.csv")
    truth = pl.read_parquet(folder / "forecasts/m3.parquet").filter(method="THETA")
    future = sheet.filter(pl.col("actual").is_null())
    future = future.join(truth.select("y", item="series", month="horizon"), on=["item", "month"])
    header("plan.csv by item", "MAPE, months 13 to 18")
    for method in ("none", "scale", "auto"):
        options = {"method": method, "groups": "item", "time": "month", "data": sheet.drop_nulls("actual")}
        fixed = bp.calibrate("actual", "forecast", "mape", **options).predict(
            future["forecast"], groups=future["item"]
        )
        row(method, f"{bp.score(future['y'], fixed, 'mape'):.2%}")


def false_gains():
    """Generated predictions that are already optimal: exp(shift * sigma^2) times the median."""
    shifts = {"mape": -1, "rmspe": -1.5, "mae": 0, "rmse": 0.5, "mre": 1}
    header("rows", "gain claimed", "with `time`")
    for count in (30, 300, 3000):
        rng, claims = np.random.default_rng(count), []
        for metric in [*shifts] * 200:
            median = rng.lognormal(3, 0.7, count)
            y, best = median * rng.lognormal(0, 0.5, count), median * np.exp(shifts[metric] * 0.5**2)
            claims.append(
                [
                    bp.calibrate(y, best, metric, time=time).summary.changed
                    for time in (None, np.arange(count))
                ]
            )
        row(f"{count:,}", *(f"{share:.1%}" for share in np.mean(claims, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["raw", "sklearn", "scale", "auto", "auto+X"])
    arguments = parser.parse_args()
    tabular(arguments.folder, arguments.methods)
    m3(arguments.folder)
    plan(arguments.folder)
    false_gains()
