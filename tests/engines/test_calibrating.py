"""Calibrators fitted on engines, and applied there."""

import datetime
import math

import duckdb
import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.calibration import arguments, fitting
from bestpoint.errors import InputError, RowError, StorageError
from tests.calibration.test_forward import make_job

SPARK = pytest.param("spark", marks=pytest.mark.servers)
EVERYTHING = {"groups": "store", "time": "day", "sample_weight": "aisle_size"}
STORES = ["O'Brien", 'the "new" one', "東京", "back\\", None]


def sales(rows, seed):
    """Each store has its own bias, and small forecasts and promotions are noisier."""
    rng = np.random.default_rng(seed)
    p, store, promotion = rng.lognormal(2, 0.8, rows), rng.integers(0, 5, rows), rng.random(rows)
    noise = rng.normal(size=rows) * (0.15 + 0.6 / (1 + p / 5) + 0.3 * promotion)
    day = np.datetime64("2026-01-01") + np.sort(rng.integers(0, 200, rows)).astype("timedelta64[D]")
    columns = {
        "y": p * np.exp(noise + 0.15 * store + 0.5 * (promotion > 0.7) - 0.3),
        "the forecast": p,
        "store": pl.Series(STORES).gather(store),
        "aisle_size": rng.integers(1, 4, rows),
        "aisle": rng.integers(0, 3, rows),
        "promotion": pl.Series(np.where(promotion < 0.1, np.nan, promotion)).fill_nan(None),
        "day": day,
    }
    return pl.DataFrame(columns)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """So that these few rows are sampled as millions would be."""
    for module in (arguments, fitting):
        monkeypatch.setattr(module, "MOST_ROWS", 5000)
        monkeypatch.setattr(module, "MOST_SERIES_ROWS", 5000)


@pytest.fixture(scope="module")
def past():
    return sales(15_000, 0)


@pytest.fixture(scope="module")
def future():
    return sales(30_000, 1)


def fit(data, metric="mape", **options):
    return bp.calibrate("y", "the forecast", metric, data=data, **options)


def predict(calibrator, frame):
    return calibrator.predict(frame["the forecast"], X=frame, groups=frame)


def later_score(calibrator, future):
    return bp.score(future["y"], predict(calibrator, future), calibrator.metric)


@pytest.mark.parametrize(
    ("lazy", "options"),
    [
        *((name, {}) for name in ("lazy polars", "duckdb")),
        *((name, EVERYTHING) for name in ("lazy polars", "duckdb", "dask")),
        *(pytest.param("spark", options, marks=pytest.mark.servers) for options in ({}, EVERYTHING)),
    ],
    indirect=["lazy"],
)
def test_an_engine_fits_what_memory_fits(lazy, past, future, options):
    expected, found = fit(past, **options), fit(lazy.load(past), **options)
    assert found.summary.changed
    assert later_score(found, future) == pytest.approx(later_score(expected, future), rel=3e-4)
    assert (found.summary.rows, found.summary.skipped) == (expected.summary.rows, expected.summary.skipped)
    assert found.columns == expected.columns


STAMPS = {
    "text": pl.col("day").cast(pl.String),
    "zoned": pl.col("day").cast(pl.Datetime("us", "Asia/Tokyo")),
    "float": pl.col("day").cast(pl.Float64),
}


@pytest.mark.parametrize("kind", STAMPS)
@pytest.mark.parametrize("lazy", ["lazy polars", "duckdb", SPARK], indirect=True)
def test_series_keep_the_same_latest_periods(lazy, past, kind):
    frame = past.with_columns(STAMPS[kind])
    expected, found = (fit(data, groups="store", time="day").summary for data in (frame, lazy.load(frame)))
    assert found.rows == expected.rows < len(frame)
    assert found.after == pytest.approx(expected.after, rel=1e-9)


