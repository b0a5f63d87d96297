"""Real engines. Every server here is started by the tests and listens on loopback or a private socket."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import NamedTuple

import duckdb
import polars as pl
import pytest

servers = pytest.mark.servers


class Engine(NamedTuple):
    name: str
    load: Callable  # from a Polars frame
    fetch: Callable  # back to one


@pytest.fixture(scope="session")
def cluster():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",  # the default 1 GB runs out partway through the whole suite
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/Los_Angeles",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres():
    import psycopg

    found = shutil.which("pg_ctl") or max(glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None)
    assert found, "PostgreSQL's server programs are not installed"
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [found, "-s", "-D", Path(folder, "data"), *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        # ICU's order of text is not the order of code points, as on most real servers.
        control("init", "-o", "-U tests -A trust -N -E UTF8 --locale=C --locale-provider=icu --icu-locale=en")
        control("start", "-l", Path(folder, "log"), "-o", f"-k {folder} -c listen_addresses=''")
        try:
            with psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            control("stop", "-m", "immediate")


def to_spark(session, frame):
    """Times with no zone stay so. Spark would otherwise put them in its session's."""
    from pyspark.sql.pandas.types import from_arrow_schema

    table = frame.to_arrow()
    return session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


def build_engine(request):
    match request.param:
        case "polars":
            return Engine("polars", lambda frame: frame, lambda frame: frame)
        case "pandas":
            return Engine("pandas", pl.DataFrame.to_pandas, pl.from_pandas)
        case "pyarrow":
            return Engine("pyarrow", pl.DataFrame.to_arrow, pl.DataFrame)
        case "lazy polars":
            return Engine("lazy polars", pl.DataFrame.lazy, pl.LazyFrame.collect)
        case "duckdb":
            connection = duckdb.connect()
            return Engine("duckdb", lambda frame: connection.from_arrow(frame.to_arrow()), lambda r: r.pl())
        case "dask":
            import dask
            import dask.dataframe as dd

            settings = dask.config.set(scheduler=request.getfixturevalue("cluster"))
            request.addfinalizer(lambda: settings.__exit__(None, None, None))
            return Engine(
                "dask",
                lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=3),
                lambda frame: pl.from_pandas(frame.compute()),
            )
    session = request.getfixturevalue("spark")
    return Engine(
        "spark",
        lambda frame: to_spark(session, frame),
        lambda frame: pl.DataFrame(frame.toArrow()),
    )


LAZY = ["lazy polars", "duckdb", "dask", pytest.param("spark", marks=servers)]


@pytest.fixture(params=LAZY)
def lazy(request):
    return build_engine(request)


@pytest.fixture(params=["polars", "pandas", "pyarrow", *LAZY])
def engine(request):
    return build_engine(request)


POSTGRES_TYPES = {
    pl.Float64: "float8",
    pl.Int64: "int8",
    pl.String: "text",
    pl.Boolean: "bool",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Float32: "float4",
    pl.Decimal: "numeric",
    pl.Duration: "interval",
    pl.Binary: "bytea",
}


@pytest.fixture(
    params=["duckdb", pytest.param("postgresql", marks=servers), pytest.param("spark", marks=servers)]
)
def database(request):
    """A dialect's name, and a function that runs an expression over a Polars frame and returns its values."""

    def on_duckdb(expression, frame):
        with duckdb.connect() as connection:
            connection.register("t", frame.with_row_index("position").to_arrow())
            return [
                row[0] for row in connection.sql(f"SELECT {expression} FROM t ORDER BY position").fetchall()
            ]

    def on_postgresql(expression, frame):
        from psycopg.sql import Identifier

        connection = request.getfixturevalue("postgres")
        columns = [
            f"{Identifier(name).as_string()} {POSTGRES_TYPES[dtype.base_type()]}"
            + ("tz" if getattr(dtype, "time_zone", None) else "")
            for name, dtype in frame.schema.items()
        ]
        connection.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (position int, {', '.join(columns)})")
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in frame.with_row_index("position").iter_rows():
                copy.write_row(row)
        return [row[0] for row in connection.execute(f"SELECT {expression} FROM t ORDER BY position")]

    def on_spark(expression, frame):
        session = request.getfixturevalue("spark")
        to_spark(session, frame).createOrReplaceTempView("t")
        return [row[0] for row in session.sql(f"SELECT {expression} FROM t").collect()]

    return request.param, {"duckdb": on_duckdb, "postgresql": on_postgresql, "spark": on_spark}[request.param]
