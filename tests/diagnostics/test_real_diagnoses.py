from pathlib import Path

import pytest

from benchmarks import real_diagnoses

PAGE = Path(__file__).parents[2] / "docs" / "real-diagnoses.md"


@pytest.mark.parametrize("build", [real_diagnoses.theta, real_diagnoses.inflation])
def test_the_docs_show_the_real_output(shared, build):
    assert f"```text\n{build(shared / 'data')}\n```" in PAGE.read_text(encoding="utf-8")
