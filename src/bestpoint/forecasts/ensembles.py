"""Forecasts given as values: one sample, the members along an axis, or runs of any lengths."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from bestpoint.errors import InputError, RowError
from bestpoint.forecasts.base import Forecast, Law, OnlyZero, Part
from bestpoint.forecasts.labelled import is_xarray, labels_without, paired_with
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Domain, Floats, Ints, Mask, Rule, numbers, require_aligned
from bestpoint.inputs.screening import is_clean, require_rows, screen
from bestpoint.inputs.types import Values
from bestpoint.metrics import Sample
from bestpoint.metrics.functionals import Tilted
from bestpoint.metrics.sample import Term
from bestpoint.parallel import BLOCK, blocks, map_blocks
from bestpoint.wording import counted

MOST_LANDMARKS = 512
Columns = dict[str, NDArray[Any]]  # the values, then the weights if there are any


class Members(Law):
    """Each run of a sample as a law."""

    def __init__(self, task: Task, sample: Sample) -> None:
        super().__init__(task, sample.runs)
        columns = {name: column.repeat(sample.sizes) for name, column in task.columns.items()}
        self.sample = replace(sample, columns=columns)

    def optimum(self) -> Floats:
        return self.task.metric.solve(self.sample)

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        sample = self.sample
        totals = sample.totals(
            lambda y, p, **rest: term(y=y.astype(np.float64, copy=False), **rest), at, which
        )
        return totals / sample.run_weights[which]

    def landmarks(self) -> Floats:
        values = self.sample.merged()
        steps = np.linspace(0, 1, min(values.sizes.max(), MOST_LANDMARKS))
        marks = values.y[values.starts[:-1, None] + np.rint(steps * (values.sizes[:, None] - 1)).astype(int)]
        return marks - self.task.reach(marks.T, np.arange(self.size)).T if self.task.is_hit_rate else marks  # type: ignore[no-any-return]


class Runs(Forecast):
    """Forecasts whose values are read, and screened, a batch at a time."""

    @abstractmethod
    def read(self, rows: slice) -> tuple[Columns, Ints]:
        """The members of `rows` one after another, and where each forecast's start."""

    @abstractmethod
    def locate(self, error: RowError, broken: Mask) -> RowError:
        """A refusal of the members marked `broken`, in terms of the rows that the user gave."""

    def laws(self, rows: slice, task: Task) -> Iterator[Part]:
        columns, starts = self.read(rows)
        positions = np.arange(rows.start, rows.stop)
        y, *w = columns.values()
        zeros_go = task.needs_nonzero and task.policy.zeros == "skip" and bool(self.shape)
        clean = all(map(_is_clean, columns.values(), (task.metric.actuals, Domain.POSITIVE)))
        if zeros_go or not clean:
            kept = np.ones(len(y), dtype=bool) if clean else self._screen(columns, task)
            if zeros_go:
                zeros = (y == 0) & (w[0] > 0) if w else y == 0
                only = _any(zeros, starts) & ~_any(kept & ~zeros, starts)
                kept &= ~only.repeat(np.diff(starts))
                yield positions[only], OnlyZero(task.take(positions[only]), int(only.sum()))
            if not kept.all():
                sizes = np.add.reduceat(kept, starts[:-1], dtype=np.intp) if self.shape else kept.sum()[None]
                positions, starts = positions[sizes > 0], np.append(0, sizes[sizes > 0].cumsum())
                y, *w = (column[kept] for column in columns.values())
        if len(positions):
            # Means and quantiles widen one long run a block at a time.
            narrow = not self.shape and y.dtype == np.float32 and isinstance(task.metric.functional, Tilted)
            sample = Sample(y if narrow else y.astype(np.float64, copy=False), None, starts)
            if w:
                weights = np.divide(w[0], sample.spread(sample.reduce(np.maximum, w[0])), dtype=np.float64)
                sample = Sample(sample.y, weights, starts)
            yield positions, Members(task.take(positions), sample)

    def why_not(self, row: int, task: Task) -> str:
        values, *weights = self.read(slice(row, row + 1))[0].values()
        if np.nan_to_num(values)[weights[0] > 0 if weights else ...].any():
            return "The values' total is too large for a floating-point number. Use a larger unit."
        return super().why_not(row, task)

    def _screen(self, columns: Columns, task: Task) -> Mask:
        values, *weights = columns
        rules = task.policy.rules({values: task.metric.actuals}, next(iter(weights), None), task.metric.label)
        try:
            return screen(columns, rules)[0]
        except RowError:
            self._refuse(rules)
        except InputError:  # nothing is left of this batch, but something may be of the others
            if not self.shape:
                raise
            return np.zeros(len(columns[values]), dtype=bool)

    def _refuse(self, rules: list[Rule]) -> NoReturn:
        """Screen all batches at once, so that the refusal counts every row."""
        columns = self.read(slice(0, self.size))[0]
        try:
            screen(columns, rules)
        except RowError as error:
            rule = next(rule for rule in rules if rule[:2] == (error.column, error.problem))
            kept = screen(columns, rules[: rules.index(rule)])[0]
            raise self.locate(error, kept & rule.breaks(columns[rule.column])) from None
        raise AssertionError("a batch was refused, so the whole must be")


