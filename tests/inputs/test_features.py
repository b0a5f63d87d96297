from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bestpoint.errors import InputError
from bestpoint.inputs import feature_kind, read_feature

DAY = date(2026, 1, 10)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    ("values", "kind"),
    [([1.5, None], "number"), ([True, False], "number"), (["7", None], "text"), ([DAY, None], "date")],
)
def test_the_kind_is_the_same_in_every_container(container, values, kind):
    assert feature_kind(container(values), "x") == kind


def test_numbers_declared_as_categories_stay_categories():
    assert feature_kind(pd.Series([1, 2], dtype="category"), "x") == "text"


@pytest.mark.parametrize("given", [[DAY], [20260110], ["2026-01-10"], np.array([DAY], "M8[ns]")])
def test_a_date_is_the_same_day_however_it_is_given(given):
    assert read_feature(given, "x", "date").tolist() == [(DAY - date(1970, 1, 1)).days]


@pytest.mark.parametrize(
    ("given", "kind", "message"),
    [
        ([46032], "date", "fitted as dates"),
        ([DAY], "number", "not a number"),
        ([np.inf], "number", "infinite"),
    ],
)
def test_another_kind_is_refused(given, kind, message):
    with pytest.raises(InputError, match=message):
        read_feature(given, "x", kind)
