"""How long a new process takes to import occamkit, to print its help, and to predict a few rows."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import best_time, goal, heading, row

_OCCAMKIT = shutil.which("occamkit", path=Path(sys.executable).parent)


def _timed(name: str, *command: object) -> float:
    words = list(map(str, command))
    seconds, _ = best_time(lambda: subprocess.run(words, check=True, capture_output=True))
    row(name, seconds)
    return seconds


def run() -> Iterator[bool]:
    heading("Start-up, each in a new process, Python's own start included")
    _timed("python alone", sys.executable, "-c", "pass")
    imported = _timed("import occamkit", sys.executable, "-c", "import occamkit")
    yield goal("seconds to import", imported, at_most=0.1)
    yield goal("seconds to help", _timed("occamkit --help", _OCCAMKIT, "--help"), at_most=0.4)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([_OCCAMKIT, "demo", "--out", name], check=True, capture_output=True)
        peer = "import sklearn.linear_model"
        theirs = _timed(peer, sys.executable, "-c", peer)
        for target in ("body_mass_g", "species"):
            files = (folder / f"{target}.occam", folder / "new_penguins.csv")
            ours = _timed(f"predict {target}", _OCCAMKIT, "predict", *files)
            yield goal("time over that import", ours / theirs, at_most=2)
