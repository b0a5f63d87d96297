"""The memories of one replay, and how far each row lies ahead of them."""

from functools import cached_property
from typing import Any

import numpy as np

from bestpoint.calibration.clock import ISSUED, TIME
from bestpoint.calibration.replay import Replay
from bestpoint.calibration.scale import FEW, is_known, mean_of
from bestpoint.calibration.steps.groups import Grouping, groupings
from bestpoint.calibration.steps.memory import Memory
from bestpoint.calibration.terms import Term, formula_of
from bestpoint.formula import Expr, const, exp, log, maximum, where
from bestpoint.inputs import Floats

RECENT, LASTING = 3.0, 24.0  # half-lives in periods, or in days where a day has several
FAR = 1e9  # the lead of a row that has no earlier actual to go by


class History:
    """What the known rows say about a row's series, its groups and all rows.

    Attributes
    ----------
    shared, series : Memory
        Of all rows, and of each combination of groups. Without groups they are the same.
    groups : list of Memory
        Of each column of groups that is coarser than the series.
    seasons : list of Memory
        For each season, of the series' rows at the same point in it.
    recent, lasting : float
        Half-lives in periods.
    is_one_stream : bool
        Whether time is all that links the rows. New rows then tend to come in large lots, and with no time.
    """

    def __init__(self, replay: Replay) -> None:
        self._replay, clock, rows = replay, replay.clock, replay.rows
        self.pace = clock.pace if clock else 1
        self.recent, self.lasting = RECENT * self.pace, LASTING * self.pace
        self.is_series = bool(clock and clock.is_series)
        self.is_one_stream = bool(clock and not (rows.issued or (rows.groups and clock.is_series)))
        self._by_issue = replay.schedule.seen.argsort(kind="stable")
        self.shared = Memory(replay, np.zeros(len(replay), dtype=np.intp), 1, const(0), self._by_issue)
        *self.groups, self.series = [*map(self._of_groups, groupings(rows.groups))] or [self.shared]
        self.seasons = [*map(self._of_season, clock.seasons if clock else ())]

    def _of_groups(self, grouping: Grouping) -> Memory:
        count = len(grouping.examples)
        position = grouping.lookup(np.arange(-count, 0.0)) + count  # a lookup gives 0 for an unknown label
        return Memory(self._replay, grouping.codes, count, position, self._by_issue)

    def _of_season(self, length: int) -> Memory:
        clock, time = self._replay.clock, self._replay.rows.time
        assert clock and time

        def key(series: Any, time: Any) -> Any:
            periods = clock.periods_between(clock.start, time)
            return series * length + (periods - length * np.floor(periods / length))

        count = self.series.count * length
        position = where(formula_of(self._periods_ahead < FAR), key(self.series.position, TIME), count)
        return Memory(
            self._replay, key(self.series.keys, time.values).astype(np.intp), count, position, self._by_issue
        )

    @cached_property
    def _periods_ahead(self) -> Term:
        """From the series' own last actual; FAR for a row that is not after it, or has no time."""
        clock, times = self._replay.clock, self._replay.rows.time
        assert clock and times
        time = Term.of(TIME, times.values)
        lead = clock.lead(self.series.mean(times.values - clock.start, 0) + clock.start, time)
        is_ahead = is_known(time) & (lead > 0) & (self.series.trust > 0)
        return self._replay.keep(where(is_ahead, np.maximum(lead, 1), FAR))[0]

    @cached_property
    def lead(self) -> Term:
        """The periods since the series' last actual. A row of a series that has no time gets a usual lead."""
        lead = self._periods_ahead
        seen = lead.values[self._replay.is_original & (lead.values < FAR)]
        usual = FAR if self.is_one_stream or not len(seen) else float(np.exp(np.log(seen).mean()))
        return Term(where(is_known(TIME), lead.formula, usual), lead.read)

    @cached_property
    def fades(self) -> list[Term]:
        """With time, factors that fall from 1 as the lead grows: quickly and slowly."""
        spans = (2 * self.pace**0.5, self.lasting / RECENT)
        return self._replay.keep(*(exp((1 - self.lead) / span) for span in spans))

    @cached_property
    def horizon(self) -> Term | None:
        """The periods from issue to time, where rows tell their issue. A row with none has its lead."""
        clock, rows = self._replay.clock, self._replay.rows
        if not (clock and rows.time and rows.issued):
            return None
        periods = clock.periods_between(Term.of(ISSUED, rows.issued.values), Term.of(TIME, rows.time.values))
        known_lead = where(self.lead < FAR, self.lead, 1)
        return self._replay.keep(maximum(where(is_known(periods), periods, known_lead), 1))[0]

    def shared_size(self, errors: Floats) -> Expr:
        """The mean size of the errors of all rows."""
        typical = self._replay.basis.typical
        return self.shared.mean(abs(errors) - typical, self.lasting, 1) + typical

    def typical_sizes(self, errors: Floats) -> tuple[Expr, Expr]:
        """The logarithm of the typical error of the row's series, lately and at its hour; and of all rows."""
        replay, sizes, typical = self._replay, abs(errors), self._replay.basis.typical
        if not (replay.clock or replay.rows.groups):
            return const(np.log(typical)), const(np.log(typical))
        shared = self.shared_size(errors)
        spans = [(self.series, self.lasting), *[(self.series, self.recent)] * self.is_series]
        spans += [(self.seasons[0], LASTING / 2)] if self.pace > 1 and self.seasons else []
        ratios = [by.trust * log(by.mean(sizes, span) / shared + FEW / 2) for by, span in spans]
        return log(shared) + mean_of(ratios), log(shared)
