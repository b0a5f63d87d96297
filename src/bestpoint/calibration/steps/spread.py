"""Spread: how uncertain is each row?"""

from typing import Any

import numpy as np

from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, clip, mean_of
from bestpoint.calibration.steps.boosting import SPREAD_TREES
from bestpoint.calibration.steps.centre import Centre
from bestpoint.calibration.steps.history import RECENT, History
from bestpoint.calibration.steps.regression import HALF_LIVES, REACH, Regression, Source
from bestpoint.formula import Expr, const, log, where

LEAST_SIZE = 0.25  # in typical errors, so that an error near zero has an ordinary logarithm


def fit_spread(replay: Replay, history: History, centre: Centre) -> Expr | None:
    """The logarithm of the size of the centre's error. None if there is nothing to learn it from."""
    if centre.shift is None:
        return None
    errors = centre.errors - replay.values(centre.shift)[0]
    usual, shared = replay.keep(*history.typical_sizes(errors))
    target = _log_size(abs(errors) / np.exp(usual.values))

    # A forecast far from the lasting and the seasons' actuals is less sure.
    found = [*map(_log_size, map(abs, centre.toward_actuals[2:]))]
    if replay.clock or replay.rows.groups:
        found += [usual - shared, 1 - history.series.trust]
    for by in [*history.groups, *[history.shared] * bool(replay.clock)] if replay.rows.groups else []:
        found.append(by.mean(target, history.pace, 1))
    found += [by.mean(target, 2 * RECENT, 2) for by in history.seasons]
    if history.horizon is not None:
        found.append(_centred(replay, history, log(history.horizon)))
    if centre.gaps:
        found.append(_centred(replay, history, _log_size(mean_of([*map(abs, centre.gaps)]) / np.exp(usual))))
    sources = [*map(Source, found), Source(const(1), strong=True)]
    if replay.clock:  # as the fix fades, the error grows back to that of the predictions as given
        quick, slow = history.fades
        sources.append(Source((1 - quick) * (log(centre.unit) - usual), strong=True))
        if history.is_series:
            sources += [Source(1 - quick, strong=True), Source(1 - slow, strong=True)]
    if centre.booster:
        sources.append(Source(centre.booster.fit(target, SPREAD_TREES), strong=True))

    # A row that was issued before anything was known tells nothing about the fix.
    regression = Regression(replay, target, np.where(replay.known_rows > 0, 1, FEW)[replay.fits], sources)
    coefficients = np.mean(regression.fit(HALF_LIVES[::2] if replay.clock else HALF_LIVES[-1:]), axis=0)
    spread = usual + clip(regression.term(coefficients), -REACH, REACH)
    if not replay.rows.groups:
        return spread
    # A new series gets only the shared fix, and so its error still holds its own bias.
    (bias,) = replay.values(history.shared.mean(centre.errors, history.lasting))
    return where(history.series.trust > 0, spread, log(history.shared_size(centre.errors - bias)))


def _log_size(size: Any) -> Any:
    """Adding LEAST_SIZE flattens the logarithm of a typical error, and the factor makes up for that."""
    return np.log(size + LEAST_SIZE) * (1 + 3 * LEAST_SIZE)


def _centred(replay: Replay, history: History, value: Expr) -> Expr:
    (kept,) = replay.keep(value)
    return kept - history.shared.mean(kept.values, history.lasting)
