import json
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bestpoint as bp
from bestpoint.calibration import storage
from bestpoint.errors import StorageError
from tests.strategies import every_metric, lognormal

VERSION_1 = Path(__file__).with_name("version_1.json")
INPUTS = {
    "y_pred": [1, 10, 100, -1],
    "groups": ["a", "b", None, "a"],
    "X": {"size": [0, 9, None, 0], "kind": list("xyxx")},
}


@every_metric
def test_saving_changes_nothing(metric, tmp_path):
    y, p = lognormal(80)
    groups = ["a", "倉庫", None, "d'"] * 20
    calibrator = bp.calibrate(y, p, metric, method="curve", groups=groups)
    calibrator.save(tmp_path / "cal.json")
    loaded = bp.load(tmp_path / "cal.json")
    np.testing.assert_array_equal(loaded.predict(p, groups=groups), calibrator.predict(p, groups=groups))
    np.testing.assert_array_equal(loaded.quantiles(p, [0.3]), calibrator.quantiles(p, [0.3]))
    assert (loaded.summary, loaded.columns) == (calibrator.summary, calibrator.columns)
    assert loaded.metric == metric or (metric.loss.is_opaque and loaded.metric.name == metric.name)


def test_a_calibrator_pickles():
    y, p = lognormal(300)
    calibrator = bp.calibrate(y, p, "mape")
    expected = calibrator.predict(p)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(calibrator)).predict(p), expected)


def test_a_version_1_file_keeps_opening():
    """Its formula is p * interp(p) * (1 + lookup(item)) + forest(size, lookup(kind))."""
    calibrator = bp.load(VERSION_1)
    assert calibrator.predict(**INPUTS) == pytest.approx(
        [1 * 1 * 1.5 + 1, 10 * 0.9 + 2, 100 * 0.5 * 0.75 + 2, -1.5 + 1]
    )
    assert (calibrator.metric, calibrator.summary.gain) == (bp.metric("pinball(0.9)"), 0.5)


@pytest.mark.parametrize(
    ("version", "points", "highs"),
    [
        (2, [27.918663, 47.709992], [39.306107, 55.177908]),
        (3, [29.728881, 47.691897], [32.379455, 53.001727]),
    ],
)
def test_a_file_of_series_keeps_predicting_as_it_did_when_saved(version, points, highs):
    """It was fitted to items 0, 1 and 2, whose actuals were about 1.5, 2 and 2.5 times the predictions."""
    calibrator = bp.load(VERSION_1.with_name(f"version_{version}.json"))
    new = {"a": [20, 20], "b": [21, None], "item": [0, 2], "t": [12, 13]}
    assert calibrator.predict(["a", "b"], data=new) == pytest.approx(points)
    assert calibrator.quantiles(["a", "b"], [0.9], data=new)[:, 0] == pytest.approx(highs)


def test_a_version_1_file_must_be_refitted_for_quantiles_and_can_be_saved_again(tmp_path):
    bp.load(VERSION_1).save(tmp_path / "cal.json")
    calibrator = bp.load(tmp_path / "cal.json")
    np.testing.assert_array_equal(calibrator.predict(**INPUTS), bp.load(VERSION_1).predict(**INPUTS))
    with pytest.raises(bp.BestpointError, match="Refit"):
        calibrator.quantiles([1], [0.5])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "{}", "not a bestpoint calibrator"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "newer format version 4"),
        (lambda text: text.replace("-0.25", "-0.26"), "checksum"),
    ],
)
def test_damaged_and_newer_files_are_explained(tmp_path, damage, message):
    (tmp_path / "cal.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(StorageError, match=message):
        bp.load(tmp_path / "cal.json")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "cal.json").open("wb") as file:
        file.truncate(storage.MAX_BYTES + 2)
    with pytest.raises(StorageError, match="past the limit"):
        bp.load(tmp_path / "cal.json")


def places(value):
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(item)


JUNK = [
    None,
    -1,
    0,
    1,
    2,
    99,
    1e308,
    10**400,
    0.5,
    "",
    "p",
    "call",
    "lookup",
    "group:item",
    [],
    [0],
    [[1]],
    {},
    True,
]


@given(st.data())
@settings(max_examples=500)
def test_any_edit_with_a_fresh_checksum_works_or_is_refused(tmp_path, data):
    content = json.loads(VERSION_1.read_text())
    envelope = {key: content.pop(key) for key in ("format", "version", "sha256")}
    spots = list(places(content))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[key] = data.draw(st.sampled_from(JUNK))
    (tmp_path / "cal.json").write_text(json.dumps(envelope | {"sha256": storage.checksum(content)} | content))
    with suppress(bp.BestpointError):
        assert np.isfinite(bp.load(tmp_path / "cal.json").predict(**INPUTS)).all()
