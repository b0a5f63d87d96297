"""Every example in the manual and in the docstrings runs, and prints what it shows."""

import doctest
import importlib
import pkgutil
import re
import shutil
from importlib.util import find_spec

import pytest

import bestpoint
from tests.manual import FIRST_COMMAND, FLAGS, PAGES, ROOT, metric_table, run_console, run_page

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@every_page
def test_examples(page, tmp_path):
    if ">>> from statsforecast" in page.read_text("utf-8"):
        pytest.importorskip("statsforecast")  # it has no build for the newest Python
    run_page(page, tmp_path)


@every_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readmes_first_command_prints_what_it_shows(tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    command, shown = FIRST_COMMAND.search(readme).groups()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run_console(f"$ cd '{tmp_path}' && {command}\n{shown}")
    assert command in (ROOT / "README.ja.md").read_text("utf-8")


def test_docstring_examples():
    modules = [found.name for found in pkgutil.walk_packages(bestpoint.__path__, "bestpoint.")]
    results = [
        doctest.testmod(importlib.import_module(name), optionflags=FLAGS)
        for name in modules
        if not name.endswith("__main__")
        if not name.endswith(".catboost") or find_spec("catboost")  # it has no build for the newest Python
    ]
    assert sum(result.attempted for result in results) > 5
    assert not any(result.failed for result in results)


def test_the_table_of_metrics_is_the_catalog():
    assert metric_table() in (ROOT / "docs/metrics.md").read_text("utf-8"), (
        "run python tests/manual.py rewrite"
    )
