import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from occamkit import TableModel, _cores
from occamkit._cores import allowed_cores

pytestmark = pytest.mark.skipif(
    not any(pool["user_api"] == "openmp" for pool in threadpool_info()),
    reason="this build of scikit-learn has no OpenMP",
)


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(_cores, "cpu_count", lambda: 4)


@pytest.mark.parametrize(("limit", "expected"), [(1, 1), (3, 3), (64, 4)])
def test_a_users_limit_is_followed_up_to_the_cores_that_there_are(limit, expected):
    with threadpool_limits(limit, user_api="openmp"):
        assert allowed_cores() == expected


def test_a_blas_that_has_one_thread_or_reports_none_is_no_limit(monkeypatch):
    with threadpool_limits({"blas": 1, "openmp": 4}):
        assert allowed_cores() == 4
        # Apple's Accelerate is not among the libraries that threadpoolctl knows.
        without_blas = ThreadpoolController().select(user_api="openmp")
        monkeypatch.setattr(_cores, "_pools", lambda: without_blas)
        assert allowed_cores() == 4


@pytest.mark.parametrize(("n_rows", "expected"), [(100, 1), (600, 2)])
def test_a_small_table_is_fitted_with_one_thread_and_the_limit_restored(
    n_rows, expected, monkeypatch
):
    monkeypatch.setattr("occamkit.workflow.stacking._plan._LARGE_TABLE_BYTES", 10_000)
    x, noise = np.random.default_rng(0).normal(size=(2, n_rows))
    seen = []

    def progress(done, total, name):
        if done == 0:
            seen.append(allowed_cores())

    with threadpool_limits(2):
        TableModel(models="linear").fit({"x": x, "y": x + noise}, "y", progress=progress)
        assert (seen, allowed_cores()) == ([expected], 2)


def test_workers_share_the_threads_that_the_user_allows():
    script = """
import os
os.cpu_count = lambda: 64
os.sched_getaffinity = lambda _: range(64)
from joblib.externals.loky.backend import context
context._cpu_count_cgroup = lambda n: n
from occamkit.workflow._jobs import run_jobs
names = [(f"{library}_NUM_THREADS",) for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
print(*run_jobs(os.getenv, names, n_jobs=2))
from threadpoolctl import threadpool_limits
with threadpool_limits(1):
    print(*run_jobs(os.getenv, names, n_jobs=2))
"""
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")}
    environment["OMP_NUM_THREADS"] = "6"
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["3"] * 4 + ["1"] * 4


def test_predictions_in_several_threads_leave_the_limits_as_they_were():
    x, noise = np.random.default_rng(0).normal(size=(2, 50))
    model = TableModel(models="gp").fit({"x": x, "y": x + noise}, "y")
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        answers = list(pool.map(model.predict, 20 * [{"x": x}]))
        assert threadpool_info() == before
    np.testing.assert_allclose(answers, 20 * [model.predict({"x": x})])
