"""Generate sales.csv: a made-up planner's sheet of actuals and forecasts for each item and month.

The forecasts aim at the mean, as most models do, and each item has a bias of its own.
The last three months have no actuals yet.
"""

import csv
from pathlib import Path

import numpy as np

ITEMS, KNOWN_MONTHS, FUTURE_MONTHS = 24, 24, 3
SPREAD, ITEM_BIAS = 0.4, 0.2  # standard deviations of log demand


def rows(rng):
    for item in range(1, ITEMS + 1):
        level, phase, bias = rng.lognormal(6, 0.7), rng.uniform(0, 12), rng.lognormal(0, ITEM_BIAS)
        for month in range(KNOWN_MONTHS + FUTURE_MONTHS):
            mean = level * (1 + 0.25 * np.sin(2 * np.pi * (month + phase) / 12))
            actual = round(mean * rng.lognormal(-(SPREAD**2) / 2, SPREAD)) if month < KNOWN_MONTHS else ""
            yield f"A{item:03}", f"{2025 + month // 12}-{month % 12 + 1:02}", actual, round(mean * bias, 1)


if __name__ == "__main__":
    with Path(__file__).with_name("sales.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["item", "month", "actual", "forecast"])
        writer.writerows(rows(np.random.default_rng(0)))
