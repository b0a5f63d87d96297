"""A fix is carried as far as the history shows, and one series' actuals leave the others alone."""

import numpy as np
import polars as pl
import pytest

import bestpoint as bp

SERIES = {"groups": "item", "time": "period"}
MEMORY, SIGMA = 0.8, 0.3


def wandering(series=400, periods=72, seed=0):
    """Each series' log error is autoregressive. The first 36 periods are the past."""
    rng = np.random.default_rng(seed)
    errors = rng.normal(0, SIGMA, (series, periods))
    for t in range(1, periods):
        errors[:, t] = MEMORY * errors[:, t - 1] + np.sqrt(1 - MEMORY**2) * errors[:, t]
    item, period = np.indices(errors.shape).reshape(2, -1)
    p = rng.lognormal(5, 1, series)[item]
    last = errors[item, 35] * MEMORY ** (lead := np.maximum(period - 35, 0))
    best = p * np.exp(last - SIGMA**2 * (1 - MEMORY ** (2 * lead)))
    return pl.DataFrame(
        {"item": item, "period": period, "y": p * np.exp(errors.ravel()), "p": p, "best": best}
    )


def between(frame, first, last):
    return frame.filter(pl.col("period").is_between(first, last))


def fit(past, **options):
    return bp.calibrate("y", "p", "mape", **SERIES, data=past, **options)


def scores(calibrator, new):
    """Raw, calibrated, and the best that the actuals up to period 35 allow."""
    return [bp.score("y", x, "mape", data=calibrator.transform(new)) for x in ("p", "calibrated", "best")]


@pytest.fixture(scope="module")
def frame():
    return wandering()


@pytest.mark.parametrize(("first", "last"), [(36, 36), (37, 39), (42, 47)])
def test_the_fix_fades_with_the_lead_and_intervals_widen(frame, first, last):
    leads = np.arange(first, last + 1) - 35
    calibrator, new = fit(between(frame, 0, 35), ahead=leads), between(frame, first, last)
    _, calibrated, best = scores(calibrator, new)
    low, high = calibrator.quantiles("p", [0.1, 0.9], data=new).T
    assert calibrated < 1.04 * best
    assert np.mean((low <= new["y"].to_numpy()) & (new["y"].to_numpy() <= high)) == pytest.approx(
        0.8, abs=0.06
    )
    printed = calibrator.summary.ahead.get("after", calibrator.summary.after)
    assert printed == pytest.approx(calibrated, rel=0.12)


def test_a_series_that_was_idle_counts_its_lead_from_its_own_last_actual(frame):
    is_idle = pl.col("item") % 2 == 0
    calibrator = fit(between(frame, 0, 59).filter(~is_idle | (pl.col("period") <= 35)))
    raw, calibrated, best = scores(calibrator, between(frame, 60, 62).filter(is_idle))
    assert calibrated < min(raw, 1.04 * best)


def test_an_early_actual_of_one_series_leaves_the_others_alone(frame):
    past, new = between(frame, 0, 35), between(frame, 36, 36)
    usual, early = (fit(rows).predict("p", data=new[1:]) for rows in (past, pl.concat([past, new[:1]])))
    assert np.mean(abs(early / usual - 1)) < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_one_tiny_last_actual_leaves_the_other_series_alone(seed):
    frame = wandering(20, 37, seed)
    past, new = between(frame, 0, 35), between(frame, 36, 36)[1:]
    spoiled = past.with_columns(y=pl.when(item=0, period=35).then(1).otherwise("y"))
    usual, moved = (fit(rows).predict("p", data=new) for rows in (past, spoiled))
    assert moved == pytest.approx(usual, rel=0.02)


@pytest.mark.parametrize("cycle", [500, 1300, 2000])
def test_a_level_that_swings_is_not_carried_to_thousands_of_new_rows(cycle):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        p, phase = rng.lognormal(4, 0.7, 8000), 2 * np.pi * (np.arange(8000) / cycle + rng.random())
        y = p * np.exp(0.25 * np.sin(phase) + rng.normal(0, 0.15, 8000))
        found = bp.calibrate(y[:4000], p[:4000], "mae", time=np.arange(4000)).predict(p[4000:])
        assert np.mean(abs(y[4000:] - found)) < 1.05 * np.mean(abs(y - p)[4000:])


@pytest.mark.parametrize("lead", [1, 13])
def test_small_biases_on_large_values_are_delivered_as_printed(lead, tmp_path):
    rng = np.random.default_rng(0)
    item, period = np.indices((100, 49)).reshape(2, -1)
    p = 1e6 + rng.normal(0, 1000, len(item))
    y = p + rng.normal(0, 10, 100)[item] + rng.normal(0, 1.25, len(item))  # the noise has an MAE of 1
    frame = pl.DataFrame({"item": item, "period": period, "y": y, "p": p})
    calibrator = bp.calibrate("y", "p", "mae", **SERIES, data=between(frame, 0, 35))
    calibrator.save(tmp_path / "cal.json")
    new = bp.load(tmp_path / "cal.json").transform(between(frame, 35 + lead, 35 + lead))
    assert calibrator.summary.after < 1.15 and bp.score("y", "calibrated", "mae", data=new) < 1.25


