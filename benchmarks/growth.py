"""How each family's time and peak memory grow at ten times the rows.

Each size runs in a process of its own. Its memory is the peak, data included, above what the
process held after a small warm-up. A goal allows twice the growth of the method's own order.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import psutil
from sklearn.datasets import make_classification, make_friedman1

import occamkit as ok
from benchmarks.harness import goal, heading, peak_resident, row
from benchmarks.mdp import random_mdp

Job = Callable[[], Any]
# Smaller differences between two readings of a process's memory are its allocator's doing.
_LEAST_BYTES = 10e6
_WARM_UP_ROWS = 300


class Workload(NamedTuple):
    prepare: Callable[[int], Job]
    rows: int
    time_order: int
    memory_order: int


def regression(model: Callable[[], Any]) -> Callable[[int], Job]:
    return lambda n: partial(model().fit, *make_friedman1(n, 10, noise=1, random_state=0))


def classification(model: Callable[[], Any]) -> Callable[[int], Job]:
    options = {"n_informative": 10, "flip_y": 0.02, "random_state": 0}
    return lambda n: partial(model().fit, *make_classification(n, 20, **options))


def embedding(model: Callable[[], Any], missing: float = 0.0) -> Callable[[int], Job]:
    def prepare(n: int) -> Job:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n, 5)) @ rng.normal(size=(5, 30)) + rng.normal(size=(n, 30))
        X[rng.random(X.shape) < missing] = np.nan
        return partial(model().fit, X)

    return prepare


def images(n: int) -> Job:
    pixels = np.random.default_rng(0).integers(256, size=(n, 28, 28), dtype=np.uint8)
    model = ok.nn.ImageClassifier(epochs=1, device="cpu", random_state=0)
    return partial(model.fit, pixels, np.arange(n) % 10)


def logged_steps(n: int) -> Job:
    pendulum = ok.rl.domains.Pendulum()
    log = ok.rl.collect(pendulum, episodes=n // 8, random_state=0)[:n]
    return partial(ok.rl.LSPI(pendulum.standard_basis(), 0.95).fit, log)


WORKLOADS = {
    "BayesianLinearRegression": Workload(
        regression(lambda: ok.linear.BayesianLinearRegression()), 500_000, 1, 1
    ),
    "LogisticRegression": Workload(
        classification(lambda: ok.linear.LogisticRegression()), 100_000, 1, 1
    ),
    "GPRegressor": Workload(regression(lambda: ok.gp.GPRegressor(random_state=0)), 500, 3, 2),
    "GPClassifier": Workload(classification(lambda: ok.gp.GPClassifier()), 200, 3, 2),
    "SparseGPRegressor": Workload(
        regression(lambda: ok.gp.SparseGPRegressor(random_state=0)), 50_000, 1, 1
    ),
    "SVC": Workload(classification(lambda: ok.svm.SVC()), 10_000, 2, 2),
    "RVMRegressor": Workload(regression(lambda: ok.rvm.RVMRegressor()), 500, 3, 2),
    "NadarayaWatson": Workload(regression(lambda: ok.smoothing.NadarayaWatson()), 500, 2, 2),
    "ProbabilisticPCA": Workload(
        embedding(lambda: ok.latent.ProbabilisticPCA(5), missing=0.2), 20_000, 1, 1
    ),
    "KernelPCA": Workload(embedding(lambda: ok.latent.KernelPCA(5, kernel="rbf")), 1000, 2, 2),
    "MLPRegressor": Workload(regression(lambda: ok.mlp.MLPRegressor(random_state=0)), 10_000, 1, 1),
    "ImageClassifier": Workload(images, 3000, 1, 1),
    "rl.solve": Workload(lambda n: partial(ok.rl.solve, random_mdp(n)), 50_000, 1, 1),
    "rl.LSPI": Workload(logged_steps, 100_000, 1, 1),
}


def run() -> Iterator[bool]:
    for name, workload in WORKLOADS.items():
        heading(f"{name} at ten times the rows")
        results = []
        for n in (workload.rows, 10 * workload.rows):
            command = [sys.executable, "-m", "benchmarks.growth", name, str(n)]
            seconds, peak = json.loads(subprocess.check_output(command))
            row(f"{n:,} rows", seconds, f"{peak / 1e6:,.0f} MB")
            results.append((seconds, max(peak, _LEAST_BYTES)))
        time_growth, memory_growth = np.divide(results[1], results[0])
        yield goal("growth of time", time_growth, at_most=2 * 10**workload.time_order)
        yield goal("growth of memory", memory_growth, at_most=2 * 10**workload.memory_order)


def measure(workload: Workload, n: int) -> tuple[float, int]:
    """Return the best time of up to three runs, as many as start within two seconds, and bytes."""
    workload.prepare(min(_WARM_UP_ROWS, workload.rows // 2))()
    before = psutil.Process().memory_info().rss
    job, times, peak = workload.prepare(n), [], 0
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        # A later run would start with the first one's model still held.
        peak = peak or peak_resident()
    return min(times), peak - before


if __name__ == "__main__":
    print(json.dumps(measure(WORKLOADS[sys.argv[1]], int(sys.argv[2]))))
