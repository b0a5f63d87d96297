import datetime
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.errors import InputError, MetricError, RowError
from bestpoint.metrics.catalog import EXAMPLES

SPARK = pytest.param("spark", marks=pytest.mark.servers)
OWN_METRICS = [
    "min(abs(y - c) / max(y - 2, 0), 3)",  # divides by zero on the way to a finite loss
    "tanh(abs(y - c)) + floor(y / c) + sign(y - c) * sqrt(y)",
    "where(log(y - c) > 0, 1, 2) + ((y > 2) & ~(c == y) | (c < 1))",  # compares NaN
    "exp(log(max(y - c, 0)))",
    lambda y, c: np.log1p(np.abs(y - c)) ** 1.5,
]


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    forecast = rng.lognormal(0.5, 0.6, 300)
    return pl.DataFrame(
        {
            "y": forecast * rng.lognormal(0, 0.4, 300),
            "p": forecast,
            "w": rng.integers(0, 4, 300),
            "store": rng.choice(["b", "a", "C", "é"], 300),
            "week": rng.integers(0, 3, 300),
        }
    )


def rows_of(table):
    return (pl.from_pandas(table) if isinstance(table, pd.DataFrame) else pl.DataFrame(table)).rows()


def test_every_metric_scores_as_it_does_in_memory(lazy, sales):
    data = lazy.load(sales)
    stride = 7 if lazy.name == "dask" else 1  # it is slow to plan, and runs the same NumPy code as Polars
    for position, metric in enumerate([*EXAMPLES.values(), *OWN_METRICS][::-stride]):
        weight = "w" if position % 2 else None
        expected = bp.score("y", "p", metric, sample_weight=weight, data=sales)
        found = bp.score("y", "p", metric, sample_weight=weight, data=data)
        assert found == pytest.approx(expected, rel=1e-12), metric
        assert (found.rows, found.skipped) == (expected.rows, expected.skipped)


def test_a_metric_reads_and_checks_its_columns_on_any_engine(engine):
    columns = {"y": [5.0, 1, 2], "p": [3.0, 2, 2], "Unit.cost": [4, 2, None], "c": [1.0, 3, 0]}
    data, metric = engine.load(pl.DataFrame(columns)), "newsvendor(u='Unit.cost', o=c)"
    score = bp.score("y", "p", metric, data=data, missing="skip")
    assert (score, score.skipped) == ((4 * 2 + 3 * 1) / 2, {"missing": 1})
    with pytest.raises(RowError, match="c is not positive in 1 row"):
        bp.score("y", "p", "mase(c)", data=data)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("rmse", {"per": ["store", "week"]}),
        ("bias", {"sample_weight": "w"}),
        ("accuracy", {"judged_at": [[]]}),
        (
            "mape",
            {"judged_at": [["store", "month"], []], "time": "day", "sample_weight": "w", "per": "store"},
        ),
        ("mase(size)", {"judged_at": [["size"]], "time": "day", "issued": "week"}),
    ],
)
def test_series_levels_and_figures_are_scored_alike(engine, sales, metric, options):
    sales = sales.with_columns(
        day=pl.datetime(2026, 1 + pl.col("w") % 2, 1 + pl.col("w")), size=pl.col("w") + 1
    )
    expected, found = (
        bp.score("y", "p", metric, data=data, **options) for data in (sales, engine.load(sales))
    )
    assert found == pytest.approx(expected, rel=1e-12)
    assert (found.rows, found.skipped) == (expected.rows, expected.skipped)
    assert dict(found.levels) == pytest.approx(dict(expected.levels))


def test_scales_and_value_added_are_found_alike(engine):
    columns = {"id": ["a"] * 3, "t": [3, 1, 2], "made": [2, 0, 1], "y": [9.0, 1, 2], "p": [8.0, 1, 3]}
    data = engine.load(pl.DataFrame(columns))
    assert rows_of(bp.naive_scales("y", "id", time="t", data=data)) == [("a", 4, 5)]
    table = bp.value_added("y", ["p"], "mae", groups="id", time="t", issued="made", data=data)
    assert rows_of(table) == [(1, "naive", 4, None, None, 2, 1), (1, "p", 1, 3, 3, 2, 1)]


DIRTY = pl.DataFrame(
    {
        "y": [10.0, 0, None, math.nan, 20, 0, -math.inf, 0],
        "p": [12.0, 1, 1, 1, 15, None, 1, 0.0],
        "w": [1, 1, 1, 1, 3, 1, 0, 1],
        "store": ["a", "a", "b", "b", None, "b", "b", "a"],
    }
)


