"""The first page's tables against sums made by Polars, and its sentences against `calibrate`."""

import calendar
import re
import string
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from benchmarks.diagnosis import lognormal
from bestpoint.evaluation import breakdowns
from bestpoint.evaluation.words.first_page import FirstPage
from bestpoint.evaluation.words.layout import Grid, as_text
from bestpoint.evaluation.words.translations import LANGUAGES, phrases_in

MONTHS = [f"{name} {year}" for year in (2024, 2025) for name in calendar.month_abbr[1:]]
COLUMNS = {"groups": "item", "time": "month", "issued": "made"}


@pytest.fixture(scope="module")
def plan():
    """Twenty items forecast one and two months ahead, too high, and the first of them far too high."""
    rng = np.random.default_rng(0)
    item, month, lag = np.indices((20, 22, 2)).reshape(3, -1) + np.array([[0], [2], [1]])
    level = rng.uniform(50, 150, 20)[item]
    return pl.DataFrame(
        {
            "item": [f"item {k}" for k in item],
            "month": [MONTHS[k] for k in month],
            "made": [MONTHS[k] for k in month - lag],
            "lag": lag,
            "y": level * rng.lognormal(0, 0.2, (20, 24))[item, month],
            "plan": level * np.where(item == 0, 2.5, 1.3) * rng.lognormal(0, 0.05 * lag),
            "scale": level / 10,
        }
    ).sample(fraction=1, shuffle=True, seed=0)


@pytest.fixture(scope="module")
def report(plan):
    return bp.diagnose("y", "plan", "wape", **COLUMNS, data=plan)


def with_calibrated(plan, report):
    fit = report.calibration
    return plan.with_columns(c=fit.after, tested=fit.is_tested)


def words(sections):
    return " ".join(as_text(sections).split())


def test_the_headline_has_one_before_and_after_with_its_range_and_cost(report):
    summary, text = report.calibrator.summary, words(report.first_page()[:1])
    assert text.startswith(f"Calibration lowers WAPE from {summary.before:.1%} to {summary.after:.1%}.")
    gain, low, high = map(float, re.search(r"gain is (\S+) points.* of (\S+) to (\S+) points", text).groups())
    expected = 100 * (summary.gain + 1.96 * summary.uncertainty * np.array([0, -1, 1]))
    assert [gain, low, high] == pytest.approx(expected, abs=0.051)
    assert f"total goes from {summary.bias_before:.0%} too high to" in text
    assert f"{report.score:.1%}" not in words(report.first_page())


def test_the_tested_rows_give_back_the_headline(plan, report):
    rows, summary = with_calibrated(plan, report).filter("tested"), report.calibrator.summary
    scores = [bp.score("y", name, "wape", data=rows) for name in ("plan", "c")]
    assert (len(rows), *scores) == pytest.approx((summary.rows, summary.before, summary.after))


def test_periods_keep_their_labels_and_count_each_actual_once(plan, report):
    totals = with_calibrated(plan, report).group_by("month").agg(pl.col("y", "plan", "c").sum() / 2)
    table = report.by_period.join(totals, left_on="period", right_on="month", maintain_order="left")
    assert table["period"].to_list() == MONTHS[2:]
    np.testing.assert_allclose(table.select("actual", "forecast"), table.select("y", "plan"))
    np.testing.assert_allclose(table["calibrated"][14:], table["c"][14:])
    assert np.isnan(table["calibrated"][0])


def test_many_periods_are_averaged_in_runs(monkeypatch):
    monkeypatch.setattr(breakdowns, "MOST_PERIODS", 3)
    table = bp.diagnose(np.arange(7.0), np.ones(7), "mae", time=np.arange(7)).by_period
    assert table.select("period", "periods", "actual").rows() == [("0", 3, 1), ("3", 3, 4), ("6", 1, 6)]


