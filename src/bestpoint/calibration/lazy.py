"""Evidence from a lazy frame, in three passes: count the rows, draw a sample, and sum them into cells.

The sample has the positions that it would have in memory, so the bins, and the fit, come out the same.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.calibration.cells import ERROR_BINS, KEY_ROWS, KEYS_OF_ONE_SIZE, SIZE_BINS, cell_key
from bestpoint.calibration.gathering import gather, time_edges
from bestpoint.calibration.task import FEATURE_ROWS, FEATURE_ROWS_BY_GROUP
from bestpoint.calibration.rows import SAMPLE_ROWS, TIME_BLOCKS, Evidence, Rows, some
from bestpoint.engines import column_names
from bestpoint.engines.frames import Lazy
from bestpoint.engines.groups import Frame, sum_by
from bestpoint.engines.sampling import Numbered
from bestpoint.engines.summaries import FAULT, ROWS, LazyRows, W
from bestpoint.formula import C, Expr, Y, substitute
from bestpoint.inputs import Domain, Floats, Ints, Policy, Rule, labels, ranks
from bestpoint.inputs.screening import is_nan
from bestpoint.metrics import Metric

CELLS_IN_A_GROUP = 2000  # about so many fill up in one group and time block
AFFORDABLE_CELLS = 2_000_000  # bins widen to stay near this many
COARSEST = 0.25
STEP_BINS = 16 * SIZE_BINS  # for a map that may step at every bin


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
    """Cells; or a bounded sample of the rows, where features need one or it holds them all."""
    by_group, by_feature = _aliases("group", frame, groups), _aliases("feature", frame, X)
    by_time = _aliases("time", frame, None if time is None else [time])
    domains = (metric.actuals, Domain.REAL)
    rows = LazyRows.of(frame, columns, domains, metric.label, policy, by_group | by_feature | by_time)
    rows = replace(rows, rules=[*rows.rules, *_further_rules(frame, by_feature, by_time)])
    numbered, skipped = _usable(rows, check_all=bool(by_feature))
    most = SAMPLE_ROWS if not by_feature else FEATURE_ROWS_BY_GROUP if by_group else FEATURE_ROWS
    if by_feature or len(numbered) <= most:
        sample = _checked_sample(rows, numbered, some(len(numbered), most))
        y, p, w = (sample[name].to_native() if name in sample.columns else None for name in "ycw")
        features, labelled = (_columns(sample, names) for names in (by_feature, by_group))
        stamps = sample["time0"].to_native() if by_time else None
        return replace(gather(y, p, metric, features, labelled, stamps, w, policy, None)[0], skipped=skipped)
    for_key, for_rest = some(len(numbered), KEY_ROWS), some(len(numbered))
    positions = np.union1d(for_key, for_rest) if by_group or by_time else for_key  # type: ignore[arg-type]
    sample = _checked_sample(rows, numbered, positions)
    keyed = sample[np.searchsorted(positions, for_key), :]  # type: ignore[call-overload]
    strata = (len(sum_by(sample.select(*by_group), [])[0]) if by_group else 1) * TIME_BLOCKS ** len(by_time)
    fineness = 1.0 if len(numbered) <= AFFORDABLE_CELLS else _fineness(strata)
    size_bins = fineness * (STEP_BINS if stepped else SIZE_BINS)
    key = cell_key(keyed["y"].to_numpy(), keyed["c"].to_numpy(), size_bins, fineness * ERROR_BINS)
    block = _time_block(sample[np.searchsorted(positions, for_rest), "time0"]) if by_time else None  # type: ignore[call-overload]
    heaviest = float(sample["w"].max()) if rows.weighted else 1.0
    return _cells(rows, substitute(key, p=C), by_group, block, heaviest, stepped)


def _aliases(stem: str, frame: Lazy, given: Any) -> dict[str, str]:
    """Columns under names that are safe on every engine."""
    return {f"{stem}{k}": name for k, name in enumerate(dict.fromkeys(column_names(frame, given)))}


def _columns(table: Frame, aliases: Mapping[str, str]) -> dict[str, Any]:
    return {name: table[alias].to_native() for alias, name in aliases.items()}


def _further_rules(
    frame: Lazy, features: Mapping[str, str], time: Mapping[str, str]
) -> list[tuple[str, Rule]]:
    """What `gather` refuses in these columns, since it will see only a sample of them."""
    schema = frame.collect_schema()
    gap = [
        (alias, Rule(name, "is missing", is_nan, "Give every row a time.")) for alias, name in time.items()
    ]
    return gap + [
        (alias, Rule(name, "is infinite", lambda x: x.abs() == math.inf, "Use NaN for a gap."))
        for alias, name in features.items()
        if schema[name].is_float()
    ]


def _usable(rows: LazyRows, check_all: bool) -> tuple[Numbered, dict[str, int]]:
    """The rows that are not skipped. Where none can be, a count will do, which Parquet answers at once."""
    screened = rows.screened({})
    if not check_all and not any(rule.skip_as for _, rule in rows.rules):
        return Numbered.of(screened), {}
    summary = rows.summarise(screened, [], [])
    usable = screened.filter(nw.col(FAULT) == 0) if summary.skipped else screened
    return Numbered.of(usable, int(summary.numbers(ROWS).sum())), summary.skipped


def _checked_sample(rows: LazyRows, numbered: Numbered, positions: Ints | slice) -> Frame:
    sample = numbered.take(positions)
    if not len(sample) or sample[FAULT].max():
        rows.summarise(rows.screened({}), [], [])  # refuses them, with the count over all rows
    return sample


def _fineness(strata: int) -> float:
    return float(np.clip(math.sqrt(AFFORDABLE_CELLS / (CELLS_IN_A_GROUP * strata)), COARSEST, 1))


def _time_block(stamps: nw.Series[Any]) -> nw.Expr:
    time = nw.col(stamps.name)
    time = time.cast(nw.String) if stamps.dtype in (nw.Categorical, nw.Enum) else time
    order = ranks(stamps.to_native())
    firsts = stamps[[int((order == edge).argmax()) for edge in time_edges(order)]].to_list()
    return nw.sum_horizontal(*((time >= nw.lit(first)).cast(nw.Int32) for first in firsts))


def _cells(
    rows: LazyRows,
    key: Expr,
    groups: Mapping[str, str],
    block: nw.Expr | None,
    heaviest: float,
    stepped: bool,
) -> Evidence:
    w = W / heaviest
    weighted = {"wy": w * Y, "wc": w * C, "weight": w, "square": w**2} if rows.weighted else {}
    screened = rows.screened({"key": key, **weighted})
    screened = screened if block is None else screened.with_columns(block=block)
    keys, sums = ["key", *groups, *([] if block is None else ["block"])], list(weighted or "yc")
    summary = rows.summarise(screened, keys, [nw.col(*sums).sum()])
    kept = np.flatnonzero(summary.kept)
    parts = [summary.numbers(name)[kept] for name in (*sums, ROWS)]
    found, (wy, wp, *rest) = sum_by(summary.table[kept, keys], parts)  # in one order, whatever the engine
    counts = rest[-1]
    weights, squares = rest[:2] if weighted else (counts, counts)
    p = _pooled(wp, weights, found["key"].to_numpy() // KEYS_OF_ONE_SIZE) if stepped else wp / weights
    fold = np.zeros(len(p), dtype=np.intp) if block is None else found["block"].to_numpy().astype(np.intp)
    cells = Rows(wy / weights, p, weights, squares, counts.astype(np.intp), fold, np.arange(len(p)))
    labelled = {name: labels(column, name) for name, column in _columns(found, groups).items()}
    return Evidence(cells, forward=block is not None, groups=labelled, skipped=summary.skipped)


def _pooled(totals: Floats, weights: Floats, bins: Floats) -> Floats:
    """One mean for each bin. Steps would otherwise tell a bin's cells apart by chance, and learn their errors."""
    codes = np.unique(bins, return_inverse=True)[1]
    return (np.bincount(codes, totals) / np.bincount(codes, weights))[codes]
