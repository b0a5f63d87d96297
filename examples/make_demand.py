"""Generate demand.csv: made-up monthly sales of 40 items, in the columns that Nixtla's libraries read.

Each item has a level that wanders, a season and a noise of its own size.
"""

import csv
from pathlib import Path

import numpy as np

ITEMS, MONTHS = 40, 60


def rows(rng):
    months = np.arange(MONTHS)
    for item in range(1, ITEMS + 1):
        level = rng.normal(6, 0.7) + rng.normal(0, 0.05, MONTHS).cumsum()
        season = rng.uniform(0.1, 0.4) * np.sin(2 * np.pi * (months + rng.uniform(0, 12)) / 12)
        sales = rng.lognormal(level + season, rng.uniform(0.1, 0.5))
        for month in months:
            yield f"A{item:03}", f"{2022 + month // 12}-{month % 12 + 1:02}-01", round(sales[month])


if __name__ == "__main__":
    with Path(__file__).with_name("demand.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["unique_id", "ds", "y"])
        writer.writerows(rows(np.random.default_rng(0)))
