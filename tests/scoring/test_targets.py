"""Several targets, against scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import root_mean_squared_error

import bestpoint as bp
from bestpoint.errors import InputError

Y = np.array([[1.0, 10], [2, 20], [3, 30]])
P = Y + np.array([1, 10])


@pytest.mark.parametrize(
    "kind",
    [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, lambda x: pa.table(list(x.T), ["a", "b"])],
)
def test_targets_are_scored_apart_and_averaged(kind):
    score = bp.score(kind(Y), kind(P), "rmse")
    assert (score, score.rows, list(score.targets.values())) == (5.5, 3, [1, 10])
    expected = root_mean_squared_error(Y, P[::-1], sample_weight=[1, 2, 5])
    assert bp.score(kind(Y), P[::-1], "rmse", sample_weight=[1, 2, 5]) == pytest.approx(expected)


def test_targets_by_name_by_group_and_on_sums():
    data = pl.DataFrame(np.hstack([Y, P]), ["a", "b", "pa", "pb"]).with_columns(g=pl.Series([1, 1, 2]))
    names = ["a", "b"], ["pa", "pb"], "mae"
    assert bp.score(*names, data=data.lazy()).targets == {"a": 1, "b": 10}
    assert bp.score(*names, judged_at=[[]], data=data).levels == {"total": 16.5}
    assert bp.score_by(*names, "g", data=data).rows() == [(1, 5.5, 2), (2, 5.5, 1)]


@pytest.mark.parametrize(
    ("y", "p", "message"),
    [
        (Y, P[:, 0], "2 different columns and y_pred has 1"),
        (Y, P[:2], "3 rows but y_pred has 2"),
        (Y, np.where(P > 35, np.nan, P), r"y_pred \(target 1\) is missing in 1 row, first at position 2"),
        (pd.DataFrame(Y, columns=["a", "b"]), pd.DataFrame(P, columns=["b", "a"]), "same order"),
        (pd.DataFrame(Y), pd.DataFrame(P, index=[2, 1, 0]), "different indexes"),
    ],
)
def test_faults_are_named(y, p, message):
    with pytest.raises(InputError, match=message):
        bp.score(y, p, "mae")
