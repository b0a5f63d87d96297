"""Weigh candidate predictions by their loss on the rows that each fit knows."""

import numpy as np

from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW
from bestpoint.calibration.steps.regression import HALF_LIVES
from bestpoint.inputs import Floats, Mask
from bestpoint.validation.gain import widening

SHARPNESS = 1.5  # a candidate's weight falls by e to this power with each standard error that it trails


def weigh(replay: Replay, losses: Floats, allowed: Mask | bool = True) -> Floats:
    """Each fit's weights for the `allowed` candidates, from their `losses` in each batch."""
    behind = standings(replay, losses, abs(losses[:, 0]), allowed, is_cautious=True)
    weights = np.maximum(np.exp(-SHARPNESS * behind) - FEW / 5, 0) * allowed
    return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def lead(replay: Replay, falls: Floats, stakes: Floats) -> Floats:
    """For each fit, the total of the batches' `falls` in loss, in standard errors."""
    behind = standings(replay, np.column_stack([falls, 0 * falls]), stakes, True, is_cautious=False)
    return behind[:, 0] - behind[:, 1]


@np.errstate(all="ignore")
def standings(
    replay: Replay, losses: Floats, stakes: Floats, allowed: Mask | bool, *, is_cautious: bool
) -> Floats:
    """For each fit, by how many standard errors each candidate trails the one with the least loss so far.

    Each batch is one observation. One with higher `stakes` has more to gain or lose, which is no noise. A
    lead counts for no more standard errors than it has batches, however steady it was. With `is_cautious`
    it counts for next to nothing until they span two horizons, since one long swing can favour any candidate.
    """
    credit, overlap = _credit_and_overlap(replay)
    lines = np.column_stack([losses - losses[:, :1], stakes]) * credit[:, None]
    lines /= abs(lines[lines.any(axis=1).argmax()]).max() or 1
    totals = replay.accumulate(lines, HALF_LIVES[-1])
    products = replay.accumulate(lines[:, :, None] * lines[:, None, :], HALF_LIVES[-1] / 2)

    # Each line of `gaps` takes the leader's loss from a candidate's, and of `surprises` also the usual gap.
    identity = np.eye(lines.shape[1])
    gaps = identity[:-1] - identity[np.where(allowed, totals[:, :-1], np.inf).argmin(axis=1), None]
    behind = np.einsum("fci,fi->fc", gaps, totals)
    surprises = gaps - (behind / totals[:, -1:])[:, :, None] * identity[-1]
    scatter, size = (np.einsum("fci,fci->fc", x @ products, x) for x in (surprises, gaps))
    if replay.clock and not is_cautious:  # neighbours that err together tell less
        earlier = np.vstack([0 * lines[0], lines[:-1]])
        lagged = replay.accumulate(lines[:, :, None] * earlier[:, None, :], HALF_LIVES[-1] / 2)
        lags = 1 if replay.clock.is_series else 3  # a table's batches are short, so more of them are alike
        scatter += 2 * lags * np.einsum("fci,fci->fc", surprises @ lagged, surprises).clip(min=0)

    batches = (totals[:, -1] ** 2 / products[:, -1, -1])[:, None]
    wide = widening(np.maximum(batches / overlap[:, None] ** (1 if is_cautious else 0.5) - 1, 0.5)) ** 2
    variance = scatter * batches / (batches - 1) * wide + size / batches * (wide if is_cautious else 1)
    return np.where(batches > 1 + FEW, np.nan_to_num(behind / np.sqrt(variance), posinf=0), 0).clip(min=0)


def _credit_and_overlap(replay: Replay) -> tuple[Floats, Floats]:
    """What each batch counts, which grows with what its fit knew; and per fit, how many err together."""
    if not replay.clock:
        return np.ones(replay.last), np.ones(replay.last + 1)
    rows = replay.learned
    lines = [
        replay.known_rows[replay.fits[rows]],
        replay.batches[rows] - replay.fits[rows],
        np.ones(len(rows)),
    ]
    known, spans, counts = replay.sum_batches(np.array(lines), rows).T
    return known / counts, 1 + 2 * replay.accumulate(spans.clip(min=0)) / np.maximum(
        replay.accumulate(counts), 1
    )
