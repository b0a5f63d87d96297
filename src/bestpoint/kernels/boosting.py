"""Grow boosted regression trees on binned features."""

import numpy as np
from numpy.typing import NDArray

from bestpoint.inputs import Floats, Ints
from bestpoint.kernels.jit import kernel

BINS = 64


def _grow_trees(
    bins: NDArray[np.uint8],
    target: Floats,
    weights: Floats,
    features_drawn: Ints,
    deepest: int,
    trees: int,
    leaves: int,
    rate: float,
    prior: int,
    limit: float,
) -> tuple[Ints, Ints, Ints, Floats, Ints]:
    """Huber boosting. `bins` has a line for each feature, and each tree grows its best leaf first.

    A node of `prior` rows or more, above the depth `deepest`, tries the features of the next line of
    `features_drawn`. A leaf's value is shrunk as by `prior` rows with no error, and a residual past
    `limit` pulls no harder.

    Returns, for 2 * `leaves` nodes a tree: the left child (the right one follows it, and 0 marks a leaf),
    the feature, the last bin that goes left, the value and the depth.
    """
    count, size, tried = len(target), 2 * leaves, features_drawn.shape[1]
    lefts, features = np.zeros(trees * size, dtype=np.intp), np.zeros(trees * size, dtype=np.intp)
    cuts, depths = np.zeros(trees * size, dtype=np.intp), np.zeros(trees * size, dtype=np.intp)
    values, residuals = np.zeros(trees * size), target + 0.0
    order, spare = np.empty(count, dtype=np.uint32), np.empty(count, dtype=np.uint32)
    firsts, stops = np.empty(size, dtype=np.intp), np.empty(size, dtype=np.intp)
    gains, pulls, masses = np.empty(size), np.empty(size), np.empty(size)
    left_pulls, left_masses = np.empty(size), np.empty(size)
    pairs, sums = np.empty(count, dtype=np.complex64), np.empty((tried, BINS), dtype=np.complex64)
    draw = 0
    for tree in range(trees):
        base, nodes, fresh = tree * size, 1, 0
        pulls[0] = masses[0] = 0.0
        for i in range(count):
            order[i] = i
            pull = weights[i] * min(max(residuals[i], -limit), limit)
            pairs[i] = complex(pull, weights[i])  # one addition then serves both sums
            pulls[0] += pull
            masses[0] += weights[i]
        firsts[0], stops[0] = 0, count
        while nodes + 2 <= size:
            for node in range(fresh, nodes):
                gains[node] = 0.0
                if stops[node] - firsts[node] < prior or depths[base + node] == deepest:
                    continue
                draw = (draw + 1) % len(features_drawn)
                sums[:] = 0
                rows = order[firsts[node] : stops[node]]
                for k in range(tried):
                    line, histogram = bins[features_drawn[draw, k]], sums[k]
                    for row in rows:
                        histogram[line[row]] += pairs[row]
                whole = best = pulls[node] ** 2 / (masses[node] + prior)
                for k in range(tried):
                    pull = mass = 0.0
                    for cut in range(BINS - 1):
                        pull += sums[k, cut].real
                        mass += sums[k, cut].imag
                        below, above = mass + prior, masses[node] - mass + prior
                        score = pull**2 * above + (pulls[node] - pull) ** 2 * below
                        if score > best * below * above:
                            best = score / (below * above)
                            features[base + node], cuts[base + node] = features_drawn[draw, k], cut
                            left_pulls[node], left_masses[node] = pull, mass
                gains[node] = best - whole
            node = int(gains[:nodes].argmax())
            if gains[node] <= 1e-9 * limit**2:
                break
            line, cut = bins[features[base + node]], cuts[base + node]
            kept, moved = np.uintp(firsts[node]), np.uintp(0)
            for row in order[firsts[node] : stops[node]]:
                order[kept] = spare[moved] = row
                goes_left = np.uintp(line[row] <= cut)
                kept += goes_left
                moved += np.uintp(1) - goes_left
            for i in range(moved):
                order[kept + np.uintp(i)] = spare[i]
            lefts[base + node], gains[node] = base + nodes, 0.0
            depths[base + nodes] = depths[base + nodes + 1] = depths[base + node] + 1
            firsts[nodes], stops[nodes] = firsts[node], kept
            firsts[nodes + 1], stops[nodes + 1] = kept, stops[node]
            pulls[nodes], pulls[nodes + 1] = left_pulls[node], pulls[node] - left_pulls[node]
            masses[nodes], masses[nodes + 1] = left_masses[node], masses[node] - left_masses[node]
            fresh, nodes = nodes, nodes + 2
        for node in range(nodes):
            if not lefts[base + node]:
                value = values[base + node] = rate * pulls[node] / (masses[node] + prior)
                for row in order[firsts[node] : stops[node]]:
                    residuals[row] -= value
    return lefts, features, cuts, values, depths


grow_trees = kernel(_grow_trees, steps=lambda bins, *others: bins.size * others[4] * BINS)
