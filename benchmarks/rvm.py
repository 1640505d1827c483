"""Relevance vector machines beside fastrvm, with the same kernel and a bias."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, goal, heading, row

HELD_OUT = 4000


def run() -> Iterator[bool]:
    yield from compare("regression", 1000, speed=5)
    yield from compare("regression", 4000, speed=5)
    yield from compare("classification", 1000, speed=10)


def compare(task: str, n: int, *, speed: float) -> Iterator[bool]:
    from occamkit.rvm import RVMClassifier, RVMRegressor

    heading(f"RVM {task}, n = {n:,}")
    # fastrvm's BLAS is built without threads, so ours gets one too.
    with threadpool_limits(1, user_api="blas"):
        ours = measure(RVMRegressor() if task == "regression" else RVMClassifier(), task, n)
    theirs = measure_peer(task, n)
    name = "RMSE" if task == "regression" else "error rate"
    for who, result in (("occamkit", ours), ("fastrvm", theirs)):
        accuracy = f"held-out {name} {result['error']:.4f}, {result['vectors']} vectors"
        row(who, result["seconds"], accuracy)
    # The two reach different local maxima, whose errors differ a little either way.
    if task == "regression":
        yield goal("RMSE over fastrvm's", ours["error"] / theirs["error"], at_most=1.03)
    else:
        yield goal("error rate above fastrvm's", ours["error"] - theirs["error"], at_most=0.01)
    yield goal("speed over fastrvm", theirs["seconds"] / ours["seconds"], at_least=speed)


def measure(model: Any, task: str, n: int) -> dict[str, float]:
    """Time the fit on n rows, at gamma = 1 / columns, and score it on further rows."""
    if task == "regression":
        X, y = map(scale, make_friedman1(n + HELD_OUT, 10, noise=1, random_state=0))
    else:
        X, y = make_classification(n + HELD_OUT, 20, n_informative=10, flip_y=0.02, random_state=0)
        X = scale(X)
    model.set_params(gamma=1 / X.shape[1])
    seconds, _ = best_time(lambda: model.fit(X[:n], y[:n]))
    misses = model.predict(X[n:]) - y[n:]
    error = np.sqrt(np.mean(misses**2)) if task == "regression" else np.mean(misses != 0)
    return {"seconds": seconds, "error": float(error), "vectors": int(np.size(model.relevance_))}


def measure_peer(task: str, n: int) -> dict[str, float]:
    """Run fastrvm in a process of its own, because its OpenBLAS needs telling about AVX-512."""
    environment, cpu = dict(os.environ), Path("/proc/cpuinfo")
    if cpu.exists() and "avx512f" in cpu.read_text():
        environment["OPENBLAS_CORETYPE"] = "SkylakeX"
    output = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.rvm", task, str(n)],
        env=environment,
        cwd=Path(__file__).resolve().parents[1],
    )
    return json.loads(output.splitlines()[-1])


if __name__ == "__main__":
    from fastrvm import RVC, RVR

    peer = RVR if sys.argv[1] == "regression" else RVC
    print(json.dumps(measure(peer(fit_intercept=True), sys.argv[1], int(sys.argv[2]))))
