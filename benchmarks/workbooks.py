"""A planner's large workbook, in and out: seconds and peak memory, with and without calibrating.

python -m benchmarks.workbooks [--items 20000] [--months 36]

The workbooks are generated. The last six months have no actuals.
"""

import argparse
import datetime
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xlsxwriter

FUTURE = 6


def layouts(items, months):
    rng = np.random.default_rng(0)
    level = rng.lognormal(5, 1, (items, 1))
    forecasts = (level * rng.lognormal(0.1, 0.1, (items, months))).round().tolist()
    actuals = (1 + level * rng.lognormal(0, 0.4, (items, months - FUTURE))).round().tolist()
    actuals = [row + [None] * FUTURE for row in actuals]
    days = [datetime.date(2024 + month // 12, month % 12 + 1, 1) for month in range(months)]
    series = [
        (f"SKU{item:06}", *figures) for item, figures in enumerate(zip(actuals, forecasts, strict=True))
    ]

    def key_figures():
        yield ["Item", "Key Figure", *days]
        for name, actual, forecast in series:
            yield [name, "Actual", *actual]
            yield [name, "Forecast", *forecast]

    def pairs():
        yield [None, *(cell for day in days for cell in (day, None))]
        yield ["Item", *["Actual", "Forecast"] * months]
        for name, *figures in series:
            yield [name, *(cell for pair in zip(*figures, strict=True) for cell in pair)]

    def long():
        yield ["Item", "Month", "Actual", "Forecast"]
        for name, *figures in series:
            yield from ([name, *cells] for cells in zip(days, *figures, strict=True))

    return {"key-figure rows": key_figures, "pairs of columns": pairs, "a row for each forecast": long}


def save(path, rows):
    with xlsxwriter.Workbook(path, {"constant_memory": True, "default_date_format": "mmm-yy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


# Reading and writing alone, with the forecasts themselves as the new values.
FILES_ALONE = "import sys, bestpoint as bp; d = bp.read(sys.argv[1]); d.write(sys.argv[2], d.frame[d.pred])"


def measure(*args):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, args)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return (
        f"{time.perf_counter() - start:.1f} s | {usage.ru_utime + usage.ru_stime:.1f} s | {gigabytes:.2f} GB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--months", type=int, default=36)
    sizes = parser.parse_args()
    print("| layout | job | elapsed | CPU | peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in layouts(sizes.items, sizes.months).items():
            save(path := Path(folder, "plan.xlsx"), rows())
            output = Path(folder, "out.xlsx")
            print(f"| {name} | read and write | {measure('-c', FILES_ALONE, path, output)} |")
            command = ["-m", "bestpoint", "calibrate", path, "-m", "mape", "-o", output]
            print(f"| {name} | calibrate | {measure(*command)} |")


if __name__ == "__main__":
    main()
