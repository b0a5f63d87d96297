"""Every example in the manual and in the docstrings runs, and prints what it shows."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import bestpoint
from bestpoint.metrics.specs import describe

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
FIRST_COMMAND = re.compile(r"\.venv/bin/(bestpoint .*)\n```\s+```text\n((?s:.*?))```")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-c", f"exec 2>&1; {command}"],
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
    ).stdout


def run_console(block):
    for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, expected = re.split(r"(?<!\\)\n", example, maxsplit=1)
        printed = run(command)
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"$ {command}\n{printed}"


@every_page
def test_examples(page, tmp_path, monkeypatch):
    if ">>> from statsforecast" in page.read_text("utf-8"):
        pytest.importorskip("statsforecast")  # it has no build for the newest Python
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


def metric_table():
    rows = [("metric", "score", "domain", "optimum", "when to use it"), ("---",) * 5]
    rows += [(f"`{m['name']}`", f"`{m['formula']}`", m["domain"], m["optimum"], m["use"]) for m in describe()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_the_table_of_metrics_is_the_catalog():
    assert metric_table() in (ROOT / "docs/metrics.md").read_text("utf-8"), "run python tests/test_docs.py"


def rewrite_metric_table():
    page = ROOT / "docs/metrics.md"
    text = re.sub(r"\| metric \| score .*\n(\|.*\n)*", lambda _: metric_table(), page.read_text("utf-8"))
    page.write_text(text, "utf-8")


def rewrite_first_output():
    """The README shows the result, the fix and the cost of its first command, and leaves out the notes."""
    page = ROOT / "README.md"
    text = page.read_text("utf-8")
    found = FIRST_COMMAND.search(text)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        printed = run(f"cd '{folder}' && {found[1]}")
    summary = re.search(r"^MAPE .*?^Cost: .*?\n(?! )", printed, flags=re.M | re.S)[0]
    shown = f"...\n{summary}...\n{printed[printed.index('Wrote ') :]}"
    page.write_text(text[: found.start(2)] + shown + text[found.end(2) :], "utf-8")


if __name__ == "__main__":
    rewrite_metric_table()
    rewrite_first_output()
