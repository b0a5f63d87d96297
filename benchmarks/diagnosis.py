"""Diagnosis beside its peers, the memory of a whole report, and how often its intervals hold the truth."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

import bestpoint as bp
from benchmarks.timing import duration, header, race, row

SIGMA = 0.4
# Under lognormal errors, each metric's optimum is the median times exp(power * SIGMA ** 2).
POWERS = {"rmspe": -1.5, "mape": -1, "mae": 0, "rmse": 0.5, "mre": 1}


def lognormal(rows, seed=0):
    """Actuals, and the median that each was drawn around."""
    rng = np.random.default_rng(seed)
    median = rng.uniform(10, 100, rows)
    return median * rng.lognormal(0, SIGMA, rows), median


def coverage(power, rows, trials):
    """The share of samples in which each interval holds the true value."""
    z, c, mean = power * SIGMA, np.exp(power * SIGMA**2), np.exp(SIGMA**2 / 2)
    over = c * stats.norm.cdf(z) - mean * stats.norm.cdf(z - SIGMA)
    truths = {"quantile": stats.norm.cdf(z), "expectile": over / (2 * over + mean - c), "beta": power}
    held = dict.fromkeys(truths, 0)
    for seed in range(trials):
        y, median = lognormal(rows, seed)
        report = bp.diagnose(y, c * median, "mae")
        for name, truth in truths.items():
            found = getattr(report, f"implied_{name}")
            held[name] += found.low <= truth <= found.high
    return {name: count / trials for name, count in held.items()}


def races():
    import xarray
    from model_diagnostics import scoring
    from scores.continuous import murphy_score

    header()
    for rows, metric, peer, target in [
        (20_000, "pinball(0.9)", scoring.PinballLoss(0.9), "50x"),
        (1_000_000, "mse", scoring.SquaredError(), ""),
    ]:
        y, p = lognormal(rows)
        race(
            f"decomposition, {metric}, {rows:,} rows",
            lambda y=y, p=p, metric=metric: bp.diagnose(y, p, metric).decomposition,
            "model-diagnostics",
            lambda y=y, p=p, peer=peer: scoring.decompose(y, p, scoring_function=peer),
            target,
        )
    y, p = lognormal(100_000)
    thresholds, arrays = np.linspace(y.min(), y.max(), 500), (xarray.DataArray(p), xarray.DataArray(y))
    for metric, arguments in {
        "pinball(0.9)": {"functional": "quantile", "alpha": 0.9},
        "mse": {"functional": "expectile", "alpha": 0.5},
        "huber(10)": {"functional": "huber", "alpha": 0.5, "huber_a": 10},
    }.items():
        race(
            f"Murphy diagram, {metric}, 100,000 rows, 500 thresholds",
            lambda metric=metric: bp.diagnose(y, p, metric).murphy(thresholds),
            "scores",
            lambda arguments=arguments: murphy_score(*arrays, list(thresholds), **arguments),
            "20x",
        )


def whole_report(metric, labelled, rows=10_000_000):
    """Run in a process of its own, so that the peak counts Python, the libraries and the input."""
    from bestpoint.report import write_report

    y, p = lognormal(rows)
    labels = {"groups": np.arange(rows) % 1000, "time": np.arange(rows) // 10_000} if labelled else {}
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        write_report(Path(folder, "report.html"), bp.diagnose(y, p, metric, **labels))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    case = f"{metric}, 1,000 groups and 1,000 periods" if labelled else metric
    row(case, duration(time.perf_counter() - start), f"{peak / 1e9:.2f} GB", "under 2 GB")


def main():
    # These come first: a child's peak starts from the size of its parent.
    header("whole report with its page, 1e7 rows", "time", "peak memory of the process", "target")
    for case in [("mape", False), ("rmse", False), ("smape", False), ("huber(10)", False), ("mape", True)]:
        call = f"from benchmarks.diagnosis import whole_report; whole_report{case}"
        subprocess.run([sys.executable, "-c", call], check=True)
    races()
    header("95% intervals that hold the truth, of 2,000", "rows", "quantile", "expectile", "beta")
    for metric, power in POWERS.items():
        for rows in (100, 1000):
            row(
                f"best for {metric}",
                rows,
                *(f"{share:.1%}" for share in coverage(power, rows, 2000).values()),
            )


if __name__ == "__main__":
    main()