def test_zeros_and_gaps_are_skipped_and_counted_alike(engine):
    options = {"sample_weight": "w", "zeros": "skip", "missing": "skip", "data": engine.load(DIRTY)}
    score = bp.score("y", "p", "mape", **options)
    assert score == pytest.approx((0.2 + 3 * 0.25) / 4)
    assert (score.rows, score.skipped) == (2, {"zero weight": 1, "missing": 3, "zero actual": 2})
    by_store = rows_of(bp.score_by("y", "p", "mape", "store", **options))
    assert by_store == [("a", pytest.approx(0.2), 1), ("b", None, 0), (None, 0.25, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "y is missing in 2 rows"),
        ({"missing": "skip"}, "y is zero in 2 rows"),
        ({"missing": "skip", "zeros": "skip"}, "y is infinite in 1 row"),
    ],
)
def test_refusals_are_alike(engine, options, message):
    with pytest.raises(RowError, match=message):
        bp.score("y", "p", "mape", data=engine.load(DIRTY), **options)


def test_an_undefined_loss_is_never_passed_over(lazy):
    data = lazy.load(pl.DataFrame({"y": [1.0, 5.0, 2.0], "p": [1.0, 5.0, 4.0]}))
    with pytest.raises(InputError, match="undefined on some rows"):
        bp.score("y", "p", "min(abs(y - c) / abs(y - 5), 1)", data=data)


def test_no_rows(lazy, sales):
    with pytest.raises(InputError, match=r"Every row was skipped \(zero actual: 300\)"):
        bp.score("y", "p", "mape", zeros="skip", data=lazy.load(sales.with_columns(y=0.0)))
    with pytest.raises(InputError, match="no rows"):
        bp.score("y", "p", "mape", data=lazy.load(sales.clear()))


def test_wrong_columns(lazy, sales):
    data = lazy.load(sales)
    with pytest.raises(InputError, match="Did you mean 'store'"):
        bp.score_by("y", "p", "mae", "stores", data=data)
    with pytest.raises(InputError, match="store must hold real numbers"):
        bp.score("y", "store", "mae", data=data)
    with pytest.raises(InputError, match="give column names"):
        bp.score(np.ones(3), "p", "mae", data=data)


def test_any_name_and_any_numeric_type(lazy):
    actual, forecast, group = 'a.b "c" `d`', "^y.*$", "loss"
    frame = pl.DataFrame(
        {actual: [100, -100], forecast: [-100, 100], group: [True, True], "y": [0.5, 0.25]},
        schema_overrides={actual: pl.Int8, forecast: pl.Int8, "y": pl.Float32},
    )
    data = lazy.load(frame)
    assert rows_of(bp.score_by(actual, forecast, "mse", group, data=data)) == [(True, 40_000, 2)]
    assert bp.score("y", "y", "mse", sample_weight="y", data=data) == 0


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("engine", ["pandas", "lazy polars", "duckdb", SPARK], indirect=True)
def test_units_do_not_matter(engine, unit):
    frame = pl.DataFrame({"y": [unit, unit], "p": [2 * unit, 8 * unit], "w": [unit, unit], "g": [1, 1]})
    options = {"sample_weight": "w", "data": engine.load(frame)}
    assert bp.score("y", "p", "rmse", **options) / unit == pytest.approx(5)
    assert rows_of(bp.score_by("y", "p", "rmse", "g", **options))[0][1] / unit == pytest.approx(5)


def test_an_opaque_function_runs_wherever_python_does(lazy, sales):
    def branching(y, c):
        return np.array([a - b if a > b else 0.0 for a, b in zip(y, c, strict=True)])

    if lazy.name == "duckdb":
        with pytest.raises(MetricError, match="cannot hold a Python function"):
            bp.score("y", "p", branching, data=lazy.load(sales))
    else:
        expected = (sales["y"] - sales["p"]).clip(0).mean()
        assert bp.score("y", "p", branching, data=lazy.load(sales)) == pytest.approx(expected)


def test_by_group_equals_a_polars_query(engine, sales):
    y, p, w = pl.col("y"), pl.col("p"), pl.col("w")
    wape = ((y - p).abs() * w).sum() / (y * w).sum()
    expected = sales.group_by("store", "week").agg(wape, (w > 0).sum()).sort("store", "week").rows()
    table = bp.score_by("y", "p", "wape", ["store", "week"], sample_weight="w", data=engine.load(sales))
    kinds = {
        "pandas": pd.DataFrame,
        "dask": pd.DataFrame,
        "polars": pl.DataFrame,
        "lazy polars": pl.DataFrame,
    }
    assert isinstance(table, kinds.get(engine.name, pa.Table))
    assert rows_of(table) == [(*keys, pytest.approx(value), rows) for *keys, value, rows in expected]