@pytest.mark.parametrize("lazy", ["lazy polars", "duckdb", SPARK], indirect=True)
def test_decimal_columns(lazy, past):
    frame = past[:50].with_columns(pl.col("y", "the forecast").round(2))
    data = lazy.load(frame.with_columns(pl.col("y", "the forecast").cast(pl.String).cast(pl.Decimal(10, 2))))
    result = lazy.fetch(fit(data, method="scale").transform(data))
    np.testing.assert_allclose(result["calibrated"], predict(fit(frame, method="scale"), frame))


@pytest.mark.parametrize("lazy", ["lazy polars", "duckdb", SPARK], indirect=True)
def test_few_rows_give_the_very_same_calibrator(lazy, past):
    few = past[:400].with_columns(y=pl.when(pl.col("y") > 2).then("y").otherwise(0))
    options = {"groups": "store", "time": "day", "zeros": "skip"}
    assert fit(lazy.load(few), **options).summary == fit(few, **options).summary


def test_rows_are_read_three_times_and_only_a_sample_is_collected(monkeypatch):
    rows, read, collected = sales(200_000, 2), [], []
    collect = pl.LazyFrame.collect

    def source(*_):
        read.append(1)
        yield from rows.iter_slices(50_000)

    def spy(frame, **options):
        collected.append(len(result := collect(frame, **options)))
        return result

    data = pl.io.plugins.register_io_source(source, schema=rows.schema)
    monkeypatch.setattr(pl.LazyFrame, "collect", spy)
    calibrator = fit(data)
    assert (len(read), calibrator.summary.rows) == (3, 5000)
    assert max(collected) < 10_000
    calibrator.transform(data)
    assert len(read) == 3


@pytest.mark.parametrize(
    ("spoiled", "value", "options", "message"),
    [
        ("y", 0.0, {}, "y is zero in 1 row"),
        ("day", None, {"time": "day"}, "day is missing in 1 row"),
        ("promotion", math.inf, {"X": "promotion"}, "promotion is infinite in 1 row"),
    ],
)
def test_one_bad_row_is_found_outside_the_sample_too(past, spoiled, value, options, message):
    for row in range(4):
        column = pl.when(pl.int_range(pl.len()) == row).then(value).otherwise(spoiled).alias(spoiled)
        with pytest.raises(RowError, match=message):
            fit(past.with_columns(column).lazy(), **options)


def test_an_empty_frame_is_refused(lazy, past):
    with pytest.raises(InputError, match="no rows"):
        fit(lazy.load(past.clear()))


FEATURES = {"method": "features", "X": ["promotion", "store", "day"]}


@pytest.fixture(scope="module")
def by_features(past):
    return fit(past[::50], **FEATURES)


def test_features_are_fitted_on_the_same_sample(past, by_features):
    assert fit(past[::50].lazy(), **FEATURES).summary == by_features.summary


@pytest.fixture(scope="module")
def by_group(past):
    return fit(past, groups=["store", "aisle"], method="curve")


@pytest.fixture(scope="module")
def awkward(future):
    forecasts = future["the forecast"][:200].scatter([0, 1, 2, 3, 4], [None, 0.0, -3.0, 1e12, 1e-12])
    return future[::150].with_columns(forecasts, store=future["store"][:200].scatter(5, "unseen"))


def assert_calibrated(found, calibrator, frame):
    assert found[0] is None
    np.testing.assert_allclose(found[1:], predict(calibrator, frame[1:]), rtol=1e-11)


@pytest.mark.parametrize("fitted", ["by_group", "by_features"])
def test_transform_keeps_the_frame_and_adds_a_column(engine, awkward, fitted, request):
    calibrator, data = request.getfixturevalue(fitted), engine.load(awkward)
    result = calibrator.transform(data)
    assert type(result) is type(data)
    table = engine.fetch(result)
    assert table.drop("calibrated").equals(engine.fetch(data))
    assert_calibrated(table["calibrated"].to_list(), calibrator, awkward)


def test_transform_knows_a_store_under_another_type(engine):
    frame = pl.DataFrame({"y": [2.0, 3.0], "the forecast": 1.0, "store": ["7", "007"]})
    calibrator = fit(frame, "mse", method="scale", groups="store")
    result = calibrator.transform(engine.load(pl.DataFrame({"f": [1, 1], "store": [7.0, 8.0]})), "f")
    assert engine.fetch(result)["calibrated"].to_list() == pytest.approx([2, 2.5])


