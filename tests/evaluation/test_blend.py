"""Several predictions, and agreement with `calibrate` on the same rows."""

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.errors import InputError
from bestpoint.evaluation import Diagnosis
from bestpoint.report import write_report

MODELS = ["good", "fair", "wild"]
SERIES = {"groups": "item", "time": "time", "issued": "issued"}


def panel(seed=0, bias=1.0):
    """Three models that see each actual through independent noise. `fair` lacks some rows."""
    rng = np.random.default_rng(seed)
    item, time, lag = np.indices((15, 20, 2)).reshape(3, -1)
    truth = rng.lognormal(4, 0.5, (15, 20))
    y = (truth * rng.lognormal(0, 0.1, truth.shape))[item, time]
    noise = zip(MODELS, (0.15, 0.2, 1.0), strict=True)
    models = {name: bias * truth[item, time] * rng.lognormal(0, sigma, len(y)) for name, sigma in noise}
    models["fair"][::7] = np.nan
    return pl.DataFrame({"y": y, **models, "item": item, "time": time, "issued": time - lag - 1})


def words(report):
    return " ".join(str(report).split())


@pytest.fixture(scope="module")
def report():
    return bp.diagnose("y", MODELS, "wape", **SERIES, data=panel())


@pytest.mark.parametrize(
    ("models", "metric", "options"),
    [
        ("good", "mae", {}),
        ("good", "mape", {"zeros": "skip", **SERIES}),
        ("fair", "mase(good)", {"missing": "skip", "sample_weight": "time", "time": "time"}),
        (MODELS, "smape", SERIES),
    ],
)
@pytest.mark.parametrize("bias", [1, 1.3])
def test_the_summary_and_the_decision_are_those_of_calibrate(models, metric, options, bias):
    data = panel(1, bias).with_columns(y=pl.col("y") * (pl.col("time") + pl.col("item") != 14))
    expected = bp.calibrate("y", models, metric, **options, data=data).summary
    found = bp.diagnose("y", models, metric, **options, data=data)
    assert found.calibrator.summary == expected
    assert ("no reliable gain" in found.verdict) == (not expected.changed)
    assert ("no reliable gain" in found.first_page()[0].parts[0]) == (not expected.changed)


def test_the_page_gives_the_weights_and_the_gain_over_both_rivals(report):
    summary, text = report.calibrator.summary, words(report)
    tested = panel()[report.calibrator.tested]
    best, average = (
        bp.score(tested["y"], c, "wape")
        for c in (tested["good"], tested[MODELS].fill_nan(None).mean_horizontal())
    )
    assert text.startswith(f"Blending and calibration lower WAPE from {best:.1%} to {summary.after:.1%}.")
    assert f"is {100 * (average - summary.after):.1f} points better than the plain average" in text
    assert " ".join(f"{name} {summary.weights[name]:.0%}" for name in MODELS) in text


def test_the_statisticians_sections_are_about_the_best_single_model(report):
    assert report.score == pytest.approx(bp.score("y", "good", "wape", data=panel()))
    assert report.verdict.startswith(
        ("Model good predicts", "These rows cannot tell which statistic model good")
    )
    assert report.value_added["forecast"].unique(maintain_order=True).to_list() == [
        "naive",
        *MODELS,
        "calibrated",
    ]


def test_a_comparison_opens_its_page_with_the_blend(tmp_path):
    write_report(tmp_path / "r.html", found := bp.compare("y", MODELS, "wape", missing="skip", data=panel()))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert 0 < page.index("Blending and calibration lower") < page.index("good has the lowest WAPE")
    assert found.to_dict()["blend"]["weights"].keys() == set(MODELS)


def test_a_loaded_calibrator_gives_the_headline_alone(report, tmp_path):
    report.calibrator.save(tmp_path / "c.json")
    loaded = Diagnosis(report.observations, calibrator=bp.load(tmp_path / "c.json"))
    assert loaded.first_page()[:2] == report.first_page()[:2]
    assert loaded.by_item is None and loaded.by_period["calibrated"].is_nan().all()


@pytest.mark.parametrize(
    ("metric", "rows", "message"), [("mape", 600, "is for MAPE"), ("wape", 300, "300 rows")]
)
def test_a_calibrator_of_something_else_is_refused(report, metric, rows, message, tmp_path):
    calibrator = bp.calibrate("y", "good", metric, data=panel().head(rows))
    with pytest.raises(InputError, match=message):
        write_report(tmp_path / "r.html", report, calibrator=calibrator)


def test_the_levels_of_a_given_calibrator_are_on_the_first_page():
    data, columns = panel(bias=1.3), {"groups": "item", "time": "time"}
    calibrator = bp.calibrate("y", "good", "wape", **columns, judged_at=[["item"], []], data=data)
    found = Diagnosis(
        bp.diagnose("y", "good", "wape", **columns, data=data).observations, calibrator=calibrator
    )
    assert [line[0] for line in found.first_page()[0].parts[-1].body] == list(calibrator.summary.levels)
