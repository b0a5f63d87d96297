"""Rows of a lazy frame by position, so that every engine draws the sample that memory would."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bestpoint.engines import schema_of
from bestpoint.engines.frames import Lazy, collect, wrap
from bestpoint.inputs import Ints

SPARK_PARTITION_BITS = 33  # its row ids are the partition's number, then this many bits of position


@dataclass(frozen=True, eq=False)
class Numbered:
    """A frame, and the position at which each of its partitions starts. The last is the count of rows."""

    frame: Lazy
    starts: Ints

    @classmethod
    def of(cls, frame: Lazy, count: int | None = None) -> "Numbered":
        """`count` spares a pass on the engines that number their rows from end to end."""
        native = frame.to_native()
        if frame.implementation.is_dask():
            sizes = native.map_partitions(len).compute().to_numpy()
        elif frame.implementation.is_spark_like():
            counted = dict(
                native.selectExpr("spark_partition_id() AS part").groupBy("part").count().collect()
            )
            sizes = [counted.get(part, 0) for part in range(max(counted, default=0) + 1)]
        else:
            sizes = [count or collect(frame.select(nw.len())).item()]
        return cls(frame, np.append(0, np.cumsum(sizes)).astype(np.intp))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def take(self, chosen: Ints | slice) -> Lazy:
        """All rows, or those at rising positions, in their order."""
        if isinstance(chosen, slice):
            return self.frame
        native, engine = self.frame.to_native(), self.frame.implementation
        position = nw.generate_temporary_column_name(8, list(schema_of(self.frame)))
        parts = self.starts.searchsorted(chosen, side="right") - 1
        within = chosen - self.starts[parts]
        if engine.is_dask():
            from dask.dataframe.dispatch import make_meta

            def pick(rows: Any, partition_info: Any) -> Any:
                return rows.iloc[within[(parts == partition_info["number"]) & (within < len(rows))]]

            picked = native.map_partitions(pick, meta=make_meta(native))  # type: ignore[no-untyped-call]
        elif engine.is_polars():
            import polars as pl

            wanted = pl.Series(chosen, dtype=pl.get_index_type()).implode()
            picked = native.with_row_index(position).filter(pl.col(position).is_in(wanted)).drop(position)
        elif engine.is_duckdb():
            listed = " ".join(map(str, chosen.tolist()))  # as text, which parses far faster than a list
            picked = (
                native.project(f"*, row_number() OVER () - 1 AS {position}")
                .filter(f"{position} IN (SELECT CAST(unnest(string_split('{listed}', ' ')) AS BIGINT))")
                .order(position)
                .project(f"* EXCLUDE ({position})")
            )
        else:
            import pyarrow as pa

            ids = native.sparkSession.createDataFrame(
                pa.table({position: (parts << SPARK_PARTITION_BITS) + within})
            )
            numbered = native.selectExpr("*", f"monotonically_increasing_id() AS {position}")
            picked = numbered.join(ids.hint("broadcast"), position, "semi").drop(position)
        return wrap(picked)
