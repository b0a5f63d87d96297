"""Generate made-up probabilistic forecasts of weekly demand, in three layouts.

quantiles.csv  a column for each quantile, and no outcomes
samples.csv    a row for each sample
hub.csv        a row for each quantile, with outcomes up to the last two weeks. These forecasts run high.
"""

import csv
import datetime
from pathlib import Path

import numpy as np
from scipy.special import ndtri

LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
STORES, WEEKS, FUTURE_WEEKS = 12, 32, 2
BIAS = 1.3


def weeks(count):
    return [datetime.date(2026, 1, 3) + datetime.timedelta(weeks=week) for week in range(count)]


def laws(rng, stores, count):
    """Each store's and week's median demand, and the standard deviation of its log."""
    for store in range(1, stores + 1):
        level, spread = rng.lognormal(5, 0.6), rng.uniform(0.3, 0.6)
        for week in weeks(count):
            yield f"S{store:02}", week, level * rng.lognormal(0, 0.15), spread


def quantiles(median, spread):
    return (median * np.exp(spread * ndtri(LEVELS))).round(1)


def write(name, header, rows):
    with Path(__file__).with_name(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def hub_rows(rng):
    for store, week, median, spread in laws(rng, STORES, WEEKS):
        known = week < weeks(WEEKS)[-FUTURE_WEEKS]
        actual = round(median / BIAS * rng.lognormal(0, spread)) if known else ""
        for level, value in zip(LEVELS, quantiles(median, spread), strict=True):
            yield store, week, level, value, actual


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    write(
        "quantiles.csv",
        ["store", "date", *(f"q{100 * level:.0f}" for level in LEVELS)],
        [(store, week, *quantiles(*law)) for store, week, *law in laws(rng, 3, 4)],
    )
    write(
        "samples.csv",
        ["store", "date", "sample", "value"],
        [
            (store, week, sample, round(median * rng.lognormal(0, spread)))
            for store, week, median, spread in laws(rng, 2, 2)
            for sample in range(1, 51)
        ],
    )
    write("hub.csv", ["store", "target_end_date", "quantile", "value", "actual"], hub_rows(rng))
