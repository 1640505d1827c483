from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from occamkit import TableModel, _cores
from occamkit._cores import allowed_cores


@pytest.mark.parametrize(
    ("threads", "expected"),
    [
        ({"numpy.libs": 8, "scipy.libs": 4}, 4),
        ({"numpy.libs": 8, "scipy.libs": 8, "other.libs": 1}, 8),
        ({"numpy.libs": 1, "scipy.libs": 1, "other.libs": 8}, 1),
        ({"scipy/.dylibs": 4, "other/.dylibs": 1}, 4),
        ({"conda/lib": 6, "other.libs": 1}, 6),
        ({}, 1),
    ],
)
def test_only_the_blas_of_numpy_and_scipy_sets_the_limit(threads, expected, monkeypatch):
    libraries = [
        {"filepath": f"/site/{folder}/libopenblas.so", "num_threads": n}
        for folder, n in threads.items()
    ]
    monkeypatch.setattr(_cores, "_blas", lambda: SimpleNamespace(info=lambda: libraries))
    assert allowed_cores() == expected


needs_threads = pytest.mark.skipif(
    not any(library["user_api"] == "blas" for library in threadpool_info()),
    reason="this BLAS does not report its threads",
)


@needs_threads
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

    with threadpool_limits(2, user_api="blas"):
        TableModel(models="linear").fit({"x": x, "y": x + noise}, "y", progress=progress)
        assert (seen, allowed_cores()) == ([expected], 2)


@needs_threads
def test_openmp_is_not_taken_for_blas():
    if "openmp" not in {library["user_api"] for library in threadpool_info()}:
        pytest.skip("this build of scikit-learn has no OpenMP")
    _cores._blas.cache_clear()
    assert {library["user_api"] for library in _cores._blas().info()} == {"blas"}


@needs_threads
@pytest.mark.parametrize("limit", [1, 2])
def test_a_users_limit_is_followed(limit):
    with threadpool_limits(limit, user_api="blas"):
        assert allowed_cores() == limit
