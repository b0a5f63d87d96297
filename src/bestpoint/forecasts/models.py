"""Cut a table of a known layout into the forecasts of each model."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.column_names import level_of_each
from bestpoint.forecasts.ensembles import Ensemble, Ragged
from bestpoint.forecasts.frames import LongQuantiles, one_per_forecast
from bestpoint.forecasts.layouts import Layout, Long, Wide
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.inputs import Floats, Ints, Labels, Mask, cross, floats, labels
from bestpoint.questions import setting
from bestpoint.wording import counted, listed

USABLE_KINDS = ("quantile", "sample")  # a forecast that has both uses the first
OTHER_KINDS = ("mean", "median", "point", "cdf", "pmf")
ROW_NUMBER = re.compile(r"column 1|Unnamed: 0|index|__index_level_0__")  # what a nameless index is called
Table = nw.DataFrame[Any]


@dataclass(frozen=True, eq=False)
class ModelForecasts:
    """The forecasts of one model or series in a `ForecastTable`.

    Attributes
    ----------
    name : str
        The model or series, as the columns name it. It is empty if they do not.
    forecast : Forecast
        What `optimum`, `expected_loss` and `backtest` take.
    rows : ndarray of int
        The rows of the table that the forecasts were made of.
    codes : ndarray of int
        The forecast that each of those rows belongs to.
    """

    name: str
    forecast: Forecast
    rows: Ints
    codes: Ints

    @property
    def first_rows(self) -> Ints:
        """The row of the table at which each forecast begins."""
        return self.rows[np.unique(self.codes, return_index=True)[1]]

    def shared_values(self, column: Floats, name: str) -> Floats:
        """One value for each forecast, from a column of the table that is constant within it."""
        with _errors_at(self.rows):
            return one_per_forecast(column[self.rows], self.codes, name)


def read_models(
    frame: Table, layout: Layout, keys_are_named: bool, joining: dict[str, Any]
) -> tuple[list[ModelForecasts], list[str], list[str]]:
    """Each model's forecasts, the keys that identify them, and notes on what was assumed or left out."""
    keys, forecasts = layout.keys, layout.forecasts
    if isinstance(forecasts, Wide):
        models, notes = _read_wide(frame, forecasts, joining)
        return models, keys, notes
    if forecasts.kind and not _holds_kinds(_labels(frame, forecasts.kind)):
        keys, forecasts = keys if keys_are_named else [*keys, forecasts.kind], replace(forecasts, kind=None)
    keys = [name for name in keys if not (ROW_NUMBER.fullmatch(name) and frame[name].is_unique().all())]
    models, notes = _read_long(frame, forecasts, keys, joining)
    return models, keys, notes


@contextmanager
def _errors_at(rows: Ints) -> Iterator[None]:
    """Give a refusal of some `rows` its position in the whole table."""
    try:
        yield
    except RowError as error:
        error.row = error.row if error.row is None else int(rows[error.row])
        raise


def _floats(frame: Table, name: str) -> Floats:
    return floats(frame[name].to_native(), name)


def _labels(frame: Table, name: str) -> Labels:
    return labels(frame[name].to_native(), name)


def _is_among(column: Labels, words: Sequence[str | None]) -> Mask:
    """Whatever the case, the spaces and the punctuation."""
    plain = [text and re.sub(r"\W", "", unicodedata.normalize("NFKC", text).lower()) for text in column.texts]
    return np.array([text in words for text in plain], dtype=bool)[column.codes]


def _holds_kinds(column: Labels) -> bool:
    """Whether it says what each row is, as a hub's does, and not, say, the type of a product."""
    return bool(_is_among(column, USABLE_KINDS).any() or _is_among(column, [None, *OTHER_KINDS]).all())


def _read_wide(frame: Table, layout: Wide, joining: dict[str, Any]) -> tuple[list[ModelForecasts], list[str]]:
    models, used = [], np.zeros(len(frame), dtype=bool)
    for name, columns in (layout.quantiles or layout.samples).items():
        values = np.column_stack([_floats(frame, column) for column in columns])
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        used[rows] = True
        if len(rows):
            levels = list(layout.quantiles.get(name, {}).values())
            _require_rising(values[rows], layout.quantiles.get(name, {}))
            forecast = Quantiles(values[rows], levels, **joining) if levels else Ensemble(values[rows])
            models.append(ModelForecasts(name, forecast, rows, np.arange(len(rows))))
    unused = frame[np.flatnonzero(~used)]
    blank = np.count_nonzero(
        np.any([~column.is_null().to_numpy() for column in unused.iter_columns()], axis=0)
    )
    return models, [
        *layout.notes,
        *([f"Left out: {counted(int(blank), 'row')} (no forecast)."] if blank else []),
    ]


