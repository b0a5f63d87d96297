"""What calibrating a file did, in words."""

from bestpoint.text.reading import left_out, what_was_read
from bestpoint.workflows.calibrating import Calibration


def calibration_text(result: Calibration) -> str:
    opening = what_was_read(result.reading)
    if blanks := result.reading.dataset.blanks():
        opening += f"\nNot used for learning: {left_out(blanks)}."
    return f"{opening}\n\n{result.calibrator}"


def about_past_rows(result: Calibration) -> str:
    if result.calibrator.held_out is None:
        return "Past rows got the final fix, which learned from them, so their score there is too good."
    text = "Past rows hold the value from a fit that did not see them, so scoring them is fair."
    if len(result.values.collect_schema()) > 1 and result.calibrator.columns.time:
        text += " Only the first rows, issued before any was known, have the final fit's quantiles."
    return text
