import gc
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.core

import bestpoint as bp
from bestpoint.cli import printing
from bestpoint.cli.app import main

SALES = "item,actual,forecast\nりんご,10,12\nりんご,20,18\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score absent.csv -m mae", "absent.csv: No such file"),
        ("score . -m mae", "holds none of"),
        ("score sales.csv -m mapee", "mape"),
        ("score sales.csv -m mae --by itme", 'Did you mean "item"?'),
        ("score sales.csv -m mae --pred actual", "holds the actuals"),
        ("score sales.csv -m mae --actual item", "not a number"),
        ("score sales.csv -m mae --decimal maybe", "--decimal takes point or comma"),
        ("score sales.csv -m mae --separator ;;", "--separator takes one"),
        ("score sales.csv -m mae -o out.pdf", ".xlsx or .parquet"),
        ("score sales.csv -m mae -o nowhere/out.csv", "no folder nowhere"),
        ("score sales.csv -m mae -o ./sales.csv", "Choose another name"),
        ("score sales.csv -m mae -o link.csv", "Choose another name"),
        ("score future.csv -m mae", "no row has a number for both"),
        ("calibrate two.csv -m mae", "--pred forecast --pred pred"),
        ("score unnamed.csv -m mae", "--actual sold"),
        ("calibrate sales.csv -m mae -o same.csv --save same.csv", "Choose another name"),
        ("apply sales.csv future.csv", "sales.csv"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(run, command, message):
    Path("sales.csv").write_text(SALES, encoding="utf-8")
    Path("future.csv").write_text("actual,forecast\n,1\n")
    Path("two.csv").write_text("actual,forecast,pred\n1,2,3\n")
    Path("unnamed.csv").write_text("Plan\nsold,plan\n1,2\n")
    os.link("sales.csv", "link.csv")
    result = run(command)
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith("Error: ") and result.err.count("Error") == 1 and message in result.err
    assert Path("sales.csv").read_text(encoding="utf-8") == SALES


def test_a_warning_is_a_note_and_a_fault_is_status_1(run, monkeypatch):
    def metric(spec):
        warnings.warn("Mind this.", bp.BestpointWarning, stacklevel=1)
        raise KeyError(spec)

    monkeypatch.setattr("bestpoint.metrics.specs.metric", metric)
    monkeypatch.delenv("BESTPOINT_TRACEBACK", raising=False)
    result = run("calibrate", "-", "-m", "mae")
    assert result.code == 1 and result.err.startswith("Note: Mind this.\nError: bestpoint failed (KeyError")


def test_a_files_text_cannot_steer_the_terminal(run):
    result = run("score", "-", "-m", "mae", "--by", "item", stdin=b"item,actual,forecast\n\x1b[2J,1,2\n")
    assert "\\x1b[2J" in result.out


def test_slow_work_shows_progress_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(printing, "SPINNER_AFTER", 0)
    monkeypatch.setenv("TERM", "xterm")
    with printing.progress("Reading [big].csv", False):
        time.sleep(0.3)
    out, err = capsys.readouterr()
    assert out == "" and "Reading [big].csv" in err


def test_metrics_lists_the_catalog(run):
    names = [entry["name"] for entry in run("metrics", "--json").json]
    assert "mape" in names and set(names) <= set(run("metrics").out.splitlines())


def test_the_program_runs_where_only_ascii_can_be_printed():
    command = [sys.executable, "-m", "bestpoint", "score", "-", "-m", "mae", "--by", "item"]
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, input=SALES.encode(), capture_output=True, env=env, check=True)
    assert b"\\u308a" in done.stdout


def test_help_loads_no_heavy_library():
    heavy = "{'numpy', 'polars', 'scipy', 'matplotlib'}"
    code = f"import sys, bestpoint.cli.app as app; app.build(); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size as POSIX does")
@pytest.mark.parametrize(("source", "output"), [("csv", "xlsx"), ("xlsx", "xlsx"), ("csv", "parquet")])
def test_a_full_disk_gives_one_message_and_keeps_the_old_file(run, source, output):
    Path("in.csv").write_text("actual,forecast\n" + "".join(f"{k % 97},{k % 89}.{k}\n" for k in range(2000)))
    run("calibrate in.csv -m mae --method none --save fix.json -o in.xlsx")
    Path(f"out.{output}").write_text("old")
    before = sorted(Path().iterdir())
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (4000, 4000))"
    code = f"{limit}; from bestpoint.cli.app import main; main()"
    command = [sys.executable, "-Bc", code, "apply", "fix.json", f"in.{source}", "-o", f"out.{output}"]
    done = subprocess.run(command, capture_output=True, text=True)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("Note: ")]
    assert done.returncode == 2 and len(errors) == 1 and f"out.{output}" in errors[0], done.stderr
    assert Path(f"out.{output}").read_text() == "old" and sorted(Path().iterdir()) == before


def test_a_pattern_is_not_expanded_into_file_names_on_windows(run, monkeypatch, capsysbinary):
    Path("draws.csv").write_text("draw1,draw2\n1,1\n")
    monkeypatch.setattr(
        sys, "argv", ["bestpoint", "optimum", "draws.csv", "-m", "mae", "--samples", "draw*", "--json"]
    )
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)
    with pytest.raises(SystemExit, match="0"):
        main()
