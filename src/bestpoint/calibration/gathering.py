"""Evidence from columns that are in memory."""

from typing import Any

from numpy.typing import NDArray

from bestpoint.calibration.columns import feature_column
from bestpoint.calibration.rows import Evidence, Rows, block_edges, some
from bestpoint.errors import InputError
from bestpoint.inputs import Domain, Mask, Policy, checked, labels, ranks, select, table
from bestpoint.metrics import Metric


def gather(
    y_true: Any,
    y_pred: Any,
    metric: Metric,
    X: Any,
    groups: Any,
    time: Any,
    sample_weight: Any,
    policy: Policy,
    data: Any,
) -> tuple[Evidence, Mask | slice]:
    """The evidence, and which of the given rows it holds."""
    by_group, by_feature, stamps = table(groups, "group", data), table(X, "x", data), select(data, time)
    if isinstance(stamps, str):
        raise InputError(f"time is the text {time!r}. To name a column, pass its frame as data=.")
    beside = {f"groups ({name})": column for name, column in by_group.items()}
    beside |= {f"X ({name})": column for name, column in by_feature.items()}
    beside |= {} if stamps is None else {"time": stamps}
    domains = (metric.actuals, Domain.REAL)
    y, p, w, kept, skipped = checked(
        y_true, y_pred, sample_weight, domains, metric.label, policy, data, beside
    )
    blocks = None
    if stamps is not None:
        order = ranks(stamps, "time" if data is None else str(time), kept)
        blocks = time_edges(order).searchsorted(order, side="right")
    evidence = Evidence(
        Rows.of(y, p, w, blocks),
        forward=blocks is not None,
        groups={name: labels(column, name)[kept] for name, column in by_group.items()},
        features={name: feature_column(column, name)[kept] for name, column in by_feature.items()},
        skipped=skipped,
    )
    return evidence, kept


def time_edges(order: NDArray[Any]) -> NDArray[Any]:
    edges = block_edges(order[some(len(order))])
    if not len(edges):
        raise InputError("Every row has the same time, so no validation can go forward. Leave time out.")
    return edges
