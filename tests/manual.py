"""Run the manual's examples that need only what is installed: python tests/manual.py

With the argument `rewrite`, it rewrites the table of metrics and the README's first output.
"""

import contextlib
import doctest
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from bestpoint.metrics.specs import describe

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
FIRST_COMMAND = re.compile(r"\.venv/bin/(bestpoint .*)\n```\s+```text\n((?s:.*?))```")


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


def run_page(page, folder, *, skips_missing=False):
    """The number of blocks run. With `skips_missing`, Python stops at an import that is not installed."""
    shutil.copytree(ROOT / "examples", Path(folder, "examples"))
    names, count, can_import = {}, 0, True
    blocks = re.findall(r"^```(console|python)\n(.*?)^```", page.read_text("utf-8"), flags=re.M | re.S)
    with contextlib.chdir(folder):
        for language, block in blocks:
            lines = re.findall(r"^>>> (from \w+|import .*)", block, flags=re.M)
            imported = re.findall(r"(?:^from|^import|,) (\w+)", "\n".join(lines), flags=re.M)
            can_import &= not skips_missing or all(map(find_spec, imported))
            if language == "console":
                run_console(block)
            elif can_import:
                example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
                results = doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False)
                assert results.attempted and not results.failed, block
                names = example.globs
            count += language == "console" or can_import
    return count


def metric_table():
    rows = [("metric", "score", "domain", "optimum", "when to use it"), ("---",) * 5]
    rows += [(f"`{m['name']}`", f"`{m['formula']}`", m["domain"], m["optimum"], m["use"]) for m in describe()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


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


if __name__ == "__main__" and sys.argv[1:] == ["rewrite"]:
    rewrite_metric_table()
    rewrite_first_output()
elif __name__ == "__main__":
    for one in PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{one.name}: {run_page(one, scratch, skips_missing=True)} blocks", flush=True)
