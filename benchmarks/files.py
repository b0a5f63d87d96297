"""The command line beside stated baselines.

    python -m benchmarks.files [--rows 100 100000 10000000]

Each command runs as a whole process, as a user runs it, unless its row says otherwise.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import duration, header, race, row, seconds
from bestpoint.cli.app import build

EXAMPLE = Path(__file__).parents[1] / "examples" / "sales.csv"
IMPORTS = "import pandas, sklearn.isotonic"

# What a modeller would otherwise write for each job. Neither side fits by item or by month.
READ = "import pandas as pd; d = pd.read_csv('sales.csv'); "
WRITE = "; d.to_csv('out.csv', index=False)"
ISOTONIC = (
    "from sklearn.isotonic import IsotonicRegression as I; c = I().fit_transform(d.forecast, d.actual); "
)
MAPE = "from sklearn.metrics import mean_absolute_percentage_error as mape; "
BASELINES = {
    "score sales.csv -m mape": ("pandas, scikit-learn's MAPE", READ + MAPE + "mape(d.actual, d.forecast)"),
    "calibrate sales.csv -m mape --no-detect --save fix.json -o out.csv": (
        "pandas, scikit-learn's isotonic fit",
        READ + ISOTONIC + "d['calibrated'] = c" + WRITE,
    ),
    "apply fix.json sales.csv -o out.csv": ("pandas, one factor", READ + "d['c'] = d.forecast * 0.9" + WRITE),
    "optimum draws.csv -m mape --samples draw* -o out.csv": (
        "pandas, NumPy's weighted quantile",
        "import pandas as pd, numpy as np; d = pd.read_csv('draws.csv'); v = d.to_numpy(); "
        "d['optimum'] = np.quantile(v, 0.5, axis=1, weights=1 / v, method='inverted_cdf')" + WRITE,
    ),
    "diagnose sales.csv -m mae --no-detect": (
        "pandas, scikit-learn's isotonic fit",
        READ + ISOTONIC + "((d.forecast - d.actual) ** 2 - (c - d.actual) ** 2).mean()",
    ),
}


def python(*args, **environment):
    subprocess.run([sys.executable, *args], check=True, capture_output=True, env=os.environ | environment)


bestpoint = partial(python, "-m", "bestpoint")


def write_files(rows):
    rng = np.random.default_rng(0)
    level = rng.lognormal(5, 1, rows)
    sales = {
        "item": pl.Series(rng.integers(0, max(rows // 1000, 5), rows)).cast(pl.String),
        "month": rng.integers(1, 37, rows),
        "actual": (level * rng.lognormal(0, 0.4, rows) + 1).round(2),
        "forecast": level.round(2),
    }
    pl.DataFrame(sales).with_columns(item="SKU" + pl.col("item")).write_csv("sales.csv")
    draws = {f"draw{k}": (level * rng.lognormal(0, 0.4, rows) + 1).round(2) for k in range(5)}
    pl.DataFrame(draws).write_csv("draws.csv")


def start_up():
    calibrate = partial(bestpoint, "calibrate", str(EXAMPLE), "--metric", "mape")
    imports = partial(python, "-c", IMPORTS)
    race("calibrate, the example file", calibrate, f"`{IMPORTS}`", imports, "1x", budget=4)
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        calibrate(NUMBA_CACHE_DIR=empty)
        first, theirs = time.perf_counter() - start, seconds(imports)
    row(
        "the same, with no compiled code yet",
        duration(first),
        "the same",
        duration(theirs),
        f"{theirs / first:.2f}x",
        "0.33x",
    )


def score_beside_reading(rows):
    def score():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
            build()(["score", "sales.csv", "-m", "mape"])

    case = f"score, {rows:,} rows"
    race(
        f"{case}, after imports",
        score,
        "Polars reads it",
        partial(pl.read_csv, "sales.csv"),
        "0.67x",
        budget=3,
    )
    read = partial(python, "-c", "import polars; polars.read_csv('sales.csv')")
    race(case, partial(bestpoint, "score", "sales.csv", "-m", "mape"), "Polars reads it", read, budget=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000, 10_000_000])
    sizes = parser.parse_args().rows
    header()
    start_up()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for rows in sizes:
            write_files(rows)
            for command, (name, script) in BASELINES.items():
                ours, theirs = partial(bestpoint, *command.split()), partial(python, "-c", script)
                race(f"{command.split()[0]}, {rows:,} rows", ours, name, theirs)
        score_beside_reading(sizes[-1])


if __name__ == "__main__":
    main()
