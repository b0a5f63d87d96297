"""`calibrate`: from a user's arguments to a Calibrator."""

from dataclasses import replace
from typing import Literal

import numpy as np

from bestpoint.calibration.arguments import MOST_ROWS, MOST_SERIES_ROWS, Options, name_columns, read_arguments
from bestpoint.calibration.calibrator import Calibrator
from bestpoint.calibration.columns import Columns, variables_of
from bestpoint.calibration.distribution import Distribution, Position
from bestpoint.calibration.evaluating import evaluate
from bestpoint.calibration.figures import measure
from bestpoint.calibration.named import MAPS
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.pipeline import Calibration, run_calibration
from bestpoint.calibration.targets import Calibrators
from bestpoint.calibration.words import describe
from bestpoint.engines import as_lazy
from bestpoint.errors import InputError
from bestpoint.formula import Expr, Program
from bestpoint.inputs import (
    Floats,
    Ints,
    Policy,
    types,
)
from bestpoint.metrics import MetricLike, specs
from bestpoint.metrics.levels import LevelsLike, read_levels
from bestpoint.observations import Observations, Request, sample_indices
from bestpoint.observations.ordering import sort_rows
from bestpoint.observations.table import first_time_to_keep
from bestpoint.questions import setting
from bestpoint.scoring.targets import naming_target, split_targets


def calibrate(
    y_true: types.Columns,
    y_pred: types.Columns,
    metric: MetricLike,
    *,
    method: types.Method = "auto",
    X: types.Columns | None = None,
    groups: types.Columns | None = None,
    time: types.Column | None = None,
    issued: types.Column | None = None,
    sample_weight: types.Column | None = None,
    per: types.Columns | None = None,
    judged_at: LevelsLike | None = None,
    integer: bool = False,
    multiple_of: float | types.Column | None = None,
    max_bias: float | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    keep_together: types.Columns | None = None,
    ahead: float | types.Values | None = None,
    zeros: types.RaiseOrSkip = "raise",
    missing: types.RaiseOrSkip = "raise",
    trailing_zeros: Literal["raise", "keep"] = "raise",
    data: types.Frame | None = None,
) -> Calibrator:
    """Learn the best predictions for a metric, from predictions on rows that the models were not trained on.

    Parameters
    ----------
    y_true : column
        The actuals. Several columns are several targets, each calibrated with its own column of `y_pred`.
    y_pred : column or columns
        One model's predictions, or several to blend. Among several, a model may lack some rows.
    metric : str, Metric or function
    method : str
        "auto" tests its fix, and changes nothing without a reliable gain. "none", "scale", "shift", "power",
        "curve", "isotonic" and "features" are fitted as asked.
    X : columns, optional
        Features: numbers with gaps, dates and categories.
    groups : columns, optional
        Labels such as item and store. With `time`, each combination is a series.
    time : column, optional
        The period that a row is about. Its actual is known from then on, and validation goes forward.
    issued : column, optional
        When each forecast was made. Without it, that was just before its time.
    sample_weight : column, optional
    per : columns, optional
        Aim at the mean of these series' own scores.
    judged_at : list of lists of names, optional
        Aim at the mean of the scores on sums at these levels, as in `score`.
    integer : bool
        Predict whole numbers.
    multiple_of : number or column, optional
        Predict multiples of a pack size.
    max_bias : float, optional
        Keep the total within this share of the actual total, on the rows given.
    bounds : pair of float or None, optional
        The lowest and the highest outcome that there can be. None leaves a side open.
    keep_together : columns, optional
        Labels such as the customer. Rows with one label stay on one side of a split, so the gain is that on
        new labels.
    ahead : number or numbers, optional
        Without `issued`, also measure the gain this many periods after a series' last actual, as
        `summary.ahead`. It does not change the fix.
    zeros, missing : {"raise", "skip"}
        What to do with zero actuals that the metric cannot score, and with missing values.
    trailing_zeros : {"raise", "keep"}
        What to do with last periods in which every actual is 0, which may be periods still to come.
    data : dataframe, optional
        With it, columns are given by name. It may be a lazy frame of Polars, DuckDB, Dask or Spark.

    Returns
    -------
    Calibrator
        Or `Calibrators`, for several targets.

    Examples
    --------
    >>> calibrate([1, 10, 100], [10, 10, 10], "mse", method="scale").predict([10])
    array([37.])
    """
    arguments = {name: value for name, value in locals().items() if name not in ("y_true", "y_pred")}
    if len(targets := split_targets(y_true, y_pred, data)) > 1:
        found = {}
        for name, pair in targets.items():
            with naming_target(name):
                found[name] = calibrate(*pair, **arguments)
        return Calibrators(found)  # type: ignore[return-value]
    y_true, y_pred = next(iter(targets.values()), (y_true, y_pred))

    if integer and multiple_of is not None:
        raise InputError(f"Give {setting('integer', True)} or {setting('multiple_of')}, not both.")
    request = Request(y_true, y_pred, sample_weight, groups, X, time, issued, data, Policy(zeros, missing))
    levels = () if judged_at is None else read_levels(judged_at)
    options = Options(
        method,
        max_bias,
        per,
        levels,
        1 if integer else multiple_of,
        bounds,
        keep_together,
        ahead,
        trailing_zeros,
    )
    calibrator = fit_calibrator(*read_arguments(specs.metric(metric), request, options))
    return (
        calibrator
        if as_lazy(data) is None
        else replace(calibrator, held_out=None, baseline=None, tested=None, past=None)
    )


