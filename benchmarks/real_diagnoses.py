"""Diagnose published forecasts: python -m benchmarks.real_diagnoses DATA_FOLDER [--update]"""

import argparse
import re
from pathlib import Path

import polars as pl

import bestpoint as bp
from bestpoint.report import plot_murphy, plot_optimal_curves
from bestpoint.saving import replacing

PAGE = Path(__file__).parents[1] / "docs" / "real-diagnoses.md"


def block(report):
    return f"```text\n{report}\n```"


def theta(folder):
    """The winner of the M3 competition, on all 3,003 series."""
    rows = pl.read_parquet(folder / "forecasts" / "m3.parquet").filter(method="THETA")
    return bp.diagnose("y", "forecast", "mape", groups=["category", "series"], time="horizon", data=rows)


def inflation(folder):
    """Two surveys' forecasts of US inflation. The test lets errors be correlated within a year."""
    rows = pl.read_parquet(folder / "forecasts" / "spf_inflation.parquet")
    wide = rows.pivot("method", index=["quarter", "y"], values="forecast")
    return bp.compare("y", ["spf", "michigan"], "mse", time="quarter", horizon=4, data=wide)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--update", action="store_true", help=f"put the output and pictures into {PAGE.name}")
    arguments = parser.parse_args()
    texts = []
    for build, plot in ((theta, plot_optimal_curves), (inflation, plot_murphy)):
        report = build(arguments.folder)
        texts.append(block(report))
        print(report, end="\n\n")
        if arguments.update:
            plot(report).figure.savefig(PAGE.parent / "images" / f"{build.__name__}.png", dpi=110)
    if arguments.update:
        page = re.sub(r"(?s)```text\n.*?```", lambda _: texts.pop(0), PAGE.read_text(encoding="utf-8"))
        with replacing(PAGE) as draft:
            draft.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
