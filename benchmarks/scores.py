"""Time the scores of panels, and a metric with costs for each row, on generated data.

python -m benchmarks.scores [SERIES]
"""

import sys

import numpy as np
import polars as pl

import bestpoint as bp
from benchmarks.timing import header, race
from bestpoint.metrics import read_columns

MONTHS = 24


def panel(series):
    rng = np.random.default_rng(0)
    item, month = np.divmod(np.arange(series * MONTHS), MONTHS)
    forecast = rng.lognormal(4, 1, len(item))
    columns = {
        "unique_id": item,
        "state": item % 50,
        "ds": (np.datetime64("2024-01") + month).astype("M8[us]"),
        "y": forecast * rng.lognormal(0, 0.4, len(item)),
        "p": forecast,
        "margin": rng.uniform(1, 3, len(item)),
    }
    return pl.DataFrame(columns).with_columns(unique_id="item " + pl.col("unique_id").cast(pl.String))


def main(series=100_000):
    from utilsforecast.losses import rmsse

    header()
    sales = panel(series)
    is_past = pl.col("ds") < sales["ds"][18]
    history, future = sales.filter(is_past), sales.filter(~is_past)

    def own_rmsse():
        scales = bp.naive_scales("y", "unique_id", time="ds", season=12, data=history)
        data = future.join(scales, on="unique_id")
        return bp.score("y", "p", "rmsse(scale=rmsse_scale)", per="unique_id", data=data)

    race(
        f"RMSSE from the history, {series:,} series",
        own_rmsse,
        "utilsforecast",
        lambda: rmsse(future, ["p"], 12, history)["p"].mean(),
        "2x",
    )
    levels = [["unique_id"], ["state"], []]
    wape = (pl.col("y") - pl.col("p")).abs().sum() / pl.col("y").sum()
    race(
        f"WAPE at three levels, {len(sales):,} rows",
        lambda: bp.score("y", "p", "wape", judged_at=levels, time="ds", data=sales),
        "Polars by hand",
        lambda: [sales.group_by(*keys, "ds").agg(pl.sum("y", "p")).select(wape) for keys in levels],
    )
    costs = bp.metric("newsvendor(u=margin, o=1)")
    y, margin = sales["y"].to_numpy(), sales["margin"].to_numpy()
    race(
        f"newsvendor optimum with a cost for each row, {len(y):,} rows",
        lambda: costs.optimum(y, None, read_columns(costs, sales)),
        "numpy.quantile",
        lambda: np.quantile(y, margin.sum() / (margin + 1).sum(), weights=margin + 1, method="inverted_cdf"),
        "2x",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