class Ensemble(Runs):
    """Forecasts given as members, as an object that `optimum` takes with no further argument.

    Parameters
    ----------
    values : array-like
        The members of every forecast.
    sample_weight : array-like, optional
        One weight for each member, or for each value.
    axis : int or None, default -1
        The axis along which the members of one forecast lie. With None, all values are one sample.

    Attributes
    ----------
    values : ndarray
        The members, along the last axis.
    shape : tuple of int
        That of the array of forecasts.

    Examples
    --------
    >>> from bestpoint import optimum
    >>> optimum(Ensemble([[1, 10, 100], [4, 5, 9]]), "mae")
    array([10.,  5.])
    """

    def __init__(self, values: Values, *, sample_weight: Values | None = None, axis: int | None = -1) -> None:
        if not hasattr(values, "__len__") or isinstance(values, Mapping):
            raise InputError(
                "A forecast is several values, Quantiles or a SciPy distribution, "
                f"not one {type(values).__name__}."
            )
        sample_weight = (
            paired_with(values, sample_weight, "sample_weight") if is_xarray(values) else sample_weight
        )
        given = {"values": values} | ({} if sample_weight is None else {"sample_weight": sample_weight})
        columns = {name: numbers(column, name, flat=False) for name, column in given.items()}
        shape = columns["values"].shape
        require_rows(math.prod(shape), {})
        if axis is not None and not (isinstance(axis, int | np.integer) and -len(shape) <= axis < len(shape)):
            raise InputError(f"axis={axis!r} is not an axis of values, which has shape {shape}.")
        if all(column.ndim == 1 for column in columns.values()):
            require_aligned(given)
        elif sample_weight is not None:
            columns["sample_weight"] = _member_weights(columns["sample_weight"], shape, axis)
        self.columns = {
            name: column.reshape(-1) if axis is None else np.moveaxis(column, axis, -1)
            for name, column in columns.items()
        }
        self.labels = None if axis is None else labels_without(values, axis)
        self.values = self.columns["values"]
        self.shape, self.members = self.values.shape[:-1], self.values.shape[-1]

    def __repr__(self) -> str:
        return f"<Ensemble: {counted(self.size, 'forecast')} of {self.describe()}>"

    def describe(self) -> str:
        return counted(self.members, "sample")

    def batches(self, task: Task) -> list[slice]:
        return blocks(self.size, size=max(1, BLOCK // self.members))

    def read(self, rows: slice) -> tuple[Columns, Ints]:
        index: Any = rows if self.shape else ...
        if len(self.shape) > 1:  # merging the other axes would copy the whole array
            index = np.unravel_index(np.arange(rows.start, rows.stop), self.shape)
        columns = {name: column[index].reshape(-1) for name, column in self.columns.items()}
        return columns, np.arange(rows.stop - rows.start + 1) * self.members

    def locate(self, error: RowError, broken: Mask) -> RowError:
        rows = broken.reshape(self.size, -1).any(axis=1) if self.shape else broken
        return RowError(error.column, error.problem, int(rows.sum()), int(rows.argmax()), error.advice)


class Ragged(Runs):
    """Long form: each row is one member of the forecast that `codes` numbers from 0 up."""

    def __init__(self, codes: Ints, columns: Columns) -> None:
        require_rows(len(codes), {})
        self.columns = columns
        self.order = codes.argsort(kind="stable")
        self.starts = np.append(0, np.bincount(codes).cumsum())
        self.shape = (len(self.starts) - 1,)

    def batches(self, task: Task) -> list[slice]:
        return blocks(self.size, size=max(1, BLOCK * self.size // len(self.order)))

    def read(self, rows: slice) -> tuple[Columns, Ints]:
        starts = self.starts[rows.start : rows.stop + 1]
        members = self.order[starts[0] : starts[-1]]
        return {name: column[members] for name, column in self.columns.items()}, starts - starts[0]

    def locate(self, error: RowError, broken: Mask) -> RowError:
        return RowError(error.column, error.problem, error.count, int(self.order[broken].min()), error.advice)

    def describe(self) -> str:
        sizes = np.diff(self.starts)
        weighted = "".join(f' weighted by "{name}"' for name in list(self.columns)[1:])
        return (
            f"{sizes.min():,} to " * int(np.ptp(sizes) > 0) + counted(int(sizes.max()), "sample") + weighted
        )

    def given_at(self, row: int) -> int:
        return int(self.order[self.starts[row]])


def _member_weights(weights: NDArray[Any], shape: tuple[int, ...], axis: int | None) -> NDArray[Any]:
    if weights.shape == shape:
        return weights
    if axis is not None and weights.shape == (shape[axis],):
        return np.broadcast_to(np.moveaxis(weights.reshape(-1, *[1] * (len(shape) - 1)), 0, axis), shape)
    if axis is None and weights.size == math.prod(shape) == max(shape) == len(weights):
        return weights
    raise InputError(
        f"sample_weight has shape {weights.shape} but values has shape {shape}. "
        "Give one weight for each value, or with axis= one for each member."
    )


def _is_clean(column: NDArray[Any], domain: Domain) -> bool:
    return all(map_blocks(lambda rows: is_clean(column[rows], domain), blocks(len(column), size=2 * BLOCK)))


def _any(marks: Mask, starts: Ints) -> Mask:
    return np.logical_or.reduceat(marks, starts[:-1])
