"""What each series' earlier rows said at the moment when a forecast was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bestpoint.calibration.replay import Replay, Term
from bestpoint.calibration.scale import clip, is_known
from bestpoint.calibration.steps.clock import ISSUED, TIME, Clock
from bestpoint.calibration.steps.groups import Grouping
from bestpoint.formula import Expr, where
from bestpoint.formula.tables import Interp
from bestpoint.inputs import Floats, Ints
from bestpoint.inputs.labels import dense
from bestpoint.kernels.decay import decayed_sums
from bestpoint.observations import sum_by

MOST_UPDATES = 64  # with no time of issue, forecasts are taken to be made this many times at most
USUAL_LEADS, MOST_LEADS = 12, 60
UNTIMED, PAST = 0, 1  # the slots before those of the leads 1, 2, ... and of any further lead
DIGITS = 4


@dataclass(frozen=True, eq=False)
class SeriesTerm(Term):
    """A term that new rows read from a table, by series and lead. The tables of a sum add up to one."""

    table: Floats
    place: Expr

    @staticmethod
    def weighted_sum(terms: Sequence[tuple[float, "SeriesTerm"]]) -> Expr:
        return _read(sum(slope * term.table for slope, term in terms), terms[0][1].place)  # type: ignore[arg-type]


def _read(table: Floats, place: Expr) -> Expr:
    return Interp(np.arange(len(table), dtype=float), table.round(DIGITS)).of(place)


class History:
    """Running means within each series, as they stood at each row's issue and as they stand now.

    The methods give one value for each row and then one for each slot: a series, or an unknown one, at a
    lead. `term` turns such values into a Term. A cell is the rows of one series that became known together.
    """

    def __init__(self, replay: Replay, clock: Clock) -> None:
        rows, validation = replay.rows, replay.validation
        assert rows.time and validation.known is not None and validation.issued is not None
        self._replay, self.has_season = replay, bool(clock.season)
        self._grouping, self._clock, self._count = Grouping.of(rows.groups), clock, len(rows)
        series, known, issued = self._grouping.codes, validation.known // 2, (validation.issued - 1) // 2
        width, count = int(known.max()) + 1, len(self._grouping.examples)
        if rows.issued is None:
            stride = -(-width // MOST_UPDATES)
            issued = (issued + 1) // stride * stride - 1
        self._cell, keys = dense(series * width + known)
        self._cell_series = keys // width
        self._starts = self._cell_series.searchsorted(np.arange(count + 1))
        self._unknown = len(keys) + count  # after the cells come each series' lifetime, and then nothing

        dates = np.zeros(width)  # of each period, in periods from the last
        dates[validation.periods] = clock.periods_between(clock.last, rows.time.values)
        date = dates[validation.periods]
        leads = np.maximum(date - np.where(issued < 0, dates[0] - 1, dates[issued]), 1)
        given = None if rows.issued is None else clock.periods_between(rows.issued.values, rows.time.values)
        self.horizon = self._horizon(leads, given)
        self._cell_weights = rows.w / sum_by(self._cell, rows.w)[self._cell]
        latest = keys.searchsorted(series * width + issued, side="right") - 1
        latest = np.where(latest >= self._starts[series], latest, self._unknown)

        self._leads = int(min(2 * leads.max() if rows.issued else USUAL_LEADS, MOST_LEADS))
        slot_leads = np.array([1 / np.mean(1 / leads), np.inf, *range(1, self._leads + 1), np.inf])
        slot_series = np.arange(count + 1).repeat(len(slot_leads))
        slot_latest = np.append(self._starts[1:] - 1, self._unknown)[slot_series]
        slot_latest[PAST :: len(slot_leads)] = len(keys) + np.arange(count + 1)
        self._latest = np.append(latest, slot_latest)
        self.lead = np.append(leads, np.tile(slot_leads, count + 1))

        slot_leads[UNTIMED] = np.inf
        self._cell_dates = dates[keys % width]
        self._season_keys = (np.append(series, slot_series), np.append(date, np.tile(slot_leads, count + 1)))

    def mean(self, values: Floats, half_life: float, prior_cells: float = 0.0) -> Floats:
        """The series' mean so far, with a half-life in cells, shrunk toward 0 as by `prior_cells` zeros."""
        return self.states(values, half_life, prior_cells)[self._latest]

    def states(self, values: Floats, half_life: float, prior_cells: float = 0.0) -> Floats:
        """The same mean after each cell, then over each series' lifetime, and last for an unknown series."""
        cells = self._cell_means(values)
        decay = 0.5 ** (1 / half_life) if half_life else 0.0
        sums, sizes = decayed_sums(cells, self._starts, decay)
        lifetime = sum_by(self._cell_series, cells) / (np.diff(self._starts) + prior_cells)
        return np.concatenate([sums / (sizes + prior_cells), lifetime, [0.0]])

    def season_ago(self, values: Floats) -> Floats:
        """The series' value one season before the row's time, or 0 if that was not known."""
        return np.append(self._cell_means(values), 0.0)[self._season_cell]

    def term(self, values: Floats) -> SeriesTerm:
        table = values[self._count :]
        slots = table.reshape(-1, self._leads + 3)
        formula = _read(table, self._place)
        if (slots[:, PAST + 1 :] == slots[:, :1]).all():  # the same at every lead, so two slots hold it
            formula = _read(slots[:, : PAST + 1].ravel(), self._short_place)
        return SeriesTerm(formula, values[self._replay.row_at], table, self._place)

    def by_series(self, states: Floats) -> Term:
        """The term of some `states`. A new row gets its series' latest, whatever its lead."""
        values = states[self._latest]
        latest = values[self._count :].reshape(-1, self._leads + 3)[:, UNTIMED]
        return self._replay.given(_read(latest, self._series), values)

    def _cell_means(self, values: Floats) -> Floats:
        return sum_by(self._cell, self._cell_weights * values)

    def _horizon(self, leads: Floats, given: Floats | None) -> Term:
        """The periods from issue to time, within the range that was seen."""
        held_out = leads if given is None else np.maximum(given, 1)
        issued = where(is_known(ISSUED), ISSUED, self._clock.last)
        ahead = clip(self._clock.periods_between(issued, TIME), held_out.min(), held_out.max())
        is_timed = is_known(TIME) & (is_known(ISSUED) | ~self._clock.is_past)
        return self._replay.given(where(is_timed, ahead, float(np.exp(np.log(held_out).mean()))), held_out)

    @cached_property
    def _season_cell(self) -> Ints:
        series, dates = self._season_keys
        first = self._cell_dates.min() - 1
        keys = self._cell_series * (1 - first) + (self._cell_dates - first)
        ago = dates - self._clock.season
        wanted = series * (1 - first) + (np.where(ago <= 0, np.maximum(ago, first), first) - first)
        found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return np.where(
            (keys[found] == wanted) & (found <= self._latest) & (self._latest < len(keys)), found, -1
        )

    @cached_property
    def _series(self) -> Expr:
        """A new row's series. A lookup gives 0 for an unknown one, whose slots are last."""
        count = len(self._grouping.examples)
        return self._grouping.lookup(np.arange(-count, 0.0)) + count

    @cached_property
    def _place(self) -> Expr:
        """A new row's position in a table."""
        clock = self._clock
        lead = clip(clock.periods_between(clock.last, TIME), 1, self._leads + 1)
        slot = where(is_known(TIME), where(clock.is_past, PAST, PAST + lead), UNTIMED)
        return self._series * (self._leads + 3) + slot

    @cached_property
    def _short_place(self) -> Expr:
        return self._series * 2 + where(self._clock.is_past, PAST, UNTIMED)
