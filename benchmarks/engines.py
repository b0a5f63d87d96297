"""Calibrate generated Parquet rows without holding them, and score by group.

python -m benchmarks.engines [MILLIONS OF ROWS ...]
"""

import math
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

import bestpoint as bp
from benchmarks.timing import duration, header, race, row, seconds

ROWS_IN_A_FILE = 2_000_000


def sales(rows, seed):
    rng = np.random.default_rng(seed)
    forecast = rng.lognormal(4, 1, rows)
    return pl.DataFrame({"y": forecast * rng.lognormal(0, 0.4, rows), "forecast": forecast})


def plain_mape(files):
    error = (pl.col("y") - pl.col("forecast")) / pl.col("y")
    return pl.scan_parquet(files).select(error.abs().mean()).collect(engine="streaming")


def score(files):
    return bp.score("y", "forecast", "mape", data=pl.scan_parquet(files))


def calibrate(files):
    return bp.calibrate("y", "forecast", "mape", data=pl.scan_parquet(files))


def time_and_peak(job, files):
    elapsed = seconds(lambda: job(files))
    return elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def in_own_process(function, *arguments):
    """A child inherits its parent's peak memory, so the parent must stay small."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_missing(files):
    for seed, file in enumerate(files):
        if not file.exists():
            sales(ROWS_IN_A_FILE, seed).write_parquet(file)


def larger_than_memory(millions):
    header(
        "Parquet rows", "job", "time", "for each row", "against a plain Polars MAPE", "peak memory", "target"
    )
    with tempfile.TemporaryDirectory() as folder:
        for size in sorted(millions):
            files = [Path(folder, f"{k}.parquet") for k in range(math.ceil(size * 1e6 / ROWS_IN_A_FILE))]
            in_own_process(write_missing, files)
            rows = len(files) * ROWS_IN_A_FILE
            measured = {
                job: in_own_process(time_and_peak, job, files) for job in (plain_mape, score, calibrate)
            }
            for job, (elapsed, peak) in measured.items():
                cost = f"{elapsed / measured[plain_mape][0]:.1f}x", f"{peak / 1e9:.2f} GB"
                target = "4x, 1.5 GB" if job is calibrate else ""
                row(f"{rows:,}", job.__name__, duration(elapsed), duration(elapsed / rows), *cost, target)


def by_group(groups=100_000, months=24):
    from utilsforecast.losses import mape

    header()
    panel = sales(groups * months, 0).with_columns(unique_id=pl.int_range(pl.len()) // months)
    named = panel.with_columns(unique_id="item " + pl.col("unique_id").cast(pl.String))
    for ids, ordered in (("integer", panel), ("text", named)):
        for order, frame in (
            ("by series", ordered),
            ("shuffled", ordered.sample(fraction=1, shuffle=True, seed=0)),
        ):
            for library, data in (("Polars", frame), ("pandas", frame.to_pandas())):
                race(
                    f"`score_by`, {groups:,} groups of {months}, {ids} ids, {order}, {library}",
                    lambda data=data: bp.score_by("y", "forecast", "mape", "unique_id", data=data),
                    "utilsforecast",
                    lambda data=data: mape(data, ["forecast"]),
                    "2x",
                    budget=0.3,
                )


if __name__ == "__main__":
    larger_than_memory([int(size) for size in sys.argv[1:]] or [20, 200])
    by_group()
