"""Read the rows that a diagnosis or a comparison keeps."""

from dataclasses import replace
from typing import Any

from bestpoint.calibration.arguments import accepting_zeros
from bestpoint.engines import as_lazy
from bestpoint.errors import InputError
from bestpoint.inputs.screening import ZERO_ACTUAL
from bestpoint.metrics import Metric
from bestpoint.observations import Observations, Request, read_observations
from bestpoint.scoring.history import in_memory

MOST_ROWS = 50_000_000


def read_rows(
    metric: Metric, request: Request, *, allow_gaps: bool
) -> tuple[Observations, Observations | None]:
    """The rows as `calibrate` reads them; and, if zero actuals were skipped, the rows with those too."""
    request = replace(request, data=_collect(metric, request))
    rows = _own_copy(read_observations(metric, request, allow_gaps=allow_gaps))
    if ZERO_ACTUAL not in rows.skipped:
        return rows, None
    return rows, _own_copy(read_observations(accepting_zeros(metric), request, allow_gaps=allow_gaps))


def _own_copy(rows: Observations) -> Observations:
    """A report reads its rows later, by when the user may have changed the input."""
    if rows.positions is not None:  # leaving rows out has copied the others
        return rows
    return replace(
        rows,
        y=rows.y.copy(),
        predictions={name: column.copy() for name, column in rows.predictions.items()},
        parameters={name: column.copy() for name, column in rows.parameters.items()},
    )


def _collect(metric: Metric, request: Request) -> Any:
    """The columns of a lazy frame that the request names. Any other `data` is returned as it is."""
    if (lazy := as_lazy(request.data)) is not None:
        import narwhals.stable.v2 as nw

        from bestpoint.engines.frames import collect

        if (count := collect(lazy.select(nw.len())).item()) > MOST_ROWS:
            raise InputError(
                f"A diagnosis holds its rows in memory, and {count:,} are past the limit of {MOST_ROWS:,}. "
                "Give it a sample of the rows."
            )
    named = (
        request.y_true,
        request.y_pred,
        request.sample_weight,
        request.groups,
        request.time,
        request.issued,
    )
    return in_memory(request.data, [*named, metric.columns])
