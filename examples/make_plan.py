"""Generate plan.xlsx: a made-up planner's workbook, with the months across and three rows for each item.

The statistical forecast has a bias for each item. The sales team knows some of each month's surprise,
and is too hopeful. The last three months have no actuals yet.
"""

from datetime import datetime
from pathlib import Path

import numpy as np
import xlsxwriter

FAMILIES, ITEMS = ("Tea", "Coffee", "Cocoa"), 30
KNOWN_MONTHS, FUTURE_MONTHS = 24, 3
MONTHS = [datetime(2025 + month // 12, month % 12 + 1, 1) for month in range(KNOWN_MONTHS + FUTURE_MONTHS)]


def rows(rng):
    count = len(MONTHS)
    for item in range(ITEMS):
        season = 1 + 0.25 * np.sin(2 * np.pi * (np.arange(count) + rng.uniform(0, 12)) / 12)
        usual, surprise = rng.lognormal(6, 0.7) * season, rng.lognormal(0, 0.3, count)
        measures = {
            "Actual": (usual * surprise)[:KNOWN_MONTHS],
            "Statistical": usual * rng.lognormal(0, 0.15),
            "Sales": usual * surprise**0.5 * rng.lognormal(0.2, 0.2, count),
        }
        for measure, values in measures.items():
            yield [f"P{item + 1:03}", FAMILIES[item % len(FAMILIES)], measure, *values.round()]


if __name__ == "__main__":
    with xlsxwriter.Workbook(Path(__file__).with_name("plan.xlsx")) as book:
        book.set_properties({"created": MONTHS[KNOWN_MONTHS]})  # the same bytes on every run
        sheet = book.add_worksheet("Plan")
        header = book.add_format({"bold": True, "num_format": "mmm-yy"})
        sheet.write_row(0, 0, ["Item", "Family", "Measure", *MONTHS], header)
        for line, row in enumerate(rows(np.random.default_rng(0)), 1):
            sheet.write_row(line, 0, row)
        sheet.set_column(2, 2, 12)
        sheet.freeze_panes(1, 3)
