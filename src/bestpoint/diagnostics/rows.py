"""The checked rows that every diagnostic reads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bestpoint.calibration.rows import some
from bestpoint.errors import InputError
from bestpoint.inputs import Domain, Floats, Ints, Labels, Mask, Policy, checked, labels, ranks
from bestpoint.inputs.labels import dense
from bestpoint.inputs.screening import is_clean, require_rows
from bestpoint.metrics import Metric
from bestpoint.metrics.scores import safe_units, score_columns
from bestpoint.parallel import blocks

Column = Labels | NDArray[Any]
MOSTLY = 0.9


@dataclass(frozen=True, eq=False)
class Rows:
    """One model's usable rows. `periods` numbers the times in order, and `stamps` holds them as given."""

    metric: Metric
    y: Floats
    p: Floats
    w: Floats | None
    groups: Mapping[str, Labels]
    periods: Ints | None
    stamps: Column | None
    positions: Ints | None  # in the input; None while no row is left out
    skipped: Mapping[str, int]

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: Mask | Ints) -> "Rows":
        if chosen.dtype == bool and chosen.all():
            return self
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else np.asarray(chosen, dtype=np.intp)
        optional = {name: getattr(self, name) for name in ("y", "p", "w", "periods", "stamps")}
        return replace(
            self,
            groups={name: column[rows] for name, column in self.groups.items()},
            positions=rows if self.positions is None else self.positions[rows],
            **{name: column[rows] for name, column in optional.items() if column is not None},
        )

    def thinned(self, most: int) -> "Rows":
        """A fixed random choice of `most` rows, in their order."""
        chosen = some(len(self), most)
        return self if isinstance(chosen, slice) else self.take(chosen)

    @cached_property
    def relative(self) -> bool:
        """Whether these are amounts, for which a ratio says more than a difference."""
        if self.metric.predictions.edge == 0:
            return True
        return bool(self.y.min() >= 0 < self.y.max() and np.mean(self.p > 0) >= MOSTLY)

    @cached_property
    def unit(self) -> float:
        """What `losses` divides the values by, so that extreme units cannot overflow."""
        return safe_units(self.metric, float(max(self.y.max(), -self.y.min())), 1.0)[0]

    def losses(self, predictions: Floats) -> Floats:
        """Each row's loss, infinite where the metric does not accept the prediction."""
        losses = np.empty(len(self))
        for rows in blocks(len(self)):
            c = predictions[rows]
            losses[rows] = self.metric.loss(self.y[rows] / self.unit, c / self.unit)
            losses[rows][outside(c, self.metric.predictions)] = math.inf
        return losses

    def score(self, predictions: Floats, metric: Metric | None = None) -> float:
        """The score of any predictions for these rows, infinite if the metric does not accept them all."""
        judge = metric or self.metric
        if not is_clean(predictions, judge.predictions) and outside(predictions, judge.predictions).any():
            return math.inf
        weights = {} if self.w is None else {"sample_weight": self.w}
        return float(score_columns(judge, {"y_true": self.y, "y_pred": predictions, **weights}, Policy()))

    @property
    def context(self) -> dict[str, Any]:
        """The keywords with which calibration sees the same rows."""
        time = self.periods if self.periods is not None and np.ptp(self.periods) else None
        return {"groups": dict(self.groups) or None, "time": time, "sample_weight": self.w}


def outside(values: Floats, domain: Domain) -> Mask:
    return np.where(values == 0, not domain.holds_zero, values <= domain.edge)


def spelled(column: Column, rows: Ints) -> list[str | None]:
    """The text of a few rows, without spelling out the whole column."""
    few = labels(column[rows], "time")
    return Labels(few.codes, [few.values[code] for code in few.codes]).texts


def read_rows(
    y_true: Any,
    predictions: list[Any],
    sample_weight: Any,
    data: Any,
    metric: Metric,
    policy: Policy,
    grouping: Mapping[str, Any],
    time: Any,
) -> list[Rows]:
    """The rows that are usable for all the `predictions`, as copies, since a report reads them later."""
    if time is not None and (isinstance(time, str) or not hasattr(time, "__getitem__")):
        raise InputError("time must hold one value for each row, or name a column together with data=.")
    named = {name: labels(column, name) for name, column in grouping.items()}
    beside = grouping if time is None else {**grouping, "time": time}
    domains = (metric.actuals, Domain.REAL)
    models = [
        checked(y_true, column, sample_weight, domains, metric.label, policy, data, beside)
        for column in predictions
    ]
    y, _, w, _, skipped = first = models[0]
    masks = [model.kept for model in models if not isinstance(model.kept, slice)]
    kept: Any = np.logical_and.reduce(masks) if masks else slice(None)

    def common(values: Floats, own: Mask | slice) -> Floats:
        return values[kept[own]] if masks else values.copy()

    shared = common(y, first.kept)
    if len(shared) < len(y):
        skipped = {**skipped, "missing": skipped.get("missing", 0) + len(y) - len(shared)}
        require_rows(len(shared), skipped)
    base = Rows(
        metric,
        shared,
        shared,
        None if w is None else common(w, first.kept),
        {name: column[kept] for name, column in named.items()},
        None if time is None else dense(ranks(time, "time", kept))[0],
        None if time is None else _stamps(time)[kept],
        np.flatnonzero(kept) if masks else None,
        skipped,
    )
    return [replace(base, p=common(model.p, model.kept)) for model in models]


def _stamps(time: Any) -> Column:
    if isinstance(time, Labels):
        return time
    return np.array(time) if np.asarray(time[:1]).dtype.kind in "fiuM" else labels(time, "time")
