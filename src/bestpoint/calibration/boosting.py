"""Small boosters on the features, turned into formulas that need no scikit-learn to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bestpoint.calibration.columns import LARGEST, feature_variable
from bestpoint.calibration.groups import Grouping
from bestpoint.calibration.rows import Rows
from bestpoint.formula import Expr, variable
from bestpoint.formula.tables import Forest
from bestpoint.inputs import Floats, Ints, Labels
from bestpoint.metrics.loss import P

Features = Mapping[str, Floats | Grouping]
PRIOR_ROWS = 20  # a category of this many rows keeps half of its mean
FEW_CATEGORIES = 30


class Size(NamedTuple):
    trees: int
    depth: int
    rate: float


def as_features(columns: Mapping[str, Floats | Labels]) -> Features:
    return {
        name: Grouping.of({name: column}) if isinstance(column, Labels) else column
        for name, column in columns.items()
    }


@dataclass(frozen=True, eq=False)
class Booster:
    """A forest on the prediction and the features. A category enters as its mean target, or 0 if unseen."""

    features: Features
    means: Mapping[str, Floats]
    forest: Forest

    def __call__(self, index: Ints, p: Floats) -> Floats:
        columns = [
            self.means[name][column.codes[index]] if isinstance(column, Grouping) else column[index]
            for name, column in self.features.items()
        ]
        return self.forest(p, *columns)

    def stored(self) -> Expr:
        columns = [
            column.lookup(self.means[name]).of(variable(feature_variable(name, True)))
            if isinstance(column, Grouping)
            else variable(feature_variable(name, False))
            for name, column in self.features.items()
        ]
        return self.forest.of(P, *columns)


def boost(features: Features, rows: Rows, target: Floats, size: Size) -> Booster:
    """Fit `target` less its mean."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    target, weights = target - rows.mean(target), rows.w / rows.w.mean()
    columns, means = [rows.p], {}
    for name, column in features.items():
        if isinstance(column, Grouping):
            means[name], encoded = _category_means(
                column.codes[rows.index], len(column.examples), target, weights
            )
            columns.append(encoded)
        else:
            values = column[rows.index]
            columns.append(np.zeros(len(rows)) if np.isnan(values).all() else values)
    model = HistGradientBoostingRegressor(
        max_iter=size.trees,
        learning_rate=size.rate,
        max_depth=size.depth,
        min_samples_leaf=6,
        l2_regularization=20,
        max_features=0.25,
        max_bins=127,
        early_stopping=False,
        random_state=len(rows),
    )
    # OpenMP threads gain little on so few rows, crawl on a busy machine, and can hang a forked child.
    with threadpool_limits(1, user_api="openmp"):
        model.fit(np.column_stack(columns), target, sample_weight=None if np.ptp(weights) == 0 else weights)
    return Booster(features, means, as_forest(model))


def _category_means(codes: Ints, count: int, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each category's shrunk mean, and each row's. Among many categories a row's own target would show."""
    folds = 5
    cells = codes * folds + np.random.default_rng(0).integers(folds, size=len(codes))
    sums, sizes = (
        np.bincount(cells, part, count * folds).reshape(count, folds) for part in (weights * target, weights)
    )
    total, size = sums.sum(axis=1, keepdims=True), sizes.sum(axis=1, keepdims=True)
    means = (total / (size + PRIOR_ROWS)).ravel()
    if count <= FEW_CATEGORIES:
        return means, means[codes]
    return means, ((total - sums) / (size - sizes + PRIOR_ROWS)).ravel()[cells]


def as_forest(model: Any) -> Forest:
    """The trees of a fitted HistGradientBoostingRegressor, which has no public export."""
    trees = [predictor.nodes for (predictor,) in model._predictors]
    sizes = np.array([len(tree) for tree in trees])
    roots, nodes = sizes.cumsum() - sizes, np.concatenate(trees)
    leaf = nodes["is_leaf"] == 1
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    children[leaf] = np.flatnonzero(leaf)[:, None]
    values = np.where(leaf, nodes["value"], nodes["num_threshold"].clip(-LARGEST, LARGEST))
    gaps_right = 1 - nodes["missing_go_to_left"]
    return Forest(
        int(nodes["depth"].max()), roots, children.ravel(), nodes["feature_idx"], gaps_right, values
    )
