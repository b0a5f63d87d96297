"""One calibration: order the rows, run the steps, and collect what each row would have been served."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bestpoint.calibration.basis import Basis, bases_over_time
from bestpoint.calibration.chain import Chain
from bestpoint.calibration.distribution import Distribution, PastDistribution, Position
from bestpoint.calibration.judge import rows_that_own_the_loss
from bestpoint.calibration.objective import Objective
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.schedule import by_folds, forward
from bestpoint.calibration.terms import formula_of, values_of
from bestpoint.formula import Expr
from bestpoint.inputs import Floats, Ints, Mask
from bestpoint.inputs.labels import dense
from bestpoint.observations import Observations
from bestpoint.observations.ordering import sort_rows
from bestpoint.validation import Validation
from bestpoint.validation.gain import FEWEST_TO_COMPARE
from bestpoint.validation.splits import number_times, periods_known

BATCHES = 20  # without time; each is left out in turn
TESTED_SHARE = 1 / 3  # with time; earlier fits had too few rows to be like the last


@dataclass(frozen=True, eq=False)
class Calibration:
    """What the steps found. `formula` is for new rows, and `given` is the same with nothing changed.

    Attributes
    ----------
    values : dict of str to ndarray
        Each row's value as it would have been served, under the names of the formulas of a `Chain`. Only
        "before" and "after" are there for rows that are not tested.
    tested, left_out : ndarray of int
        The rows that the summary is measured on, and those that would own their loss.
    """

    rows: Observations
    objective: Objective
    validation: Validation
    basis: Basis
    chain: Chain
    formula: Expr
    given: Expr
    distribution: Distribution
    past: PastDistribution
    values: dict[str, Floats]
    tested: Ints
    left_out: Ints

    @cached_property
    def tested_periods(self) -> int:
        periods = self.validation.periods
        return 0 if periods is None else int(np.count_nonzero(np.bincount(periods[self.tested])))


class Plan(NamedTuple):
    """For each of the rows in `order`, `known` is the number of rows known at its issue, or else its fold."""

    validation: Validation
    order: Ints
    known: Ints
    bases: dict[int, Basis]
    is_tested: Mask


def run_calibration(rows: Observations, objective: Objective) -> Calibration:
    if not rows.time:
        objective = replace(objective, outcomes=Validation.of(rows).outcomes)
    validation, order, known, bases, is_tested = (_plan_forward if rows.time else _plan_folds)(
        rows, objective
    )
    values: dict[str, Floats] = {}
    past = PastDistribution(Position(*np.zeros((4, len(rows)))), np.full(len(rows), -1), [])
    for (start, basis), stop in zip(bases.items(), [*[*bases][1:], np.inf], strict=True):
        # The rows that were issued under a basis are replayed under it from the very start.
        taken, issues = order[known < stop], known[known < stop]
        if rows.time and basis.clock:
            schedule = forward(basis.clock, taken, rows.time.values[taken], issues, objective.ahead)
        else:
            schedule = by_folds(taken, issues)
        chain = Chain(replay := Replay(rows, objective, basis, schedule))

        places, given = np.flatnonzero(schedule.is_original)[issues >= start], taken[issues >= start]
        served = values_of([chain.before, chain.after, *chain.outcomes.position], len(replay))
        for name, line in zip(("before", "after"), served, strict=False):
            values.setdefault(name, np.empty(len(rows)))[given] = line[places]
        if len(schedule.probes):
            values.setdefault("ahead", np.empty(len(rows)))[given] = served[
                1, schedule.probes[issues >= start]
            ]
        past.enter(given, served[2:, places], replay.servers[places], chain.outcomes.errors)
        others = {"challenger": chain.challenger} | chain.stages | chain.averages
        for name, line in zip(others, values_of([*others.values()], places[is_tested[given]]), strict=True):
            values.setdefault(name, np.empty(len(rows)))[given[is_tested[given]]] = line

    metric, left_out = rows.metric, np.arange(0)
    is_tested &= past.tables >= 0
    if len(rows.predictions) == 1:
        is_tested &= metric.predictions.holds(rows.p)
    if objective.method == "auto" and not objective.levels and not metric.rewards_mean:
        left_out = rows_that_own_the_loss(rows, values["before"])
        is_tested[left_out] = False
    formulas = (chain.formula(), formula_of(chain.before), chain.outcomes.for_new_rows)
    return Calibration(
        rows,
        objective,
        validation,
        basis,
        chain,
        *formulas,
        past,
        values,
        np.flatnonzero(is_tested),
        left_out,
    )


def _plan_forward(rows: Observations, objective: Objective) -> Plan:
    assert rows.time
    periods, times = number_times(rows.time.values)
    issues = periods_known(rows, periods, times)
    order = sort_rows(rows, dense(periods * len(times) + issues)[0])
    starts = np.append(0, np.bincount(periods).cumsum())
    bases = bases_over_time(rows, order, starts[1:])
    first = np.bincount(issues).cumsum().searchsorted((1 - TESTED_SHARE) * len(rows), side="right")
    first = min(first, issues.max() + 2 - FEWEST_TO_COMPARE)
    outcomes = np.arange(len(rows)) if objective.together is None else dense(objective.together)[0]
    return Plan(Validation(rows, outcomes, periods), order, starts[issues[order]], bases, issues >= first)


def _plan_folds(rows: Observations, objective: Objective) -> Plan:
    """The rows of one outcome stay in one fold, as do those of one label to keep together, or of one sum."""
    assert objective.outcomes is not None
    outcomes = objective.outcomes
    if objective.together is not None:
        outcomes = dense(objective.together)[0]
    elif objective.levels:
        outcomes = min(objective.levels, key=lambda sums: len(sums.examples)).codes
    folds = (np.random.default_rng(0).permutation(outcomes.max() + 1) % BATCHES)[outcomes]
    order = sort_rows(rows, folds)
    return Plan(
        Validation(rows, outcomes),
        order,
        folds[order],
        {0: Basis.of(rows, order)},
        np.ones(len(rows), dtype=bool),
    )
