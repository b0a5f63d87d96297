"""The forecasts before and after calibration: by period, by item, and by version and lag."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.errors import BestpointError
from bestpoint.evaluation.calibrating import CalibratedRows
from bestpoint.evaluation.scores import row_losses
from bestpoint.evaluation.slices import by_period, group_columns
from bestpoint.formula.text import COLUMN
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.observations import Observations, sum_by
from bestpoint.scoring import value_added
from bestpoint.validation import Validation

if TYPE_CHECKING:
    from polars import DataFrame

MOST_PERIODS = 120
ROWS_FOR_VALUE_ADDED = 1_000_000
ITEM_FIGURES = ("rows", "before", "after", "gain")
CALIBRATED = "calibrated"


def period_columns(validation: Validation, calibration: CalibratedRows) -> dict[str, Any]:
    """Each period's totals. An actual that was forecast several times counts once, with their mean."""
    rows = validation.rows
    slices, starts, lengths = by_period(validation, MOST_PERIODS)
    repeats = _repeats_within_periods(validation)
    actual, forecast, calibrated = (
        slices.sums(values / repeats) / lengths for values in (rows.y, calibration.before, calibration.after)
    )
    is_tested = np.bincount(slices.codes[calibration.is_tested], minlength=len(lengths)) > 0
    return {
        "period": starts,
        "periods": lengths,
        "actual": actual,
        "forecast": forecast,
        CALIBRATED: np.where(is_tested, calibrated, np.nan),
    }


def _repeats_within_periods(validation: Validation) -> Ints | int:
    outcomes, periods = validation.outcomes, validation.periods
    if periods is None or outcomes.max() + 1 == len(outcomes):
        return 1
    codes = dense(outcomes.astype(np.intp) * (periods.max() + 1) + periods)[0]
    return np.bincount(codes)[codes]


@np.errstate(all="ignore")
def item_columns(rows: Observations, calibration: CalibratedRows) -> dict[str, Any]:
    """Each series' score on its tested rows, and the share of the whole loss that calibrating it saves."""
    series, weights = rows.series, rows.w * calibration.is_tested

    def sums(values: Floats | float) -> Floats:
        return sum_by(series, np.where(calibration.is_tested, values * weights, 0))

    weight, before, after = (
        sums(1),
        sums(row_losses(rows, calibration.before)),
        sums(row_losses(rows, calibration.after)),
    )
    gains = (before - after) / abs(before[np.isfinite(before)].sum())
    order = np.argsort(-gains, kind="stable")
    order = order[weight[order] > 0]
    examples = np.empty(len(weight), dtype=np.intp)
    examples[series] = np.arange(len(rows))
    divisors = [sums(term(y=rows.y / rows.unit)) / weight for term in rows.metric.terms[1:]]
    divisors = [np.where(divisor == 0, np.nan, divisor) for divisor in divisors]
    unit = 1.0 if divisors else rows.score_of(1.0)
    scores = [unit * rows.metric.finish(losses / weight, *divisors) for losses in (before, after)]
    figures = (np.bincount(series[calibration.is_tested], minlength=len(weight)), *scores, gains)
    return group_columns(rows, examples[order], ITEM_FIGURES) | {
        name: column[order] for name, column in zip(ITEM_FIGURES, figures, strict=True)
    }


def value_added_table(rows: Observations, calibration: CalibratedRows) -> "DataFrame | None":
    """`value_added` of each version and of the calibrated forecast, for all lags together and then for each.

    None where the rows have no naive forecast, as when the groups do not tell the series apart.
    """
    import polars as pl

    if rows.time is None:
        return None
    versions = dict(rows.predictions)
    if calibration.has_change:
        name = CALIBRATED + "_" * (CALIBRATED in versions)
        versions[name] = np.where(calibration.is_tested, calibration.after, np.nan)
    # Columns go by role, since the user's own names could clash with each other and with the result's.
    roles = {f"version {position}": name for position, name in enumerate(versions)}
    columns = {role: versions[name] for role, name in roles.items()}
    columns |= {name.removeprefix(COLUMN): column for name, column in rows.parameters.items()}
    known: dict[str, Any] = {"y_true": rows.y, "groups": rows.series, "sample_weight": rows.weights}
    # Counted back from the end, the times cannot be mistaken for dates such as 202601.
    end = rows.time.values.max()
    known |= {"time": rows.time.values - end, "issued": rows.issued and rows.issued.values - end}
    arguments: dict[str, Any] = {role: f"the {role}" for role, column in known.items() if column is not None}
    columns |= {name: known[role] for role, name in arguments.items()}
    times, latest = rows.time.values, max(len(rows) - ROWS_FOR_VALUE_ADDED, 0)
    recent = times >= np.partition(times, latest)[latest]
    arguments |= {"versions": list(roles), "metric": rows.metric, "zeros": "skip"}
    data = pl.DataFrame({name: column[recent] for name, column in columns.items()})
    try:
        tables = [
            value_added(**arguments, by=[], data=data).select(pl.lit(None, pl.Int64).alias("lag"), pl.all())
        ]
        tables += [value_added(**arguments, data=data)] if rows.issued else []
    except BestpointError:
        return None
    table: DataFrame = pl.concat(tables, how="vertical_relaxed")
    return table.filter(pl.col("rows") > 0).drop("skipped").with_columns(pl.col("forecast").replace(roles))
