"""Forecasts that other people made, against what they did with them: python -m benchmarks.published FOLDER

FOLDER holds published/*.parquet and grocery/weekly.parquet, as docs/accuracy.md describes. A row's `held_out`
value is what a fit on the rows known at its issue predicts, so one fit replays every origin.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import bestpoint as bp
from benchmarks.accuracy import geometric_mean
from benchmarks.rolling import CLOCKS, roll
from benchmarks.timing import header, row

IN_VIEW = ["german_load", "epex_prices", "prices_de", "flu_2024", "us_load"]
HELD_BACK = ["prices_be", "prices_np", "flu_2023"]
NOT_MODELS = ("unique_id", "ds", "cutoff", "y", "split", "rival", "rival_pinball")


def fit(folder, name):
    """The set, its models, its metric and its calibrator."""
    frame = pl.read_parquet(folder / f"published/{name}.parquet")
    models = [column for column in frame.columns if column not in NOT_MODELS]
    metric = "mape" if name == "us_load" else "mae"
    return frame, models, metric, bp.calibrate("y", models, metric, groups="unique_id", **CLOCKS, data=frame)


def errors(folder, name):
    """The errors of the models' median and of the calibrator, each over the rival's."""
    frame, models, metric, calibrator = fit(folder, name)
    frame = frame.with_columns(
        median=np.nanmedian(frame[models].to_numpy(), axis=1), ours=calibrator.held_out
    )
    median, ours, rival = (
        bp.score("y", column, metric, data=frame.filter(split="test"))
        for column in ("median", "ours", "rival")
    )
    return median / rival, ours / rival


def points(folder):
    header("against the rival", "as given", "calibrate")
    found = {name: errors(folder, name) for name in IN_VIEW + HELD_BACK}
    for name, ratios in found.items():
        row(name, *(f"{ratio:.3f}" for ratio in ratios))
    for title, names in (("five in view", IN_VIEW), ("three held back", HELD_BACK), ("all", [*found])):
        lines = np.transpose([found[name] for name in names])
        row(f"**{title}**", *(f"{geometric_mean(line):.3f}" for line in lines))


def percentiles(folder):
    frame, *_, calibrator = fit(folder, "epex_prices")
    levels, is_test = np.arange(1, 100) / 100, (frame["split"] == "test").to_numpy()
    y, quantiles = frame["y"].to_numpy()[is_test], calibrator.held_out_quantiles(levels)[is_test]
    losses = [bp.score(y, q, f"pinball({level})") for level, q in zip(levels, quantiles.T, strict=True)]
    header("epex_prices", "mean pinball loss of 99 percentiles")
    row("LEAR-Ave", f"{frame['rival_pinball'].to_numpy()[is_test].mean():.3f}")
    row("calibrate", f"{np.mean(losses):.3f}")


def tails(folder):
    """Other metrics' optima from the `distribution` of a WAPE fit, which is refitted at each test origin."""
    models = ["SES", "MA8"]

    def predict(past, new):
        calibrator = bp.calibrate("y", models, "wape", groups="unique_id", **CLOCKS, data=past)
        outcomes = calibrator.distribution(models, data=new)
        before, now = (x[models].to_numpy().mean(axis=1) + 1 for x in (past, new))
        return np.column_stack(
            [
                bp.optimum(outcomes, "pinball(0.99)"),
                now * np.quantile(past["y"].to_numpy() / before, 0.99),
                bp.optimum(outcomes, "rmse"),
                calibrator.quantiles(models, [0.999], data=new),
            ]
        )

    frame = pl.read_parquet(folder / "grocery/weekly.parquet")
    test, found = roll(frame, predict)
    y, (order, rival, mean, highest) = test["y"].to_numpy(), found.T
    header("weekly grocery sales", "ratio")
    losses = [bp.score(y, x, "pinball(0.99)") for x in (order, rival)]
    row("pinball(0.99), over the rival's", f"{losses[0] / losses[1]:.3f}")
    raw = min(bp.score(y, x, "rmse") for x in (*test[models], test[models].mean_horizontal()))
    row("RMSE of the mean, over that of the best forecast as given", f"{bp.score(y, mean, 'rmse') / raw:.3f}")
    row("the highest 99.9% quantile, over the largest sale", f"{highest.max() / frame['y'].max():.1f}")


if __name__ == "__main__":
    for part in (points, percentiles, tails):
        part(Path(sys.argv[1]))
