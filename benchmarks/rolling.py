"""Refit at each origin of real panels, and predict that origin's rows: python -m benchmarks.rolling FOLDER

FOLDER holds panels/*.parquet, as docs/accuracy.md describes.
"""

import multiprocessing
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import bestpoint as bp
from benchmarks.accuracy import geometric_mean
from benchmarks.timing import header, row

MODELS = ["ets", "theta", "snaive", "average", "lgbm"]
METRICS = {
    "MAPE": {"metric": "mape"},
    "sMAPE": {"metric": "smape"},
    "WAPE": {"metric": "wape"},
    "MASE": {"metric": "mase(scale=mase_scale)"},
    "RMSSE": {"metric": "rmsse(scale=rmsse_scale)", "per": "unique_id"},
}
SETS = ["aus_retail", "hospital", "m3_micro", "orange_juice", "pbs", "tourism", "walmart"]
HIERARCHIES = {
    "tourism": ("state", "purpose"),
    "pbs": ("atc1", "concession"),
    "aus_retail": ("state", "industry"),
    "orange_juice": ("store", "brand"),
}
CLOCKS = {"time": "ds", "issued": "cutoff"}
LEVELS = [0.1, 0.5, 0.9]
warnings.simplefilter("ignore", bp.BestpointWarning)  # of series whose every actual was a skipped zero


def roll(panel, predict):
    """The test rows, and what `predict(past, new)` makes of them, one origin at a time."""
    test = panel.filter(split="test").sort("cutoff", maintain_order=True)
    origins = test.partition_by("cutoff", maintain_order=True)
    found = [predict(panel.filter(pl.col("ds") <= new["cutoff"][0]), new) for new in origins]
    return test, np.maximum(np.concatenate(found), 0)


def score(rows, predictions, aim):
    clocks = CLOCKS if "judged_at" in aim else {}
    return bp.score(
        "y", "c", **aim, **clocks, zeros="skip", data=rows.with_columns(c=np.maximum(predictions, 0))
    )


def fit(past, models, aim):
    return bp.calibrate("y", models, **aim, groups="unique_id", **CLOCKS, zeros="skip", data=past)


def calibrated(models, aim, past, new):
    return fit(past, models, aim).predict(models, data=new)


def greedy(aim, past, new, rounds=20):
    """Caruana's ensemble selection: each round adds the model that most improves the mean so far."""
    aim = {name: value for name, value in aim.items() if name != "judged_at"}
    columns, counts = past[MODELS].to_numpy().T, np.zeros(len(MODELS))
    for size in range(1, rounds + 1):
        counts[np.argmin([score(past, (counts @ columns + one) / size, aim) for one in columns])] += 1
    return new[MODELS].to_numpy() @ counts / rounds


def errors(folder, name, aim):
    """Each method's error over that of raw ets, and the bias of the blend's total."""
    panel = pl.read_parquet(folder / f"panels/{name}.parquet")
    methods = {
        "calibrate, ets alone": partial(calibrated, "ets", aim),
        "median of five": lambda past, new: np.median(new[MODELS].to_numpy(), axis=1),
        "greedy ensemble": partial(greedy, aim),
        "calibrate, five": partial(calibrated, MODELS, aim),
    }
    ratios = {}
    for method, predict in methods.items():
        test, predictions = roll(panel, predict)
        ratios[method] = score(test, predictions, aim) / score(test, test["ets"].to_numpy(), aim)
    return ratios, predictions.sum() / test["y"].sum() - 1


def conformal(past, new):
    """Each series' own quantiles of its errors at the same horizon."""
    keys = ["unique_id", "horizon"]
    past, new = (x.with_columns(horizon=pl.col("ds").rank("dense").over("cutoff")) for x in (past, new))
    misses = past.group_by(keys).agg(
        (pl.col("y") - pl.col("ets")).quantile(q, "linear").alias(str(q)) for q in LEVELS
    )
    joined = new.join(misses, on=keys, how="left", maintain_order="left")
    return joined[[*map(str, LEVELS)]].to_numpy() + joined[["ets"]].to_numpy()


def intervals(folder, name):
    """The pinball loss over that of per-series conformal intervals, and the 80% coverage at each horizon."""
    panel = pl.read_parquet(folder / f"panels/{name}.parquet")
    test, ours = roll(
        panel, lambda past, new: fit(past, "ets", METRICS["WAPE"]).quantiles("ets", LEVELS, data=new)
    )
    y, horizon = test["y"].to_numpy(), test.select(pl.col("ds").rank("dense").over("cutoff"))["ds"].to_numpy()
    mine, theirs = (
        np.mean([bp.score(y, q, f"pinball({level})") for level, q in zip(LEVELS, found.T, strict=True)])
        for found in (ours, roll(panel, conformal)[1])
    )
    inside = (ours[:, 0] <= y) & (y <= ours[:, 2])
    return mine / theirs, [inside[horizon == ahead].mean() for ahead in np.unique(horizon)]


def print_ratios(title, found):
    methods = list(next(iter(found.values()))[0])
    header(title, *methods)
    every = {"**all**": [case for cases in found.values() for case in cases]} if len(found) > 1 else {}
    for name, cases in (found | every).items():
        row(name, *(f"{geometric_mean([case[method] for case in cases]):.3f}" for method in methods))


def main(folder, pool):
    found = {name: [x for x, _ in pool.map(partial(errors, folder, name), METRICS.values())] for name in SETS}
    print_ratios("against raw ets", found)
    header("harm", "over 2% worse", "worst")
    cases = [case for cases in found.values() for case in cases]
    harms = {
        "ets alone, against raw": np.array([case["calibrate, ets alone"] for case in cases]),
        "five, against greedy": np.array(
            [case["calibrate, five"] / case["greedy ensemble"] for case in cases]
        ),
    }
    for name, ratios in harms.items():
        worst = f"{SETS[ratios.argmax() // len(METRICS)]}, {list(METRICS)[ratios.argmax() % len(METRICS)]}"
        row(name, f"{np.sum(ratios > 1.02)} of {len(ratios)}", f"{ratios.max():.3f} ({worst})")

    ratios, bias = errors(folder, "zero_carparts", METRICS["RMSSE"])
    print_ratios("RMSSE, mostly zeros", {"zero_carparts": [ratios]})
    print(f"\nThe blend's total on the test rows is off by {bias:+.1%}.")

    aims = [{"metric": "wape", "judged_at": [["unique_id"], [a], [b], []]} for a, b in HIERARCHIES.values()]
    by_level = pool.map(partial(errors, folder), HIERARCHIES, aims)
    print_ratios(
        "WAPE at four levels", {name: [x] for name, (x, _) in zip(HIERARCHIES, by_level, strict=True)}
    )

    header("quantiles from ets", "pinball loss against conformal", "80% coverage by horizon")
    for name, (loss, coverage) in zip(SETS, pool.map(partial(intervals, folder), SETS), strict=True):
        row(name, f"{loss:.3f}", ", ".join(f"{share:.1%}" for share in coverage))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # the cases run side by side
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as processes:
        main(Path(sys.argv[1]), processes)
