"""Each run is a new process, with a command that calls one loop in a folder of its own."""

import os
import subprocess
import sys

import pytest

from . import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder")

LOOPS = """
from occamkit._jit import compiled

@compiled()
def _twice(x):
    return 2 * x

@compiled()
def loop(x):
    return _twice(x)

def double(x):
    return loop(x), len(loop.stats.cache_hits)
"""
COMMAND = """
import resource, sys
from occamkit.cli import app, main

@app.command()
def double(jobs: int = 1, largest_file: int = resource.RLIM_INFINITY):
    from loops import double
    from occamkit.workflow._jobs import run_jobs
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    print(*run_jobs(double, [(21,)], jobs))

sys.exit(main(["double", *sys.argv[1:]]))
"""
COMPILED, CACHED = (0, "(42, 0)\n", ""), (0, "(42, 1)\n", "")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "loops.py").write_text(LOOPS)
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(tmp_path / "user")

    def run(*options, **more):
        command, env = [warm.python(), "-c", COMMAND, *options], environment | more
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    return run


def block(folder):
    """A file in a folder's place stops even root, whom permissions do not."""
    folder.touch()


def assert_names_the_remedy(status, out, err):
    assert (status, out, len(err.strip().splitlines())) == (2, "", 1)
    assert "NUMBA_CACHE_DIR" in err


def test_a_read_only_package_compiles_once(run, tmp_path):
    block(tmp_path / "__pycache__")
    assert (run(), run()) == (COMPILED, CACHED)


def test_with_nowhere_to_cache_one_line_names_a_remedy_that_works(run, tmp_path):
    block(tmp_path / "__pycache__")
    block(tmp_path / "user")
    assert_names_the_remedy(*run())
    assert run(NUMBA_CACHE_DIR=str(tmp_path / "new")) == COMPILED


def test_a_cache_that_cannot_grow_gets_one_line(run):
    assert_names_the_remedy(*run("--largest-file", "100"))


def test_emptied_cache_files_get_one_line_even_from_a_worker(run, tmp_path):
    assert run() == COMPILED
    for path in tmp_path.rglob("*.nb[ic]"):
        path.write_bytes(b"")
    assert_names_the_remedy(*run("--jobs", "2"))
