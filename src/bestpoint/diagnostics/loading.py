"""A diagnosis sorts and revisits its rows, so those of a lazy frame come into memory."""

from typing import Any

from bestpoint.engines import as_lazy, column_names
from bestpoint.errors import InputError

MOST_ROWS = 50_000_000


def in_memory(data: Any, *columns: Any) -> Any:
    """Just the named `columns` of a lazy frame. Any other `data` is returned as it is."""
    if (lazy := as_lazy(data)) is None:
        return data
    import narwhals.stable.v2 as nw

    from bestpoint.engines.frames import collect

    names = dict.fromkeys(name for given in columns for name in column_names(lazy, given))
    if (count := collect(lazy.select(nw.len())).item()) > MOST_ROWS:
        raise InputError(
            f"A diagnosis holds its rows in memory, and {count:,} are past the limit of {MOST_ROWS:,}. "
            "Give it a sample of the rows."
        )
    return collect(lazy.select(*names)).to_native()
