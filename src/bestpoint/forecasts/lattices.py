"""SciPy's discrete distributions as laws: weighted samples that reach as far as the loss needs."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bestpoint.forecasts.base import Law
from bestpoint.forecasts.ensembles import Members
from bestpoint.forecasts.handles import Handle
from bestpoint.forecasts.quadrature import MOST_TAIL_SHARE, NEGLIGIBLE_INTEGRAL, TAIL_END_MASS
from bestpoint.forecasts.task import Task
from bestpoint.inputs import Floats, Ints
from bestpoint.metrics import Sample
from bestpoint.metrics.sample import Term
from bestpoint.parallel import BLOCK, blocks

REACHES = np.unique(np.rint(2 ** np.append(np.arange(0, 20, 0.5), np.arange(20, 52))))
EXACT_REACH = 2**16  # this far from the median; beyond, strides grow with the distance
NEGLIGIBLE = 1e-13


class Lattice(Law):
    """Outcomes one apart, around each law's median."""

    def __init__(self, task: Task, handle: Handle, rows: Ints) -> None:
        super().__init__(task, len(rows))
        self.handle, self.rows, self.loc = handle, rows, handle.loc[rows]

    def optimum(self) -> Floats:
        points = np.full(self.size, np.nan)
        term = self.task.identification if self.task.is_convex else self.task.metric.loss.value
        for chosen, members in self._samples(term, abs(self.loc + self._median) + 0.5, np.arange(self.size)):
            points[chosen] = members.optimum()
        return points

    def expect(self, term: Term, at: Floats, which: Ints) -> Floats:
        means = np.full(len(at), np.nan)
        for chosen, members in self._samples(term, at, which):
            means[chosen] = members.expect(term, at[chosen], np.arange(len(chosen)))
        return means

    def landmarks(self) -> Floats:
        levels = np.linspace(0.01, 0.99, 33)[:, None]
        return (self.loc + self.handle.call("ppf", self.rows, levels)).T  # type: ignore[no-any-return]

    @cached_property
    def _median(self) -> Floats:
        return self.handle.call("ppf", self.rows, 0.5)  # type: ignore[no-any-return]

    def _masses(self, offsets: Floats, which: Ints) -> tuple[Floats, Floats]:
        """The outcomes at `offsets` from the median, down the first axis, and their probabilities."""
        x = self._median[which] + offsets[:, None]
        y, masses = self.loc[which] + x, np.nan_to_num(self.handle.call("pmf", self.rows[which], x))
        return y, masses if self.task.metric.actuals.holds_zero else masses * (y != 0)

    def _reaches(self, term: Term, at: Floats, which: Ints) -> Ints:
        """The first of `REACHES` past which neither mass nor `term` counts; -1 if the sum diverges."""
        y, masses = self._masses(np.append(-REACHES, REACHES), which)
        terms = np.where(masses > 0, abs(term(y=y, c=at, **self.task.columns_at(which))), 0)
        sizes = np.array([masses, masses * terms])
        sizes *= np.tile(REACHES, 2)[:, None]
        shares = np.nan_to_num(sizes / sizes.max(axis=1, keepdims=True)).max(axis=0)
        far = (masses < TAIL_END_MASS) | (np.tile(REACHES, 2) == REACHES[-1])[:, None]
        near = np.tile(REACHES, 2) <= EXACT_REACH
        grows = terms > 2 * terms[near].max(axis=0)  # a bounded term converges as the masses do
        diverges = (far & grows & (shares > MOST_TAIL_SHARE) & (sizes[1] > NEGLIGIBLE_INTEGRAL)).any(
            axis=0
        ) | ~np.isfinite(sizes).all(axis=(0, 1))
        counts = (shares > NEGLIGIBLE).reshape(2, len(REACHES), -1).any(axis=0)
        last = (counts * np.arange(len(REACHES))[:, None]).max(axis=0)
        return np.where(diverges, -1, np.minimum(last + 1, len(REACHES) - 1))

    def _samples(self, term: Term, at: Floats, which: Ints) -> Iterator[tuple[Ints, Members]]:
        """The entries of `which` for which the mean of `term` exists, a few at a time, with their samples."""
        reaches = self._reaches(term, at, which)
        for reach in np.unique(reaches[reaches >= 0]):
            offsets, alike = _offsets(REACHES[reach]), np.flatnonzero(reaches == reach)
            for part in blocks(len(alike), size=max(1, BLOCK // len(offsets))):
                y, masses = (array.T for array in self._masses(offsets, which[alike[part]]))
                masses = masses * np.gradient(offsets)
                sizes = np.count_nonzero(masses, axis=1)
                if sizes.any():
                    sample = Sample(
                        y[masses > 0], masses[masses > 0], np.append(0, sizes[sizes > 0].cumsum())
                    )
                    chosen = alike[part][sizes > 0]
                    yield chosen, Members(self.task.take(which[chosen]), sample)


def _offsets(reach: float) -> Floats:
    near = np.arange(1.0, min(reach, EXACT_REACH) + 1)
    far = np.rint(EXACT_REACH * np.exp(np.arange(1, EXACT_REACH * np.log(reach / EXACT_REACH)) / EXACT_REACH))
    side = np.union1d(near, far)
    return np.r_[-side[::-1], 0, side]  # type: ignore[no-any-return]
