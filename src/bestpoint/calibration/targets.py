"""One calibrator for each of several targets, and the opening of saved ones."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bestpoint.calibration import storage
from bestpoint.calibration.calibrator import MEMBER_LEVELS, Calibrator
from bestpoint.calibration.summary import Summary
from bestpoint.errors import InputError
from bestpoint.inputs import Floats, types
from bestpoint.observations.reading import prediction_columns

if TYPE_CHECKING:
    from bestpoint.forecasts import Ensemble


@dataclass(frozen=True, eq=False, repr=False)
class Calibrators:
    """What `calibrate` gives for several targets. `cal[name]` or `cal[position]` is one target's Calibrator.

    Attributes
    ----------
    targets : mapping of str to Calibrator

    Examples
    --------
    >>> import bestpoint as bp
    >>> cal = bp.calibrate([[2, 3], [4, 6]], [[1, 1], [2, 2]], "mae", method="scale")
    >>> cal.predict([[10, 10]])
    array([[20., 30.]])
    """

    targets: Mapping[str, Calibrator]

    def __getitem__(self, target: str | int) -> Calibrator:
        return self.targets[target] if isinstance(target, str) else list(self.targets.values())[target]

    @property
    def summary(self) -> dict[str, Summary]:
        """Each target's summary."""
        return {name: one.summary for name, one in self.targets.items()}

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
        """The calibrated predictions of every target.

        Parameters
        ----------
        y_pred : columns
            One for each target.
        X, groups, time, issued, data
            As for `Calibrator.predict`.

        Returns
        -------
        ndarray
            A line for each row, and a column for each target.
        """
        options: dict[str, Any] = {"X": X, "groups": groups, "time": time, "issued": issued, "data": data}
        return np.column_stack([one.predict(column, **options) for one, column in self._pairs(y_pred, data)])

    def quantiles(
        self, y_pred: types.Columns, levels: types.Values, **columns: types.Columns | types.Frame
    ) -> Floats:
        """Quantiles of every target.

        Parameters
        ----------
        y_pred, levels
            A column of predictions for each target, and the levels between 0 and 1.
        **columns
            `X`, `groups`, `time`, `issued` and `data`, as for `Calibrator.predict`.

        Returns
        -------
        ndarray of shape (rows, targets, levels)

        Examples
        --------
        >>> import bestpoint as bp
        >>> cal = bp.calibrate([[y, 2 * y] for y in range(1, 100)], [[50, 100]] * 99, "mae")
        >>> cal.quantiles([[50, 100]], [0.1, 0.9]).tolist()
        [[[10.0, 90.0], [20.0, 180.0]]]
        """
        options: dict[str, Any] = columns
        pairs = self._pairs(y_pred, columns.get("data"))
        return np.stack([one.quantiles(column, levels, **options) for one, column in pairs], axis=1)

    def distribution(self, y_pred: types.Columns, **columns: types.Columns | types.Frame) -> "Ensemble":
        """Each row's outcome under every target, for which `optimum` answers any other metric with no refit.

        Parameters
        ----------
        y_pred, **columns
            As for `quantiles`.

        Returns
        -------
        Ensemble
            A hundred equally likely outcomes for each row and target.

        Examples
        --------
        >>> import bestpoint as bp
        >>> cal = bp.calibrate([[y, 2 * y] for y in range(1, 100)], [[50, 100]] * 99, "mae")
        >>> bp.optimum(cal.distribution([[50, 100]]), "mse").round().tolist()
        [[50.0, 100.0]]
        """
        from bestpoint.forecasts import Ensemble

        return Ensemble(self.quantiles(y_pred, MEMBER_LEVELS, **columns), axis=2)

    def _pairs(self, y_pred: Any, data: Any) -> Iterable[tuple[Calibrator, Any]]:
        """Each target's calibrator, with its column of predictions."""
        are_names = isinstance(y_pred, list | tuple) and all(isinstance(name, str) for name in y_pred)
        given = prediction_columns(y_pred, data if are_names else None)
        fitted = [one.columns.pred for one in self.targets.values()]
        if given.keys() >= set(fitted):
            given = {name: given[name] for name in map(str, fitted)}
        if len(given) != len(fitted):
            raise InputError(f"There are {len(fitted)} targets, but y_pred has {len(given)} columns.")
        return zip(self.targets.values(), given.values(), strict=True)

    def transform(self, frame: types.FrameT, *, name: str = "calibrated") -> types.FrameT:
        """The same kind of frame with one more column for each target.

        Parameters
        ----------
        frame : dataframe
            Has the fitted columns, and needs no actuals.
        name : str
            The new columns are called this, an underscore, and the target.

        Returns
        -------
        dataframe

        Examples
        --------
        >>> import bestpoint as bp, polars as pl
        >>> past = pl.DataFrame({"a": [2, 4], "b": [3, 6], "p": [1, 2], "q": [1, 2]})
        >>> bp.calibrate(["a", "b"], ["p", "q"], "mae", method="scale", data=past).transform(past).columns[4:]
        ['calibrated_a', 'calibrated_b']
        """
        for target, one in self.targets.items():
            frame = one.transform(frame, name=f"{name}_{target}")
        return frame

    def to_sql(self, dialect: types.Dialect = "duckdb", *, time: bool = True) -> dict[str, str]:
        """One SQL expression for each target.

        Parameters
        ----------
        dialect, time
            As for `Calibrator.to_sql`.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bestpoint as bp
        >>> past = {"a": [2, 4], "b": [3, 6], "p": [1, 2], "q": [1, 2]}
        >>> list(bp.calibrate(["a", "b"], ["p", "q"], "mae", method="scale", data=past).to_sql())
        ['a', 'b']
        """
        return {name: one.to_sql(dialect=dialect, time=time) for name, one in self.targets.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write them all to one file, which `bestpoint.load` opens.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> import bestpoint as bp, pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "cal.json")
        ...     bp.calibrate([[2, 3], [4, 6]], [[1, 1], [2, 2]], "mae", method="scale").save(path)
        ...     bp.load(path).predict([[10, 10]])
        array([[20., 30.]])
        """
        storage.write(path, [one.saved for one in self.targets.values()], list(self.targets))

    def __repr__(self) -> str:
        return "\n\n".join(f"{name}: {one}" for name, one in self.targets.items())


def load(path: str | os.PathLike[str]) -> Calibrator:
    """Open a saved calibrator. The file holds only data, and nothing in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Calibrator
        Or `Calibrators`, for a file of several targets.

    Examples
    --------
    >>> import bestpoint as bp, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cal.json")
    ...     bp.calibrate([2, 4], [1, 2], "mae", method="scale").save(path)
    ...     bp.load(path).predict([10])
    array([20.])
    """
    saved, names = storage.read(path)
    found = [Calibrator(*one) for one in saved]
    return Calibrators(dict(zip(names, found, strict=True))) if names else found[0]  # type: ignore[return-value]
