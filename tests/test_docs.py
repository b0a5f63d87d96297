"""Every example in the manual and in the docstrings runs, and prints what it shows."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import bestpoint
from bestpoint.metrics.specs import describe

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_console(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, expected = re.split(r"(?<!\\)\n", example, maxsplit=1)
        printed = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"],
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"PATH": path},
        ).stdout
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"$ {command}\n{printed}"


@every_page
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), flags=re.M | re.S):
        if language == "console":
            run_console(block)
        elif language == "python":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            results = doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False)
            assert results.attempted and not results.failed, block
            names = example.globs


@every_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readmes_first_command_prints_what_it_shows(tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    command, shown = re.search(r"\.venv/bin/(bestpoint .*)\n```\s+```text\n((?s:.*?))```", readme).groups()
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


def metric_table():
    rows = [("metric", "score", "domain", "optimum", "when to use it"), ("---",) * 5]
    rows += [(f"`{m['name']}`", f"`{m['formula']}`", m["domain"], m["optimum"], m["use"]) for m in describe()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_the_table_of_metrics_is_the_catalog():
    assert metric_table() in (ROOT / "docs/metrics.md").read_text("utf-8"), "run python -m tests.test_docs"


if __name__ == "__main__":
    page = ROOT / "docs/metrics.md"
    text = re.sub(r"\| metric \| score .*\n(\|.*\n)*", lambda _: metric_table(), page.read_text("utf-8"))
    page.write_text(text, "utf-8")
