import pytest
import scipy.linalg  # noqa: F401  (loads its BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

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
def test_only_the_blas_of_numpy_and_scipy_sets_the_limit(threads, expected):
    libraries = [
        {"user_api": "blas", "filepath": f"/site/{folder}/libopenblas.so", "num_threads": n}
        for folder, n in threads.items()
    ]
    openmp = {"user_api": "openmp", "filepath": "/lib/libgomp.so", "num_threads": 1}
    assert allowed_cores([*libraries, openmp]) == expected


@pytest.mark.parametrize("limit", [1, 2])
def test_a_users_limit_is_followed(limit):
    if not any(library["user_api"] == "blas" for library in threadpool_info()):
        pytest.skip("this BLAS does not report its threads")
    with threadpool_limits(limit, user_api="blas"):
        assert allowed_cores(threadpool_info()) == limit