def fit_calibrator(
    rows: Observations, objective: Objective | None = None, columns: Columns | None = None
) -> Calibrator:
    """Calibrate checked rows. Of very many, only some are fitted and tested."""
    objective = objective or Objective()
    if rows.time and not np.ptp(rows.time.values):
        rows = replace(rows, time=None, issued=None)
    chosen = _choose_rows(rows, objective)
    if is_sample := not isinstance(chosen, slice):
        together = None if objective.together is None else objective.together[chosen]
        objective = replace(
            objective, every_row=objective.every_row or rows, unsampled=rows, together=together
        )
    found = run_calibration(rows[chosen], objective)
    positions = np.arange(len(rows)) if rows.positions is None else rows.positions

    count = max(len(rows) + sum(rows.skipped.values()), positions[-1] + 1)

    def for_each_given_row(formula: Expr, held_out: Floats) -> Floats:
        values = np.full(count, np.nan)
        if is_sample:  # no fit saw the other rows, but with time it saw later ones
            values[positions] = evaluate(Program(formula), variables_of(rows))
        values[positions[chosen]] = held_out
        return values

    places = np.full(count, -1)
    places[positions[chosen]] = np.arange(len(found.rows))
    return Calibrator(
        objective.sum_metric or rows.metric,
        found.formula,
        columns or name_columns(rows, Request(None, None)),
        describe(found, measure(found)),
        _distribution(found),
        held_out=for_each_given_row(found.given if rows.time else found.formula, found.values["after"]),
        baseline=for_each_given_row(found.given, found.values["before"]),
        tested=positions[chosen][found.tested],
        past=(found.past, places),
    )


def _distribution(found: Calibration) -> Distribution:
    """Of the outcome itself, which is zero as often as the actuals were, though the metric skipped those."""
    outcomes, rows = found.distribution, found.objective.every_row
    if rows and found.basis.scale.multiplies and found.rows.y.all() and not rows.y.all():
        rows = rows[sample_indices(len(rows), MOST_ROWS)]
        centres = Position(*(evaluate(Program(x), variables_of(rows)) for x in outcomes.position))
        return replace(outcomes, errors=outcomes.errors.with_zeros(centres, rows.y == 0))
    return outcomes


def _choose_rows(rows: Observations, objective: Objective) -> Ints | slice:
    """The rows that a lazy frame would bring into memory. Sums and exact group factors need them all."""
    if objective.levels or objective.per is not None or (rows.groups and objective.method in MAPS):
        return slice(None)
    most = MOST_SERIES_ROWS if rows.groups or rows.time else MOST_ROWS
    if len(rows) <= most:
        return slice(None)
    order = sort_rows(rows)
    if rows.groups and rows.time:
        order = order[rows.time.values[order] >= first_time_to_keep(rows.time.values, None, most)]
    return np.sort(order[np.arange(min(most, len(order))) * max(most, len(order)) // most])