def test_transform_keeps_a_pandas_index(by_group, awkward):
    frame = awkward.to_pandas().set_axis([7] * len(awkward))
    result = by_group.transform(frame)
    assert result.index.equals(frame.index)
    assert "calibrated" not in frame
    np.testing.assert_allclose(result["calibrated"].iloc[1:], predict(by_group, awkward[1:]))


@pytest.mark.servers
@pytest.mark.parametrize("lazy", ["duckdb", "spark"], indirect=True)
def test_a_hundred_thousand_groups(lazy):
    items = pl.int_range(100_000, eager=True)
    frame = pl.DataFrame({"y": items + 1.0, "the forecast": 1.0, "item": "item " + items.cast(pl.String)})
    calibrator = fit(frame, "mse", method="scale", groups="item")
    result = lazy.fetch(calibrator.transform(lazy.load(frame[::997])))
    np.testing.assert_allclose(result["calibrated"], result["y"])


@pytest.mark.parametrize("metric", ["mape", "poisson"])
@pytest.mark.parametrize("method", ["auto", "none", "shift", "power", "curve", "isotonic"])
def test_sql_equals_predict(database, past, awkward, metric, method):
    dialect, run = database
    calibrator = fit(past[::20], metric, method=method, groups=["store", "aisle"])
    assert_calibrated(run(calibrator.to_sql(dialect=dialect), awkward), calibrator, awkward)


def test_sql_holds_trees(database, by_features, awkward):
    dialect, run = database
    if dialect == "spark":
        pytest.skip("refused, as test_refusals checks")
    expression = by_features.to_sql(dialect=dialect)
    assert "promotion" in expression
    assert_calibrated(run(expression, awkward), by_features, awkward)


def test_sql_holds_a_blend_of_series(database):
    dialect, run = database
    job = make_job(0, "mape", 12, 30, 3, 3, False, 0.3, "M", "amounts")
    frame = job.frame.with_columns(pl.col("time", "issued").dt.date(), pl.col("p2").fill_nan(None))
    calibrator = job.fit(frame.filter(pl.col("period") <= 26))
    new = frame.filter(known=26).with_columns(p1=pl.when(item=3).then(1e6).otherwise("p1"))
    found = run(calibrator.to_sql(dialect=dialect), new)
    np.testing.assert_allclose(found, calibrator.predict(job.models, data=new), rtol=1e-9)


def test_sql_of_a_saved_calibrator_by_date(database, tmp_path):
    dialect, run = database
    days = [datetime.date(2026, 1, 1), datetime.date(2026, 1, 2)]
    frame = pl.DataFrame({"y": [2.0, 3.0], "the forecast": [1, 1], "day": days})
    fit(frame, "mse", method="scale", groups="day").save(tmp_path / "cal.json")
    assert run(bp.load(tmp_path / "cal.json").to_sql(dialect=dialect), frame) == pytest.approx([2, 3])


def test_refusals(by_features, by_group, awkward):
    with pytest.raises(StorageError, match="Spark's SQL cannot hold the boosted trees"):
        by_features.to_sql(dialect="spark")
    with pytest.raises(InputError, match="Unknown dialect"):
        by_group.to_sql(dialect="oracle")
    with pytest.raises(InputError, match="Name the column of predictions"):
        bp.calibrate([1, 2], [1, 1], "mse").to_sql()
    with pytest.raises(InputError, match="For arrays, use predict"):
        by_group.transform([1.0])
    with pytest.raises(InputError, match="already has a column 'calibrated'"):
        by_group.transform(duckdb.from_arrow(awkward.with_columns(Calibrated=1).to_arrow()))
    for frame in (awkward, awkward.lazy()):
        with pytest.raises(InputError, match="no column 'aisle'"):
            by_group.transform(frame.drop("aisle"))
        with pytest.raises(InputError, match="already has a column 'calibrated'"):
            by_group.transform(by_group.transform(frame))