LABELS = {
    "text": pl.Series(["b", None, "a"]),
    "categories": pl.Series(["b", None, "a"], dtype=pl.Enum(["a", "b"])),
    "dates": pl.Series([datetime.datetime(2026, 2, 1), None, datetime.datetime(2026, 1, 1)]),
    "floats": pl.Series([2.5, None, -1.0]),
}


@pytest.mark.parametrize("kind", LABELS)
def test_kinds_of_label_in_long_runs(engine, kind):
    if engine.name == "spark" and kind == "categories":
        pytest.skip("Spark has no categorical type")
    codes = np.arange(6000) // 1000 % 3
    frame = pl.DataFrame({"y": codes + 1.0, "p": 0.0, "g": LABELS[kind].gather(codes)})
    found = rows_of(bp.score_by("y", "p", "mae", "g", data=engine.load(frame)))
    assert [row[1:] for row in found] == [(3, 2000), (1, 2000), (2, 2000)]
    assert [row[0] is None for row in found] == [False, False, True]


@given(st.sampled_from(list(EXAMPLES.values())), st.integers(0, 1000), st.booleans())
def test_each_group_scores_as_it_would_alone(metric, seed, in_runs):
    rng = np.random.default_rng(seed)
    y, p, w = rng.uniform(0.5, 3, (3, 5000))
    groups = rng.integers(-2, 3, 5000) * 10**12
    groups = np.sort(groups) if in_runs else groups
    for group, value, rows in bp.score_by(y, p, metric, groups, sample_weight=w).rows():
        own = groups == group
        assert (value, rows) == (
            pytest.approx(bp.score(y[own], p[own], metric, sample_weight=w[own])),
            own.sum(),
        )


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
@pytest.mark.parametrize("copies", [0, 1, 30_000], ids=["shared", "one apart", "all apart"])
@pytest.mark.parametrize("in_runs", [True, False])
def test_many_text_ids_in_pandas(dtype, copies, in_runs):
    rng = np.random.default_rng(0)
    codes = np.arange(30_000) // 6 if in_runs else rng.integers(5000, size=30_000)
    ids = np.array([f"é{code}" if code % 2 else f"Z{code}" for code in range(5000)], dtype=object)[codes]
    ids[:copies] = [text[:1] + text[1:] for text in ids[:copies]]  # equal text in another object
    frame = pd.DataFrame({"id": pd.Series(ids, dtype=dtype), "y": rng.uniform(size=30_000), "p": 0})
    expected = frame.groupby("id")["y"].mean()
    table = bp.score_by("y", "p", "mae", "id", data=frame)
    assert table["id"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(table["value"], expected)


def test_spellings_of_one_label_are_one_group(engine):
    frame = pl.DataFrame({"g": ["\u00fc", "u\u0308", "TRUE", "true", "a"], "y": [1, 3, 5, 7, 9], "p": 0})
    found = rows_of(bp.score_by("y", "p", "mae", "g", data=engine.load(frame)))
    assert [row[1:] for row in found] == [(6, 2), (9, 1), (2, 2)]


def test_groups_without_a_frame():
    y, p = [1, 2, 4], [2, 2, 2]
    table = bp.score_by(y, p, "mae", {"store": [7, "7", "x"], "open": np.array([True, True, False])})
    assert table.columns == ["store", "open", "value", "rows"]
    assert table.rows() == [("7", True, 0.5, 2), ("x", False, 2.0, 1)]
    assert bp.score_by(y, p, "mae", pd.Series(["x", "x", "w"], name="item"))["item"].to_list() == ["w", "x"]
    with pytest.raises(InputError, match="2 rows but y_true has 3"):
        bp.score_by(y, p, "mae", ["a", "b"])
    with pytest.raises(InputError, match="Rename that group column"):
        bp.score_by(y, p, "mae", {"value": [1, 1, 1]})


def test_a_pandas_index_plays_no_part():
    frame = pd.DataFrame({"y": [1, 2, 4], "p": 2, "g": ["b", 1, "b"]}, index=[5, 5, 1])
    table = bp.score_by("y", "p", "mae", "g", data=frame)
    assert table.to_dict("index") == {
        0: {"g": 1, "value": 0, "rows": 1},
        1: {"g": "b", "value": 1.5, "rows": 2},
    }


def test_wape_of_a_group_that_sold_nothing():
    columns = [0, 0, 4], [1, 1, 3], "wape", ["idle", "idle", "busy"]
    with pytest.raises(InputError, match="zero in 1 group, first in 'idle'"):
        bp.score_by(*columns)
    assert bp.score_by(*columns, zeros="skip").rows() == [("busy", 0.25, 1), ("idle", None, 2)]


def test_scoring_arrays_loads_no_dataframe_library():
    code = "import sys, bestpoint as bp; bp.score([1], [2], 'mae'); print('narwhals' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