def _require_rising(values: Floats, levels: Mapping[str, float]) -> None:
    """Neighbouring quantiles may cross. The lowest and the highest often do only if they are models."""
    if len(levels) > 1 and len(values) >= 10:
        order, names = np.argsort(list(levels.values())), list(levels)
        if np.mean(values[:, order[0]] > values[:, order[-1]]) > 0.2:
            raise InputError(
                f'"{names[order[0]]}" is often above "{names[order[-1]]}", so they are not quantiles. '
                "If they are the forecasts of several models, score or calibrate them."
            )


def _read_long(
    frame: Table, layout: Long, keys: list[str], joining: dict[str, Any]
) -> tuple[list[ModelForecasts], list[str]]:
    marks = {name: _labels(frame, name) for name in (layout.level, *layout.members) if name}
    left = ~np.isnan(_floats(frame, layout.value))
    for column in marks.values():
        left |= ~_is_among(column, [None])
    if not left.any():
        return [], []
    codes = cross([_labels(frame, name) for name in keys])[0] if keys else np.zeros(len(frame), np.intp)
    if layout.kind is None:
        # A mean beside the quantiles is a forecast of another kind.
        wanted = left & ~_is_among(marks[layout.level], ["mean"]) if layout.level else left
        parts = [(layout, wanted)]
    else:
        kinds = _labels(frame, layout.kind)
        quantiles, samples = (left & _is_among(kinds, [kind]) for kind in USABLE_KINDS)
        of_samples = replace(layout, level=None, members=list(marks))
        parts = [(layout, quantiles), (of_samples, samples & ~np.isin(codes, codes[quantiles]))]
        if not (quantiles | samples).any():
            raise InputError(
                f'Column "{layout.kind}" has only rows of {listed(sorted(filter(None, kinds.texts)))}. '
                'A best point needs rows of "quantile" or "sample".'
            )
    models = [
        _read_rows(frame, part, np.flatnonzero(rows), codes, marks, keys, joining)
        for part, rows in parts
        if rows.any()
    ]
    others = int(left.sum()) - sum(len(model.rows) for model in models)
    return models, [f'Left out: {counted(others, "row")} of another "{layout.kind or layout.level}".'] * bool(
        others
    )


def _read_rows(
    frame: Table,
    layout: Long,
    rows: Ints,
    codes: Ints,
    marks: dict[str, Labels],
    keys: list[str],
    joining: dict[str, Any],
) -> ModelForecasts:
    """The forecasts in some `rows` of a long table, numbered as they first appear."""
    _, firsts, codes = np.unique(codes[rows], return_index=True, return_inverse=True)
    codes = firsts.argsort().argsort()[codes]
    if len(firsts) == len(rows) > 1:
        raise InputError(
            f"No two rows agree in {listed(keys)}, so each would be a forecast of its own. "
            f"Name the columns that identify a forecast with {setting('keys')}."
        )
    with _errors_at(rows):
        if layout.level:
            levels = level_of_each(marks[layout.level][rows])
            columns = {layout.value: _floats(frame, layout.value)[rows], layout.level: levels}
            return ModelForecasts("", LongQuantiles(codes, columns, **joining), rows, codes)
        _refuse_repeated_members(codes, {name: column[rows] for name, column in marks.items()})
        return ModelForecasts(
            "", Ragged(codes, {name: _floats(frame, name)[rows] for name in layout.numbers}), rows, codes
        )


def _refuse_repeated_members(codes: Ints, members: dict[str, Labels]) -> None:
    """One number twice means two forecasts under the same keys, whose samples must not be pooled."""
    if members:
        name = next(iter(members))
        cells = cross([labels(codes, "forecast"), *members.values()])[0]
        repeated = (np.bincount(cells)[cells] > 1) & ~_is_among(members[name], [None])
        if repeated.any():
            advice = "Each forecast needs keys of its own. Is a key column left out?"
            problem = "repeats a member of the same forecast"
            raise RowError(name, problem, int(repeated.sum()), int(repeated.argmax()), advice)
