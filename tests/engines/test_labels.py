"""One equality of labels, on every route from a fitted lookup to new rows."""

import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import duckdb
import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.engines.frames import Computed, collect, count_labels, derive
from bestpoint.errors import BestpointWarning, InputError
from bestpoint.files.layout.columns import read_columns
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.opening import Source
from bestpoint.formula import variable
from bestpoint.formula.dialects import DIALECTS
from bestpoint.formula.sql import to_sql
from bestpoint.formula.tables import Lookup
from bestpoint.inputs import labels

TOKYO = ZoneInfo("Asia/Tokyo")
CONNECTION = duckdb.connect()


def fit(column):
    """A lookup that gives each row's label the row's number, from 1 up."""
    found = labels(column, "g")
    return Lookup([[found.texts[code] for code in found.codes]], [found.kind], np.arange(1.0, len(found) + 1))


def on_engine(table, native):
    column = Computed(table.of(variable("g")), lambda rows: table(labels(rows["g"], "g")), ["g"])
    result = collect(derive(nw.from_native(native), {"row": "row"}, {"value": column}))
    return result.sort("row")["value"].to_list()


def in_sql(table, frame):
    text = to_sql(table.of(variable("g")), DIALECTS["duckdb"])
    return CONNECTION.from_arrow(frame.to_arrow()).project(text).pl().to_series().to_list()


def from_file(table, frame, path):
    (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
    read = read_columns(
        Source(path).table([], ReadOptions()), ReadOptions(totals="keep"), numbers=["row"], labels=["g"]
    )
    return table(labels(read.frame["g"], "g")).tolist()


def routes(table, column):
    frame = column.to_frame("g").with_row_index("row")
    pandas = frame.to_pandas()
    in_memory = {
        "list": column.to_list(),
        "polars": column,
        "arrow": column.to_arrow(),
        "pandas": pandas["g"],
    }
    lazy = {
        "lazy polars": frame.lazy(),
        "duckdb": CONNECTION.from_arrow(frame.to_arrow()),
        "dask": dd.from_pandas(frame.to_pandas(use_pyarrow_extension_array=True), npartitions=2),
    }
    return {name: table(labels(values, "g")).tolist() for name, values in in_memory.items()} | {
        name: on_engine(table, native) for name, native in lazy.items()
    }


def series(convert=lambda value: value, dtype=None):
    return lambda values: pl.Series([convert(value) for value in values], dtype=dtype)


def normalised(form):
    return series(lambda text: unicodedata.normalize(form, text))


MOMENTS = st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1))
# Distinct things, and the ways in which a column can hold them.
FAMILIES = {
    "whole numbers": (
        st.integers(-(10**6), 10**6),
        [series(), series(float), series(float, pl.Float32), series(Decimal, pl.Decimal(12, 2)), series(str)],
    ),
    "fractions": (
        st.decimals(-999, 999, places=2).map(lambda number: number + 0),
        [series(dtype=pl.Decimal(9, 3)), series(float), series(float, pl.Float32)],
    ),
    "long ids": (st.integers(2**60, 2**60 + 50), [series(), series(str), series(Decimal, pl.Decimal(30, 0))]),
    "booleans": (st.booleans(), [series(), series(int), series(float)]),
    "words for booleans": (st.booleans(), [series(), series(str), series(lambda value: str(value).upper())]),
    "text": (st.text("aAüé한東'\\😀", min_size=1, max_size=3), [normalised("NFC"), normalised("NFD")]),
    "days": (
        st.dates(date(1980, 1, 1), date(2100, 1, 1)),
        [series(), series(lambda day: datetime.combine(day, time())), series(str)],
    ),
    "moments": (MOMENTS, [series(), series(dtype=pl.Datetime("ns"))]),
    "instants": (
        MOMENTS.map(lambda moment: moment.replace(tzinfo=UTC)),
        [series(), lambda values: pl.Series(values).dt.convert_time_zone("Asia/Tokyo")],
    ),
    "durations": (
        st.timedeltas(timedelta(-900), timedelta(900)),
        [series(), series(dtype=pl.Duration("ns"))],
    ),
    "bytes": (st.binary(max_size=3), [series()]),
}


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=6, phases=[Phase.generate])
@given(data=st.data())
def test_equal_values_are_one_label_on_every_route(family, data, tmp_path):
    things, forms = FAMILIES[family]
    values = data.draw(st.lists(things, min_size=2, max_size=40, unique=True))
    fitted, later = data.draw(st.tuples(st.sampled_from(forms), st.sampled_from(forms)))
    table, column = fit(fitted(values[1:])), later(values)
    found, frame = routes(table, column), column.to_frame("g").with_row_index("row")
    found |= {"sql": in_sql(table, frame), "parquet": from_file(table, frame, tmp_path / "rows.parquet")}
    # CSV has no form for durations and bytes, and its labels are text, which matches only the same text.
    if family not in ("durations", "bytes") and table.kinds != ["text"]:
        found["csv"] = from_file(table, frame, tmp_path / "rows.csv")
    assert found == {route: list(range(len(values))) for route in found}


NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
PAIRS = [
    (True, 1, True),
    (True, "True", True),
    (8, Decimal("8.00"), True),
    (8, "8.0", True),
    ("8.00", 8, True),
    (0.2, np.float32(0.2), True),
    (np.float32(0.2), 0.2, True),
    (NOON, NOON.astimezone(TOKYO), True),
    (NOON, "2026-01-01T21:00:00+09:00", True),
    ("ü", "u\u0308", True),
    (timedelta(1, 2, 3), timedelta(1, 2, 3), True),
    (b"\xff'", b"\xff'", True),
    ("South", "south", False),
    ("South", "South ", False),
    ("008", 8, False),
    (8, "008", False),
    ("1.1", "1.10", False),
    ("7", "7.0", False),
    (Decimal("0.10000000000000000001"), Decimal("0.1"), False),
    (NOON, NOON.replace(tzinfo=None), False),
    ("abc", b"abc", False),
]


@pytest.mark.parametrize(("fitted", "later", "equal"), PAIRS)
def test_every_route_agrees_on_what_is_equal(fitted, later, equal):
    found = routes(fit([fitted]), pl.Series(np.array([later]) if isinstance(later, np.generic) else [later]))
    assert found == {route: [float(equal)] for route in found}


@pytest.mark.parametrize(
    ("fitted", "later", "equal"),
    [
        *(pair for pair in PAIRS if pair[2]),
        (8, "008", False),
        (8, "online", False),
        (8, "", False),
        ("7", 7.0, True),
        ("7", "7.0", False),
        ("008", 8, False),
        ("2026-01-01", datetime(2026, 1, 1), True),
    ],
)
def test_exported_sql_agrees(database, fitted, later, equal):
    dialect, run = database
    frame = pl.DataFrame({"g": np.array([later]) if isinstance(later, np.generic) else [later]})
    assert run(to_sql(fit([fitted]).of(variable("g")), DIALECTS[dialect]), frame) == [float(equal)]


def test_a_saved_lookup_keeps_apart_the_equal_keys_that_it_holds():
    keys = ["ü", "u\u0308", "True", "true"]
    found = routes(Lookup([keys], ["text"], [1.0, 2.0, 3.0, 4.0]), pl.Series(keys))
    assert found == {route: [1, 2, 3, 4] for route in found}


def test_labels_are_counted_on_an_engine(lazy):
    frame = pl.DataFrame({"len": ["a", None, "a", "b", None, None], "other": 1})
    found, counts = count_labels(nw.from_native(lazy.load(frame)), ["len"])
    texts = [found["len"].texts[code] for code in found["len"].codes]
    assert dict(zip(texts, counts.tolist(), strict=True)) == {"a": 2, "b": 1, None: 3}


def test_durations_are_counted_on_duckdb():
    relation = CONNECTION.sql("SELECT UNNEST([INTERVAL 36 HOURS, INTERVAL '1 day 12 hours', NULL]) AS g")
    found, counts = count_labels(nw.from_native(relation), ["g"])
    values = [found["g"].values[code] for code in found["g"].codes]
    assert dict(zip(values, counts.tolist(), strict=True)) == {timedelta(hours=36): 2, None: 1}


def calibrator_for(*fitted):
    frame = pl.DataFrame({"y": [2.0, 3.0], "p": 1.0, "g": list(fitted)})
    return bp.calibrate("y", "p", "mse", method="scale", groups="g", data=frame)


def test_a_calibrator_reports_new_labels_on_every_engine(engine):
    calibrator = calibrator_for("South", "North")
    frame = pl.DataFrame({"p": 1.0, "g": ["south", "south", "North"]})
    with pytest.warns(BestpointWarning, match="in 2 of 3 rows.*'south' is not the fitted 'South'"):
        found = engine.fetch(calibrator.transform(engine.load(frame)))
    assert found["calibrated"].to_list() == pytest.approx([2.5, 2.5, 3])
    with pytest.raises(InputError, match="8 is not the fitted '008'"):
        calibrator_for("007", "008").transform(engine.load(pl.DataFrame({"p": 1.0, "g": [8]})))


@pytest.mark.parametrize(
    "fitted",
    [
        (timedelta(1), timedelta(2)),
        (b"a", b"b"),
        (Decimal("8.00"), Decimal("0.20")),
        (NOON, NOON + timedelta(1)),
    ],
)
def test_a_saved_calibrator_knows_its_labels_on_duckdb(fitted, tmp_path):
    calibrator_for(*fitted).save(tmp_path / "cal.json")
    loaded = bp.load(tmp_path / "cal.json")
    relation = CONNECTION.from_arrow(pl.DataFrame({"p": 1.0, "g": list(fitted)}).to_arrow())
    for found in (loaded.transform(relation).project("calibrated"), relation.project(loaded.to_sql())):
        assert found.pl().to_series().to_list() == pytest.approx([2, 3])
