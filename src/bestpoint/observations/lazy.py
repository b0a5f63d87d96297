"""Observations from a lazy frame: every row is checked on its engine, and a bounded number come back."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.engines import column_names, schema_of
from bestpoint.engines.frames import Lazy, collect, require_numbers
from bestpoint.engines.sampling import Numbered
from bestpoint.engines.summaries import ROWS, LazyRows
from bestpoint.inputs import Domain, Rule, read_times
from bestpoint.inputs.screening import is_nan
from bestpoint.metrics import Metric
from bestpoint.observations.reading import Request
from bestpoint.observations.table import first_time_to_keep, sample_indices


class Collected(NamedTuple):
    """The request on rows in memory. If those are not all the rows, `skipped` counts over the whole frame."""

    request: Request
    skipped: dict[str, int] | None = None
    is_random: bool = False


def collect_rows(
    metric: Metric, request: Request, frame: Lazy, further: list[str], most: int, by_series: bool
) -> Collected:
    """At most `most` rows, with the columns of the request and any `further` ones.

    Series keep their latest periods whole, since their order matters. Other rows are drawn at random.
    """
    arguments = (request.y_true, request.y_pred, request.sample_weight, request.groups, request.X)
    names = [
        name for given in (*arguments, request.time, request.issued) for name in column_names(frame, given)
    ]
    frame = frame.select(*dict.fromkeys([*names, *column_names(frame, [*further, *metric.columns])]))
    numbered = Numbered.of(frame)
    if len(numbered) <= most:
        return Collected(replace(request, data=collect(frame).to_native()))
    time = request.time if by_series else None
    rows = _rules(metric, request, frame)
    summary = rows.summarise(rows.screened({}), [] if time is None else ["clock0"], [])
    if time is not None:
        numbered = _latest(frame, time, summary.table["clock0"], summary.table[ROWS].to_numpy(), most)
    chosen = sample_indices(len(numbered), most)
    sample = replace(request, data=collect(numbered.take(chosen)).to_native())
    return Collected(sample, summary.skipped, not isinstance(chosen, slice))


def _rules(metric: Metric, request: Request, frame: Lazy) -> LazyRows:
    """What `read_observations` refuses or skips, since it will see only some of the rows."""
    schema, models = schema_of(frame), column_names(frame, request.y_pred)
    require_numbers(schema, models)
    clocks = {f"clock{k}": name for k, name in enumerate(filter(None, [request.time, request.issued]))}
    floats = [name for name in column_names(frame, request.X) + models[1:] if schema[name].is_float()]
    numbers = {f"number{k}": name for k, name in enumerate(floats)}
    if len(models) > 1:  # a row needs only one of them
        known = (nw.col(name).cast(nw.Float64).fill_nan(None) for name in models)
        frame = frame.with_columns(nw.coalesce(*known).alias(models[0]))
    given = (request.y_true, models[0], request.sample_weight)
    rows = LazyRows.of(
        frame, given, (metric.actuals, Domain.REAL), metric.label, request.policy, clocks | numbers
    )
    rules = [
        (alias, Rule(name, "is missing", is_nan, "Give every row a time.")) for alias, name in clocks.items()
    ]
    rules += [
        (alias, Rule(name, "is infinite", lambda x: x.abs() == math.inf, "Use NaN for a gap."))
        for alias, name in numbers.items()
    ]
    return replace(rows, rules=rows.rules + rules).with_columns_of(metric, request.policy)


def _latest(frame: Lazy, time: str, stamps: nw.Series[Any], counts: Any, most: int) -> Numbered:
    times = np.nan_to_num(read_times(stamps.to_native(), time).values, nan=-np.inf)
    first = first_time_to_keep(times, counts, most)
    if first <= times.min():
        return Numbered.of(frame)
    if stamps.dtype.is_temporal():
        wanted = nw.col(time) >= nw.lit(stamps[int(np.argmax(times == first))])
    else:
        wanted = nw.col(time).is_in(stamps[np.flatnonzero(times >= first)].unique().to_list())
    return Numbered.of(frame.filter(wanted))
