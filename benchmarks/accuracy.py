"""Accuracy on real data: python -m benchmarks.accuracy FOLDER [METHOD ...]

FOLDER holds tabular/*.parquet, forecasts/m3.parquet, quantile_rivals.csv and plan.csv, as
docs/accuracy.md describes.
"""

import argparse
import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.isotonic import IsotonicRegression

import bestpoint as bp
from benchmarks.timing import header, row

warnings.simplefilter("ignore", bp.BestpointWarning)  # of categories that only the test rows have

METRICS = {name: name for name in ("mape", "rmspe", "mre", "smape", "mae", "rmse")} | {
    "pinball90": "pinball(0.9)"
}
LIGHTGBM = ("pred_l2", "pred_l1", "pred_log")
MODELS = [*LIGHTGBM, "pred_ridge"]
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
HELD_BACK = {"appliances_energy", "bike_sharing", "king_county", "mtpl_severity", "rossmann", "used_cars"}
PARTS = ("all 17", "11 in view", "6 held back")


def in_parts(found, column):
    """The geometric mean over all sets, those that the method was designed on, and the others."""
    is_held_back = pl.col("set").is_in(HELD_BACK)
    return [f"{geometric_mean(found.filter(x)[column]):.3f}" for x in (True, ~is_held_back, is_held_back)]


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

        for column in MODELS:
            error = score(calibrated(method, calib, test, column, metric, path.stem in IN_TIME_ORDER))
            found.append(
                (path.stem, name, column, error / score(test[column]), error / score(test[f"rival_{name}"]))
            )
    return pl.DataFrame(found, schema=["set", "metric", "column", "gain", "retraining"], orient="row")


def geometric_mean(values):
    return float(np.exp(np.log(np.asarray(values)).mean()))


def positive_sets(folder):
    return sorted(
        path for path in (folder / "tabular").glob("*.parquet") if not path.stem.startswith("zero_")
    )


def tabular(folder, methods):
    paths = positive_sets(folder)
    os.environ["OMP_NUM_THREADS"] = "1"  # the sets run side by side
    header("method", "gain", "against retraining", *PARTS[1:], "harm", "worst")
    results = {}
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for method in methods:
            found = results[method] = pl.concat(pool.map(cases, paths, [method] * len(paths)))
            harm = found.filter(pl.col("column").is_in(LIGHTGBM))["gain"]
            means = [in_parts(found, "gain")[0], *in_parts(found.filter(column="pred_log"), "retraining")]
            row(method, *means, f"{(harm > 1.02).mean():.1%}", f"{harm.max():.3f}")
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


def blend_case(path):
    frame = pl.read_parquet(path)
    calib, test = frame.filter(split="calib"), frame.filter(split="test")
    ratios = []
    for name, metric in METRICS.items():
        ours = calibrated("auto+X", calib, test, MODELS, metric, path.stem in IN_TIME_ORDER)
        mine, rival = (
            bp.score(test["y"], np.maximum(np.asarray(p, float), calib["y"].min() / 2), metric)
            for p in (ours, test[f"rival_{name}"])
        )
        ratios.append(mine / rival)
    return ratios


def blends(folder):
    found = [{"set": path.stem, "ratio": geometric_mean(blend_case(path))} for path in positive_sets(folder)]
    header("four predictions with features, against retraining", *PARTS)
    row("auto+X", *in_parts(pl.DataFrame(found), "ratio"))


