"""A fitted calibrator."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.calibration import storage
from bestpoint.calibration.columns import Columns
from bestpoint.calibration.distribution import Distribution, PastDistribution, Position
from bestpoint.calibration.predictor import Predictor
from bestpoint.calibration.summary import Summary
from bestpoint.errors import InputError
from bestpoint.formula import Expr
from bestpoint.inputs import Floats, Ints, floats, types
from bestpoint.metrics import Metric

if TYPE_CHECKING:
    from bestpoint.forecasts import Ensemble

MEMBER_LEVELS = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True, eq=False, repr=False)
class Calibrator:
    """Turns a model's predictions into the best ones for a metric. Print it to see what it gains and costs.

    Get one from `calibrate` or `load`.

    Attributes
    ----------
    metric : Metric
    columns : Columns
        The names of the columns that it was fitted to.
    summary : Summary
    held_out : ndarray or None
        For each row given to `calibrate`, its value from a fit that did not see it: what to write for past
        rows. With time, it is what `calibrate` on the rows known at its issue would have predicted. A skipped
        row is NaN. None after `load`, and for a lazy frame.
    baseline : ndarray or None
        The same for the predictions as given; among several, for the best single one.
    tested : ndarray of int or None
        The positions of the rows on which the summary was measured.

    Examples
    --------
    >>> import bestpoint as bp
    >>> bp.calibrate([2, 4, 6], [1, 2, 3], "mae", method="scale").predict([10])
    array([20.])
    """

    metric: Metric
    formula: Expr
    columns: Columns
    summary: Summary
    outcomes: Distribution | None = None
    held_out: Floats | None = field(default=None, kw_only=True)
    baseline: Floats | None = field(default=None, kw_only=True)
    tested: Ints | None = field(default=None, kw_only=True)
    past: tuple[PastDistribution, Ints] | None = field(default=None, kw_only=True)

    def predict(
        self,
        y_pred: types.Columns,
        *,
        X: types.Columns | None = None,
        groups: types.Columns | None = None,
        time: types.Column | None = None,
        issued: types.Column | None = None,
        data: types.Frame | None = None,
    ) -> Floats:
        """The calibrated predictions.

        Parameters
        ----------
        y_pred, X, groups
            As they were given to `calibrate`. Of a frame, only the fitted columns are read.
        time, issued : column, optional
            With them, a row gets the correction for its horizon and season. A row with no `issued` was
            issued at the last time that had an actual.
        data : dataframe, optional
            Holds the columns that are given by name, and any fitted ones that are not given at all, such as
            those that the metric reads.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import bestpoint as bp
        >>> cal = bp.calibrate([2, 6], [1, 2], "mae", method="scale", groups=["a", "b"])
        >>> cal.predict([10, 10], groups=["a", "b"])
        array([20., 30.])
        """
        return self.predictor(self.predictor.read(y_pred, X, groups, time, issued, data))[0]

    def quantiles(
        self,
        y_pred: types.Columns,
        levels: types.Values,
        *,
        X: types.Columns | None = None,
        groups: types.Columns | None = None,
        time: types.Column | None = None,
        issued: types.Column | None = None,
        data: types.Frame | None = None,
    ) -> Floats:
        """Quantiles of the outcome, which never cross. `summary.coverage` tells how well they held.

        Parameters
        ----------
        y_pred, X, groups, time, issued, data
            As for `predict`.
        levels : sequence of float
            Each between 0 and 1.

        Returns
        -------
        ndarray
            A line for each row, and a column for each level.

        Examples
        --------
        >>> import bestpoint as bp
        >>> cal = bp.calibrate(range(1, 100), [50] * 99, "mae")
        >>> cal.quantiles([50], [0.1, 0.5, 0.9])
        array([[10., 50., 90.]])
        """
        if self.outcomes is None:
            raise InputError(
                "This calibrator was saved in format 1, which holds no distribution. "
                "Refit it with calibrate to get quantiles."
            )
        wanted, locator = _read_levels(levels), self._locator
        return self.outcomes.errors.quantiles(
            wanted, Position(*locator(locator.read(y_pred, X, groups, time, issued, data)))
        )

    def held_out_quantiles(self, levels: types.Values) -> Floats:
        """For each row given to `calibrate`, the quantiles that go with its `held_out` value.

        Parameters
        ----------
        levels : sequence of float

        Returns
        -------
        ndarray
            A line for each row. It is NaN for a row that was not fitted, or was issued before any was known.

        Examples
        --------
        >>> import bestpoint as bp
        >>> bp.calibrate(range(1, 100), [50] * 99, "mae").held_out_quantiles([0.1, 0.9]).shape
        (99, 2)
        """
        if self.past is None:
            raise InputError(
                "A calibrator that was loaded, or fitted to a lazy frame, does not hold its past rows."
            )
        past, places = self.past
        return np.where(places[:, None] < 0, np.nan, past.quantiles(_read_levels(levels), places))

    def distribution(
        self,
        y_pred: types.Columns,
        *,
        X: types.Columns | None = None,
        groups: types.Columns | None = None,
        time: types.Column | None = None,
        issued: types.Column | None = None,
        data: types.Frame | None = None,
    ) -> "Ensemble":
        """Each row's outcome as a forecast, for which `optimum` answers any other metric with no refit.

        Parameters
        ----------
        y_pred, X, groups, time, issued, data
            As for `predict`.

        Returns
        -------
        Ensemble
            A hundred equally likely outcomes for each row.

        Examples
        --------
        >>> import bestpoint as bp
        >>> cal = bp.calibrate(range(1, 100), [50] * 99, "mae")
        >>> bp.optimum(cal.distribution([50]), "mse").round()
        array([50.])
        """
        from bestpoint.forecasts import Ensemble

        members = self.quantiles(
            y_pred, MEMBER_LEVELS, X=X, groups=groups, time=time, issued=issued, data=data
        )
        return Ensemble(members, axis=1)

    def transform(
        self, frame: types.FrameT, column: str | list[str] | None = None, *, name: str = "calibrated"
    ) -> types.FrameT:
        """The same kind of frame with one more column. A lazy frame stays lazy.

        Parameters
        ----------
        frame : dataframe
            Has the fitted columns, and needs no actual. Those of time and issue are optional.
        column : str or list of str, optional
            The predictions, where they have other names than in fitting.
        name : str
            The name of the new column.

        Returns
        -------
        dataframe

        Examples
        --------
        >>> import bestpoint as bp, polars as pl
        >>> past = pl.DataFrame({"y": [2, 4], "p": [1, 2]})
        >>> bp.calibrate("y", "p", "mae", method="scale", data=past).transform(past.drop("y")).rows()
        [(1, 2.0), (2, 4.0)]
        """
        from bestpoint.calibration.export import transform

        return transform(self.predictor, frame, column, name)  # type: ignore[no-any-return]

    def to_sql(
        self, column: str | list[str] | None = None, dialect: types.Dialect = "duckdb", *, time: bool = True
    ) -> str:
        """One SQL expression for the calibrated value.

        Parameters
        ----------
        column : str or list of str, optional
            The predictions, where they have other names than in fitting.
        dialect : {"duckdb", "postgresql", "spark"}
        time : bool
            Whether the table has the fitted columns of time and issue.

        Returns
        -------
        str

        Examples
        --------
        >>> import bestpoint as bp
        >>> '"forecast"' in bp.calibrate([2, 4], [1, 2], "mae", method="scale").to_sql("forecast")
        True
        """
        from bestpoint.calibration.export import to_sql

        return to_sql(self.predictor, column, dialect, time)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON, which `bestpoint.load` opens.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> import bestpoint as bp, pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "cal.json")
        ...     bp.calibrate([2, 4], [1, 2], "mae", method="scale").save(path)
        ...     bp.load(path).predict([10])
        array([20.])
        """
        storage.write(path, [self.saved])

    @property
    def saved(self) -> storage.Saved:
        """What a file holds of it."""
        return storage.Saved(self.metric, self.formula, self.columns, self.summary, self.outcomes)

    def __repr__(self) -> str:
        return str(self.summary)

    @cached_property
    def predictor(self) -> Predictor:
        """What reads the columns and runs the formula."""
        return Predictor(
            [self.formula], self.columns, self.metric, knows_every_label=self.outcomes is not None
        )

    @cached_property
    def _locator(self) -> Predictor:
        assert self.outcomes is not None
        return Predictor([*self.outcomes.position], self.columns, self.metric)


def _read_levels(levels: types.Values) -> Floats:
    wanted = floats(np.atleast_1d(np.asarray(levels)), "levels")
    if not (len(wanted) and ((wanted > 0) & (wanted < 1)).all()):
        raise InputError(f"levels must be between 0 and 1, such as [0.1, 0.5, 0.9], not {wanted.tolist()}.")
    return wanted
