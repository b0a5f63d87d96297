import pytest

from benchmarks.real_diagnoses import PAGE, block, inflation, theta


@pytest.mark.parametrize("build", [theta, inflation])
def test_the_docs_show_the_real_output(shared, build):
    shown = block(build(shared / "data")) in PAGE.read_text(encoding="utf-8")
    assert shown, "Read the output of `python -m benchmarks.real_diagnoses DATA_FOLDER --update`."
