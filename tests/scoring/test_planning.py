"""Bias, accuracy and forecast value added, against sums done by hand."""

import numpy as np
import pandas as pd
import pytest

import bestpoint as bp
from bestpoint.errors import InputError, MetricError


def test_bias_and_accuracy():
    y, p = [10, 0, 30], [12, 1, 21]
    assert bp.score(y, p, "Bias") == pytest.approx(-6 / 40)
    assert bp.score(y, p, "accuracy") == pytest.approx(1 - 12 / 40)
    assert bp.score(y, y, "bias") == 0
    assert bp.score([1], [4], "accuracy") == -2
    assert bp.score_by(y, p, "bias", list("aab"))["value"].to_list() == pytest.approx([0.3, -0.3])


def test_only_accuracy_can_be_optimised():
    assert bp.metric("accuracy") == bp.metric("wape")
    with pytest.raises(MetricError, match="not optimised"):
        bp.optimum([1, 2], "bias")


@pytest.fixture(scope="module")
def plan():
    rng = np.random.default_rng(0)
    months = pd.date_range("2024-01-01", periods=20, freq="MS")
    sold = rng.integers(50, 100, (2, 20))
    rows = [
        (item, months[t], months[t - lag], lag, sold[item, t], sold[item, t - lag] if t - lag > 2 else None)
        for item in (0, 1)
        for t in range(3, 20)
        for lag in (1, 2, 3)
    ]
    frame = pd.DataFrame(rows, columns=["item", "month", "made", "ahead", "y", "last"])
    frame["model"], frame["final"] = rng.uniform(50, 100, (2, len(frame)))
    frame.loc[::7, "final"] = np.nan
    return frame.sample(frac=1, random_state=0)


def test_versions_are_compared_by_lag_on_the_rows_that_all_have(plan):
    table = bp.value_added("y", ["model", "final"], groups="item", time="month", issued="made", data=plan)
    assert table["forecast"].tolist() == ["naive", "model", "final"] * 3
    for lag, rows in plan.dropna().groupby("ahead"):
        naive, model, final = (
            (rows[name] - rows["y"]).abs().sum() / rows["y"].sum() for name in ("last", "model", "final")
        )
        found = table[table["lag"] == lag]
        assert found["value"].tolist() == pytest.approx([naive, model, final])
        assert found["added_to_naive"].tolist()[1:] == pytest.approx([naive - model, naive - final])
        assert found["added_to_previous"].tolist()[1:] == pytest.approx([naive - model, model - final])
        assert (set(found["rows"]), set(found["skipped"])) == ({len(rows)}, {34 - len(rows)})


def test_a_naive_column_a_lag_column_and_the_whole(plan):
    given = bp.value_added("y", "model", naive="last", by="ahead", data=plan)
    times = {"groups": "item", "time": "month", "issued": "made", "data": plan}
    assert given["value"].tolist() == pytest.approx(bp.value_added("y", "model", **times)["value"].tolist())
    assert bp.value_added("y", "model", by=[], **times)["rows"].tolist() == [plan["last"].count()] * 2


def test_a_forecast_made_just_before_its_period_has_the_lag_1():
    table = bp.value_added([1, 2], {"p": [1, 2]}, naive=[2, 1], time=[30, 60], issued=[29, 59])
    assert table["lag"].to_list() == [1, 1]


def test_series_need_not_be_sorted():
    table = bp.value_added(
        [1, 3, 10, 20], {"p": [1, 3, 10, 20]}, "mae", groups=list("bbaa"), time=[1, 2, 1, 2]
    )
    assert table["value"].to_list() == [6, 0]


def test_the_naive_forecast_never_sees_its_own_actual():
    for issued in (None, [1, 2, 3]):
        table = bp.value_added([1, 3, 7], {"p": [1, 3, 7]}, "mae", time=[1, 2, 3], issued=issued)
        assert table["value"].to_list() == [3, 0]


@pytest.mark.parametrize(("metric", "added"), [("wape", 0.3), ("accuracy", 0.3), ("bias", 0.3), ("mae", 3)])
def test_better_is_always_positive(metric, added):
    table = bp.value_added([10, 99], {"p": [11, 0]}, metric, naive=[6, 0], sample_weight=[1, 0])
    assert table["added_to_naive"][1] == pytest.approx(added)


def test_faults_are_named(plan):
    with pytest.raises(InputError, match="needs time="):
        bp.value_added("y", "model", data=plan)
    with pytest.raises(InputError, match="tells the series apart"):
        bp.value_added("y", "model", time="month", data=plan)
    with pytest.raises(InputError, match="Every row was skipped"):
        bp.value_added([1, 2], {"a": [1, None], "b": [None, 2]}, naive=[1, 1])
