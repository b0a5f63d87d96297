"""Diagnose published forecasts: python -m benchmarks.real_diagnoses DATA_FOLDER [--update]"""

import argparse
import re
from pathlib import Path

import polars as pl

import bestpoint as bp
from bestpoint.report import plot_murphy, plot_optimal_curves
from bestpoint.saving import replacing

PAGE = Path(__file__).parents[1] / "docs" / "real-diagnoses.md"
LEFT_OUT = ("Totals", "What calibration", "Bias by size", "Bias by series", "Bias over time", "Tuned for")


def block(report):
    """The printed report, without its longest tables."""
    sections = [text for text in str(report).split("\n\n") if not text.startswith(LEFT_OUT)]
    return "```text\n" + "\n\n".join(sections) + "\n```"


def theta(folder):
    """The winner of the M3 competition, on all 3,003 series."""
    rows = pl.read_parquet(folder / "forecasts" / "m3.parquet").filter(method="THETA")
    return bp.diagnose("y", "forecast", "mape", groups=["category", "series"], time="horizon", data=rows)


def inflation(folder):
    """Two surveys' forecasts of US inflation, each made four quarters ahead."""
    rows = pl.read_parquet(folder / "forecasts" / "spf_inflation.parquet")
    wide = rows.pivot("method", index=["quarter", "y"], values="forecast")
    wide = wide.with_columns(step=pl.col("quarter").rank("dense").cast(int)).with_columns(
        made=pl.col("step") - 4
    )
    return bp.compare("y", ["spf", "michigan"], "mse", time="step", issued="made", horizon=4, data=wide)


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
