"""The sparse Gaussian process with its defaults: memory on 200,000 rows, and accuracy on kin8nm."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1

from benchmarks.harness import goal, heading, row
from occamkit import metrics
from occamkit.gp import SparseGPRegressor

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
N, D = 200_000, 10
N_SPLITS = 3


def run() -> Iterator[bool]:
    yield from memory()
    yield from kin8nm()


def fit_and_score(train: np.ndarray, test: np.ndarray) -> list[float]:
    """Return the seconds of a fit, and its RMSE, log score and coverage. y is the last column."""
    start = time.perf_counter()
    model = SparseGPRegressor().fit(train[:, :-1], train[:, -1])
    seconds = time.perf_counter() - start
    dist = model.predict_dist(test[:, :-1])
    rules = (metrics.rmse, metrics.log_score, metrics.coverage)
    return [seconds, *(float(rule(dist, test[:, -1])) for rule in rules)]


def show(name: str, seconds: float, rmse: float, log_score: float, coverage: float) -> None:
    row(name, seconds, f"RMSE {rmse:.4f}   log score {log_score:.3f}   coverage {coverage:.1%}")


def memory() -> Iterator[bool]:
    heading(f"Sparse GP fit, {N:,} x {D}; the noise alone gives an RMSE of 1")
    command = [sys.executable, "-m", "benchmarks.sparse_gp"]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    *scores, peak = json.loads(output)
    show("occamkit", *scores)
    yield goal("peak resident memory of the whole process, in GB", peak / 1e9, at_most=2)


def kin8nm() -> Iterator[bool]:
    heading(f"Sparse GP on kin8nm, the first {N_SPLITS} standard splits")
    if not (DATA / "kin8nm.csv").is_file():
        print(f"  skipped: {DATA} does not hold it")
        return
    table = np.loadtxt(DATA / "kin8nm.csv", delimiter=",", skiprows=1)
    splits = np.loadtxt(DATA / "splits" / "kin8nm.csv", delimiter=",", skiprows=1, dtype=int)
    results = []
    for split in range(N_SPLITS):
        rows = splits[splits[:, 0] == split, 1]
        results.append(fit_and_score(np.delete(table, rows, axis=0), table[rows]))
        show(f"split {split}", *results[-1])
    yield goal("mean RMSE", np.mean(results, axis=0)[1], at_most=0.085)


def peak_resident_bytes() -> int:
    # Linux's ru_maxrss starts from the parent's size, which other suites may have raised.
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    friedman = np.column_stack(make_friedman1(N + 10_000, D, noise=1, random_state=0))
    print(json.dumps([*fit_and_score(friedman[:N], friedman[N:]), peak_resident_bytes()]))
