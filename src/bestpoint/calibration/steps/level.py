"""Follow a shared bias that drifts, steps or turns, and ignore a passing shock."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bestpoint.calibration.replay import MOST_ROWS, Replay, Term
from bestpoint.calibration.scale import Scale
from bestpoint.calibration.steps.clock import Clock
from bestpoint.formula import const
from bestpoint.inputs import Floats
from bestpoint.metrics import Sample
from bestpoint.observations import sample_indices

MOST_BINS = 128
SHORTEST = 3  # the median of three bins ignores one that is out of line
NOISE_LIMIT = 2.0  # in standard errors; a smaller departure is not followed
MEAN_TO_SD = 1.25  # of a normal's absolute value; also how much noisier its median is than its mean
SHORTEST_SHARE = 0.07  # of all the time; a change must last over half of this
NOISE_STRETCHES = 12


def follow_level(steps: Floats, known: int) -> Floats:
    """The level after each bin of time, from each bin's own best step. The first `known` set the noise.

    From long windows to short ones, the level moves to a median only if that stands out of its noise.
    """
    level = np.zeros(len(steps))
    shortest = max(SHORTEST, round(len(steps) * SHORTEST_SHARE))
    if known <= shortest:
        return level
    # The noise is how much the means of neighbouring stretches differed, apart from any steady drift.
    length = max(1, known // NOISE_STRETCHES)
    means = sliding_window_view(steps[: known - shortest * (known > 3 * shortest)], length).mean(axis=1)
    changes = means[length:] - means[:-length]
    changes = abs(changes - np.median(changes))
    noise = MEAN_TO_SD * changes.mean() * np.sqrt(length / 2)
    noise *= 1 + 2 * length / known  # few stretches give an uncertain estimate
    for doublings in range(int(np.log2(max(known / (2 * shortest), 1))), -1, -1):
        window = shortest * 2**doublings
        medians = np.median(sliding_window_view(steps, window), axis=1)
        gaps = medians - level[window - 1 :]
        limit = NOISE_LIMIT * MEAN_TO_SD * noise / np.sqrt(window)
        limit *= np.cbrt(known / 2 / window)  # the shorter a spell, the likelier it is to pass
        level[window - 1 :] += gaps * np.clip(2 * (abs(gaps) / (limit + 1e-12) - 0.75), 0, 1)
    return level


def fit_level(replay: Replay, scale: Scale, point: Term, clock: Clock) -> Term | None:
    """What each fit's own errors, as far as they were known, say about the level at each row's issue."""
    known, issued = replay.validation.known, replay.validation.issued
    assert known is not None and issued is not None
    ticks = np.sort(known[replay.fits[-1].sample])
    ends = np.unique(ticks[np.arange(1, MOST_BINS + 1) * len(ticks) // MOST_BINS - 1])
    values, latest = np.zeros(len(replay.row_at)), 0.0
    for fit in replay.fits:
        # A fit's level also follows the rows that it tests, as their actuals come in.
        recent = fit.test[sample_indices(len(fit.test), MOST_ROWS // 4)]
        places = np.append(np.arange(fit.own.start, fit.own.stop), recent)
        places = places[point.values[places] > 0] if scale.multiplies else places
        bins_known = ends.searchsorted(issued[fit.test], side="right") if len(fit.test) else [len(ends)]
        if np.min(bins_known) < 2 or not len(places):
            continue
        rows = replay.rows_to_fit(replay.row_at[places], point.values[places])
        codes = np.minimum(ends.searchsorted(known[replay.row_at[places]]), len(ends) - 1)
        steps = np.zeros(len(ends))
        sample = Sample.grouped(codes, rows.y, rows.w, rows.p, rows.parameters)
        steps[np.unique(codes)] = scale.best_steps(rows.metric, sample)
        levels = follow_level(steps, int(np.min(bins_known)))
        values[fit.test], latest = (
            levels[ends.searchsorted(issued[fit.test], side="right") - 1],
            float(levels[-1]),
        )
    if not latest and not values.any():
        return None
    return Term(clock.only_for_new(const(latest)) if latest else const(0), values)
