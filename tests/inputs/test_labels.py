import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bestpoint.inputs import cross, labels, ranks

CONTAINERS = [list, np.array, pd.Series, pl.Series, pa.array]
DAYS = [datetime.date(2026, 3, 1), datetime.date(2025, 12, 31), datetime.date(2026, 3, 1)]


def spelled(column):
    found = labels(column, "g")
    return [found.texts[code] for code in found.codes]


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([7, 8, 7], ["7", "8", "7"]),
        ([7.0, np.nan, 0.5], ["7", None, "0.5"]),
        (["007", None, "NA"], ["007", None, "NA"]),
        ([True, False], ["true", "false"]),
        (DAYS, ["2026-03-01", "2025-12-31", "2026-03-01"]),
    ],
)
def test_a_label_is_spelled_alike_in_every_container(kind, values, expected):
    assert spelled(kind(values)) == expected


def test_values_with_one_spelling_are_one_label():
    assert len(set(labels([7, "7", 7.0], "g").codes)) == 1
    assert len(set(labels([None, float("nan"), float("nan")], "g").codes)) == 1


def test_crossing_numbers_only_the_combinations_that_occur():
    codes, examples = cross([labels(list("aabb"), "x"), labels([1, 2, 1, 1], "y")])
    assert len(examples) == 3
    assert codes[2] == codes[3] and codes[examples].tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("values", [DAYS, [str(day) for day in DAYS], [10, 9, 10]])
def test_time_keeps_its_order(kind, values):
    late, early, same = ranks(kind(values))
    assert early < late == same


def test_numbers_held_as_text_keep_their_order_in_time():
    nine, ten = ranks(["9", "10"])
    assert nine < ten


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, None], "missing"), ([1, "a"], "order"), (["soon", "late"], "order")],
)
def test_time_that_cannot_be_ordered_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        ranks(values)


def test_categories_keep_their_declared_order_in_time():
    months = ["Jan", "Feb", "Mar"]
    for column in (
        pd.Series(pd.Categorical(months, months, ordered=True)),
        pl.Series(months, dtype=pl.Enum(months)),
    ):
        assert ranks(column).tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("values", [["ü", "u\u0308", "u"], ["True", "TRUE", "false"]])
def test_equal_texts_are_one_label(kind, values):
    first, second, other = labels(kind(values), "g").codes
    assert first == second != other
