import duckdb
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bestpoint as bp

ROWS = {"item": ["b", "a", "b", None, "a", "a"], "draw": [5.0, 1, 7, 3, 10, 100], "w": [1.0, 1, 3, 1, 1, 5]}


@pytest.mark.parametrize(
    "frame",
    [
        lambda rows: pd.DataFrame(rows, index=range(6, 0, -1)),
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda rows: duckdb.from_arrow(pa.table(rows)),
    ],
)
def test_ragged_members(frame):
    found = nw.from_native(bp.optimum_by("draw", "mae", "item", sample_weight="w", data=frame(ROWS)))
    assert found["item"].to_list()[:2] == ["a", "b"]
    assert found["optimum"].to_list() == [100, 7, 3]


def test_many_groups_in_any_order():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"a": rng.integers(90, size=200_000), "b": rng.integers(90, size=200_000)})
    rows = rows.with_columns(y=rng.normal(size=len(rows)))
    expected = rows.group_by("a", "b").agg(optimum=pl.median("y")).sort("a", "b")
    assert np.allclose(bp.optimum_by("y", "mae", ["a", "b"], data=rows), expected)


def test_a_refusal_points_at_the_given_row():
    with pytest.raises(ValueError, match="draw is zero in 1 row, first at position 2"):
        bp.optimum_by("draw", "mape", "item", data=ROWS | {"draw": [5, 1, 0, 3, 10, 100]})


def test_quantiles_need_not_share_levels():
    rows = {"id": [1, 1, 1, 2, 2], "level": [0.9, 0.1, 0.5, 0.25, 0.75], "value": [9, 1, 4, 2, 8]}
    assert bp.optimum_by("value", "mae", "id", levels="level", data=rows)[
        "optimum"
    ].to_list() == pytest.approx([4, 4])
    with pytest.raises(ValueError, match="repeats a level"):
        bp.optimum_by(
            "value", "mae", "id", levels="level", data=rows | {"level": [0.9, 0.1, 0.5, 0.25, 0.25]}
        )
    with pytest.raises(ValueError, match="value is missing in 1 row, first at position 3"):
        bp.optimum_by("value", "mae", "id", levels="level", data=rows | {"value": [9, 1, 4, None, 8]})
