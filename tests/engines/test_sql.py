"""SQL against the NumPy reader, on real databases."""

import itertools
import math
import pickle
from datetime import UTC, date, datetime, timedelta

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest

from bestpoint.engines.frames import Computed, derive
from bestpoint.errors import StorageError
from bestpoint.formula import Program, node, variable, where
from bestpoint.formula.dialects import DIALECTS
from bestpoint.formula.sql import to_sql
from bestpoint.formula.sql_labels import ColumnType
from bestpoint.formula.tables import Interp, Lookup
from bestpoint.formula.tree import ARITY, as_number
from bestpoint.inputs import labels, read_times

a, b = variable("a"), variable("b")


@pytest.fixture
def run(database):
    dialect, execute = database
    return lambda expr, frame: np.array(execute(to_sql(expr, DIALECTS[dialect]), frame), dtype=float)


def test_every_operation_even_at_the_edges(database, run):
    values = [-2.5, -1.0, -1e-12, 0.0, 1e-12, 0.3, 1.0, 40.0]
    frame = pl.DataFrame(list(itertools.product(values, values)), schema=["a", "b"], orient="row")
    for op, arity in ARITY.items():
        for operands in ([a, b, a], [node("log", a), node("sqrt", b), a]):
            if op == "power" and database[0] == "postgresql":  # it raises where the power is undefined
                operands = [abs(a) + 1, b]
            expr = as_number(node(op, *operands[:arity]))
            expected = Program(expr)(a=frame["a"].to_numpy(), b=frame["b"].to_numpy())
            np.testing.assert_allclose(run(expr, frame), expected, rtol=1e-13, err_msg=op)


@pytest.mark.parametrize("points", [1, 2, 2000])
def test_curves(run, points):
    rng = np.random.default_rng(0)
    curve = Interp(np.sort(rng.normal(size=points)), np.sort(rng.normal(size=points).round(2)))
    x = np.concatenate([rng.normal(0, 2, 100), curve.xs[::50], curve.xs[-1:]])
    np.testing.assert_allclose(
        run(curve.of(a), pl.DataFrame({"a": x})), np.interp(x, curve.xs, curve.ys), atol=1e-13
    )


@pytest.mark.parametrize("points", [3, 500])
def test_curves_by_index(run, points):
    curve = Interp(np.arange(points), np.random.default_rng(0).normal(size=points))
    x = np.array([-np.inf, -1, 0, 1, 1.25, points - 1.5, points - 1, points + 7, np.inf])
    expected = np.interp(x, curve.xs, curve.ys)
    np.testing.assert_allclose(curve(x), expected, atol=1e-13)
    np.testing.assert_allclose(run(curve.of(a), pl.DataFrame({"a": x})), expected, atol=1e-13)


def tangled(levels):
    """Each level reads the last two several times, so that writing it out would take 3**levels terms."""
    curve = Interp(np.linspace(-2, 2, 9), np.cos(np.arange(9)))
    before, last = variable("shared_values"), where(abs(a) <= 1e308, a, 0.5)
    for _ in range(levels):
        before, last = last, 0.2 * curve.of(last) + last / (2 + abs(before)) + 0.1 * node("log1p", abs(last))
    return last


TANGLED_ROWS = pl.DataFrame({"a": [None, math.nan, -3.0, 0.0, 0.7], "shared_values": [1.0, 2, 3, 4, 5]})


def test_shared_branches_are_written_once(run):
    expr = tangled(30)
    expected = Program(expr)(**{column.name: column.to_numpy() for column in TANGLED_ROWS})
    np.testing.assert_allclose(run(expr, TANGLED_ROWS), expected, rtol=1e-12)


def test_engines_compute_deep_formulas(lazy):
    expr = pickle.loads(pickle.dumps(tangled(120)))
    expected = Program(expr)(**{column.name: column.to_numpy() for column in TANGLED_ROWS})
    found = derive(nw.from_native(lazy.load(TANGLED_ROWS)), {}, {"value": Computed.of(expr)})
    np.testing.assert_allclose(lazy.fetch(found.to_native())["value"], expected, rtol=1e-12)


def test_a_date_is_read_as_days(database):
    dialect, execute = database
    text = to_sql(a + 1, DIALECTS[dialect], {"a": ColumnType("date")})
    assert execute(text, pl.DataFrame({"a": [date(1970, 1, 3), None]})) == [3, None]
    assert execute(text, pl.DataFrame({"a": [datetime(1970, 1, 3, 12)]})) == [3.5]
    assert execute(text, pl.DataFrame({"a": [datetime(1970, 1, 3, 12, tzinfo=UTC)]})) == [3.5]


