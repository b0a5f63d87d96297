"""What holds for the package as a whole: light imports, threads, fork, and files written whole."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import bestpoint as bp
from bestpoint.saving import replacing
from tests.strategies import lognormal

HEAVY = ["matplotlib", "numba", "pandas", "polars", "scipy", "sklearn"]


def test_every_public_name_loads():
    assert all(callable(getattr(bp, name)) for name in bp.__all__)


def test_small_jobs_load_no_heavy_library(tmp_path):
    program = f"""
import sys, bestpoint as bp
y, p = [3, 1, 4, 1, 5, 9, 2, 6] * 9, [2, 7, 1, 8, 2, 8, 1, 8] * 9
bp.score(y, p, "mape"), bp.optimum(y, "mape"), bp.isotonic(y, p, "mape")
bp.calibrate(y, p, "mape").save("cal.json")
bp.load("cal.json").predict(p)
print([name for name in {HEAVY} if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).strip() == "[]"


def large_job(_=None):
    y, p = lognormal(500_000)
    return bp.score(y, p, "mape"), bp.optimum(y, "mape"), bp.calibrate(y, p, "mape").predict([5.0])[0]


def test_threads_agree():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(large_job, range(3))) == {large_job()}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_fork_after_use_agrees():
    expected = large_job()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(large_job, range(2)).get(120) == [expected] * 2


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]