@pytest.mark.parametrize("metric", ["wape", "rmse", "mape"])
def test_each_item_has_its_own_scores_and_its_share_of_the_gain(plan, metric):
    report = bp.diagnose("y", "plan", metric, **COLUMNS, sample_weight="lag", data=plan)
    table, rows = report.by_item, with_calibrated(plan, report).filter("tested")
    assert table["item"][0] == "item 0"
    for column, name in (("before", "plan"), ("after", "c")):
        own = rows.filter(item=table["item"][7])
        assert table[column][7] == pytest.approx(bp.score("y", name, metric, sample_weight="lag", data=own))
    summary, power = report.calibrator.summary, 1 + (metric == "rmse")
    assert table["gain"].sum() == pytest.approx(1 - (summary.after / summary.before) ** power)


def test_the_page_shows_the_largest_gains_and_losses(report):
    (grid,) = (part for part in report.first_page()[2].parts if isinstance(part, Grid))
    table = report.by_item
    expected = [*table["item"][:5], *table.filter(pl.col("gain") < 0)["item"][-5:]]
    assert [line[0] for line in grid.body] == expected


def test_value_added_is_against_the_last_actual_known_at_each_lag(plan, report):
    actuals = plan.select("item", made="month", naive="y").unique()
    rows = with_calibrated(plan, report).filter("tested").join(actuals, on=["item", "made"])
    for lag in (1, 2):
        naive, *others = (bp.score("y", c, "wape", data=rows.filter(lag=lag)) for c in ("naive", "plan", "c"))
        found = report.value_added.filter(lag=lag)
        assert found["forecast"].to_list() == ["naive", "plan", "calibrated"]
        assert found["added_to_naive"].to_list()[1:] == pytest.approx([naive - other for other in others])
    assert "lag 1 lag 2" in words(report.first_page())


def test_there_is_no_naive_forecast_where_the_series_are_not_told_apart(plan):
    assert bp.diagnose("y", "plan", "wape", time="month", data=plan).value_added is None


def test_without_a_gain_the_page_says_to_keep_the_forecasts():
    y, p = lognormal(200)
    report = bp.diagnose(y, p, "mae", groups=np.arange(200) % 4, time=np.arange(200) // 4)
    text = words(report.first_page())
    assert not report.calibrator.summary.changed
    assert text.startswith("Keep the forecasts as they are") and "items" not in text


def test_the_japanese_page_has_the_same_figures_and_no_english(report):
    english, japanese = (words(report.first_page(lang)) for lang in LANGUAGES)
    assert sorted(re.findall(r"\d+\.\d+", japanese)) == sorted(re.findall(r"\d+\.\d+", english))
    own = {"WAPE", "FVA", "item", "plan", *(month[:3] for month in MONTHS)}
    assert set(re.findall("[A-Za-z]+", japanese)) <= own


def test_every_phrase_names_the_same_figures_in_each_language():
    def figures(text):
        return {name for _, name, _, _ in string.Formatter().parse(text) if name}

    english, japanese = map(phrases_in, LANGUAGES)
    assert all(figures(japanese[key]) == figures(text) for key, text in english.items())


@pytest.mark.parametrize(
    ("figures", "said", "unsaid"),
    [
        ({"gain": 0.03, "uncertainty": 0.02}, "-0.9 to 6.9 points. That range includes no gain", "raises"),
        ({"gain": 0.05, "uncertainty": 0.02}, "1.1 to 8.9 points", "includes no gain"),
        ({"bias_before": 0.02, "bias_after": -0.2}, "to 20% too low. That is the cost", "raises"),
        ({"bias_before": 0.3, "bias_after": -0.2}, "from 30% too high to 20% too low", "cost"),
        ({"before": 0.2, "after": 0.25}, "raises WAPE from 20.0% to 25.0%", "lowers"),
        ({"before": None, "after": None}, "too few rows", "lowers"),
    ],
)
def test_the_headline_follows_the_summary(report, figures, said, unsaid):
    calibrator = SimpleNamespace(summary=replace(report.calibrator.summary, **figures))
    page = FirstPage(
        report.observations, report.metric, replace(report.calibration, calibrator=calibrator), "en"
    )
    text = words([page.headline(report.score)])
    assert said in text and unsaid not in text