def quantiles(folder):
    """The pinball loss at 0.1, 0.5 and 0.9, and the 80% interval's coverage, against published rivals."""
    levels, found = [0.1, 0.5, 0.9], {"bestpoint": [], "crepes": [], "retrained": []}
    rivals = pl.read_csv(folder / "quantile_rivals.csv").rows_by_key("set", named=True, unique=True)
    for path in positive_sets(folder):
        frame, rival = pl.read_parquet(path), rivals[path.stem]
        calib, test, names = frame.filter(split="calib"), frame.filter(split="test"), feature_names(frame)
        time = np.arange(len(calib)) if path.stem in IN_TIME_ORDER else None
        calibrator = bp.calibrate(calib["y"], calib["pred_log"], "mae", X=calib[names], time=time)
        q, y = calibrator.quantiles(test["pred_log"], levels, X=test[names]), test["y"].to_numpy()
        loss = np.mean(
            [bp.score(y, column, f"pinball({level})") for level, column in zip(levels, q.T, strict=True)]
        )
        rival |= {"bestpoint_loss": loss, "bestpoint_coverage": np.mean((q[:, 0] <= y) & (y <= q[:, 2]))}
        for name, figures in found.items():
            ratio, miss = rival[f"{name}_loss"] / rival["retrained_loss"], rival[f"{name}_coverage"] - 0.8
            figures.append({"set": path.stem, "ratio": ratio, "miss": abs(miss)})
    header("quantiles", "pinball loss against retraining", *PARTS[1:], "80% coverage is off by")
    for name, figures in found.items():
        table = pl.DataFrame(figures)
        row(name, *in_parts(table, "ratio"), f"{100 * table['miss'].mean():.1f} points")


def packs():
    """Generated Poisson demand with each item's own costs and pack, against knowing each row's rate."""
    from scipy.stats import poisson

    rng = np.random.default_rng(0)
    items = {
        "margin": rng.uniform(0.5, 8, 300),
        "holding": rng.uniform(0.3, 2, 300),
        "pack": rng.choice([1, 2, 6, 12], 300),
    }
    levels, metric = rng.lognormal(1.5, 1.2, 300), "newsvendor(u=margin, o=holding)"

    def draw(periods):
        rate = np.tile(levels, periods) * rng.lognormal(0, 0.2, 300 * periods)
        return {"y": rng.poisson(rate), "rate": rate} | {
            name: np.tile(x, periods) for name, x in items.items()
        }

    past, new = draw(40), draw(100)
    calibrator = bp.calibrate("y", "rate", metric, multiple_of="pack", data=past)
    rate, margin, holding, pack = (new[name] for name in ("rate", "margin", "holding", "pack"))

    def expected_cost(order):
        over = order * poisson.cdf(order, rate) - rate * poisson.cdf(order - 1, rate)
        return holding * over + margin * (over - order + rate)

    near = np.floor(poisson.ppf(margin / (margin + holding), rate) / pack) * pack
    best = np.minimum(expected_cost(near), expected_cost(near + pack)).mean()
    header("costs and packs by item", "cost over the best possible")
    orders = {
        "the nearest pack": np.round(rate / pack) * pack,
        "calibrate": calibrator.predict("rate", data=new),
    }
    for name, order in orders.items():
        row(name, f"{expected_cost(order).mean() / best - 1:.1%}")


def m3_blend(folder):
    """sMAPE on series that the fit did not see, as the competition scored it."""
    frame = pl.read_parquet(folder / "forecasts/m3.parquet")
    wide = frame.pivot("method", index=["series", "horizon", "y", "split"], values="forecast")
    models = [name for name in wide.columns if name not in ("series", "horizon", "y", "split")]
    fit, test = wide.filter(pl.col("split") != "test"), wide.filter(split="test")
    test = bp.calibrate("y", models, "smape", data=fit).transform(test)
    test = test.with_columns(average=pl.mean_horizontal(models))
    header("M3, 24 entrants", "sMAPE")
    for name in ("THETA", "average", "calibrated"):
        row(name, f"{bp.score('y', name, 'smape', data=test):.2%}")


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["raw", "sklearn", "scale", "curve", "auto", "auto+X"])
    arguments = parser.parse_args()
    tabular(arguments.folder, arguments.methods)
    blends(arguments.folder)
    quantiles(arguments.folder)
    m3(arguments.folder)
    m3_blend(arguments.folder)
    plan(arguments.folder)
    packs()
