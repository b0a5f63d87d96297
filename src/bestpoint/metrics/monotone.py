"""The exact monotone fit of actuals to predictions."""

from dataclasses import replace

import numpy as np

from bestpoint.inputs import Domain, Floats, Ints, Policy, floats, select
from bestpoint.inputs.types import Column, Frame, RaiseOrSkip
from bestpoint.metrics import specs
from bestpoint.metrics.rows import checked_rows
from bestpoint.metrics.sample import Columns, Sample
from bestpoint.metrics.specs import MetricLike


def isotonic(
    y_true: Column,
    y_pred: Column,
    metric: MetricLike,
    *,
    sample_weight: Column | None = None,
    zeros: RaiseOrSkip = "raise",
    missing: RaiseOrSkip = "raise",
    data: Frame | None = None,
) -> Floats:
    """The non-decreasing function of `y_pred` that scores best on these rows.

    Parameters
    ----------
    y_true, y_pred : array-like or str
        The actuals, and the predictions that put them in order. Equal predictions get equal values.
    metric : str, Metric or callable
        What the fit minimises.
    sample_weight, zeros, missing
        As in `score`.
    data : dataframe, optional
        The frame in memory whose columns the other arguments name.

    Returns
    -------
    ndarray
        The fit for each row. A skipped row gets the fit at its prediction, or NaN if it has none.

    Examples
    --------
    >>> isotonic([1, 6, 2, 9], [1, 2, 3, 4], "mape")
    array([1., 2., 2., 9.])
    """
    judge = specs.metric(metric)
    (y, p, w, kept, skipped), columns = checked_rows(
        judge, y_true, y_pred, sample_weight, Policy(zeros, missing), data, predictions=Domain.REAL
    )
    sample, order = by_prediction(y, p, w, columns)
    levels = judge.isotonic(sample)
    fit = np.empty(len(y))
    fit[order] = levels if sample.runs == len(y) else sample.spread(levels)
    if not skipped:
        return fit
    every = floats(select(data, y_pred), "y_pred")
    whole = np.where(np.isnan(every), np.nan, np.interp(every, p[order[sample.starts[:-1]]], levels))
    whole[kept] = fit
    return whole


def by_prediction(
    y: Floats, p: Floats, w: Floats | None, columns: Columns | None = None
) -> tuple[Sample, Ints]:
    """The rows in order of prediction, one run for each distinct prediction; and that order."""
    order = p.argsort()
    ordered = p[order]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return replace(Sample.whole(y, w, None, columns).take(order, starts), p=ordered), order
