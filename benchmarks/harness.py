"""Timing, and the printing of results against goals."""

import os
import platform
import sys
import time
import tracemalloc
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import scipy.linalg  # noqa: F401  (loads scipy's BLAS, so that it is listed)
from threadpoolctl import threadpool_info

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_SLOW_SECONDS = 20


def describe_machine() -> None:
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    print(f"{platform.machine()}, {os.cpu_count()} cores; {packages}")
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            kernel = pool.get("architecture", "unknown")
            print(f"{pool['internal_api']}: {kernel} kernel, {pool['num_threads']} threads")


def best_time(job: Callable[[], Any], prepare: Callable[[], Any] = tuple) -> tuple[float, Any]:
    """Warm up once, and return the best of three times and a result. A slow job runs once."""
    # The last job's BLAS threads spin for a while, and would slow this one down.
    time.sleep(0.5)
    times = []
    for _ in range(4):
        prepare()
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        if times[0] > _SLOW_SECONDS:
            return times[0], result
    return min(times[1:]), result


def peak_bytes(job: Callable[[], Any]) -> int:
    """Return the most memory that Python and numpy held at once on behalf of `job`."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def peak_resident() -> int:
    """Return the most bytes that this process has held, libraries and torch's tensors included."""
    if sys.platform == "linux":
        # getrusage would also count the parent's memory at the time of the fork.
        lines = Path("/proc/self/status").read_text().splitlines()
        return 1024 * next(int(line.split()[1]) for line in lines if "VmHWM" in line)
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def row(name: str, seconds: float, accuracy: str = "") -> None:
    print(f"  {name:<28}{seconds:9.3f} s   {accuracy}", flush=True)


def goal(
    name: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> bool:
    """Print a measured value beside its bounds, and return whether it is within them."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bounds = ((">=", at_least), ("<=", at_most))
    wanted = " and ".join(f"{sign} {bound:.4g}" for sign, bound in bounds if bound is not None)
    print(f"  {'met   ' if met else 'MISSED'}  {name}: {value:.4g} (goal {wanted})", flush=True)
    return bool(met)


def finish(goals: list[bool]) -> None:
    print(f"\n{sum(goals)} of {len(goals)} goals met")
    sys.exit(0 if all(goals) else 1)
