"""Run a calibrator's formula on columns in memory."""

import numpy as np

from bestpoint.calibration.columns import Variables
from bestpoint.calibration.scale import LARGEST
from bestpoint.formula import Program
from bestpoint.inputs import Floats, Labels
from bestpoint.parallel import blocks, map_blocks


def evaluate(program: Program, values: Variables) -> Floats:
    """The finite value for each row."""
    results = np.empty(len(next(iter(values.values()))))

    def fill(rows: slice) -> None:
        found = program(**{name: column[rows] for name, column in values.items()})
        np.clip(found, -LARGEST, LARGEST, out=results[rows])

    # A lookup matches each of its labels once a call, so many labels repay longer blocks.
    labels = max((len(column.values) for column in values.values() if isinstance(column, Labels)), default=0)
    map_blocks(fill, blocks(len(results), size=max(1 << 16, 10 * labels)))
    return results