def test_a_lasting_bias_of_hourly_load_is_kept_at_every_lead(shared):
    load = pl.read_parquet(shared / "data/published/us_load.parquet")
    model = next(
        name for name in load.columns if name not in ("unique_id", "ds", "cutoff", "y", "split", "rival")
    )
    last = load["cutoff"].unique().sort()[-8]
    past, new = load.filter(pl.col("ds") <= last), load.filter(pl.col("cutoff") > last)
    calibrator = bp.calibrate("y", model, "mape", groups="unique_id", time="ds", issued="cutoff", data=past)
    bias = (pl.col("y") / pl.col(model)).log().median().abs()
    biased = past.group_by("unique_id").agg(bias).filter(pl.col("y") > 0.08)["unique_id"]
    new = calibrator.transform(new.filter(pl.col("unique_id").is_in(biased.implode())))
    assert bp.score("y", "calibrated", "mape", data=new) < 0.5 * bp.score("y", model, "mape", data=new)


@pytest.mark.parametrize("frequency", ["h", "D"])
def test_both_seasons_are_learned(frequency):
    rng, (short, long) = np.random.default_rng(0), {"h": (24, 168), "D": (7, 364)}[frequency]
    item, period = np.indices((3, 6 * long)).reshape(2, -1)
    effect = sum(rng.normal(0, 0.2, (3, length))[item, period % length] for length in (short, long))
    y, time = (
        100 * np.exp(effect + rng.normal(0, 0.02, len(item))),
        np.datetime64("2020-01-01", frequency) + period,
    )
    summary = bp.calibrate(y, np.full(len(y), 100), "mae", groups=item, time=time.astype("M8[s]")).summary
    assert summary.after < 0.25 * summary.before  # either season alone would leave 0.7


def test_actuals_that_are_still_to_come_are_refused_but_not_a_closed_period(frame):
    past = between(frame, 0, 35)
    with pytest.raises(ValueError, match="Every actual is 0 from 33 on"):
        bp.calibrate("y", "p", "mae", **SERIES, data=past.with_columns(pl.col("y") * (pl.col("period") < 33)))
    closed = past.with_columns(pl.col("y") * (pl.col("period") != 20))
    assert bp.calibrate("y", "p", "mae", **SERIES, data=closed).summary.changed


def test_a_series_that_was_always_right_stays_as_it_is(frame):
    past = between(frame, 0, 23).with_columns(y=pl.when(item=7).then("p").otherwise(0.8 * pl.col("y")))
    new = fit(past).transform(between(frame, 24, 26))
    assert new.filter(item=7)["calibrated"].to_list() == new.filter(item=7)["p"].to_list()
    assert new["calibrated"].sum() < 0.9 * new["p"].sum()


@pytest.mark.parametrize("metric", ["mae", "rmse"])
@pytest.mark.parametrize("last_zero", [30, 34])
def test_a_series_that_sold_nothing_for_a_while_is_back_at_its_level(metric, last_zero):
    frame = wandering(40)
    is_out = (pl.col("item") < 4) & pl.col("period").is_between(last_zero - 4, last_zero)
    past = between(frame, 0, 35).with_columns(y=pl.when(is_out).then(0).otherwise("y"))
    new = between(frame, 36, 36).filter(pl.col("item") < 4)
    found = bp.calibrate("y", "p", metric, **SERIES, data=past).predict("p", data=new)
    median = new["best"].to_numpy() * np.exp(SIGMA**2 * (1 - MEMORY**2))
    assert abs(np.log(found / median)).mean() < 0.25


@pytest.mark.filterwarnings("ignore::bestpoint.BestpointWarning")
@pytest.mark.parametrize("is_timed", [True, False])
def test_the_interval_of_a_new_series_allows_for_its_own_bias(is_timed):
    rng = np.random.default_rng(0)
    item, period = np.indices((200, 20)).reshape(2, -1)
    p = rng.lognormal(4, 1, len(item))
    y = p * rng.lognormal(0, 0.4, 200)[item] * rng.lognormal(0, 0.15, len(p))
    calibrator = bp.calibrate(y, p, "mae", groups=item, time=period if is_timed else None)
    low, high = calibrator.quantiles(p, [0.05, 0.95], groups=item + 200).T
    fresh = p * rng.lognormal(0, np.hypot(0.4, 0.15), len(p))
    assert np.mean((low < fresh) & (fresh < high)) == pytest.approx(0.9, abs=0.07)


def test_a_very_noisy_series_goes_as_far_down_as_mape_rewards():
    rng = np.random.default_rng(0)
    item, period = np.indices((400, 24)).reshape(2, -1)
    sigma = np.where(item < 4, 1, rng.uniform(0.1, 0.4, 400)[item])
    past = {"item": item, "period": period, "y": rng.lognormal(4, sigma), "p": np.full(len(item), np.exp(4))}
    found = fit(past).predict([np.exp(4)] * 4, groups=range(4))
    assert np.log(found).mean() < 4 - 0.45  # the best is 4 - 1, and that of the next noisiest 4 - 0.16


def test_a_month_that_a_snapshot_still_forecasts_is_not_known_to_its_later_months():
    months = between(wandering(40), 0, 35)
    frame = pl.concat(months.with_columns(issued=pl.col("period") - lag) for lag in (0, 1))
    changed = frame.with_columns(y=pl.when(period=30).then(2 * pl.col("y")).otherwise("y"))
    first, second = (fit(x, issued="issued").held_out for x in (frame, changed))
    issued = frame["issued"].to_numpy()
    np.testing.assert_allclose(first[issued <= 30], second[issued <= 30])
    assert (second[issued == 31] > 1.1 * first[issued == 31]).all()
