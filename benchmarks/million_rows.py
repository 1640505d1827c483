"""`occamkit fit` and `predict` on CSV files of 100,000 and a million rows x 20 columns."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
from sklearn.datasets import make_friedman1

import occamkit as ok
from benchmarks.harness import goal, heading, row

_SIZES = (100_000, 1_000_000)


def _table(n: int, seed: int) -> pl.DataFrame:
    X, y = make_friedman1(n, 20, noise=1, random_state=seed)
    return pl.DataFrame(X).with_columns(y=y)


def _occamkit(*arguments: object) -> tuple[float, float]:
    """Run a command. Return its seconds, and the peak GB of all its processes together."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "occamkit", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e9


def run() -> Iterator[bool]:
    heading("Friedman's function, from CSV files with 20 inputs")
    test, fits, predictions, scores = _table(50_000, seed=1), [], [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n in _SIZES:
            _table(n, seed=0).write_csv(folder / f"{n}.csv")
            fits.append(_occamkit("fit", folder / f"{n}.csv", "--target", "y"))
            scores.append(ok.load(folder / f"{n}.occam").evaluate(test)["log_score"])
            row(f"fit {n:,}", fits[-1][0], f"{fits[-1][1]:.2f} GB   log score {scores[-1]:.4f}")
        for n in _SIZES:
            files = (folder / f"{_SIZES[-1]}.occam", folder / f"{n}.csv")
            predictions.append(_occamkit("predict", *files, "--out", folder / "out.csv"))
            row(f"predict {n:,}", predictions[-1][0], f"{predictions[-1][1]:.2f} GB")
    yield goal("GB to fit a million rows", fits[1][1], at_most=4)
    yield goal("times as long as 100,000", fits[1][0] / fits[0][0], at_most=12)
    yield goal("gain in log score", scores[1] - scores[0], at_least=0)
    yield goal("growth of predict's memory", predictions[1][1] / predictions[0][1], at_most=1.25)
