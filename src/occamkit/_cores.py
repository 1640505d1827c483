"""How many cores a job may use."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

# The controller sees only what is loaded when it is made. scikit-learn loads BLAS and OpenMP.
import sklearn  # noqa: F401
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds, so it is done once.
_pools = cache(ThreadpoolController)


def allowed_cores() -> int:
    """Return the cores of this process or container, or fewer if OpenMP's threads are limited.

    `OMP_NUM_THREADS`, `threadpool_limits` and `one_thread` all set that limit.
    """
    limits = (pool["num_threads"] for pool in _pools().select(user_api="openmp").info())
    return int(min([cpu_count(), *limits]))


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP, and so `allowed_cores`, to one thread until the context ends."""
    # The controller's own `limit` describes each library first, which outlasts a tiny fit.
    held = [(pool, count) for pool in _pools().lib_controllers if (count := pool.num_threads) > 1]
    for pool, _ in held:
        pool.set_num_threads(1)
    try:
        yield
    finally:
        for pool, count in held:
            pool.set_num_threads(count)


def one_thread_if(is_small: bool) -> AbstractContextManager[Any]:
    """A small job gains little from more threads, and on a busy machine they stall each other."""
    # BLAS has one limit for the process, and two threads could each restore the other's.
    is_main = threading.current_thread() is threading.main_thread()
    return one_thread() if is_small and is_main else nullcontext()
