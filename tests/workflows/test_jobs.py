"""The jobs in Python do what the commands do, and a file's questions come at once."""

import shlex
from pathlib import Path

import polars as pl
import pytest

import bestpoint as bp
from bestpoint.errors import InputError
from tests.cli.conftest import run  # noqa: F401

EXAMPLES = Path(__file__).parents[2] / "examples"
MESSY = """item;date;Sold;My plan
a;01/02/2026;1.200;1.300
a;05/02/2026;0;1.100
a;03/03/2026;950;n/a
b;01/02/2026;400;500
b;05/02/2026;300;450
b;03/03/2026;350;420
Total;;3.200;3.770
"""


def test_python_writes_what_the_command_writes(run):  # noqa: F811
    run("calibrate", EXAMPLES / "sales.csv", "-m", "mape", "-o", "command.csv", "--quantile", "0.9")
    bp.calibrate_file(EXAMPLES / "sales.csv", metric="mape", output="python.csv", quantiles=[0.9])
    assert Path("python.csv").read_bytes() == Path("command.csv").read_bytes()


def test_all_questions_come_at_once_as_data(tmp_path):
    (path := tmp_path / "plan.csv").write_text(MESSY.replace("My plan", "Ours"))
    with pytest.raises(bp.QuestionError) as raised:
        bp.calibrate_file(path, metric="mape", output=tmp_path / "out.csv")
    answers = {"actual": "Sold", "pred": "Ours", "decimal": "comma", "totals": "skip", "missing": "skip"}
    assert raised.value.answers == answers | {"dates": "day-first", "zeros": "skip"}
    assert "--" not in str(raised.value) and list(tmp_path.iterdir()) == [path]
    values = bp.calibrate_file(path, metric="mape", method="none", **raised.value.answers).values
    assert values["calibrated"].to_list() == [1300, 1100, None, 500, 450, 420]


@pytest.mark.parametrize("command", ["score", "calibrate", "diagnose"])
def test_the_command_to_paste_works(run, command):  # noqa: F811
    Path("my plan.csv").write_text(MESSY)
    asked = run(command, "my plan.csv", "-m", "mape")
    program, *line = shlex.split(asked.err.splitlines()[-1])
    assert (asked.code, program, run(*line).code) == (2, "bestpoint", 0)


def test_standard_input_is_read_once_for_all_questions(run):  # noqa: F811
    asked = run("score - -m mae", stdin=MESSY.encode())
    assert "--totals skip" in asked.err and "remains" not in asked.err


def test_a_refusal_behind_the_questions_is_told_too(tmp_path):
    (path := tmp_path / "plan.csv").write_text("actual,forecast\n-1,2\n3,#N/A\n")
    with pytest.raises(bp.QuestionError) as raised:
        bp.score_file(path, metric="poisson")
    assert raised.value.answers == {"missing": "skip"} and "is negative" in raised.value.obstacle


@pytest.mark.parametrize("method", ["write", "write_table"])
def test_a_dataset_never_overwrites_its_input(tmp_path, method):
    (path := tmp_path / "plan.csv").write_text("actual,forecast\n1,2\n")
    with pytest.raises(InputError, match="Choose another name"):
        getattr(bp.read(path), method)(path, pl.DataFrame({"new": [1.0]}))
    assert path.read_text() == "actual,forecast\n1,2\n"


def test_accuracy_is_reported_as_accuracy(run):  # noqa: F811
    command = ["calibrate", EXAMPLES / "sales.csv", "-m", "accuracy", "--report", "page.html"]
    words, wape = run(*command).out, run(*command[:-2], "--json").json
    assert f"accuracy {1 - wape['before']:.1%} -> {1 - wape['after']:.1%}" in words
    assert "WAPE" not in words
    first_page = Path("page.html").read_text().partition("For the statistician")[0]
    assert f"raises accuracy from {1 - wape['before']:.1%}" in first_page and "WAPE" not in first_page


def test_a_csv_gets_few_digits_and_keeps_the_users_own(tmp_path):
    (tmp_path / "sold.csv").write_text("item;month;actual\na;2026-01;2.124\nb;2026-01;12,50\n")
    (tmp_path / "plan.csv").write_text("item;month;forecast\na;2026-01;1,5\nb;2026-01;3.000\n")
    bp.read(tmp_path / "sold.csv", tmp_path / "plan.csv").write(tmp_path / "out.csv", [1000 / 3, 1e7 / 3])
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[1:] == ["a;2026-01;1,5;2.124;333,3333", "b;2026-01;3.000;12,50;3333333,333"]
