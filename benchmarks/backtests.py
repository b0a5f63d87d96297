"""Backtests of other people's forecasts: python -m benchmarks.backtests FOLDER

FOLDER/forecasts holds the Parquet files flusight_quantiles, covid_hub_quantiles and rain_frankfurt_ensemble.
"""

import sys
import warnings
from pathlib import Path

import polars as pl

import bestpoint as bp
from benchmarks.timing import header, row

POINTS = ("mean", "median", "optimum", "calibrated optimum")


def hub(rows, model):
    """A model's quantiles, and the other arguments of its backtest."""
    wide = rows.filter(pl.col("method") == model, pl.col("y") >= 0).pivot("quantile", values="forecast")
    levels = [name for name in wide.columns if name.startswith("0.")]
    forecast = bp.Quantiles(wide[levels].to_numpy(), [float(level) for level in levels])
    times = {"time": wide["target_end_date"], "issued": wide["forecast_date"]}
    return forecast, {"y_true": wide["y"], "integer": True, **times}


def rain(rows):
    wide = rows.pivot("member", values="forecast")
    return wide.drop("date", "y", "split").to_numpy(), {"y_true": wide["y"], "time": wide["date"], "axis": 1}


def cases(folder):
    def read(name):
        return pl.read_parquet(Path(folder, "forecasts", f"{name}.parquet"))

    yield "FluSight", ("mape", "rmspe", "smape", "mae"), hub(read("flusight_quantiles"), "Flusight-ensemble")
    yield (
        "COVID hub",
        ("mape", "rmspe", "smape", "mae"),
        hub(read("covid_hub_quantiles"), "EuroCOVIDhub-ensemble"),
    )
    yield "Frankfurt rain", ("mape", "smape", "rmse", "pinball(0.9)"), rain(read("rain_frankfurt_ensemble"))


def main(folder):
    warnings.simplefilter("ignore", bp.BestpointWarning)
    results = [
        (name, forecast, arguments, bp.backtest(forecast, metric=metric, zeros="skip", **arguments))
        for name, metrics, (forecast, arguments) in cases(folder)
        for metric in metrics
    ]
    header("forecasts", "metric", "rows", *POINTS, "winner", "best so far", "against the median")
    for name, _, _, result in results:
        shown, scores = result.metric.format, result.scores
        change = f"{result.score / scores['median'] - 1:+.1%}"
        cells = [shown(scores[point]) for point in POINTS]
        row(name, result.metric.label, f"{result.rows:,}", *cells, result.winner, shown(result.score), change)

    _, forecast, arguments, result = results[0]
    header("FluSight MAPE, issued from", "rows", *POINTS, "best so far")
    for period in result.periods:
        cells = [result.metric.format(period.scores[point]) for point in POINTS]
        row(period.start, f"{period.rows:,}", *cells, period.pick)
    unrounded = bp.score(arguments["y_true"], bp.optimum(forecast, "mae"), "mape", zeros="skip")
    print(
        f"\nThe FluSight median as published, not rounded to a count: MAPE {result.metric.format(unrounded)}."
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
