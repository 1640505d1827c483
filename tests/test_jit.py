"""Each run is a new process, with a module of one loop in a folder of its own."""

import os
import subprocess
import sys

import pytest

LOOP = """
import logging
from occamkit._jit import compiled

logging.basicConfig(format="%(message)s")
logging.getLogger("occamkit").setLevel("INFO")

@compiled()
def double(x):
    return 2 * x

print(double(21), double(0.5))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(tmp_path / "user")

    def notices():
        command = [sys.executable, str(tmp_path / "loop.py")]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert done.stdout == "42 1.0\n"
        return done.stderr.splitlines()

    return notices


def block(folder):
    """A file in a folder's place stops even root, whom permissions do not."""
    folder.touch()


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder")
def test_a_read_only_package_compiles_once_and_says_so_once(run, tmp_path):
    block(tmp_path / "__pycache__")
    (notice,) = run()
    assert "first run only" in notice
    assert list((tmp_path / "user").rglob("*.nbi"))
    assert run() == []


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder")
def test_with_nowhere_to_cache_it_still_runs_and_names_the_remedy(run, tmp_path):
    block(tmp_path / "__pycache__")
    block(tmp_path / "user")
    (notice,) = run()
    assert "NUMBA_CACHE_DIR" in notice
