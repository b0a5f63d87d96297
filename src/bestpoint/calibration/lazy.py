"""Evidence from a lazy frame, in three passes: count the rows, draw a sample, and sum them into cells.

The sample has the positions that it would have in memory, so the bins, and the fit, come out the same.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.calibration.cells import SIZE_BINS, Binning, choose_binning, key_rows
from bestpoint.calibration.gathering import gather, time_edges
from bestpoint.calibration.rows import EDGE_ROWS, SAMPLED_ROWS, SAMPLED_ROWS_BY_GROUP, Evidence, Rows, some
from bestpoint.engines import column_names, schema_of
from bestpoint.engines.frames import Lazy, collect
from bestpoint.engines.groups import Frame, sum_by
from bestpoint.engines.sampling import Numbered
from bestpoint.engines.summaries import FAULT, ROWS, LazyRows, W
from bestpoint.formula import C, Y, substitute
from bestpoint.inputs import Domain, Ints, Policy, Rule, labels, ranks
from bestpoint.inputs.screening import is_nan
from bestpoint.metrics import Metric

STEP_BINS = 48 * SIZE_BINS  # for a map that may step at every bin


def gather_lazy(
    frame: Lazy,
    columns: Sequence[Any],
    metric: Metric,
    X: Any,
    groups: Any,
    time: Any,
    policy: Policy,
    stepped: bool,
) -> Evidence:
    """Cells; or a bounded sample of the rows, if it holds them all or cells would not serve."""
    by_group, by_feature = _aliases("group", frame, groups), _aliases("feature", frame, X)
    by_time = _aliases("time", frame, None if time is None else [time])
    domains = (metric.actuals, Domain.REAL)
    rows = LazyRows.of(frame, columns, domains, metric.label, policy, by_group | by_feature | by_time)
    rows = replace(rows, rules=[*rows.rules, *_further_rules(frame, by_feature, by_time)])
    usable = Usable.of(rows, check_all=bool(by_feature))
    count = len(usable.numbered)
    if not by_feature and count > EDGE_ROWS:
        for_key, for_time = np.asarray(key_rows(count)), np.asarray(some(count))
        positions = np.union1d(for_key, for_time) if by_time else for_key
        sample = usable.sample(positions)
        keyed = sample[positions.searchsorted(for_key), :]
        heaviest = float(sample["w"].max()) if rows.weighted else 1.0
        weights = keyed["w"].to_numpy() / heaviest if rows.weighted else None
        trial = Rows.of(keyed["y"].to_numpy(), keyed["c"].to_numpy(), weights)
        if binning := choose_binning(metric, trial, STEP_BINS if stepped else SIZE_BINS):
            block = _time_block(sample["time0"][positions.searchsorted(for_time)]) if by_time else None
            return _cells(rows, binning, by_group, block, heaviest)
        usable = Usable.of(rows, check_all=True)  # no pass over the cells will now meet a bad row
    sample = usable.sample(some(count, SAMPLED_ROWS_BY_GROUP if by_group else SAMPLED_ROWS))
    y, p, w, stamps = (
        sample[name].to_native() if name in sample.columns else None for name in ("y", "c", "w", "time0")
    )
    features, labelled = (_columns(sample, names) for names in (by_feature, by_group))
    evidence, _ = gather(y, p, metric, features, labelled, stamps, w, policy, None)
    return replace(evidence, skipped=usable.skipped)


def _aliases(stem: str, frame: Lazy, given: Any) -> dict[str, str]:
    """Columns under names that are safe on every engine."""
    return {f"{stem}{k}": name for k, name in enumerate(dict.fromkeys(column_names(frame, given)))}


def _columns(table: Frame, aliases: Mapping[str, str]) -> dict[str, Any]:
    return {name: table[alias].to_native() for alias, name in aliases.items()}


def _further_rules(
    frame: Lazy, features: Mapping[str, str], time: Mapping[str, str]
) -> list[tuple[str, Rule]]:
    """What `gather` refuses in these columns, since it will see only a sample of them."""
    schema = schema_of(frame)
    gap = [
        (alias, Rule(name, "is missing", is_nan, "Give every row a time.")) for alias, name in time.items()
    ]
    return gap + [
        (alias, Rule(name, "is infinite", lambda x: x.abs() == math.inf, "Use NaN for a gap."))
        for alias, name in features.items()
        if schema[name].is_float()
    ]


class Usable(NamedTuple):
    """The rows that are not skipped: those of the frame itself, or if any are, what screening leaves."""

    rows: LazyRows
    numbered: Numbered
    skipped: dict[str, int]

    @classmethod
    def of(cls, rows: LazyRows, check_all: bool) -> "Usable":
        if not check_all and not any(rule.skip_as for _, rule in rows.rules):
            return cls(rows, Numbered.of(rows.frame), {})  # a bare count, which Parquet knows at once
        screened = rows.screened({})
        summary = rows.summarise(screened, [], [])
        frame = screened.filter(nw.col(FAULT) == 0) if summary.skipped else rows.frame
        return cls(rows, Numbered.of(frame, int(summary.numbers(ROWS).sum())), summary.skipped)

    def sample(self, positions: Ints | slice) -> Frame:
        taken = self.numbered.take(positions)
        sample = collect(taken if self.skipped else replace(self.rows, frame=taken).screened({}))
        if not len(sample) or sample[FAULT].max():
            self.rows.summarise(self.rows.screened({}), [], [])  # refuses them, with the count over all rows
        return sample


def _time_block(stamps: nw.Series[Any]) -> nw.Expr:
    time = nw.col(stamps.name)
    time = time.cast(nw.String) if stamps.dtype in (nw.Categorical, nw.Enum) else time
    order = ranks(stamps.to_native())
    firsts = stamps[[int((order == edge).argmax()) for edge in time_edges(order)]].to_list()
    return nw.sum_horizontal(*((time >= nw.lit(first)).cast(nw.Int32) for first in firsts))


def _cells(
    rows: LazyRows,
    binning: Binning,
    groups: Mapping[str, str],
    block: nw.Expr | None,
    heaviest: float,
) -> Evidence:
    w = W / heaviest
    weighted = {"wy": w * Y, "wc": w * C, "weight": w, "square": w**2} if rows.weighted else {}
    screened = rows.screened({"key": substitute(binning.key, p=C), **weighted})
    screened = screened if block is None else screened.with_columns(block=block)
    keys, sums = ["key", *groups, *([] if block is None else ["block"])], list(weighted or "yc")
    summary = rows.summarise(screened, keys, [nw.col(*sums).sum()])
    kept = np.flatnonzero(summary.kept)
    parts = [summary.numbers(name)[kept] for name in (*sums, ROWS)]
    found, (wy, wp, *rest) = sum_by(summary.table[kept, keys], parts)  # in one order, whatever the engine
    counts = rest[-1]
    weights, squares = rest[:2] if weighted else (counts, counts)
    p = wp / weights
    fold = np.zeros(len(p), dtype=np.intp) if block is None else found["block"].to_numpy().astype(np.intp)
    cells = Rows(wy / weights, p, weights, squares, counts.astype(np.intp), fold, np.arange(len(p)))
    cells = binning.aligned(cells, found["key"].to_numpy())
    labelled = {name: labels(column, name) for name, column in _columns(found, groups).items()}
    return Evidence(cells, forward=block is not None, groups=labelled, skipped=summary.skipped)
