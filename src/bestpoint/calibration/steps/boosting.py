"""Boosted trees on the features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bestpoint.calibration.columns import feature_variable
from bestpoint.calibration.replay import Fit, Replay, Term
from bestpoint.calibration.scale import LARGEST, total
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.formula import variable
from bestpoint.formula.tables import Forest
from bestpoint.inputs import Floats, Ints, Labels, cross
from bestpoint.kernels.boosting import BINS, grow_trees
from bestpoint.observations import sample_indices, sum_by
from bestpoint.parallel import map_blocks

MOST_ROWS = 50_000
PRIOR_ROWS = 20.0  # a leaf or a category of this many rows keeps half of its mean
TRIED_SHARE = 0.25  # of the features, at each node
FEW_CATEGORIES = 30
AVERAGED = 4  # fits
FEWEST_TO_SPLIT, DEEPEST = 20, 10
OUTLIER = 1.5  # in mean absolute errors; a larger residual pulls no harder


class Size(NamedTuple):
    trees: int
    leaves: int
    rate: float


class Booster:
    """Fits trees to the features and to other terms. A category enters as its mean target, or 0 if unseen."""

    def __init__(self, replay: Replay, terms: Sequence[Term]) -> None:
        features = replay.rows.features
        self._replay = replay
        self._numbers = [Term(term.formula, replay.held_out(term)) for term in terms] + [
            Term(variable(feature_variable(name, False)), column)
            for name, column in features.items()
            if not isinstance(column, Labels)
        ]
        self._categories = [
            Grouping({feature_variable(name, True): column}, *cross([column]))
            for name, column in features.items()
            if isinstance(column, Labels)
        ]
        self._edges = [_bin_edges(term.values) for term in self._numbers]
        self._bins = [_binned(x.values, edges) for x, edges in zip(self._numbers, self._edges, strict=True)]

    def fit(self, target: Floats, size: Size) -> Term:
        """The part of `target` that the trees explain: the mean of several fits' trees.

        Random folds lend theirs to new rows. Going forward, the last fit is averaged with those before it, so
        that what only the latest rows showed counts for little.
        """
        replay = self._replay
        fits = replay.fits if replay.goes_forward or not replay.splits else replay.fits[:-1]
        limit = OUTLIER * float(np.mean(abs(target)))
        # Long and short fits alternate, so that the threads get equal shares.
        numbers = [*range(0, len(fits), 2), *range(1, len(fits), 2)]
        grown = dict(
            zip(numbers, map_blocks(lambda k: self._grow(fits[k], target, size, limit), numbers), strict=True)
        )
        trees = [grown[number] for number in range(len(fits))]
        held_out = np.zeros(len(target))
        for number, fit in enumerate(fits):
            held_out[fit.test] = self._predict(*trees[number], fit.test)
        formulas = [
            forest.of(*(x.formula for x in self._numbers), *map(Grouping.lookup, self._categories, means))
            for forest, means in trees[-AVERAGED:]
        ]
        return replay.given(total(formulas) / len(formulas), held_out)

    def _predict(self, forest: Forest, means: list[Floats], rows: Ints) -> Floats:
        categories = [mean[by.codes[rows]] for by, mean in zip(self._categories, means, strict=True)]
        return forest(*(term.values[rows] for term in self._numbers), *categories)

    def _grow(self, fit: Fit, target: Floats, size: Size, limit: float) -> tuple[Forest, list[Floats]]:
        replay, rows = self._replay, fit.train[sample_indices(len(fit.train), MOST_ROWS)]
        weights = replay.weights[rows] * replay.recency(rows)
        weights *= np.sum(1 / replay.validation.repeats[rows]) / weights.sum()
        target = target[rows] - np.average(target[rows], weights=weights)
        outcomes = self._replay.validation.outcomes[rows]
        clipped = target.clip(-limit, limit)
        encoded = [_category_means(by, rows, outcomes, clipped, weights) for by in self._categories]
        edges = self._edges + [_bin_edges(own) for _, own in encoded]
        bins = [column[rows] for column in self._bins]
        bins += [_binned(own, cuts) for (_, own), cuts in zip(encoded, edges[len(bins) :], strict=True)]
        tried = max(round(TRIED_SHARE * len(bins)), min(len(bins), 2))
        drawn = np.random.default_rng(len(rows)).random((499, len(bins))).argsort()[:, :tried]
        lefts, features, cuts, values, depths = grow_trees(
            np.array(bins), target, weights, FEWEST_TO_SPLIT, DEEPEST, drawn, *size, PRIOR_ROWS, limit
        )
        is_used = (depths > 0) | (np.arange(len(depths)) % (2 * size.leaves) == 0)
        place = is_used.cumsum() - 1
        children = np.where(lefts > 0, place[lefts] + [[0], [1]], place).T
        values = np.where(lefts > 0, np.array(edges)[features, cuts], values)
        roots, gaps_right = place[:: 2 * size.leaves], np.zeros(is_used.sum(), dtype=np.intp)
        nodes = (children[is_used].ravel(), features[is_used], gaps_right, values[is_used])
        return Forest(int(depths.max()), roots, *nodes), [means for means, _ in encoded]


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
    by: Grouping, rows: Ints, outcomes: Ints, target: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Each category's shrunk mean, and each row's. Among many categories a row's own target would show."""
    folds, count, codes = 5, len(by.examples), by.codes[rows]
    cells = codes * folds + np.random.default_rng(1).integers(folds, size=outcomes.max() + 1)[outcomes]
    sums, sizes = (sum_by(cells, x, count * folds).reshape(count, folds) for x in (weights * target, weights))
    whole, size = sums.sum(axis=1, keepdims=True), sizes.sum(axis=1, keepdims=True)
    means = (whole / (size + PRIOR_ROWS)).ravel()
    if count <= FEW_CATEGORIES:
        return means, means[codes]
    return means, ((whole - sums) / (size - sizes + PRIOR_ROWS)).ravel()[cells]
