import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

import bestpoint as bp
from benchmarks.diagnosis import lognormal
from bestpoint.errors import InputError
from bestpoint.report import style, write_report

NAMES = ["東京店", "<script>document.title=1</script>", "$a^$ & {b}"]
Y, P = lognormal(300)


class Page(HTMLParser):
    """The tags of a page, the addresses in them, and the texts under each tag."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], {}
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.tags[-1], []).append(data)


@pytest.fixture(scope="module")
def report():
    data = {"実績": Y, "<b>予測": 1.3 * P, "店舗": NAMES * 100, "月": np.arange(300) // 30}
    return bp.diagnose("実績", "<b>予測", "mape", groups="店舗", time="月", data=data)


@pytest.fixture(scope="module")
def path(report, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "報告.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(style, "_japanese_fonts", list)  # as on a machine that has none
        write_report(path, report)
    return path


def check(page, report):
    assert page.texts["title"] == ["Report on <b>予測, judged on MAPE"]
    assert page.texts["p"][0].startswith("Calibration lowers MAPE from") and report.verdict in page.texts["p"]
    assert page.tags.count("svg") == 6
    assert not {"script", "b", "link"} & set(page.tags)
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert set(NAMES) <= set(page.texts["td"])
    assert {"店舗", NAMES[0], NAMES[2]} <= set(page.texts["text"])


def test_the_page_is_self_contained_and_names_stay_text(path, report):
    check(Page(path.read_text(encoding="utf-8")), report)


def test_chromium_reads_the_same_page(path, report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs chromium on PATH")
    quiet = [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        f"--user-data-dir={tmp_path}",
        *quiet,
        *as_root,
    ]
    loaded = subprocess.run(
        [browser, *options, "--enable-logging=stderr", "--dump-dom", path.as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    check(Page(loaded.stdout), report)
    assert ":CONSOLE" not in loaded.stderr


def test_the_verdict_tells_of_the_given_calibrator(tmp_path):
    calibrator = bp.calibrate(Y, 1.3 * P, "mape", method="shift")
    write_report(tmp_path / "r.html", bp.diagnose(Y, 1.3 * P, "mape"), calibrator=calibrator)
    texts = Page((tmp_path / "r.html").read_text("utf-8")).texts["p"]
    summary = calibrator.summary
    assert texts[0] == f"Calibration lowers MAPE from {summary.before:.1%} to {summary.after:.1%}."
    assert f"Fix: {summary.fix}" in texts and summary.fix.startswith("subtract")


@pytest.mark.parametrize(
    ("y", "p", "metric"),
    [
        ([3], [2], "mape"),
        ([0, 0, 0, 0, 0], [1, 2, 3, 4, -5], "mre"),
        ([-3, 0, 2, 2, 9], [1, 1, 1, 1, 1], "within(1)"),
    ],
)
def test_awkward_rows_get_a_page(y, p, metric, tmp_path):
    report = bp.diagnose(y, p, metric, time=range(len(y)))
    write_report(tmp_path / "r.html", report)
    assert report.verdict in Page((tmp_path / "r.html").read_text("utf-8")).texts["p"]


@pytest.mark.parametrize(("metric", "pictures"), [("mae", 1), ("within(5)", 0)])
def test_a_comparison_has_a_murphy_diagram_or_says_why_not(metric, pictures, tmp_path):
    write_report(tmp_path / "r.html", bp.compare(Y, {"旧": 1.3 * P, "新": P}, metric))
    source = (tmp_path / "r.html").read_text("utf-8")
    assert Page(source).tags.count("svg") == pictures
    assert ("has no Murphy diagram" in source) == (not pictures)


def test_the_first_page_can_be_japanese(report, tmp_path):
    write_report(tmp_path / "r.html", report, lang="ja")
    first, details = (tmp_path / "r.html").read_text("utf-8").split('<div lang="en">')
    assert '<html lang="ja">' in first and report.verdict in Page(details).texts["p"]
    assert Page(first).texts["p"][0].startswith("補正により、MAPEは")
    assert {"実績", "予測", "補正後"} <= set(Page(first).texts["text"])


def test_another_language_is_refused_and_nothing_is_written(report, tmp_path):
    with pytest.raises(InputError, match="lang must be one of en, ja"):
        write_report(tmp_path / "r.html", report, lang="fr")
    assert not list(tmp_path.iterdir())
