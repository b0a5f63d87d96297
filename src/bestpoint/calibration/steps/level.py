"""Follow a bias that all rows share as it drifts, steps or turns, and ignore a passing shock."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bestpoint.calibration.replay import MOST_ROWS, Replay, Term
from bestpoint.calibration.steps.clock import TIME, Clock
from bestpoint.calibration.steps.regression import OUTLIER
from bestpoint.formula import where
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints
from bestpoint.observations import sample_indices, sum_by

MOST_BINS = 128
SHORTEST = 3  # bins; the median of three ignores one that is out of line
SHORTEST_SHARE = 0.07  # of all the time; a change must last for over half of this
NOISE_STRETCHES = 12
NOISE_LIMIT = 2.8  # in standard errors; real errors have long spells that pass
SHOCK = 6.0  # in standard errors
MEDIAN_TO_SD = 1.48  # of a normal's absolute value
MEAN_TO_SD = 1.25  # of a normal's absolute value; also how much noisier its median is than its mean


def fit_level(replay: Replay, clock: Clock, errors: Floats) -> Term | None:
    """The shared bias in `errors`, which has one value for each place. None if it never moved.

    A tested row gets the level as it was known at its issue, and a new row the latest one.
    """
    known, issued, time = replay.validation.known, replay.validation.issued, replay.rows.time
    assert known is not None and issued is not None and time is not None
    sample = replay.fits[-1].sample
    sample = sample[known[sample].argsort()]
    ends = np.unique(known[sample[np.arange(1, MOST_BINS + 1) * len(sample) // MOST_BINS - 1]])
    values = np.zeros(len(errors))
    for fit in replay.fits:
        at_issue = ends.searchsorted(issued[fit.test], side="right")
        count = int(at_issue.min(initial=len(ends)))
        if count <= SHORTEST:
            continue
        # The level also follows the rows that the fit tests, as their actuals come in.
        places = np.append(
            np.arange(fit.own.start, fit.own.stop), fit.test[sample_indices(len(fit.test), MOST_ROWS // 4)]
        )
        rows = replay.row_at[places]
        bins = ends[:-1].searchsorted(known[rows])
        means = _bin_means(errors[places], replay.weights[rows], bins, len(ends), count)
        so_far, in_hindsight = follow_level(means, count)
        values[fit.test] = so_far[at_issue - 1]
        values[fit.own] = in_hindsight[np.minimum(bins[: len(fit.sample)], count - 1)]
    if not values.any():
        return None
    times = np.maximum.accumulate(time.values[sample])[known[sample].searchsorted(ends, side="right") - 1]
    times, firsts = np.unique(times, return_index=True)
    return Term(where(clock.is_past, Interp(times, in_hindsight[firsts]).of(TIME), so_far[-1]), values)


def shared_shocks(errors: Floats, periods: Ints) -> Floats:
    """For each row, its period's mean error if that is far out of line with the others', and else 0."""
    means = sum_by(periods, errors) / np.bincount(periods)
    gaps = means - np.median(means)
    return np.where(abs(gaps) > SHOCK * MEDIAN_TO_SD * np.median(abs(gaps)), gaps, 0)[periods]


def _bin_means(errors: Floats, weights: Floats, bins: Ints, count: int, known: int) -> Floats:
    """Each bin's mean error, with outliers pulled in, less the mean of the first `known` bins."""
    totals = np.maximum(sum_by(bins, weights, count), 1e-300)
    means = sum_by(bins, weights * errors, count) / totals
    for _ in range(2):
        gaps = errors - means[bins]
        limit = OUTLIER * np.mean(abs(gaps[bins < known]))
        means += sum_by(bins, weights * gaps.clip(-limit, limit), count) / totals
    return np.where(totals > 1e-300, means - np.average(means[:known], weights=totals[:known]), 0)


def follow_level(means: Floats, known: int) -> tuple[Floats, Floats]:
    """The level after each bin; and in each of the first `known` bins, with hindsight of those.

    From long windows to short ones, the level moves to a median only if that stands out of its noise.
    """
    so_far, in_hindsight = np.zeros(len(means)), np.zeros(known)
    shortest = max(SHORTEST, round(len(means) * SHORTEST_SHARE))
    if known <= shortest:
        return so_far, in_hindsight
    noise = _noise(means[: known - shortest * (known > 3 * shortest)], max(1, known // NOISE_STRETCHES))
    for doublings in range(int(np.log2(max(known / (2 * shortest), 1))), -1, -1):
        window = shortest * 2**doublings
        medians = np.median(sliding_window_view(means, window), axis=1)
        limit = NOISE_LIMIT * MEAN_TO_SD * noise / np.sqrt(window)
        around = np.clip(np.arange(known) - window // 2, 0, known - window)
        for level, wanted in ((so_far[window - 1 :], medians), (in_hindsight, medians[around])):
            gaps = wanted - level
            level += gaps * np.clip(2 * (abs(gaps) / (limit + 1e-12) - 0.75), 0, 1)
    # A bin far out of line is a shock. Hindsight takes it out, so that the point step does not learn it.
    gaps = means[:known] - in_hindsight
    return so_far, in_hindsight + np.where(abs(gaps) > SHOCK * noise, gaps, 0)


def _noise(means: Floats, length: int) -> float:
    """Of one bin, from how stretches of `length` bins differ from the next, apart from a steady drift."""
    stretches = sliding_window_view(means, length).mean(axis=1)
    changes = stretches[length:] - stretches[:-length]
    size = MEAN_TO_SD * np.mean(abs(changes - np.median(changes))) * np.sqrt(length / 2)
    return float(size * (1 + 2 * length / len(means)))  # few stretches give an uncertain estimate