AWKWARD = [
    "O'Brien",
    "'); DROP TABLE t; --",
    "back\\",
    "\\'",
    "${env:HOME}",
    "{0}",
    "a\nb",
    "",
    " ",
    "NULL",
    "%s",
]
KEYS = {
    "text": [*AWKWARD, "東京", "😀", "ｚ", "é", "007", "7", *"aBcDeFgHiJkLmNoPqRsTuVwXyZ", "A", "a ", "_"],
    "number": [*range(-20, 20), 2**60, 2**60 + 1],
    "number ": [*np.linspace(-3, 3, 41).tolist(), 1e-7, 1e20, math.nan],
    "boolean": [True, False],
    "date": [date(2026, 1, 1) + timedelta(days) for days in range(40)],
    "date ": [datetime(2026, 1, 1) + timedelta(hours=hours * 6.001) for hours in range(40)],
    "date  ": [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=hours) for hours in range(40)],
}


@pytest.mark.parametrize("kind", KEYS)
def test_labels_of_every_kind_and_spelling(run, kind):
    name = 'the "store" `name`; --'
    column = pl.Series(name, [*KEYS[kind], None])
    found = labels(column, name)
    spelled = [found.texts[code] for code in found.codes]
    known = {text: float(position) for position, text in enumerate(spelled) if position != 1}
    table = Lookup([list(known)], [kind.strip()], list(known.values()))
    assert run(table.of(variable(name)), column.to_frame()).tolist() == [
        known.get(text, 0) for text in spelled
    ]


def test_many_keys_in_two_columns(run):
    keys = [(f"item {number}", str(number % 3)) for number in range(2000)]
    table = Lookup(
        [list(column) for column in zip(*keys, strict=True)], ["text", "number"], np.arange(2000.0)
    )
    frame = pl.DataFrame({"a": ["item 1999", "item 1999", "item 31", "new", None], "b": [1, 2, 1, 1, 1]})
    assert run(table.of(a, b), frame).tolist() == [1999, 0, 31, 0, 0]


@pytest.mark.parametrize("kind", ["number", "date"])
def test_keys_from_a_file_are_never_code(run, kind):
    table = Lookup([["1 OR TRUE", "2026-01-01' OR '1' = '1"]], [kind], [1.0, 2.0])
    assert run(table.of(a), pl.DataFrame({"a": [1]})).tolist() == [0]


def test_numbers_among_other_labels_are_text(run):
    table = Lookup([["7", "online"]], ["number"], [1.0, 2.0])
    assert run(table.of(a), pl.DataFrame({"a": ["online", "7", "8"]})).tolist() == [2, 1, 0]


@pytest.mark.servers
def test_lookups_near_the_limit_still_run(database, run):
    count = 25_000 if database[0] == "spark" else 100_000
    table = Lookup([[f"item {k}" for k in range(count)]], ["text"], np.random.default_rng(0).random(count))
    found = run(table.of(a), pl.DataFrame({"a": ["item 0", "item 24999", "item"]}))
    assert found.tolist() == [table.values[0], table.values[24_999], 0]


def test_what_sql_cannot_hold():
    with pytest.raises(StorageError, match="would run past"):
        to_sql(Lookup([["x" * 2_000_000]], ["text"], [1.0]).of(a), DIALECTS["spark"])
    with pytest.raises(StorageError, match="cannot name the column"):
        to_sql(variable("${env:HOME}"), DIALECTS["spark"])


@pytest.mark.parametrize(
    "moment", [date(2026, 3, 8), datetime(2026, 3, 8, 2, 30), datetime(2026, 7, 1, 5, tzinfo=UTC)]
)
def test_a_time_is_the_same_in_any_sessions_zone(database, moment):
    dialect, execute = database
    (days,) = execute(to_sql(a, DIALECTS[dialect], {"a": ColumnType("date")}), pl.DataFrame({"a": [moment]}))
    assert float(days) == pytest.approx(read_times([moment]).values[0], abs=1e-9)


def test_long_ids_that_a_table_holds_as_doubles(run):
    lookup = Lookup([["12345678", "7", "100000000000"]], ["text"], np.array([1.0, 2.0, 3.0]))
    assert run(lookup.of(a), pl.DataFrame({"a": [12345678.0, 7.0, 1e11, 12345678.5]})).tolist() == [
        1,
        2,
        3,
        0,
    ]
