"""Scores on sums, against pandas' own sums."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.errors import InputError, RowError


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    days = pd.date_range("2025-12-01", periods=400)
    frame = pd.MultiIndex.from_product([list("abc"), days, [1, 2]], names=["item", "day", "run"]).to_frame(
        False
    )
    frame["state"] = np.where(frame["item"] == "c", "west", "east")
    frame["y"], frame["p"] = rng.poisson(2, len(frame)), rng.uniform(1, 3, len(frame))
    return frame.assign(w=rng.uniform(size=len(frame))).sample(frac=1, random_state=0)


def summed(frame, *keys):
    return frame.groupby(list(keys)).agg(y=("y", "sum"), p=("p", "sum"), w=("w", "mean"))


def mae(sums):
    return (sums["y"] - sums["p"]).abs().mean()


def test_the_score_is_the_mean_over_the_levels(sales):
    score = bp.score("y", "p", "mae", judged_at=[["item"], "state", []], time="day", issued="run", data=sales)
    expected = [mae(summed(sales, *keys, "day", "run")) for keys in (["item"], ["state"], [])]
    assert score.levels == pytest.approx(dict(zip(["item", "state", "total"], expected, strict=True)))
    assert score == pytest.approx(np.mean(expected))
    assert [score.rows, *(level.rows for level in score.levels.values())] == [2400, 2400, 1600, 800]


def test_without_a_time_the_sums_span_all_times(sales):
    assert bp.score("y", "p", "mae", judged_at="item", data=sales) == pytest.approx(
        mae(summed(sales, "item"))
    )
    assert bp.score([1, 5], [2, 2], "mae", judged_at=[[]]) == 2


@pytest.mark.parametrize(("period", "code"), [("week", "W"), ("Month", "M"), ("quarter", "Q"), ("year", "Y")])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_calendar_periods_follow_the_local_clock(sales, period, code, zone):
    expected = mae(summed(sales, "state", sales["day"].dt.to_period(code)))
    zoned = sales.assign(day=sales["day"].dt.tz_localize(zone))
    for data in (zoned, pl.from_pandas(zoned)):
        assert bp.score(
            "y", "p", "mae", judged_at=[["state", period]], time="day", data=data
        ) == pytest.approx(expected)


def test_a_column_can_hold_the_period(sales):
    expected = pytest.approx(mae(summed(sales, "item", sales["day"].dt.to_period("M"))))
    data = sales.assign(month=sales["day"].dt.month, block=sales["day"].dt.strftime("%Y-%m"))
    for period in ("month", "time=block", "time=month"):  # the two Decembers stay apart
        assert bp.score("y", "p", "mae", judged_at=[["item", period]], time="day", data=data) == expected
    with pytest.warns(bp.BestpointWarning, match="time=block"):
        daily = bp.score("y", "p", "mae", judged_at=[["item", "block"]], time="day", data=data)
    assert daily == pytest.approx(mae(summed(sales, "item", "day")))


def test_a_declared_period_may_differ_between_items(sales):
    data = sales.assign(block=(sales["day"].dt.dayofyear + 3 * (sales["item"] == "a")) // 28)
    found = bp.score("y", "p", "mae", judged_at=[["item", "time=block"]], time="day", data=data)
    assert found == pytest.approx(mae(summed(data, "item", "block")))


def test_a_year_that_is_no_period_is_an_ordinary_column(sales):
    data = sales.assign(year=np.where(sales["state"] == "east", 1999, 2004))
    found = bp.score("y", "p", "mae", judged_at=[["year"]], time="day", data=data)
    assert found == pytest.approx(mae(summed(sales, "state", "day")))


def test_a_sum_has_the_mean_weight_of_its_rows(sales):
    sums = summed(sales, "state", "day")
    found = bp.score("y", "p", "mae", judged_at=[["state"]], time="day", sample_weight="w", data=sales)
    assert found == pytest.approx(np.average(abs(sums["y"] - sums["p"]), weights=sums["w"]))


def test_the_domain_applies_to_the_sums():
    data = {"y": [4, 0, 0, 0, None], "p": [2, 1, 1, 1, 1], "item": list("aabbb")}
    options = {"data": data, "missing": "skip"}
    assert bp.score("y", "p", "mape", judged_at=[[]], **options) == 0.25
    with pytest.raises(RowError, match="actual summed by item is zero in 1 row, first at position 2"):
        bp.score("y", "p", "mape", judged_at=[["item"]], **options)
    score = bp.score("y", "p", "mape", judged_at=[["item"]], zeros="skip", **options)
    assert (score, score.skipped) == (0.25, {"missing": 1, "zero actual at the level item": 1})


def test_per_scores_each_levels_own_series(sales):
    def rmse_per(key):
        sums = summed(sales, key, "day")
        return np.sqrt(((sums["y"] - sums["p"]) ** 2).groupby(key).mean()).mean()

    score = bp.score("y", "p", "rmse", per="item", judged_at=[["item"], ["state"]], time="day", data=sales)
    assert score.levels == pytest.approx({"item": rmse_per("item"), "state": rmse_per("state")})


def test_each_group_is_scored_as_it_would_be_alone(sales):
    options = {"judged_at": [["item", "month"], []], "time": "day", "per": "item"}
    table = bp.score_by("y", "p", "rmse", "run", data=sales, **options)
    alone = [bp.score("y", "p", "rmse", data=part, **options) for _, part in sales.groupby("run")]
    assert table.to_dict("list") == {"run": [1, 2], "value": pytest.approx(alone), "rows": [1200, 1200]}


def test_a_parameter_must_be_the_same_throughout_a_sum(sales):
    data = sales.assign(cost=np.where(sales["item"] == "a", 2, 4))
    sums = summed(data, "item", "cost")
    found = bp.score("y", "p", "mase(cost)", judged_at=[["item"]], data=data)
    assert found == pytest.approx(np.mean(abs(sums["y"] - sums["p"]) / [2, 4, 4]))
    with pytest.raises(InputError, match="cost differs between rows that the level"):
        bp.score("y", "p", "mase(cost)", judged_at=[["state"]], data=data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judged_at": []}, "list of levels"),
        ({"judged_at": ["item", "state"]}, "one level or several"),
        ({"judged_at": [[], []]}, "twice"),
        ({"judged_at": [[3]]}, "names of columns"),
        ({"judged_at": [["stat"]]}, "Did you mean 'state'"),
        ({"judged_at": [["month"]]}, "give dates as time="),
        ({"judged_at": [["month"]], "time": "run"}, "give dates as time="),
        ({"judged_at": [[]], "time": "gappy"}, "gappy is missing in 1,200 rows"),
    ],
)
def test_faults_are_named(sales, options, message):
    with pytest.raises(InputError, match=message):
        bp.score("y", "p", "mae", data=sales.assign(gappy=sales["run"].replace(2, np.nan)), **options)
