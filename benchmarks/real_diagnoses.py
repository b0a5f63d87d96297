"""Diagnose published forecasts: python -m benchmarks.real_diagnoses DATA_FOLDER [--pictures FOLDER]"""

import argparse
from pathlib import Path

import polars as pl

import bestpoint as bp
from bestpoint.report import plot_murphy, plot_optimal_curves


def theta(folder):
    """The winner of the M3 competition, on all 3,003 series."""
    rows = pl.read_parquet(folder / "forecasts" / "m3.parquet").filter(method="THETA")
    return bp.diagnose("y", "forecast", "mape", groups=["category", "series"], time="horizon", data=rows)


def inflation(folder):
    """Two surveys' forecasts of US inflation, four quarters ahead."""
    rows = pl.read_parquet(folder / "forecasts" / "spf_inflation.parquet")
    wide = rows.pivot("method", index=["quarter", "y"], values="forecast")
    return bp.compare("y", ["spf", "michigan"], "mse", time="quarter", horizon=4, data=wide)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=Path, help="also draw the pictures into this folder")
    arguments = parser.parse_args()
    for build, plot in ((theta, plot_optimal_curves), (inflation, plot_murphy)):
        report = build(arguments.folder)
        print(report, end="\n\n")
        if arguments.pictures:
            plot(report).figure.savefig(arguments.pictures / f"{build.__name__}.png", dpi=110)


if __name__ == "__main__":
    main()
