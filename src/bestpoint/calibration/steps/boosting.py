"""Boosted trees on the features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bestpoint.calibration.columns import feature_variable
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, LARGEST, mean_of
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.calibration.terms import Refit, Term
from bestpoint.formula import const, variable
from bestpoint.formula.tables import Forest
from bestpoint.inputs import Floats, Ints, Labels, cross
from bestpoint.kernels.boosting import BINS, grow_trees
from bestpoint.observations import sample_indices, sum_by
from bestpoint.validation.splits import FOLDS

MOST_ROWS = 50_000
LEAF_ROWS = 20  # a node needs this many to split, and a leaf or a category of this many keeps half its mean
TRIED_SHARE = 0.25  # of the features, at each node
AVERAGED = 3  # refits with time, so that what only the latest rows showed counts for little


class Size(NamedTuple):
    depth: int
    trees: int
    leaves: int
    rate: float


CENTRE_TREES, SPREAD_TREES = Size(10, 80, 48, 0.09), Size(10, 60, 8, 0.08)


class Model(NamedTuple):
    """Trees, and for each feature of categories the mean target that stands for each one."""

    forest: Forest
    means: list[Floats]


class Booster:
    """Fits trees to the features and to other `terms`. An unseen category stands at 0."""

    def __init__(self, replay: Replay, terms: Sequence[Term]) -> None:
        self._replay, features = replay, replay.rows.features
        self._numbers = [*terms] + [
            Term.of(variable(feature_variable(name, False)), column)
            for name, column in features.items()
            if not isinstance(column, Labels)
        ]
        self._categories = [
            Grouping({feature_variable(name, True): column}, *cross([column]))
            for name, column in features.items()
            if isinstance(column, Labels)
        ]

    def fit(self, target: Floats, size: Size, importance: Floats | None = None) -> Term:
        """The part of `target` that trees explain. Without time, new rows get the folds' mean."""
        replay, values = self._replay, np.zeros(len(target))
        lenders = [] if replay.clock else replay.refits[:-1]

        def learn(refit: Refit) -> Model | None:
            rows = refit.train[replay.is_original[refit.train]]
            rows = rows[sample_indices(len(rows), MOST_ROWS)]
            if lenders and refit is replay.refits[-1]:
                return None
            outcomes = np.sum(1 / replay.repeats(rows))
            return (
                self._grow(rows, outcomes, target, size, importance)
                if outcomes >= FOLDS * LEAF_ROWS
                else None
            )

        def models(refit: Refit) -> list[Model]:
            count = AVERAGED if replay.clock and replay.objective.together is None else 1
            first = 0 if lenders and refit is replay.refits[-1] else max(refit.number + 1 - count, 0)
            return [*filter(None, grown[first : refit.number + 1])]

        def serve(refit: Refit) -> None:
            rows = refit.served
            for forest, means in models(refit) if len(rows) else ():
                categories = [mean[by.codes[rows]] for by, mean in zip(self._categories, means, strict=True)]
                values[rows] += forest(*(x.values[rows] for x in self._numbers), *categories) / len(
                    models(refit)
                )

        grown = replay.for_each_refit(learn)
        replay.for_each_refit(serve)
        formulas = [
            forest.of(*(x.formula for x in self._numbers), *map(Grouping.lookup, self._categories, means))
            for forest, means in models(replay.refits[-1])
        ]
        return Term.of(mean_of(formulas) if formulas else const(0), values)

    def _grow(
        self, rows: Ints, outcomes: float, target: Floats, size: Size, importance: Floats | None
    ) -> Model:
        replay = self._replay
        weights = replay.weights[rows] * replay.recency(rows)
        if importance is not None:
            weights *= np.minimum(importance[rows], np.quantile(importance[rows], 1 - FEW / 2))
        weights *= outcomes / weights.sum()
        target = target[rows].astype(np.float32).astype(float)  # so that rounding cannot decide a split
        target -= np.median(target)
        limit = 2 * float(np.mean(abs(target)))  # a larger residual pulls no harder
        target -= np.average(target.clip(-limit, limit), weights=weights)
        folds = np.arange(len(rows)) if replay.clock else replay.batches[rows] // FOLDS
        encoded = [
            _category_means(by, rows, folds, target.clip(-limit, limit), weights) for by in self._categories
        ]
        columns = [*(x.values[rows] for x in self._numbers), *(own for _, own in encoded)]
        edges = [*map(_bin_edges, columns)]
        tried = max(round(TRIED_SHARE * len(columns)), min(len(columns), 2))
        drawn = np.random.default_rng(len(rows)).random((499, len(columns))).argsort()[:, :tried]
        lefts, features, cuts, values, depths = grow_trees(
            np.array([*map(_binned, columns, edges)]), target, weights, drawn, *size, LEAF_ROWS, limit
        )
        is_used = (depths > 0) | (np.arange(len(depths)) % (2 * size.leaves) == 0)
        place = is_used.cumsum() - 1
        children = np.where(lefts > 0, place[lefts] + [[0], [1]], place).T
        values = np.where(lefts > 0, np.array(edges)[features, cuts], values)
        roots, gaps_right = place[:: 2 * size.leaves], np.zeros(is_used.sum(), dtype=np.intp)
        nodes = (children[is_used].ravel(), features[is_used], gaps_right, values[is_used])
        return Model(Forest(int(depths.max()), roots, *nodes), [means for means, _ in encoded])


def _bin_edges(values: Floats) -> Floats:
    """The top of each bin but the last. The first bin holds only the gaps."""
    known = values[sample_indices(len(values), 10_000)]
    known = np.sort(known[~np.isnan(known)])
    distinct = known[np.append(True, known[1:] > known[:-1])[: len(known)]]
    tops = distinct[:-1]
    if len(distinct) >= BINS:
        tops = np.unique(known[np.arange(1, BINS - 1) * len(known) // (BINS - 1)])
        tops = tops[tops < distinct[-1]]
    between = tops / 2 + distinct[distinct.searchsorted(tops) + 1] / 2
    return np.concatenate([[-LARGEST], between, np.full(BINS - 2 - len(tops), LARGEST)])


def _binned(values: Floats, edges: Floats) -> np.ndarray:
    return np.where(np.isnan(values), 0, edges.searchsorted(values)).astype(np.uint8)


def _category_means(
    by: Grouping, rows: Ints, folds: Ints, target: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Each category's shrunk mean, and each row's. Among many categories a row's own target would show."""
    count, codes = len(by.examples), by.codes[rows]
    cells = codes * FOLDS + folds % FOLDS
    sums, sizes = (sum_by(cells, x, count * FOLDS).reshape(count, FOLDS) for x in (weights * target, weights))
    whole, size = sums.sum(axis=1, keepdims=True), sizes.sum(axis=1, keepdims=True)
    means = (whole / (size + LEAF_ROWS)).ravel()
    if np.count_nonzero(size) <= BINS // 2:
        return means, means[codes]
    return means, ((whole - sums) / (size - sizes + LEAF_ROWS)).ravel()[cells]
